package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/message"
)

// reader reads one partition. It has a client of its own, so that a partition that
// the runner has paused neither holds up the others nor fills the memory.
type reader struct {
	in        *input
	partition int32
	at        position

	client  *kgo.Client
	fetched chan fetch
	stop    context.CancelFunc
	poller  sync.WaitGroup
}

// fetch is some records, and then perhaps an error.
type fetch struct {
	records []*kgo.Record
	err     error
}

func (in *input) newReader(ctx context.Context, partition int32, at position) (connect.Reader, error) {
	t, err := in.cluster.dial(in.name,
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{in.name: {partition: kgo.NoResetOffset().At(at.Offset).WithEpoch(at.Epoch)}}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // They take offsets, and may be all that lies before the end.
		kgo.DisableFetchSessions(),
	)
	if err != nil {
		return nil, err
	}
	r := &reader{in: in, partition: partition, at: at, client: t.client, fetched: make(chan fetch, 1)}
	ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.poller.Go(func() { r.poll(ctx) })
	return r, nil
}

func (r *reader) poll(ctx context.Context) {
	for {
		fetches := r.client.PollFetches(ctx)
		if ctx.Err() != nil {
			return
		}
		f := fetch{fetches.Records(), fetches.Err()}
		if len(f.records) == 0 && f.err == nil {
			continue
		}
		select {
		case r.fetched <- f:
			r.in.wake()
		case <-ctx.Done():
			return
		}
	}
}

// Next returns a split even if it has no row, so that the runner saves the new position.
func (r *reader) Next(ctx context.Context) (connect.Split, error) {
	f, err := r.receive(ctx)
	if f == nil {
		return nil, err
	} else if f.err != nil {
		return nil, r.explain(f.err)
	}
	return r.in.layout.Split(r.take(f.records)), nil
}

// end returns the offset at which reading stops, if that is known yet.
func (r *reader) end() (int64, error) {
	_, ends, err := r.in.status()
	if ends == nil {
		return math.MaxInt64, err
	}
	return ends[r.partition], err
}

// receive returns nil, nil if a stream has nothing now.
func (r *reader) receive(ctx context.Context) (*fetch, error) {
	end, err := r.end()
	if err != nil {
		return nil, err
	} else if r.at.Offset >= end {
		return nil, io.EOF
	}
	if r.in.Stream {
		select {
		case f := <-r.fetched:
			return &f, nil
		default:
			return nil, nil
		}
	}
	select {
	case f := <-r.fetched:
		return &f, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(r.in.topic.timeout):
		return nil, fmt.Errorf("%s: nothing came for %s, though the partition goes on to offset %d; a broker may be down, or a transaction open", r.place(), r.in.topic.timeout, end-1)
	}
}

// take moves past some records, and returns those that are data and lie before the end.
func (r *reader) take(records []*kgo.Record) []message.Message {
	end, _ := r.end()
	messages := make([]message.Message, 0, len(records))
	for _, record := range records {
		if record.Offset >= end {
			r.at.Offset = max(r.at.Offset, end)
			break
		}
		r.at.Offset, r.at.Epoch = record.Offset+1, record.LeaderEpoch
		if !record.Attrs.IsControl() {
			messages = append(messages, message.Message{
				Key: record.Key, Value: record.Value,
				Time: record.Timestamp.UnixMicro(), Partition: int64(r.partition), Offset: record.Offset,
			})
		}
	}
	return messages
}

func (r *reader) place() string {
	return fmt.Sprintf("topic %q, partition %d, offset %d", r.in.name, r.partition, r.at.Offset)
}

func (r *reader) explain(err error) error {
	if _, lost := errors.AsType[*kgo.ErrDataLoss](err); lost {
		return refuse("%s: the broker has lost records that the job has read; replay the job, or give it a new state", r.place())
	} else if errors.Is(err, kerr.OffsetOutOfRange) {
		return refuse("%s: the partition no longer has this offset, so records were deleted before they were read; replay the job, or give it a new state", r.place())
	}
	return failure(fmt.Sprintf("reading partition %d of", r.partition), r.in.name, err)
}

func (r *reader) Position() []byte {
	saved, _ := positionFormat().Encode(r.at) // It has nothing that JSON cannot hold.
	return saved
}

func (r *reader) Close() error {
	r.stop()
	r.poller.Wait()
	r.client.Close()
	return nil
}
