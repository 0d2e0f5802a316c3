package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	library "github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

var compressions = []string{"none", "snappy", "zstd", "gzip", "brotli", "lz4"}

func drawSchema(t *rapid.T) (schema graph.Schema) {
	name := rapid.OneOf(rapid.SampledFrom([]string{"z", "a", "A", "a.b", "a,b", "schema", " ", "\xff"}), rapid.String())
	for _, name := range rapid.SliceOfNDistinct(name, 1, 6, rapid.ID).Draw(t, "names") {
		precision := rapid.OneOf(rapid.IntRange(1, value.MaxPrecision), rapid.IntRange(19, value.MaxWidePrecision)).Draw(t, "precision")
		decimal := graph.Decimal(precision, rapid.IntRange(0, precision).Draw(t, "scale"))
		types := []graph.Type{graph.String(), graph.Int64(), graph.Float64(), decimal, graph.Bool(), graph.Date(), graph.Timestamp()}
		schema = append(schema, graph.Column{Name: name, Type: rapid.SampledFrom(types).Draw(t, "type")})
	}
	return schema
}

func drawScalar(t *rapid.T, typ value.Type) value.Scalar {
	lo, hi := int64(math.MinInt64), int64(math.MaxInt64)
	switch typ.Kind() {
	case value.String:
		odd := rapid.SampledFrom([]string{"", "\x00", "\xff\xfe", "é", strings.Repeat("long", 50)})
		return value.Scalar{Text: rapid.OneOf(odd, rapid.String()).Draw(t, "text")}
	case value.Float64:
		odd := rapid.SampledFrom([]float64{0, math.Copysign(0, -1), math.NaN(), math.Float64frombits(1<<64 - 1), math.Inf(1), math.Inf(-1), math.MaxFloat64})
		return value.Scalar{Float: rapid.OneOf(odd, rapid.Float64()).Draw(t, "float")}
	case value.Bool:
		lo, hi = 0, 1
	case value.Decimal:
		if typ.Wide() {
			return vectest.Units(typ).Draw(t, "units").Scalar(typ)
		}
		lo, hi = 1-value.Pow10(typ.Precision()), value.Pow10(typ.Precision())-1
	case value.Date:
		lo, hi = value.MinDate, value.MaxDate
	case value.Timestamp:
		lo, hi = value.MinTimestamp, value.MaxTimestamp
	}
	return value.Scalar{Int: rapid.OneOf(rapid.SampledFrom([]int64{lo, hi}), rapid.Int64Range(lo, hi)).Draw(t, "int")}
}

// drawBatch draws each column from a pool, which may be small, so that values repeat.
func drawBatch(t *rapid.T, schema graph.Schema) *vec.Batch {
	b := vec.NewBatch(schema)
	b.N = rapid.IntRange(0, 120).Draw(t, "rows")
	for _, v := range b.Cols {
		pool := vec.New(v.Type)
		for range rapid.SampledFrom([]int{1, 3, 40}).Draw(t, "pool") {
			pool.AppendScalar(drawScalar(t, v.Type))
		}
		codes := rapid.SliceOfN(rapid.Uint32Range(0, uint32(pool.Len()-1)), b.N, b.N).Draw(t, "codes")
		if v.Type.Layout() == value.Texts && rapid.Bool().Draw(t, "coded") {
			v.Dict, v.Codes = pool, codes
		} else if b.N > 0 {
			v.Append(pool, codes)
		}
		switch rapid.IntRange(0, 3).Draw(t, "nulls") {
		case 1, 2:
			v.Nulls = rapid.SliceOfN(rapid.Bool(), b.N, b.N).Draw(t, "null")
		case 3:
			v.Nulls = slices.Repeat([]bool{true}, b.N)
		}
	}
	return b
}

func TestComesBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := drawSchema(t)
		var batches []*vec.Batch
		var want []string
		for range rapid.IntRange(0, 3).Draw(t, "batches") {
			b := drawBatch(t, schema)
			if rapid.Bool().Draw(t, "selected") {
				var sel []uint32
				for i := 1; i < b.N; i += 2 {
					sel = append(sel, uint32(i))
				}
				b = b.Only(sel)
			}
			batches, want = append(batches, b), append(want, textRows(b)...)
		}
		data := written(t, rapid.SampledFrom(compressions).Draw(t, "compression"), schema, batches...)

		req := request(schema)
		req.Stored, req.BatchRows = true, rapid.SampledFrom([]int{1, 7, 2048}).Draw(t, "batch rows")
		got, err := readRows(data, req)
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		found, err := Format{}.Infer(fileOf(data), nil)
		must(t, err)
		inferred := found.Schema
		for i, c := range schema {
			if value.Type(inferred[i].Type).Wide() {
				t.Fatalf("a wide decimal is inferred: %s", inferred)
			}
			if value.Type(c.Type).Wide() {
				inferred[i].Type = c.Type
			}
		}
		if diff := cmp.Diff(schema, inferred); diff != "" {
			t.Fatal(diff)
		}
	})
}

