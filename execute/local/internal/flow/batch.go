package flow

import (
	"cmp"
	"context"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
)

// orderSources finds, for each source, the joins whose tables should be whole before
// it is read. That only saves holding its rows: any order gives the same result.
func (f *Flow) orderSources() {
	above := func(t *task) map[*task]bool {
		seen := map[*task]bool{t: true}
		for queue := []*task{t}; len(queue) > 0; queue = queue[1:] {
			for _, p := range queue[0].parents {
				if !seen[p] {
					seen[p], queue = true, append(queue, p)
				}
			}
		}
		return seen
	}
	for _, stage := range f.tasks {
		for _, t := range stage {
			if t.unready == 0 {
				continue
			}
			side := f.tableSide(t)
			table, probe := above(t.parents[side]), above(t.parents[1-side])
			for _, s := range f.sources {
				s.feedsTable = s.feedsTable || table[s.task]
				if probe[s.task] && !table[s.task] {
					s.gates = append(s.gates, t)
				}
			}
		}
	}
}

// readToEnd reads sources that end, with all the workers sharing their splits, and
// waits until all that follows from their rows is done.
func (f *Flow) readToEnd(ctx context.Context, sources []*source) error {
	defer context.AfterFunc(ctx, func() { f.pool.fail(ctx.Err()) })()
	for _, s := range sources { // A source that is missing fails the job before the others are read.
		err := s.timed(func() (err error) {
			if err = s.open(); err == nil {
				s.parts, _, err = s.list()
			}
			return err
		})
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		for _, p := range s.parts {
			s.byName[p.name] = p
		}
	}
	f.pool.update(func() {
		for _, in := range f.orphans {
			f.pool.posted = append(f.pool.posted, in.ending)
		}
		for _, s := range sources {
			s.finish()
		}
		f.pool.pick = func(worker int) func() error { return f.pickSplit(sources, worker) }
	})
	return f.pool.await(func() bool { return !slices.ContainsFunc(sources, func(s *source) bool { return !s.ended }) })
}

func (f *Flow) pickSplit(sources []*source, worker int) func() error {
	var gated *source
	for _, s := range sources {
		if s.ended {
			continue
		}
		if slices.ContainsFunc(s.gates, func(t *task) bool { return t.unready > 0 }) {
			if gated == nil || s.feedsTable && !gated.feedsTable {
				gated = s
			}
		} else if p := s.unclaimed(worker); p != nil {
			p.claimed = true
			return func() error { return s.readSplit(worker, p) }
		}
	}
	if gated != nil && f.pool.idle() { // The sources wait for each other, so a join must hold some rows.
		gated.gates = nil
		return f.pickSplit(sources, worker)
	}
	return nil
}

// unclaimed returns a partition for a worker: the first of its own shard's, if there is one.
func (s *source) unclaimed(worker int) (found *part) {
	for _, p := range s.parts {
		switch {
		case p.claimed || p.finished:
		case p.shard < 0 || p.shard == worker%len(s.inlets):
			return p
		case found == nil:
			found = p
		}
	}
	return found
}

// next opens a claimed partition if need be, and takes its next split.
func (s *source) next(p *part) (split connect.Split, finished bool, err error) {
	err = s.timed(func() (err error) {
		if p.reader == nil {
			if p.reader, err = s.input.Read(s.flow.ctx, p.name, nil); err != nil {
				p.reader = nil
				return err
			}
		}
		split, finished, err = connections.NextSplit(s.flow.ctx, p.reader, s.streams())
		return err
	})
	return split, finished, err
}

// readSplit takes a split, frees its partition for other workers, and reads it.
func (s *source) readSplit(worker int, p *part) error {
	split, finished, err := s.next(p)
	if err != nil {
		return err
	}
	s.flow.pool.update(func() { p.claimed, p.finished, p.reading = false, finished, p.reading+1 })
	if split != nil {
		if err := s.pump(worker, p, split, nil); err != nil {
			return err
		}
	}
	retired := false
	s.flow.pool.update(func() {
		p.reading--
		retired = s.retire(p)
		s.finish()
	})
	if retired {
		return s.timed(p.closeReader)
	}
	return nil
}
