package op

import (
	"fmt"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/agg"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// windowCall is one function of an over node.
type windowCall struct {
	operator.WindowCall
	column int   // of the result
	args   []int // among the arguments of all the calls
	result *vec.Vector

	method          method
	agg.Accumulator // of an aggregate
	dense           []*vec.Vector
}

// method is how an aggregate finds the value of each frame.
type method uint8

const (
	byAbsorbing method = iota + 1 // slots, as [frames] says
	byGrowing                     // one state, which takes a group's rows as they come
	byRereading                   // one state, which takes all the frame's rows each time
)

// arguments computes those of all the calls, as the columns of one batch.
type arguments struct {
	schema graph.Schema
	funcs  []eval.Func
	part   []*vec.Vector
	values *vec.Batch
}

// newWindowCalls prepares the functions that e.Out has. Grows means that no row ever leaves a frame.
func newWindowCalls(e Env, grows, ordered bool) (calls []*windowCall, args *arguments, err error) {
	checked, err := e.Op.Parsed().WindowCalls(e.scope(), operator.Among(e.Out.Names()))
	if err != nil {
		return nil, nil, err
	}
	args = &arguments{}
	var exprs []*expr.Expr
	for _, one := range checked {
		call := &windowCall{WindowCall: one, column: e.Out.Index(one.Name), result: vec.New(one.Type)}
		for i, arg := range one.Args {
			call.args, call.dense = append(call.args, len(exprs)), append(call.dense, vec.New(arg.Type))
			args.schema = append(args.schema, graph.Column{Name: savedName(fmt.Sprint(i), one.Name), Type: graph.Type(arg.Type)})
			exprs = append(exprs, arg)
		}
		calls = append(calls, call)
		if one.Aggregate == nil {
			continue
		}
		if call.Accumulator, err = agg.New(one.Aggregate, e.Aggregates); err != nil {
			return nil, nil, err
		}
		_, absorbs := call.Accumulator.(agg.Absorber)
		switch finishesOnce := one.Aggregate.Host && ordered; {
		case absorbs:
			call.method = byAbsorbing
		case grows && !e.Stream && !finishesOnce:
			call.method = byGrowing
		default:
			call.method = byRereading
		}
	}
	args.part, args.values = make([]*vec.Vector, len(exprs)), vec.NewBatch(args.schema)
	args.funcs, err = e.compiler().CompileAll(exprs)
	return calls, args, err
}

// of returns the arguments of all the rows of a batch. They last until the next call.
func (a *arguments) of(rows *vec.Batch) (*vec.Batch, error) {
	a.values.Reset()
	a.values.N = rows.N
	return a.values, eval.InParts(rows, nil, func(_ int, sel []uint32) error {
		err := eval.All(a.funcs, rows, sel, a.part)
		for c := 0; err == nil && c < len(a.part); c++ {
			a.values.Cols[c].Append(a.part[c], nil)
		}
		return err
	})
}

// update adds to some states the rows of args that count.
func (c *windowCall) update(states []uint32, args *vec.Batch) error {
	for i, column := range c.args {
		c.dense[i].Gather(args.Cols[column], args.Sel)
	}
	return c.Update(states, c.dense)
}

// compute sets the result for the first n rows of args, after a pass over them.
func (c *windowCall) compute(f *frames, args *vec.Batch, n int, marks *rowMarks) error {
	c.result.Reset()
	switch {
	case c.Aggregate != nil:
		return c.aggregate(f, args, n, marks)
	case c.Func == expr.Lag:
		for _, earlier := range f.sweep.earlier {
			if at := len(earlier) - 1 - c.Offset; at >= 0 {
				c.result.AppendRow(f.past.Cols[c.args[0]], int(earlier[at]))
			} else {
				c.result.AppendNull()
			}
		}
	case c.Func == expr.Lead:
		c.lead(args.Cols[c.args[0]], n, marks.endsGroup)
	default:
		counts := map[string][]int64{expr.RowNumber: f.sweep.numbers, expr.Rank: f.sweep.ranks, expr.DenseRank: f.sweep.denseRank}
		c.result.Ints = append(c.result.Ints, counts[c.Func]...)
	}
	return nil
}

func (c *windowCall) lead(values *vec.Vector, n int, endsGroup []bool) {
	last := -1 // the last row that is seen of the group
	for i := range n {
		for last < i || !endsGroup[last] {
			last++
		}
		if i+c.Offset <= last {
			c.result.AppendRow(values, i+c.Offset)
		} else {
			c.result.AppendNull()
		}
	}
}

// aggregate finds each whole frame's value once, and gives it to the rows that share it. Those of one that is not whole get NULL.
func (c *windowCall) aggregate(f *frames, args *vec.Batch, n int, marks *rowMarks) (err error) {
	values := vec.New(c.Type)
	values.Reserve(len(f.sweep.results))
	switch c.method {
	case byAbsorbing:
		c.Grow(int(f.slots))
		c.Accumulator.(agg.Absorber).Absorb(f.sweep.into, f.sweep.from)
		err = c.Finish(f.sweep.results, values)
	case byGrowing:
		err = c.grow(f, args, n, marks, values)
	default:
		for i := 0; err == nil && i < len(f.sweep.members); i++ {
			c.Reset()
			err = c.take(f, f.past, f.sweep.members[i], values)
		}
	}
	if err != nil {
		return err
	}
	if !marks.endsFrame[n-1] {
		values.AppendNull()
	}
	c.result.GatherCoded(values, values.AsDictionary(), f.sweep.frameOf)
	return nil
}

func (c *windowCall) grow(f *frames, args *vec.Batch, n int, marks *rowMarks, values *vec.Vector) error {
	var rows []uint32
	for i := range n {
		if f.sweep.numbers[i] == 1 {
			c.Reset()
		}
		rows = append(rows, uint32(i))
		if !marks.endsFrame[i] {
			continue
		}
		if err := c.take(f, args, rows, values); err != nil {
			return err
		}
		rows = rows[:0]
	}
	return c.take(f, args, rows, nil)
}

// take adds some rows to its one state. Unless values is nil, it then appends the result to them.
func (c *windowCall) take(f *frames, args *vec.Batch, rows []uint32, values *vec.Vector) error {
	c.Grow(1)
	err := f.inBatches(rows, func(some []uint32) error { return c.update(make([]uint32, len(some)), args.Only(some)) })
	if err != nil || values == nil {
		return err
	}
	return c.Finish([]uint32{0}, values)
}
