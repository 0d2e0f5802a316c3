package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/agg"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// calls is the functions of an aggregate, with their states for numbered groups.
type calls struct {
	list   []call
	states graph.Schema // only the functions' columns
	reads  []int        // the columns of the rows that their arguments read
	// plain means that every state has a fixed size.
	plain   bool
	scratch *vec.Batch
}

type call struct {
	agg.Accumulator
	funcs      []eval.Func
	args       []*vec.Vector
	first, end int // its columns among the states
}

// newCalls prepares the functions of an aggregate that give the columns of final.
// It returns them with the schema in which whole groups are exported.
func newCalls(e Env, declared graph.Aggregate, rows, final graph.Schema) (*calls, graph.Schema, error) {
	e.In = []graph.Schema{rows}
	checked, err := e.Op.Parsed().Calls(e.scope(), declared.Phase == graph.Merge, func(name string) bool { return final.Index(name) >= 0 })
	if err != nil {
		return nil, nil, err
	}
	whole := *e.Op.Strategies(logic.Step{In: e.In, Out: final, Scope: e.scope()}).States
	lead := len(declared.By)
	if declared.Window != nil {
		lead += 2
	}
	c := &calls{states: whole[lead:], plain: true}
	first := 0
	var read []string
	for _, one := range checked {
		f, width := call{first: first}, len(one.State)
		switch declared.Phase {
		case graph.Merge:
			check := func(types []value.Type) (*expr.Aggregate, error) { return e.scope().CheckMerge(one.Parsed, types) }
			f.Accumulator, width = agg.NewMerge(check, value.Type(final[final.Index(one.Name)].Type), e.Aggregates), 1
			one.Args = []*expr.Expr{{Op: expr.Column, Name: one.Name, Type: value.Of(value.String)}}
		case graph.Partial:
			f.Accumulator, err = agg.NewPartial(one.Aggregate, e.Aggregates)
		default:
			f.Accumulator, err = agg.New(one.Aggregate, e.Aggregates)
		}
		if err == nil {
			f.funcs, err = e.compiler().CompileAll(one.Args)
		}
		if err != nil {
			return nil, nil, err
		}
		for _, arg := range one.Args {
			read = arg.Columns(read)
		}
		first += width
		f.args, f.end = make([]*vec.Vector, len(f.funcs)), first
		c.list = append(c.list, f)
	}
	for _, column := range c.states {
		c.plain = c.plain && column.Type != graph.String()
	}
	for _, name := range read {
		c.reads = append(c.reads, rows.Index(name))
	}
	c.scratch = vec.NewBatch(c.states)
	return c, whole, nil
}

func (c *calls) reset() {
	for _, f := range c.list {
		f.Reset()
	}
}

func (c *calls) size() (bytes int) {
	for _, f := range c.list {
		bytes += f.Size()
	}
	return bytes
}

// update adds the rows of b that sel lists to their groups, of which there are n.
func (c *calls) update(n int, groups []uint32, b *vec.Batch, sel []uint32) error {
	for _, f := range c.list {
		f.Grow(n)
		if err := eval.All(f.funcs, b, sel, f.args); err != nil {
			return err
		}
		if err := f.Update(groups, f.args); err != nil {
			return err
		}
	}
	return nil
}

// merge adds states to their groups, of which there are n.
func (c *calls) merge(n int, groups []uint32, states []*vec.Vector) error {
	for _, f := range c.list {
		f.Grow(n)
		if err := f.Merge(groups, states[f.first:f.end]); err != nil {
			return err
		}
	}
	return nil
}

func (c *calls) export(groups []uint32, states []*vec.Vector) error {
	for _, f := range c.list {
		if err := f.Export(groups, states[f.first:f.end]); err != nil {
			return err
		}
	}
	return nil
}

// combine adds the states of some of its n groups to others.
func (c *calls) combine(n int, from, into []uint32) error {
	c.scratch.Reset()
	if err := c.export(from, c.scratch.Cols); err != nil {
		return err
	}
	return c.merge(n, into, c.scratch.Cols)
}

func (c *calls) finish(n int, groups []uint32, out []*vec.Vector) error {
	for i, f := range c.list {
		f.Grow(n)
		if err := f.Finish(groups, out[i]); err != nil {
			return err
		}
	}
	return nil
}
