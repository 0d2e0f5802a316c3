package memory

import (
	"context"
	"fmt"
	"reflect"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/graph"
)

// SchemaOf returns the columns of the struct type T: one for each exported field,
// those of embedded structs included.
//
// A bool, an integer, a float, a string or []byte, and a time.Time are a bool, an
// int64, a float64, a string and a timestamp. A pointer to one is NULL when nil.
// A tag gives another name or type:
//
//	ID     int64          `pipeplan:"id"`
//	Day    time.Time      `pipeplan:"day,date"`
//	Amount column.Decimal `pipeplan:"amount,decimal(12,2)"` // or a column.WideDecimal, or a string
//	Cache  []int          `pipeplan:"-"`
func SchemaOf[T any]() (graph.Schema, error) {
	fields, err := fieldsOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	return schemaOf(fields)
}

// Put replaces a table with a copy of some rows, one slice for each partition. Its
// columns are those of [SchemaOf], and it then has no label.
func Put[T any](store *Store, name string, partitions ...[]T) error {
	if len(partitions) == 0 {
		partitions = [][]T{nil}
	}
	batches := make([]*column.Batch, len(partitions))
	for i, rows := range partitions {
		var err error
		if batches[i], err = batchOf(rows); err != nil {
			return fmt.Errorf("table %q, partition %d: %w", name, i, err)
		}
	}
	return store.PutBatches(name, batches...)
}

// Get returns the rows that [Store.GetBatch] does, as [Rows] gives them.
func Get[T any](store *Store, name string) ([]T, error) {
	b, err := store.GetBatch(name)
	if err != nil {
		return nil, err
	}
	rows, err := Rows[T](b)
	if err != nil {
		return nil, fmt.Errorf("table %q: %w", name, err)
	}
	return rows, nil
}

// Send is [Stream.SendBatch] for rows with the columns of [SchemaOf].
func Send[T any](ctx context.Context, stream *Stream, partition int, rows ...T) error {
	b, err := batchOf(rows)
	if err != nil {
		return fmt.Errorf("stream %q: %w", stream.table.name, err)
	}
	return stream.SendBatch(ctx, partition, b)
}

// Rows copies a batch into structs. Each field needs a column, found by name as in
// [SchemaOf]; other columns are ignored. A time.Time takes a date too, and a
// column.Decimal or column.WideDecimal any decimal. It is an error if a value does
// not fit its field, as a NULL does not unless the field is a pointer.
func Rows[T any](b *column.Batch) ([]T, error) {
	fields, err := fieldsOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	rows := make([]T, b.Len())
	if b.Len() == 0 && len(b.Schema()) == 0 { // a stream before its first rows
		return rows, nil
	}
	all := reflect.ValueOf(rows)
	for _, f := range fields {
		i := b.Schema().Index(f.Name)
		if i < 0 {
			return nil, fmt.Errorf("no column %q for the field %s among (%s): name one with a tag, as in `pipeplan:\"name\"`", f.Name, f.goName, b.Schema())
		}
		c := b.Column(i)
		if !f.takes(c.Type()) {
			return nil, fmt.Errorf("column %q is %s, which the field %s cannot hold: give the field a Go type for that, or name the type in its tag", f.Name, c.Type(), f.goName)
		}
		for row := range rows {
			if err := set(all.Index(row).FieldByIndex(f.index), c, row); err != nil {
				return nil, fmt.Errorf("row %d, column %q, field %s: %w", row, f.Name, f.goName, err)
			}
		}
	}
	return rows, nil
}

func batchOf[T any](rows []T) (*column.Batch, error) {
	fields, err := fieldsOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	schema, err := schemaOf(fields)
	if err != nil {
		return nil, err
	}
	b, values, all := column.NewBatch(schema), make([]any, len(fields)), reflect.ValueOf(rows)
	for row := range rows {
		for i, f := range fields {
			if values[i], err = get(all.Index(row).FieldByIndex(f.index)); err != nil {
				return nil, fmt.Errorf("row %d: column %q: %w", row, f.Name, err)
			}
		}
		if err := b.AppendRow(values...); err != nil {
			return nil, fmt.Errorf("row %d: %w", row, err)
		}
	}
	return b, nil
}
