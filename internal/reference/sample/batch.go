package sample

import (
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference"
)

// Batch returns some rows as a batch.
func Batch(schema graph.Schema, rows []reference.Row) (*column.Batch, error) {
	b := column.NewBatch(schema)
	for _, row := range rows {
		values := make([]any, len(row))
		for i, v := range row {
			values[i] = boxed(v, schema[i].Type)
		}
		if err := b.AppendRow(values...); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func boxed(v value.Scalar, t graph.Type) any {
	switch kind := t.Kind(); {
	case v.Null:
		return nil
	case kind == graph.KindBool:
		return v.Int != 0
	case kind == graph.KindFloat64:
		return v.Float
	case value.Type(t).Wide():
		n := v.Units(value.Type(t))
		return column.WideDecimal{High: n.High, Low: n.Low, Scale: t.Scale()}
	case kind == graph.KindDecimal:
		return column.Decimal{Units: v.Int, Scale: t.Scale()}
	case kind == graph.KindString:
		return v.Text
	case kind == graph.KindDate:
		return time.UnixMicro(v.Int * value.MicrosPerDay).UTC()
	case kind == graph.KindTimestamp:
		return time.UnixMicro(v.Int).UTC()
	}
	return v.Int
}

// Rows returns a copy of the rows of a batch.
func Rows(b *column.Batch) []reference.Row {
	rows := make([]reference.Row, b.Len())
	for r := range rows {
		for i, v := range b.Row(r) {
			rows[r] = append(rows[r], unboxed(v, b.Schema()[i].Type))
		}
	}
	return rows
}

func unboxed(v any, t graph.Type) (s value.Scalar) {
	switch v := v.(type) {
	case nil:
		s.Null = true
	case bool:
		if v {
			s.Int = 1
		}
	case int64:
		s.Int = v
	case float64:
		s.Float = v
	case column.Decimal:
		s.Int = v.Units
	case column.WideDecimal:
		s = value.Int128{High: v.High, Low: v.Low}.Scalar(value.Type(t))
	case string:
		s.Text = v
	case time.Time:
		s.Int = v.UnixMicro()
		if t.Kind() == graph.KindDate {
			s.Int /= value.MicrosPerDay
		}
	}
	return s
}
