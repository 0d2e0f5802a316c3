package executetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// bench is the folder of one case.
type bench struct {
	Kit
	ctx  context.Context
	root string
}

// refusal is an executor's, before a build.
type refusal struct{ error }

func (b *bench) stream() bool { return b.Mode == graph.Stream }

// put writes one partition of the input at a folder's URI.
func (b *bench) put(uri string, partition int, schema graph.Schema, rows []reference.Row) error {
	batch, err := sample.Batch(schema, rows)
	if err != nil {
		return err
	}
	files := file.New(b.root)
	out, err := files.Create(b.ctx, connect.WriteRequest{URI: fmt.Sprintf("%sp%d.parquet", uri, partition), Schema: schema})
	if err != nil {
		return err
	}
	defer out.Close()
	if err := out.Write(b.ctx, 0, batch); err != nil {
		return err
	}
	token, err := out.Prepare(b.ctx, connect.PrepareRequest{Final: true})
	if err != nil {
		return err
	}
	return files.Commit(b.ctx, token)
}

// get returns the rows of each partition of an output, as a reader with a label sees them.
func (b *bench) get(o plan.Output, label markings.Label, partitions int) (all [][]reference.Row, err error) {
	if parts, _ := filepath.Glob(filepath.Join(b.root, o.URI, "[^.]*")); len(parts) == 0 {
		return nil, nil
	}
	in, err := file.New(b.root).Open(b.ctx, connect.ReadRequest{
		URI: o.URI, Schema: o.Schema, Columns: o.Schema, Label: label, Partitions: partitions, BatchRows: 1000,
	})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	listing, err := in.Partitions(b.ctx)
	all = make([][]reference.Row, len(listing.Names))
	for i := 0; err == nil && i < len(all); i++ {
		err = connections.ReadPartition(b.ctx, in, listing.Names[i], column.NewBatch(o.Schema), func(batch *column.Batch) error {
			all[i] = append(all[i], sample.Rows(batch)...)
			return nil
		})
	}
	return all, err
}

func (b *bench) rows(o plan.Output) ([]reference.Row, error) {
	all, err := b.get(o, o.Label, 0)
	return slices.Concat(all...), err
}

// holds fails unless an output has some number of rows.
func (b *bench) holds(p *plan.Plan, id string, want int, when string) error {
	rows, err := b.rows(p.Outputs[id])
	if err == nil && len(rows) != want {
		err = fmt.Errorf("%s, output %q has %d rows, want %d", when, id, len(rows), want)
	}
	return err
}

// write puts a text file under the root.
func (b *bench) write(name, text string) error {
	name = filepath.Join(b.root, name)
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666))
}

// build runs a plan once, on a new executor.
func (b *bench) build(ctx context.Context, p *plan.Plan, id string) (*execute.Report, error) {
	return execute.Build(ctx, p, b.New(b.root), execute.Options{Restarts: -1, Build: id, Force: true})
}

// compare builds a pipeline whose inputs are in place, and holds each job to the evaluator.
// With strict unset, a job may miss a fault, as an engine does that never computes a value
// which a later step drops.
func (b *bench) compare(spec plan.Spec, inputs map[string][]reference.Row, strict bool) (*execute.Report, error) {
	p, errPlan := plan.Compile(spec)
	bound, errBind := spec.Graph.Bind(spec.Params)
	if err := cmp.Or(errPlan, errBind); err != nil {
		return nil, err
	}
	report, err := b.build(b.ctx, p, "")
	if report == nil {
		if errors.Is(err, logic.ErrUnclaimed) {
			return nil, refusal{err}
		}
		for i := range bound.Len() {
			if strings.Contains(err.Error(), fmt.Sprintf("%s %q", bound.Node(i).Op.Name(), bound.Node(i).ID)) {
				return nil, refusal{err}
			}
		}
		return nil, fmt.Errorf("it was refused without naming a node: %w", err)
	}
	want := reference.Evaluate(bound, inputs, reference.Host{})
	var faults []error
	for _, job := range report.Jobs {
		faults = append(faults, b.judge(spec, p, job, want, strict))
	}
	return report, errors.Join(faults...)
}

func (b *bench) judge(spec plan.Spec, p *plan.Plan, job execute.JobReport, want map[string]reference.Result, strict bool) error {
	var fault error
	for _, id := range job.Outputs {
		fault = cmp.Or(fault, want[id].Err)
	}
	switch {
	case job.Status == execute.Skipped:
		return nil
	case job.Status != execute.Succeeded && fault == nil:
		return fmt.Errorf("job %q has the status %s: %s", job.Name, job.Status, job.Error)
	case job.Status == execute.Succeeded && fault != nil && strict:
		return fmt.Errorf("job %q succeeded, but must fail: %w", job.Name, fault)
	}
	var faults []error
	for _, id := range job.Outputs {
		if job.Status == execute.Succeeded && want[id].Err == nil {
			faults = append(faults, b.match(spec, id, p.Outputs[id], want[id]))
		} else if job.Status != execute.Succeeded && !b.stream() {
			faults = append(faults, b.holds(p, id, 0, "after its job failed"))
		}
	}
	return errors.Join(faults...)
}

func (b *bench) match(spec plan.Spec, id string, o plan.Output, want reference.Result) error {
	source := spec.Sources[id]
	got, err := b.get(o, o.Label, source.Partitions)
	for p, rows := range got {
		if len(source.Key) > 0 && slices.ContainsFunc(rows, func(row reference.Row) bool { return sample.Place(source, o.Schema, row) != p }) {
			err = fmt.Errorf("partition %d has a row of another", p)
		}
	}
	if err = cmp.Or(err, want.Match(slices.Concat(got...))); err != nil {
		return fmt.Errorf("output %q: %w", id, err)
	}
	return nil
}
