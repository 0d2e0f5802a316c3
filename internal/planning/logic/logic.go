// Package logic gives the passes and the runners the meaning of an operator's
// text: its parsed, checked expressions.
package logic

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Ops returns the zero value of each operator, by name.
func Ops() map[string]graph.Op {
	ops := map[string]graph.Op{}
	for _, op := range []graph.Op{
		graph.Input{}, graph.Select{}, graph.Filter{}, graph.Join{}, graph.Union{},
		graph.Aggregate{}, graph.Sort{}, graph.Custom{}, graph.Output{},
	} {
		ops[op.Name()] = op
	}
	return ops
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

// Scope returns the scope of bound expressions over a schema.
func Scope(schema graph.Schema, functions []graph.Function) expr.Scope {
	s := expr.Scope{Columns: make([]value.Field, len(schema))}
	for i, c := range schema {
		s.Columns[i] = value.Field{Name: c.Name, Type: value.Type(c.Type)}
	}
	if len(functions) > 0 {
		s.Functions = map[string]expr.Function{}
	}
	for _, f := range functions {
		declared := expr.Function{Result: value.Type(f.Result), Aggregate: f.Aggregate, Mergeable: f.Mergeable, Volatile: f.Volatile}
		for _, t := range f.Args {
			declared.Args = append(declared.Args, value.Type(t))
		}
		s.Functions[f.Name] = declared
	}
	return s
}

// Call is a column of an aggregate.
type Call struct {
	Name   string
	Parsed *expr.Expr
	*expr.Aggregate
}

// Calls checks those columns of an aggregate that are in keep, or all if keep is nil.
// The types of a merge's arguments are not known, and stand as [expr.Scope.CheckMerge] says.
func Calls(op graph.Aggregate, scope expr.Scope, keep func(name string) bool) ([]Call, error) {
	var calls []Call
	for _, text := range op.Columns {
		item, err := expr.ParseItem(text)
		if err != nil {
			return nil, err
		}
		if keep != nil && !keep(item.Name) {
			continue
		}
		call := Call{Name: item.Name, Parsed: item.Expr}
		if op.Phase == graph.Merge {
			call.Aggregate, err = scope.CheckMerge(item.Expr, nil)
		} else {
			call.Aggregate, err = scope.CheckAggregate(item.Expr)
		}
		if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}

// StateSchema returns the columns in which an aggregate's groups cross between
// shards and are saved: the bounds of a slice of time if it has a window, the
// keys, and then each call's state.
func StateSchema(op graph.Aggregate, in graph.Schema, calls []Call) graph.Schema {
	var schema graph.Schema
	if op.Window != nil {
		schema = graph.Schema{{Name: graph.WindowStart, Type: graph.Timestamp()}, {Name: graph.WindowEnd, Type: graph.Timestamp()}}
	}
	schema = append(schema, Pick(in, op.By)...)
	for _, call := range calls {
		fields := call.State
		if op.Phase == graph.Merge { // Its states say their own types, and stay as text.
			fields = []value.Field{{Name: "state", Type: value.Of(value.String)}}
		}
		for _, f := range fields {
			name := call.Name + "." + f.Name
			for schema.Index(name) >= 0 {
				name += "'"
			}
			schema = append(schema, graph.Column{Name: name, Type: graph.Type(f.Type)})
		}
	}
	return schema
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

// Copies returns the names under which a select passes on a parent's column unchanged.
func Copies(op graph.Select, column string) []string {
	items, _ := expr.Expand(op.Columns, []string{column})
	var names []string
	for _, item := range items {
		if item.Expr.Op == expr.Column && item.Expr.Name == column && !slices.Contains(names, item.Name) {
			names = append(names, item.Name)
		}
	}
	return names
}

// Side returns one side of a join's keys: 0 for the left, 1 for the right.
func Side(op graph.Join, side int) []string {
	names := make([]string, len(op.On))
	for i, pair := range op.On {
		names[i] = pair[side]
	}
	return names
}

// Params returns the types of a graph's unbound parameters, for a scope.
func Params(g *graph.Graph) map[string]value.Type {
	types := map[string]value.Type{}
	for name, t := range g.Params() {
		types[name] = value.Type(t)
	}
	return types
}

// JoinReads returns the columns of one side that a join needs to give some of its own.
func JoinReads(op graph.Join, side int, parent, gives graph.Schema) graph.Schema {
	names := Side(op, side)
	if op.Within != nil {
		names = append(names, [...]string{op.Within.Left, op.Within.Right}[side])
	}
	if side == 0 || op.Type != graph.SemiJoin && op.Type != graph.AntiJoin {
		names = append(names, gives.Names()...)
	}
	return slices.DeleteFunc(slices.Clone(parent), func(c graph.Column) bool { return !slices.Contains(names, c.Name) })
}

// Key returns the columns of its k'th parent by which a stateful step keeps its state.
func Key(op graph.Op, k int) []string {
	switch op := op.(type) {
	case graph.Aggregate:
		return op.By
	case graph.Sort:
		return op.Per
	case graph.Join:
		return Side(op, k)
	case graph.Custom:
		return op.Key
	}
	return nil
}

// OutputOrder returns the order, if any, in which an output is written: that of its parent,
// if that is a sort of all the rows, or else that of the time by which another job reads it.
func OutputOrder(parent graph.Op, orderedBy string) (graph.Sort, bool) {
	if sort, ok := parent.(graph.Sort); ok && len(sort.Per) == 0 {
		return sort, true
	}
	return graph.Sort{Order: []string{expr.Quote(orderedBy)}}, orderedBy != ""
}

// ForcedReason is the reason of a strategy that the user forced. Stored plans tell those by it, so it cannot be reworded.
const ForcedReason = "it is forced, and safe"

// Retyped returns the names of the columns that two schemas have with different types.
func Retyped(old, next graph.Schema) (names []string) {
	for _, c := range next {
		if i := old.Index(c.Name); i >= 0 && old[i].Type != c.Type {
			names = append(names, c.Name)
		}
	}
	return names
}
