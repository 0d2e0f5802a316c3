// Package column is the batch of rows that connectors and the host's own code
// read and fill. A batch is stored by column, and read through typed accessors.
//
// A batch that is passed to a function belongs to the caller: read it until the
// function returns, and copy what must last longer.
package column

import (
	"fmt"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// Batch is some rows of one schema. It is not safe for concurrent writing.
type Batch vec.Sealed

// NewBatch returns an empty batch.
func NewBatch(schema graph.Schema) *Batch { return (*Batch)(vec.Seal(vec.NewBatch(schema))) }

func (b *Batch) inner() *vec.Batch { return (*vec.Sealed)(b).Open() }

// Schema returns the batch's columns, which the caller must not change.
func (b *Batch) Schema() graph.Schema { return b.inner().Schema }

// Len returns the number of rows.
func (b *Batch) Len() int { return b.inner().N }

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.inner().Reset() }

// Column returns the i'th column. Like a slice, it panics if there is none.
func (b *Batch) Column(i int) Column { return Column{b.inner().Cols[i]} }

// Row returns the values of a row, each as [Column.Value] gives it.
func (b *Batch) Row(row int) []any {
	values := make([]any, len(b.inner().Cols))
	for i := range values {
		values[i] = b.Column(i).Value(row)
	}
	return values
}

// AppendRow adds a row, with one value for each column. It takes nil for NULL,
// what [Column.Value] gives, an int for an int64, a []byte for a string, and a
// string such as "19.99" for a decimal. A date is the day that the time.Time
// shows in its own zone. After an error the batch is as it was.
func (b *Batch) AppendRow(values ...any) error {
	in := b.inner()
	if len(values) != len(in.Cols) {
		return fmt.Errorf("a row of %d values for the %d columns %s", len(values), len(in.Cols), in.Schema)
	}
	in.Flatten()
	for i, v := range values {
		if err := appendValue(in.Cols[i], v); err != nil {
			for _, c := range in.Cols[:i] {
				c.Truncate(in.N)
			}
			return fmt.Errorf("column %q: %w", in.Schema[i].Name, err)
		}
	}
	in.N++
	return nil
}

// AppendFrom adds a row of src, whose columns must have the same types in the same order.
func (b *Batch) AppendFrom(src *Batch, row int) error {
	in, from := b.inner(), src.inner()
	same := len(in.Cols) == len(from.Cols)
	for i := 0; same && i < len(in.Cols); i++ {
		same = in.Cols[i].Type == from.Cols[i].Type
	}
	switch {
	case !same:
		return fmt.Errorf("a row of (%s) does not fit (%s)", from.Schema, in.Schema)
	case row < 0 || row >= from.N:
		return fmt.Errorf("no row %d in a batch of %d", row, from.N)
	}
	in.Flatten()
	for i, c := range in.Cols {
		c.AppendRow(from.Cols[i], row)
	}
	in.N++
	return nil
}
