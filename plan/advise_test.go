package plan_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

// adviseCost is the cost model, written apart from Advise: a start-up of 1, and each node's estimate or 1.
func adviseCost(spec plan.Spec, p *plan.Plan) float64 {
	cost := float64(len(p.Jobs))
	for _, job := range p.Jobs {
		for _, step := range job.Steps {
			if i, _ := spec.Graph.Index(step.ID); step.Dataset == nil || !step.Dataset.Stored {
				if estimate := spec.Graph.Node(i).Estimate.Cost; estimate > 0 {
					cost += estimate - 1
				}
				cost++
			}
		}
	}
	return cost
}

func adviseLabels(p *plan.Plan) map[string]string {
	labels := map[string]string{}
	for id, o := range p.Outputs {
		labels[id] = o.Label.String() + " " + o.Seal
	}
	return labels
}

// Law 7.
func TestAdvisedMergesCompileKeepLabelsAndCostNoMore(t *testing.T) {
	merged := 0
	specs := rapid.OneOf(plantest.Outlines(plantest.Options{}), plantest.Pipelines(plantest.Options{}), plantest.Pipelines(plantest.Options{Mode: graph.Stream}))
	rapid.Check(t, func(t *rapid.T) {
		spec, most := specs.Draw(t, "spec"), rapid.IntRange(1, 6).Draw(t, "most")
		before := reviewPlan(t, spec)
		advice, err := plan.Advise(spec, plan.AdviceOptions{MaxOutputs: most})
		if err != nil {
			t.Fatal(err)
		}
		advised := advice.Apply(spec)
		after := reviewPlan(t, advised)
		if diff := cmp.Diff(adviseLabels(before), adviseLabels(after)); diff != "" {
			t.Errorf("labels or seals changed:\n%s", diff)
		}
		was, now := adviseCost(spec, before), adviseCost(spec, after)
		if now > was || math.Abs(advice.Cost-was)+math.Abs(advice.Saving-(was-now)) > 1e-6 {
			t.Errorf("the cost goes from %v to %v, and the advice says %v less %v", was, now, advice.Cost, advice.Saving)
		}
		for name, outputs := range spec.Groups {
			if !slices.Equal(advised.Groups[name], outputs) {
				t.Errorf("group %q changed from %v to %v", name, outputs, advised.Groups[name])
			}
		}
		for _, m := range advice.Merges {
			if merged++; len(m.Outputs) > most || spec.Mode == graph.Stream {
				t.Errorf("merge %+v is over the cap of %d, or in a stream", m, most)
			}
		}
		for _, c := range plan.Diff(before, after).Outputs {
			if c.Profile.Old != c.Profile.New || c.Logic {
				t.Errorf("more than the job changed: %+v", c)
			}
		}
	})
	if merged < 10 {
		t.Errorf("only %d merges were advised, so the law was hardly tried", merged)
	}
}

func TestAdvisedSplitsUndoInheritance(t *testing.T) {
	split := 0
	rapid.Check(t, func(t *rapid.T) {
		spec := plantest.Outlines(plantest.Options{}).Draw(t, "spec")
		spec.Strategies, spec.Profiles.Groups, spec.Markings.Ceilings, spec.Sources = nil, nil, nil, nil
		before := reviewPlan(t, spec)
		advice, err := plan.Advise(spec, plan.AdviceOptions{})
		if err != nil {
			t.Fatal(err)
		}
		price := 0.0
		for _, s := range advice.Splits {
			delete(spec.Groups, s.Job)
			for i, outputs := range s.Into {
				spec.Groups[fmt.Sprint(s.Job, "/", i)] = outputs
			}
			price, split = price+s.Price, split+1
		}
		after := reviewPlan(t, spec)
		for id, o := range after.Outputs {
			if !o.Inherited.IsZero() {
				t.Errorf("%q still inherits %s", id, o.Inherited)
			}
		}
		if got := adviseCost(spec, after) - adviseCost(spec, before); math.Abs(got-price) > 1e-6 {
			t.Errorf("the splits cost %v, and were priced at %v", got, price)
		}
	})
	if split < 3 {
		t.Errorf("only %d splits were advised", split)
	}
}

