package plan_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// deployment compiles the inputs "secret", which is marked, and "open", with more nodes.
// In its removals, SEAL stands for the present seal of the output "x".
func deployment(t *testing.T, removals string, nodes ...string) *plan.Plan {
	nodes = append(nodes, `secret input - "uri": "secret/"`, `open input - "uri": "open/"`, `kept output secret "uri": "kept.csv"`)
	compile := func(seal string) *plan.Plan {
		policy := `"markings": {"labels": {"secret": {"markings": ["pii"]}}, "removals": [` + strings.ReplaceAll(removals, "SEAL", seal) + `]}`
		return mustCompile(t, documentOf(policy, nodes...))
	}
	return compile(compile("").Outputs["x"].Seal)
}

func approval(seal string) string {
	return `{"output": "x", "marking": "pii", "scope": "data", "approval": {"by": "anyone", "seal": "` + seal + `"}}`
}

func TestTheGateCatchesRemovalsThatNewlyHold(t *testing.T) {
	const fromOpen, fromSecret = `x output open "uri": "x.csv"`, `x output secret "uri": "x.csv"`
	masked := []string{`m select secret "columns": ["v"]`, `x output m "uri": "x.csv"`}
	for name, c := range map[string]struct {
		old, next *plan.Plan
		granted   int
	}{
		"a public output is rewired":   {deployment(t, "", fromOpen), deployment(t, approval("SEAL"), fromSecret), 1},
		"a new copy":                   {deployment(t, ""), deployment(t, approval("SEAL"), fromSecret), 1},
		"the mask goes, with its seal": {deployment(t, approval("SEAL"), masked...), deployment(t, approval("SEAL"), fromSecret), 1},
		"a further seal":               {deployment(t, approval("SEAL"), masked...), deployment(t, approval("SEAL")+","+approval("0a"), masked...), 1},
		"the same approval":            {deployment(t, approval("SEAL"), masked...), deployment(t, approval("SEAL"), masked...), 0},
		"one that does not hold":       {deployment(t, "", fromSecret), deployment(t, approval("0a"), fromSecret), 0},
	} {
		changes, granted := plan.Diff(c.old, c.next), 0
		for _, o := range changes.Outputs {
			granted += len(o.Granted)
		}
		listed := strings.Contains(changes.String(), "WIDENS: the data removal of pii newly holds")
		if widens := c.granted > 0; granted != c.granted || changes.WidensAccess() != widens || listed != widens {
			t.Errorf("%s: %d removals are granted, want %d:\n%s", name, granted, c.granted, changes)
		}
	}
}

func TestTheGateCatchesMarkedDataThatIsReadUnmarked(t *testing.T) {
	for _, uri := range []string{"secret/2026-*.csv", "kept.csv"} {
		next := mustCompile(t, documentOf("", `in input - "uri": "`+uri+`"`, `copy output in "uri": "copy.csv"`))
		changes := plan.Diff(deployment(t, ""), next)
		want := []plan.InputChange{{ID: "in", URI: uri, Widened: markings.Label{Markings: []string{"pii"}}}}
		if diff := cmp.Diff(want, changes.Inputs); diff != "" || !changes.WidensAccess() {
			t.Errorf("widens: %v\n%s", changes.WidensAccess(), diff)
		}
	}
}

func TestDiffWarnsOfAChangedTypeOnlyWhereRowsAreKept(t *testing.T) {
	for write, want := range map[string][]string{"append": {"v"}, "replace": nil} {
		with := func(column string) *plan.Plan {
			return deployment(t, "", `s select open "columns": ["`+column+`"]`, `x output s "uri": "x/", "write": "`+write+`"`)
		}
		changes := plan.Diff(with("v"), with("k AS v"))
		warned := strings.Contains(changes.String(), "keep the old type of v")
		if diff := cmp.Diff(want, changes.Outputs[0].Retyped); diff != "" || warned != (want != nil) {
			t.Errorf("%s:\n%s\n%s", write, changes, diff)
		}
	}
}

func TestTheGateCatchesAnOutputInAMarkedInputsPlace(t *testing.T) {
	next := mustCompile(t, documentOf("", "in input", `unbuilt output in "uri": "secret/"`, `copy output unbuilt "uri": "copy.csv"`))
	if changes := plan.Diff(deployment(t, ""), next); !changes.WidensAccess() {
		t.Error(changes)
	}
}

func TestOverlappingInputsAreNoChange(t *testing.T) {
	p := mustCompile(t, documentOf(`"markings": {"labels": {"a": {"markings": ["pii"]}}}`,
		`a input - "uri": "data/a.csv"`, `all input - "uri": "data/*.csv"`, `c input - "uri": "data/c.csv"`, "u union a,all,c", "x output u"))
	if got := plan.Diff(p, p).String(); got != "No changes.\n" {
		t.Error(got)
	}
}
