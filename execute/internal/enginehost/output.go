package enginehost

import (
	"context"
	"fmt"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/plan"
)

// Output takes an engine's rows for one output, from one goroutine at a time.
type Output struct {
	// Step is its position in the job.
	Step int

	run     *Run
	step    plan.Step
	sink    connect.Output
	expect  graph.Expect
	placer  *keys.Placer // if it has a key
	rows    int64
	batches int
}

func (r *Run) output(s int) (_ *Output, err error) {
	out := &Output{Step: s, run: r, step: r.job.Steps[s], sink: r.claimed.ByStep[s]}
	if op, _ := out.step.Op.(graph.Output); op.Expect != nil {
		out.expect = *op.Expect
	}
	if d := out.step.Dataset; len(d.Source.Key) > 0 {
		out.placer, err = keys.NewPlacer(d.Schema, d.Source)
	}
	r.Count(out.step, 0)
	return out, err
}

// Write stages rows. After the output's own columns they have a bool for each of its checks, unless the engine enforces those.
func (o *Output) Write(ctx context.Context, b *vec.Batch) error {
	schema := o.step.Dataset.Schema
	rows := &vec.Batch{Schema: schema, Cols: b.Cols[:len(schema)], N: b.N}
	if err := o.verify(rows, b.Cols[len(schema):]); err != nil {
		return fault.Blame(o.step, execute.Permanent(err))
	}
	o.rows = o.run.Count(o.step, int64(b.N))
	return fault.Blame(o.step, o.route(ctx, rows))
}

func (o *Output) verify(rows *vec.Batch, verdicts []*vec.Vector) error {
	for i, c := range rows.Cols {
		for row := 0; c.Type.Temporal() && row < rows.N; row++ {
			if !c.IsNull(row) && !value.InRange(c.Ints[row], c.Type) {
				return fmt.Errorf("column %q has a time outside the years 1 to 9999", rows.Schema[i].Name)
			}
		}
	}
	for i, verdict := range verdicts {
		for row := range rows.N {
			if verdict.IsNull(row) || verdict.Ints[row] == 0 {
				return fmt.Errorf(sqlgen.FailedCheck, o.expect.Checks[i])
			}
		}
	}
	return nil
}

func (o *Output) route(ctx context.Context, rows *vec.Batch) error {
	writers := max(o.step.Dataset.Source.Partitions, 1)
	if o.placer == nil {
		o.batches++
		return o.sink.Write(ctx, (o.batches-1)%writers, (*column.Batch)(vec.Seal(rows)))
	}
	part := vec.NewBatch(rows.Schema)
	for writer, sel := range rows.Split(nil, writers, o.placer.Place(rows)) {
		if len(sel) == 0 {
			continue
		}
		part.Gather(rows.Only(sel))
		if err := o.sink.Write(ctx, writer, (*column.Batch)(vec.Seal(part))); err != nil {
			return err
		}
	}
	return nil
}

func (o *Output) verifyCount() error {
	switch want := o.expect.Rows; {
	case want != nil && o.rows < want.Min:
		return fmt.Errorf("it has fewer rows than the %d expected", want.Min)
	case want != nil && want.Max != nil && o.rows > *want.Max:
		return fmt.Errorf("it has more rows than the %d expected", *want.Max)
	}
	return nil
}
