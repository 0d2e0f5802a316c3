package memory_test

import (
	"math"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
)

type Audit struct{ By string }

type code uint8

type everything struct {
	Audit
	Flag   bool
	Small  int8 `pipeplan:"small"`
	Code   code
	Ratio  float32
	Raw    []byte
	At     time.Time
	Day    *time.Time     `pipeplan:",date"`
	Amount column.Decimal `pipeplan:"amount,decimal(12,2)"`
	Price  *string        `pipeplan:"price,decimal(4,1)"`
	Cache  map[int]int    `pipeplan:"-"`
}

func TestStructsComeBack(t *testing.T) {
	schema, err := memory.SchemaOf[everything]()
	harness.OK(t, err)
	harness.Equal(t, schema.String(), "By string, Flag bool, small int64, Code int64, Ratio float64, Raw string, "+
		"At timestamp, Day date, amount decimal(12,2), price decimal(4,1)")
	at := time.Date(2026, 1, 31, 1, 2, 3, 4000, time.UTC)
	rows := []everything{
		{Audit{"ada"}, true, -128, 255, 0.5, []byte{0, 0xff}, at, new(at.Truncate(24 * time.Hour)), column.Decimal{Units: -1999, Scale: 2}, new("1.5"), nil},
		{Amount: column.Decimal{Scale: 2}},
	}
	var store memory.Store
	harness.OK(t, memory.Put(&store, "t", rows[:1], nil, rows[1:]))
	got, err := memory.Get[everything](&store, "t")
	harness.OK(t, err)
	harness.Equal(t, got, rows)
}

func schemaFault[T any]() error {
	_, err := memory.SchemaOf[T]()
	return err
}

func getFault[T any](store *memory.Store) error {
	_, err := memory.Get[T](store, "t")
	return err
}

func TestStructsThatDoNotFit(t *testing.T) {
	harness.Refused(t, schemaFault[int](), "must be structs")
	harness.Refused(t, schemaFault[struct{ _ int }](), "no exported field")
	harness.Refused(t, schemaFault[struct{ L []int }](), "field L", "skip it")
	harness.Refused(t, schemaFault[struct{ *Audit }](), "field Audit")
	harness.Refused(t, schemaFault[struct{ D column.Decimal }](), "needs its digits")
	harness.Refused(t, schemaFault[struct {
		N int `pipeplan:"n,date"`
	}](), "cannot be a date")
	harness.Refused(t, schemaFault[struct {
		Audit
		By int
	}](), `two columns are named "By"`)

	var store memory.Store
	harness.Refused(t, getFault[Audit](&store), `no table or stream "t"`)
	harness.Refused(t, memory.Put(&store, "t", []struct{ N uint64 }{{math.MaxUint64}}), "row 0", "too large")
	harness.Refused(t, memory.Put(&store, "t", []everything{{Price: new("1.25")}}), `column "price"`)
	harness.OK(t, memory.Put(&store, "t", []struct{ N *int }{{new(-300)}, {nil}}))
	harness.Refused(t, getFault[struct{ N int }](&store), "row 1", "make the field a pointer")
	harness.Refused(t, getFault[struct{ N *int8 }](&store), "row 0", "does not fit")
	harness.Refused(t, getFault[struct{ N *uint64 }](&store), "row 0", "does not fit")
	harness.Refused(t, getFault[struct{ N *string }](&store), "is int64")
	harness.Refused(t, getFault[struct{ M *int }](&store), `no column "M"`)
}

func TestWideDecimalsInStructs(t *testing.T) {
	type wide struct {
		N *column.WideDecimal `pipeplan:"N,decimal(38,1)"`
	}
	type text struct {
		N *string `pipeplan:"N,decimal(38,1)"`
	}
	type narrow struct{ N *column.Decimal }
	var store memory.Store
	harness.OK(t, memory.Put(&store, "t", []text{{new("-1844674407370955161.6")}, {nil}}))
	wides, err := memory.Get[wide](&store, "t")
	harness.OK(t, err)
	harness.Equal(t, wides, []wide{{&column.WideDecimal{High: -1, Scale: 1}}, {nil}})
	harness.Refused(t, getFault[narrow](&store), "row 0", "make the field a column.WideDecimal")

	harness.OK(t, memory.Put(&store, "t", []wide{{&column.WideDecimal{Low: 2}}}))
	narrows, err := memory.Get[narrow](&store, "t")
	harness.OK(t, err)
	harness.Equal(t, narrows, []narrow{{&column.Decimal{Units: 20, Scale: 1}}})
	texts, err := memory.Get[text](&store, "t")
	harness.OK(t, err)
	harness.Equal(t, texts, []text{{new("2.0")}})
}
