package execute

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

const longestBackoff = time.Minute

// Build runs a plan's jobs, each after those whose outputs it reads; stream jobs
// run side by side. Jobs fail independently, and those downstream of a failed one
// are skipped. Cancelling ctx stops the running jobs, and Build waits for them.
//
// If the options are wrong, or the executor cannot run one of the jobs, nothing
// starts and there is no report. Otherwise there is always a report, and the error,
// nil if every job succeeded, wraps a [*JobError] for each that failed. If none failed
// but some were cancelled, which is how a stream is stopped, it is the context's error.
func Build(ctx context.Context, p *plan.Plan, executor Executor, opts Options) (*Report, error) {
	if p == nil || executor == nil {
		return nil, errors.New("a build needs a plan and an executor")
	}
	jobs, err := opts.choose(p)
	if err = errors.Join(err, check(executor, jobs)); err != nil {
		return nil, err
	}
	opts.Build = cmp.Or(opts.Build, rand.Text())
	b := &build{Options: opts, executor: executor, slots: make(chan struct{}, cmp.Or(opts.Concurrency, 4))}
	start, runs := time.Now(), b.link(jobs)
	var all sync.WaitGroup
	for _, r := range runs {
		all.Go(func() { b.run(ctx, r) })
	}
	all.Wait()

	report := &Report{Build: opts.Build, Elapsed: time.Since(start)}
	var faults []error
	var cancelled error
	for _, r := range runs {
		report.Jobs = append(report.Jobs, r.report)
		switch r.report.Status {
		case Failed:
			faults = append(faults, &JobError{r.job.Name, r.err})
		case Cancelled:
			cancelled = ctx.Err()
		}
	}
	return report, cmp.Or(errors.Join(faults...), cancelled)
}

func check(executor Executor, jobs []plan.Job) error {
	var faults []error
	for _, job := range jobs {
		err := guard(func() error {
			if err := logic.Claimed(executor, "executor", job.Features); err != nil {
				return err
			}
			if checker, ok := executor.(Checker); ok {
				return checker.Check(job)
			}
			return nil
		})
		if err != nil {
			faults = append(faults, &JobError{job.Name, err})
		}
	}
	return errors.Join(faults...)
}

// panicError is a panic that Build caught. One that an executor caught is its own to word.
type panicError struct{ error }

// guard turns a panic in the host's code into an error.
func guard(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = Permanent(panicError{fmt.Errorf("panic: %v", p)})
		}
	}()
	return f()
}

type build struct {
	Options
	executor Executor
	slots    chan struct{}
	events   sync.Mutex
}

// jobRun is one job's part in a build. Its report is settled once done is closed.
type jobRun struct {
	job     plan.Job
	after   []*jobRun
	resume  Resume
	started chan struct{} // closed once jobs downstream in a stream may start
	start   func()
	done    chan struct{}
	report  JobReport
	err     error
}

func (b *build) link(jobs []plan.Job) []*jobRun {
	runs, byName := make([]*jobRun, len(jobs)), map[string]*jobRun{}
	for i, job := range jobs {
		r := &jobRun{job: job, resume: b.Resume[job.Name], started: make(chan struct{}), done: make(chan struct{})}
		r.start, r.report = sync.OnceFunc(func() { close(r.started) }), JobReport{Name: job.Name, Outputs: job.Outputs}
		for _, name := range job.After {
			if before := byName[name]; before != nil {
				r.after = append(r.after, before)
				if before.resume == Replay && job.Mode == graph.Stream { // A batch job may hold rows whose files are gone.
					r.resume = Replay
				}
			}
		}
		if r.resume != Replay {
			r.start()
		}
		runs[i], byName[job.Name] = r, r
	}
	return runs
}

func (b *build) emit(r *jobRun, e Event) error {
	if b.Events == nil {
		return nil
	}
	e.Job, e.Attempt, e.Label = r.job.Name, r.report.Attempts, new(r.job.ErrorLabel())
	b.events.Lock()
	defer b.events.Unlock()
	return guard(func() error {
		b.Events(e)
		return nil
	})
}

// upstream is the cause with which a job is stopped, or never started.
type upstream struct{ job string }

func (u upstream) Error() string {
	return fmt.Sprintf("job %q, which it reads, did not succeed", u.job)
}

