package texttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// GroupBy returns rows in the shape of the H2O group-by benchmark.
func GroupBy(rows int) *vec.Batch {
	b := vec.NewBatch(Schema("id1; id2; id3; id4 int64; id5 int64; id6 int64; v1 int64; v2 int64; v3 float64"))
	r := rand.New(rand.NewPCG(1, 2))
	for b.N = 0; b.N < rows; b.N++ {
		b.Cols[0].AppendText(fmt.Appendf(nil, "id%03d", 1+r.IntN(100)))
		b.Cols[1].AppendText(fmt.Appendf(nil, "id%03d", 1+r.IntN(100)))
		b.Cols[2].AppendText(fmt.Appendf(nil, "id%010d", 1+r.IntN(100_000)))
		for i, most := range []int64{100, 100, 100_000, 5, 15} {
			b.Cols[3+i].AppendInt(1 + r.Int64N(most))
		}
		b.Cols[8].AppendFloat(float64(r.IntN(100e6)) / 1e6)
	}
	return b
}

// BenchRead reads the wanted columns of data, which holds rows, on one goroutine.
func BenchRead(b *testing.B, f format.Format, data string, rows *vec.Batch, wanted ...int) {
	req := Request(rows.Schema, nil)
	req.Columns = graph.Schema{}
	for _, c := range wanted {
		req.Columns = append(req.Columns, rows.Schema[c])
	}
	ctx, batch := context.Background(), column.NewBatch(req.Columns)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		r, err := f.Read(File(data), req, nil)
		if err != nil {
			b.Fatal(err)
		}
		n := 0
		for split, err := r.Next(ctx); err == nil; split, err = r.Next(ctx) {
			for batch.Reset(); split.Read(ctx, batch) == nil; batch.Reset() {
				n += batch.Len()
			}
		}
		if err := r.Close(); err != nil || n != rows.N {
			b.Fatalf("read %d rows of %d: %v", n, rows.N, err)
		}
	}
}

// BenchWrite writes rows with one writer.
func BenchWrite(b *testing.B, f format.Format, c format.Compression, rows *vec.Batch) {
	text, err := Write(f, format.Plain, nil, rows)
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		w, err := f.Write(io.Discard, c, rows.Schema, nil, 1)
		if err == nil {
			err = errors.Join(w.Write(context.Background(), 0, rows), w.Close())
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
