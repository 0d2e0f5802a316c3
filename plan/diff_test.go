package plan_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

const diffBatch = `{"version": 1, "params": {"least": {"type": "int64", "value": 1}}, "nodes": [
	{"id": "src", "op": "input", "uri": "src/", "schema": [{"name": "k", "type": "string"}, {"name": "v", "type": "int64"}]},
	{"id": "big", "op": "filter", "from": ["src"], "where": "v > :least"},
	{"id": "picked", "op": "select", "from": ["big"], "columns": ["k", "v"]},
	{"id": "mid", "op": "output", "from": ["picked"], "uri": "mid.csv"},
	{"id": "n", "op": "aggregate", "from": ["mid"], "columns": ["count(*) AS n"]},
	{"id": "last", "op": "output", "from": ["n"], "uri": "last.csv"},
	{"id": "copy", "op": "output", "from": ["src"], "uri": "copy.csv"}],
	"sources": {"src": {"partitions": 4}}, "markings": {"labels": {"src": {"markings": ["pii"]}}}}`

const diffStream = `{"version": 1, "name": "s", "mode": "stream", "nodes": [
	{"id": "src", "op": "input", "uri": "src/", "schema": [{"name": "t", "type": "timestamp"}], "time": {"column": "t", "delay": "1s"}},
	{"id": "n", "op": "aggregate", "from": ["src"], "columns": ["count(*) AS n"], "window": {"column": "t", "size": "10s"}},
	{"id": "counts", "op": "output", "from": ["n"], "uri": "counts/"},
	{"id": "copy", "op": "output", "from": ["counts"], "uri": "copy/"},
	{"id": "raw", "op": "output", "from": ["src"], "uri": "raw/"}],
	"groups": {"after": ["copy"]}}`

// diffPlan compiles a document with some of its text replaced, and passes the plan through JSON.
func diffPlan(t *testing.T, document string, edits ...string) *plan.Plan {
	t.Helper()
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(document, edits[i]) {
			t.Fatalf("the document has no %s", edits[i])
		}
		document = strings.ReplaceAll(document, edits[i], edits[i+1])
	}
	spec, err := plan.ParseDocument([]byte(document))
	if err != nil {
		t.Fatal(err)
	}
	var p plan.Plan
	if data, err := json.Marshal(reviewPlan(t, spec)); err != nil || json.Unmarshal(data, &p) != nil {
		t.Fatal("the plan does not survive JSON", err)
	}
	return &p
}

func TestDiffOfBatches(t *testing.T) {
	const mid, through = "~ output mid\n  logic its own steps have changed\n", "~ output last\n  logic it reads mid, whose rows may change\n"
	each := func(line string, outputs ...string) (text string) {
		for _, id := range outputs {
			text += "~ output " + id + "\n" + line
		}
		return text
	}
	for name, c := range map[string]struct {
		edits  []string
		want   string
		widens bool
	}{
		"spacing and a step's ID": {[]string{"v > :least", "(v>:least)", `"big"`, `"large"`}, "", false},
		"a filter":                {[]string{"v > :least", "v >= :least"}, through + mid, false},
		"a parameter's value":     {[]string{`"value": 1`, `"value": 2`}, through + mid, false},
		"a column": {
			[]string{`["k", "v"]`, `["v / 2 AS v", "k AS j"]`},
			through + mid + "  schema - k string\n  schema ~ v int64 -> float64\n  schema + j string\n", false,
		},
		"a take": {
			[]string{`"partitions": 4`, `"partitions": 4, "take": {"shard": 0, "of": 1}`},
			"~ output copy\n  logic its own steps have changed\n" + through + mid, false,
		},
		"a label on an output": {
			[]string{`"labels": {`, `"labels": {"last": {"markings": ["board"]}, `}, "~ output last\n  access narrows: readers now need board\n", false,
		},
		"a renamed output that loses a label": {
			[]string{`"copy", "op"`, `"public", "op"`, `"src": {"markings"`, `"big": {"markings"`},
			"~ output public\n  ID copy -> public\n  job copy -> public\n  access WIDENS: readers no longer need pii\n" +
				"~ input src\n  access WIDENS: its data was marked pii, and is now read without that\n", true,
		},
		"another output": {
			[]string{`"id": "copy"`, `"id": "twin"`, "copy.csv", "twin.csv"},
			"- output copy; what it has stored stays\n+ output twin, in job twin (pii)\n", false,
		},
		"a group": {
			[]string{`"sources"`, `"groups": {"g": ["copy"]}, "profiles": {"groups": {"g": "large"}}, "sources"`},
			"~ output copy\n  job copy -> g\n  profile small -> large\n  compute up to 2 shards in 4 GiB -> 8 shards in 16 GiB\n", false,
		},
		"a profile that grows under its name": {
			[]string{`"sources"`, `"profiles": {"define": {"small": {"parallelism": 4096, "memory": "4GiB"}}}, "sources"`},
			each("  compute up to 2 shards in 4 GiB -> 4,096 shards in 4 GiB\n", "copy", "last", "mid"), false,
		},
		"a profile's settings": {
			[]string{`"sources"`, `"profiles": {"define": {"small": {"settings": {"a": "b"}}}}, "sources"`},
			each("  setting profile's a: none -> b\n", "copy", "last", "mid"), false,
		},
		"partitions": {
			[]string{`"partitions": 4`, `"partitions": 8`},
			each(`  setting source src/: {"partitions":4} -> {"partitions":8}`+"\n", "copy", "mid"), false,
		},
		"a forced strategy": {
			[]string{`"sources"`, `"strategies": {"n": "gather"}, "sources"`},
			each("  setting strategy of n: none -> gather\n", "last"), false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			changes := plan.Diff(diffPlan(t, diffBatch), diffPlan(t, diffBatch, c.edits...))
			var got strings.Builder
			for line := range strings.Lines(changes.String()) {
				if words := strings.Fields(line); len(words) > 0 && words[0] != "Total:" && words[0] != "No" {
					got.WriteString(line[:len(line)-len(strings.TrimLeft(line, " "))] + strings.Join(words, " ") + "\n")
				}
			}
			if diff := cmp.Diff(c.want, got.String()); diff != "" || changes.WidensAccess() != c.widens || changes.LosesState() {
				t.Errorf("widens: %v; loses state: %v\n%s", changes.WidensAccess(), changes.LosesState(), diff)
			}
		})
	}
}

