package plan_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

const bufferNodes = `
	{"id": "feed", "op": "input", "uri": "feed://clicks", "time": {"column": "t", "delay": "5s"},
	 "schema": [{"name": "t", "type": "timestamp"}, {"name": "page", "type": "string"}]},
	{"id": "real", "op": "filter", "from": ["feed"], "where": "page <> ''"},
	{"id": "n", "op": "aggregate", "from": ["real"], "by": ["page"], "columns": ["count(*) AS n"], "window": {"column": "t", "size": "1m"}},
	{"id": "counts", "op": "output", "from": ["n"], "uri": "kafka://main/counts"},
	{"id": "raw", "op": "output", "from": ["feed"], "uri": "raw/"}`

func bufferWarned(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Diagnostics, func(d graph.Diagnostic) bool { return d.Code == "unbuffered-state" && d.Nodes[0] == "n" })
}

func TestBufferCuresItsWarning(t *testing.T) {
	for source, ingest := range map[string][]string{`{"rewindable": false}`: {"raw", "real.buffer"}, `{"partitions": 1}`: {"real.buffer"}} {
		spec := reviewSpec(t, bufferNodes, `"mode": "stream"`, `"sources": {"feed": `+source+`}`, `"markings": {"labels": {"feed": {"markings": ["pii"]}}}`)
		buffered, err := spec.Buffer(plan.Buffer{Node: "n", URI: "kafka://main/clicks", Partitions: 4})
		if err != nil {
			t.Fatal(err)
		}
		before, after := reviewPlan(t, spec), reviewPlan(t, buffered)
		if !bufferWarned(before) || bufferWarned(after) {
			t.Errorf("with %s the warning is there before: %v, and after: %v", source, bufferWarned(before), bufferWarned(after))
		}
		first, second := after.Jobs[0], after.Jobs[1]
		if !cmp.Equal(first.Outputs, ingest) || second.Placements[0].Strategy != partition.Local || len(second.Placements[0].Spread.Assignment) != 2 {
			t.Errorf("want %v first, and then a local aggregate on two shards:\n%s", ingest, after.Explain())
		}
		stored := second.Steps[slices.IndexFunc(second.Steps, func(s plan.Step) bool { return s.ID == "real.buffer" })].Dataset
		if stored.OrderedBy != "t" || !cmp.Equal(stored.Source.Key, []string{"page"}) || after.Outputs["counts"].Label.String() != "pii" {
			t.Errorf("the buffer is %+v, and the counts are %s", stored, after.Outputs["counts"].Label)
		}
	}
}

func TestBufferRefusals(t *testing.T) {
	stream := reviewSpec(t, bufferNodes, `"mode": "stream"`, `"sources": {"feed": {"partitions": 4}}`)
	if bufferWarned(reviewPlan(t, stream)) {
		t.Error("a partitioned source that can be rewound is warned of")
	}
	for code, b := range map[string]plan.Buffer{
		"unknown-node": {Node: "m"}, "bad-setting": {Node: "n", Parent: "feed"}, "same-place": {Node: "n", URI: "kafka://main/counts"},
	} {
		if _, err := stream.Buffer(b); len(graph.Diagnostics(err)) != 1 || graph.Diagnostics(err)[0].Code != code {
			t.Errorf("%+v: got %v, want %s", b, err, code)
		}
	}
}
