package laws

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/plan"
)

// The cases here are faults that the laws have found.

func parse(t *testing.T, document string) plan.Spec {
	spec, err := plan.ParseDocument([]byte(document))
	must(t, err)
	return spec
}

// small returns a trial whose input "in" has a key k and a time t, in two partitions by crc32 of k.
func small(t *testing.T, nodes, settings string) trial {
	spec := parse(t, `{"version": 1, "nodes": [{"id": "in", "op": "input", "uri": "memory://in", "time": {"column": "t", "delay": "0s"},
		"schema": [{"name": "k", "type": "int64"}, {"name": "t", "type": "timestamp"}]}, `+nodes+`],
		"sources": {"in": {"partitions": 2, "key": ["k"], "partitioner": "crc32"}}`+settings+`}`)
	table := sample.Table{Schema: spec.Graph.Schema(0), Partitions: make([][]reference.Row, 2)}
	for i := range int64(12) {
		row := reference.Row{{Int: i % 6}, {Int: i * 60e6}}
		p := sample.Place(spec.Sources["in"], table.Schema, row)
		table.Partitions[p] = append(table.Partitions[p], row)
	}
	return trial{spec, map[string]sample.Table{"memory://in": table}, withHostCode(local.Config{})}
}

func TestSessionsWithNothingToJoinCountDistinctValues(t *testing.T) {
	small(t, `{"id": "a", "op": "aggregate", "from": ["in"], "by": ["k"], "columns": ["count(DISTINCT t) AS n"], "window": {"column": "t", "gap": "1m"}},
		{"id": "out", "op": "output", "from": ["a"], "uri": "memory://out"}`, "").run(t)
}

func TestAQuantileOfNegativeValuesRoundsItsRankDown(t *testing.T) {
	small(t, `{"id": "a", "op": "aggregate", "from": ["in"], "columns": ["approx_quantile(-k, 0.5) AS below", "approx_quantile(k - 3, 0.5) AS across"]},
		{"id": "out", "op": "output", "from": ["a"], "uri": "memory://out"}`, "").run(t)
}

func TestOneCopyOfAKeyedSourceNeedsNoKey(t *testing.T) {
	small(t, `{"id": "a", "op": "aggregate", "from": ["in"], "by": ["k"]}, {"id": "keys", "op": "output", "from": ["a"], "uri": "memory://keys"},
		{"id": "s", "op": "select", "from": ["in"], "columns": ["t"]}, {"id": "times", "op": "output", "from": ["s"], "uri": "memory://times"}`,
		`, "groups": {"both": ["keys", "times"]}, "checkpoints": {"in": "never"}`).run(t)
}

func TestAFinishedCustomStepGivesNothingAfterARestart(t *testing.T) {
	tr := small(t, `{"id": "c", "op": "custom", "from": ["in"], "kind": "tally", "version": "1", "schema": [{"name": "n", "type": "int64"}]},
		{"id": "out", "op": "output", "from": ["c"], "uri": "memory://out"}`, `, "mode": "stream"`)
	tr.config.State = t.TempDir()
	store, p := tr.load(t), compile(t, tr.spec)
	for range 2 {
		tr.judge(t, p, tr.build(context.Background(), t, p), stored(store, p))
	}
}

func TestASortedOutputThatIsReadByTimeKeepsItsOrder(t *testing.T) {
	chain := func(order, readBy string) trial {
		return small(t, `{"id": "a", "op": "aggregate", "from": ["in"], "by": ["k"], "window": {"column": "t", "size": "5m"}},
			{"id": "s", "op": "sort", "from": ["a"], "order": [`+order+`]}, {"id": "sorted", "op": "output", "from": ["s"], "uri": "memory://sorted"},
			{"id": "b", "op": "aggregate", "from": ["sorted"], "window": {"column": "`+readBy+`", "size": "1h"}},
			{"id": "out", "op": "output", "from": ["b"], "uri": "memory://out"}`, `, "mode": "stream", "groups": {"first": ["sorted"]}`)
	}
	chain(`"window_start", "k DESC"`, "window_start").run(t)
	_, err := plan.Compile(chain(`"window_start"`, "window_end").spec)
	if faults := graph.Diagnostics(err); len(faults) != 1 || faults[0].Code != "two-orders" {
		t.Errorf("read by another time than it is sorted by, the error is: %v", err)
	}
}

func TestTheSpacingOfAConfigIsNotState(t *testing.T) {
	state := func(config string) []plan.State {
		var b graph.Builder
		b.Add("out", graph.Output{}, b.Add("c", graph.Custom{Kind: "model", Config: json.RawMessage(config)}, b.Add("in", graph.Input{})))
		g, err := b.Build()
		must(t, err)
		return compile(t, plan.Spec{Mode: graph.Stream, Graph: g}).Jobs[0].State
	}
	if diff := cmp.Diff(state(`{"a":1}`), state(`{ "a": 1 }`)); diff != "" {
		t.Error(diff)
	}
	if cmp.Equal(state(`{"a":1}`), state(`{"a":2}`)) {
		t.Error("another config gives the same state")
	}
}

func TestFixesThatWouldNotWorkAreNotOffered(t *testing.T) {
	// The outputs a, b and c are a chain. x and y read a marked input.
	const nodes = `{"version": 1, "nodes": [{"id": "open", "op": "input"}, {"id": "marked", "op": "input"},
		{"id": "a", "op": "output", "from": ["open"]}, {"id": "b", "op": "output", "from": ["a"]}, {"id": "c", "op": "output", "from": ["b"]},
		{"id": "x", "op": "output", "from": ["marked"]}, {"id": "y", "op": "output", "from": ["marked"]}], `
	for name, c := range map[string]struct {
		settings string
		want     []string
	}{
		"b would inherit it from its own job": {
			`"groups": {"one": ["a", "x"], "two": ["b", "y"]}, "markings": {"labels": {"marked": {"markings": ["pii"]}}}`,
			[]string{"move a", "move b", "remove on a", "remove on b"},
		},
		"b would run between a and c": {
			`"groups": {"one": ["a", "b", "c", "x"]}, "markings": {"labels": {"marked": {"markings": ["pii"]}},
				"removals": [{"output": "a", "marking": "pii", "scope": "group"}]}`,
			[]string{"remove on b"},
		},
		"a list in b's data has the organization too": {
			`"groups": {"one": ["a", "b", "x"]}, "markings": {"labels": {"marked": {"organizations": [["acme"]]}, "open": {"organizations": [["acme", "globex"]]}}}`,
			[]string{"move a", "move b"},
		},
	} {
		result, err := plan.Labels(parse(t, nodes+c.settings+"}"))
		must(t, err)
		explained, err := result.Why("b", "")
		must(t, err)
		var got []string
		for _, fix := range explained[0].Fixes {
			for _, id := range fix.Move {
				got = append(got, "move "+id)
			}
			for _, r := range fix.Removals {
				got = append(got, "remove on "+r.Output)
			}
		}
		if slices.Sort(got); !slices.Equal(got, c.want) {
			t.Errorf("%s: the fixes are %q, want %q", name, got, c.want)
		}
	}
}