func TestDiffFindsAVoidedApproval(t *testing.T) {
	removal := fmt.Sprintf(`"removals": [{"output": "last", "marking": "pii", "scope": "data", "approval": {"by": "privacy", "seal": %q}}], "labels"`,
		diffPlan(t, diffBatch).Outputs["last"].Seal)
	approved := diffPlan(t, diffBatch, `"labels"`, removal)
	last := plan.Diff(approved, diffPlan(t, diffBatch, `"labels"`, removal, "v > :least", "v < :least")).Outputs[0]
	if len(last.Voided) != 1 || !cmp.Equal(last.Narrowed, markings.Label{Markings: []string{"pii"}}) {
		t.Errorf("after an edit upstream: %+v", last)
	}
	if last = plan.Diff(approved, diffPlan(t, diffBatch, `"labels"`, removal, `"value": 1`, `"value": 2`)).Outputs[0]; len(last.Voided) > 0 {
		t.Errorf("after a new value: %+v", last)
	}
	if !plan.Diff(diffPlan(t, diffBatch), approved).WidensAccess() {
		t.Error("a new approval does not widen access")
	}
}

func TestDiffOfStreams(t *testing.T) {
	const once = `"sources": {"src": {"rewindable": false}}, "groups"`
	for name, c := range map[string]struct {
		before, after    []string
		replay, readOnce []string
	}{
		"an unused column":   {after: []string{`"schema": [`, `"schema": [{"name": "x", "type": "int64"}, `}},
		"a delay":            {after: []string{`"1s"`, `"5s"`}},
		"a window":           {after: []string{`"10s"`, `"20s"`}, replay: []string{"default", "after"}},
		"a moved output":     {after: []string{`["copy"]`, `["copy", "raw"]`}, replay: []string{"after"}},
		"a looser label":     {before: []string{`"groups"`, `"markings": {"labels": {"src": {"markings": ["pii"]}}}, "groups"`}, replay: []string{"default", "after"}},
		"another name":       {after: []string{`"name": "s"`, `"name": "z"`}, replay: []string{"after", "default", "after"}},
		"a read-once source": {[]string{`"groups"`, once}, []string{`"groups"`, once, `"10s"`, `"20s"`}, []string{"default", "after"}, []string{"src"}},
	} {
		changes := plan.Diff(diffPlan(t, diffStream, c.before...), diffPlan(t, diffStream, c.after...))
		var replay, readOnce []string
		for _, s := range changes.Streams {
			replay, readOnce = append(replay, s.Replay...), append(readOnce, s.ReadOnce...)
		}
		if !cmp.Equal(replay, c.replay) || !cmp.Equal(readOnce, c.readOnce) || changes.LosesState() != (c.replay != nil) {
			t.Errorf("%s: want a replay of %v, blocked by %v; got\n%s", name, c.replay, c.readOnce, changes)
		}
	}
	larger := plan.Diff(diffPlan(t, diffStream), diffPlan(t, diffStream, `"groups"`, `"profiles": {"default": "medium"}, "groups"`))
	if want := "from 2 clusters (parallelism 4, 8 GiB) to 2 clusters (parallelism 8, 16 GiB)"; !strings.Contains(larger.String(), want) {
		t.Errorf("no %q in\n%s", want, larger)
	}
}

func TestDiffSeesNoChangeOfLogicInOtherSettings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := plantest.Pipelines(plantest.Options{Mode: rapid.SampledFrom([]graph.Mode{graph.Batch, graph.Stream}).Draw(t, "mode"), HostCode: true}).Draw(t, "spec")
		p := reviewPlan(t, spec)
		if text := plan.Diff(p, reviewPlan(t, spec)).String(); text != "No changes.\n" {
			t.Errorf("a plan differs from itself:\n%s", text)
		}
		if added, removed := plan.Diff(nil, p).Outputs, plan.Diff(p, nil).Outputs; len(added) != len(p.Outputs) || len(removed) != len(p.Outputs) {
			t.Errorf("of %d outputs, %d are added and %d removed", len(p.Outputs), len(added), len(removed))
		}
		for _, o := range plan.Diff(p, reviewPlan(t, plantest.Variants(spec).Draw(t, "variant"))).Outputs {
			if o.Logic || o.Through != nil || o.NewSchema != nil {
				t.Errorf("%+v", o)
			}
		}
	})
}
