package enginehost

import (
	"context"
	"fmt"
	"maps"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
	"golang.org/x/sync/errgroup"
)

// Sources returns the job's, not yet open. A stream goes on from what was saved. It may be called once.
func (r *Run) Sources(saved map[int]source.Saved) *source.Driver {
	r.driver = source.New(r.job, source.Config{
		BatchRows: BatchRows, Open: r.open, Update: r.update,
		CheckKey: func(partition.Task) bool { return true },
		Call:     func(step int, call func() error) error { return fault.Blame(r.job.Steps[step], fault.Guard(call)) },
		OnEnd:    func(*source.Source) {},
		OnWake:   func(*source.Source) {},
	}, saved)
	return r.driver
}

func (r *Run) open(ctx context.Context, step plan.Step, req connect.ReadRequest) (connect.Input, error) {
	r.Count(step, 0)
	input, err := r.claimed.Open(ctx, step, req)
	if err != nil && uri.Scheme(logic.URI(step.Op)) == "" {
		err = refusal(err)
	}
	return input, err
}

// update runs a change under the driver's lock, and has those who wait for a partition look again.
func (r *Run) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.changed.Broadcast()
}

// ReadTable opens a source that ends, and passes on all its rows from some goroutines, which are numbered.
func (r *Run) ReadTable(ctx context.Context, s *source.Source, workers int, emit func(worker int, b *vec.Batch) error) error {
	if err := s.Open(ctx); err != nil {
		return err
	}
	r.update(s.Settle)
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, func() { r.update(func() {}) })()
	for worker := range workers {
		group.Go(func() error {
			for p := r.claim(ctx, s, worker); p != nil; p = r.claim(ctx, s, worker) {
				if err := s.ReadTable(ctx, worker, p, r.checked(s, func(b *vec.Batch) error { return emit(worker, b) })); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// claim waits for a partition, and returns nil once there will be none.
func (r *Run) claim(ctx context.Context, s *source.Source, worker int) *source.Partition {
	r.mu.Lock()
	defer r.mu.Unlock()
	for !s.Ended && ctx.Err() == nil {
		if p := s.Claim(worker); p != nil {
			return p
		}
		r.changed.Wait()
	}
	return nil
}

// ReadStream passes on the rows of the split of some streams that is next, and returns its source, or nil if none has one now.
func (r *Run) ReadStream(ctx context.Context, streams []*source.Source,
	emit func(*source.Source, *vec.Batch) error,
) (s *source.Source, err error) {
	var p *source.Partition
	r.update(func() { s, p = r.driver.ClaimStream(streams) })
	if p == nil {
		return nil, nil
	}
	_, err = s.ReadStream(ctx, 0, p, r.checked(s, func(b *vec.Batch) error {
		if err := emit(s, b); err != nil {
			return fmt.Errorf("partition %q: %w", p.Name, err)
		}
		return nil
	}))
	return s, err
}

// Poll looks for new partitions, and has the quiet ones asked again.
func (r *Run) Poll(ctx context.Context) error {
	r.update(func() { r.driver.Poll() })
	return r.driver.Discover(ctx)
}

// Progress returns the job's, for a stream that has started or is about to.
func (r *Run) Progress() (p execute.Progress) {
	r.update(func() {
		p = execute.Progress{Resumed: true, Rows: maps.Clone(r.rows), Bounds: r.driver.Status()}
	})
	return p
}

// checked counts a source's rows on their way to emit, and refuses those that an engine cannot keep.
func (r *Run) checked(s *source.Source, emit func(*vec.Batch) error) func(*vec.Batch) error {
	return func(b *vec.Batch) error {
		r.Count(s.Step, int64(b.Rows()))
		err := checkText(b)
		if err == nil {
			err = emit(b)
		}
		return fault.Blame(s.Step, err)
	}
}

// checkText refuses bytes that Java would silently replace.
func checkText(b *vec.Batch) error {
	for i, c := range b.Cols {
		for n := 0; b.Schema[i].Type == graph.String() && n < b.Rows(); n++ {
			if row := b.Row(n); !c.IsNull(row) && !utf8.Valid(c.Text(row)) {
				return execute.Permanent(fmt.Errorf(sqlgen.NotUTF8, b.Schema[i].Name))
			}
		}
	}
	return nil
}
