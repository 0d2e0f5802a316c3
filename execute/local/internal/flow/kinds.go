package flow

import (
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

// kind is how the runner runs one of the graph's operators.
type kind struct {
	// create makes it for one shard of a task.
	create func(f *Flow, t *task, shard int, e op.Env) (op.Operator, error)
	// remedy says how a step that holds rows could do with less memory.
	remedy string
}

// kinds has each operator but the input, by name.
var kinds = map[string]kind{
	"filter":    {create: plain(op.NewFilter)},
	"select":    {create: plain(op.NewSelect)},
	"union":     {create: plain(op.NewUnion)},
	"aggregate": {create: (*Flow).aggregate, remedy: "filter first, group by less, or use approx_ aggregates for distinct counts and medians"},
	"sort":      {create: (*Flow).sort, remedy: "filter first, select fewer columns before it, or give it a limit"},
	"join":      {create: (*Flow).join, remedy: "filter first, put its smaller side on the right, or keep its checkpoint on disk"},
	"custom":    {create: (*Flow).custom},
	"output":    {create: (*Flow).output, remedy: "expect no unique columns, or in a stream give its inputs less delay"},
}

// plain is the create of an operator that needs only its environment.
func plain(create func(op.Env) (op.Operator, error)) func(*Flow, *task, int, op.Env) (op.Operator, error) {
	return func(_ *Flow, _ *task, _ int, e op.Env) (op.Operator, error) { return create(e) }
}

func (f *Flow) aggregate(t *task, _ int, e op.Env) (op.Operator, error) {
	return op.NewAggregate(e, t.step.Op.(graph.Aggregate), t.Part, f.job.Steps[t.step.From[0]].Schema, t.step.Schema)
}

func (f *Flow) sort(t *task, _ int, e op.Env) (op.Operator, error) {
	return op.NewSort(e, t.step.Op.(graph.Sort), t.op.Parsed().Order)
}

func (f *Flow) join(t *task, _ int, e op.Env) (op.Operator, error) {
	declared, side := t.step.Op.(graph.Join), f.tableSide(t)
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

func (f *Flow) custom(t *task, shard int, e op.Env) (op.Operator, error) {
	e.HadEnded = f.hadEnded(t.Step)
	return f.Custom(f.ctx, e, t.step, shard)
}

func (f *Flow) output(t *task, shard int, e op.Env) (op.Operator, error) {
	if t.Part == partition.OrderPart {
		return op.NewSort(e, graph.Sort{}, logic.OutputOrder(f.tallies[t.step.From[0]].op, t.step.Dataset.OrderedBy))
	}
	if shard == 0 {
		f.sinks = append(f.sinks, newSink(f, t, t.step.Op.(graph.Output)))
	}
	return f.sinks[len(f.sinks)-1].writer(e, shard)
}
