package laws

import (
	"context"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
	"github.com/pipeplan/pipeplan/profiles"
)

func TestLaw10AnyMemoryBoundGivesTheSameRows(t *testing.T) {
	t.Parallel()
	generators := map[string]func(*rapid.T) plan.Spec{
		"joins":      joinsAndFilters,
		"aggregates": everyAggregate,
		"any":        func(t *rapid.T) plan.Spec { return pipelines(t, graph.Batch) },
	}
	for kind, generate := range generators {
		t.Run(kind, func(t *testing.T) {
			cases, spilled := 0, 0
			rapid.Check(t, func(t *rapid.T) {
				spec := quietly(t, rapid.Custom(generate))
				inputs := quietly(t, sample.Inputs(spec.Graph))
				spec = quietly(t, plantest.Variants(spec))
				tr := newTrial(t, spec, inputs).squeezed(t).starved(t)
				store, p := tr.load(t), compile(t, tr.spec)
				report := tr.build(context.Background(), t, p)
				tr.judge(t, p, report, stored(store, p))
				cases++
				for _, job := range report.Jobs {
					if job.SpilledBytes > 0 {
						spilled++
						break
					}
				}
			})
			if cases >= 100 && spilled < cases/5 {
				t.Errorf("only %d of %d cases spilled", spilled, cases)
			}
		})
	}
}

// starved gives every job of the trial next to no memory, and batches of a few rows. No checkpoint has to stay in memory.
func (tr trial) starved(t *rapid.T) trial {
	memory := quietly(t, rapid.Custom(func(t *rapid.T) profiles.Size { return draw.From(t, 1, 1, 2*profiles.KiB, 32*profiles.KiB) }))
	defined := map[string]profiles.Profile{}
	maps.Copy(defined, tr.spec.Profiles.Define)
	for _, job := range compile(t, tr.spec).Jobs {
		defined[job.Profile.Name] = profiles.Profile{Parallelism: job.Profile.Parallelism, Memory: memory}
	}
	tr.spec.Profiles.Define = defined
	tr.spec.Checkpoints = maps.Clone(tr.spec.Checkpoints)
	maps.DeleteFunc(tr.spec.Checkpoints, func(_ string, s checkpoint.Storage) bool { return s == checkpoint.Memory })
	if rows := tr.config.BatchRows; rows == 0 || rows > 5 {
		tr.config.BatchRows = 4
	}
	return tr
}
