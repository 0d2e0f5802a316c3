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

// Func computes an expression for the rows of b that sel lists in rising order, or for all b.N if sel is nil.
// The vector is read-only, and lasts until the next call or as long as b. A Func is not safe for
// concurrent use. One that has a limit on its text is called inside [InParts].
type Func func(b *vec.Batch, sel []uint32) (*vec.Vector, error)

// Host computes one of the host's functions for n rows, appending to an empty vector.
type Host func(args []*vec.Vector, n int, out *vec.Vector) error

// Compiler compiles expressions over batches of one schema.
type Compiler struct {
	Schema graph.Schema
	Hosts  map[string]Host
	Limits Limits

	// Of the term that is being compiled.
	scratch   *scratch
	slot      int
	operand   *operand // that of the nearest expression around it which repeats one
	ofEntries bool     // it is already computed once for each entry of a dictionary
}

// Sharing returns a Compiler whose functions all share their memory, so that a call of one spoils the result of another.
func (c Compiler) Sharing() Compiler {
	if c.scratch == nil {
		c.scratch = newScratch(c.Limits)
	}
	return c
}

// above returns the compiler of a term whose slot is n higher.
func (c Compiler) above(n int) Compiler {
	c.slot += n
	return c
}

func (c Compiler) register(t value.Type) *register {
	return c.scratch.register(registerKey{slot: c.slot, typ: t})
}

// Compile returns the function of a checked expression that has no parameter.
func (c Compiler) Compile(e *expr.Expr) (Func, error) {
	c = c.Sharing()
	if c.operand != nil && e == c.operand.expr {
		return c.operand.use(c.register(e.Type)), nil
	}
	if e.Op == expr.Column {
		return c.column(e)
	}
	if v, ok := c.fold(e); ok {
		return c.constant(e.Type, v), nil
	}
	if !c.ofEntries && c.scratch.memos < mostKept {
		if column, ok := c.soleText(e); ok {
			return c.byDictionary(e, column)
		}
	}
	return c.compileStep(e)
}

// fold returns the value of a constant that cannot fail.
func (c Compiler) fold(e *expr.Expr) (v value.Scalar, ok bool) {
	if e.Op == expr.Literal {
		return e.Value, true
	}
	if !e.IsConstant() || e.CanFail() {
		return v, false
	}
	f, err := Compiler{Limits: Limits{Halt: c.Limits.Halt}}.Sharing().compileStep(e)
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
	operands := e.Args
	switch {
	case repeats(e):
		return c.withOperand(e)
	case e.Op == expr.And, e.Op == expr.Or, e.Op == expr.Case, e.Op == expr.Call && e.Name == "coalesce":
		return c.branches(e, c.above(1))
	case e.Op == expr.In:
		operands = operands[:1]
	}
	args, err := c.above(1).CompileAll(operands)
	if err != nil {
		return nil, err
	}
	out := c.register(e.Type)
	switch e.Op {
	case expr.IsNull:
		return isNull(out, args[0]), nil
	case expr.Host:
		return c.host(out, e.Name, args)
	}
	k, err := c.kernelOf(e)
	return apply(out, args, k, !e.SeesNulls()), err
}

// branches compiles an operation that is done with each operand before it computes the next, given the compiler of those.
func (c Compiler) branches(e *expr.Expr, terms Compiler) (_ Func, err error) {
	args := make([]Func, len(e.Args))
	for i, a := range e.Args {
		if args[i], err = terms.Compile(a); err != nil {
			return nil, err
		}
	}
	out := c.register(e.Type)
	switch e.Op {
	case expr.Case:
		return choice(out, args), nil
	case expr.Call:
		return coalesce(out, args), nil
	}
	return connective(out, e.Op == expr.Or, args), nil
}

