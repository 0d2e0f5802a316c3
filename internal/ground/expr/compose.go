package expr

import (
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Reference returns the unchecked expression that is a column.
func Reference(column string) *Expr { return named(Column, column, value.Type{}) }

// NotNull returns the unchecked condition that a column is not NULL.
func NotNull(column string) *Expr {
	return node(Not, value.Type{}, node(IsNull, value.Type{}, Reference(column)))
}

// Connect returns the AND or the OR of one or more unchecked conditions.
func Connect(op Op, terms []*Expr) *Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	return node(op, value.Type{}, terms...)
}

// Terms returns, in order, what e is the AND or the OR of, however they are nested. That may be e alone.
func (e *Expr) Terms(op Op) []*Expr {
	if e.Op != op {
		return []*Expr{e}
	}
	var terms []*Expr
	for _, a := range e.Args {
		terms = append(terms, a.Terms(op)...)
	}
	return terms
}

// Replace returns an unchecked expression with another in the place of each column.
func (e *Expr) Replace(by func(column string) *Expr) *Expr {
	if e.Op == Column {
		return by(e.Name)
	}
	args := make([]*Expr, len(e.Args))
	for i, a := range e.Args {
		args[i] = a.Replace(by)
	}
	replaced := named(e.Op, e.Name, e.Type, args...)
	replaced.Value, replaced.distinct = e.Value, e.distinct
	return replaced
}

// Size returns the number of terms in e, itself included.
func (e *Expr) Size() int { return max(e.size, 1) }

// Depth returns how deeply e nests.
func (e *Expr) Depth() int { return max(e.depth, 1) }

// IsCostly reports whether an unchecked expression calls a function that may take far longer than a join takes to look a row up.
func (e *Expr) IsCostly() bool {
	if e.Op == Call {
		if b, builtIn := find(scalars(), e.Name); !builtIn || b.costly {
			return true
		}
	}
	return slices.ContainsFunc(e.Args, (*Expr).IsCostly)
}
