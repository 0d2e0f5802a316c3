// Package local runs jobs in the calling process: batch and stream, on all its cores.
//
// It pushes batches of columns through each shard of each stage, with at most the
// profile's parallelism computing at once. A batch job keeps to the profile's memory by
// spilling to disk, and a stream fails if it needs more. It reads and writes files under one root, and whatever other
// connectors the host registers. A job's outputs are published together or not at
// all, across crashes too.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/nightly"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Executor is the local runner: an [execute.Executor] and an [execute.Checker]. It is safe for
// concurrent use, and holds nothing open between jobs.
type Executor struct {
	config Config
	places *connections.Registry
}

// New returns an executor. What is wrong with the configuration, Check and Run report.
func New(c Config) *Executor {
	c.Steps, c.Aggregates, c.Functions = maps.Clone(c.Steps), maps.Clone(c.Aggregates), maps.Clone(c.Functions)
	c.BatchRows, c.QueueSize, c.SnapshotEvery = cmp.Or(c.BatchRows, 2048), cmp.Or(c.QueueSize, 4), cmp.Or(c.SnapshotEvery, 10*time.Second)
	return &Executor{c, connections.New(c.Root, c.Sources, c.Sinks, commit.New(cmp.Or(c.Root, c.State)))}
}

// Claims implements [execute.Claimer].
func (*Executor) Claims(feature string) bool {
	others := []string{
		logic.DiskFeature, logic.ColumnLabelsFeature,
		operator.ContributionFeature, operator.CombineFeature, operator.IncrementalInputFeature,
	}
	return logic.Tabled(feature) || logic.Written(feature) || slices.Contains(others, feature)
}

// Rewrite returns a job as Run would run it now, with the reasons. It asks the sources for their
// statistics, and neither reads a row nor writes anything.
func (r *Executor) Rewrite(ctx context.Context, job plan.Job) (rewrite.Result, error) {
	if err := job.Validate(); err != nil {
		return rewrite.Result{}, err
	}
	return r.places.Rewrite(ctx, job), ctx.Err()
}

// Run runs one job. Errors that another attempt cannot mend are [execute.Permanent].
func (r *Executor) Run(ctx context.Context, req execute.Request) (result execute.Result, err error) {
	if err := r.Check(req.Job); err != nil {
		return result, execute.Permanent(err)
	}
	if req.Job.Mode == graph.Stream || nightly.Wants(req.Job) {
		req.Build = cmp.Or(req.Build, disk.NewID())
	}
	a := r.newAttempt(req)
	return a.admitted(ctx, a.run)
}

func (r *Executor) newAttempt(req execute.Request) *attempt {
	if req.Progress == nil {
		req.Progress = func(execute.Progress) {}
	}
	return &attempt{
		Executor: r, Request: req, memory: req.Job.Profile.Memory, errorLabel: req.Job.ErrorLabel(),
		outputs: r.places.Outputs(req.Job, connections.Key(req.Job), req.Build),
	}
}

// admitted calls run once the pool, if there is one, has the job's memory.
func (a *attempt) admitted(ctx context.Context, run func(context.Context) (execute.Result, error)) (execute.Result, error) {
	if pool := a.config.Pool; pool != nil {
		place := pool.enqueue(a.memory, a.Job.Mode == graph.Stream)
		defer pool.leave(place)
		if err := a.waitFor(ctx, place); err != nil {
			return execute.Result{}, err
		}
	}
	return run(ctx)
}

// waitFor returns once the pool has the job's memory.
func (a *attempt) waitFor(ctx context.Context, place *admission) error {
	start := time.Now()
	select {
	case <-place.admitted:
	case <-ctx.Done():
		return ctx.Err()
	}
	if waited := time.Since(start); waited >= time.Second {
		a.note("it waited %v for memory in the pool", waited.Round(time.Second))
	}
	if place.memory < a.memory {
		a.note("it had %s of its profile's %s, which is the most that the pool gives a batch job", place.memory, a.memory)
	}
	a.memory = place.memory
	return nil
}

func (a *attempt) run(ctx context.Context) (result execute.Result, err error) {
	if !nightly.Wants(a.Job) { // Each of its passes is rewritten, once it is known what that reads.
		a.running = a.places.Rewrite(ctx, a.Job)
		a.running.Job.Profile.Memory = a.memory
	}
	a.outputs.Replay = a.Resume == execute.Replay
	err = fault.Guard(func() (err error) {
		if a.config.State != "" { // It holds rows, so it is made before the commit log can make it for all to read.
			if err := os.MkdirAll(a.config.State, 0o700); err != nil {
				return fmt.Errorf("the folder for state: %w", err)
			}
		}
		if a.Job.Mode == graph.Stream {
			result, err = a.stream(ctx)
		} else {
			result, err = a.batch(ctx)
		}
		return err
	})
	return a.finish(ctx, result, err)
}

// finish gives up what the attempt holds, completes its result, and takes marked data out of that and of its error.
func (a *attempt) finish(ctx context.Context, result execute.Result, err error) (execute.Result, error) {
	a.outputs.Report(ctx, &result)
	if err = errors.Join(err, a.aside.close(), a.outputs.Close(ctx)); err != nil {
		err = a.explain(err)
	}
	result.Notes = append(result.Notes, a.notes...)
	if a.guarded() {
		fault.RedactNotes(result.Notes)
		err = fault.WithoutFolderValues(err)
	}
	return result, err
}

// attempt is one run of a job.
type attempt struct {
	*Executor
	execute.Request
	// running has the job as it runs. All that is stored concerns the request's, as it was declared.
	running rewrite.Result
	memory  profiles.Size // the profile's, or less in a pool
	outputs *connections.Outputs
	// errorLabel guards what quotes whole rows of the inputs.
	errorLabel markings.Label
	aside      asideFile
	night      *nightly.Night // if the job is incremental

	mu    sync.Mutex
	notes []string
}

func (a *attempt) note(format string, args ...any) {
	const most = 5
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.notes) < most {
		a.notes = append(a.notes, fmt.Sprintf(format, args...))
	}
}

func (a *attempt) claim(ctx context.Context) error {
	return a.outputs.Claim(ctx, func(declared plan.Job, s int) int {
		if nightly.Wants(declared) {
			return nightly.Writers(declared, s)
		}
		return flow.Writers(a.running.Job, connections.RunningSink(a.running.Job, declared.Steps[s]))
	})
}

func (a *attempt) prepare(ctx context.Context, req connect.PrepareRequest) ([]commit.Entry, error) {
	if err := a.aside.sync(); err != nil {
		return nil, err
	}
	return a.outputs.Prepare(ctx, req)
}

// flowConfig adds to the host's code what one attempt reads and writes.
func (a *attempt) flowConfig() flow.Config {
	outputs := map[string]connect.Output{}
	for s, output := range a.outputs.ByStep {
		outputs[a.Job.Steps[s].ID] = output
	}
	return a.flowConfigOf(a.running, outputs)
}

// flowConfigOf is that of a job as it runs, given its outputs by ID.
func (a *attempt) flowConfigOf(running rewrite.Result, outputs map[string]connect.Output) flow.Config {
	c := a.Executor.flowConfig()
	c.Outputs, c.Scans, c.Scratch = map[int]connect.Output{}, running.Scans, a.scratch
	for s, step := range running.Job.Steps {
		if step.IsSink() {
			c.Outputs[s] = outputs[step.ID]
		}
	}
	c.Open, c.SetAside = a.outputs.Open, a.setAside
	if a.config.Pool != nil {
		c.Cores = a.config.Pool.cores
	}
	if a.config.Late != nil {
		c.Late = a.late
	}
	return c
}
