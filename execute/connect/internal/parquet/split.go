package parquet

import (
	"context"
	"fmt"
	"io"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// split is a row group. It holds buffers only from its first Read to its last.
type split struct {
	reader   *reader
	group    *rowGroup
	row, end int64 // what is left, counted through the file
	cursor   *cursor
	failure  error // The columns are out of step after one, so it is final.
}

func (s *split) Read(ctx context.Context, batch *column.Batch) error {
	b := (*vec.Sealed)(batch).Open()
	for s.failure == nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		if s.row == s.end {
			return io.EOF
		}
		s.failure = s.fill(ctx, b)
		if s.failure == nil && b.N > 0 {
			return nil
		}
		b.Reset()
	}
	return s.failure
}

// fill reads some rows into b, all of which may be left out or set aside.
func (s *split) fill(ctx context.Context, b *vec.Batch) error {
	if s.cursor == nil {
		s.cursor = s.reader.borrow(ctx, s.group)
	}
	n, err := s.cursor.read(b, int(min(int64(max(s.reader.req.BatchRows, 1)), s.end-s.row)))
	if err == nil && s.cursor.faulty {
		err = s.reject(b)
	}
	if err != nil {
		return err
	}
	s.row += int64(n)
	if s.row == s.end {
		s.reader.giveBack(s.cursor)
		s.cursor = nil
	}
	return nil
}

// reject takes out of b the rows that have a fault, and reports each once, in order.
func (s *split) reject(b *vec.Batch) error {
	bad := make([]*connect.RowError, b.N)
	for _, c := range s.cursor.chunks {
		for _, f := range c.faults {
			if bad[f.row] == nil {
				place := fmt.Sprintf("%s, row %d", s.reader.file.Name, s.row+int64(s.cursor.offset(f.row))+1)
				bad[f.row] = &connect.RowError{Place: place, Column: c.Name, Cause: f.cause, Fix: f.fix, Value: f.text}
			}
		}
	}
	good := make([]uint32, 0, b.N)
	for row, e := range bad {
		if e == nil {
			good = append(good, uint32(row))
		} else if s.reader.req.Reject == nil {
			return e
		} else if err := s.reader.req.Reject(e); err != nil {
			return err
		}
	}
	for _, v := range b.Cols {
		kept := vec.New(v.Type)
		kept.Gather(v, good)
		*v = *kept
	}
	b.N = len(good)
	return nil
}