// adviseGraph returns a random graph with so many outputs, in which a third of the inputs are marked.
func adviseGraph(r *rand.Rand, outputs int) (spec plan.Spec, ids []string) {
	var b graph.Builder
	var nodes []string
	spec.Markings.Labels = map[string]markings.Label{}
	for i := range 2 + r.IntN(3) {
		if nodes = append(nodes, b.Add(fmt.Sprint("in", i), graph.Input{})); r.IntN(3) == 0 {
			spec.Markings.Labels[nodes[i]] = markings.Label{Markings: []string{"pii"}}
		}
	}
	for len(ids) < outputs {
		n := graph.Node{ID: fmt.Sprint("n", len(nodes)), Estimate: graph.Estimate{Cost: float64(1 + r.IntN(20))}}
		for range 1 + r.IntN(2) {
			n.From = append(n.From, nodes[r.IntN(len(nodes))])
		}
		n.Op = graph.Custom{Kind: n.ID, State: graph.Stateless}
		if nodes = append(nodes, b.AddNode(n)); r.IntN(3) == 0 {
			ids = append(ids, b.Add(fmt.Sprint("out", len(ids)), graph.Output{}, n.ID))
			nodes = append(nodes, ids[len(ids)-1])
		}
	}
	spec.Graph, _ = b.Build()
	return spec, ids
}

// adviseBest compiles every grouping within the cap, and returns the least cost of those that change no label.
func adviseBest(spec plan.Spec, ids []string, most int, labels map[string]string) float64 {
	best := math.Inf(1)
	var try func(groups [][]string, rest []string)
	try = func(groups [][]string, rest []string) {
		if len(rest) == 0 {
			spec.Groups = map[string][]string{}
			for _, g := range groups {
				spec.Groups[g[0]] = g
			}
			if p, err := plan.Compile(spec); err == nil && adviseCost(spec, p) < best && cmp.Equal(adviseLabels(p), labels) {
				best = adviseCost(spec, p)
			}
			return
		}
		for i, g := range groups {
			if len(g) < most {
				groups[i] = append(slices.Clip(g), rest[0])
				try(groups, rest[1:])
				groups[i] = g
			}
		}
		try(append(slices.Clip(groups), rest[:1]), rest[1:])
	}
	try(nil, ids)
	return best
}

func TestAdviceIsNearTheBestGrouping(t *testing.T) {
	const trials = 20
	r, excess := rand.New(rand.NewPCG(7, 7)), 0.0
	for i := range trials {
		spec, ids := adviseGraph(r, 4+i%5)
		most := 2 + r.IntN(len(ids)-1)
		advice, err := plan.Advise(spec, plan.AdviceOptions{MaxOutputs: most})
		if err != nil {
			t.Fatal(err)
		}
		got, best := adviseCost(spec, reviewPlan(t, advice.Apply(spec))), adviseBest(spec, ids, most, adviseLabels(reviewPlan(t, spec)))
		if got < best {
			t.Fatalf("trial %d: advice costs %v, less than the best allowed grouping's %v", i, got, best)
		}
		excess += (got/best - 1) / trials
	}
	if t.Logf("advice costs %.2f%% more than the best, on average", 100*excess); excess > 0.02 {
		t.Error("that is over 2%")
	}
}

const adviseNodes = `
	{"id": "src", "op": "input"}, {"id": "secret", "op": "input"},
	{"id": "clean", "op": "custom", "kind": "clean", "from": ["src"], "estimate": {"cost": 60}},
	{"id": "mix", "op": "custom", "kind": "mix", "from": ["clean", "secret"]},
	{"id": "a", "op": "output", "from": ["clean"]}, {"id": "b", "op": "output", "from": ["clean"]},
	{"id": "c", "op": "output", "from": ["mix"]}`

