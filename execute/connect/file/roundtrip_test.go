package file_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/graph"
)

func valuesOf(t graph.Type) *rapid.Generator[any] {
	if t.Precision() == 38 {
		return rapid.OneOf(rapid.Just[any](nil), rapid.StringMatching(`-?[0-9]{1,35}\.[0-9]{3}`).AsAny())
	}
	micros := rapid.Int64Range(-62135596800e6, 253402300799e6)
	instants := rapid.Map(micros, func(n int64) time.Time { return time.UnixMicro(n).UTC() }).AsAny()
	return rapid.OneOf(rapid.Just[any](nil), map[graph.Kind]*rapid.Generator[any]{
		graph.KindBool:      rapid.Bool().AsAny(),
		graph.KindInt64:     rapid.Int64().AsAny(),
		graph.KindFloat64:   rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1)})).AsAny(),
		graph.KindDecimal:   rapid.Map(rapid.Int64Range(-999999999, 999999999), func(n int64) any { return column.Decimal{Units: n, Scale: 2} }),
		graph.KindString:    rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", " ", "NULL", "a,b;\t\"c\"\r\n", "\ufeff"})).AsAny(),
		graph.KindDate:      instants,
		graph.KindTimestamp: instants,
	}[t.Kind()])
}

func appendTexts(all []string, b *column.Batch) []string {
	for i := range b.Len() {
		all = append(all, fmt.Sprintf("%#v", b.Row(i)))
	}
	return all
}

func TestStoredOutputComesBackExactly(t *testing.T) {
	types := []graph.Type{
		graph.Bool(), graph.Int64(), graph.Float64(), graph.Decimal(9, 2), graph.Decimal(38, 3),
		graph.String(), graph.Date(), graph.Timestamp(),
	}
	for _, extension := range []string{".csv", ".tsv.zst", ".jsonl.gz", ".parquet"} {
		t.Run(extension, func(t *testing.T) {
			r, ctx := newRoot(t), t.Context()
			rapid.Check(t, func(t *rapid.T) {
				ok := func(err error) {
					if err != nil {
						t.Fatal(err)
					}
				}
				var schema graph.Schema
				for i, typ := range rapid.SliceOfN(rapid.SampledFrom(types), 1, 3).Draw(t, "types") {
					schema = append(schema, graph.Column{Name: fmt.Sprint("c ", i), Type: typ})
				}
				uri := fmt.Sprintf(rapid.SampledFrom([]string{"file%s", "folder%s/"}).Draw(t, "uri"), extension)
				out, err := r.Create(ctx, writing{URI: uri, Schema: schema, Writers: 2})
				ok(err)
				defer out.Close()
				var got, want []string
				for writer := range 2 {
					b := column.NewBatch(schema)
					for range rapid.IntRange(0, 4).Draw(t, "rows") {
						var row []any
						for _, c := range schema {
							row = append(row, valuesOf(c.Type).Draw(t, c.Name))
						}
						ok(b.AppendRow(row...))
					}
					want = appendTexts(want, b)
					ok(out.Write(ctx, writer, b))
				}
				ok(harness.Commit(r, out, connect.PrepareRequest{Final: true}))

				in, err := r.Open(ctx, reading{URI: uri, Schema: schema, Columns: schema, Stored: true, BatchRows: 3})
				ok(err)
				defer in.Close()
				list, err := in.Partitions(ctx)
				ok(err)
				for _, name := range list.Names {
					texts, err := readTexts(ctx, in, name, column.NewBatch(schema))
					ok(err)
					got = append(got, texts...)
				}
				slices.Sort(got)
				slices.Sort(want)
				if !slices.Equal(got, want) {
					t.Fatalf("got %q, want %q", got, want)
				}
			})
		})
	}
}

func readTexts(ctx context.Context, in connect.Input, partition string, b *column.Batch) (all []string, err error) {
	r, err := in.Read(ctx, partition, nil)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		s, err := r.Next(ctx)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		for err == nil {
			b.Reset()
			err = s.Read(ctx, b)
			all = appendTexts(all, b)
		}
		if !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
}
