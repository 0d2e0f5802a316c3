package parquet

import (
	"fmt"
	"sync"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// A row group ends with the batch that takes it to either size, or sooner in a job that is short of memory.
const (
	groupRows  = 128 << 10
	groupBytes = 32 << 20
)

// idleEncoders serve all files, since a job may write hundreds, and encodes only a few at once.
var idleEncoders = sync.Pool{New: func() any { return new(encoder) }}

// groupWriter gathers one writer's rows, and encodes them a row group at a time.
type groupWriter struct {
	file   *writer
	rows   *vec.Batch
	bytes  int
	footer int // its part of that
	memory *budget.Account
}

func (g *groupWriter) add(b *vec.Batch) error {
	size, enough := b.FlatSize(), g.memory.Gathering(groupBytes)
	if n := b.Rows(); size > groupBytes && n > 1 { // Codes can stand for far more than the batch takes.
		sel := b.Listed()
		if err := g.add(b.Only(sel[:n/2])); err != nil {
			return err
		}
		return g.add(b.Only(sel[n/2:]))
	}
	if err := g.memory.Hold(g.footer + g.rows.Size() + g.rows.Growth(b)); err != nil {
		return err
	}
	g.rows.Append(b)
	g.bytes += size
	if g.bytes < enough && g.rows.N < groupRows {
		return nil
	}
	if err := g.flush(); err != nil {
		return err
	}
	if g.rows.Size() > 3*enough {
		g.rows = vec.NewBatch(g.rows.Schema)
	}
	return g.memory.Hold(g.footer + g.rows.Size())
}

func (g *groupWriter) flush() error {
	if g.rows.N == 0 {
		return nil
	}
	e := idleEncoders.Get().(*encoder)
	defer idleEncoders.Put(e)
	e.codec, e.out = g.file.codec, e.out[:0]
	group := spec.RowGroup{NumRows: int64(g.rows.N)}
	var binary []int
	for i, c := range g.rows.Schema {
		meta, isBinary, err := e.chunk(c, g.rows.Cols[i])
		if err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
		if isBinary {
			binary = append(binary, i)
		}
		group.Columns = append(group.Columns, spec.ColumnChunk{MetaData: meta})
		group.TotalByteSize += meta.TotalUncompressedSize
	}
	group.TotalCompressedSize = int64(len(e.out))
	g.rows.Reset()
	g.bytes = 0
	described, err := g.file.commit(group, e.out, binary)
	g.footer += described
	return err
}
