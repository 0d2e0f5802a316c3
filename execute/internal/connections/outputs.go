package connections

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/contribution"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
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

// Logic identifies what a job writes: its logic with its parameters' values, its share of the inputs, and its labels.
// It is stored with each build, so it must stay the same for an unchanged job.
func Logic(job plan.Job) string {
	var facts []string
	for _, step := range job.Steps {
		switch d := step.Dataset; {
		case d != nil && d.Contribution != "":
			facts = append(facts, d.Contribution)
		case step.IsSink():
			facts = append(facts, fmt.Sprintf("%s %q %q", step.Fingerprint, d.Label.Markings, d.Label.Organizations))
		case step.IsSource() && d.Source.Take != nil:
			facts = append(facts, fmt.Sprintf("%s %d %d %d", step.Fingerprint, d.Source.Take.Shard, d.Source.Take.Of, d.Source.Partitions))
		}
	}
	slices.Sort(facts)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(slices.Compact(facts), "\n"))))
}

// reused returns the error of a job that has already done something under a build's ID, with other logic.
func reused(build, did string) error {
	const cause = "it has already %s under the build ID %q, with other logic, parameters or labels: give this build an ID of its own"
	return execute.Permanent(fmt.Errorf(cause, did, build))
}

// Outputs are those of one attempt at a job. Call Claim, Admit and Sweep, write to them, call
// Prepare and Commit (a stream does so many times), and in any case Close.
type Outputs struct {
	// ByStep holds those that are claimed.
	ByStep map[int]connect.Output
	// Littered means that they may have staged rows for which no commit is decided, which Close then discards.
	Littered bool
	// Replay, if it is set before Claim, means that a batch job starts its incremental outputs afresh.
	Replay bool

	registry *Registry
	job      plan.Job
	key      string
	ledger   *ledger
	takes    []*takes
	notes    []string
	remarks  remarks
	releases []func() // of what it holds in the log
}

// Outputs returns a job's, not yet claimed. Its commits are remembered under the key.
func (r *Registry) Outputs(job plan.Job, key, build string) *Outputs {
	l := &ledger{job: job, build: build, found: map[string]connect.History{}, versions: map[string]string{}}
	return &Outputs{ByStep: map[int]connect.Output{}, registry: r, job: job, key: key, ledger: l, takes: newTakes(job)}
}

// Claim takes charge of the outputs, and finishes any commit that a dead process had
// decided on for the places that the job reads or writes.
func (o *Outputs) Claim(ctx context.Context, writers Writers) error {
	if err := o.exclude(ctx); err != nil {
		return err
	}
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
		req := writeRequest(o.job, s, writers, o.ledger.build)
		req.Replay = o.Replay && step.Dataset.Incremental != nil && step.Dataset.Incremental.Method == plan.NewRows
		out, err := sink.Create(ctx, req)
		if err != nil {
			return fault.Blame(step, err)
		}
		if step.Dataset.Contribution != "" {
			out = contribution.NewSender(out, o.job, step)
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

// Senders returns the claimed outputs that are contributions, by URI.
func (o *Outputs) Senders() map[string]*contribution.Sender {
	senders := map[string]*contribution.Sender{}
	for s, out := range o.ByStep {
		if sender, ok := out.(*contribution.Sender); ok {
			senders[logic.URI(o.job.Steps[s].Op)] = sender
		}
	}
	return senders
}

// Sweep discards what an earlier writer staged and never decided to commit.
func (o *Outputs) Sweep(ctx context.Context) error {
	o.Littered = true
	return o.each(func(_ plan.Step, out connect.Output) error { return out.Abort(ctx) })
}

// Prepare makes what has been written durable, and not yet visible. It fails if an approval does not cover
// what was read, or if that has a duplicate's states twice.
func (o *Outputs) Prepare(ctx context.Context, req connect.PrepareRequest) ([]commit.Entry, error) {
	return o.PrepareEach(ctx, func(string) *connect.PrepareRequest { return &req })
}

// PrepareEach is Prepare with a request for each output, by its ID. One with none is left as it
// is. The History of a request, if it has one, is that of stored rows which live on in the new ones.
func (o *Outputs) PrepareEach(ctx context.Context, request func(id string) *connect.PrepareRequest) (entries []commit.Entry, err error) {
	for _, t := range o.takes {
		if _, err := t.judge(); err != nil {
			return nil, err
		}
	}
	histories, err := o.ledger.histories()
	if err != nil {
		return nil, err
	}
	err = o.each(func(step plan.Step, out connect.Output) error {
		asked := request(step.ID)
		if asked == nil {
			return nil
		}
		req, history := *asked, histories[step.ID]
		if req.History != nil {
			history = req.History.Append(history)
		}
		req.History = &history
		token, err := out.Prepare(ctx, req)
		entries = append(entries, commit.Entry{URI: logic.URI(step.Op), Token: token})
		return err
	})
	return entries, err
}

// Commit publishes what was prepared and, unless the build is "", remembers a note under it.
func (o *Outputs) Commit(ctx context.Context, entries []commit.Entry, build string, note []byte) error {
	decided, err := o.registry.log.Commit(ctx, o.registry.Sink, o.key, build, entries, commit.Receipt{Logic: Logic(o.job), Result: note})
	o.Littered = !decided || err == nil && o.job.Mode == graph.Stream
	return err
}

// Committed returns the note of the job's commit under a tag, if it has made one.
func (o *Outputs) Committed(tag string) (note []byte, ok bool, err error) {
	receipt, ok, err := o.registry.log.Done(o.key, tag)
	return receipt.Result, ok, err
}

// Built returns the result of a batch job's commit under its build's ID, if it has made one.
// It fails if that was with other logic, since the job would then succeed and write nothing.
func (o *Outputs) Built() (result execute.Result, ok bool, err error) {
	receipt, ok, err := o.registry.log.Done(o.key, o.ledger.build)
	if err != nil || !ok {
		return result, false, err
	}
	if receipt.Logic != "" && receipt.Logic != Logic(o.job) {
		return result, false, reused(o.ledger.build, "committed")
	}
	if err := json.Unmarshal(receipt.Result, &result); err != nil {
		return result, false, fmt.Errorf("the result of its earlier commit under this build ID: %w", err)
	}
	if receipt.Logic == "" {
		const note = "nothing was written now: it has committed under this build ID before, with logic and parameters that were not recorded"
		result.Notes = append(result.Notes, note)
	}
	return result, true, nil
}

// Close gives up the outputs.
func (o *Outputs) Close(ctx context.Context) error {
	var faults []error
	ctx, done := Lingering(ctx)
	defer done()
	for s, out := range o.ByStep {
		if o.Littered {
			// The next writer of the place sweeps too, so this failure adds nothing to the job's own.
			_ = fault.Guard(func() error { return out.Abort(ctx) })
		}
		faults = append(faults, fault.Blame(o.job.Steps[s], fault.Guard(out.Close)))
	}
	for _, release := range o.releases {
		release()
	}
	o.releases = nil
	return errors.Join(faults...)
}
