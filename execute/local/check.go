package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/nightly"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// Check says why the runner cannot run a job, if it cannot: a missing schema, connector
// or implementation, or an option that a connector refuses. It looks at no data.
func (r *Executor) Check(job plan.Job) error {
	return r.check(job, func(s int) error { return r.places.CheckWrite(job, s, flow.Writers) })
}

// check is Check, given that of the output at a step.
func (r *Executor) check(job plan.Job, checkOutput func(s int) error) error {
	if c := r.config; c.BatchRows < 0 || c.QueueSize < 0 || c.SnapshotEvery < 0 {
		return errors.New("the runner's BatchRows, QueueSize and SnapshotEvery cannot be negative")
	}
	if err := job.Validate(); err != nil {
		return err
	}
	if err := r.config.Pool.check(job); err != nil {
		return err
	}
	var faults []error
	for _, f := range job.Functions {
		faults = append(faults, r.checkFunction(f))
	}
	for s, step := range job.Steps {
		faults = append(faults, fault.Blame(step, fault.Guard(func() error { return r.checkStep(job, s, checkOutput) })))
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	if err := nightly.Check(r.places, job); err != nil {
		return err
	}
	// Wiring the job compiles its expressions and loads its zones. The host's steps are not started.
	c := r.flowConfig()
	c.Custom = func(_ context.Context, e op.Env, _ plan.Step, _ int) (op.Operator, error) {
		e.Out = nil
		return op.NewUnion(e)
	}
	wired, err := flow.New(context.Background(), job, c, nil)
	if err != nil {
		return err
	}
	return wired.Close()
}

func (r *Executor) checkStep(job plan.Job, s int, checkOutput func(s int) error) error {
	step := job.Steps[s]
	_, isJoin := step.Op.(graph.Join)
	if !step.Static && !isJoin && slices.ContainsFunc(step.From, func(p int) bool { return job.Steps[p].Static }) {
		return errors.New("static rows can enter a stream only through a join, since a restart reads them again; make their input a stream that ends")
	}
	if declared, ok := step.Op.(graph.Custom); ok {
		return r.checkCustom(declared)
	}
	switch {
	case step.IsSink():
		return checkOutput(s)
	case step.IsSource():
		stream := job.Mode == graph.Stream && !step.Static
		return r.places.CheckRead(step, connect.ReadRequest{Columns: step.Schema, Stream: stream, BatchRows: r.config.BatchRows})
	}
	return nil
}

func (r *Executor) checkCustom(declared graph.Custom) error {
	step, ok := r.config.Steps[declared.Kind]
	if err := implemented("custom step", declared.Kind, "Steps", ok && step.New != nil, step.Version, declared.Version); err != nil {
		return err
	}
	if declared.Schema == nil {
		return errors.New("its columns are not known; give it a schema")
	}
	return nil
}

func (r *Executor) checkFunction(f graph.Function) error {
	if !f.Aggregate {
		host := r.config.Functions[f.Name]
		return implemented("function", f.Name, "Functions", host.Call != nil, host.Version, f.Version)
	}
	return r.config.Aggregates[f.Name].check(f)
}

func (a Aggregate) check(f graph.Function) error {
	if err := implemented("aggregate", f.Name, "Aggregates", a.New != nil, a.Version, f.Version); err != nil {
		return err
	}
	return fault.Guard(func() error {
		if _, merges := a.New().(Merger); f.Mergeable && !merges {
			return fmt.Errorf("the aggregate %q is declared mergeable, and its state has no method Merge(local.Accumulator) error; add one, or declare it otherwise", f.Name)
		}
		return nil
	})
}

func implemented(what, name, field string, found bool, has, wanted string) error {
	switch {
	case !found:
		return fmt.Errorf("the %s %q has no implementation; add one to the runner's Config.%s", what, name, field)
	case has != wanted:
		return fmt.Errorf("the %s %q is declared with version %q, and implemented with version %q; make them agree", what, name, wanted, has)
	}
	return nil
}
