package eval

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// operand is the value that a BETWEEN, an IN, a nullif or a simple CASE uses several times. It is computed
// once, for all the rows of that expression, and each use takes those that have come so far.
type operand struct {
	expr  *expr.Expr
	value *vec.Vector
	sel   []uint32 // the rows that value is of, or nil for all
}

// repeats reports whether e has an operand that takes more to compute than to copy.
func repeats(e *expr.Expr) bool {
	return e.Operand != nil && e.Operand.Op != expr.Column && !e.Operand.IsConstant()
}

// withOperand compiles an expression that repeats one. Its own register is below the operand's, and the rest are above.
func (c Compiler) withOperand(e *expr.Expr) (Func, error) {
	compute, err := c.above(1).Compile(e.Operand)
	if err != nil {
		return nil, err
	}
	once := &operand{expr: e.Operand}
	terms := c.above(2)
	terms.operand = once
	rest, err := c.branches(e, terms)
	return func(b *vec.Batch, sel []uint32) (_ *vec.Vector, err error) {
		once.sel = sel
		if once.value, err = compute(b, sel); err != nil {
			return nil, err
		}
		return rest(b, sel)
	}, err
}

// use returns the function of one use, whose rows are among the operand's.
func (o *operand) use(out *register) Func {
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		if count(b, sel) == count(b, o.sel) {
			return o.value, nil
		}
		if o.sel != nil {
			out.order = out.order[:0]
			for place, row := range o.sel {
				if len(out.order) < len(sel) && row == sel[len(out.order)] {
					out.order = append(out.order, uint32(place))
				}
			}
			sel = out.order
		}
		out.Gather(o.value, sel)
		return out.done()
	}
}
