package flow

import (
	"cmp"
	"context"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/source"
)

// orderSources finds, for each source, the joins whose tables should be whole before
// it is read. That only saves holding its rows: any order gives the same result.
func (f *Flow) orderSources() {
	for _, stage := range f.tasks {
		for _, t := range stage {
			if t.unready == 0 {
				continue
			}
			side := f.tableSide(t)
			table := f.driver.Upstream(t.parents[side].Step)
			probe := f.driver.Upstream(t.parents[1-side].Step)
			for _, s := range f.feeders {
				s.feedsTable = s.feedsTable || slices.Contains(table, s.task.Step)
				if slices.Contains(probe, s.task.Step) && !slices.Contains(table, s.task.Step) {
					s.gates = append(s.gates, t)
				}
			}
		}
	}
}

// readTables reads the sources that end, with all the workers sharing their splits, and
// waits until all that follows from their rows is done.
func (f *Flow) readTables(ctx context.Context) error {
	defer f.failWith(ctx)()
	tables := f.driver.Tables()
	for _, s := range tables { // A source that is missing fails the job before the others are read.
		err := s.Open(f.ctx)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
	}
	f.pool.update(func() {
		for _, in := range f.orphans {
			f.pool.posted = append(f.pool.posted, in.ending)
		}
		for _, s := range tables {
			s.Settle()
		}
		f.pool.pick = func(worker int) func() error { return f.pickSplit(tables, worker) }
	})
	return f.pool.await(func() bool { return source.Ended(tables) })
}

func (f *Flow) pickSplit(tables []*source.Source, worker int) func() error {
	var gated *feeder
	for _, table := range tables {
		if table.Ended {
			continue
		}
		s := f.feeders[table.Task.Step]
		if slices.ContainsFunc(s.gates, func(t *task) bool { return t.unready > 0 }) {
			if gated == nil || s.feedsTable && !gated.feedsTable {
				gated = s
			}
		} else if p := s.Claim(worker); p != nil {
			return func() error { return s.ReadTable(s.ctx, worker, p, f.sifted(s, s.inlet(worker, p).send)) }
		}
	}
	if gated != nil && f.pool.idle() { // The sources wait for each other, so a join must hold some rows.
		gated.gates = nil
		return f.pickSplit(tables, worker)
	}
	return nil
}
