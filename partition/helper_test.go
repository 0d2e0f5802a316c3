package partition_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/partition"
)

type sources = map[string]partition.Source

func words(text string) []string { return strings.Fields(text) }

// left has the columns k, j, v and t, with t as its event time. Right has x, y, w and u.
func left() graph.Input  { return table("k j v t") }
func right() graph.Input { return table("x y w u") }

func table(columns string) graph.Input {
	names := words(columns)
	in := graph.Input{Time: &graph.EventTime{Column: names[3]}}
	for i, t := range []graph.Type{graph.String(), graph.String(), graph.Int64(), graph.Timestamp()} {
		in.Schema = append(in.Schema, graph.Column{Name: names[i], Type: t})
	}
	return in
}

func static(in graph.Input) graph.Input {
	in.Time, in.Static = nil, true
	return in
}

func keyed(key string) partition.Source {
	return partition.Source{Partitions: 6, Key: words(key), Partitioner: "murmur2"}
}

func node(id string, op graph.Op, from string) graph.Node {
	return graph.Node{ID: id, Op: op, From: words(from)}
}

func pick(columns ...string) graph.Select { return graph.Select{Columns: columns} }

func total(by string) graph.Aggregate {
	return graph.Aggregate{By: words(by), Columns: []string{"sum(v) AS v"}}
}

func median(by string) graph.Aggregate {
	return graph.Aggregate{By: words(by), Columns: []string{"median(v) AS v"}}
}

// join takes its keys as "k=x j=y".
func join(kind graph.JoinType, on string) graph.Join {
	op := graph.Join{Type: kind}
	for _, pair := range words(on) {
		op.On = append(op.On, [2]string(strings.Split(pair, "=")))
	}
	return op
}

func custom(state graph.Statefulness, key, preserves string) graph.Custom {
	return graph.Custom{Kind: "step", Schema: left().Schema, State: state, Key: words(key), Preserves: words(preserves)}
}

// trial is some nodes, after the inputs "l" and "r" unless they replace them. The
// output "out" reads the last. Each output is a job, on four shards unless set.
type trial struct {
	nodes []graph.Node
	partition.Settings
	shards int
}

func nodes(list ...graph.Node) trial { return trial{nodes: list} }

func (c trial) with(s sources) trial {
	c.Sources = s
	return c
}

// cut returns the layout of the last job, and the warnings.
func (c trial) cut(t *testing.T) (partition.Layout, []graph.Diagnostic, error) {
	t.Helper()
	var b graph.Builder
	groups := map[string][]string{"out": {"out"}}
	all := map[string]graph.Node{"l": node("l", left(), ""), "r": node("r", right(), "")}
	for _, n := range c.nodes {
		if all[n.ID] = n; n.Op.Name() == "output" {
			groups[n.ID] = []string{n.ID}
		}
	}
	for _, n := range all {
		b.AddNode(n)
	}
	b.Add("out", graph.Output{}, c.nodes[len(c.nodes)-1].ID)
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	jobs, err := grouping.Cut(g, grouping.Settings{Mode: c.Mode, Groups: groups})
	if err != nil {
		t.Fatal(err)
	}
	if c.shards == 0 {
		c.shards = 4
	}
	r, err := partition.Cut(g, jobs, slices.Repeat([]int{c.shards}, len(jobs)), c.Settings)
	if err != nil {
		return partition.Layout{}, nil, err
	}
	return r.Layouts[len(jobs)-1], r.Warnings, nil
}

func (c trial) layout(t *testing.T) partition.Layout {
	t.Helper()
	layout, _, err := c.cut(t)
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

// faults returns the code and the node of each diagnostic.
func (c trial) faults(t *testing.T) string {
	t.Helper()
	_, warnings, err := c.cut(t)
	var all []string
	for _, d := range append(warnings, graph.Diagnostics(err)...) {
		all = append(all, d.Code+" "+d.Nodes[0])
	}
	return strings.Join(all, ", ")
}
