// Package logic gives the passes and the executors the operators of package graph, parsed.
package logic

import (
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Operator answers all that is asked about an operator.
type Operator = operator.Operator[graph.Schema]

// Step is an operator's place in a job.
type Step = operator.Step[graph.Schema]

// Ops returns the zero value of each operator, by name.
func Ops() map[string]graph.Op {
	ops := map[string]graph.Op{}
	for _, op := range graph.Operators().All() {
		ops[op.Name()] = op
	}
	return ops
}

// Of returns the operator of a graph's node.
func Of(g *graph.Graph, node int) Operator { return graph.Operators().Of(g, node) }

// Parse returns the operator of a job's step.
func Parse(op graph.Op) (Operator, error) { return graph.Operators().Parse(op) }

// Scope returns the scope of expressions over a schema.
func Scope(schema graph.Schema, functions []graph.Function) expr.Scope {
	return graph.Operators().Scope(schema, functions)
}

// Paired returns the columns that a join's where may name: the left's, and then those of the right that the left's do not hide.
func Paired(join graph.Join, left, right graph.Schema) graph.Schema {
	return graph.Operators().Paired(join, left, right)
}

// RightColumn returns the right column that a join calls by a name which its left side lacks.
func RightColumn(join graph.Join, name string) string {
	return strings.TrimPrefix(name, join.RightPrefix)
}

// Needs returns the columns of a parent that an operator needs to give some of its own.
func Needs(op Operator, k int, parent, gives graph.Schema) graph.Schema {
	names, all := op.Reads(k, parent, gives)
	if all {
		return parent
	}
	return Only(parent, operator.Among(names))
}

// Only returns the columns that are to be kept, or nil if none is.
func Only(schema graph.Schema, keep func(name string) bool) (kept graph.Schema) {
	for _, column := range schema {
		if keep(column.Name) {
			kept = append(kept, column)
		}
	}
	return kept
}

// Without returns the columns that are not named, or nil if none is left.
func Without(schema graph.Schema, names []string) graph.Schema {
	named := operator.Among(names)
	return Only(schema, func(name string) bool { return !named(name) })
}

// OutputOrder returns the order, if any, in which an output is written: that of its parent,
// or else that of the time by which another job reads it.
func OutputOrder(parent Operator, orderedBy string) []expr.Order {
	if order := parent.Sorts(); order != nil || orderedBy == "" {
		return order
	}
	return []expr.Order{{Column: orderedBy}}
}

// URI returns the URI of an input or an output, and "" for other operators.
func URI(op graph.Op) string {
	switch op := op.(type) {
	case graph.Input:
		return op.URI
	case graph.Output:
		return op.URI
	}
	return ""
}

// IsOutput reports whether op is an output.
func IsOutput(op graph.Op) bool {
	_, ok := op.(graph.Output)
	return ok
}

// Pick returns the named columns that schema has, in the order of the names.
func Pick(schema graph.Schema, names []string) graph.Schema {
	var picked graph.Schema
	for _, name := range names {
		if i := schema.Index(name); i >= 0 {
			picked = append(picked, schema[i])
		}
	}
	return picked
}

// ForcedReason is the reason of a strategy that the user forced. Stored plans tell those by it, so it cannot be reworded.
const ForcedReason = "it is forced, and safe"

// Retyped returns the names of the columns that two schemas have with different types.
func Retyped(old, next graph.Schema) (names []string) {
	before := Types(old)
	for _, c := range next {
		if t, ok := before[c.Name]; ok && t != c.Type {
			names = append(names, c.Name)
		}
	}
	return names
}

// Types returns the type of each column, by its name.
func Types(schema graph.Schema) map[string]graph.Type {
	types := make(map[string]graph.Type, len(schema))
	for _, c := range schema {
		types[c.Name] = c.Type
	}
	return types
}

// IsDataset reports whether op is an input or an output.
func IsDataset(op graph.Op) bool {
	_, isInput := op.(graph.Input)
	return isInput || IsOutput(op)
}

// EventTime returns the time by which a stream reads a dataset. Its Column is "" if there is none.
func EventTime(op graph.Op, orderedBy string) graph.EventTime {
	if input, ok := op.(graph.Input); ok && input.Time != nil {
		return *input.Time
	}
	return graph.EventTime{Column: orderedBy}
}

// TakesStates reports whether an aggregate's parent gives the states of partial phases, and not rows.
func TakesStates(op graph.Aggregate) bool {
	return op.Phase == graph.Merge || op.Phase == graph.Combine
}

// KeepsRows reports whether an output of a batch keeps rows that an earlier run wrote, beyond what this one would give.
func KeepsRows(op graph.Output) bool { return op.Write != "" && op.Write != graph.Replace }

// ColumnFlow returns the key that a column of a source has in a stream's flows of labels. It is stored.
func ColumnFlow(place, column string) string { return place + "\x00" + column }

// FlowSource returns the place of the source that such a key, or the source's own, is of.
func FlowSource(key string) string {
	place, _, _ := strings.Cut(key, "\x00")
	return place
}

// Declarations returns a builder that has a graph's parameters and functions, and no node.
func Declarations(g *graph.Graph) *graph.Builder {
	var b graph.Builder
	for name, t := range g.Params() {
		b.Param(name, t)
	}
	for _, f := range g.Functions() {
		b.Function(f)
	}
	return &b
}

// DropsRows reports whether an input leaves out rows by what any of their columns holds.
func DropsRows(op graph.Input) bool {
	skips := func(option string) bool { return op.Options[option] == "skip" }
	return op.MaxBadRows > 0 || skips("blank_rows") || skips("total_row") || skips("repeated_header")
}
