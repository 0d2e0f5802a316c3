package local

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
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
	freshness := a.freshness(ctx)
	if !a.Force && freshness.unchanged(ctx) {
		return execute.Result{Unchanged: true}, nil
	}
	if result, err = a.compute(ctx); err != nil {
		return result, err
	}
	entries, err := a.prepare(ctx, connect.PrepareRequest{Final: true})
	if err != nil {
		return result, err
	}
	counts := result
	counts.Rewrites = nil // A hundred builds are remembered, and all of them are read by each.
	recorded, err := json.Marshal(counts)
	if err != nil {
		return result, err
	}
	if err = a.outputs.Commit(ctx, entries, a.Build, recorded); err == nil {
		freshness.record(ctx)
	}
	return result, err
}

// compute runs the job into its outputs, and reports progress meanwhile.
func (a *attempt) compute(ctx context.Context) (execute.Result, error) {
	if err := a.clearAside(); err != nil {
		return execute.Result{}, err
	}
	f, err := flow.New(ctx, a.running.Job, a.flowConfig(), nil)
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
	result.Rewrites = a.running.Changes
	return result, err
}
