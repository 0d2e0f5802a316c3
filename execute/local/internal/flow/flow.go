// Package flow runs one job: it wires its stages into shards of operators, and has a
// pool of workers push the sources' rows through them into the outputs.
//
// It opens no place and commits nothing. Its caller gives it open inputs and
// outputs, and decides what becomes of what was written.
package flow

import (
	"context"
	"errors"
	"io"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/local/internal/agg"
	"github.com/pipeplan/pipeplan/execute/local/internal/cores"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Config is what a job runs with.
type Config struct {
	BatchRows, QueueSize int
	TrustKeys            bool

	Functions  map[string]eval.Host
	Aggregates map[string]agg.Host
	// Custom makes the operator of a custom step on one shard.
	Custom  func(ctx context.Context, e op.Env, step plan.Step, shard int) (op.Operator, error)
	Scratch func() (spill.Scratch, error)
	// Cores, unless nil, are those that the job shares with others.
	Cores *cores.Pool

	// Open opens the source of a step. Its request lacks only what the job as a whole decides.
	Open func(ctx context.Context, step plan.Step, req connect.ReadRequest) (connect.Input, error)
	// Scans says, by step, what the sources of a rewritten job may skip.
	Scans map[int]rewrite.Scan
	// Outputs are by step. They are not used until the job runs.
	Outputs map[int]connect.Output
	// Late and SetAside, unless nil, get the rows that are left out.
	Late     func(ctx context.Context, step plan.Step, partition string, ahead bool, rows *vec.Batch) error
	SetAside func(ctx context.Context, step plan.Step, bad *connect.RowError) error
}

// Flow is one attempt at a job.
type Flow struct {
	Config
	job    plan.Job
	stream bool
	// ctx ends when the job fails or is closed. The caller's context ends it only through fail.
	ctx    context.Context
	cancel context.CancelFunc

	pool       pool
	budget     budget.Budget
	disk       spill.Disk
	batchBytes int
	hasher     keys.Hasher
	tallies    []*tally                    // by step
	tasks      [][]*task                   // by stage
	placements map[int]partition.Placement // by step
	driver     *source.Driver
	feeders    map[int]*feeder // by step
	sinks      []*sink
	orphans    []*inlet // those that nothing sends to

	resumed *Saved
	nudge   chan struct{} // asks a stream's coordinator to look again
}

// task is a step, or a part of one, on all the shards of its stage.
type task struct {
	partition.Task
	*tally
	schema    graph.Schema // of what it gives
	shards    []*shard
	operators []op.Operator
	outlets   []*outlet
	parents   []*task

	missed  *op.Horizon
	owners  *op.Owners
	unready int // shards of a join that wait for their table; guarded by the pool's lock
}

// New wires a valid job. A stream goes on from what was saved, unless that is nil.
// Close the Flow when done, whether or not it has run.
func New(ctx context.Context, job plan.Job, c Config, resumed *Saved) (*Flow, error) {
	f := &Flow{Config: c, job: job, stream: job.Mode == graph.Stream, hasher: keys.NewHasher(), resumed: resumed, nudge: make(chan struct{}, 1)}
	f.budget.Limit, f.budget.Profile = int64(job.Profile.Memory), job.Profile.Name
	f.ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
	f.disk.Create, f.disk.Limit, f.disk.Profile = c.Scratch, int64(job.Profile.Disk), job.Profile.Name
	f.pool.changed.L, f.pool.onFail, f.pool.cores = &f.pool.mu, f.cancel, c.Cores.Join(f.ctx)
	if err := fault.Guard(f.wire); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Flow) stepAt(step plan.Step) (at logic.Step) {
	for _, p := range step.From {
		at.Ends = append(at.Ends, !f.stream || f.job.Steps[p].Static)
	}
	return at
}

// Close stops the workers, and closes the sources, the operators and what they have spilled.
func (f *Flow) Close() error {
	f.cancel()
	f.pool.stop()
	faults := []error{f.disk.Close()}
	if f.driver != nil {
		faults = append(faults, f.driver.Close())
	}
	for _, stage := range f.tasks {
		for _, t := range stage {
			for _, operator := range t.operators {
				if closer, ok := operator.(io.Closer); ok {
					faults = append(faults, fault.Blame(t.step, fault.Guard(closer.Close)))
				}
			}
		}
	}
	return errors.Join(faults...)
}

// RunBatch reads all the sources to their ends. If it returns nil, the outputs have
// all their rows, and their expectations hold.
func (f *Flow) RunBatch(ctx context.Context) error {
	f.pool.start(f.workers())
	if err := f.readTables(ctx); err != nil {
		return err
	}
	defer f.failWith(ctx)()
	return f.verify(true)
}

// failWith has the end of ctx stop the job, until what it returns is called.
func (f *Flow) failWith(ctx context.Context) func() bool {
	return context.AfterFunc(ctx, func() { f.pool.fail(ctx.Err()) })
}

func (f *Flow) verify(final bool) error {
	var faults []error
	for _, s := range f.sinks {
		faults = append(faults, fault.Blame(s.step, s.verify(final)))
	}
	return errors.Join(faults...)
}

// storage returns the nearest that the user chose upstream of a step, on the way of its k'th parent.
func (f *Flow) storage(step, k int) checkpoint.Storage {
	for from := f.job.Steps[step].From[k:]; len(from) > 0; from = f.job.Steps[from[0]].From {
		for _, c := range f.job.Checkpoints {
			if c.Step == from[0] && c.Storage != checkpoint.Auto {
				return c.Storage
			}
		}
	}
	return checkpoint.Auto
}
