package sqldb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// split is at most one batch of rows, as the driver gave them.
type split struct {
	reader *reader
	values [][]any
	first  int64 // the number of the first row
}

func (s *split) Read(_ context.Context, out *column.Batch) error {
	r, b := s.reader, (*vec.Sealed)(out).Open()
	scalars := make([]value.Scalar, len(r.fields))
	rows := s.values
	s.values = nil
	for i, row := range rows {
		if fault := r.convert(row, scalars); fault != nil {
			fault.Place, fault.Row = fmt.Sprintf("%q, row %d", r.name, s.first+int64(i)), r.describe(row)
			var err error = fault
			if r.req.Reject != nil {
				err = r.req.Reject(fault)
			}
			if err != nil {
				b.Reset()
				return err
			}
			continue
		}
		for c, f := range r.fields {
			if f.to >= 0 {
				b.Cols[f.to].AppendScalar(scalars[c])
			}
		}
		b.N++
	}
	if b.N == 0 {
		return io.EOF
	}
	return nil
}

// convert checks every declared column that was fetched. A job that sets bad rows aside needs them all.
func (r *reader) convert(row []any, scalars []value.Scalar) *connect.RowError {
	for c, column := range r.req.Schema {
		var err error
		if scalars[c], err = scalarOf(row[c], value.Type(column.Type), r.fields[c].encoding); err != nil {
			text := textOf(row[c], r.fields[c].encoding)
			return &connect.RowError{
				Column: column.Name, Cause: fmt.Sprintf("%s (%s)", err, column.Type), Value: text,
				Fix: fixFor(err, text, value.Type(column.Type)),
			}
		}
	}
	return nil
}

// fixFor says what to do about a value that does not fit t.
func fixFor(cause error, text string, t value.Type) string {
	if errors.Is(cause, errBitsOrDigits) {
		return "the host's query must add 0 to it"
	}
	if wide, cures := value.WideFor([]byte(text), t.Scale()); cures && t.Exact() {
		return fmt.Sprintf("declare a type that holds it, such as %s, or string", wide)
	}
	return "declare a type that holds it, or string"
}

// describe returns a row as a JSON object of texts.
func (r *reader) describe(row []any) string {
	texts := map[string]*string{}
	for c, column := range r.req.Schema {
		texts[column.Name] = nil
		if row[c] != nil {
			texts[column.Name] = new(textOf(row[c], r.fields[c].encoding))
		}
	}
	object, _ := json.Marshal(texts) // Strings cannot fail.
	return string(object)
}
