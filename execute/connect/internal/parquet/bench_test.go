package parquet

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// benchRows is a row group of the kinds of column that group-by benchmarks have.
func benchRows(b *testing.B) *vec.Batch {
	rows := vec.NewBatch(schemaOf(b, "few_texts string; many_texts string; few_ints int64; many_ints int64; floats float64"))
	r := rand.New(rand.NewPCG(1, 2))
	for ; rows.N < groupRows; rows.N++ {
		rows.Cols[0].AppendText(fmt.Appendf(nil, "id%03d", r.IntN(100)))
		rows.Cols[1].AppendText(fmt.Appendf(nil, "id%010d", r.IntN(100_000)))
		rows.Cols[2].AppendInt(r.Int64N(100))
		rows.Cols[3].AppendInt(r.Int64N(100_000))
		rows.Cols[4].AppendFloat(100 * r.Float64())
	}
	return rows
}

func BenchmarkRead(b *testing.B) {
	rows := benchRows(b)
	f := fileOf(written(b, "snappy", rows.Schema, rows, rows, rows, rows))
	for i, c := range rows.Schema {
		b.Run(c.Name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(b, visitFile(f, request(rows.Schema[i:i+1]), nil, func(*vec.Batch) {}))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(4*rows.N*b.N), "ns/row")
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	rows := benchRows(b)
	w, err := Format{}.Write(io.Discard, format.Plain, rows.Schema, nil, 1)
	must(b, err)
	b.ReportAllocs()
	for b.Loop() {
		must(b, w.Write(b.Context(), 0, rows))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(rows.N*b.N), "ns/row")
}
