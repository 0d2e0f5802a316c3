package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// foreign returns a file that the library wrote, with one column c. Nil is NULL.
func foreign(t fataler, node library.Node, values []any, options ...library.WriterOption) []byte {
	var out bytes.Buffer
	w := library.NewGenericWriter[any](&out, append(options, library.NewSchema("", library.Group{"c": node}))...)
	for _, v := range values {
		level := 0
		if v != nil && node.Optional() {
			level = 1
		}
		cell, ok := v.(library.Value)
		if !ok {
			cell = library.ValueOf(v)
		}
		_, err := w.WriteRows([]library.Row{{cell.Level(0, level, 0)}})
		must(t, err)
	}
	must(t, w.Close())
	return out.Bytes()
}

// physicalCase is a physical type, with the encodings that it may have.
type physicalCase struct {
	node      library.Node
	as        graph.Type
	encodings []encoding.Encoding
	make      func(n int64) (any, value.Scalar)
}

func physicalCases() []physicalCase {
	plain, dict, split := &library.Plain, &library.RLEDictionary, &library.ByteStreamSplit
	ints := []encoding.Encoding{plain, dict, split, &library.DeltaBinaryPacked}
	return []physicalCase{
		{library.Leaf(library.BooleanType), graph.Bool(), []encoding.Encoding{plain, dict, &library.RLE},
			func(n int64) (any, value.Scalar) { return n&1 == 1, value.Scalar{Int: n & 1} }},
		{library.Int(32), graph.Int64(), ints,
			func(n int64) (any, value.Scalar) { return int32(n), value.Scalar{Int: int64(int32(n))} }},
		{library.Uint(32), graph.Int64(), ints,
			func(n int64) (any, value.Scalar) { return int32(n), value.Scalar{Int: int64(uint32(n))} }},
		{library.Int(64), graph.Int64(), ints,
			func(n int64) (any, value.Scalar) { return n, value.Scalar{Int: n} }},
		{library.Leaf(library.FloatType), graph.Float64(), ints[:3],
			func(n int64) (any, value.Scalar) { return float32(n) / 3, value.Scalar{Float: float64(float32(n) / 3)} }},
		{library.Leaf(library.DoubleType), graph.Float64(), ints[:3],
			func(n int64) (any, value.Scalar) { return float64(n) / 3, value.Scalar{Float: float64(n) / 3} }},
		{library.String(), graph.String(), []encoding.Encoding{plain, dict, &library.DeltaLengthByteArray, &library.DeltaByteArray},
			func(n int64) (any, value.Scalar) {
				text := fmt.Sprintf("%064b", uint64(n))[:uint64(n)%65]
				return text, value.Scalar{Text: text}
			}},
		{library.Leaf(library.FixedLenByteArrayType(3)), graph.String(), []encoding.Encoding{plain, dict, split, &library.DeltaByteArray},
			func(n int64) (any, value.Scalar) {
				b := []byte{byte(n >> 16), byte(n >> 8), byte(n)}
				return library.FixedLenByteArrayValue(b), value.Scalar{Text: string(b)}
			}},
		{wideNode(2), graph.Decimal(38, 2), []encoding.Encoding{plain, dict, split, &library.DeltaByteArray},
			func(n int64) (any, value.Scalar) {
				units, _ := value.Widen(n).Mul(value.Widen(1e18))
				return fixed(16, string(value.AppendWide(nil, units, 0))), units.Scalar(value.DecimalOf(38, 2))
			}},
		{library.Decimal(2, 18, library.Int64Type), graph.Decimal(20, 2), ints,
			func(n int64) (any, value.Scalar) { return n / 10, value.Widen(n / 10).Scalar(value.DecimalOf(20, 2)) }},
	}
}

func TestEncodings(t *testing.T) {
	for _, c := range physicalCases() {
		for _, e := range c.encodings {
			t.Run(fmt.Sprint(c.node.Type(), " ", e), rapid.MakeCheck(func(t *rapid.T) {
				node, optional := library.Encoded(c.node, e), rapid.Bool().Draw(t, "optional")
				if optional {
					node = library.Optional(node)
				}
				schema := graph.Schema{{Name: "c", Type: c.as}}
				want := vec.NewBatch(schema)
				var values []any
				for range rapid.IntRange(0, 20).Draw(t, "runs") {
					n, null := rapid.Int64().Draw(t, "n"), optional && rapid.IntRange(0, 2).Draw(t, "null") == 0
					step := rapid.SampledFrom([]int64{0, 1, 1 << 20 / 3}).Draw(t, "step")
					for i := range rapid.Int64Range(1, 40).Draw(t, "length") {
						v, s := c.make(n + i*step)
						if null {
							v, s = nil, value.Scalar{Null: true}
						}
						values, want.N = append(values, v), want.N+1
						want.Cols[0].AppendScalar(s)
					}
				}
				options := []library.WriterOption{
					library.DataPageVersion(rapid.IntRange(1, 2).Draw(t, "version")),
					library.PageBufferSize(rapid.SampledFrom([]int{64, 4096}).Draw(t, "page bytes")),
					library.MaxRowsPerRowGroup(rapid.SampledFrom([]int64{90, 1000}).Draw(t, "group rows")),
					library.DictionaryMaxBytes(rapid.SampledFrom([]int64{0, 40}).Draw(t, "dictionary bytes")),
					library.Compression(codecs[rapid.SampledFrom([]string{"none", "snappy"}).Draw(t, "codec")]),
				}
				req := request(schema)
				req.BatchRows = rapid.SampledFrom([]int{1, 13, 2048}).Draw(t, "batch rows")
				got, err := readRows(foreign(t, node, values, options...), req)
				must(t, err)
				if diff := cmp.Diff(textRows(want), got); diff != "" {
					t.Fatal(diff)
				}
			}))
		}
	}
}

