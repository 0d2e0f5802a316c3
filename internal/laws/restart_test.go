package laws

import (
	"context"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

func folder(t *rapid.T) string {
	dir, err := os.MkdirTemp("", "laws")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// resized returns the spec with another parallelism, unless a forced strategy would then be unsafe.
func resized(t *rapid.T, spec plan.Spec) plan.Spec {
	other := spec
	other.Profiles = profiles.Settings{Default: "new", Define: map[string]profiles.Profile{"new": {Parallelism: rapid.IntRange(1, 5).Draw(t, "parallelism")}}}
	if _, err := plan.Compile(other); err != nil {
		return spec
	}
	return other
}

func TestLaw6ARestartGivesTheSameRows(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spec := pipelines(t, graph.Stream)
		tr := newTrial(t, spec, quietly(t, sample.Inputs(spec.Graph))).squeezed(t)
		store := tr.load(t)
		tr.config.State = folder(t)
		attempt := func(p *plan.Plan, a accident) *execute.Report {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			m := &mishap{Source: store, Sink: store, accident: a, cancel: cancel}
			tr.config.Sources["memory"], tr.config.Sinks["memory"], tr.config.SnapshotEvery = m, m, a.SnapshotEvery
			return tr.build(ctx, t, p)
		}
		for range rapid.IntRange(1, 3).Draw(t, "interruptions") {
			attempt(compile(t, tr.spec), rapid.Custom(anAccident).Draw(t, "accident"))
			if rapid.Bool().Draw(t, "resize") {
				tr.spec = resized(t, tr.spec)
			}
		}
		p := compile(t, tr.spec)
		for range 2 { // A stream that has ended gives nothing more.
			tr.judge(t, p, attempt(p, accident{}), stored(store, p))
		}
	})
}

func anAccident(t *rapid.T) accident {
	calls := map[string]int{"next": 24, "read": 32, "write": 12, "prepare": 5, "commit": 5, "committed": 5}
	a := accident{Call: draw.From(t, append([]string{"next", "next", "read"}, slices.Sorted(maps.Keys(calls))...)...)}
	a.Nth, a.Effect = 1+draw.Below(t, calls[a.Call]), draw.From(t, stop, stop, fail, crash)
	a.SnapshotEvery = draw.From(t, time.Hour, 50*time.Microsecond, 50*time.Microsecond)
	return a
}
