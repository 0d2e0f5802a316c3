package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/plan"
)

func TestCompareState(t *testing.T) {
	running := string(documentOf(`"mode": "stream", "params": {"least": {"type": "int64", "value": 0}}, "groups": {"main": ["out"]}`,
		`in input - "uri": "kafka://main/a", "time": {"column": "t", "delay": "1s"}`,
		`wide select in "columns": ["*", "v * 2 AS x"]`,
		`big filter wide "where": "v > :least"`,
		`sums aggregate big "by": ["k"], "columns": ["sum(x) AS s"], "window": {"column": "t", "size": "1h"}`,
		`alarm custom sums "kind": "alarm", "config": {"a": 1, "b": 2}`,
		`out output alarm "uri": "out/"`))
	adding := func(nodes string) []string {
		return []string{`"nodes": [`, `"nodes": [` + nodes + ",", `["out"]`, `["out", "new"]`}
	}
	for name, c := range map[string]struct {
		edits []string // old, new, ...
		want  string   // all that is not kept
	}{
		"nothing":             {nil, ""},
		"spacing":             {[]string{"v * 2", "(v*2)", `{"a": 1, "b": 2}`, `{"b":2,"a":1}`}, ""},
		"an unused column":    {[]string{`"*", `, `"*", "upper(k) AS unused", `, `"schema": [`, `"schema": [{"name": "z", "type": "bool"}, `}, ""},
		"stateless IDs":       {[]string{`"in"`, `"source"`, `"big"`, `"large"`}, ""},
		"delay and profile":   {[]string{`"1s"`, `"1m"`, `"mode"`, `"profiles": {"default": "large"}, "mode"`}, ""},
		"a slide of its size": {[]string{`"size": "1h"`, `"size": "1h", "slide": "60m"`}, ""},
		"a strategy":          {[]string{`"mode"`, `"strategies": {"sums": "gather"}, "mode"`}, ""},
		"a stateless output":  {adding(`{"id": "new", "op": "output", "from": ["big"], "uri": "new/"}`), "fresh output new"},
		"a condition":         {[]string{"v > ", "v >= "}, "lost step sums, lost step alarm"},
		"a parameter's value": {[]string{`"value": 0`, `"value": 1`}, "lost step sums, lost step alarm"},
		"a column it sums":    {[]string{"v * 2", "v * 3"}, "lost step sums, lost step alarm"},
		"the window":          {[]string{`"1h"`, `"2h"`}, "lost step sums, lost step alarm"},
		"a config":            {[]string{`"a": 1`, `"a": 3`}, "lost step alarm"},
		"a stateful ID":       {[]string{`"sums"`, `"totals"`}, "lost step totals, dropped step sums"},
		"another source":      {[]string{"main/a", "main/b"}, "fresh source in, lost step sums, lost step alarm, dropped source in"},
		"another sink":        {[]string{"out/", "elsewhere/"}, "fresh output out, dropped output out"},
		"another job":         {[]string{`"main"`, `"other"`}, "fresh source in, fresh step sums, fresh step alarm, lost output out"},
		"state on a resumed input": {adding(`{"id": "n", "op": "sort", "from": ["in"], "order": ["t"]}, {"id": "new", "op": "output", "from": ["n"]}`),
			"lost step n, fresh output new"},
		"state on a new input": {adding(`{"id": "b", "op": "input"}, {"id": "n", "op": "custom", "from": ["b"], "kind": "x"}, {"id": "new", "op": "output", "from": ["n"]}`),
			"fresh source b, fresh step n, fresh output new"},
	} {
		edited := strings.NewReplacer(c.edits...).Replace(running)
		if (edited == running) != (c.edits == nil) {
			t.Fatalf("%s: the edit does not apply", name)
		}
		var got []string
		for _, change := range plan.CompareState(mustCompile(t, []byte(running)).Jobs[0].State, mustCompile(t, []byte(edited)).Jobs[0].State) {
			state := change.Next
			if state == nil {
				state = change.Saved
			}
			if change.Fate != plan.Kept {
				got = append(got, fmt.Sprint(change.Fate, " ", state.Kind, " ", state.Nodes[0]))
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, strings.Join(got, ", "), c.want)
		}
	}
}

// Snapshots store these hashes, so no release may change them.
func TestTheLogicOfStateIsFixed(t *testing.T) {
	var got []string
	for _, job := range mustCompile(t, readTestdata(t, "clicks.json")).Jobs {
		for _, state := range job.State {
			if state.Kind == plan.StepState {
				got = append(got, fmt.Sprintf("%s %.16s", state.Nodes[0], state.Logic))
			}
		}
	}
	if diff := cmp.Diff([]string{"paired 39d69336f4084d92", "pairs 7470c7244a9a8f27", "daily 0dcd18a5eb0c8db6"}, got); diff != "" {
		t.Error(diff)
	}
}