func TestDictionariesStayCodes(t *testing.T) {
	var values []any
	var want []string
	for i := range 600 {
		text := fmt.Sprint("value ", i/2)
		values, want = append(values, text), append(want, text)
	}
	data := foreign(t, library.Encoded(library.String(), &library.RLEDictionary), values,
		library.PageBufferSize(256), library.DictionaryMaxBytes(500), library.MaxRowsPerRowGroup(300))
	var kept []*vec.Vector
	var forms []string
	must(t, visitFile(fileOf(data), request(schemaOf(t, "c string")), nil, func(b *vec.Batch) {
		v := vec.New(b.Cols[0].Type)
		v.Gather(b.Cols[0], nil)
		kept, forms = append(kept, v), append(forms, map[bool]string{true: "coded", false: "flat"}[v.Dict != nil])
	}))
	if diff := cmp.Diff([]string{"coded", "flat", "coded", "flat"}, slices.Compact(forms)); diff != "" {
		t.Error(diff)
	}
	var got []string
	for _, v := range kept { // The first group's dictionary has outlived the group.
		for i := range v.Len() {
			got = append(got, string(v.Text(i)))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func counting(n int) (values []any, rows []string) {
	for i := range n {
		values, rows = append(values, int64(i)), append(rows, fmt.Sprint(i))
	}
	return values, rows
}

func TestSplitsAndPositions(t *testing.T) {
	values, want := counting(95)
	data, req := foreign(t, library.Int(64), values, library.MaxRowsPerRowGroup(10)), request(schemaOf(t, "c int64"))
	req.BatchRows = 3
	r, err := Format{}.Read(fileOf(data), req, nil)
	must(t, err)
	var wg sync.WaitGroup
	parts := make([][]string, 10)
	for i := range parts {
		var rest []string
		must(t, visitFile(fileOf(data), req, r.Position(), func(b *vec.Batch) { rest = append(rest, textRows(b)...) }))
		if diff := cmp.Diff(want[10*i:], rest); diff != "" {
			t.Errorf("after %d splits: %s", i, diff)
		}
		s, err := r.Next(t.Context())
		must(t, err)
		wg.Go(func() {
			if err := visitSplit(s, req, column.NewBatch(req.Columns), func(b *vec.Batch) { parts[i] = append(parts[i], textRows(b)...) }); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if diff := cmp.Diff(want, slices.Concat(parts...)); diff != "" {
		t.Error(diff)
	}
	if _, err := r.Next(t.Context()); !errors.Is(err, io.EOF) {
		t.Errorf("after the last split: %v", err)
	}
	must(t, visitFile(fileOf(data), req, r.Position(), func(*vec.Batch) { t.Error("rows after the end") }))
	for _, position := range []string{"15", "100", "-10", "x", ""} {
		_, err := Format{}.Read(fileOf(data), req, []byte(position))
		wantError(t, err, "cannot resume")
	}
}

func TestCancel(t *testing.T) {
	req := request(schemaOf(t, "c int64"))
	r, err := Format{}.Read(fileOf(foreign(t, library.Int(64), []any{1})), req, nil)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	s, err := r.Next(ctx)
	must(t, err)
	cancel()
	if err := s.Read(ctx, column.NewBatch(req.Columns)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestReject(t *testing.T) {
	type row struct {
		A *int64 `parquet:"a,dict"`
		B int64  `parquet:"b"`
		S string `parquet:"s,dict"`
	}
	rapid.Check(t, func(t *rapid.T) {
		var want, wantRejected []string
		var out bytes.Buffer
		w := library.NewGenericWriter[row](&out, library.MaxRowsPerRowGroup(25), library.PageBufferSize(40))
		for i := range rapid.IntRange(1, 60).Draw(t, "rows") {
			a, b := rapid.Int64Range(6, 11).Draw(t, "a"), rapid.Int64Range(5, 10).Draw(t, "b")
			r, text := row{&a, b, fmt.Sprint(i % 3)}, fmt.Sprint(a)
			if a <= 7 {
				r.A, text = nil, "NULL"
			}
			_, err := w.Write([]row{r})
			must(t, err)
			switch {
			case a > 9:
				wantRejected = append(wantRejected, fmt.Sprintf("x.parquet, row %d a %d", i+1, a))
			case b > 9:
				wantRejected = append(wantRejected, fmt.Sprintf("x.parquet, row %d b %d", i+1, b))
			default:
				want = append(want, fmt.Sprintf("%s %d %q", text, b, r.S))
			}
		}
		must(t, w.Close())

		var rejected []string
		req := request(schemaOf(t, "a decimal(1,0); b decimal(1,0); s string"))
		req.BatchRows = rapid.SampledFrom([]int{1, 7, 100}).Draw(t, "batch rows")
		req.Reject = func(e *connect.RowError) error {
			rejected = append(rejected, e.Place+" "+e.Column+" "+e.Value)
			return nil
		}
		got, err := readRows(out.Bytes(), req)
		must(t, err)
		if diff := cmp.Diff(want, got) + cmp.Diff(wantRejected, rejected); diff != "" {
			t.Fatal(diff)
		}
		req.Reject = func(*connect.RowError) error { return io.ErrNoProgress }
		if _, err := readRows(out.Bytes(), req); errors.Is(err, io.ErrNoProgress) != (len(rejected) > 0) {
			t.Fatalf("with %d bad rows and a Reject that fails: %v", len(rejected), err)
		}
	})
}
