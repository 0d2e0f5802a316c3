package flow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// holders returns the tasks of the steps that have state. A roll-up's partial half comes before its merge.
func (f *Flow) holders() (tasks []*task) {
	for _, stage := range f.tasks {
		for _, t := range stage {
			if f.saves(t) {
				tasks = append(tasks, t)
			}
		}
	}
	return tasks
}

// saves reports whether the plan has a task's state go into snapshots.
func (f *Flow) saves(t *task) bool {
	listed := slices.ContainsFunc(f.job.State, func(s plan.State) bool { return s.Kind == plan.StepState && s.Step == t.Step })
	return listed && (!t.step.IsSink() || t.Part == partition.OrderPart)
}

// checkSaving holds the plan and an operator of a stream to one view, since state that is not saved is lost in silence.
// A custom step is checked when it starts.
func (f *Flow) checkSaving(t *task) error {
	_, custom := t.step.Op.(graph.Custom)
	_, holds := t.operators[0].(op.Stateful)
	if !f.stream || t.step.Static || custom || holds == f.saves(t) {
		return nil
	}
	return fmt.Errorf("whether it has state to save is %t in the runner and %t in the plan (its Retention): compile the pipeline again",
		holds, f.saves(t))
}

func describeOpaque(spread *partition.Spread) string {
	if !opaque(spread) {
		return ""
	}
	return fmt.Sprintf("%s %q %v", spread.Partitioner, spread.Keys, spread.Assignment)
}

// save is called while no worker is busy, and none may be until the rows of what it returns are written.
func (r *streamRun) save() (*Saved, error) {
	sources, err := r.driver.Save()
	if err != nil {
		return nil, err
	}
	saved := &Saved{Sources: sources, Steps: map[int]SavedStep{}}
	for _, t := range r.holders() {
		step := SavedStep{Withhold: t.missed.Time(), Opaque: describeOpaque(r.placements[t.Step].Spread)}
		for shard, operator := range t.operators {
			inside := func(work func() error) error { return t.shards[shard].do(func() error { return t.timed(work) }) }
			if t.Part == partition.PartialPart { // It sends its state on to the merge, so that what is saved does not depend on the strategy.
				if err := inside(operator.(op.Flusher).Flush); err != nil {
					return nil, err
				}
				continue
			}
			holder := operator.(op.Stateful)
			for k := range holder.Tables() {
				export := func(emit func(*vec.Batch) error) error { return inside(func() error { return holder.Export(k, emit) }) }
				step.Tables = append(step.Tables, SavedTable{Parent: k, Shard: shard, Schema: holder.StateSchema(k), export: export})
			}
		}
		saved.Steps[t.Step] = step
	}
	return saved, nil
}

// horizons returns, by step, the latest time that a row which has been read can have when it gets there.
func (f *Flow) horizons() []int64 {
	in, out := make([]int64, len(f.job.Steps)), make([]int64, len(f.job.Steps))
	for s, step := range f.job.Steps {
		in[s] = op.NoWatermark
		if saved, ok := f.resumed.Sources[s]; ok {
			in[s] = saved.Newest
		}
		for _, p := range step.From {
			in[s] = max(in[s], out[p])
		}
		out[s] = in[s]
		if in[s] != op.NoWatermark {
			out[s] += f.tallies[s].retention.Span.Microseconds()
		}
	}
	return in
}

// missed returns each step's [op.Env.Missed].
func (f *Flow) missed() []*op.Horizon {
	missed := make([]*op.Horizon, len(f.job.Steps))
	if f.resumed == nil {
		return missed
	}
	times := slices.Repeat([]int64{op.NoWatermark}, len(f.job.Steps))
	for s, step := range f.resumed.Steps {
		times[s] = step.Withhold
	}
	horizons := f.horizons()
	for _, s := range f.resumed.Lost {
		times[s] = horizons[s]
	}
	for s, step := range f.job.Steps {
		var parents []*op.Horizon
		for _, p := range step.From {
			parents = append(parents, missed[p])
		}
		missed[s] = op.NewHorizon(times[s], f.tallies[s].retention.Span.Microseconds(), parents)
	}
	return missed
}

