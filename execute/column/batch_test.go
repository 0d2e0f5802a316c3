package column_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/graph"
)

// batchOf has a string column, and then one of a type.
func batchOf(t *testing.T, kind string) *column.Batch {
	schema := graph.Schema{{Name: "first", Type: graph.String()}, {Name: "c"}}
	if err := schema[1].Type.UnmarshalText([]byte(kind)); err != nil {
		t.Fatal(err)
	}
	return column.NewBatch(schema)
}

func TestValuesComeBack(t *testing.T) {
	early := time.Date(1970, 1, 1, 1, 0, 0, 1500, time.FixedZone("", 9*3600))
	for _, c := range []struct {
		kind     string
		in, want any
		text     string
	}{
		{"bool", true, true, "true"},
		{"int64", -7, int64(-7), "-7"},
		{"float64", 1.5, 1.5, "1.5"},
		{"string", []byte("é"), "é", "é"},
		{"string", "", "", ""},
		{"decimal(5,2)", "-0.5", column.Decimal{Units: -50, Scale: 2}, "-0.50"},
		{"decimal(5,2)", column.Decimal{Units: 1200, Scale: 3}, column.Decimal{Units: 120, Scale: 2}, "1.20"},
		{"decimal(5,2)", column.WideDecimal{Low: 12, Scale: 1}, column.Decimal{Units: 120, Scale: 2}, "1.20"},
		{"decimal(5,2)", column.WideDecimal{High: -1, Low: 1<<64 - 1, Scale: 2}, column.Decimal{Units: -1, Scale: 2}, "-0.01"},
		{"decimal(38,1)", "-1844674407370955161.6", column.WideDecimal{High: -1, Scale: 1}, "-1844674407370955161.6"},
		{"decimal(38,1)", column.WideDecimal{High: 1, Scale: 1}, column.WideDecimal{High: 1, Scale: 1}, "1844674407370955161.6"},
		{"decimal(38,20)", column.Decimal{Units: 5, Scale: 20}, column.WideDecimal{Low: 5, Scale: 20}, "0.00000000000000000005"},
		{"date", early, time.Unix(0, 0), "1970-01-01"},
		{"timestamp", early, time.Unix(-8*3600, 1000), "1969-12-31T16:00:00.000001Z"},
	} {
		b, copied := batchOf(t, c.kind), batchOf(t, c.kind)
		for _, err := range []error{b.AppendRow("x", nil), b.AppendRow("y", c.in), copied.AppendFrom(b, 1), copied.AppendFrom(b, 0)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		b.Reset()
		got := []any{copied.Row(0), copied.Row(1), copied.Column(1).Text(0), copied.Column(1).Text(1), b.Len()}
		if diff := cmp.Diff([]any{[]any{"y", c.want}, []any{"x", nil}, c.text, "", 0}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.kind, diff)
		}
	}
}

func TestRefusedRowLeavesTheBatchAsItWas(t *testing.T) {
	for _, c := range []struct {
		kind string
		in   any
	}{
		{"int64", "7"}, {"float64", 7}, {"string", struct{}{}}, {"decimal(5,2)", "0.001"}, {"decimal(5,2)", 1.5},
		{"decimal(5,2)", column.Decimal{Units: 100000, Scale: 2}}, {"timestamp", time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)},
		{"decimal(18,0)", column.WideDecimal{High: 1}}, {"decimal(19,0)", column.WideDecimal{High: 1}}, {"string", column.WideDecimal{}},
		{"decimal(38,0)", column.WideDecimal{High: -1 << 63}}, {"decimal(38,0)", column.WideDecimal{Low: 1, Scale: 1}},
	} {
		b := batchOf(t, c.kind)
		if err := b.AppendRow("refused", c.in); err == nil || !strings.Contains(err.Error(), `column "c"`) {
			t.Errorf("%v as %s: got the error %v, want one that names the column", c.in, c.kind, err)
		}
		if b.AppendRow("short") == nil || b.AppendFrom(batchOf(t, c.kind), 0) == nil {
			t.Error("a short row, or one that is not there, was taken")
		}
		if err := b.AppendRow("kept", nil); err != nil || b.Len() != 1 || b.Row(0)[0] != "kept" {
			t.Errorf("after %v as %s: got %d rows, the first %v, and the error %v", c.in, c.kind, b.Len(), b.Row(0), err)
		}
	}
}

func TestTypesAreNotMixedUp(t *testing.T) {
	b := batchOf(t, "date")
	if err := b.AppendRow("x", time.Unix(0, 0)); err != nil || batchOf(t, "int64").AppendFrom(b, 0) == nil {
		t.Errorf("a date was copied to an int64, or was refused: %v", err)
	}
	defer func() {
		if got, want := fmt.Sprint(recover()), "column: a column of date was read as int64"; got != want {
			t.Errorf("got the panic %q, want %q", got, want)
		}
	}()
	b.Column(1).Int64(0)
}

func TestWideDecimalHasUpTo38Digits(t *testing.T) {
	nines := strings.Repeat("9", 38)
	units, _ := new(big.Int).SetString("-"+nines, 10)
	d, err := column.NewWideDecimal(units, 38)
	if err != nil || d.String() != "-0."+nines || d.Units().Cmp(units) != 0 {
		t.Errorf("got %v and the error %v", d, err)
	}
	for _, units := range []*big.Int{nil, units.Sub(units, big.NewInt(1)), new(big.Int).Lsh(big.NewInt(1), 128)} {
		if d, err := column.NewWideDecimal(units, 0); err == nil {
			t.Errorf("%v was taken as %v", units, d)
		}
	}
}
