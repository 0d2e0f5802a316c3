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
	groups  int // the most that there have been
	scratch *vec.Batch

	texts textArguments
	rows  graph.Schema // that update takes: the parent's, and the columns of texts
}

type call struct {
	agg.Accumulator
	create     func() (agg.Accumulator, error)
	funcs      []eval.Func
	args       []*vec.Vector
	first, end int // its columns among the states
}

// newCalls prepares the functions of an aggregate that give the columns of final.
// It returns them with the schema in which whole groups are exported.
func newCalls(e Env, declared graph.Aggregate, rows, final graph.Schema) (*calls, graph.Schema, error) {
	e.In = []graph.Schema{rows}
	checked, err := e.Op.Parsed().Calls(e.scope(), logic.TakesStates(declared), func(name string) bool { return final.Index(name) >= 0 })
	if err != nil {
		return nil, nil, err
	}
	whole := *e.Op.Strategies(logic.Step{In: e.In, Out: final, Scope: e.scope()}).States
	lead := len(declared.By)
	if declared.Window != nil {
		lead += 2
	}
	c := &calls{states: whole[lead:], plain: true, rows: rows}
	first := 0
	var read []string
	for _, one := range checked {
		if !logic.TakesStates(declared) {
			c.texts.hoist(one.Args, &c.rows)
		}
	}
	if err := c.texts.prepare(e, c.rows); err != nil {
		return nil, nil, err
	}
	e.In = []graph.Schema{c.rows}
	compiler := e.compiler().Sharing() // Each call is done with its arguments before the next computes its own.
	for _, one := range checked {
		f, width := call{first: first}, len(one.State)
		check := func(types []value.Type) (*expr.Aggregate, error) { return e.scope().CheckMerge(one.Parsed, types) }
		if logic.TakesStates(declared) {
			width, one.Args = 1, []*expr.Expr{{Op: expr.Column, Name: one.Name, Type: value.Of(value.String)}}
		}
		switch declared.Phase {
		case graph.Merge:
			result := value.Type(final[final.Index(one.Name)].Type)
			f.create = func() (agg.Accumulator, error) { return agg.NewMerge(check, result, e.Aggregates), nil }
		case graph.Combine:
			f.create = func() (agg.Accumulator, error) { return agg.NewCombine(check, e.Aggregates), nil }
		case graph.Partial:
			f.create = func() (agg.Accumulator, error) { return agg.NewPartial(one.Aggregate, e.Aggregates) }
		default:
			f.create = func() (agg.Accumulator, error) { return agg.New(one.Aggregate, e.Aggregates) }
		}
		if f.funcs, err = compiler.CompileAll(one.Args); err != nil {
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
		c.reads = append(c.reads, c.rows.Index(name))
	}
	c.scratch = vec.NewBatch(c.states)
	return c, whole, c.renew()
}

// renew is reset, but frees the memory too.
func (c *calls) renew() (err error) {
	c.groups = 0
	for i := 0; err == nil && i < len(c.list); i++ {
		c.list[i].Accumulator, err = c.list[i].create()
	}
	return err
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
	c.groups = max(c.groups, n)
	for _, f := range c.list {
		f.Grow(n)
		err := eval.InParts(b, sel, func(first int, part []uint32) error {
			if err := eval.All(f.funcs, b, part, f.args); err != nil {
				return err
			}
			if part == nil {
				return f.Update(groups, f.args)
			}
			return f.Update(groups[first:][:len(part)], f.args)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// merge adds states to their groups, of which there are n.
func (c *calls) merge(n int, groups []uint32, states []*vec.Vector) error {
	c.groups = max(c.groups, n)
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
