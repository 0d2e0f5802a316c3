package table

import (
	"context"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// split is a connect.Split that reads one chunk.
type split struct {
	reader *reader
	w      *workspace // nil once it has been given back
	last   bool

	started bool
	valid   bool  // the chunk is all UTF-8
	tail    int32 // the rows that end after this offset are the file's last
	counted int32 // the offset that w.chunk.Line has been brought up to
	err     error // what Read returns from now on
}

func (s *split) Read(ctx context.Context, out *column.Batch) error {
	b := (*vec.Sealed)(out).Open()
	for b.Reset(); b.N == 0; {
		if err := s.advance(ctx, b); err != nil {
			b.Reset()
			return err
		}
	}
	return nil
}

// advance decodes some more records into b. Their Table lasts until the next call.
func (s *split) advance(ctx context.Context, b *vec.Batch) error {
	if s.err != nil {
		if s.w != nil {
			s.reader.give(s.w)
			s.w = nil
		}
		return s.err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	w := s.w
	if !s.started {
		s.err = s.start()
		if s.err != nil {
			return s.err
		}
	}
	var more bool
	w.chunk.Text, more = w.scan(w.scanner, w.chunk.Text, s.reader.maxRows)
	if !more {
		s.err = io.EOF
	}
	b.Reset()
	w.decode(b, s.valid, s.tail)
	for _, f := range w.Faults {
		if err := s.report(f); err != nil {
			s.err = err
			return err
		}
	}
	if !more {
		s.reader.unread.Add(-1)
	}
	return nil
}

func (s *split) start() error {
	w, l := s.w, s.reader.layout
	if s.last {
		var enough bool
		w.chunk.Text, enough = l.withoutFooter(w.chunk.Text)
		if !enough {
			return fmt.Errorf("%s: it has fewer lines below its header than the option footer_lines leaves out", l.Source.Name)
		}
	}
	s.tail = noTail
	if s.last && l.Tail.Checked {
		s.tail = int32(l.TailStart(w.chunk.Text))
	}
	if w.scanner == nil {
		w.scanner = l.NewScanner()
	}
	w.scanner.Start(w.chunk.Text, s.last)
	s.started, s.valid = true, utf8.Valid(w.chunk.Text)
	return nil
}

// report offers a bad record to the request's Reject. Records come to it in order.
func (s *split) report(f Fault) error {
	chunk := &s.w.chunk
	chunk.Line += textfile.CountLines(chunk.Text[s.counted:f.Start])
	s.counted = f.Start
	err := &connect.RowError{
		Place:  textfile.Place(s.reader.layout.Source.Name, chunk.Line),
		Column: f.Column, Cause: f.Cause, Value: f.Value, Fix: f.Fix,
		Row: string(chunk.Text[f.Start:f.End]),
	}
	if advice := s.reader.layout.Tail.Advice; advice != nil && f.Stray && f.End > s.tail {
		err.Fix = advice(chunk.Text, f) + err.Fix
	}
	if f.Fatal || s.reader.req.Reject == nil {
		return err
	}
	return s.reader.req.Reject(err)
}
