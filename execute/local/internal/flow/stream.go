package flow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/plan"
)

const (
	pollEvery     = 100 * time.Millisecond
	progressEvery = time.Second
	// grace is how long a cancelled stream may take over its last snapshot.
	grace = 30 * time.Second
)

// Streaming is what a stream needs of its caller.
type Streaming struct {
	// Commit makes the rows written so far visible. No row is in flight. Final means that the inputs have ended.
	// Save returns all else that a restart needs, and need not be called.
	Commit   func(ctx context.Context, save func() (*Saved, error), final bool) error
	Every    time.Duration
	Progress func(execute.Progress)
}

// RunStream reads the static tables, and then the streams until they end or ctx does.
// It commits at the start, at intervals, and at the end. Being cancelled closes no window.
func (f *Flow) RunStream(ctx context.Context, c Streaming) error {
	f.pool.start(f.job.Profile.Parallelism)
	var static, streams []*source
	for _, s := range f.sources {
		if s.streams() {
			streams = append(streams, s)
		} else {
			static = append(static, s)
		}
	}
	if err := f.readToEnd(ctx, static); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			f.pool.fail(errors.New("it was cancelled, and could not take its last snapshot in time"))
		case <-f.ctx.Done():
		}
	})()
	r := &streamRun{Flow: f, Streaming: c, streams: streams, committed: -1}
	if err := fault.Guard(r.begin); err != nil {
		return err
	}
	return r.loop(ctx)
}

// streamRun coordinates a stream, while the workers read it.
type streamRun struct {
	*Flow
	Streaming
	streams   []*source
	committed int  // Flow.changes at the last commit
	sealed    bool // the last commit was final
}

func (r *streamRun) begin() error {
	r.pool.update(func() { r.pool.pick = nil })
	r.findPeers()
	if err := r.restore(); err != nil {
		return err
	}
	for _, s := range r.streams {
		if err := s.timed(s.open); err != nil {
			return err
		}
		if err := s.discover(); err != nil {
			return err
		}
	}
	if err := r.commitAndGoOn(); err != nil {
		return err
	}
	r.Progress(r.status())
	return nil
}

func (r *streamRun) findPeers() {
	for _, state := range r.job.State {
		var peers []*source
		for _, s := range r.streams {
			if feeds := state.Kind == plan.StepState && slices.Contains(r.feeders(state.Step), s); feeds && s.timeAt >= 0 {
				peers = append(peers, s)
			} else if feeds {
				s.peers = []*source{s}
			}
		}
		for _, s := range peers {
			s.peers = append(s.peers, peers...)
		}
	}
}

// feeders returns the sources upstream of a step.
func (f *Flow) feeders(step int) []*source {
	above := dag.Upstream(step, func(i int) []int { return f.job.Steps[i].From })
	return slices.DeleteFunc(slices.Clone(f.sources), func(s *source) bool { return !slices.Contains(above, s.Step) })
}

// hadEnded reports whether an earlier run reached the end of all the streams above a step, which has some.
func (f *Flow) hadEnded(step int) bool {
	if f.resumed == nil {
		return false
	}
	streams := slices.DeleteFunc(f.feeders(step), func(s *source) bool { return !s.streams() })
	return len(streams) > 0 && !slices.ContainsFunc(streams, func(s *source) bool { return !f.resumed.Sources[s.Step].Ended })
}

func (r *streamRun) loop(ctx context.Context) error {
	poll, snapshot, progress := time.NewTicker(pollEvery), time.NewTicker(r.Every), time.NewTicker(progressEvery)
	defer poll.Stop()
	defer snapshot.Stop()
	defer progress.Stop()
	for !r.over() {
		var err error
		select {
		case <-r.ctx.Done():
			return r.pool.await(func() bool { return true })
		case <-ctx.Done():
			return cmp.Or(r.commit(), ctx.Err())
		case <-r.nudge:
			err = r.relist()
		case <-poll.C:
			r.stir()
			err = r.relist()
		case <-progress.C:
			r.Progress(r.status())
		case <-snapshot.C:
			err = r.commitAndGoOn()
			snapshot.Reset(r.Every)
		}
		if err != nil {
			return err
		}
	}
	return r.commit()
}

func (r *streamRun) over() bool {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	return r.allEnded()
}

func (r *streamRun) allEnded() bool {
	return !slices.ContainsFunc(r.streams, func(s *source) bool { return !s.ended })
}

func (r *streamRun) commitAndGoOn() error {
	err := r.commit()
	if err == nil {
		r.pool.update(func() { r.pool.pick = r.pick })
	}
	return err
}

// commit pauses the sources, lets their rows drain, and has the caller commit. They stay
// paused, since rows that are read after the last commit may never come again.
func (r *streamRun) commit() error {
	r.pool.update(func() { r.pool.pick = nil })
	var final bool
	var changes int
	err := r.pool.await(func() bool {
		final, changes = r.allEnded(), r.changes
		return true
	})
	if err == nil && (changes != r.committed || final && !r.sealed) {
		if err = r.verify(final); err == nil {
			err = r.Commit(r.ctx, r.save, final)
		}
		r.committed, r.sealed = changes, final
		if err == nil {
			err = r.acknowledge()
		}
	}
	if err != nil {
		return cmp.Or(r.pool.failure(), err)
	}
	return nil
}

func (r *streamRun) acknowledge() error {
	for _, s := range r.streams {
		for _, p := range s.byName {
			if reader, ok := p.reader.(connect.Acknowledger); ok {
				err := s.timed(func() error {
					reader.Acknowledge(p.reader.Position())
					return nil
				})
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// stir has the quiet partitions asked again, and notes those that have been quiet for too long.
func (r *streamRun) stir() {
	r.pool.update(func() {
		for _, s := range r.streams {
			for _, p := range s.parts {
				p.idle = p.idle || p.quiet && s.Idle > 0 && time.Since(p.active) >= s.Idle
				p.quiet = false
			}
			if announce := s.publish(); announce != nil {
				r.pool.posted = append(r.pool.posted, announce)
			}
		}
	})
}

func (r *streamRun) relist() error {
	for _, s := range r.streams {
		if s.growing { // Only the coordinator changes it.
			if err := s.discover(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *streamRun) status() execute.Progress {
	status := r.Status()
	status.Resumed = true // None is asked for before the first commit.
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	for _, s := range r.streams {
		if s.timeAt < 0 || s.ended {
			continue
		}
		b := execute.Bound{Node: s.step.ID}
		if s.published != op.NoBound {
			b.Time = time.UnixMicro(s.published).UTC()
			b.Lag = time.Since(b.Time)
		}
		if p := s.holder(); p != nil {
			b.HeldBy = p.name
		}
		floor := s.floor()
		for _, p := range s.parts {
			if s.paused(p, floor) {
				b.Paused = append(b.Paused, p.name)
			}
		}
		status.Bounds = append(status.Bounds, b)
	}
	return status
}
