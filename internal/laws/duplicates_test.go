package laws

import (
	"context"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// duplicate returns the spec of one of two duplicates, which divide the inputs that have several partitions.
func duplicate(spec plan.Spec, shard int) plan.Spec {
	spec.Sources, spec.Strategies = maps.Clone(spec.Sources), nil
	for _, n := range nodesOf(spec.Graph) {
		if source := spec.Sources[n.ID]; len(n.From) == 0 && source.Partitions > 1 {
			source.Take = &partition.Take{Shard: shard, Of: 2}
			spec.Sources[n.ID] = source
		}
	}
	return spec
}

// divided returns the nodes whose rows the duplicates divide. Both have a partial state for one key.
func divided(spec plan.Spec) map[string]bool {
	part, states := map[string]bool{}, map[string]bool{}
	for _, n := range nodesOf(spec.Graph) {
		op, _ := n.Op.(graph.Aggregate)
		states[n.ID] = op.Phase == graph.Partial || op.Phase == "" && slices.ContainsFunc(n.From, func(id string) bool { return states[id] })
		part[n.ID] = spec.Sources[n.ID].Take != nil || slices.ContainsFunc(n.From, func(id string) bool { return part[id] })
	}
	maps.DeleteFunc(part, func(id string, _ bool) bool { return states[id] })
	return part
}

// Whatever the planner lets duplicates run without a warning, they must give the rows of one machine between them.
func TestLaw3HoldsAcrossDuplicates(t *testing.T) {
	t.Parallel()
	accepted := func(spec plan.Spec) bool {
		p, err := plan.Compile(duplicate(spec, 0))
		return err == nil && !slices.ContainsFunc(p.Diagnostics, func(d graph.Diagnostic) bool { return d.Code == "duplicated-rows" || d.Code == "partial-expectation" })
	}
	rapid.Check(t, func(t *rapid.T) {
		spec := pipelines(t, graph.Batch)
		if !accepted(spec) {
			t.Skip("the pipeline cannot be duplicated")
		}
		whole := newTrial(t, spec, quietly(t, sample.Inputs(spec.Graph))).squeezed(t)
		want, got := whole.expected(t), map[string][]reference.Row{}
		if slices.ContainsFunc(slices.Collect(maps.Values(want)), func(r reference.Result) bool { return r.Err != nil }) {
			t.Skip("the pipeline fails on one machine")
		}
		for shard := range 2 {
			tr := whole
			tr.spec = duplicate(spec, shard)
			store, p := tr.load(t), compile(t, tr.spec)
			report := tr.build(context.Background(), t, p)
			if slices.ContainsFunc(report.Jobs, func(j execute.JobReport) bool { return j.Status != execute.Succeeded }) {
				t.Fatalf("%s%s", report, tr)
			}
			for id, isDivided := range divided(tr.spec) {
				if _, isOutput := want[id]; isOutput && isDivided {
					rows, err := stored(store, p)(id)
					must(t, err)
					got[id] = append(got[id], rows...)
				}
			}
		}
		for id, rows := range got {
			if err := want[id].Match(rows); err != nil {
				t.Fatalf("output %q of both duplicates: %v\n%s", id, err, whole)
			}
		}
	})
}