// CompileAll compiles expressions that are to be computed in order. A call of one spoils the results of those after it.
func (c Compiler) CompileAll(es []*expr.Expr) (funcs []Func, err error) {
	c, funcs = c.Sharing(), make([]Func, len(es))
	for i, e := range es {
		if funcs[i], err = c.above(i).Compile(e); err != nil {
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

func (c Compiler) column(e *expr.Expr) (Func, error) {
	i, out := c.Schema.Index(e.Name), c.register(e.Type)
	if i < 0 {
		return nil, fmt.Errorf("there is no column %q", e.Name)
	}
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		if sel == nil {
			return b.Cols[i], nil
		}
		out.Gather(b.Cols[i], sel)
		return out.done()
	}, nil
}

// constant repeats a value. The first few keep their vectors from batch to batch, and the rest take turns at their slots'.
func (c Compiler) constant(t value.Type, v value.Scalar) Func {
	one := vec.New(t)
	one.AppendScalar(v)
	if t.Layout() == value.Texts && !v.Null {
		one = &vec.Vector{Type: t, Dict: one.AsDictionary(), Codes: []uint32{0}}
	}
	key := registerKey{slot: c.slot, typ: t, constant: true}
	if c.scratch.constants < mostKept {
		c.scratch.constants++
		key.slot = -c.scratch.constants
	}
	full := c.scratch.register(key)
	var view vec.Vector
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		n := count(b, sel)
		if full.filledBy != one || n > full.Len() {
			full.filledBy, full.order = one, vec.Extend(full.order, max(n, 1))
			full.Gather(one, full.order)
		}
		view = *full.Vector
		view.Truncate(n)
		return &view, nil
	}
}

func (c Compiler) host(out *register, name string, args []Func) (Func, error) {
	f := c.Hosts[name]
	if f == nil {
		return nil, fmt.Errorf("the function %q has no implementation", name)
	}
	in := make([]*vec.Vector, len(args))
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		if err := All(args, b, sel, in); err != nil {
			return nil, err
		}
		out.Reset()
		if err := f(in, count(b, sel), out.Vector); err != nil {
			return nil, err
		}
		return out.done()
	}, nil
}

// kernel fills an empty register from its operands. nulls says which rows have a NULL
// operand, and is empty if none has. Those rows get any value, and must not fail.
type kernel func(out *register, in []*vec.Vector, nulls []bool) error

// apply runs a kernel. If it is strict, the result is NULL where any operand is; otherwise the kernel is told of no NULL.
func apply(out *register, args []Func, k kernel, strict bool) Func {
	in := make([]*vec.Vector, len(args))
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		if err := All(args, b, sel, in); err != nil {
			return nil, err
		}
		out.nulls = out.nulls[:0]
		for i := 0; strict && i < len(in); i++ {
			out.nulls = either(out.nulls, in[i].Nulls)
		}
		out.Reset()
		if err := k(out, in, out.nulls); err != nil {
			return nil, err
		}
		out.Nulls = either(out.Nulls, out.nulls)
		return out.done()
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
func perRow(f func(out *register, in []*vec.Vector, i int) error) kernel {
	return func(out *register, in []*vec.Vector, nulls []bool) error {
		n := in[0].Len()
		for i := range n {
			if err := out.room(len(out.Bytes), n); err != nil {
				return err
			}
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

func (c Compiler) kernelOf(e *expr.Expr) (kernel, error) {
	switch e.Op {
	case expr.Neg, expr.Add, expr.Sub, expr.Mul, expr.Div, expr.Mod:
		return arithmetic(e), nil
	case expr.Eq, expr.Ne, expr.Lt, expr.Le, expr.Gt, expr.Ge:
		return comparison(e.Op), nil
	case expr.Call:
		if kernelOf := functions[e.Name]; kernelOf != nil {
			return kernelOf(c.scratch, e)
		}
	case expr.In:
		return membership(e.Args[1:]), nil
	case expr.Not:
		return not, nil
	case expr.Cast, expr.TryCast:
		return cast(e.Args[0].Type, e.Type, e.Op == expr.TryCast), nil
	case expr.Shift:
		return shift(e.Value.Int), nil
	case expr.Concat:
		return perRow(concat), nil
	case expr.Like:
		return like(c.fold(e.Args[1])), nil
	}
	return nil, fmt.Errorf("the local runner has no %s %s", e.Op, e.Name)
}
