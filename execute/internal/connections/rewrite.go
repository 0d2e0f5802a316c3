package connections

import (
	"context"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Rewrite rewrites a job by what its connectors can tell of its sources.
func (r *Registry) Rewrite(ctx context.Context, job plan.Job) rewrite.Result {
	return Rewrite(ctx, job, func(step plan.Step) connect.Source {
		source, _ := r.Source(logic.URI(step.Op)) // One that is missing implements nothing.
		return source
	})
}

// Rewrite is [Registry.Rewrite], given the source of each step.
func Rewrite(ctx context.Context, job plan.Job, sourceOf func(plan.Step) connect.Source) rewrite.Result {
	if !rewrite.Wants(job) {
		return rewrite.Result{Job: job}
	}
	known := map[string]rewrite.Statistics{}
	for _, step := range job.Steps {
		estimator, ok := sourceOf(step).(connect.Estimator)
		if !step.IsSource() || !ok {
			continue
		}
		_ = fault.Guard(func() error { // If the source cannot be read, opening it will say why.
			statistics, err := estimator.Statistics(ctx, ReadRequest(step, connect.ReadRequest{Columns: step.Schema, BatchRows: 1}))
			if err == nil {
				known[step.ID] = statistics
			}
			return err
		})
	}
	result := rewrite.Result{Job: job}
	_ = fault.Guard(func() error { // The job can do without.
		result = rewrite.Job(job, known)
		return nil
	})
	return result
}

// RunningSink returns the position that a declared output has in a rewritten job.
func RunningSink(running plan.Job, declared plan.Step) int {
	return slices.IndexFunc(running.Steps, func(step plan.Step) bool { return step.IsSink() && step.ID == declared.ID })
}
