package eval

import (
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Predicate lists the rows of b for which a condition is true, of those that sel lists, or of all b.N if sel is nil.
// The list is never nil, and lasts until the next call. A Predicate is not safe for concurrent use.
type Predicate func(b *vec.Batch, sel []uint32) ([]uint32, error)

// Predicate compiles a checked condition. Each term of an AND narrows the rows for the next, unless a later one can
// fail: the rows for which a term is NULL must still reach that.
func (c Compiler) Predicate(e *expr.Expr) (Predicate, error) {
	terms := e.Terms(expr.And)
	if slices.ContainsFunc(terms[1:], (*expr.Expr).CanFail) {
		terms = []*expr.Expr{e}
	}
	var steps []Predicate
	var last *interval
	for _, term := range terms {
		in, isInterval := c.intervalOf(term)
		switch {
		case isInterval && last != nil && last.column == in.column:
			last.least, last.most = max(last.least, in.least), min(last.most, in.most)
		case isInterval:
			last = &in
			steps = append(steps, last.keep)
		default:
			f, err := c.Compile(term)
			if err != nil {
				return nil, err
			}
			steps = append(steps, truth(f))
		}
	}
	return func(b *vec.Batch, sel []uint32) (_ []uint32, err error) {
		for _, step := range steps {
			if sel, err = step(b, sel); err != nil || len(sel) == 0 {
				break
			}
		}
		return sel, err
	}, nil
}

func truth(condition Func) Predicate {
	var rows []uint32
	return func(b *vec.Batch, sel []uint32) ([]uint32, error) {
		v, err := condition(b, sel)
		if err != nil {
			return nil, err
		}
		rows = True(rows, v, sel)
		return rows, nil
	}
}

// interval is the condition that a column of integers lies from least to most.
type interval struct {
	column      int
	least, most int64
	rows        []uint32
}

// intervalOf recognizes the comparison of such a column with a constant that its type can hold.
func (c Compiler) intervalOf(e *expr.Expr) (in interval, ok bool) {
	if !slices.Contains([]expr.Op{expr.Eq, expr.Lt, expr.Le, expr.Gt, expr.Ge}, e.Op) {
		return in, false
	}
	column, limit := e.Args[0], e.Args[1]
	if column.Op != expr.Column || column.Type.Layout() != value.Ints || limit.Type.Scale() > column.Type.Scale() {
		return in, false
	}
	v, isConstant := fold(limit)
	x, fits := multiply(v.Int, value.Pow10(column.Type.Scale()-limit.Type.Scale()))
	in = interval{column: c.Schema.Index(column.Name), least: math.MinInt64, most: math.MaxInt64}
	if !isConstant || v.Null || !fits || x == math.MinInt64 || x == math.MaxInt64 || in.column < 0 {
		return in, false
	}
	switch e.Op {
	case expr.Lt, expr.Le:
		in.most = x - bit(e.Op == expr.Lt)
	case expr.Gt, expr.Ge:
		in.least = x + bit(e.Op == expr.Gt)
	default:
		in.least, in.most = x, x
	}
	return in, true
}

func (in *interval) keep(b *vec.Batch, sel []uint32) ([]uint32, error) {
	col := b.Cols[in.column]
	in.rows = vec.Resize(in.rows, count(b, sel)+1)
	rows, xs, n := in.rows, col.Ints, 0
	least, span := in.least, uint64(in.most-in.least)
	switch {
	case in.least > in.most:
	case sel == nil:
		for i, x := range xs {
			rows[n] = uint32(i)
			n += int(bit(uint64(x-least) <= span))
		}
	default:
		for _, row := range sel {
			rows[n] = row
			n += int(bit(uint64(xs[row]-least) <= span))
		}
	}
	if len(col.Nulls) > 0 {
		return slices.DeleteFunc(rows[:n], func(row uint32) bool { return col.Nulls[row] }), nil
	}
	return rows[:n], nil
}
