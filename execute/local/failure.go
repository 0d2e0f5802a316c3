package local

import (
	"context"
	"errors"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/plan"
)

// hostError is an error from the host's code, which may quote anything.
type hostError struct{ error }

func (h hostError) Unwrap() error { return h.error }

func fromHost(err error) error {
	if _, downstream := errors.AsType[*fault.NodeError](err); err == nil || downstream {
		return err
	}
	return hostError{err}
}

// withheld stands for an error whose text may hold marked data. errors.Is and errors.As still reach it.
type withheld struct{ error }

func (w withheld) Unwrap() error { return w.error }
func (withheld) Error() string {
	return "the host's code failed or panicked, and its message is withheld because the job is marked (see Config.ShowMarkedValues)"
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func (a *attempt) guarded() bool {
	marked := !a.errorLabel.IsZero() || a.night != nil && !a.night.Label().IsZero()
	return marked && !a.config.ShowMarkedValues
}

// explain takes marked data out of a job's error, and marks one that another attempt cannot mend.
func (a *attempt) explain(err error) error {
	permanent := execute.IsPermanent(err) || is[*connect.RowError](err) || is[budget.Exceeded](err) || is[op.Broken](err)
	permanent = permanent || is[fault.Panic](err)
	if bad, ok := errors.AsType[*connect.RowError](err); a.guarded() && (is[hostError](err) || is[fault.Panic](err)) {
		err = fault.Instead(err, withheld{err})
	} else if a.guarded() && ok {
		err = fault.Instead(err, fault.Censor(bad))
	}
	if permanent {
		return execute.Permanent(err)
	}
	return err
}

func (a *attempt) late(ctx context.Context, step plan.Step, partition string, ahead bool, rows *vec.Batch) error {
	return fromHost(a.config.Late(ctx, LateRows{a.Job.Name, step.ID, a.errorLabel, partition, ahead, (*column.Batch)(vec.Seal(rows))}))
}
