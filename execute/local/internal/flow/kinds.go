package flow

import (
	"cmp"

	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

// kind is how the runner runs one of the graph's operators.
type kind struct {
	// create makes it for one shard of a task.
	create func(f *Flow, t *task, shard int, e op.Env) (op.Operator, error)
	// inBatch and inStream say how a step could do with less memory. In a batch job that concerns only what it cannot spill.
	inBatch, inStream string
}

func (k kind) remedy(stream bool) string {
	if stream {
		return cmp.Or(k.inStream, k.inBatch)
	}
	return k.inBatch
}

const (
	shorterText = "compute shorter text, or less of it in one step"
	shorterRows = "select fewer or shorter columns before it"
)

// kinds has each operator but the input, by name.
var kinds = map[string]kind{
	"filter": {create: plain(op.NewFilter), inBatch: shorterText},
	"select": {create: plain(op.NewSelect), inBatch: shorterText},
	"union":  {create: plain(op.NewUnion), inBatch: shorterRows},
	"custom": {create: (*Flow).custom, inBatch: shorterRows},
	"aggregate": {
		create:   (*Flow).aggregate,
		inBatch:  "filter first, or use approx_ aggregates for distinct counts and medians, since one of its groups is too large",
		inStream: "filter first, group by less, shorten its windows or its inputs' delay, or use approx_ for distinct counts and medians",
	},
	"sort": {
		create:   (*Flow).sort,
		inBatch:  shorterRows,
		inStream: "filter first, select fewer columns before it, or give its inputs less delay",
	},
	"explode": {create: (*Flow).explode, inBatch: shorterRows},
	"over": {
		create:   (*Flow).over,
		inBatch:  "shorten its frame or its offsets, or use smaller groups for distinct counts, medians and lists",
		inStream: "filter first, select fewer columns before it, or shorten its frame, its gap or its inputs' delay",
	},
	"join": {
		create:   (*Flow).join,
		inBatch:  "keep its checkpoint on disk, or " + shorterRows,
		inStream: "filter first, select fewer columns before it, or shorten its span or its inputs' delay",
	},
	"output": {
		create:   (*Flow).output,
		inBatch:  "write shorter rows, or fewer outputs and partitions in one job",
		inStream: "expect no unique columns, or give its inputs less delay",
	},
}

// plain is the create of an operator that needs only its environment.
func plain(create func(op.Env) (op.Operator, error)) func(*Flow, *task, int, op.Env) (op.Operator, error) {
	return func(_ *Flow, _ *task, _ int, e op.Env) (op.Operator, error) { return create(e) }
}

func (f *Flow) aggregate(t *task, _ int, e op.Env) (op.Operator, error) {
	return op.NewAggregate(e, t.step.Op.(graph.Aggregate), t.Part, f.job.Steps[t.step.From[0]].Schema, t.step.Schema)
}

func (f *Flow) sort(t *task, _ int, e op.Env) (op.Operator, error) {
	return op.NewSort(e, t.step.Op.(graph.Sort), t.op.Parsed().Order, t.Part)
}

func (f *Flow) explode(t *task, _ int, e op.Env) (op.Operator, error) {
	return op.NewExplode(e, t.step.Op.(graph.Explode)), nil
}

func (f *Flow) over(t *task, _ int, e op.Env) (op.Operator, error) {
	return op.NewOver(e, t.step.Op.(graph.Over))
}

func (f *Flow) join(t *task, _ int, e op.Env) (op.Operator, error) {
	declared, side := t.step.Op.(graph.Join), f.tableSide(t)
	if side < 0 {
		return op.NewStreamJoin(e, declared)
	}
	join, err := op.NewHashJoin(e, declared, side, f.storage(t.Step, 1-side))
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
		return op.NewSort(e, graph.Sort{}, logic.OutputOrder(f.tallies[t.step.From[0]].op, t.step.Dataset.OrderedBy), t.Part)
	}
	if shard == 0 {
		f.sinks = append(f.sinks, newSink(f, t, t.step.Op.(graph.Output)))
	}
	return f.sinks[len(f.sinks)-1].writer(e, shard)
}
