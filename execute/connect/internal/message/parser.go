package message

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/jsonl"
	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// parser adds a row to b, which is empty, for each value but those for which it
// calls drop: with a fault, or with nil if the value just gives no row.
type parser func(values [][]byte, b *column.Batch, drop func(i int, fault *connect.RowError))

func jsonParser(objects *jsonl.Objects) parser {
	decoder := objects.Decoder()
	var filled [][]byte
	var places []int
	return func(values [][]byte, b *column.Batch, drop func(int, *connect.RowError)) {
		filled, places = filled[:0], places[:0]
		for i, value := range values {
			if len(bytes.TrimLeft(value, " \t\r\n")) == 0 {
				drop(i, &connect.RowError{Cause: "the value is empty, and so no JSON object"})
			} else {
				filled, places = append(filled, value), append(places, i)
			}
		}
		decoder.Decode(filled, (*vec.Sealed)(b).Open(), func(i int, f table.Fault) {
			if f.Column == "" {
				f.Fix = "" // It is advice about files.
			}
			drop(places[i], &connect.RowError{Column: f.Column, Cause: f.Cause, Value: f.Value, Fix: f.Fix})
		})
	}
}

func parseText(values [][]byte, out *column.Batch, drop func(int, *connect.RowError)) {
	b := (*vec.Sealed)(out).Open()
	for i, value := range values {
		switch {
		case value == nil:
			b.Cols[0].AppendNull()
		case utf8.Valid(value):
			b.Cols[0].AppendText(value)
		default:
			drop(i, &connect.RowError{Cause: "not valid UTF-8", Value: string(value)})
			continue
		}
		b.N++
	}
}

func customParser(decode Func) parser {
	return func(values [][]byte, b *column.Batch, drop func(int, *connect.RowError)) {
		for i, value := range values {
			row, err := decode(value, b.Schema())
			if fault, ok := errors.AsType[*connect.RowError](err); ok {
				own := *fault
				drop(i, &own)
			} else if err != nil { // Its text may quote the value.
				drop(i, &connect.RowError{Cause: "the host's decoder refused the value", Value: err.Error()})
			} else if row == nil {
				drop(i, nil)
			} else if err := b.AppendRow(row...); err != nil {
				drop(i, &connect.RowError{Cause: "the host's decoder gave a row that does not fit: " + err.Error()})
			}
		}
	}
}
