package flink

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
)

// mostUnread is how many files of a source may wait for Flink.
const mostUnread = 4

// stream runs a job in rounds: send rows, wait until Flink has read them, have it take a
// snapshot, and commit its rows together with that snapshot and the sources' positions.
type stream struct {
	execute.Request
	run    *enginehost.Run
	remote *remote
	every  time.Duration
	state  *state
	feeds  []*feed
}

func (s *stream) rows() string      { return path.Join(s.run.Work, "rows") }
func (s *stream) snapshots() string { return path.Join(s.run.Work, "state") }

// start opens the sources and submits the job.
func (s *stream) start(ctx context.Context, settings map[string]string) error {
	script, err := sqlgen.Flink(s.Job, s.run.Path(s.rows()))
	if err = errors.Join(err, s.sweep()); err != nil {
		return err
	}
	for _, out := range s.run.Outputs {
		if err := s.run.Dir.MkdirAll(path.Join(s.rows(), sqlgen.Out(out.Step))); err != nil {
			return err
		}
	}
	for i, step := range s.Job.Steps {
		if !step.IsSource() {
			continue
		}
		if err := s.open(ctx, i, script.Clock); err != nil {
			return err
		}
	}
	settings["execution.checkpointing.dir"] = "file://" + s.run.Path(s.snapshots())
	var from string
	if s.state.Snapshot != "" {
		from = "file://" + s.run.Path(s.state.Snapshot)
	}
	return s.remote.submit(ctx, script.Statements, settings, from)
}

// open starts a stream's feed, or sends the whole of a static input.
func (s *stream) open(ctx context.Context, i int, clock sqlgen.Clock) error {
	step, saved := s.Job.Steps[i], s.state.Sources[i]
	in, err := s.run.Open(ctx, i, saved != nil)
	if err != nil {
		return err
	}
	if saved == nil {
		saved = &mark{unbounded, map[string]*position{}}
	}
	f := &feed{
		in: in, node: step.ID, time: sqlgen.EventTime(step), clock: clock, dir: s.run.Dir,
		folder: path.Join(s.rows(), sqlgen.In(i)), mark: saved, lanes: map[string]*lane{},
	}
	if err = s.run.Dir.MkdirAll(f.folder); !step.Static {
		s.feeds, s.state.Sources[i] = append(s.feeds, f), saved
		return errors.Join(err, f.send(nil)) // Flink does not save its watermarks.
	}
	defer f.close()
	for err == nil && !f.ended {
		_, err = f.step(ctx)
	}
	return err
}

// flow runs rounds until the inputs end, or one has followed the closing of stop.
func (s *stream) flow(ctx context.Context, stop <-chan struct{}) (ended bool, err error) {
	for {
		moved, stopped, due := false, false, time.Now().Add(s.every)
		err := s.remote.await(ctx, func() (bool, error) {
			for {
				more, err := s.step(ctx)
				select {
				case <-stop:
					stopped = true
				default:
				}
				moved, ended = moved || more, !slices.ContainsFunc(s.feeds, func(f *feed) bool { return !f.ended })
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

// step gives each source a turn.
func (s *stream) step(ctx context.Context) (moved bool, err error) {
	for _, f := range s.feeds {
		if f.backlog(mostUnread) {
			continue
		}
		more, err := f.step(ctx)
		moved = moved || more
		if err != nil {
			return false, err
		}
	}
	return moved, nil
}

func (s *stream) commit(ctx context.Context, last, final bool) error {
	err := s.remote.await(ctx, func() (bool, error) {
		return !slices.ContainsFunc(s.feeds, func(f *feed) bool { return f.backlog(0) }), nil
	})
	if err != nil {
		return err
	}
	name, err := s.remote.snapshot(ctx, "file://"+s.run.Path(s.snapshots()), last)
	if err != nil {
		return err
	}
	s.state.Work, s.state.Snapshot = s.run.Work, path.Join(s.snapshots(), name)
	if _, err := s.run.Dir.Lstat(path.Join(s.state.Snapshot, "_metadata")); err != nil {
		return fmt.Errorf("finding Flink's snapshot; the JobManager must see the root at the same path: %w", err)
	}
	for _, out := range s.run.Outputs {
		if err := s.collect(ctx, out); err != nil {
			return err
		}
	}
	if err := s.state.commit(ctx, s.run, connect.PrepareRequest{Final: final}); err != nil {
		return err
	}
	for _, f := range s.feeds {
		f.acknowledge()
	}
	s.report()
	return s.run.Sweep(s.run.Work)
}

// collect stages the files that Flink has closed. Nothing flows, so that is all of them.
func (s *stream) collect(ctx context.Context, out *enginehost.Output) error {
	folder := path.Join(s.rows(), sqlgen.Out(out.Step))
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
	if s.Progress == nil {
		return
	}
	p := execute.Progress{Resumed: true, Rows: maps.Clone(s.run.Result().Rows)}
	for _, f := range s.feeds {
		if f.time == nil || f.ended {
			continue
		}
		b := execute.Bound{Node: f.node}
		if bound := f.mark.Bound; bound != unbounded && bound != finished {
			b.Time = time.UnixMicro(bound).UTC()
			b.Lag = time.Since(b.Time)
		}
		if l := f.holder(); l != nil {
			b.HeldBy = l.Name
		}
		p.Bounds = append(p.Bounds, b)
	}
	s.Progress(p)
}

// sweep removes what earlier runs left, but for the snapshot to resume from.
func (s *stream) sweep() error {
	err := s.run.Sweep(s.state.Work)
	if s.state.Work != "" {
		err = errors.Join(err, s.run.Dir.RemoveAll(path.Join(s.state.Work, "rows")))
	}
	return err
}

func (s *stream) close(ctx context.Context) {
	s.remote.cancel(ctx)
	for _, f := range s.feeds {
		f.close()
	}
	_ = s.run.Dir.RemoveAll(s.rows()) // or else the next run does
}
