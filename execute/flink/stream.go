package flink

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
)

const (
	// mostUnread is how many files of a source may wait for Flink.
	mostUnread = 4
	// sourcesEvery is how often quiet partitions are asked again, and growing sources for new ones.
	sourcesEvery = 100 * time.Millisecond
	// tableFileBytes is about how much of a static table goes in one file.
	tableFileBytes = 1 << 20
)

// stream runs a job in rounds: send rows, wait until Flink has read them, have it take a
// snapshot, and commit its rows together with that snapshot and the sources' positions.
type stream struct {
	execute.Request
	run    *enginehost.Run
	remote *remote
	every  time.Duration
	state  *state
	driver *source.Driver
	feeds  map[*source.Source]*feed // of the streams
	polled time.Time
}

func (s *stream) rows() string      { return path.Join(s.run.Work, "rows") }
func (s *stream) snapshots() string { return path.Join(s.run.Work, "state") }

// results is the folder in which Flink writes an output's rows.
func (s *stream) results(out *enginehost.Output) string {
	return path.Join(s.rows(), sqlgen.Out(out.Step))
}

// start opens the sources and submits the job.
func (s *stream) start(ctx context.Context, settings map[string]string) error {
	script, err := sqlgen.Flink(s.Job, s.run.Path(s.rows()))
	if err = errors.Join(err, s.sweep()); err != nil {
		return err
	}
	for _, out := range s.run.Outputs {
		if err := s.run.Dir.MkdirAll(s.results(out)); err != nil {
			return err
		}
	}
	for _, from := range s.driver.Sources {
		files := handover{dir: s.run.Dir, folder: path.Join(s.rows(), sqlgen.In(from.Task.Step))}
		f := &feed{Source: from, handover: files, clock: script.Clock, told: source.NoWatermark}
		if err := s.open(ctx, f); err != nil {
			return err
		}
	}
	settings["execution.checkpointing.dir"] = "file://" + s.run.Path(s.snapshots())
	if s.state.Snapshot != "" {
		return s.resume(ctx, script.Statements, settings)
	}
	if err := s.remote.submit(ctx, script.Statements, settings, ""); err != nil {
		return err
	}
	return s.publish(ctx, false) // A source that starts from now must start from the same place after a crash.
}

// resume submits the job from its last committed snapshot.
func (s *stream) resume(ctx context.Context, statements []string, settings map[string]string) error {
	err := s.remote.submit(ctx, statements, settings, "file://"+s.run.Path(s.state.Snapshot))
	_, rejected := errors.AsType[rejectedError](err)
	if rejected && disk.Missing(s.findSnapshot()) {
		return execute.Permanent(fmt.Errorf("the job's snapshot is gone, so restore it or replay the job: %w", err))
	}
	return err
}

func (s *stream) findSnapshot() error {
	_, err := s.run.Dir.Lstat(path.Join(s.state.Snapshot, "_metadata"))
	return err
}

// open starts a stream's feed, or sends the whole of a static input.
func (s *stream) open(ctx context.Context, f *feed) error {
	err := s.run.Dir.MkdirAll(f.folder)
	switch {
	case err != nil:
	case f.Streams:
		s.feeds[f.Source] = f
		err = errors.Join(f.put(nil), f.Open(ctx)) // File 0 must be empty: see handover.
	default:
		err = s.run.ReadTable(ctx, f.Source, 1, func(_ int, b *vec.Batch) error {
			if err := f.add(b); err != nil || len(f.frames) < tableFileBytes {
				return err
			}
			return f.send()
		})
	}
	if err != nil {
		return err
	}
	return f.send() // Flink does not save its watermarks.
}

// flow runs rounds until the inputs end, or one has followed the closing of stop.
func (s *stream) flow(ctx context.Context, stop <-chan struct{}) (ended bool, err error) {
	for {
		stopped, committed, due := false, s.driver.Changes, time.Now().Add(s.every)
		err := s.await(ctx, s.unread, func() (bool, error) {
			for {
				more, err := s.step(ctx)
				select {
				case <-stop:
					stopped = true
				default:
				}
				ended = source.Ended(s.driver.Streams())
				moved := s.driver.Changes != committed
				if over := stopped || ended || moved && time.Now().After(due); over || !more || err != nil {
					return over, err
				}
			}
		})
		if err == nil {
			err = s.commit(ctx, stopped || ended, ended)
		}
		if err != nil || stopped || ended {
			return ended, err
		}
	}
}

