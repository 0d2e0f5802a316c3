// Package eval computes checked expressions over batches, a column at a time.
//
// A compiled expression is given some of a batch's rows, and gives a dense vector
// with a value for each. Only those rows can make it fail, so a branch that is not
// taken never does.
package eval

import (
	"fmt"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Func computes an expression for the rows of b that sel lists in rising order, or for all b.N if sel
// is nil. The vector is read-only, and lasts until the next call or as long as b.
// A Func is not safe for concurrent use.
type Func func(b *vec.Batch, sel []uint32) (*vec.Vector, error)

// Host computes one of the host's functions for n rows, appending to an empty vector.
type Host func(args []*vec.Vector, n int, out *vec.Vector) error

// Compiler compiles expressions over batches of one schema.
type Compiler struct {
	Schema graph.Schema
	Hosts  map[string]Host

	ofEntries bool // what it compiles is already computed once for each entry of a dictionary
}

// Compile returns the function of a checked expression that has no parameter.
func (c Compiler) Compile(e *expr.Expr) (Func, error) {
	switch e.Op {
	case expr.Column:
		i := c.Schema.Index(e.Name)
		if i < 0 {
			return nil, fmt.Errorf("there is no column %q", e.Name)
		}
		return Column(i, e.Type), nil
	case expr.Literal:
		return constant(e.Type, e.Value), nil
	}
	if v, ok := fold(e); ok {
		return constant(e.Type, v), nil
	}
	if column, ok := soleText(e); ok && !c.ofEntries {
		return c.byDictionary(e, column)
	}
	return c.compileStep(e)
}

// fold returns the value of a constant that cannot fail.
func fold(e *expr.Expr) (v value.Scalar, ok bool) {
	if e.Op == expr.Literal {
		return e.Value, true
	}
	if !e.IsConstant() || e.CanFail() {
		return v, false
	}
	f, err := Compiler{}.compileStep(e)
	if err != nil {
		return v, false
	}
	one, err := f(&vec.Batch{N: 1}, nil)
	if err != nil {
		return v, false
	}
	return one.Scalar(0), true
}

// compileStep compiles an operation on its operands.
func (c Compiler) compileStep(e *expr.Expr) (Func, error) {
	args, err := c.CompileAll(e.Args)
	if err != nil {
		return nil, err
	}
	switch e.Op {
	case expr.And, expr.Or:
		return connective(e.Op == expr.Or, args), nil
	case expr.Case:
		return choice(e.Type, args), nil
	case expr.IsNull:
		return isNull(args[0]), nil
	case expr.In:
		return strict(e.Type, args[:1], membership(e.Args[1:])), nil
	case expr.Host:
		return c.host(e, args)
	case expr.Call:
		if compile := functions[e.Name]; compile != nil {
			return compile(e, args)
		}
	}
	k, err := kernelOf(e)
	return strict(e.Type, args, k), err
}

// CompileAll compiles each expression.
func (c Compiler) CompileAll(es []*expr.Expr) (funcs []Func, err error) {
	funcs = make([]Func, len(es))
	for i, e := range es {
		if funcs[i], err = c.Compile(e); err != nil {
			return nil, err
		}
	}
	return funcs, nil
}

// All computes each function into the same position of out.
func All(funcs []Func, b *vec.Batch, sel []uint32, out []*vec.Vector) (err error) {
	for i, f := range funcs {
		if out[i], err = f(b, sel); err != nil {
			return err
		}
	}
	return nil
}

func count(b *vec.Batch, sel []uint32) int {
	if sel != nil {
		return len(sel)
	}
	return b.N
}

// Column returns the function that reads a batch's i'th column.
func Column(i int, t value.Type) Func {
	out := vec.New(t)
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		if sel == nil {
			return b.Cols[i], nil
		}
		out.Gather(b.Cols[i], sel)
		return out, nil
	}
}

func constant(t value.Type, v value.Scalar) Func {
	one := vec.New(t)
	one.AppendScalar(v)
	if t.Layout() == value.Texts && !v.Null {
		one = &vec.Vector{Type: t, Dict: one, Codes: []uint32{0}}
	}
	full, view := vec.New(t), new(vec.Vector)
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		n := count(b, sel)
		if n > full.Len() {
			full.Gather(one, make([]uint32, n))
		}
		*view = *full
		view.Truncate(n)
		return view, nil
	}
}

func (c Compiler) host(e *expr.Expr, args []Func) (Func, error) {
	f := c.Hosts[e.Name]
	if f == nil {
		return nil, fmt.Errorf("the function %q has no implementation", e.Name)
	}
	in, out := make([]*vec.Vector, len(args)), vec.New(e.Type)
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		if err := All(args, b, sel, in); err != nil {
			return nil, err
		}
		out.Reset()
		return out, f(in, count(b, sel), out)
	}, nil
}

// kernel fills an empty vector from its operands. nulls says which rows have a NULL
// operand, and is empty if none has. Those rows get any value, and must not fail.
type kernel func(out *vec.Vector, in []*vec.Vector, nulls []bool) error

// strict applies a kernel whose result is NULL if any operand is.
func strict(t value.Type, args []Func, k kernel) Func {
	in, out := make([]*vec.Vector, len(args)), vec.New(t)
	var nulls []bool
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		if err := All(args, b, sel, in); err != nil {
			return nil, err
		}
		nulls = nulls[:0]
		for _, v := range in {
			nulls = either(nulls, v.Nulls)
		}
		out.Reset()
		err := k(out, in, nulls)
		if err == nil {
			out.Nulls = either(out.Nulls, nulls)
		}
		return out, err
	}
}

// either marks in dst the rows that src marks. Each is empty, or has an entry for every row.
func either(dst, src []bool) []bool {
	if len(dst) == 0 {
		return append(dst, src...)
	}
	for i, null := range src {
		dst[i] = dst[i] || null
	}
	return dst
}

func marked(nulls []bool, i int) bool { return i < len(nulls) && nulls[i] }

// perRow makes a kernel of a function that appends the value of one row.
func perRow(f func(out *vec.Vector, in []*vec.Vector, i int) error) kernel {
	return func(out *vec.Vector, in []*vec.Vector, nulls []bool) error {
		for i := range in[0].Len() {
			if marked(nulls, i) {
				out.AppendScalar(value.Scalar{})
			} else if err := f(out, in, i); err != nil {
				return err
			}
		}
		return nil
	}
}

// failure describes a row on which an operation fails, with its operands as the data.
func failure(cause, fix string, in []*vec.Vector, i int) error {
	var text []byte
	for k, v := range in {
		if k > 0 {
			text = append(text, ", "...)
		}
		text = v.Format(text, i)
	}
	return &connect.RowError{Cause: cause, Value: string(text), Fix: fix}
}

func kernelOf(e *expr.Expr) (kernel, error) {
	switch e.Op {
	case expr.Neg, expr.Add, expr.Sub, expr.Mul, expr.Div, expr.Mod:
		return arithmetic(e), nil
	case expr.Eq, expr.Ne, expr.Lt, expr.Le, expr.Gt, expr.Ge:
		return comparison(e.Op), nil
	case expr.Not:
		return not, nil
	case expr.Cast, expr.TryCast:
		return cast(e.Args[0].Type, e.Type, e.Op == expr.TryCast), nil
	case expr.Shift:
		return shift(e.Value.Int), nil
	case expr.Concat:
		return perRow(concat), nil
	case expr.Like:
		return like(e.Args[1]), nil
	}
	return nil, fmt.Errorf("the local runner has no %s %s", e.Op, e.Name)
}
