package op

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

type filter struct {
	Env
	where eval.Predicate
	keep  *vec.Projection
}

// NewFilter returns an operator that passes on a selection, and copies no row.
func NewFilter(e Env) (Operator, error) {
	conditions, err := e.conditions()
	if err != nil {
		return nil, err
	}
	where, err := e.compiler().Predicate(conditions[0])
	if err != nil {
		return nil, err
	}
	keep, err := vec.Project(e.In[0], e.Out)
	return &filter{Env: e, where: where, keep: keep}, err
}

func (f *filter) Port(int) Receiver          { return f }
func (f *filter) Advance(t Watermarks) error { return f.Next.Advance(t.Pick(f.keep.Columns)) }

func (f *filter) Push(b *vec.Batch) error {
	return eval.InParts(b, b.Sel, func(_ int, sel []uint32) error { return f.push(b, sel) })
}

func (f *filter) push(b *vec.Batch, sel []uint32) error {
	sel, err := f.where(b, sel)
	if err != nil || len(sel) == 0 {
		return err
	}
	out := f.keep.View(b)
	if len(sel) < b.N {
		out.Sel = sel
	}
	return f.Next.Push(out)
}

type selection struct {
	Env
	funcs   []eval.Func
	copied  []int // by column: the parent's column that it is, or -1
	renames bool  // every column is one of the parent's
	out     vec.Batch
}

// NewSelect returns an operator that computes the columns of e.Out.
func NewSelect(e Env) (_ Operator, err error) {
	n := len(e.Out)
	s := &selection{Env: e, copied: make([]int, n), renames: true}
	s.out = vec.Batch{Schema: e.Out, Cols: make([]*vec.Vector, n)}
	scope, checked := e.scope(), make([]*expr.Expr, n)
	for _, item := range expr.Expand(e.Op.Parsed().Columns, e.In[0].Names()) {
		i := e.Out.Index(item.Name)
		if i < 0 {
			continue
		}
		if checked[i], err = scope.Check(item.Expr); err != nil {
			return nil, err
		}
		s.copied[i] = -1
		if item.Expr.Op == expr.Column {
			s.copied[i] = e.In[0].Index(item.Expr.Name)
		}
		s.renames = s.renames && s.copied[i] >= 0
	}
	s.funcs, err = e.compiler().CompileAll(checked)
	return s, err
}

func (s *selection) Port(int) Receiver          { return s }
func (s *selection) Advance(t Watermarks) error { return s.Next.Advance(t.Pick(s.copied)) }

func (s *selection) Push(b *vec.Batch) error {
	return eval.InParts(b, b.Sel, func(_ int, sel []uint32) error { return s.push(b, sel) })
}

func (s *selection) push(b *vec.Batch, sel []uint32) error {
	s.out.N, s.out.Sel = b.N, nil
	if s.renames {
		s.out.Sel, sel = sel, nil
	} else if sel != nil {
		s.out.N = len(sel)
	}
	if err := eval.All(s.funcs, b, sel, s.out.Cols); err != nil {
		return err
	}
	return s.Next.Push(&s.out)
}

type union struct {
	Env
	picks      []*vec.Projection
	watermarks []Watermarks
	sent       Watermarks
}

// NewUnion returns an operator that passes on the columns of e.Out from each parent.
func NewUnion(e Env) (Operator, error) {
	u := &union{Env: e, watermarks: make([]Watermarks, len(e.In))}
	for _, in := range e.In {
		p, err := vec.Project(in, e.Out)
		if err != nil {
			return nil, err
		}
		u.picks = append(u.picks, p)
	}
	return u, nil
}

func (u *union) Port(k int) Receiver {
	return Funcs{
		OnPush: func(b *vec.Batch) error { return u.Next.Push(u.picks[k].View(b)) },
		OnAdvance: func(t Watermarks) error {
			u.watermarks[k] = t.Pick(u.picks[k].Columns)
			least := Least(u.watermarks, len(u.Out))
			if least.End == u.sent.End && slices.Equal(least.At, u.sent.At) {
				return nil // Or else each of some stacked diamonds would double the calls.
			}
			u.sent = least
			return u.Next.Advance(least)
		},
	}
}

// Funcs is a Receiver made of two functions, and an Operator with that for its only port.
type Funcs struct {
	OnPush    func(*vec.Batch) error
	OnAdvance func(Watermarks) error
}

// Port returns f.
func (f Funcs) Port(int) Receiver { return f }

// Push calls OnPush.
func (f Funcs) Push(b *vec.Batch) error { return f.OnPush(b) }

// Advance calls OnAdvance.
func (f Funcs) Advance(t Watermarks) error { return f.OnAdvance(t) }
