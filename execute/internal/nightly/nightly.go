// Package nightly builds a batch job's outputs from only what is new in its inputs.
//
// It finds what each output has taken, and what has come since. It then writes ordinary batch jobs, the passes, that read just
// that and the saved states, and has an executor run them. The new record of each output is one more entry of the job's commit.
//
// docs/nightly.md is the manual.
package nightly

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// Wants reports whether a job has an output that need not, or must not, be built in full.
func Wants(job plan.Job) bool {
	return slices.ContainsFunc(job.Steps, func(step plan.Step) bool { return step.IsSink() && methodOf(step) != plan.FullBuild })
}

func methodOf(sink plan.Step) plan.Method {
	if sink.Dataset.Incremental == nil {
		return plan.FullBuild
	}
	return sink.Dataset.Incremental.Method
}

// Writers returns how many an output is claimed with. No pass has more shards.
func Writers(job plan.Job, step int) int {
	if n := job.Steps[step].Dataset.Source.Partitions; n > 0 {
		return n
	}
	return job.Profile.Parallelism
}

// Check refuses a job with an output that must take only what is new, if it could not. It looks at no data.
func Check(places *connections.Registry, job plan.Job) error {
	if !Wants(job) {
		return nil
	}
	_, err := declaredSchemas(job)
	faults := []error{err}
	for _, t := range New(places, nil, execute.Request{Job: job}).targets {
		if t.how.Method == plan.NewRows && t.obstacle != "" {
			faults = append(faults, fault.Blame(t.step, fmt.Errorf("it cannot be given only what is new, since %s", t.obstacle)))
		}
	}
	return errors.Join(faults...)
}

// Night is one attempt at such a job, whose outputs are claimed. Call Survey and, unless that
// finds it Idle, Compute and Prepare. Call Finish after the commit, and in any case Close.
type Night struct {
	execute.Request
	places  *connections.Registry
	outputs *connections.Outputs
	targets []*target
	schemas []graph.Schema // by step: all the columns that it declares
	label   markings.Label

	// What the connectors have said, so that outputs which have taken the same share their steps.
	increments map[sinceKey]*connect.Increment
	versions   map[string]string // by a source's ID

	result execute.Result
}

// New returns a job's. It looks at no data.
func New(places *connections.Registry, outputs *connections.Outputs, req execute.Request) *Night {
	n := &Night{
		Request: req, places: places, outputs: outputs, label: req.Job.Label,
		increments: map[sinceKey]*connect.Increment{}, versions: map[string]string{},
	}
	for s, step := range req.Job.Steps {
		if step.IsSink() {
			n.targets = append(n.targets, n.newTarget(s))
		}
	}
	return n
}

// Label covers all that the job reads. An upsert's stored rows may make that more than the plan's.
func (n *Night) Label() markings.Label { return n.label }

// KnowsFreshness reports whether Idle can tell that none of the job's outputs needs building.
func (n *Night) KnowsFreshness() bool {
	return !slices.ContainsFunc(n.targets, func(t *target) bool { return !t.remembers() || len(t.inputs) == 0 })
}

// Survey finds what each output is to be given.
func (n *Night) Survey(ctx context.Context) (err error) {
	if n.schemas, err = declaredSchemas(n.Job); err != nil {
		return execute.Permanent(err)
	}
	for _, t := range n.targets {
		if err := t.survey(ctx); err != nil {
			return fault.Blame(t.step, err)
		}
	}
	return nil
}

// Idle reports whether all the outputs are up to date.
func (n *Night) Idle() bool { return len(n.busy()) == 0 }

func (n *Night) busy() []*target {
	return slices.DeleteFunc(slices.Clone(n.targets), func(t *target) bool { return t.idle })
}

// Continues reports whether some output goes on from an earlier build.
func (n *Night) Continues() bool {
	return slices.ContainsFunc(n.targets, func(t *target) bool { return t.last != nil })
}

// Compute gives the outputs their rows. The result is in the terms of the job as it is declared.
func (n *Night) Compute(ctx context.Context, run Runner) (execute.Result, error) {
	err := n.compute(ctx, run)
	return n.result, err
}

func (n *Night) compute(ctx context.Context, run Runner) error {
	d := n.newDraft()
	defer d.close()
	var upserts []*upsert
	for _, t := range n.busy() {
		if t.op.Write != graph.Upsert {
			d.addOutput(t)
			continue
		}
		u := newUpsert(t)
		u.addChanges(d)
		upserts = append(upserts, u)
	}
	err := d.run(ctx, run)
	for _, u := range upserts {
		err = u.explain(err)
	}
	for i := 0; err == nil && i < len(upserts); i++ {
		err = upserts[i].merge(ctx, run)
	}
	return err
}

// Prepare returns the entries of the job's commit: those of the outputs that have been computed, and of their records.
func (n *Night) Prepare(ctx context.Context) ([]commit.Entry, error) {
	requests := map[string]*connect.PrepareRequest{}
	for _, t := range n.busy() {
		requests[t.step.ID] = &t.request
	}
	entries, err := n.outputs.PrepareEach(ctx, func(id string) *connect.PrepareRequest { return requests[id] })
	if err != nil {
		return nil, err
	}
	for _, t := range n.busy() {
		if !t.remembers() {
			continue
		}
		entry, err := t.store.prepare(t.next)
		if err != nil {
			return nil, fault.Blame(t.step, fmt.Errorf("recording what it has taken: %w", err))
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Finish notes what the replaced outputs are now, and removes the states that the commit has outdated. If it
// cannot, the next build does without the one, and does the other.
func (n *Night) Finish(ctx context.Context) {
	ctx, done := connections.Lingering(ctx)
	defer done()
	for _, t := range n.busy() {
		if !t.remembers() {
			continue
		}
		if t.how.Method != plan.NewRows {
			_ = t.store.seal(t.next, n.places.Version(ctx, t.step))
		}
		_ = t.store.sweep(&t.next)
	}
}

// Close frees what it has open.
func (n *Night) Close() {
	for _, t := range n.targets {
		t.store.close()
	}
}

func (n *Night) note(format string, args ...any) {
	n.result.Notes = append(n.result.Notes, fmt.Sprintf(format, args...))
}
