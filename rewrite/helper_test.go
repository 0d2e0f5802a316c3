package rewrite_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
	"github.com/pipeplan/pipeplan/rewrite"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tables has the columns of each input that a case may read.
var tables = map[string]string{
	"sales":  "shop int64, item int64, amount decimal(9,2), note string, weight float64",
	"shops":  "shop_id int64, city int64, name string, area float64",
	"cities": "city_id int64, country string",
	"items":  "item_id int64, kind string, price decimal(9,2)",
}

// sizes is statistics for them, with nothing that can skip.
func sizes() map[string]rewrite.Statistics {
	return map[string]rewrite.Statistics{
		"sales": {Rows: 10_000_000, Columns: map[string]rewrite.Column{"item": {Min: "1", Max: "5000000"}}},
		"shops": {Rows: 50_000}, "cities": {Rows: 200}, "items": {Rows: 5_000_000},
	}
}

func node(id string, op graph.Op, from ...string) graph.Node {
	return graph.Node{ID: id, Op: op, From: from}
}

func filter(id, from, where string) graph.Node { return node(id, graph.Filter{Where: where}, from) }

func pick(id, from string, columns ...string) graph.Node {
	return node(id, graph.Select{Columns: columns}, from)
}

// join takes its keys as "left=right".
func join(id string, how graph.JoinType, left, right string, keys ...string) graph.Node {
	op := graph.Join{Type: how}
	for _, pair := range keys {
		l, r, _ := strings.Cut(pair, "=")
		op.On = append(op.On, [2]string{l, r})
	}
	return node(id, op, left, right)
}

// specOf adds the tables that some nodes read, and an output of each node that nothing reads. They are one job, on two shards.
func specOf(t testing.TB, nodes ...graph.Node) plan.Spec {
	var b graph.Builder
	b.Function(graph.Function{Name: "lucky", Args: []graph.Type{graph.Int64()}, Result: graph.Bool(), Volatile: true})
	b.Function(graph.Function{Name: "valid", Args: []graph.Type{graph.Int64()}, Result: graph.Bool()})
	var read, outputs []string
	for _, n := range nodes {
		read = append(read, n.From...)
	}
	for _, n := range nodes {
		b.AddNode(n)
		if _, isOutput := n.Op.(graph.Output); isOutput {
			outputs = append(outputs, n.ID)
		} else if !slices.Contains(read, n.ID) {
			outputs = append(outputs, b.Add(fmt.Sprint("out", len(outputs)), graph.Output{URI: n.ID + ".csv"}, n.ID))
		}
	}
	for id := range tables {
		if slices.Contains(read, id) && !slices.ContainsFunc(nodes, func(n graph.Node) bool { return n.ID == id }) {
			b.Add(id, input(t, id))
		}
	}
	g, err := b.Build()
	must(t, err)
	two := profiles.Settings{Default: "two", Define: map[string]profiles.Profile{"two": {Parallelism: 2, Memory: profiles.GiB}}}
	return plan.Spec{Graph: g, Groups: map[string][]string{"job": outputs}, Profiles: two}
}

func input(t testing.TB, id string) graph.Input {
	in := graph.Input{URI: id + ".parquet"}
	for column := range strings.SplitSeq(tables[id], ", ") {
		name, typeName, _ := strings.Cut(column, " ")
		in.Schema = append(in.Schema, graph.Column{Name: name})
		must(t, in.Schema[len(in.Schema)-1].Type.UnmarshalText([]byte(typeName)))
	}
	return in
}

func jobOf(t testing.TB, spec plan.Spec) plan.Job {
	p, err := plan.Compile(spec)
	must(t, err)
	return p.Jobs[0]
}

// outline writes the steps as nested calls, from each output back. A filter is its condition in brackets after its parent.
func outline(job plan.Job) string {
	texts, outputs := make([]string, len(job.Steps)), []string{}
	for s, step := range job.Steps {
		var from []string
		for _, p := range step.From {
			from = append(from, texts[p])
		}
		texts[s] = step.Op.Name() + "(" + strings.Join(from, ", ") + ")"
		switch op := step.Op.(type) {
		case graph.Input:
			texts[s] = step.ID
		case graph.Filter:
			texts[s] = from[0] + "[" + op.Where + "]"
		case graph.Join:
			if op.Type != "" && op.Type != graph.InnerJoin {
				texts[s] = string(op.Type) + " " + texts[s]
			}
		case graph.Output:
			outputs = append(outputs, texts[s])
		}
	}
	slices.Sort(outputs)
	all := strings.Join(outputs, "; ")
	if len(outputs) == 1 {
		return strings.TrimSuffix(strings.TrimPrefix(all, "output("), ")")
	}
	return all
}
