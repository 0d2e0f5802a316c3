package plan_test

import (
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// smallStack makes a pass that recurses to the graph's depth crash.
func smallStack(t *testing.T) {
	before := debug.SetMaxStack(1 << 20)
	t.Cleanup(func() { debug.SetMaxStack(before) })
}

func markedSpec(t *testing.T, b *graph.Builder) plan.Spec {
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return plan.Spec{Graph: g, Markings: markings.Policy{Labels: map[string]markings.Label{"in": {Markings: []string{"pii"}}}}}
}

func wantMarkedAfter(t *testing.T, spec plan.Spec, hops int, total string) {
	p, err := plan.Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	if text := p.Explain(); !strings.HasSuffix(text, total+"\n") || p.Outputs["out"].Label.String() != "pii" {
		t.Errorf("out is %s, and the text ends %q", p.Outputs["out"].Label, text[max(len(text)-200, 0):])
	}
	labels, err := plan.Labels(spec)
	if err != nil {
		t.Fatal(err)
	}
	why, err := labels.Why("out", "pii")
	if err != nil || len(why[0].Origins[0].Path) != hops {
		t.Errorf("the path has %d hops, %v", len(why[0].Origins[0].Path), err)
	}
	if reached, err := labels.Reach("in"); len(reached) != len(p.Outputs) || err != nil {
		t.Errorf("it reaches %d outputs, %v", len(reached), err)
	}
}

func TestFortyDiamonds(t *testing.T) {
	var b graph.Builder
	last := b.Add("in", graph.Input{Schema: graph.Schema{{Name: "v", Type: graph.Int64()}}})
	for i := range 40 {
		low, high := b.Add(fmt.Sprint("low", i), graph.Filter{Where: "v < 0"}, last), b.Add(fmt.Sprint("high", i), graph.Filter{Where: "v > 0"}, last)
		last = b.Add(fmt.Sprint("both", i), graph.Union{}, low, high)
	}
	b.Add("out", graph.Output{}, last)
	spec := markedSpec(t, &b)
	for _, spec.Mode = range []graph.Mode{graph.Batch, graph.Stream} {
		wantMarkedAfter(t, spec, 81, "120 steps, 40 checkpoints, 0 warnings.")
	}
}

// The chain has a long run of each thing that a pass might search all the others for.
func TestAChainOf100000(t *testing.T) {
	smallStack(t)
	var b graph.Builder
	last := b.Add("in", graph.Input{Schema: graph.Schema{{Name: "a", Type: graph.Int64()}, {Name: "b", Type: graph.Int64()}}})
	ops := []graph.Op{
		graph.Aggregate{By: []string{"a", "b"}},    // local, by the declared key
		graph.Sort{Order: []string{"a"}, Limit: 1}, // a roll-up, then on one shard
		graph.Custom{Kind: "model", State: graph.Stateless}, graph.Output{},
	}
	for i := range 99_998 {
		last = b.Add(strconv.Itoa(i), ops[i/25_000], last)
	}
	b.Add("out", graph.Output{}, last)
	spec := markedSpec(t, &b)
	spec.Sources = map[string]partition.Source{"in": {Partitions: 2, Key: []string{"a"}, Partitioner: "crc32"}}
	wantMarkedAfter(t, spec, 99_999, "24,999 jobs, 24,999 outputs (24,999 marked), 75,000 steps, 0 checkpoints, 0 warnings.")
}

func TestALongCycleIsReportedInShort(t *testing.T) {
	smallStack(t)
	const n = 20_000
	var nodes, jobs graph.Builder
	jobs.Add("0", graph.Input{})
	for i := range n {
		nodes.Add(strconv.Itoa((i+1)%n), graph.Union{}, strconv.Itoa(i))
		jobs.Add(strconv.Itoa(i+1), graph.Output{}, strconv.Itoa(i))
	}
	_, ofNodes := nodes.Build()
	_, ofJobs := plan.Compile(plan.Spec{Graph: markedSpec(t, &jobs).Graph, Groups: map[string][]string{"ends": {"1", strconv.Itoa(n)}}})
	for _, err := range []error{ofNodes, ofJobs} {
		if d := graph.Diagnostics(err); len(d) != 1 || len(d[0].Nodes) != n || len(d[0].Message) > 1000 {
			t.Errorf("%.2000v", err)
		}
	}
}
