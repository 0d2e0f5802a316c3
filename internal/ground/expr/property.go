package expr

import (
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// This file proves things of checked expressions. Where it cannot, each answer is the cautious one.

// CanFail reports whether some row could make e fail. The host's functions always could.
func (e *Expr) CanFail() bool {
	return e.FailsItself() || slices.ContainsFunc(e.Args, (*Expr).CanFail)
}

// FailsItself reports whether e could fail for values that its operands do give.
func (e *Expr) FailsItself() bool {
	switch e.Op {
	case Column, Literal, Param, Eq, Ne, Lt, Le, Gt, Ge, And, Or, Not, IsNull, In, Like, Case, TryCast:
		return false
	case Neg, Add, Sub, Mul, Div:
		return !fits(e.magnitude(), e.Type)
	case Mod:
		return divisor(e) == 0
	case Shift:
		t := e.Args[0]
		return t.Op != Literal || !value.InRange(t.Value.Int+e.Value.Int, e.Type)
	case Cast:
		return castCanFail(e.Args[0], e.Type)
	case Call:
		b, known := find(scalars(), e.Name)
		return !known || b.CanFail && (b.safe == nil || !b.safe(e))
	}
	return true
}

func castCanFail(e *Expr, to value.Type) bool {
	switch from := e.Type; {
	case to.Kind() == value.String:
		return false
	case from.Kind() == value.String, from.Kind() == value.Float64:
		return true
	case to.Kind() == value.Decimal:
		rounding := 0.0
		if to.Scale() < from.Scale() {
			rounding = 1
		}
		return !fits(e.magnitude()+rounding, to) && !holds(to, from)
	case to.Kind() == value.Int64 && from.Wide():
		return !fits(e.magnitude(), to)
	}
	return false
}

// holds reports whether a decimal type has room for every value of another.
func holds(wide, narrow value.Type) bool {
	return narrow.Kind() == value.Decimal && wide.Scale() >= narrow.Scale() &&
		wide.Precision()-wide.Scale() >= narrow.Precision()-narrow.Scale()
}

// divisor returns the size of e's second operand if that is a literal, and otherwise 0.
func divisor(e *Expr) float64 {
	if by := e.Args[1]; by.Op == Literal {
		return by.magnitude()
	}
	return 0
}

// magnitude returns a number that the size of e's finite values does not exceed, were it never to overflow.
func (e *Expr) magnitude() float64 {
	switch e.Op {
	case Literal:
		return math.Abs(e.Value.Approximate(e.Type))
	case Neg:
		return e.Args[0].magnitude()
	case Add, Sub:
		return e.Args[0].magnitude() + e.Args[1].magnitude()
	case Mul:
		return e.Args[0].magnitude() * e.Args[1].magnitude()
	case Div:
		return e.Args[0].magnitude() / divisor(e)
	case Cast:
		if e.Args[0].Type.Exact() && e.Type.Kind() == value.Float64 {
			return e.Args[0].magnitude()
		}
	}
	return greatest(e.Type)
}

func greatest(t value.Type) float64 {
	switch t.Kind() {
	case value.Float64:
		return math.MaxFloat64
	case value.Decimal:
		return math.Pow10(t.Precision() - t.Scale())
	}
	return math.MaxInt64
}

// fits leaves an exact type some room for the rounding of magnitudes. NaN fits nothing.
func fits(magnitude float64, t value.Type) bool {
	if t.Exact() {
		magnitude *= 1 + 1e-9
	}
	return magnitude <= greatest(t)
}

// RejectsNull reports whether a condition cannot be true while certain columns are all NULL.
func (e *Expr) RejectsNull(isNull func(column string) bool) bool { return e.never(true, isNull) }

// never reports whether a condition cannot have a truth value while those columns are NULL.
func (e *Expr) never(truth bool, isNull func(column string) bool) bool {
	switch e.Op {
	case Not:
		return e.Args[0].never(!truth, isNull)
	case IsNull:
		return !truth && e.Args[0].givesNull(isNull)
	case And, Or:
		never := func(a *Expr) bool { return a.never(truth, isNull) }
		if truth == (e.Op == And) { // It takes every operand to give that value.
			return slices.ContainsFunc(e.Args, never)
		}
		return !slices.ContainsFunc(e.Args, func(a *Expr) bool { return !never(a) })
	}
	return e.givesNull(isNull)
}

// givesNull reports whether e must be NULL while those columns are.
func (e *Expr) givesNull(isNull func(column string) bool) bool {
	switch e.Op {
	case Column:
		return isNull(e.Name)
	case Neg, Add, Sub, Mul, Div, Mod, Shift, Concat, Eq, Ne, Lt, Le, Gt, Ge, Not, In, Like, Cast, TryCast:
	case Call:
		if e.SeesNulls() {
			return false
		}
	default:
		return false
	}
	return slices.ContainsFunc(e.Args, func(a *Expr) bool { return a.givesNull(isNull) })
}

// SeesNulls reports whether e calls a built-in function that may give a value though an argument is NULL.
func (e *Expr) SeesNulls() bool {
	if e.Op != Call {
		return false
	}
	b, _ := find(scalars(), e.Name)
	return !b.Strict
}

// IsConstant reports whether e has one value for all rows.
func (e *Expr) IsConstant() bool {
	varies := func(a *Expr) bool { return !a.IsConstant() }
	return e.Op != Column && e.Op != Host && e.Op != Param && !slices.ContainsFunc(e.Args, varies)
}

// IsMonotone reports whether e is a constant, or follows one column and never falls as that rises.
func (e *Expr) IsMonotone() bool {
	switch {
	case e.Op == Column, e.IsConstant():
		return true
	case e.Op == Cast:
		from := e.Args[0].Type
		ordered := from.Exact() && e.Type.Numeric() || from.Temporal() && e.Type.Temporal()
		return ordered && e.Args[0].IsMonotone()
	case e.Op == Call && (e.Name == "year" || e.Name == "date"):
		return e.Zone == "" && e.Args[0].IsMonotone()
	}
	return false
}

// ActsAsColumn reports whether e, written in the place of a column of its type, is checked as that is.
// A literal is not, since it adapts to what stands beside it.
func (e *Expr) ActsAsColumn() bool { return e.Op != Literal && !e.soft }

// literalFrom returns a Builtin's safe for a function that cannot fail while argument i is absent, or a literal that is at least so large.
func literalFrom(i int, least int64) func(*Expr) bool {
	return func(e *Expr) bool { return i >= len(e.Args) || e.Args[i].Op == Literal && e.Args[i].Value.Int >= least }
}

func inUTC(e *Expr) bool { return e.Zone == "" }

func notInt64(e *Expr) bool { return e.Type.Kind() != value.Int64 }
