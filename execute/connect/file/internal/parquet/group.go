package parquet

import (
	"fmt"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// A row group ends with the batch that takes it to either size.
const (
	groupRows  = 128 << 10
	groupBytes = 32 << 20
)

// groupWriter gathers one writer's rows, and encodes them a row group at a time.
type groupWriter struct {
	file    *writer
	rows    *vec.Batch
	bytes   int
	encoder encoder
}

func (g *groupWriter) add(b *vec.Batch) error {
	size := flatSize(b)
	if n := b.Rows(); size > groupBytes && n > 1 { // Codes can stand for far more than the batch takes.
		sel := b.Sel
		for i := len(sel); i < n; i++ {
			sel = append(sel, uint32(i))
		}
		if err := g.add(b.Only(sel[:n/2])); err != nil {
			return err
		}
		return g.add(b.Only(sel[n/2:]))
	}
	g.rows.Append(b)
	g.bytes += size
	if g.bytes >= groupBytes || g.rows.N >= groupRows {
		return g.flush()
	}
	return nil
}

// flatSize returns the bytes that the rows of b take without codes.
func flatSize(b *vec.Batch) int {
	size := 8 * len(b.Cols) * b.Rows()
	for _, v := range b.Cols {
		switch v.Type.Layout() {
		case value.Ints, value.Floats:
		case value.Texts:
			if b.Sel == nil {
				size += v.TextSize()
			}
			for _, row := range b.Sel {
				size += len(v.Text(int(row)))
			}
		}
	}
	return size
}

func (g *groupWriter) flush() error {
	if g.rows.N == 0 {
		return nil
	}
	e := &g.encoder
	e.out = e.out[:0]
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
	return g.file.commit(group, e.out, binary)
}
