package laws

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// bench gathers jobs that each have their own input, so that one overflow hides no other result.
type bench struct {
	t       *rapid.T
	store   memory.Store
	builder graph.Builder
	sources map[string]partition.Source
	checks  map[string]func(job execute.JobReport, got *column.Batch) // by output
}

func newBench(t *rapid.T) *bench {
	return &bench{t: t, sources: map[string]partition.Source{}, checks: map[string]func(execute.JobReport, *column.Batch){}}
}

// input deals some rows out to partitions, and returns the node that reads them.
func (b *bench) input(schema graph.Schema, partitions int, rows [][]any) string {
	id := fmt.Sprint("in", len(b.sources))
	batches := make([]*column.Batch, partitions)
	for p := range batches {
		batches[p] = column.NewBatch(schema)
	}
	for i, row := range rows {
		must(b.t, batches[i%partitions].AppendRow(row...))
	}
	must(b.t, b.store.PutBatches(id, batches...))
	b.sources[id] = partition.Source{Partitions: partitions}
	return b.builder.Add(id, graph.Input{URI: "memory://" + id, Schema: schema})
}

// expect adds a step whose rows must be the wanted ones, each as the text of its cells. With a cause, its job must fail instead.
func (b *bench) expect(about string, op graph.Op, from []string, want []string, cause string) {
	id := fmt.Sprint("out", len(b.checks))
	b.builder.Add(id, graph.Output{URI: "memory://" + id}, b.builder.Add("step of "+id, op, from...))
	b.checks[id] = func(job execute.JobReport, out *column.Batch) {
		failed := job.Status != execute.Succeeded
		if failed != (cause != "") || !strings.Contains(job.Error, cause) {
			b.t.Fatalf("%s: got the error %q, want %q", about, job.Error, cause)
		}
		got := lines(out)
		if _, ordered := op.(graph.Sort); !ordered {
			slices.Sort(got)
			slices.Sort(want)
		}
		if !slices.Equal(got, want) {
			b.t.Fatalf("%s:\n got %q\nwant %q", about, got, want)
		}
	}
}

func lines(b *column.Batch) (rows []string) {
	for row := 0; b != nil && row < b.Len(); row++ {
		var cells []string
		for c := range b.Schema() {
			cells = append(cells, b.Column(c).Text(row))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows
}

func (b *bench) run(t *rapid.T) {
	b.t = t
	p := compile(t, plan.Spec{Graph: built(t, &b.builder), Sources: b.sources})
	config := local.Config{
		Sources: map[string]connect.Source{"memory": &b.store}, Sinks: map[string]connect.Sink{"memory": &b.store},
		BatchRows: draw.From(b.t, 0, 1, 3),
	}
	report := trial{config: config}.build(context.Background(), b.t, p)
	for j, job := range p.Jobs {
		for _, id := range job.Outputs {
			out, _ := b.store.GetBatch(id) // A job that failed leaves none.
			b.checks[id](report.Jobs[j], out)
		}
	}
}

func built(t fataler, builder *graph.Builder) *graph.Graph {
	g, err := builder.Build()
	must(t, err)
	return g
}
