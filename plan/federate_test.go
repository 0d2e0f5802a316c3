package plan_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

func tryFederate(t testing.TB, document []byte, nodes int, via string) (*plan.Federation, error) {
	t.Helper()
	spec, err := plan.ParseDocument(document)
	if err != nil {
		t.Fatal(err)
	}
	return plan.Federate(t.Context(), spec, plan.FederateOptions{Nodes: nodes, Via: via})
}

func mustFederate(t testing.TB, document []byte, nodes int) *plan.Federation {
	t.Helper()
	f, err := tryFederate(t, document, nodes, "via/")
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func planOf(t testing.TB, spec plan.Spec) *plan.Plan {
	t.Helper()
	p, err := plan.Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const (
	tenPartitions = `"sources": {"in": {"partitions": 10}}`
	keyedByK      = `{"partitions": 10, "key": ["k"], "partitioner": "murmur2"}`
	keyedInput    = `"sources": {"in": ` + keyedByK + `}`
	sumByK        = `"by": ["k"], "columns": ["sum(v) AS total"]`
	names         = `names select table "columns": ["k", "v AS w"]`
	onK           = `"on": [["k", "k"]]`
	timedInput    = `in input - "time": {"column": "t", "delay": "1s"}`
	perMinute     = sumByK + `, "window": {"column": "t", "size": "1m"}`
)

// describeCrossings writes each as its step, its columns, and what else it has.
func describeCrossings(f *plan.Federation) (all []string) {
	for i, c := range f.Division.Crossings {
		text := fmt.Sprint(c.Step, f.Contributions[i].Schema.Names())
		if c.Partial {
			text = "partial " + text
		}
		if c.Where != "" {
			text += " where " + c.Where
		}
		if c.Time != "" {
			text += " by " + c.Time
		}
		all = append(all, text)
	}
	return all
}

func TestFederatingFindsEachCut(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		nodes    []string // of which the last is "x"
		site     partition.Site
		crosses  []string
	}{
		"stateless": {tenPartitions, []string{"in input", `x filter in "where": "v > 0"`}, partition.OnNodes, []string{"x[k v t]"}},
		"keyed":     {keyedInput, []string{"in input", `x aggregate in "by": ["k"], "columns": ["median(v) AS m"]`}, partition.OnNodes, []string{"x[k m]"}},
		"mergeable": {tenPartitions, []string{"in input", "x aggregate in " + sumByK}, partition.RolledUp, []string{"partial x[k total]"}},
		"median":    {tenPartitions, []string{"in input", `x aggregate in "columns": ["median(v) AS m"]`}, partition.InMerge, []string{"in[v]"}},
		"top":       {tenPartitions, []string{"in input", `x sort in "order": ["v"], "limit": 3`}, partition.RolledUp, []string{"partial x[k v t]"}},
		"full sort": {tenPartitions, []string{"in input", `x sort in "order": ["v"]`}, partition.InMerge, []string{"in[k v t]"}},
		"lookup":    {tenPartitions, []string{"in input", "table input", names, "x join in,names " + onK}, partition.OnNodes, []string{"x[k v t w]"}},
		"lookup with the table first, which keeps the key": {
			keyedInput, []string{"in input", "table input", names, "j join names,in " + onK, "x aggregate j " + sumByK}, partition.OnNodes, []string{"x[k total]"},
		},
		"the table's unmatched rows": {
			tenPartitions, []string{"in input", "table input", names, `x join names,in "type": "anti", ` + onK}, partition.InMerge, []string{"in[k]"},
		},
		"a union with a whole table": {tenPartitions, []string{"in input", "table input", "x union in,table"}, partition.InMerge, []string{"in[k v t]"}},
		"sides partitioned alike": {
			`"sources": {"in": ` + keyedByK + `, "table": ` + keyedByK + `}`,
			[]string{"in input", "table input", names, `x join in,names "type": "full", ` + onK}, partition.OnNodes, []string{"x[k v t w]"},
		},
		"a later filter, but for what can fail": {
			`"params": {"p": {"type": "int64", "value": "1"}}, "sources": {"in": {"partitions": 10}, "table": {"partitions": 4}}`,
			[]string{"in input", "table input", names, `j join in,names "type": "left", ` + onK, `x filter j "where": "v > :p AND w > 0 AND 1 / v > 0"`},
			partition.InMerge, []string{"in[k v t] where v > :p", "names[k w]"},
		},
		"a filter of one of two readers": {
			tenPartitions, []string{"in input", `s sort in "order": ["v"]`, `a filter s "where": "v > 0"`, "x union a,s"}, partition.InMerge, []string{"in[k v t]"},
		},
		"only counted": {
			tenPartitions, []string{"in input", "table input", "u union in,table", `x aggregate u "columns": ["count(*) AS n"]`}, partition.InMerge, []string{"in[]"},
		},
		"a volatile table": {
			`"functions": [{"name": "dice", "result": "int64", "volatile": true}], ` + tenPartitions,
			[]string{"in input", "table input", `names select table "columns": ["k", "dice() AS w"]`, "x join in,names " + onK}, partition.InMerge, []string{"in[k v t]"},
		},
		"windows": {
			`"mode": "stream", ` + tenPartitions, []string{timedInput, "x aggregate in " + perMinute},
			partition.RolledUp, []string{"partial x[window_start window_end k total] by window_end"},
		},
		"two watermarks": {
			`"mode": "stream", ` + tenPartitions,
			[]string{timedInput, `s select in "columns": ["t", "t AS u"]`, `a sort s "order": ["t"]`, `b sort s "order": ["u"]`, "x union a,b"},
			partition.InMerge, []string{"in[t] by t"},
		},
	} {
		f := mustFederate(t, documentOf(c.settings, append(c.nodes, "out output x")...), 3)
		at := slices.IndexFunc(f.Division.Steps, func(l partition.Location) bool { return l.Step == "x" })
		if got := f.Division.Steps[at]; got.Site != c.site {
			t.Errorf("%s: got %+v, want it in %s", name, got, c.site)
		}
		if diff := cmp.Diff(c.crosses, describeCrossings(f)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestFewerPartitionsMeanFewerNodes(t *testing.T) {
	f := mustFederate(t, documentOf(`"sources": {"in": {"partitions": 2}, "table": {"partitions": 1}}`,
		"in input", "table input", names, "x join in,names "+onK, "out output x"), 5)
	if len(f.Nodes) != 2 || !strings.Contains(f.Division.Reason, `"in" has only 2`) || !slices.Equal(f.Division.Inputs, []string{"in"}) {
		t.Errorf("got %d nodes, and %+v", len(f.Nodes), f.Division)
	}
}

func TestFederationsThatAreRefused(t *testing.T) {
	simple := []string{`in input - "uri": "data/"`, "out output in"}
	for _, c := range []struct {
		settings  string
		nodes     int
		via, says string
	}{
		{"", 3, "via/", "no input to divide"},
		{tenPartitions, 0, "via/", "cannot have 0 nodes"},
		{tenPartitions, 3, "", "no place to write"},
		{tenPartitions, 3, "data/via", `overlaps "data/"`},
		{tenPartitions, 3, "../via", "out of the root"},
		{tenPartitions, 3, "kafka://user:secret@host/", "an address or a login"},
		{`"sources": {"in": {"partitions": 4, "take": {"shard": 0, "of": 2}}}`, 2, "via/", "a duplicate or a merge already"},
		{`"params": {"round": {"type": "int64", "value": "1"}}, ` + tenPartitions, 2, "via/", `the parameter "round"`},
	} {
		_, err := tryFederate(t, documentOf(c.settings, simple...), c.nodes, c.via)
		if err == nil || !strings.Contains(err.Error(), c.says) || len(graph.Diagnostics(err)) == 0 {
			t.Errorf("got %v, want a diagnostic that says %q", err, c.says)
		}
	}
	spec, err := plan.ParseDocument(documentOf(`"sources": {"in": {"partitions": 100000}}`, simple...))
	if err != nil {
		t.Fatal(err)
	}
	spec.Limits.Steps = 1000
	if _, err := plan.Federate(t.Context(), spec, plan.FederateOptions{Nodes: 5000, Via: "via/"}); err == nil || graph.Diagnostics(err)[0].Code != "over-limit" {
		t.Errorf("5,000 nodes within 1,000 steps gave %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := plan.Federate(ended, spec, plan.FederateOptions{Nodes: 2, Via: "via/"}); !errors.Is(err, context.Canceled) {
		t.Errorf("a context that has ended gave %v", err)
	}
}

func TestContributionsHaveSafeNamesOfTheirOwn(t *testing.T) {
	document := documentOf(tenPartitions, "in input", "../É* union in", "_ union in", "a output ../É*", "b output _")
	for via, want := range map[string][]string{
		"via":                {"via/step-node-1/", "via/step_2-node-1/"},
		"kafka://main":       {"kafka://main/step-node-1", "kafka://main/step_2-node-1"},
		"kafka://main/shop-": {"kafka://main/shop-step-node-1", "kafka://main/shop-step_2-node-1"},
	} {
		f, err := tryFederate(t, document, 2, via)
		if err != nil {
			t.Fatal(err)
		}
		if got := []string{f.Contributions[0].URIs[1], f.Contributions[1].URIs[1]}; !slices.Equal(got, want) {
			t.Errorf("via %s: got %q, want %q", via, got, want)
		}
	}
}

func TestAContributionHasTheLabelOfItsOwnFlow(t *testing.T) {
	document := documentOf(`"groups": {"both": ["a", "b"]}, "sources": {"in": {"partitions": 4}, "open": {"partitions": 4}},
		"markings": {"labels": {"twin": {"markings": ["pii"], "organizations": [["acme"]]}}}`,
		`in input - "uri": "people/"`, `twin input - "uri": "people/*.csv"`, `open input - "uri": "open/"`, "a output in", "b output open")
	f, err := tryFederate(t, document, 2, "kafka://main/")
	if err != nil {
		t.Fatal(err)
	}
	marked := markings.Label{Markings: []string{"pii"}, Organizations: [][]string{{"acme"}}}
	node, merge := planOf(t, f.Nodes[1]), planOf(t, f.Merge)
	got := []markings.Label{
		node.Outputs["in.contribution"].Label, f.Merge.Markings.Labels["in.node-1"], merge.Outputs["a"].Label, merge.Outputs["b"].Label,
		node.Outputs["open.contribution"].Label, f.Merge.Markings.Labels["open.node-1"],
	}
	if diff := cmp.Diff([]markings.Label{marked, marked, marked, marked, {}, {}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnApprovalLapsesUntilTheMergesSealIsApproved(t *testing.T) {
	masked := func(mask, seal string) []byte {
		return documentOf(tenPartitions+`, "markings": {"labels": {"in": {"markings": ["pii"]}}, "ceilings": {"out": {}},
			"removals": [{"output": "out", "marking": "pii", "scope": "data", "approval": {"by": "privacy", "seal": "`+seal+`"}}]}`,
			"in input", `mask select in "columns": ["`+mask+` AS k"]`, "out output mask")
	}
	sealOf := func(spec plan.Spec) string {
		labels, err := plan.Labels(spec)
		if err != nil {
			t.Fatal(err)
		}
		outcome, _ := labels.Output("out")
		return outcome.Seal
	}
	approved := func(mask string) *plan.Federation {
		spec, err := plan.ParseDocument(masked(mask, "none"))
		if err != nil {
			t.Fatal(err)
		}
		return mustFederate(t, masked(mask, sealOf(spec)), 2)
	}
	f := approved("sha256(k)")
	seal := sealOf(f.Merge)
	if _, err := plan.Compile(f.Merge); err == nil || graph.Diagnostics(err)[0].Code != "over-ceiling" {
		t.Errorf("the merge is not refused for its ceiling: %v", err)
	}
	if text := f.Explain(); !strings.Contains(text, seal) || !strings.Contains(text, "[merge-over-ceiling]") {
		t.Errorf("the explanation does not give the seal %s and the refusal:\n%s", seal, text)
	}
	if got := f.Merge.Markings.Removals[0].Approval; got != (markings.Approval{}) {
		t.Errorf("the merge has the approval %v", got)
	}
	f.Merge.Markings.Removals[0].Approval = markings.Approval{By: "privacy", Seal: seal}
	f.Merge.Params["round"] = "another"
	if label := planOf(t, f.Merge).Outputs["out"].Label; !label.IsZero() {
		t.Errorf("once approved, it has %s", label)
	}
	if sealOf(approved("upper(k)").Merge) == seal {
		t.Error("the merge's seal does not cover the nodes' mask")
	}
}

func TestAMergeCannotBeEditedToBeWrong(t *testing.T) {
	f := mustFederate(t, documentOf(tenPartitions, "in input", `x aggregate in "columns": ["median(v) AS m"]`, "out output x"), 2)
	document, err := f.Merge.Document()
	if err != nil {
		t.Fatal(err)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, document); err != nil {
		t.Fatal(err)
	}
	for _, edit := range []struct{ old, next, code string }{
		{"median(v)", "max(k)", "omitted-column"},
		{`["in.node-0","in.node-1"]`, `["in.node-0"]`, "bad-federation"},
		{`["in.node-0","in.node-1"]`, `["in.node-0","in.node-0"]`, "bad-federation"},
		{`["in.node-0","in.node-1"]`, `["in.node-0","in.node-1","in.node-1"]`, "bad-federation"},
	} {
		_, err = tryDocument([]byte(strings.Replace(compact.String(), edit.old, edit.next, 1)))
		if err == nil || graph.Diagnostics(err)[0].Code != edit.code {
			t.Errorf("%s gave %v", edit.next, err)
		}
	}
}

func TestDiffForetellsThatOtherNodesLoseAStreamsState(t *testing.T) {
	document := documentOf(`"mode": "stream", `+tenPartitions, timedInput, "out output in")
	two, three := mustFederate(t, document, 2), mustFederate(t, document, 3)
	whole, err := plan.ParseDocument(document)
	if err != nil {
		t.Fatal(err)
	}
	further := mustFederate(t, documentOf(`"mode": "stream", "groups": {"a": ["more"]}, `+tenPartitions, timedInput, "out output in", "more output in"), 2)
	for name, c := range map[string]struct {
		old, next plan.Spec
		replays   bool
	}{
		"the merge of more nodes": {two.Merge, three.Merge, true},
		"the merge of fewer":      {three.Merge, two.Merge, true},
		"a node":                  {two.Nodes[0], three.Nodes[0], true},
		"from one machine":        {whole, two.Merge, true},
		"to one machine":          {two.Merge, whole, true},
		"a further group":         {two.Merge, further.Merge, false},
		"a node, for that group":  {two.Nodes[0], further.Nodes[0], false},
	} {
		text := plan.Diff(planOf(t, c.old), planOf(t, c.next)).String()
		if strings.Contains(text, "a reset will not do") != c.replays || strings.Contains(text, "choose") != c.replays {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestExplainAFederation(t *testing.T) {
	sized := documentOf(tenPartitions, `in input - "estimate": {"rows": 10000000, "bytes": 400000000}`,
		`x aggregate in "estimate": {"rows": 1000, "bytes": 30000}, `+sumByK, `top sort in "order": ["v"], "limit": 5`, "a output x", "b output top")
	for name, f := range map[string]*plan.Federation{"shop": mustFederate(t, readTestdata(t, "shop.json"), 3), "sized": mustFederate(t, sized, 6)} {
		text := f.Explain() + "---\n" + f.DOT() + "---\n" + f.Mermaid()
		wantPrintable(t, text)
		wantGolden(t, name+".federation.txt", text)
	}
}
