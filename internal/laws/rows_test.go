package laws

import (
	"context"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

func TestLaw2AnyGroupingGivesTheSameRows(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spec := pipelines(t, graph.Batch)
		inputs := quietly(t, sample.Inputs(spec.Graph))
		for range 2 {
			spec.Sources, spec.Strategies = nil, nil
			newTrial(t, spec, inputs).run(t)
			spec = quietly(t, plantest.Variants(spec))
		}
	})
}

func TestLaw3AnyPartitioningGivesTheSameRows(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spec := pipelines(t, graph.Batch)
		inputs := quietly(t, sample.Inputs(spec.Graph))
		for range 3 {
			newTrial(t, spec, inputs).squeezed(t).run(t)
			spec = quietly(t, plantest.Variants(spec))
		}
	})
}

func TestLaw5AStreamGivesTheRowsOfABatch(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spec := pipelines(t, graph.Stream)
		inputs := quietly(t, sample.Inputs(spec.Graph))
		for _, mode := range []graph.Mode{graph.Stream, graph.Stream, graph.Batch} {
			spec.Mode = mode
			tr := newTrial(t, quietly(t, plantest.Variants(spec)), inputs).squeezed(t)
			store, p := tr.load(t), compile(t, tr.spec)
			if rapid.Bool().Draw(t, "row by row") {
				tr.config.Sources["memory"] = &mishap{Source: store}
			}
			tr.judge(t, p, tr.build(context.Background(), t, p), stored(store, p))
		}
	})
}
