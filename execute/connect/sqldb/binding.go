package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// binding joins a column of an output to those of the staging table and of the table.
type binding struct {
	name string
	typ  value.Type

	staged, stagedType string

	target tableColumn
	isNew  bool // whether the commit must make the target
}

// bind fails unless a table takes an output's columns, or can be made to.
func bind(ctx context.Context, s *session, t table, r record, schema graph.Schema) (bound []binding, err error) {
	if err := checkNames(s, schema); err != nil {
		return nil, err
	}
	var existing []tableColumn
	switch t.kind {
	case otherRelation:
		return nil, s.refuse("it is a view, a partition or the like, and not an ordinary table: write the table behind it")
	case ordinaryTable:
		if existing, err = s.dialect.describe(ctx, s, t); err != nil {
			return nil, err
		}
	}
	for i, c := range schema {
		b := binding{name: c.Name, typ: value.Type(c.Type), staged: fmt.Sprint("c", i)}
		at := slices.IndexFunc(existing, func(e tableColumn) bool { return s.dialect.fold(e.name) == s.dialect.fold(c.Name) })
		switch {
		case at >= 0:
			b.target = existing[at]
		case t.kind == missingTable || r.Created:
			b.target, b.isNew = tableColumn{name: c.Name, declared: s.dialect.typeFor(b.typ)}, true
		default:
			return nil, s.refuse("the table has no column %q: add it there, or leave it out of the output", c.Name)
		}
		var takes bool
		b.stagedType, takes = s.dialect.stagingType(b.typ, b.target)
		if !takes {
			const cause = "the column %q is %s, which the table's type %q does not give back as it was: " +
				"cast it, or alter or drop the table"
			return nil, s.refuse(cause, c.Name, c.Type, b.target.declared)
		}
		bound = append(bound, b)
	}
	return bound, nil
}

func checkNames(s *session, schema graph.Schema) error {
	seen := map[string]string{}
	for _, c := range schema {
		other, taken := seen[s.dialect.fold(c.Name)]
		switch {
		case c.Name == "" || !isText(c.Name):
			return s.refuse("the name of the column %q is empty, has a NUL or is not UTF-8: rename it", c.Name)
		case len(c.Name) > s.dialect.nameBytes():
			return s.refuse("the database would cut the name of the column %q to %d bytes: rename it", c.Name, s.dialect.nameBytes())
		case taken:
			return s.refuse("the database takes the columns %q and %q for one: rename either", other, c.Name)
		}
		seen[s.dialect.fold(c.Name)] = c.Name
	}
	return nil
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// unfit returns the error of a value that a table cannot hold. The text is "" if it is not known.
func (b binding) unfit(table, text, cause, fix string) error {
	return execute.Permanent(&connect.RowError{Place: fmt.Sprintf("%q", table), Column: b.name, Cause: cause, Value: text, Fix: fix})
}

// changed is unfit, for a value that the column's type would round, cut or refuse.
func (b binding) changed(table, text string) error {
	cause := fmt.Sprintf("a value that the table's type %q cannot hold exactly", b.target.declared)
	return b.unfit(table, text, cause, "change it in the pipeline, or give the table's column a type that holds it")
}

func (b binding) isFloat() bool { return b.typ.Kind() == value.Float64 }
