package vec_test

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// sample is a type, and some of its values in ascending order.
type sample struct{ typeName, ascending string }

var wideSample = sample{"decimal(38,1)", "-1e36; -1844674407370955161.6; -0.1; 0; 922337203685477580.8; 1844674407370955161.6; 1e36"}

// samples has one of each kind.
var samples = map[value.Kind]sample{
	value.Bool:      {"bool", "false; true"},
	value.Int64:     {"int64", "-9223372036854775808; -1; 0; 300; 9223372036854775807"},
	value.Float64:   {"float64", "-Inf; -1.5; -0.0; 5e-324; 1e308; Inf; NaN"},
	value.Decimal:   {"decimal(18,2)", "-9999999999999999.99; -0.01; 0; 9999999999999999.99"},
	value.String:    {"string", "; B; a; exactly 16 bytes; exactly 17 bytes.; héllo; " + strings.Repeat("ü", 100)},
	value.Date:      {"date", "0001-01-01; 1969-12-31; 1970-01-01; 9999-12-31"},
	value.Timestamp: {"timestamp", "0001-01-01; 1969-12-31T23:59:59.999999; 00:00; 9999-12-31T23:59:59.999999"},
}

// eachKind runs a test on a column of each kind, in each form. The rows ascend, without a NULL and then with one.
func eachKind(t *testing.T, test func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row)) {
	for _, sample := range append(slices.Collect(maps.Values(samples)), wideSample) {
		schema := vectest.Schema(t, "x "+sample.typeName)
		for name, text := range map[string]string{"no NULL": sample.ascending, "NULL": sample.ascending + "; NULL"} {
			t.Run(sample.typeName+"/"+name, func(t *testing.T) {
				vectest.Run(t, func(t *testing.T, form vectest.Form) { test(t, form, schema, vectest.Rows(t, schema, text)) })
			})
		}
	}
}

func holds(t *testing.T, b *vec.Batch, want []vectest.Row) {
	t.Helper()
	gotLines := vectest.Lines(b.Schema, vectest.Read(t, b))
	wantLines := vectest.Lines(b.Schema, want)
	if !slices.Equal(gotLines, wantLines) {
		t.Errorf("got %q, want %q", gotLines, wantLines)
	}
}

func TestEveryKindHasSamples(t *testing.T) {
	for kind := value.Unknown + 1; kind.String() != value.Unknown.String(); kind++ {
		if _, sampled := samples[kind]; !sampled {
			t.Errorf("samples lacks the kind %s", kind)
		}
	}
}

func TestAppend(t *testing.T) {
	eachKind(t, func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row) {
		// Rows with no mask come both before and after those that have one.
		want := slices.Concat(rows[:1], rows, rows[:1])
		got := vec.NewBatch(schema)
		got.Append(vectest.Form{}.Batch(schema, rows[:1]))
		for b := range form.Batches(schema, rows) {
			got.Append(b)
			got.Append(b.Only(nil))
		}
		got.Append(vectest.Form{}.Batch(schema, rows[:1]))
		holds(t, got, want)
	})
}

func TestAppendRow(t *testing.T) {
	eachKind(t, func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row) {
		rows = slices.Concat(rows, rows)
		got := vec.NewBatch(schema)
		for b := range form.Batches(schema, rows) {
			for i := range b.Rows() {
				got.Cols[0].AppendRow(b.Cols[0], b.Row(i))
				got.N++
			}
		}
		holds(t, got, rows)
	})
}

func TestGatherReplacesRowsAndKeepsCodes(t *testing.T) {
	eachKind(t, func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row) {
		src := form.Batch(schema, rows)
		got := vectest.Form{}.Batch(schema, vectest.WithNulls(rows, 0))
		got.Gather(src)
		holds(t, got, rows)

		last := len(rows) - 1
		got.Gather(src.Only([]uint32{uint32(src.Row(last)), uint32(src.Row(0)), uint32(src.Row(last))}))
		want := []vectest.Row{rows[last], rows[0], rows[last]}
		holds(t, got, want)
		if got.Cols[0].Dict != src.Cols[0].Dict {
			t.Error("the copy does not share the dictionary")
		}

		got.Flatten()
		holds(t, got, want)
		if got.Cols[0].Dict != nil {
			t.Error("the column is still coded after Flatten")
		}
	})
}

func TestTruncate(t *testing.T) {
	eachKind(t, func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row) {
		for n := range len(rows) + 1 {
			src := form.Batch(schema, rows)
			got := vec.NewBatch(schema)
			got.Gather(src)
			got.Cols[0].Truncate(n)
			got.N = n
			holds(t, got, rows[:n])

			got.Flatten()
			got.Append(src)
			holds(t, got, slices.Concat(rows[:n], rows))
		}
	})
}

func TestCompare(t *testing.T) {
	eachKind(t, func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row) {
		lines := vectest.Lines(schema, rows)
		a := form.Batch(schema, rows)
		for _, b := range []*vec.Batch{a, vectest.Form{}.Batch(schema, rows)} {
			for i := range rows {
				for j := range rows {
					got := vec.Compare(a.Cols[0], a.Row(i), b.Cols[0], b.Row(j))
					if want := cmp.Compare(i, j); got != want {
						t.Errorf("Compare(%q, %q) = %d, want %d", lines[i], lines[j], got, want)
					}
				}
			}
		}
	})
}

