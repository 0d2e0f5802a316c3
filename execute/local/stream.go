package local

import (
	"context"
	"errors"
	"fmt"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
)

func (a *attempt) stream(ctx context.Context) (execute.Result, error) {
	if a.config.State == "" {
		return a.streamOnce(ctx)
	}
	state, err := a.openState()
	if err != nil {
		return execute.Result{}, err
	}
	defer state.Close()
	lock, err := state.TryLock(state.path(snapshotFormat(), a.Job.Name) + ".lock")
	if errors.Is(err, disk.ErrHeld) {
		err = errors.New("it is running already, with the same folder for state; stop that copy first")
	}
	if err != nil {
		return execute.Result{}, err
	}
	defer lock.Release()

	s := &snapshots{attempt: a, state: state}
	last, saved, err := s.resume(ctx) // A job that is refused disturbs no output, and fences no other copy.
	if err == nil {
		err = a.claim(ctx)
	}
	if err == nil {
		err = s.finish(ctx, last.Tokens)
	}
	if err != nil {
		return execute.Result{}, err
	}
	for uri, sender := range a.outputs.Senders() {
		if sent, ok := last.Sent[uri]; ok && a.Resume != execute.Replay {
			sender.Seek(sent)
		}
	}
	return a.follow(ctx, saved, s.take)
}

// streamOnce runs a stream that keeps no snapshots, and so must not be started again by itself.
func (a *attempt) streamOnce(ctx context.Context) (execute.Result, error) {
	if err := a.claim(ctx); err != nil {
		return execute.Result{}, err
	}
	result, err := a.follow(ctx, nil, func(ctx context.Context, entries []commit.Entry, _ func() (*flow.Saved, error)) error {
		return a.outputs.Commit(ctx, entries, "", nil)
	})
	return result, execute.Permanent(err)
}

// follow runs the stream, and has decide commit what it prepares from time to time.
func (a *attempt) follow(ctx context.Context, saved *flow.Saved,
	decide func(context.Context, []commit.Entry, func() (*flow.Saved, error)) error,
) (execute.Result, error) {
	if err := a.outputs.Admit(ctx); err != nil {
		return execute.Result{}, err
	}
	if err := a.outputs.Sweep(ctx); err != nil {
		return execute.Result{}, err
	}
	f, err := flow.New(ctx, a.Job, a.flowConfig(), saved)
	if err != nil {
		return execute.Result{}, execute.Permanent(err)
	}
	replay := a.Resume == execute.Replay
	err = fault.Guard(func() error {
		return f.RunStream(ctx, flow.Streaming{
			Every: a.config.SnapshotEvery, Progress: a.Progress,
			Commit: func(ctx context.Context, save func() (*flow.Saved, error), final bool) error {
				entries, err := a.prepare(ctx, connect.PrepareRequest{Final: final, Clear: replay})
				replay = false
				if err != nil {
					return err
				}
				if err := decide(ctx, entries, save); err != nil {
					return fmt.Errorf("committing: %w", err)
				}
				return nil
			},
		})
	})
	err = errors.Join(err, f.Close())
	return f.Result(), err
}
