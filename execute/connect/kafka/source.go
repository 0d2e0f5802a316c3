package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/message"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// reading is an input's request, once checked.
type reading struct {
	connect.ReadRequest
	name   string
	layout *message.Layout

	latest bool
	since  *time.Time
	whole  bool // no record may have been deleted
}

// CheckRead implements [connect.ReadChecker].
func (c *Cluster) CheckRead(req connect.ReadRequest) error {
	_, err := c.parseRead(req)
	return err
}

func (c *Cluster) parseRead(req connect.ReadRequest) (r reading, err error) {
	r.ReadRequest = req
	if r.name, err = c.topicOf(req.URI, false); err != nil {
		return r, err
	}
	in := option.NewParser(req.Options)
	r.layout = message.NewLayout(req, in, message.Rules{
		Formats:  c.formats,
		Registry: c.registry(),
		Fields: map[string]message.Field{
			"key_column": message.Key, "timestamp_column": message.Time,
			"partition_column": message.Partition, "offset_column": message.Offset,
		},
		Place: func(m message.Message) string {
			return fmt.Sprintf("topic %q, partition %d, offset %d", r.name, m.Partition, m.Offset)
		},
	})
	if req.Stored {
		o, err := parseWriteOptions(req.Options, true)
		r.whole = !o.trimmed
		return r, err
	}
	switch start, given := in.Text("start"); {
	case !given || start == "earliest":
	case start == "latest" && req.Stream:
		r.latest = true
	default:
		micros, err := value.ParseTimestamp([]byte(start))
		if err != nil || micros < 0 {
			in.Refuse("start", `"earliest", a time such as "2026-01-31T09:00:00Z", or, in a stream, "latest"`)
		}
		r.since = new(time.UnixMicro(micros))
	}
	return r, in.Err("reading a topic")
}

// Open implements [connect.Source]. It fixes where each partition starts and, in a
// batch job, where it ends.
func (c *Cluster) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	in, err := c.open(ctx, req)
	if err != nil {
		return nil, err
	}
	return in, nil
}

func (c *Cluster) open(ctx context.Context, req connect.ReadRequest) (*input, error) {
	r, err := c.parseRead(req)
	if err != nil {
		return nil, execute.Permanent(err)
	}
	t, err := c.dial(r.name)
	if err != nil {
		return nil, err
	}
	in := &input{reading: r, cluster: c, topic: t}
	if err := in.survey(ctx); err != nil {
		t.client.Close()
		return nil, err
	}
	ctx, in.stop = context.WithCancel(context.WithoutCancel(ctx))
	in.consumer = newConsumer(ctx, t, in.first, in.wake)
	if req.Stream {
		in.watcher.Go(func() { in.watch(ctx) })
	}
	return in, nil
}

func (in *input) survey(ctx context.Context) (err error) {
	if in.first, err = in.topic.shape(ctx); err != nil {
		return err
	}
	if err := in.check(in.first); err != nil {
		return err
	}
	in.count = in.first.partitions
	if in.whole {
		if s, err := in.topic.settings(ctx); err != nil {
			return err
		} else if s.compacted {
			return refuse("the topic %q is compacted, so its rows would not come back as written: %s", in.name, acceptTrimmed)
		}
	}
	// A commit reaches each partition a little after it has been answered, so a job
	// that follows its writer must wait for all that has been sent.
	end := (*kadm.Client).ListCommittedOffsets
	if in.Stored {
		end = (*kadm.Client).ListEndOffsets
	}
	if in.stable, err = in.topic.offsets(ctx, end, in.count); err != nil {
		return err
	}
	if !in.Stream {
		in.ends = in.stable
	}
	if in.earliest, err = in.topic.offsets(ctx, (*kadm.Client).ListStartOffsets, in.count); err != nil {
		return err
	}
	switch {
	case in.Resumed: // A partition with no position is then a new one.
	case in.latest:
		in.starts = in.stable
	case in.since != nil: // These may lie beyond the stable offsets, if a transaction is open.
		in.starts, err = in.topic.offsets(ctx, func(c *kadm.Client, ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
			return c.ListOffsetsAfterMilli(ctx, in.since.Add(time.Millisecond-1).UnixMilli(), topics...)
		}, in.count)
	}
	return err
}

const acceptTrimmed = `set its output's option trimmed to "true" to read what is left`
