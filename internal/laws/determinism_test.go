package laws

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

// anySpec draws a pipeline of either mode, with or without schemas.
func anySpec(t *rapid.T) plan.Spec {
	return quietly(t, rapid.Custom(func(t *rapid.T) plan.Spec {
		o := plantest.Options{Mode: rapid.SampledFrom([]graph.Mode{graph.Batch, graph.Stream}).Draw(t, "mode"), HostCode: true}
		return rapid.OneOf(plantest.Outlines(o), plantest.Pipelines(o)).Draw(t, "spec")
	}))
}

func nodesOf(g *graph.Graph) (nodes []graph.Node) {
	for i := range g.Len() {
		nodes = append(nodes, g.Node(i))
	}
	return nodes
}

// rebuilt returns a graph of other nodes, with the parameters and functions of g.
func rebuilt(t fataler, g *graph.Graph, nodes []graph.Node) *graph.Graph {
	var b graph.Builder
	for name, typ := range g.Params() {
		b.Param(name, typ)
	}
	for _, f := range slices.Backward(g.Functions()) {
		b.Function(f)
	}
	for _, n := range nodes {
		b.AddNode(n)
	}
	built, err := b.Build()
	must(t, err)
	return built
}

func shuffled[T any](t *rapid.T, list []T) []T {
	if len(list) == 0 {
		return list
	}
	return quietly(t, rapid.Permutation(list))
}

func reordered(t *rapid.T, spec plan.Spec) plan.Spec {
	spec.Graph = rebuilt(t, spec.Graph, shuffled(t, nodesOf(spec.Graph)))
	spec.Groups, spec.Markings.Labels = maps.Clone(spec.Groups), maps.Clone(spec.Markings.Labels)
	for _, name := range slices.Sorted(maps.Keys(spec.Groups)) {
		spec.Groups[name] = shuffled(t, spec.Groups[name])
	}
	for _, id := range slices.Sorted(maps.Keys(spec.Markings.Labels)) {
		label := markings.Label{Markings: shuffled(t, spec.Markings.Labels[id].Markings)}
		for _, list := range shuffled(t, spec.Markings.Labels[id].Organizations) {
			label.Organizations = append(label.Organizations, shuffled(t, list))
		}
		spec.Markings.Labels[id] = label
	}
	spec.Markings.Removals = shuffled(t, spec.Markings.Removals)
	return spec
}

func marshal(t fataler, v any) []byte {
	text, err := json.Marshal(v)
	must(t, err)
	return text
}

func TestLaw1AnyOrderOfDeclarationGivesOnePlan(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spec := anySpec(t)
		document, err := spec.Document()
		must(t, err)
		parsed, err := plan.ParseDocument(document)
		must(t, err)
		want := compile(t, spec)
		for how, other := range map[string]plan.Spec{"in another order": reordered(t, spec), "as a document": parsed} {
			got := compile(t, other)
			if diff := cmp.Diff(string(marshal(t, want))+want.Explain(), string(marshal(t, got))+got.Explain()); diff != "" {
				t.Fatalf("declared %s, the plan differs:\n%s\n%s", how, diff, describe(spec))
			}
		}
	})
}

func TestLaw1APlanSurvivesJSON(t *testing.T) {
	t.Parallel()
	sameJSON := cmp.Transformer("decoded", func(raw json.RawMessage) (tree any) {
		if json.Unmarshal(raw, &tree) != nil {
			return string(raw)
		}
		return tree
	})
	onlyFull := cmp.FilterValues(func(a, b json.RawMessage) bool { return len(a)+len(b) > 0 }, sameJSON)
	rapid.Check(t, func(t *rapid.T) {
		spec := anySpec(t)
		want, got := compile(t, spec), new(plan.Plan)
		must(t, json.Unmarshal(marshal(t, want), got))
		must(t, plantest.Check(spec, got))
		for j := range want.Jobs { // A job also travels alone.
			must(t, json.Unmarshal(marshal(t, got.Jobs[j]), &got.Jobs[j]))
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), onlyFull); diff != "" || !bytes.Equal(marshal(t, want), marshal(t, got)) || want.Explain() != got.Explain() {
			t.Fatalf("the plan or its text has changed:\n%s\n%s", diff, describe(spec))
		}
	})
}
