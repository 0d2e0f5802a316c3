package local

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/nightly"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
	"github.com/pipeplan/pipeplan/rewrite"
)

func (a *attempt) batch(ctx context.Context) (result execute.Result, err error) {
	if err := a.claim(ctx); err != nil {
		return result, err
	}
	if result, done, err := a.outputs.Built(); err != nil || done {
		return result, err
	}
	if err := a.outputs.Admit(ctx); err != nil {
		return result, err
	}
	if err := a.outputs.Sweep(ctx); err != nil {
		return result, err
	}
	build := a.buildWhole
	freshness := freshness{attempt: a}
	if nightly.Wants(a.Job) {
		a.night = nightly.New(a.places, a.outputs, a.Request)
		defer a.night.Close()
		build = a.buildNight
	}
	if a.night == nil || !a.night.KnowsFreshness() {
		freshness = a.freshness(ctx)
	}
	if !a.Force && a.Resume != execute.Replay && freshness.unchanged(ctx) {
		return execute.Result{Unchanged: true}, nil
	}
	if result, err = build(ctx); err == nil && !result.Unchanged {
		freshness.record(ctx)
	}
	return result, err
}

func (a *attempt) buildWhole(ctx context.Context) (result execute.Result, err error) {
	if err := a.clearAside(); err != nil {
		return result, err
	}
	if result, err = a.compute(ctx, a.running, a.flowConfig()); err != nil {
		return result, err
	}
	entries, err := a.prepare(ctx, connect.PrepareRequest{Final: true})
	if err != nil {
		return result, err
	}
	return result, a.commit(ctx, entries, result)
}

func (a *attempt) buildNight(ctx context.Context) (result execute.Result, err error) {
	if err := a.night.Survey(ctx); err != nil || a.night.Idle() {
		return execute.Result{Unchanged: err == nil}, err
	}
	if !a.night.Continues() { // Otherwise the rows that were set aside are not read again.
		if err := a.clearAside(); err != nil {
			return result, err
		}
	}
	if result, err = a.night.Compute(ctx, a.runPass); err != nil {
		return result, err
	}
	if err := a.aside.sync(); err != nil {
		return result, err
	}
	entries, err := a.night.Prepare(ctx)
	if err != nil {
		return result, err
	}
	if err = a.commit(ctx, entries, result); err == nil {
		a.night.Finish(ctx)
	}
	return result, err
}

func (a *attempt) runPass(ctx context.Context, p nightly.Pass) (execute.Result, error) {
	p.Running.Job.Profile.Memory = a.memory
	c := a.flowConfigOf(p.Running, p.Outputs)
	c.Open = p.Open
	return a.compute(ctx, p.Running, c)
}

func (a *attempt) commit(ctx context.Context, entries []commit.Entry, result execute.Result) error {
	result.Rewrites = nil // A hundred builds are remembered, and all of them are read by each.
	recorded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return a.outputs.Commit(ctx, entries, a.Build, recorded)
}

// compute runs a job into its outputs, and reports progress meanwhile.
func (a *attempt) compute(ctx context.Context, running rewrite.Result, c flow.Config) (execute.Result, error) {
	f, err := flow.New(ctx, running.Job, c, nil)
	if err != nil {
		return execute.Result{}, execute.Permanent(err)
	}
	var reporter sync.WaitGroup
	done := make(chan struct{})
	reporter.Go(func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-tick:
				_ = fault.Guard(func() error { // A report that panics must not end the process.
					a.Progress(f.Status())
					return nil
				})
			case <-done:
				return
			}
		}
	})
	err = errors.Join(f.RunBatch(ctx), f.Close())
	close(done)
	reporter.Wait()
	result := f.Result()
	result.Rewrites = running.Changes
	return result, err
}
