package eval

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Excludes reports whether a condition that cannot fail is true of no row within some bounds. Those are two
// rows: for each column a value that none is below, and one that none is above. A NULL is no bound.
func (c Compiler) Excludes(e *expr.Expr, bounds *vec.Batch) bool {
	excludes := func(e *expr.Expr) bool { return c.Excludes(e, bounds) }
	below := func(a, b *expr.Expr, orEqual bool) bool { return c.isBelow(a, b, orEqual, bounds) }
	apart := func(a, b *expr.Expr) bool { return below(a, b, false) || below(b, a, false) }
	switch e.Op {
	case expr.And:
		return slices.ContainsFunc(e.Args, excludes)
	case expr.Or:
		return !slices.ContainsFunc(e.Args, func(a *expr.Expr) bool { return !excludes(a) })
	case expr.In:
		return !slices.ContainsFunc(e.Args[1:], func(v *expr.Expr) bool { return !apart(e.Args[0], v) })
	case expr.Eq:
		return apart(e.Args[0], e.Args[1])
	case expr.Lt, expr.Le:
		return below(e.Args[1], e.Args[0], e.Op == expr.Lt)
	case expr.Gt, expr.Ge:
		return below(e.Args[0], e.Args[1], e.Op == expr.Gt)
	}
	return false
}

// isBelow reports whether all that a can be within the bounds is below all that b can be.
func (c Compiler) isBelow(a, b *expr.Expr, orEqual bool, bounds *vec.Batch) bool {
	most, least := c.at(a, bounds, 1), c.at(b, bounds, 0)
	if most == nil || least == nil {
		return false
	}
	op := expr.Lt
	if orEqual {
		op = expr.Le
	}
	holds := &register{Vector: vec.New(value.Of(value.Bool))}
	return comparison(op)(holds, []*vec.Vector{most, least}, nil) == nil && holds.Ints[0] == 1
}

// at returns the bound of an expression that follows from one row of its column's, or nil if none does.
func (c Compiler) at(e *expr.Expr, bounds *vec.Batch, row uint32) *vec.Vector {
	if !e.IsMonotone() {
		return nil
	}
	f, err := c.Compile(e)
	if err != nil {
		return nil
	}
	v, err := f(bounds, []uint32{row})
	if err != nil || v.IsNull(0) {
		return nil
	}
	return v
}
