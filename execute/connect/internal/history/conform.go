package history

import (
	"bytes"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Conform adds to dst some rows that were stored with other columns: those of src that sel lists, or all.
// It finds columns by name. One that src lacks is NULL, and one of another type is converted by way of its text.
// A value that does not fit is a [*connect.RowError] at the given place.
func Conform(dst, src *vec.Batch, sel []uint32, place string) error {
	rows := &vec.Batch{N: src.N, Sel: sel}
	for i, c := range dst.Schema {
		at := src.Schema.Index(c.Name)
		switch {
		case at < 0:
			for range rows.Rows() {
				dst.Cols[i].AppendNull()
			}
		case src.Schema[at].Type == c.Type:
			dst.Cols[i].Append(src.Cols[at], sel)
		default:
			if text, err := convert(dst.Cols[i], src.Cols[at], rows); err != nil {
				return &connect.RowError{
					Place: place, Column: c.Name, Value: text,
					Cause: fmt.Sprintf("it was stored as %s, and has a value that %s cannot hold", src.Schema[at].Type, c.Type),
					Fix:   "give the column a type that holds its old values too, or rebuild the output",
				}
			}
		}
	}
	dst.N += rows.Rows()
	return nil
}

// convert returns the text of the first value that does not fit, if there is one.
func convert(dst, src *vec.Vector, rows *vec.Batch) (unfit string, err error) {
	var text []byte
	for i := range rows.Rows() {
		v := value.Scalar{Null: true}
		if row := rows.Row(i); !src.IsNull(row) {
			text = src.Format(text[:0], row)
			if whole, fraction, _ := bytes.Cut(text, []byte(".")); src.Type.Numeric() && dst.Type.Exact() && len(bytes.Trim(fraction, "0")) == 0 {
				text = whole // 3.0 is the int64 3.
			}
			if v, err = value.Parse(text, dst.Type); err != nil {
				return string(text), err
			}
		}
		dst.AppendScalar(v)
	}
	return "", nil
}
