package message

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// A batch ends at the first of these that it reaches.
const (
	batchBytes = 4 << 20
	batchCells = 1 << 18
)

// Split returns the rows of some messages, which must not change while it is read.
// Bad ones go to the request's Reject.
func (l *Layout) Split(messages []Message) connect.Split {
	return &split{layout: l, rest: messages, reject: l.req.Reject}
}

// Check returns the first fault in some messages, as a [*connect.RowError].
func (l *Layout) Check(ctx context.Context, messages []Message) error {
	s := &split{layout: l, rest: messages}
	for b := column.NewBatch(l.req.Columns); len(s.rest) > 0; {
		if err := s.advance(ctx, (*vec.Sealed)(b).Open()); err != nil {
			return err
		}
	}
	return nil
}

type split struct {
	layout *Layout
	rest   []Message
	reject func(*connect.RowError) error
}

func (s *split) Read(ctx context.Context, out *column.Batch) error {
	b := (*vec.Sealed)(out).Open()
	for b.Reset(); b.N == 0; {
		if len(s.rest) == 0 {
			return io.EOF
		}
		if err := s.advance(ctx, b); err != nil {
			b.Reset()
			return err
		}
	}
	return nil
}

// advance replaces the rows of b with those of the next messages.
func (s *split) advance(ctx context.Context, b *vec.Batch) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l, n := s.layout, 0
	most := max(1, min(l.req.BatchRows, batchCells/(len(l.body)+1)))
	for size := 0; n < min(most, len(s.rest)) && size < batchBytes; n++ {
		size += len(s.rest[n].Value)
	}
	messages := s.rest[:n]
	s.rest = s.rest[n:]

	d, ok := l.decoders.Get().(*decoder)
	if !ok {
		d = &decoder{Layout: l, parse: l.format(), rows: column.NewBatch(l.body)}
	}
	defer l.decoders.Put(d)
	bare := messages
	if l.valueSchemas != nil {
		var err error
		if bare, err = d.unframe(ctx, messages); err != nil {
			return err
		}
	}
	dropped := d.decode(bare, b)
	if err := d.checkKeys(bare); err != nil {
		return err
	}
	for _, i := range slices.Sorted(maps.Keys(dropped)) {
		fault := dropped[i]
		if fault == nil {
			continue
		}
		fault.Place, fault.Row = l.place(messages[i]), string(messages[i].Value)
		if s.reject == nil {
			return fault
		}
		if err := s.reject(fault); err != nil {
			return err
		}
	}
	return nil
}
