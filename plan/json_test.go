package plan_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

func TestAPlanAndEachJobSurviveJSON(t *testing.T) {
	for _, name := range sampleNames() {
		p := mustCompile(t, readTestdata(t, name+".json"))
		var read plan.Plan
		if err := json.Unmarshal(mustJSON(t, p), &read); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(p, &read); diff != "" {
			t.Error(name, diff)
		}
		var jobs []plan.Job
		if err := json.Unmarshal(mustJSON(t, p.Jobs), &jobs); err != nil || !cmp.Equal(p.Jobs, jobs) {
			t.Error(name, err)
		}
	}
}

func TestADamagedPlanIsRefused(t *testing.T) {
	for name, damage := range map[string]func(*plan.Plan){
		"a newer version":        func(p *plan.Plan) { p.Version = 2 },
		"a newer job":            func(p *plan.Plan) { p.Jobs[1].Version = 2 },
		"jobs out of order":      func(p *plan.Plan) { slices.Reverse(p.Jobs) },
		"a job twice":            func(p *plan.Plan) { p.Jobs[1] = p.Jobs[0] },
		"a step that reads on":   func(p *plan.Plan) { p.Jobs[0].Steps[1].From[0] = 2 },
		"a lost output":          func(p *plan.Plan) { p.Jobs[0].Outputs = nil },
		"a lost stage":           func(p *plan.Plan) { p.Jobs[1].Stages = p.Jobs[1].Stages[:3] },
		"a link to nothing":      func(p *plan.Plan) { p.Jobs[1].Stages[2].Tasks[0].From[0].Task = 99 },
		"a merge with no sender": func(p *plan.Plan) { p.Jobs[0].Stages[0].Tasks[1].Part = partition.MergePart },
		"a key of no partitions": func(p *plan.Plan) { p.Jobs[0].Steps[0].Dataset.Source.Partitions = 0 },
	} {
		p := mustCompile(t, readTestdata(t, "shop.json"))
		if damage(p); json.Unmarshal(mustJSON(t, p), new(plan.Plan)) == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}

func TestGonumSeesTheJobs(t *testing.T) {
	p := mustCompile(t, documentOf("", "in input", "z output in", "y output z", "both union y,z", "x output both"))
	if sorted, err := topo.Sort(p.Directed()); fmt.Sprint(sorted) != "[z y x]" || err != nil {
		t.Error(sorted, err)
	}
}

func TestARepeatSaysWhatItsCureWouldSpread(t *testing.T) {
	p := mustCompile(t, documentOf(`"markings": {"labels": {"in": {"markings": ["all"]}, "secret": {"markings": ["pii"]}}}`,
		"in input", "secret input", "a output in", "mixed union a,secret", "b output mixed", "both union b,in", "c output both"))
	want := []plan.Repeat{{Nodes: []string{"in"}, Jobs: []string{"a", "c"}, Between: []string{"b"}, Spreads: markings.Label{Markings: []string{"pii"}}}}
	if diff := cmp.Diff(want, p.Repeats); diff != "" {
		t.Error(diff)
	}
}

func TestNodesWithOtherSettingsAreNotMerged(t *testing.T) {
	for settings, want := range map[string]int{"": 4, `"strategies": {"b": "gather"}`: 5, `"sources": {"again": {"partitions": 2}}`: 6} {
		p := mustCompile(t, documentOf(settings, `in input - "uri": "a/"`, `again input - "uri": "a/"`,
			`a aggregate in "by": ["k"]`, `b aggregate again "by": ["k"]`, "both union a,b", "out output both"))
		if got := len(p.Jobs[0].Steps); got != want {
			t.Errorf("with %q there are %d steps, want %d", settings, got, want)
		}
	}
}
