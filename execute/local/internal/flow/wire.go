package flow

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

func (f *Flow) wire() error {
	for _, step := range f.job.Steps {
		parsed, err := logic.Parse(step.Op)
		if err != nil {
			return fault.Blame(step, err)
		}
		f.tallies = append(f.tallies, &tally{step: step, op: parsed, retention: parsed.Retention(f.stepAt(step))})
	}
	if err := f.fitBatches(); err != nil {
		return err
	}
	f.driver, f.feeders = f.newDriver(), map[int]*feeder{}
	f.placements = map[int]partition.Placement{}
	for _, p := range f.job.Placements {
		f.placements[p.Step] = p
	}
	missed := f.missed()
	f.tasks = make([][]*task, len(f.job.Stages))
	for i, stage := range f.job.Stages {
		shards := make([]*shard, stage.Shards)
		for n := range shards {
			shards[n] = newShard(&f.pool, f.QueueSize)
		}
		for _, planned := range stage.Tasks {
			t := &task{Task: planned, tally: f.tallies[planned.Step], shards: shards, missed: missed[planned.Step]}
			f.tasks[i] = append(f.tasks[i], t)
			if err := f.wireTask(t); err != nil {
				return fault.Blame(t.step, err)
			}
		}
	}
	f.orderSources()
	return f.prepareScans()
}

func (f *Flow) wireTask(t *task) error {
	t.schema = t.step.Schema
	for range t.shards {
		counts := t.Part == "" || t.Part == partition.MergePart
		out := &outlet{tally: t.tally, pool: &f.pool, counts: counts, timing: !t.step.IsSource(), batchBytes: f.batchBytes}
		t.outlets = append(t.outlets, out)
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
		kind, known := kinds[t.step.Op.Name()]
		if !known {
			return fmt.Errorf("the local runner has no operator %q", t.step.Op.Name())
		}
		e := f.env(t, kind.remedy(f.streams(t)))
		e.In, e.Next = in, t.outlets[shard]
		operator, err := kind.create(f, t, shard, e)
		if err != nil {
			return err
		}
		t.operators = append(t.operators, operator)
	}
	if len(t.From) == 0 {
		f.addFeeder(t)
		return nil
	}
	if err := f.checkSaving(t); err != nil {
		return err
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

// streams reports whether a task's rows never end, so that it cannot spill.
func (f *Flow) streams(t *task) bool { return f.stream && !t.step.Static }

// env returns what is the same for each operator of a task, but for a new account.
func (f *Flow) env(t *task, remedy string) op.Env {
	kind := budget.Spillable
	if f.streams(t) {
		kind = budget.Resident
	}
	return op.Env{
		Op: t.op, Out: t.step.Schema, Stream: f.streams(t), Missed: t.missed,
		BatchRows: f.BatchRows, BatchBytes: f.batchBytes,
		Memory: f.budget.Open(t.step.ID, remedy, kind), Disk: &f.disk, Halt: &f.pool.halt,
		Declared: f.job.Functions, Functions: f.Functions, Aggregates: f.Aggregates,
	}
}

// tableSide returns the side of a join that is to be made a table, or -1 if neither ends.
func (f *Flow) tableSide(t *task) int {
	if f.placements[t.Step].BuildLeft {
		return 0
	}
	for k, p := range slices.Backward(t.step.From) {
		if !f.stream || f.job.Steps[p].Static {
			return k
		}
	}
	return -1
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
	spread := f.placements[t.Step].Spread
	if f.TrustKeys || !opaque(spread) {
		return next, nil
	}
	streaming := f.stream && !f.job.Steps[t.step.From[k]].Static
	if t.owners == nil {
		t.owners = &op.Owners{Sources: spread.Sources, Forgets: f.stream, Reach: t.retention.Span.Microseconds()}
	}
	time := ""
	if streaming && t.retention.Until != nil {
		time = t.retention.Until[k]
	}
	e := f.env(t, "force a shuffle, so that no key need be checked")
	g, err := t.owners.Guard(e, in, spread.Keys[k], time, shard)
	if err != nil {
		return nil, err
	}
	_, lookup := t.operators[shard].(*op.HashJoin)
	g.Next, g.Passing = next, streaming && lookup
	return g, nil
}
