package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
	"github.com/pipeplan/pipeplan/internal/logic"
)

// key identifies the job in the commit log, which all the pipelines under a root share.
func (a *attempt) key() string {
	var uris []string
	for _, step := range a.Job.Steps {
		if step.IsSink() {
			uris = append(uris, logic.URI(step.Op))
		}
	}
	return fmt.Sprintf("%q %q %q", a.Job.Pipeline, a.Job.Name, uris)
}

func (a *attempt) batch(ctx context.Context) (result execute.Result, err error) {
	if err := a.claim(ctx); err != nil {
		return result, err
	}
	if recorded, done, err := a.log.Done(a.key(), a.Build); err != nil || done {
		if done {
			err = json.Unmarshal(recorded, &result)
		}
		return result, err
	}
	if err := a.sweep(ctx); err != nil {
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
	recorded, err := json.Marshal(result)
	if err != nil {
		return result, err
	}
	decided, err := a.log.Commit(ctx, a.sink, a.key(), a.Build, entries, recorded)
	if a.littered = !decided; err == nil {
		freshness.record(ctx)
	}
	return result, err
}

// compute runs the job into its outputs, and reports progress meanwhile.
func (a *attempt) compute(ctx context.Context) (execute.Result, error) {
	if err := a.clearAside(); err != nil {
		return execute.Result{}, err
	}
	f, err := flow.New(ctx, a.Job, a.flowConfig(), nil)
	if err != nil {
		return execute.Result{}, execute.Permanent(err)
	}
	var reporter sync.WaitGroup
	done := make(chan struct{})
	reporter.Go(func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-tick:
				_ = flow.Guard(func() error { // A report that panics must not end the process.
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
	return f.Result(), err
}
