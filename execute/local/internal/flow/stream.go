package flow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/source"
)

const (
	pollEvery     = 100 * time.Millisecond
	progressEvery = time.Second
	// grace is how long a cancelled stream may take over its last snapshot.
	grace = 30 * time.Second
	// drainGrace is how long its rows in flight may take before that, if they can be read again.
	drainGrace = 700 * time.Millisecond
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
	f.pool.start(f.workers())
	if err := f.readTables(ctx); err != nil {
		return err
	}
	r := &streamRun{Flow: f, Streaming: c, streams: f.driver.Streams(), committed: -1}
	defer context.AfterFunc(ctx, func() { r.hurry(ctx.Err()) })()
	if err := fault.Guard(r.begin); err != nil {
		return err
	}
	return r.loop(ctx)
}

// streamRun coordinates a stream, while the workers read it.
type streamRun struct {
	*Flow
	Streaming
	streams   []*source.Source
	committed int         // the driver's Changes at the last commit
	sealed    bool        // the last commit was final
	drained   atomic.Bool // no row is in flight, and it is committing
}

// hurry fails a cancelled stream that is slow to stop. It then goes on from its last snapshot, as after a crash.
func (r *streamRun) hurry(cause error) {
	readOnce := func(s *source.Source) bool { return s.Step.IsSource() && s.Step.Dataset.Source.ReadOnce() }
	select {
	case <-time.After(drainGrace):
	case <-r.ctx.Done():
		return
	}
	if !r.drained.Load() && !slices.ContainsFunc(r.streams, readOnce) {
		r.pool.fail(cause)
	}
	select {
	case <-time.After(grace):
		r.pool.fail(errors.New("it was cancelled, and could not take its last snapshot in time"))
	case <-r.ctx.Done():
	}
}

func (r *streamRun) begin() error {
	r.pool.update(func() { r.pool.pick = nil })
	if err := r.restore(); err != nil {
		return err
	}
	for _, s := range r.streams {
		if err := s.Open(r.ctx); err != nil {
			return err
		}
	}
	if err := r.commitAndGoOn(); err != nil {
		return err
	}
	r.Progress(r.status())
	return nil
}

// hadEnded reports whether an earlier run reached the end of all the streams above a step, which has some.
func (f *Flow) hadEnded(step int) bool {
	if f.resumed == nil {
		return false
	}
	streams := f.driver.Feeding(step)
	return len(streams) > 0 && !slices.ContainsFunc(streams, func(s *source.Source) bool { return !f.resumed.Sources[s.Task.Step].Ended })
}

func (f *Flow) callCoordinator() {
	select {
	case f.nudge <- struct{}{}:
	default:
	}
}

func (r *streamRun) pick(worker int) func() error {
	claimed, p := r.driver.ClaimStream(r.streams)
	if p == nil {
		return nil
	}
	s := r.feeders[claimed.Task.Step]
	return func() error {
		raised, err := s.ReadStream(s.ctx, worker, p, s.inlet(worker, p).send)
		if !raised {
			return err
		}
		return r.announce(s)
	}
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
			err = r.driver.Discover(r.ctx)
		case <-poll.C:
			err = r.poll()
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
	return source.Ended(r.streams)
}

func (r *streamRun) commitAndGoOn() error {
	err := r.commit()
	if err == nil {
		r.drained.Store(false)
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
		final, changes = source.Ended(r.streams), r.driver.Changes
		return true
	})
	r.drained.Store(true)
	if err == nil && (changes != r.committed || final && !r.sealed) {
		err = r.publish(final)
		r.committed, r.sealed = changes, final
	}
	if err != nil {
		return cmp.Or(r.pool.failure(), err)
	}
	return nil
}

func (r *streamRun) publish(final bool) error {
	if err := r.advanceContributions(); err != nil {
		return err
	}
	if err := r.verify(final); err != nil {
		return err
	}
	if err := r.Commit(r.ctx, r.save, final); err != nil {
		return err
	}
	return r.driver.Acknowledge()
}

func (r *streamRun) poll() error {
	r.pool.update(func() {
		for _, s := range r.driver.Poll() {
			r.pool.posted = append(r.pool.posted, func() error { return r.announce(r.feeders[s.Task.Step]) })
		}
	})
	if err := r.driver.Discover(r.ctx); err != nil || !r.woken() {
		return err
	}
	return r.commitAndGoOn() // By the next snapshot, the other nodes might have made its new rows late.
}

func (r *streamRun) status() execute.Progress {
	status := r.Status()
	status.Resumed = true // None is asked for before the first commit.
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	status.Bounds = r.driver.Status()
	return status
}
