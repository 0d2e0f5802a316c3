package execute

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/plan"
)

// Options say what [Build] builds, and how. The zero value builds everything once.
type Options struct {
	// Outputs, unless empty, lists the IDs of the only outputs to build. That means
	// their whole jobs. What those read of other jobs must be stored already, unless
	// Upstream is set, which adds the jobs that they come after.
	Outputs  []string
	Upstream bool

	// Concurrency is the most batch jobs that run at once. Zero means 4. Stream jobs
	// all run side by side.
	Concurrency int
	// Retries is how many more attempts a batch job gets after failing.
	Retries int
	// Restarts is the same for a stream job, counted afresh after an attempt that
	// lasts a minute. Zero means 10, and a negative number none.
	Restarts int
	// Backoff is the wait before the second attempt. Zero means a second. It doubles
	// with each attempt, up to a minute or Backoff, whichever is more.
	Backoff time.Duration

	// Build identifies the build. Empty means a new, random ID. Give the ID of an
	// interrupted build to finish it without appending anything twice.
	Build string
	// Force runs batch jobs even if nothing has changed since they last succeeded.
	Force bool
	// Resume says how jobs treat what they have saved, by their names. Replaying a stream job replays those
	// downstream too. A batch job can only be replayed, and only if it is incremental or upserts.
	Resume map[string]Resume

	// Events, unless nil, gets news of the jobs, from one goroutine at a time. It
	// should return soon, since the job waits.
	Events func(Event)
}

// choose returns the jobs to run, in the plan's order.
func (o Options) choose(p *plan.Plan) ([]plan.Job, error) {
	var faults []error
	if o.Concurrency < 0 || o.Retries < 0 || o.Backoff < 0 {
		faults = append(faults, errors.New("the options Concurrency, Retries and Backoff cannot be negative"))
	}
	var resumable []string
	kind := "stream job"
	for _, job := range p.Jobs {
		if p.Mode == graph.Stream || slices.ContainsFunc(job.Steps, isIncremental) {
			resumable = append(resumable, job.Name)
		}
	}
	if p.Mode != graph.Stream && len(resumable) > 0 {
		kind = "incremental job"
	}
	for _, name := range diag.Keys(o.Resume) {
		how := o.Resume[name]
		switch {
		case !slices.Contains(resumable, name):
			faults = append(faults, fmt.Errorf("the plan has no %s %q to resume; %s", kind, name, suggest.Fix(name, kind+"s", resumable)))
		case how != "" && how != Replay && p.Mode != graph.Stream:
			faults = append(faults, fmt.Errorf("job %q is a batch, and cannot resume by %q: use %q", name, how, Replay))
		case how != "" && how != Reset && how != Replay:
			faults = append(faults, fmt.Errorf("job %q cannot resume by %q: use %q or %q", name, how, Reset, Replay))
		}
	}
	chosen := map[string]bool{}
	for _, id := range o.Outputs {
		output, ok := p.Outputs[id]
		if !ok {
			faults = append(faults, fmt.Errorf("the plan has no output %q; %s", id, suggest.Fix(id, "outputs", diag.Keys(p.Outputs))))
		}
		chosen[output.Job] = true
	}
	var jobs []plan.Job
	for _, job := range slices.Backward(p.Jobs) {
		if len(o.Outputs) > 0 && !chosen[job.Name] {
			continue
		}
		jobs = append(jobs, job)
		for _, before := range job.After {
			chosen[before] = chosen[before] || o.Upstream
		}
	}
	slices.Reverse(jobs)
	return jobs, errors.Join(faults...)
}

func isIncremental(step plan.Step) bool { return step.IsSink() && step.Dataset.Incremental != nil }
