package laws

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/plan"
)

// incremental makes most of a trial's inputs so. Their files will come and go, so nothing is declared of their partitions.
func (tr trial) incremental(t *rapid.T) trial {
	nodes := nodesOf(tr.spec.Graph)
	for i, n := range nodes {
		switch op := n.Op.(type) {
		case graph.Input:
			op.Incremental = rapid.IntRange(0, 3).Draw(t, "plain") < 3
			nodes[i].Op = op
		case graph.Output:
			op.Write = ""
			nodes[i].Op = op
		}
	}
	tr.spec.Graph, tr.spec.Sources, tr.spec.Strategies = rebuilt(t, tr.spec.Graph, nodes), nil, nil
	return tr
}

// The state machine in package local has the edits and the crashes, and this has every kind of step.
func TestLaw12HoldsForGeneratedPipelines(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spec := pipelines(t, graph.Batch)
		format := rapid.SampledFrom([]string{"parquet", "csv"}).Draw(t, "format")
		tr := newTrial(t, spec, quietly(t, sample.Inputs(spec.Graph))).squeezed(t).onDisk(t, format).incremental(t)
		p, files := compile(t, tr.spec), file.New(tr.config.Root)
		for night := range 3 {
			report := tr.build(context.Background(), t, p)
			for _, job := range report.Jobs {
				if job.Error != "" && night > 0 { // What it stored on an earlier night is still there.
					tr.judgeFailure(t, p, job)
					return
				}
			}
			tr.judge(t, p, succeeded(report), func(id string) ([]reference.Row, error) { return readFiles(files, p.Outputs[id], format) })
			more := quietly(t, sample.Inputs(tr.spec.Graph))
			for _, uri := range slices.Sorted(maps.Keys(tr.tables)) {
				if rapid.IntRange(0, 3).Draw(t, "quiet") == 3 {
					continue
				}
				table := tr.tables[uri]
				must(t, writeFile(files, fmt.Sprintf("%s/night%d.%s", path.Dir(uri), night, format), table.Schema, more[uri]))
				table.Partitions = append(slices.Clip(table.Partitions), more[uri])
				tr.tables[uri] = table
			}
		}
	})
}

// succeeded counts the jobs that were up to date as built.
func succeeded(report *execute.Report) *execute.Report {
	for j, job := range report.Jobs {
		if job.Status == execute.Unchanged {
			report.Jobs[j].Status = execute.Succeeded
		}
	}
	return report
}

// judgeFailure requires that a full build of the first job to fail might have too.
func (tr trial) judgeFailure(t fataler, p *plan.Plan, job execute.JobReport) {
	want := tr.expected(t)
	faulty := func(id string) bool { return want[id].Err != nil }
	if !slices.ContainsFunc(p.Jobs, func(j plan.Job) bool { return j.Name == job.Name && slices.ContainsFunc(j.Outputs, faulty) }) {
		t.Fatalf("job %q should not have failed: %s\n%s", job.Name, job.Error, tr)
	}
}
