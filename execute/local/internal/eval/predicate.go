package eval

import (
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
	c = c.Sharing()
	terms := conjuncts(nil, e)
	if slices.ContainsFunc(terms[1:], (*expr.Expr).CanFail) {
		terms = []*expr.Expr{e}
	}
	var steps []Predicate
	var last *interval
	var lists [2][]uint32 // Each step reads one, and writes the other.
	for _, term := range terms {
		in, isInterval := c.intervalOf(term)
		rows := &lists[len(steps)%2]
		switch {
		case isInterval && last != nil && last.column == in.column:
			last.least, last.most = max(last.least, in.least), min(last.most, in.most)
		case isInterval:
			last, in.rows = &in, rows
			steps = append(steps, last.keep)
		default:
			f, err := c.Compile(term)
			if err != nil {
				return nil, err
			}
			steps = append(steps, truth(f, rows))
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

// conjuncts appends what e is the AND of. A BETWEEN stays whole, to compute its operand once, unless it may be an interval.
func conjuncts(terms []*expr.Expr, e *expr.Expr) []*expr.Expr {
	if e.Op != expr.And || repeats(e) && !e.Operand.IsMonotone() {
		return append(terms, e)
	}
	for _, a := range e.Args {
		terms = conjuncts(terms, a)
	}
	return terms
}

func truth(condition Func, rows *[]uint32) Predicate {
	return func(b *vec.Batch, sel []uint32) ([]uint32, error) {
		v, err := condition(b, sel)
		if err != nil {
			return nil, err
		}
		*rows = True(*rows, v, sel)
		return *rows, nil
	}
}

// interval is the condition that a column of integers lies from least to most.
type interval struct {
	column      int
	least, most int64
	rows        *[]uint32
}

// intervalOf recognizes the comparison of a constant with what follows such a column and never falls as that rises,
// like year(day) = 2026. It finds the ends by halving the values of the column's type.
func (c Compiler) intervalOf(e *expr.Expr) (in interval, ok bool) {
	if !slices.Contains([]expr.Op{expr.Eq, expr.Lt, expr.Le, expr.Gt, expr.Ge}, e.Op) || e.CanFail() {
		return in, false
	}
	x, limit := e.Args[0], e.Args[1]
	v, isConstant := c.fold(limit)
	if !isConstant || v.Null || !x.IsMonotone() || x.IsConstant() {
		return in, false
	}
	in.column = c.Schema.Index(x.Columns(nil)[0])
	if in.column < 0 || value.Type(c.Schema[in.column].Type).Layout() != value.Ints {
		return in, false
	}
	one := vec.NewBatch(c.Schema[in.column : in.column+1])
	compare := func(op expr.Op) (func(int64) bool, error) {
		f, err := Compiler{Schema: one.Schema}.Compile(&expr.Expr{Op: op, Type: e.Type, Args: e.Args})
		return func(at int64) bool {
			one.Cols[0].Ints, one.N = append(one.Cols[0].Ints[:0], at), 1
			holds, err := f(one, nil)
			return err == nil && holds.Ints[0] == 1
		}, err
	}
	reaches, errReaches := compare(expr.Ge)
	passes, errPasses := compare(expr.Gt)
	if errReaches != nil || errPasses != nil {
		return in, false
	}
	in.least, in.most = limits(one.Cols[0].Type)
	switch e.Op {
	case expr.Lt:
		in.keepBefore(reaches)
	case expr.Le:
		in.keepBefore(passes)
	case expr.Gt:
		in.keepFrom(passes)
	case expr.Ge:
		in.keepFrom(reaches)
	default:
		in.keepFrom(reaches)
		in.keepBefore(passes)
	}
	return in, true
}

// keepFrom narrows the interval to where a test is true, which once true stays so.
func (in *interval) keepFrom(test func(int64) bool) {
	if in.least > in.most || !test(in.most) {
		in.least, in.most = 1, 0
		return
	}
	for high := in.most; in.least < high; {
		if middle := in.least + int64(uint64(high-in.least)/2); test(middle) {
			high = middle
		} else {
			in.least = middle + 1
		}
	}
}

// keepBefore narrows it to where such a test is false.
func (in *interval) keepBefore(test func(int64) bool) {
	from := *in
	from.keepFrom(test)
	switch {
	case from.least > from.most:
	case from.least == in.least:
		in.least, in.most = 1, 0
	default:
		in.most = from.least - 1
	}
}

func (in *interval) keep(b *vec.Batch, sel []uint32) ([]uint32, error) {
	col := b.Cols[in.column]
	*in.rows = vec.Resize(*in.rows, count(b, sel)+1)
	rows, xs, n := *in.rows, col.Ints, 0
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
