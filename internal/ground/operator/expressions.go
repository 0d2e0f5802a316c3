package operator

import (
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// Expressions are those of one operator, each list in the order of its declaration.
type Expressions struct {
	Columns    []expr.Item
	Conditions []expr.Item // with no names
	Order      []expr.Order
}

// Parsed returns x, so that an operator can embed it.
func (x Expressions) Parsed() Expressions { return x }

// Walk calls visit for each expression, and for each inside those.
func (x Expressions) Walk(visit func(*expr.Expr)) {
	for _, item := range slices.Concat(x.Columns, x.Conditions) {
		if item.Expr != nil {
			item.Expr.Walk(visit)
		}
	}
}

// Call is a column of an aggregate.
type Call struct {
	Name   string
	Parsed *expr.Expr
	*expr.Aggregate
}

// Calls checks those columns of an aggregate that are wanted. The types of a merge's
// arguments are not known, and stand as [expr.Scope.CheckMerge] says.
func (x Expressions) Calls(scope expr.Scope, merge bool, wanted func(name string) bool) (calls []Call, err error) {
	for _, item := range x.Columns {
		if !wanted(item.Name) {
			continue
		}
		call := Call{Name: item.Name, Parsed: item.Expr}
		if merge {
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

// WindowCall is a column of an over node.
type WindowCall struct {
	Name   string
	Parsed *expr.Expr
	expr.WindowCall
}

// WindowCalls checks those columns of an over node that are wanted.
func (x Expressions) WindowCalls(scope expr.Scope, wanted func(name string) bool) (calls []WindowCall, err error) {
	for _, item := range x.Columns {
		if !wanted(item.Name) {
			continue
		}
		call, err := scope.CheckWindowCall(item.Expr)
		if err != nil {
			return nil, err
		}
		calls = append(calls, WindowCall{Name: item.Name, Parsed: item.Expr, WindowCall: call})
	}
	return calls, nil
}

// Among returns a test for names that stays quick for a table of thousands of columns.
func Among(names []string) func(name string) bool {
	if len(names) <= 16 {
		return func(name string) bool { return slices.Contains(names, name) }
	}
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return func(name string) bool { return set[name] }
}