// restore is called before any stream is read.
func (r *streamRun) restore() error {
	if r.resumed == nil {
		return nil
	}
	horizons := r.horizons()
	for _, t := range r.holders() {
		step := r.resumed.Steps[t.Step]
		for i := 0; i < len(step.Tables) && t.Part != partition.PartialPart; i++ {
			if err := t.timed(func() error { return r.restoreTable(t, step, step.Tables[i], horizons[t.Step]) }); err != nil {
				return execute.Permanent(err)
			}
		}
	}
	for _, s := range r.streams {
		if s.Watermark != op.NoWatermark {
			r.pool.post(func() error { return r.announce(r.feeders[s.Task.Step]) })
		}
	}
	return nil
}

func (r *streamRun) restoreTable(t *task, step SavedStep, table SavedTable, horizon int64) error {
	if len(table.batches) == 0 {
		return nil
	}
	schema := t.operators[0].(op.Stateful).StateSchema(table.Parent)
	columns, err := vec.Project(table.Schema, schema)
	if err != nil {
		return fmt.Errorf("its saved state does not fit it: %w", err)
	}
	place, err := r.placement(t, step, table, schema)
	if err != nil {
		return err
	}
	var sels [][]uint32
	stored := vec.NewBatch(table.Schema)
	for _, encoded := range table.batches {
		if _, err = stored.Decode(encoded); err != nil {
			return err
		}
		b := columns.View(stored)
		sels = b.Split(sels, len(t.shards), place(b))
		for shard, sel := range sels {
			if len(sel) > 0 {
				err = errors.Join(err, t.operators[shard].(op.Stateful).Import(table.Parent, b.Only(sel)))
			}
		}
		if err == nil && t.owners != nil {
			var key *vec.Projection
			if key, err = vec.Pick(schema, r.placements[t.Step].Spread.Keys[table.Parent]); err == nil {
				err = t.owners.Claim(table.Shard, key.View(b), func(int) int64 { return horizon })
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// placement returns what finds the shard that now has the key of each saved row.
func (r *streamRun) placement(t *task, step SavedStep, table SavedTable, schema graph.Schema) (func(*vec.Batch) []uint32, error) {
	spread := r.placements[t.Step].Spread
	all := func(shard int) func(*vec.Batch) []uint32 {
		return func(b *vec.Batch) []uint32 { return slices.Repeat([]uint32{uint32(shard)}, b.N) }
	}
	switch {
	case len(t.shards) == 1:
		return all(0), nil
	case opaque(spread) && describeOpaque(spread) == step.Opaque:
		return all(table.Shard), nil
	case opaque(spread):
		return nil, fmt.Errorf("it is now local by the opaque partitioner %q, and nothing can tell which partition each key of its saved state belongs to; "+
			"force another strategy on it, or replay the job", spread.Partitioner)
	case spread.Partitioner == "":
		key, err := vec.Pick(schema, spread.Keys[table.Parent])
		return func(b *vec.Batch) []uint32 {
			return keys.Shares(nil, r.hasher.Hash(nil, key.View(b).Cols, b.N), len(t.shards))
		}, err
	}
	keyed := partition.Source{Key: spread.Keys[table.Parent], Partitioner: spread.Partitioner, Partitions: spread.Partitions}
	placer, err := keys.NewPlacer(schema, keyed)
	return func(b *vec.Batch) []uint32 {
		places := placer.Place(b)
		for i, place := range places {
			// A key that is now another duplicate's can get no more rows here, so any shard will do.
			places[i] = uint32(max(slices.IndexFunc(spread.Assignment, func(r partition.Range) bool { return int(place) < r.End }), 0))
		}
		return places
	}, err
}
