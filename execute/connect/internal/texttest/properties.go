package texttest

import (
	"maps"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Failer is a *testing.T or a *rapid.T.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Case is a file, and the rows or the fault that it must give.
type Case struct {
	Name, Schema, Options, File string

	Want  []string // as Result.Lines gives them
	Fails string   // a part of the first error, whether or not its row can be set aside
}

// Run checks each case, however the file is read.
func Run(t *testing.T, f format.Format, cases []Case) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			got := Steady(t, f, c.File, Request(Schema(c.Schema), Options(c.Options)), 1, 7)
			fault := got.Err
			if len(got.Aside) > 0 {
				fault = got.Aside[0].Error()
			}
			if (fault == "") != (c.Fails == "") || !strings.Contains(fault, c.Fails) {
				t.Fatalf("got the error %q and the rows %q, want the error %q", fault, got.Lines(), c.Fails)
			}
			if diff := cmp.Diff(c.Want, got.Lines()); diff != "" {
				t.Errorf("rows (-want +got):\n%s", diff)
			}
		})
	}
}

// Steady reads data, and checks that nothing changes with the sizes of chunks and
// batches, the order of splits, resuming, or the columns that are wanted.
func Steady(t Failer, f format.Format, data string, req connect.ReadRequest, chunkSizes ...int) Result {
	t.Helper()
	want := Read(f, File(data), req, Plan{})
	for i, size := range chunkSizes {
		other := WithChunks(req, size)
		other.BatchRows = 1 + i*2
		for _, plan := range []Plan{{}, {Backward: true}, {Reopen: true}} {
			if got := Read(f, File(data), other, plan); !same(want, got) {
				t.Fatalf("%q in chunks of %d, %+v (-whole +chunked):\n%s", data, size, plan, cmp.Diff(want, got))
			}
		}
	}
	for _, skip := range []int{len(req.Schema) / 2, len(req.Schema)} {
		fewer, less := req, Result{Aside: want.Aside, Err: want.Err}
		fewer.Columns = req.Schema[skip:]
		for _, row := range want.Rows {
			less.Rows = append(less.Rows, row[skip:])
		}
		if got := Read(f, File(data), fewer, Plan{}); !same(less, got) {
			t.Fatalf("%q without %d columns (-want +got):\n%s", data, skip, cmp.Diff(less, got))
		}
	}
	return want
}

func same(a, b Result) bool { return reflect.DeepEqual(a, b) }

// Inferred checks that if a schema can be inferred from data, every row can be read with it.
func Inferred(t Failer, f format.Format, data string, options map[string]string) {
	t.Helper()
	inferred, err := f.Infer(File(data), options)
	if err != nil {
		return
	}
	schema := inferred.Schema
	if got := Read(f, File(data), Request(schema, options), Plan{}); got.Err != "" || len(got.Aside) > 0 {
		t.Fatalf("%q as (%s) with %v: %s %+v", data, schema, options, got.Err, got.Aside)
	}
}

// RoundTrip checks that any rows come back exactly: as a stored output, and under strict with readOptions.
func RoundTrip(t *rapid.T, f format.Format, writeOptions, readOptions map[string]string) {
	b := anyBatch(t)
	compression := rapid.SampledFrom([]format.Compression{format.Plain, format.Plain, format.Gzip, format.Zstd}).Draw(t, "compression")
	data, err := Write(f, compression, writeOptions, b)
	if err != nil {
		t.Fatalf("writing: %v", err)
	}
	stored := Request(b.Schema, writeOptions)
	stored.Stored = true
	strict := Request(b.Schema, map[string]string{"strict": "true"})
	maps.Copy(strict.Options, readOptions)
	file := File(data)
	file.Compression = compression
	for _, req := range []connect.ReadRequest{stored, strict} {
		got := Read(f, file, WithChunks(req, rapid.IntRange(1, 300).Draw(t, "chunk")), Plan{})
		if diff := cmp.Diff(Result{Rows: Rows(b)}, got); diff != "" {
			t.Fatalf("%q (-written +read):\n%s", data, diff)
		}
	}
}

// Pieces generates text made of the given pieces.
func Pieces(most int, pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, most), func(s []string) string { return strings.Join(s, "") })
}

func anyBatch(t *rapid.T) *vec.Batch {
	text := rapid.OneOf(rapid.String(), Pieces(4, "a", "é", "😀", `"`, ",", ";", "\t", " ", "\r", "\n", `\`, "\x00", "\ufeff", "\ufffd",
		"NA", "null", "1", "Total", "sep=;", "PK\x03\x04", "PAR1\x15", "=", "{", "[")).Filter(func(s string) bool { return s != Null })
	var schema graph.Schema
	for _, name := range rapid.SliceOfNDistinct(text, 1, 5, rapid.ID).Draw(t, "names") {
		precision := rapid.IntRange(1, value.MaxWidePrecision).Draw(t, "precision")
		decimal := graph.Decimal(precision, rapid.IntRange(0, precision).Draw(t, "scale"))
		str := graph.String()
		types := []graph.Type{str, str, graph.Bool(), graph.Int64(), graph.Float64(), decimal, graph.Date(), graph.Timestamp()}
		schema = append(schema, graph.Column{Name: name, Type: rapid.SampledFrom(types).Draw(t, "type")})
	}
	b := vec.NewBatch(schema)
	b.N = rapid.IntRange(0, 12).Draw(t, "rows")
	nulls := rapid.IntRange(0, 4).Draw(t, "nulls in four")
	for _, v := range b.Cols {
		for range b.N {
			if rapid.IntRange(0, 3).Draw(t, "null") < nulls {
				v.AppendNull()
			} else {
				v.AppendScalar(anyScalar(t, v.Type, text))
			}
		}
	}
	return b
}

func anyScalar(t *rapid.T, of value.Type, text *rapid.Generator[string]) (s value.Scalar) {
	switch of.Layout() {
	case value.Ints:
		s.Int = rapid.Int64Range(intRange(of)).Draw(t, "int")
	case value.Floats:
		odd := rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1.234, 0.1})
		s.Float = rapid.OneOf(rapid.Float64(), odd).Draw(t, "float")
	case value.Texts:
		if of.Wide() {
			return vectest.Units(of).Draw(t, "units").Scalar(of)
		}
		s.Text = text.Draw(t, "text")
	}
	return s
}

func intRange(of value.Type) (least, most int64) {
	switch of.Kind() {
	case value.Bool:
		return 0, 1
	case value.Decimal:
		return 1 - value.Pow10(of.Precision()), value.Pow10(of.Precision()) - 1
	case value.Date:
		return value.MinDate, value.MaxDate
	case value.Timestamp:
		return value.MinTimestamp, value.MaxTimestamp
	}
	return math.MinInt64, math.MaxInt64
}
