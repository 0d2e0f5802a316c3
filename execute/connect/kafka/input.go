package kafka

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// input is an open topic.
type input struct {
	reading
	cluster  *Cluster
	topic    topic
	consumer *consumer

	// These are as they were at Open. starts is nil if reading starts at the earliest.
	first                    shape
	earliest, starts, stable []int64

	stop    context.CancelFunc
	watcher sync.WaitGroup

	mu    sync.Mutex
	count int
	ends  []int64 // nil until they are known, as in most streams they never are
	err   error
}

// watchEvery is how often a stream looks for new partitions, and for its writer's end.
const watchEvery = 500 * time.Millisecond

// check refuses a topic that is not the one that was declared and opened.
func (in *input) check(now shape) error {
	switch {
	case in.ReadRequest.Partitions > 0 && now.partitions != in.ReadRequest.Partitions:
		const cause = "the topic %q has %d partitions, but %d are declared: correct the count under sources"
		return refuse(cause, in.name, now.partitions, in.ReadRequest.Partitions)
	case now.id != in.first.id:
		return in.recreated()
	}
	return nil
}

func (in *input) recreated() error {
	return refuse("the topic %q has been deleted and made again, so the job's offsets mean nothing: replay the job", in.name)
}

// watch keeps a stream's count and ends up to date. It fails the stream if the cluster stops answering.
func (in *input) watch(ctx context.Context) {
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	for answered := time.Now(); ; {
		count, ends, err := in.look(ctx)
		if err == nil {
			answered = time.Now()
		}
		if err == nil || execute.IsPermanent(err) || time.Since(answered) >= in.topic.timeout {
			in.update(count, ends, err)
			if ends != nil || err != nil {
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

func (in *input) look(ctx context.Context) (count int, ends []int64, err error) {
	var last receipt
	if in.Stored {
		if last, err = in.topic.receipt(ctx, in.cluster.writerID(in.name, ""), false); err != nil {
			return 0, nil, err
		}
	}
	now, err := in.topic.shape(ctx)
	if err == nil {
		err = in.check(now)
	}
	if err == nil && last.Final && last.Build == digest(in.Build) {
		ends, err = in.topic.offsets(ctx, (*kadm.Client).ListEndOffsets, now.partitions)
	}
	return now.partitions, ends, err
}

func (in *input) update(count int, ends []int64, err error) {
	in.mu.Lock()
	changed := count > in.count || ends != nil || err != nil
	if ends != nil && len(ends) < in.count { // The answer came from a broker that is behind.
		ends, err = nil, fmt.Errorf("the brokers disagree on the partitions of the topic %q", in.name)
	}
	in.count, in.ends, in.err = max(in.count, count), ends, err
	in.mu.Unlock()
	if changed {
		in.wake()
	}
}

func (in *input) wake() {
	if in.Wake != nil {
		in.Wake()
	}
}

func (in *input) status() (count int, ends []int64, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.count, in.ends, in.err
}

func (in *input) Partitions(context.Context) (connect.Listing, error) {
	count, ends, err := in.status()
	list := connect.Listing{Growing: in.ReadRequest.Partitions == 0 && ends == nil}
	for p := range count {
		list.Names = append(list.Names, strconv.Itoa(p))
	}
	return list, err
}

// ScattersEmptyKeys tells the runner that a row whose key is NULL or empty may be in any partition. By default
// the Java client and Sarama spread the records that have no key, and librdkafka those with an empty one too.
func (in *input) ScattersEmptyKeys() bool { return !in.Stored }

// position is a reader's place in its partition.
type position struct {
	TopicID string `json:"topic_id"`
	Offset  int64  `json:"offset"` // of the next record
	Epoch   int32  `json:"epoch"`  // the leader's, at the last record; or -1
}

func positionFormat() disk.Format { return disk.Format{Kind: "kafka-position", Version: 1} }

func (in *input) Read(_ context.Context, partition string, saved []byte) (connect.Reader, error) {
	count, ends, _ := in.status()
	p, err := strconv.Atoi(partition)
	if err != nil || p < 0 || p >= count {
		return nil, refuse("the topic %q has no partition %q", in.name, partition)
	}
	at := position{TopicID: in.first.id, Epoch: -1}
	switch {
	case saved != nil:
		if err := positionFormat().Decode(saved, &at); err != nil {
			return nil, refuse("the saved position in the topic %q %w", in.name, err)
		} else if at.TopicID != "" && in.first.id != "" && at.TopicID != in.first.id {
			return nil, in.recreated()
		}
	case p < len(in.starts):
		at.Offset = in.starts[p]
	case p < len(in.earliest) && !in.whole && !in.Resumed:
		at.Offset = in.earliest[p]
	}
	if p < len(in.earliest) && at.Offset < in.earliest[p] {
		fix := "replay the job, or give it a new state"
		if saved == nil && in.whole {
			fix = acceptTrimmed
		}
		const cause = "topic %q, partition %d: the records from offset %d to %d were deleted before they were read; %s"
		return nil, refuse(cause, in.name, p, at.Offset, in.earliest[p]-1, fix)
	}
	var stable int64
	switch {
	case !in.Stream:
		stable = ends[p]
	case p < len(in.stable):
		stable = in.stable[p]
	default: // A new partition is not quiet until a broker has said so.
		stable = at.Offset + 1
	}
	if p < len(in.earliest) && at.Offset == in.earliest[p] {
		at.Epoch = -1 // Its record has expired, and the broker may have forgotten where its epoch ended.
	}
	return &reader{in: in, at: at, feed: in.consumer.add(int32(p), at, stable, !in.Stream)}, nil
}

func (in *input) Close() error {
	in.stop()
	in.watcher.Wait()
	in.consumer.close()
	in.topic.client.Close()
	in.layout.Report()
	return nil
}