func TestDecodeReadsWhatEncodeWrote(t *testing.T) {
	eachKind(t, func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row) {
		var data []byte
		for b := range form.Batches(schema, rows) {
			data = b.Encode(data)
		}
		got := vec.NewBatch(schema)
		for want := range slices.Chunk(rows, form.BatchRows) {
			var err error
			if data, err = got.Decode(data); err != nil {
				t.Fatal(err)
			}
			holds(t, got, want)
		}
		if len(data) > 0 {
			t.Errorf("%d bytes are left over", len(data))
		}
	})
}

func TestDecodeRefusesRowsCutShort(t *testing.T) {
	eachKind(t, func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row) {
		data := form.Batch(schema, rows).Encode(nil)
		got := vec.NewBatch(schema)
		for n := range data {
			if _, err := got.Decode(data[:n]); !errors.Is(err, vec.ErrDamaged) {
				t.Errorf("%d of %d bytes: got %v, want ErrDamaged", n, len(data), err)
			}
		}
	})
}

func TestDecodeRefusesAWideDecimalOfAnotherLength(t *testing.T) {
	text := vec.New(value.Of(value.String))
	text.AppendText([]byte("15 bytes, not16"))
	if _, err := vec.New(value.DecimalOf(38, 0)).DecodeRow(text.EncodeRow(nil, 0)); !errors.Is(err, vec.ErrDamaged) {
		t.Errorf("got %v, want ErrDamaged", err)
	}
}

func TestProjection(t *testing.T) {
	eachKind(t, func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row) {
		wide := append(vectest.Schema(t, "n int64, dropped string"), schema...)
		var in, want []vectest.Row
		for i, row := range rows {
			n := value.Scalar{Int: int64(i)}
			in = append(in, vectest.Row{n, {Text: "dropped"}, row[0]})
			want = append(want, vectest.Row{row[0], n})
		}
		p, err := vec.Pick(wide, []string{"x", "n"})
		if err != nil {
			t.Fatal(err)
		}
		for b := range form.Batches(wide, in) {
			holds(t, p.View(b), want[:b.Rows()])
			dense := p.Dense(b)
			holds(t, dense, want[:b.Rows()])
			if dense.Sel != nil {
				t.Error("Dense gives a selection")
			}
			want = want[b.Rows():]
		}
	})
}

func TestProjectionNamesAColumnThatItLacks(t *testing.T) {
	from := vectest.Schema(t, "a int64")
	_, missing := vec.Project(from, vectest.Schema(t, "b int64"))
	_, retyped := vec.Project(from, vectest.Schema(t, "a string"))
	_, unpicked := vec.Pick(from, []string{"a", "c"})
	for want, err := range map[string]error{`"b"`: missing, `"a" of type string`: retyped, `"c"`: unpicked} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %s", err, want)
		}
	}
}

func TestSplit(t *testing.T) {
	eachKind(t, func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row) {
		var sels [][]uint32
		for b := range form.Batches(schema, rows) {
			var destinations []uint32
			var want [3][]vectest.Row
			for i := range b.Rows() {
				to := 2 * (i % 2) // The middle one gets no row.
				destinations = append(destinations, uint32(to))
				want[to] = append(want[to], rows[i])
			}
			sels = b.Split(sels, len(want), destinations)
			for to := range want {
				holds(t, b.Only(sels[to]), want[to])
			}
			rows = rows[b.Rows():]
		}
	})
}

func TestKeep(t *testing.T) {
	eachKind(t, func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row) {
		for subset := range 1 << len(rows) {
			b := form.Batch(schema, rows)
			var sel []uint32
			var want []vectest.Row
			for i, row := range rows {
				if subset>>i&1 == 1 {
					sel, want = append(sel, uint32(b.Row(i))), append(want, row)
				}
			}
			if got := vec.Keep(vec.Span(nil, 0, b.N), sel); !slices.Equal(got, sel) {
				t.Fatalf("kept the elements %v, want %v", got, sel)
			}
			b.Cols[0].Keep(sel)
			b.N, b.Sel = len(sel), nil
			if b.Cols[0].Dict == nil { // What was dropped must not show in a later row.
				b.Cols[0].AppendScalar(rows[1][0])
				b.N, want = b.N+1, append(want, rows[1])
			}
			holds(t, b, want)
		}
	})
}

func TestGatherCoded(t *testing.T) {
	eachKind(t, func(t *testing.T, form vectest.Form, schema graph.Schema, rows []vectest.Row) {
		src := vec.NewBatch(schema)
		src.Append(form.Batch(schema, rows))
		dict, last := src.Cols[0].AsDictionary(), len(rows)-1
		got := form.Batch(schema, vectest.WithNulls(rows, 0))
		got.Cols[0].GatherCoded(src.Cols[0], dict, []uint32{uint32(last), 0, uint32(last), 1})
		got.N, got.Sel = 4, nil
		holds(t, got, []vectest.Row{rows[last], rows[0], rows[last], rows[1]})
		coded := got.Cols[0].Dict != nil
		if coded != (got.Cols[0].Type.Layout() == value.Texts) {
			t.Errorf("coded is %t", coded)
		}
	})
}
