package connections

import (
	"context"
	"errors"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// Key identifies a job among those of all the pipelines under a root. It is the same
// on every executor, so that a build commits once whoever retries it.
func Key(job plan.Job) string {
	var uris []string
	for _, step := range job.Steps {
		if step.IsSink() {
			uris = append(uris, logic.URI(step.Op))
		}
	}
	return fmt.Sprintf("%q %q %q", job.Pipeline, job.Name, uris)
}

// Outputs are those of one attempt at a job. Call Claim and Sweep, write to them, call
// Prepare and Commit (a stream does so many times), and in any case Close.
type Outputs struct {
	// ByStep holds those that are claimed.
	ByStep map[int]connect.Output
	// Littered means that they may have staged rows for which no commit is decided, which Close then discards.
	Littered bool

	registry *Registry
	job      plan.Job
	key      string
}

// Outputs returns a job's, not yet claimed. Its commits are remembered under the key.
func (r *Registry) Outputs(job plan.Job, key string) *Outputs {
	return &Outputs{ByStep: map[int]connect.Output{}, registry: r, job: job, key: key}
}

// Claim takes charge of the outputs, and finishes any commit that a dead process had
// decided on for the places that the job reads or writes.
func (o *Outputs) Claim(ctx context.Context, writers Writers, build string) error {
	var uris []string
	for s, step := range o.job.Steps {
		if step.Dataset != nil {
			uris = append(uris, logic.URI(step.Op))
		}
		if !step.IsSink() {
			continue
		}
		sink, err := o.registry.Sink(logic.URI(step.Op))
		if err != nil {
			return fault.Blame(step, err)
		}
		out, err := sink.Create(ctx, writeRequest(o.job, s, writers, build))
		if err != nil {
			return fault.Blame(step, err)
		}
		o.ByStep[s] = out
	}
	return o.registry.log.Recover(ctx, o.registry.Sink, uris)
}

// each calls f for each claimed output, in the order of their steps, until it fails.
func (o *Outputs) each(f func(plan.Step, connect.Output) error) error {
	for s, step := range o.job.Steps {
		if out := o.ByStep[s]; out != nil {
			if err := f(step, out); err != nil {
				return fault.Blame(step, err)
			}
		}
	}
	return nil
}

// Sweep discards what an earlier writer staged and never decided to commit.
func (o *Outputs) Sweep(ctx context.Context) error {
	o.Littered = true
	return o.each(func(_ plan.Step, out connect.Output) error { return out.Abort(ctx) })
}

// Prepare makes what has been written durable, and not yet visible.
func (o *Outputs) Prepare(ctx context.Context, req connect.PrepareRequest) (entries []commit.Entry, err error) {
	err = o.each(func(step plan.Step, out connect.Output) error {
		token, err := out.Prepare(ctx, req)
		entries = append(entries, commit.Entry{URI: logic.URI(step.Op), Token: token})
		return err
	})
	return entries, err
}

// Commit publishes what was prepared and, unless the build is "", remembers a note under it.
func (o *Outputs) Commit(ctx context.Context, entries []commit.Entry, build string, note []byte) error {
	decided, err := o.registry.log.Commit(ctx, o.registry.Sink, o.key, build, entries, note)
	o.Littered = !decided || err == nil && o.job.Mode == graph.Stream
	return err
}

// Committed returns the note of the job's commit under a build, if it has made one.
func (o *Outputs) Committed(build string) (note []byte, ok bool, err error) {
	return o.registry.log.Done(o.key, build)
}

// Close gives up the outputs.
func (o *Outputs) Close(ctx context.Context) error {
	var faults []error
	for s, out := range o.ByStep {
		if o.Littered {
			// The next writer of the place sweeps too, so this failure adds nothing to the job's own.
			_ = fault.Guard(func() error { return out.Abort(context.WithoutCancel(ctx)) })
		}
		faults = append(faults, fault.Blame(o.job.Steps[s], fault.Guard(out.Close)))
	}
	return errors.Join(faults...)
}
