package feed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/message"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

var (
	_ connect.Source       = (*Feed)(nil)
	_ connect.ReadChecker  = (*Feed)(nil)
	_ connect.Acknowledger = (*reader)(nil)
)

// CheckRead implements [connect.ReadChecker].
func (*Feed) CheckRead(req connect.ReadRequest) error {
	_, err := layoutOf(req)
	return err
}

func layoutOf(req connect.ReadRequest) (*message.Layout, error) {
	_, name, _ := strings.Cut(req.URI, "://")
	switch {
	case strings.Contains(name, "/"):
		return nil, fmt.Errorf(`%q has a path, but a feed is named as in "feed://clicks"`, req.URI)
	case !req.Stream || req.Stored:
		return nil, fmt.Errorf("the feed %q has no end: read it in a stream pipeline, and not as a static table", name)
	case !req.ReadOnce:
		return nil, fmt.Errorf(`the feed %q cannot be read twice: declare "rewindable": false for its input under sources`, name)
	case req.Partitions > 1:
		return nil, fmt.Errorf("the feed %q is one partition, but %d are declared: remove the count under sources", name, req.Partitions)
	}
	in := option.NewParser(req.Options)
	layout := message.NewLayout(req, in, message.Rules{
		Fields: map[string]message.Field{"arrival_column": message.Time},
		Place:  func(m message.Message) string { return fmt.Sprintf("feed %q, line %d", name, m.Offset) },
	})
	return layout, in.Err("reading a feed")
}

// Claims implements execute.Claimer: a dataset may have wide decimals.
func (*Feed) Claims(feature string) bool { return feature == logic.WideFeature }

// Open implements [connect.Source].
func (f *Feed) Open(_ context.Context, req connect.ReadRequest) (connect.Input, error) {
	layout, err := layoutOf(req)
	if err != nil {
		return nil, execute.Permanent(err)
	}
	return &input{f.queue, req.URI, layout, req.Wake}, nil
}

type input struct {
	queue  *queue
	uri    string
	layout *message.Layout
	wake   func()
}

func (*input) Partitions(context.Context) (connect.Listing, error) {
	return connect.Listing{Names: []string{"0"}}, nil
}

func (in *input) Close() error {
	in.layout.Report()
	return nil
}

// position is how much of a queue has been read.
type position struct {
	Queue   string `json:"queue"`
	Parcels int64  `json:"parcels"`
	// Arrival is the latest that has been given, so that none is earlier if the clock is set back.
	Arrival int64 `json:"arrival"`
}

func positionFormat() disk.Format { return disk.Format{Kind: "feed-position", Version: 1} }

func (in *input) Read(_ context.Context, _ string, saved []byte) (connect.Reader, error) {
	q, r := in.queue, &reader{input: in}
	var err error
	if saved != nil {
		if err := positionFormat().Decode(saved, &r.at); err != nil {
			return nil, execute.Permanent(fmt.Errorf("the saved position in %q %w", in.uri, err))
		}
	}
	q.update(func() {
		if q.reader != nil {
			const fix = "let one job write it to a topic"
			err = execute.Permanent(fmt.Errorf("another job is reading %q, and each row goes to only one: %s", in.uri, fix))
			return
		}
		if r.at.Queue == q.id { // A snapshot holds them, though the job may have failed before it said so.
			q.release(r.at.Parcels)
		}
		q.reader, r.at.Queue, r.at.Parcels = r, q.id, q.safe
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

type reader struct {
	*input
	at position
}

// splitBytes is about the most text in a split.
const splitBytes = 256 << 10

func (r *reader) Next(context.Context) (connect.Split, error) {
	parcels, err := r.take()
	if len(parcels) == 0 {
		return nil, err
	}
	var messages []message.Message
	for _, p := range parcels {
		r.at.Arrival = max(r.at.Arrival, p.arrival)
		messages = appendLines(messages, p.text, p.first, r.at.Arrival)
	}
	return r.layout.Split(messages), nil
}

func (r *reader) take() (parcels []parcel, err error) {
	q := r.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, execute.Permanent(fmt.Errorf("reading %q: %w", r.uri, errClosed))
	} else if q.reader != r {
		return nil, errors.New("the reader is closed")
	}
	for size, rest := 0, q.parcels[r.at.Parcels-q.safe:]; size < splitBytes && len(rest) > 0; rest = rest[1:] {
		parcels, size = append(parcels, rest[0]), size+rest[0].size()
	}
	r.at.Parcels += int64(len(parcels))
	if len(parcels) == 0 && q.ended {
		return nil, io.EOF
	}
	return parcels, nil
}

// appendLines adds the lines that are not blank, numbered from first.
func appendLines(messages []message.Message, text []byte, first, arrival int64) []message.Message {
	for line := range bytes.Lines(text) {
		if len(bytes.TrimSpace(line)) > 0 {
			line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte{'\n'}), []byte{'\r'})
			messages = append(messages, message.Message{Value: line, Time: arrival, Offset: first})
		}
		first++
	}
	return messages
}

func (r *reader) Position() []byte {
	saved, _ := positionFormat().Encode(r.at) // It has nothing that JSON cannot hold.
	return saved
}

// Acknowledge implements [connect.Acknowledger].
func (r *reader) Acknowledge(saved []byte) {
	var at position
	if q := r.queue; positionFormat().Decode(saved, &at) == nil && at.Queue == q.id {
		q.update(func() { q.release(at.Parcels) })
	}
}

func (r *reader) Close() error {
	r.queue.update(func() {
		if r.queue.reader == r {
			r.queue.reader = nil
		}
	})
	return nil
}