// step sends the next split of the sources that Flink keeps up with, and reports whether any might have more at once.
func (s *stream) step(ctx context.Context) (more bool, err error) {
	if time.Since(s.polled) >= sourcesEvery {
		s.polled = time.Now()
		if err := s.run.Poll(ctx); err != nil {
			return false, err
		}
	}
	full := func(from *source.Source) bool { return s.feeds[from].backlog() > mostUnread }
	if slices.ContainsFunc(s.driver.Streams(), full) {
		if err := s.refresh(); err != nil {
			return false, err
		}
	}
	ready := slices.DeleteFunc(s.driver.Streams(), full)
	read, err := s.run.ReadStream(ctx, ready, func(from *source.Source, b *vec.Batch) error { return s.feeds[from].add(b) })
	for _, f := range s.feeds {
		if err == nil {
			err = f.send()
		}
	}
	return read != nil, err
}

func (s *stream) commit(ctx context.Context, last, final bool) error {
	if err := s.drain(ctx); err != nil {
		return err
	}
	taken := &savepoint{job: s.remote, folder: "file://" + s.run.Path(s.snapshots()), last: last}
	if err := s.await(ctx, taken.awaited, func() (bool, error) { return taken.advance(ctx) }); err != nil {
		return err
	}
	if err := s.confirm(ctx); err != nil {
		return err
	}
	s.state.Work, s.state.Snapshot = s.run.Work, path.Join(s.snapshots(), taken.name)
	if err := s.findSnapshot(); err != nil {
		return fmt.Errorf("finding Flink's snapshot; the JobManager must see the root at the same path: %w", err)
	}
	for _, out := range s.run.Outputs {
		if err := s.collect(ctx, out); err != nil {
			return err
		}
	}
	if err := s.publish(ctx, final); err != nil {
		return err
	}
	return s.prune(last)
}

// confirm has each stream's task read one more file, an empty one. That proves that the tasks which took
// the snapshot are those that read the rows. A restarted one can take a snapshot before it looks for file 0.
func (s *stream) confirm(ctx context.Context) error {
	for _, f := range s.feeds {
		if err := f.put(nil); err != nil {
			return err
		}
	}
	return s.drain(ctx)
}

// publish commits the outputs together with the sources' positions.
func (s *stream) publish(ctx context.Context, final bool) (err error) {
	if s.state.Sources, err = s.driver.Save(); err != nil {
		return err
	}
	for _, f := range s.feeds { // Flink cannot open a window again, so any later rows of a source that has ended are late.
		saved := s.state.Sources[f.Task.Step]
		saved.Ended = false
		if s.state.Snapshot != "" {
			saved.Watermark = f.watermark()
		}
		s.state.Sources[f.Task.Step] = saved
	}
	if err := s.state.commit(ctx, s.run, connect.PrepareRequest{Final: final}); err != nil {
		return err
	}
	s.report()
	return s.driver.Acknowledge()
}

// collect stages the files that Flink has closed. Nothing flows, so that is all of them.
func (s *stream) collect(ctx context.Context, out *enginehost.Output) error {
	folder := s.results(out)
	names, err := s.run.Dir.List(folder)
	if err != nil {
		return err
	}
	for _, name := range names {
		file, err := s.run.Dir.Open(path.Join(folder, name))
		if err != nil {
			return err
		}
		err = readRows(file, sqlgen.Results(s.Job.Steps[out.Step]), func(b *vec.Batch) error { return out.Write(ctx, b) })
		if err = errors.Join(err, file.Close(), s.run.Dir.Remove(path.Join(folder, name))); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) report() {
	if s.Progress != nil {
		s.Progress(s.run.Progress())
	}
}

// sweep removes what earlier runs left, but for the snapshot to resume from.
func (s *stream) sweep() error {
	err := s.run.Sweep(s.state.Work)
	if s.state.Work != "" {
		err = errors.Join(err, s.run.Dir.RemoveAll(path.Join(s.state.Work, "rows")))
	}
	return err
}

// prune removes the snapshots before the one that has just been committed. Flink may
// need the one that the job started from for as long as it runs, so that goes last.
func (s *stream) prune(last bool) error {
	names, err := s.run.Dir.List(s.snapshots())
	for _, name := range names {
		if strings.HasPrefix(name, "savepoint-") && name != path.Base(s.state.Snapshot) {
			err = errors.Join(err, s.run.Dir.RemoveAll(path.Join(s.snapshots(), name)))
		}
	}
	if last {
		return errors.Join(err, s.run.Sweep(s.run.Work))
	}
	return err
}

func (s *stream) close(ctx context.Context) {
	s.remote.cancel(ctx)
	_ = s.run.Dir.RemoveAll(s.rows()) // or else the next run does
}
