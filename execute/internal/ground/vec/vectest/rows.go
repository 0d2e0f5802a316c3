package vectest

import (
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Row has a value for each column of a schema.
type Row = []value.Scalar

// Schema reads "k string, d decimal(9,2)".
func Schema(t testing.TB, text string) (schema graph.Schema) {
	t.Helper()
	for field := range strings.SplitSeq(text, ", ") {
		name, typeName, _ := strings.Cut(field, " ")
		parsed, err := value.ParseType(typeName)
		if err != nil {
			t.Fatalf("column %q: %v", field, err)
		}
		schema = append(schema, graph.Column{Name: name, Type: graph.Type(parsed)})
	}
	return schema
}

// Rows reads "a,1; b,NULL". A timestamp may be written as a time in the first hour of 1970: "01:30".
func Rows(t testing.TB, schema graph.Schema, text string) (rows []Row) {
	t.Helper()
	if text == "" {
		return nil
	}
	for line := range strings.SplitSeq(text, "; ") {
		cells := strings.Split(line, ",")
		if len(cells) != len(schema) {
			t.Fatalf("the row %q does not have the columns (%s)", line, schema)
		}
		row := slices.Repeat(Row{{Null: true}}, len(cells))
		for c, cell := range cells {
			if cell == "NULL" {
				continue
			}
			if schema[c].Type == graph.Timestamp() && len(cell) == len("01:30") {
				cell = "1970-01-01T00:" + cell
			}
			var err error
			if row[c], err = value.Parse([]byte(cell), value.Type(schema[c].Type)); err != nil {
				t.Fatalf("%q in the row %q: %v", cell, line, err)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// Read returns the rows that count. It fails the test if a column or its NULL mask has the wrong length.
func Read(t testing.TB, b *vec.Batch) []Row {
	t.Helper()
	rows := make([]Row, b.Rows())
	for c, v := range b.Cols {
		if v.Len() != b.N || len(v.Nulls) != 0 && len(v.Nulls) != b.N {
			t.Errorf("column %d has %d values and a NULL mask of %d, for %d rows", c, v.Len(), len(v.Nulls), b.N)
			return nil
		}
		for i := range rows {
			rows[i] = append(rows[i], v.Scalar(b.Row(i)))
		}
	}
	return rows
}

// Lines writes rows for comparing and showing. Unlike ==, it tells -0 from 0 and takes NaN as equal to itself.
func Lines(schema graph.Schema, rows []Row) (lines []string) {
	for _, row := range rows {
		cells := slices.Repeat([]string{"NULL"}, len(row))
		for c, s := range row {
			if !s.Null {
				cells[c] = value.Format(s, value.Type(schema[c].Type))
			}
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return lines
}

// WithNulls returns the rows, each followed by a copy that has NULL in some columns.
func WithNulls(rows []Row, columns ...int) (all []Row) {
	for _, row := range rows {
		blank := slices.Clone(row)
		for _, c := range columns {
			blank[c] = value.Scalar{Null: true}
		}
		all = append(all, row, blank)
	}
	return all
}
