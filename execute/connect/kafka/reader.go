package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/message"
	"github.com/pipeplan/pipeplan/execute/connect/internal/redact"
)

// reader reads one partition, from what its input's consumer fetches.
type reader struct {
	in   *input
	feed *feed
	at   position
}

// streamPatience is how long a stream's reader keeps its worker while it waits for records that are known to be there.
const streamPatience = 100 * time.Millisecond

// Next returns a split even if it has no row, so that the runner saves the new position.
// It never says that a partition with a backlog has nothing, or the runner could take it for idle, and its rows for late.
func (r *reader) Next(ctx context.Context) (connect.Split, error) {
	patience := r.in.topic.timeout
	if r.in.Stream {
		patience = streamPatience
	}
	var deadline <-chan time.Time
	for {
		end, err := r.end()
		if err != nil {
			return nil, err
		} else if r.at.Offset >= end {
			return nil, io.EOF
		}
		next, behind, err := r.in.consumer.take(r.feed)
		switch {
		case err != nil:
			return nil, r.explain(err)
		case next != nil:
			return r.split(*next, end)
		case r.in.Stream && !behind:
			return nil, nil
		case deadline == nil:
			deadline = time.After(patience)
		}
		switch inTime, err := r.in.consumer.await(ctx, r.feed, deadline); {
		case err != nil:
			return nil, err
		case !inTime && r.in.Stream:
			return r.in.layout.Split(nil), nil
		case !inTime:
			const cause = "%s: nothing came for %s, though the partition goes on to offset %d; a broker may be down, or a transaction open"
			return nil, fmt.Errorf(cause, r.place(), patience, end-1)
		}
	}
}

// end returns the offset at which reading stops, if that is known yet.
func (r *reader) end() (int64, error) {
	_, ends, err := r.in.status()
	if ends == nil {
		return math.MaxInt64, err
	}
	return ends[r.feed.partition], err
}

// split moves past a chunk, and returns its rows that lie before the end.
func (r *reader) split(c chunk, end int64) (connect.Split, error) {
	records, err := c.records(r.at.Offset, r.in.topic.client)
	if err != nil {
		return nil, r.explain(err)
	}
	messages := make([]message.Message, 0, len(records))
	for _, record := range records {
		if record.Offset >= end {
			break
		}
		messages = append(messages, message.Message{
			Key: record.Key, Value: record.Value,
			Time: record.Timestamp.UnixMicro(), Partition: int64(r.feed.partition), Offset: record.Offset,
		})
	}
	r.at.Offset, r.at.Epoch = c.next, c.epoch
	if c.next > end {
		r.at.Offset, r.at.Epoch = end, -1
	}
	return r.in.layout.Split(messages), nil
}

func (r *reader) place() string {
	return fmt.Sprintf("topic %q, partition %d, offset %d", r.in.name, r.feed.partition, r.at.Offset)
}

func (r *reader) explain(err error) error {
	const fix = "replay the job, or give it a new state"
	switch {
	case errors.Is(err, errRecreated):
		return r.in.recreated()
	case errors.Is(err, errTruncated):
		return refuse("%s: the broker has lost records that the job has read; "+fix, r.place())
	case errors.Is(err, kerr.OffsetOutOfRange):
		return refuse("%s: the partition no longer has this offset, so records were deleted before they were read; "+fix, r.place())
	case errors.Is(err, errDamagedBatch):
		return redact.As(r.place()+": a batch from here on is damaged, or too large to decompress; check the broker's log", err)
	}
	return failure(fmt.Sprintf("reading partition %d of", r.feed.partition), r.in.name, err)
}

func (r *reader) Position() []byte {
	saved, _ := positionFormat().Encode(r.at) // It has nothing that JSON cannot hold.
	return saved
}

func (r *reader) Close() error {
	r.in.consumer.remove(r.feed)
	return nil
}