const adviseSecret = `"markings": {"labels": {"secret": {"markings": ["pii"]}}}`

func TestAdviceSaysWhatItSavesAndRefuses(t *testing.T) {
	spec := reviewSpec(t, adviseNodes, adviseSecret, `"profiles": {"groups": {"a": "large", "b": "large", "c": "large"}}`)
	got, err := plan.Advise(spec, plan.AdviceOptions{Startup: 5, Costs: map[string]float64{"src": 10, "clean": 999}})
	if err != nil {
		t.Fatal(err)
	}
	want := &plan.Advice{
		Merges: []plan.Merge{{Group: "b", Outputs: []string{"a", "b"}, Checkpoints: []string{"clean"}, Saving: 75}},
		Cost:   3*76 + 2, Saving: 75,
		Refused: []plan.RefusedMerge{{Jobs: [2]string{"b", "c"}, Saving: 75, Reason: `output "a" would inherit pii`}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if job, _ := reviewPlan(t, got.Apply(spec)).Job("b"); job.Profile.Name != "large" || len(spec.Groups) > 0 || len(spec.Profiles.Groups) != 3 {
		t.Errorf("the group has profile %q, and the spec that was given is now %+v", job.Profile.Name, spec)
	}
	if text := got.String(); !strings.HasSuffix(text, "Total: 1 merge, taking the estimated cost from 230 to 155. No label changes.\n") {
		t.Error(text)
	}
}

func TestAdviceRefusals(t *testing.T) {
	const pair = `{"id": "src", "op": "input"}, {"id": "a", "op": "output", "from": ["src"]}, {"id": "b", "op": "output", "from": ["src"]}`
	const chain = `{"id": "src", "op": "input"}, {"id": "a", "op": "output", "from": ["src"], "uri": "a/", "write": "%s"},
		{"id": "both", "op": "union", "from": ["src", "%s"]}, {"id": "b", "op": "output", "from": ["both"]}`
	for reason, spec := range map[string]plan.Spec{
		"different profiles": reviewSpec(t, pair, `"profiles": {"groups": {"a": "large"}}`),
		"left as they are":   reviewSpec(t, pair, `"groups": {"mine": ["a"]}`),
		"a stream's state":   reviewSpec(t, pair, `"mode": "stream"`, `"groups": {"mine": ["a"]}`),
		"only its new rows":  reviewSpec(t, fmt.Sprintf(chain, "append", "a")),
		"is partitioned":     reviewSpec(t, fmt.Sprintf(chain, "replace", "a"), `"sources": {"a": {"partitions": 2}}`),
		"wait for each other": reviewSpec(t, fmt.Sprintf(chain, "replace", "m")+`, {"id": "m", "op": "output", "from": ["a"]}`,
			`"groups": {"middle": ["m"]}`),
	} {
		advice, err := plan.Advise(spec, plan.AdviceOptions{})
		if err != nil || len(advice.Merges) > 0 || len(advice.Refused) != 1 || !strings.Contains(advice.Refused[0].Reason, reason) {
			t.Errorf("want only a refusal that says %q; got %+v, %v", reason, advice, err)
		}
	}
	if _, err := plan.Advise(reviewSpec(t, pair), plan.AdviceOptions{Costs: map[string]float64{"src": math.NaN()}}); err == nil {
		t.Error("a cost of NaN was taken")
	}
}

func TestAdviceSplitsAsLittleAsItCan(t *testing.T) {
	advice, err := plan.Advise(reviewSpec(t, adviseNodes, adviseSecret, `"groups": {"all": ["a", "b", "c"]}`), plan.AdviceOptions{})
	if err != nil {
		t.Fatal(err)
	}
	pii := markings.Label{Markings: []string{"pii"}}
	want := []plan.Split{{Job: "all", Into: [][]string{{"a", "b"}, {"c"}}, Lifts: map[string]markings.Label{"a": pii, "b": pii}, Price: 62}}
	if diff := cmp.Diff(want, advice.Splits); diff != "" {
		t.Error(diff)
	}
}
