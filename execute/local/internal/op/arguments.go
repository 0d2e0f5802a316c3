package op

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// textArguments computes those arguments of an aggregate that are text, as further columns of its rows. A state may
// keep such text, which can be far longer than the row. As a column it is seen before memory is reserved for a batch.
type textArguments struct {
	exprs []*expr.Expr
	funcs []eval.Func
	dense *vec.Projection
	out   vec.Batch
}

// hoist replaces the arguments that are computed text by columns, and adds those to the rows' schema.
func (t *textArguments) hoist(args []*expr.Expr, rows *graph.Schema) {
	for i, arg := range args {
		if arg.Op == expr.Column || arg.Type.Kind() != value.String {
			continue
		}
		name := fmt.Sprint("argument ", len(t.exprs))
		for rows.Index(name) >= 0 {
			name += "'"
		}
		t.exprs, *rows = append(t.exprs, arg), append(slices.Clip(*rows), graph.Column{Name: name, Type: graph.Type(arg.Type)})
		args[i] = &expr.Expr{Op: expr.Column, Name: name, Type: arg.Type}
	}
}

// prepare takes the environment of the rows as they come, and their schema with the further columns.
func (t *textArguments) prepare(e Env, extended graph.Schema) (err error) {
	t.out = vec.Batch{Schema: extended, Cols: make([]*vec.Vector, len(extended))}
	if t.funcs, err = e.compiler().CompileAll(t.exprs); err != nil {
		return err
	}
	t.dense, err = vec.Project(e.In[0], e.In[0])
	return err
}

// before returns what adds the columns, if there are any, and passes the rows on in batches of at most so many bytes.
func (t *textArguments) before(next Receiver, batchBytes int) Receiver {
	if len(t.exprs) == 0 {
		return next
	}
	push := func(b *vec.Batch, sel []uint32) error {
		rows := t.dense.Dense(&vec.Batch{Cols: b.Cols, N: b.N, Sel: sel})
		own := copy(t.out.Cols, rows.Cols)
		if err := eval.All(t.funcs, rows, nil, t.out.Cols[own:]); err != nil {
			return err
		}
		t.out.N = rows.N
		return t.out.Cut(batchBytes, next.Push)
	}
	return Funcs{OnAdvance: next.Advance, OnPush: func(b *vec.Batch) error {
		return eval.InParts(b, b.Sel, func(_ int, sel []uint32) error { return push(b, sel) })
	}}
}
