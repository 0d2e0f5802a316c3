package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fetch is one request to a broker.
type fetch struct {
	broker int32
	rack   string
	parts  []fetchPart
	wait   time.Duration
	paced  bool // it only looks for news, and such fetches are made at intervals
}

// fetchPart is what is asked for a feed, and the answer. It has copies of the feed's fields, so it is used without the lock.
type fetchPart struct {
	feed                        *feed
	offset                      int64
	epoch, checked, leaderEpoch int32
	limit                       int
	rationed, ofFollower        bool

	err      error
	answered bool
	stable   int64
	replica  int32 // the one to ask instead, or -1
	chunk    chunk
}

func (p fetchPart) found() bool { return len(p.chunk.batches) > 0 && p.chunk.next > p.offset }

var errRecreated = errors.New("the topic has been deleted and made again")

// isFinal reports whether fetching again cannot mend an error.
func isFinal(err error) bool {
	moved := errors.Is(err, kerr.FencedLeaderEpoch) || errors.Is(err, kerr.UnknownLeaderEpoch)
	return errors.Is(err, errRecreated) || errors.Is(err, errTruncated) || !moved && !isTransient(err)
}

// fetch gives the feeds what a broker has, and reports whether any has news for its reader.
func (c *consumer) fetch(ctx context.Context, next fetch) (news bool) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout+next.wait)
	defer cancel()
	err := c.checkEpochs(ctx, next)
	if err == nil {
		err = c.request(ctx, next)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	empty := !slices.ContainsFunc(next.parts, fetchPart.found)
	for _, part := range next.parts {
		f := part.feed
		switch fault := cmp.Or(part.err, err); {
		case f.closed:
		case fault != nil && part.ofFollower:
			c.leaveFollower(f)
		case fault != nil:
			c.fail(f, fault)
			news = news || f.err != nil
		case part.answered && part.replica >= 0:
			f.follow(part)
		case part.answered:
			news = c.deliver(part, empty) || news
		}
	}
	return news
}

// request fills in the parts that have no error yet.
func (c *consumer) request(ctx context.Context, next fetch) error {
	mostOfPartition, _ := c.client.OptValue(kgo.FetchMaxPartitionBytes).(int32)
	mostOfBroker, _ := c.client.OptValue(kgo.FetchMaxBytes).(int32)
	topic := kmsg.FetchRequestTopic{Topic: c.name, TopicID: c.first.uuid}
	asked := make(map[int32]*fetchPart, len(next.parts))
	for i := range next.parts {
		part := &next.parts[i]
		if part.err != nil {
			continue
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.CurrentLeaderEpoch = part.feed.partition, part.offset, part.leaderEpoch
		p.PartitionMaxBytes = min(int32(part.limit), mostOfPartition)
		topic.Partitions = append(topic.Partitions, p)
		asked[p.Partition] = part
	}
	if len(asked) == 0 {
		return nil
	}
	const consumerID, noSession, readCommitted = -1, -1, 1
	req := kmsg.NewPtrFetchRequest()
	req.ReplicaID, req.SessionEpoch, req.IsolationLevel = consumerID, noSession, readCommitted
	req.MinBytes, req.MaxBytes, req.MaxWaitMillis = 1, min(brokerBytes, mostOfBroker), int32(next.wait.Milliseconds())
	req.Rack, req.Topics = next.rack, []kmsg.FetchRequestTopic{topic}
	resp, err := req.RequestWith(ctx, c.client.Broker(int(next.broker)))
	if err != nil {
		return err
	}
	for _, topic := range resp.Topics {
		for _, answer := range topic.Partitions {
			if part := asked[answer.Partition]; part != nil {
				part.err, part.answered = kerr.ErrorForCode(answer.ErrorCode), true
				part.stable, part.replica, part.chunk = answer.LastStableOffset, answer.PreferredReadReplica, newChunk(&answer)
			}
		}
	}
	return kerr.ErrorForCode(resp.ErrorCode)
}

// deliver gives a feed its answer, and reports whether that is news for its reader.
// If empty, the broker gave no batch of any partition. The lock is held.
func (c *consumer) deliver(part fetchPart, empty bool) bool {
	f, size := part.feed, len(part.chunk.batches)
	wasBehind := f.behind()
	f.failingSince, f.checked, f.stable = time.Time{}, part.leaderEpoch, part.stable
	kept := part.found() && (!part.rationed || size <= part.limit)
	switch {
	case kept:
		c.turns++
		f.chunks = append(f.chunks, part.chunk)
		f.offset, f.epoch, f.turn = part.chunk.next, part.chunk.epoch, c.turns
		f.buffered += size
		c.buffered += size
	case empty: // No limit has kept a batch out, so the offsets up to the stable one have none.
		f.stable = min(f.stable, f.offset)
	}
	news := kept || f.behind() != wasBehind
	if news {
		signal(f.arrived)
	}
	return news
}