func (b *build) run(buildCtx context.Context, r *jobRun) {
	defer close(r.done)
	ctx, stop := context.WithCancelCause(buildCtx)
	defer stop(nil)
	release := b.wait(ctx, r, stop)
	defer release()

	if r.err = ctx.Err(); r.err == nil {
		start := time.Now()
		b.attempts(ctx, r, stop)
		r.report.Elapsed = time.Since(start)
	}
	_, skipped := errors.AsType[upstream](context.Cause(ctx))
	switch stopped := ctx.Err() != nil && (errors.Is(r.err, ctx.Err()) || errors.Is(r.err, context.Cause(ctx))); {
	case r.err == nil && r.report.Unchanged:
		r.report.Status = Unchanged
	case r.err == nil:
		r.report.Status = Succeeded
	case stopped && skipped:
		r.report.Status, r.err = Skipped, context.Cause(ctx)
	case stopped && buildCtx.Err() != nil:
		r.report.Status = Cancelled
	case stopped:
		r.report.Status, r.err = Failed, context.Cause(ctx)
	default:
		r.report.Status = Failed
	}
	if r.err != nil {
		r.report.Error = r.err.Error()
	}
	if r.report.Status == Failed && len(r.after) < len(r.job.After) {
		r.report.Notes = append(r.report.Notes, "it reads outputs of jobs that were not chosen; if those are not stored yet, build the jobs upstream too")
	}
	// The job is over, so a panic of the handler has nothing left to fail.
	_ = b.emit(r, Event{Status: r.report.Status, Err: r.err})
}

// wait returns when a job may start, or has been stopped.
func (b *build) wait(ctx context.Context, r *jobRun, stop context.CancelCauseFunc) (release func()) {
	follow := func(before *jobRun) {
		select {
		case <-before.done:
			if status := before.report.Status; status == Cancelled {
				<-ctx.Done() // The build's cancellation reaches its jobs one by one.
			} else if !status.good() {
				stop(upstream{before.job.Name})
			}
		case <-ctx.Done():
		}
	}
	for _, before := range r.after {
		if r.job.Mode != graph.Stream {
			follow(before)
			continue
		}
		select {
		case <-before.started:
			go follow(before)
		case <-before.done:
			follow(before)
		case <-ctx.Done():
		}
	}
	if r.job.Mode != graph.Stream {
		select {
		case b.slots <- struct{}{}:
			return func() { <-b.slots }
		case <-ctx.Done():
		}
	}
	return func() {}
}

func (b *build) attempts(ctx context.Context, r *jobRun, stop context.CancelCauseFunc) {
	allowed, first := b.Retries, cmp.Or(b.Backoff, time.Second)
	if r.job.Mode == graph.Stream {
		allowed = cmp.Or(b.Restarts, 10)
	}
	tell := func(e Event) {
		if err := b.emit(r, e); err != nil {
			stop(fmt.Errorf("the handler of events: %w", err))
		}
	}
	for failures, wait := 0, first; ; failures, wait = failures+1, min(2*wait, max(first, longestBackoff)) {
		r.report.Attempts++
		req := Request{Job: r.job, Build: b.Build, Attempt: r.report.Attempts, Force: b.Force, Resume: r.resume}
		req.Progress = func(p Progress) {
			if p.Resumed { // A restart must not lose state again.
				r.resume = ""
				r.start()
			}
			tell(Event{Status: Running, Progress: &p})
		}
		tell(Event{Status: Running})
		began := time.Now()
		r.err = guard(func() (err error) {
			r.report.Result, err = b.executor.Run(ctx, req)
			return err
		})
		if _, panicked := errors.AsType[panicError](r.err); panicked && !r.job.ErrorLabel().IsZero() {
			r.err = Permanent(errors.New("the executor panicked, and its message is withheld because the job is marked"))
		}
		if r.job.Mode == graph.Stream && time.Since(began) >= longestBackoff {
			failures, wait = 0, first
		}
		if r.err == nil || ctx.Err() != nil || IsPermanent(r.err) || failures >= allowed {
			return
		}
		tell(Event{Status: Retrying, Err: r.err})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			r.err = fmt.Errorf("%w while waiting to try again after: %w", ctx.Err(), r.err)
			return
		}
	}
}