// The library reads what several writers wrote at once, over many pages and row groups.
func TestConcurrentWriters(t *testing.T) {
	type row struct {
		Writer int64   `parquet:"writer"`
		N      int64   `parquet:"n"`
		Text   *string `parquet:"text"`
	}
	const writers, each = 2, groupRows + 3000
	schema := schemaOf(t, "writer int64; n int64; text string")
	text := func(writer, n int) string { return fmt.Sprint("a text of some length, ", n%(50+writer*each)) }
	var out bytes.Buffer
	w, err := Format{}.Write(&out, format.Plain, schema, nil, writers)
	must(t, err)
	var wg sync.WaitGroup
	for writer := range writers {
		wg.Go(func() {
			b := vec.NewBatch(schema)
			for n := range each {
				b.Cols[0].AppendInt(int64(writer))
				b.Cols[1].AppendInt(int64(n))
				b.Cols[2].AppendScalar(value.Scalar{Null: n%7 == 0, Text: text(writer, n)})
				if b.N++; b.N == 1000 || n == each-1 {
					if err := w.Write(t.Context(), writer, b); err != nil {
						t.Error(err)
					}
					b.Reset()
				}
			}
		})
	}
	wg.Wait()
	if out.Len() <= len(magic) {
		t.Error("full row groups were held until Close")
	}
	must(t, w.Close())

	theirs, err := library.Read[row](bytes.NewReader(out.Bytes()), int64(out.Len()))
	must(t, err)
	var ours []row
	must(t, visitFile(fileOf(out.Bytes()), request(schema), nil, func(b *vec.Batch) {
		for i := range b.N {
			r := row{Writer: b.Cols[0].Ints[i], N: b.Cols[1].Ints[i]}
			if !b.Cols[2].IsNull(i) {
				r.Text = new(string(b.Cols[2].Text(i)))
			}
			ours = append(ours, r)
		}
	}))
	for _, rows := range [][]row{theirs, ours} {
		var next [writers]int
		for _, r := range rows {
			n := next[r.Writer]
			if r.N != int64(n) || (r.Text == nil) != (n%7 == 0) || r.Text != nil && *r.Text != text(int(r.Writer), n) {
				t.Fatalf("writer %d's row %d came back as %+v", r.Writer, n, r)
			}
			next[r.Writer]++
		}
		if next != [writers]int{each, each} {
			t.Errorf("the writers' counts of rows are %d", next)
		}
	}
}

func batchOf(schema graph.Schema, rows ...[]value.Scalar) *vec.Batch {
	b := vec.NewBatch(schema)
	for _, row := range rows {
		for i, s := range row {
			b.Cols[i].AppendScalar(s)
		}
		b.N++
	}
	return b
}

func TestWhatOtherReadersAreTold(t *testing.T) {
	schema := schemaOf(t, "n int64; f float64; nan float64; s string; bytes string")
	data := written(t, "none", schema, batchOf(schema,
		[]value.Scalar{{Int: 7}, {Float: 0}, {Float: 1}, {Text: "é"}, {Text: "\xc3"}},
		[]value.Scalar{{Null: true}, {Float: 2}, {Float: math.NaN()}, {Text: ""}, {Text: "\xa9" + strings.Repeat("a", maxBoundBytes)}},
		[]value.Scalar{{Int: -3}, {Float: 1}, {Float: 2}, {Text: "z"}, {Null: true}},
	))
	f, err := library.OpenFile(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	var got []string
	for _, c := range f.RowGroups()[0].ColumnChunks() {
		chunk := c.(*library.FileColumnChunk)
		line := fmt.Sprint(c.Type(), " nulls=", chunk.NullCount())
		if lo, hi, ok := chunk.Bounds(); ok {
			line += fmt.Sprintf(" [%v,%v]", lo, hi)
		}
		got = append(got, line)
	}
	want := []string{"INT64 nulls=1 [-3,7]", "DOUBLE nulls=0 [-0,2]", "DOUBLE nulls=0", "STRING nulls=0 [,é]", "BYTE_ARRAY nulls=1"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLargeCodedBatchIsCut(t *testing.T) {
	schema := schemaOf(t, "s string")
	b := vec.NewBatch(schema)
	b.N = 3 * groupBytes >> 18
	b.Cols[0].Dict, b.Cols[0].Codes = vec.New(b.Cols[0].Type), make([]uint32, b.N)
	b.Cols[0].Dict.AppendText(make([]byte, 1<<18))
	meta := new(footer)
	must(t, decodeFooter(fileOf(written(t, "snappy", schema, b)), meta))
	if len(meta.Groups) != 2 || meta.Groups[0].Rows+meta.Groups[1].Rows != int64(b.N) {
		t.Errorf("%d rows were written as %+v", b.N, meta.Groups)
	}
}

// limited takes so many bytes, fails once, and then takes any number.
type limited struct{ room int }

func (l *limited) Write(p []byte) (int, error) {
	if l.room -= len(p); l.room < 0 {
		l.room = math.MaxInt
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func TestFailedWriteIsReported(t *testing.T) {
	schema := schemaOf(t, "n int64")
	b := batchOf(schema, []value.Scalar{{Int: 1}})
	for room := range len(written(t, "snappy", schema, b, b)) {
		w, err := Format{}.Write(&limited{room}, format.Plain, schema, nil, 2)
		if err == nil {
			err = errors.Join(w.Write(t.Context(), 0, b), w.Write(t.Context(), 1, b), w.Close())
		}
		if !errors.Is(err, io.ErrShortWrite) {
			t.Fatalf("with room for %d bytes: %v", room, err)
		}
	}
}
