package laws

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/plan"
)

// federation is a trial, cut into nodes and a merge that share a store and a root.
type federation struct {
	trial
	store *memory.Store
	nodes []*plan.Plan
	merge *plan.Plan
}

// divisible reports whether some output is computed from an input that a federation can divide.
func divisible(spec plan.Spec) bool {
	p, err := plan.Compile(spec)
	divided := func(step plan.Step) bool {
		_, isInput := step.Op.(graph.Input)
		return isInput && !step.Static && step.Dataset.Source.Partitions > 0
	}
	return err == nil && slices.ContainsFunc(p.Jobs, func(job plan.Job) bool { return slices.ContainsFunc(job.Steps, divided) })
}

// throughDocument plans a spec as a machine that was sent its document would.
func throughDocument(t fataler, spec plan.Spec) *plan.Plan {
	document, err := spec.Document()
	must(t, err)
	parsed, err := plan.ParseDocument(document)
	must(t, err)
	parsed.Markings.Ceilings = nil // A lapsed removal may pass one.
	return compile(t, parsed)
}

func newFederation(t *rapid.T, mode graph.Mode, via string) federation {
	spec := pipelines(t, mode)
	if !divisible(spec) {
		t.Skip("the pipeline has no partitioned input")
	}
	f := federation{trial: newTrial(t, spec, quietly(t, sample.Inputs(spec.Graph))).squeezed(t)}
	if slices.ContainsFunc(slices.Collect(maps.Values(f.expected(t))), func(r reference.Result) bool { return r.Err != nil }) {
		t.Skip("the pipeline fails on one machine")
	}
	cut, err := plan.Federate(context.Background(), spec, plan.FederateOptions{Nodes: draw.From(t, 2, 3, 2, 3, 1, 4, 7), Via: via})
	if err != nil {
		t.Fatalf("%v\n%s", err, describe(spec))
	}
	t.Log(cut.Explain())
	for _, node := range cut.Nodes {
		f.nodes = append(f.nodes, throughDocument(t, node))
	}
	f.merge = throughDocument(t, cut.Merge)
	for id, output := range compile(t, spec).Outputs {
		if merged := f.merge.Outputs[id]; merged.URI != output.URI || !merged.Label.Covers(output.Label) {
			t.Fatalf("output %q is at %q with %s, and in the merge at %q with %s\n%s", id, output.URI, output.Label, merged.URI, merged.Label, f)
		}
	}
	f.store = f.load(t)
	f.config.Root = folder(t)
	return f
}

func (f federation) runNode(t fataler, p *plan.Plan) {
	t.Helper()
	report := f.build(context.Background(), t, p)
	for _, job := range report.Jobs {
		if job.Status != execute.Succeeded || slices.ContainsFunc(slices.Collect(maps.Values(job.Late)), func(n int64) bool { return n > 0 }) {
			t.Fatalf("%s%s", report, f)
		}
	}
}

func TestLaw11AFederationGivesTheSameRows(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		f := newFederation(t, graph.Batch, draw.From(t, "via/", "memory://via/"))
		for _, node := range quietly(t, rapid.Permutation(f.nodes)) {
			f.runNode(t, node)
		}
		f.judge(t, f.merge, f.build(context.Background(), t, f.merge), stored(f.store, f.merge))
	})
}

// expect has the store give a row at a time, and have an accident.
func (f *federation) expect(a accident, cancel func()) {
	m := &mishap{Source: f.store, Sink: f.store, accident: a, cancel: cancel}
	f.config.Sources, f.config.Sinks = map[string]connect.Source{"memory": m}, map[string]connect.Sink{"memory": m}
}

// interrupted runs a part of a stream until an accident or its end. One that may wait for ever is stopped once it has read a little.
func (f federation) interrupted(t *rapid.T, p *plan.Plan) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	a := rapid.Custom(anAccident).Draw(t, "accident")
	f.expect(a, cancel)
	f.config.SnapshotEvery = a.SnapshotEvery
	stopSoon := func(e execute.Event) {
		if p == f.merge && e.Progress != nil {
			time.AfterFunc(3*time.Millisecond, cancel)
		}
	}
	_, _ = execute.Build(ctx, p, local.New(f.config), execute.Options{Restarts: -1, Events: stopSoon}) // The last run is judged.
}

func TestLaw11HoldsOfStreamsThatAreSlowOrRestarted(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		f := newFederation(t, graph.Stream, "via/")
		f.config.State, f.config.SnapshotEvery = folder(t), draw.From(t, time.Hour, 50*time.Microsecond)
		f.expect(accident{}, nil)
		for range rapid.IntRange(0, 4).Draw(t, "interruptions") {
			f.interrupted(t, draw.From(t, append([]*plan.Plan{f.merge}, f.nodes...)...))
		}
		order := quietly(t, rapid.Permutation(f.nodes))
		for _, node := range order[1:] {
			f.runNode(t, node)
		}
		f.interrupted(t, f.merge) // One node is as slow as can be.
		f.runNode(t, order[0])
		for range 2 { // A stream that has ended gives nothing more.
			f.judge(t, f.merge, f.build(context.Background(), t, f.merge), stored(f.store, f.merge))
			f.runNode(t, order[0])
		}
	})
}
