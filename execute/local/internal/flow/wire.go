package flow

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

func (f *Flow) wire() error {
	withhold := f.withholdings()
	f.tasks = make([][]*task, len(f.job.Stages))
	for i, stage := range f.job.Stages {
		shards := make([]*shard, stage.Shards)
		for n := range shards {
			shards[n] = newShard(&f.pool, f.QueueSize)
		}
		for _, planned := range stage.Tasks {
			t := &task{Task: planned, tally: f.tallies[planned.Step], shards: shards, withhold: withhold[planned.Step]}
			f.tasks[i] = append(f.tasks[i], t)
			if err := f.wireTask(t); err != nil {
				return fault.Blame(t.step, err)
			}
		}
	}
	f.orderSources()
	return nil
}

func (f *Flow) wireTask(t *task) error {
	t.schema = t.step.Schema
	for range t.shards {
		counts := t.Part == "" || t.Part == partition.MergePart
		t.outlets = append(t.outlets, &outlet{tally: t.tally, pool: &f.pool, counts: counts, timing: !t.step.IsSource()})
	}
	in := make([]graph.Schema, len(t.From))
	for k, link := range t.From {
		t.parents = append(t.parents, f.tasks[link.Stage][link.Task])
		in[k] = t.parents[k].schema
		if link.Exchange != nil {
			in[k] = link.Exchange.Schema
		}
	}
	for shard := 0; shard < len(t.shards) && !t.step.IsSource(); shard++ {
		operator, err := f.operator(t, shard, op.Env{
			In: in, Out: t.step.Schema, Next: t.outlets[shard], Stream: f.stream && !t.step.Static, BatchRows: f.BatchRows,
			Memory: &op.Account{Budget: &f.budget}, Withhold: t.withhold, Declared: f.job.Functions, Functions: f.Functions, Aggregates: f.Aggregates,
		})
		if err != nil {
			return err
		}
		t.operators = append(t.operators, operator)
	}
	if len(t.From) == 0 {
		f.addSource(t)
		return nil
	}
	if states, ok := t.operators[0].(interface{ StateSchema(int) graph.Schema }); ok && t.Part == partition.PartialPart {
		t.schema = states.StateSchema(0)
	}
	for k := range t.From {
		if err := f.link(t, k, in[k]); err != nil {
			return err
		}
	}
	return nil
}

func (f *Flow) operator(t *task, shard int, e op.Env) (op.Operator, error) {
	switch declared := t.step.Op.(type) {
	case graph.Filter:
		return op.NewFilter(e, declared)
	case graph.Select:
		return op.NewSelect(e, declared)
	case graph.Union:
		return op.NewUnion(e)
	case graph.Aggregate:
		return op.NewAggregate(e, declared, t.Part, f.job.Steps[t.step.From[0]].Schema, t.step.Schema)
	case graph.Sort:
		return op.NewSort(e, declared)
	case graph.Join:
		return f.join(t, declared, e)
	case graph.Custom:
		e.HadEnded = f.hadEnded(t.Step)
		return f.Custom(f.ctx, e, t.step, shard)
	case graph.Output:
		if t.Part == partition.OrderPart {
			sort, _ := logic.OutputOrder(f.job.Steps[t.step.From[0]].Op, t.step.Dataset.OrderedBy)
			return op.NewSort(e, sort)
		}
		if shard == 0 {
			f.sinks = append(f.sinks, newSink(f, t, declared))
		}
		return f.sinks[len(f.sinks)-1].writer(e, shard)
	}
	return nil, fmt.Errorf("the local runner has no %s", t.step.Op.Name())
}

// tableSide returns the side of a join that ends, and so can be made a table, or -1.
func (f *Flow) tableSide(t *task) int {
	for k, p := range slices.Backward(t.step.From) {
		if !f.stream || f.job.Steps[p].Static {
			return k
		}
	}
	return -1
}

func (f *Flow) join(t *task, declared graph.Join, e op.Env) (op.Operator, error) {
	side := f.tableSide(t)
	if side < 0 {
		return op.NewStreamJoin(e, declared)
	}
	join, err := op.NewHashJoin(e, declared, side, op.Spill{Storage: f.storage(t.Step, 1-side), Create: f.Scratch})
	if err != nil {
		return nil, err
	}
	t.unready++
	join.OnReady = func() { f.pool.update(func() { t.unready-- }) }
	return join, nil
}

// link connects a task to its k'th parent, whose rows come with the schema in.
func (f *Flow) link(t *task, k int, in graph.Schema) error {
	from, e := t.parents[k], t.From[k].Exchange
	if e != nil && e.Route == partition.ToAll {
		return f.broadcast(from, t, e)
	}
	ports := make([]op.Receiver, len(t.shards))
	for shard, operator := range t.operators {
		receiver, err := f.guard(t, k, shard, in, operator.Port(k))
		if err != nil {
			return err
		}
		ports[shard] = (port{t.tally, receiver})
		if e == nil {
			from.outlets[shard].readers = append(from.outlets[shard].readers, ports[shard])
		}
	}
	if e == nil {
		return nil
	}
	return f.exchange(from, t, e, ports)
}

func opaque(spread *partition.Spread) bool {
	return spread != nil && spread.Partitioner != "" && partitioner.Named(spread.Partitioner) == nil
}

// guard puts the check of an opaque key before a port, if the step rests on one.
func (f *Flow) guard(t *task, k, shard int, in graph.Schema, next op.Receiver) (op.Receiver, error) {
	spread := f.spread(t.Step)
	if f.TrustKeys || !opaque(spread) {
		return next, nil
	}
	streaming := f.stream && !f.job.Steps[t.step.From[k]].Static
	if t.owners == nil {
		t.owners = &op.Owners{Sources: spread.Sources, Forgets: f.stream, Reach: reach(t.step.Op)}
	}
	time := ""
	if streaming {
		time = waitsOn(t.step.Op, k)
	}
	g, err := t.owners.Guard(in, spread.Keys[k], time, shard, &op.Account{Budget: &f.budget})
	if err != nil {
		return nil, err
	}
	_, lookup := t.operators[shard].(*op.HashJoin)
	g.Next, g.Passing = next, streaming && lookup
	return g, nil
}

// waitsOn returns the column of a stream by whose bound a step frees its state, or "".
func waitsOn(declared graph.Op, k int) string {
	switch declared := declared.(type) {
	case graph.Aggregate:
		if declared.Phase != graph.Merge {
			return declared.Window.Column
		} else if declared.Window.Gap > 0 {
			return graph.WindowStart
		}
		return graph.WindowEnd
	case graph.Join:
		if w := declared.Within; w != nil {
			return [...]string{w.Left, w.Right}[k]
		}
	case graph.Sort:
		if slices.Contains(declared.Per, graph.WindowEnd) {
			return graph.WindowEnd
		}
		first, _ := expr.ParseOrder(declared.Order[0])
		return first.Column
	}
	return ""
}

// reach returns how long after a row's time a step may still hold it, in microseconds.
func reach(declared graph.Op) int64 {
	const clockChange = 3600e6
	switch declared := declared.(type) {
	case graph.Aggregate:
		if w := declared.Window; w != nil && w.Zone != "" {
			return w.Size.Microseconds() + clockChange
		} else if w != nil {
			return (w.Size + w.Gap).Microseconds()
		}
	case graph.Join:
		if declared.Within != nil {
			return declared.Within.Span.Microseconds()
		}
	}
	return 0
}
