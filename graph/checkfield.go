package graph

import (
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
)

// This file checks the kinds of field that several operators have. A path is that of a [Place].

// tooMany refuses a field that lists more columns than a node may have, before any is searched for.
func (n *nodeCheck) tooMany(count int, path string) bool {
	if count > maxColumns {
		n.fail(field(path), "too-many-columns", "split the table",
			"%q lists %d columns, and the limit is %d", word(path), count, maxColumns)
	}
	return count > maxColumns
}

// column finds a column that something names. It is not found, yet no fault, if the schema is unknown.
func (n *nodeCheck) column(schema Schema, name string, at Place, what string) (Column, bool) {
	if i := schema.Index(name); i >= 0 {
		return schema[i], true
	}
	if schema != nil && n.meter.Add(meter.Work, len(schema)*meter.Insert) {
		n.fail(at, "unknown-column", suggest.Fix(name, "columns", schema.Names()), "%s names the unknown column %q", what, name)
	}
	return Column{}, false
}

// columns finds the different columns that a field lists.
func (n *nodeCheck) columns(schema Schema, names []string, path string) Schema {
	return n.columnsAt(schema, names, word(path), func(i int) Place { return named(path, i, names[i]) })
}

// columnsAt is columns for names that are only parts of a field's elements.
func (n *nodeCheck) columnsAt(schema Schema, names []string, what string, at func(i int) Place) Schema {
	if len(names) == 0 || n.tooMany(len(names), at(0).Field) || !n.affordSearches(len(names), len(schema)) {
		return nil
	}
	var found Schema
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			n.fail(at(i), "duplicate-column", "keep only one", "%s names %q twice", what, name)
		} else if c, ok := n.column(schema, name, at(i), what); ok {
			found = append(found, c)
		}
	}
	return found
}

// order finds the columns of an order, once all its texts have been parsed as terms.
func (n *nodeCheck) order(texts []string, terms []expr.Order) {
	if len(terms) < len(texts) {
		return
	}
	n.columnsAt(n.in[0], columnsIn(terms), "order", func(i int) Place {
		start, end := expr.FirstToken(texts[i])
		return Place{Field: "order", Index: i, Start: start, End: end}
	})
}

func (n *nodeCheck) timeColumn(schema Schema, name string, at Place, what string) {
	if c, ok := n.column(schema, name, at, what); ok && c.Type != Timestamp() {
		const fix = "make it a timestamp first, with CAST or from_epoch"
		n.fail(at, "type-mismatch", fix, "%s needs a timestamp, and %q is %s", what, name, c.Type)
	}
}

func (n *nodeCheck) duration(d time.Duration, path string) {
	if d < 0 || d%time.Microsecond != 0 {
		n.fail(field(path), "bad-field", "use whole microseconds that are not negative", "%s cannot be %v", word(path), d)
	}
}

func oneOf[T ~string](n *nodeCheck, got T, path string, choices ...T) {
	if got != "" && !slices.Contains(choices, got) {
		known := each(choices, func(c T) string { return string(c) })
		n.fail(field(path), "bad-field", suggest.Fix(string(got), "choices", known), "%s cannot be %q", word(path), got)
	}
}
