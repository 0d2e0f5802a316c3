package partition_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
)

// stages writes each stage as its shards and its tasks, with what crosses into them.
func stages(l partition.Layout) (all []string) {
	for _, stage := range l.Stages {
		text := fmt.Sprint(stage.Shards, ":")
		for _, task := range stage.Tasks {
			text += " " + strings.TrimSuffix(task.Node+"/"+string(task.Part), "/")
			if task.CheckKey {
				text += "/checked"
			}
			for _, link := range task.From {
				if e := link.Exchange; e != nil {
					text += fmt.Sprintf("(%s %s%s %v)", l.Stages[link.Stage].Tasks[link.Task].Node, e.Route, strings.Join(append([]string{""}, e.Key...), " "), e.Schema.Names())
				}
			}
		}
		all = append(all, text)
	}
	return all
}

func TestStages(t *testing.T) {
	for name, c := range map[string]struct {
		trial
		want []string
	}{
		"local":            {nodes(node("n", total("k"), "l")).with(sources{"l": keyed("k")}), []string{"4: l/checked n out"}},
		"a key not needed": {nodes(node("n", graph.Union{}, "l")).with(sources{"l": keyed("k")}), []string{"4: l n out"}},
		"roll-up": {nodes(node("n", total("k"), "l")).with(sources{"l": {Partitions: 3}}),
			[]string{"3: l n/partial", "4: n/merge(n by-key k [k v.count v.high v.low]) out"}},
		"gather": {nodes(node("n", median(""), "l")), []string{"4: l", "1: n(l to-one [v]) out"}},
		"broadcast": {nodes(node("n", join("", "k=x"), "l r"), node("s", pick("v", "w"), "n")),
			[]string{"4: r", "4: l n(r to-all [x w]) s out"}},
		"shuffle": {nodes(node("n", join(graph.FullJoin, "k=x"), "l r"), node("s", pick("w"), "n")),
			[]string{"4: l", "4: r", "4: n(l by-key k [k])(r by-key x [x w]) s out"}},
		"a source joined with its own totals": {nodes(node("a", total("k"), "l"), node("n", join(graph.SemiJoin, "v=v"), "l a")),
			[]string{"4: l a/partial", "4: a/merge(a by-key k [k v.count v.high v.low])", "4: n(l straight [k j v t])(a to-all [v]) out"}},
		"a union of few and many": {nodes(node("r", left(), ""), node("n", graph.Union{}, "l r")).with(sources{"l": {Partitions: 2}}),
			[]string{"2: l", "4: r n(l straight [k j v t]) out"}},
	} {
		if diff := cmp.Diff(c.want, stages(c.layout(t))); diff != "" {
			t.Error(name, diff)
		}
	}
}

func TestAssignment(t *testing.T) {
	for _, c := range []struct {
		partitions, shards int
		take               *partition.Take
		want               string
	}{
		{10, 3, nil, "[{0 4} {4 7} {7 10}]"},
		{10, 1, nil, "[{0 10}]"},
		{2, 8, nil, "[{0 1} {1 2}]"},
		{10, 2, &partition.Take{Shard: 1, Of: 3}, "[{4 6} {6 7}]"},
		{3, 4, &partition.Take{Shard: 0, Of: 2}, "[{0 1} {1 2}]"},
	} {
		pipeline := nodes(node("n", graph.Union{}, "l")).with(sources{"l": {Partitions: c.partitions, Take: c.take}})
		pipeline.shards = c.shards
		stage := pipeline.layout(t).Stages[0]
		if got := stage.Tasks[0].Assignment; fmt.Sprint(got) != c.want || len(got) != stage.Shards {
			t.Errorf("%+v: %v on %d shards", c, got, stage.Shards)
		}
	}
}

func TestPruning(t *testing.T) {
	lenient := left()
	lenient.MaxBadRows = 1
	stream := nodes(node("n", pick("k"), "l"))
	stream.Mode = graph.Stream
	then := func(op graph.Op, from string) trial { return nodes(node("a", op, from), node("n", pick("k"), "a")) }
	within := join("", "k=x")
	within.Within = &graph.Within{Left: "t", Right: "u"}
	for name, c := range map[string]struct {
		trial
		want string // what is read of l
	}{
		"an unused expression":  {then(pick("*", "1 / v AS ratio"), "l"), "k"},
		"an unused aggregate":   {then(total("k j"), "l"), "k j"},
		"a condition":           {then(graph.Filter{Where: "v > 0"}, "l"), "k v"},
		"a join's times":        {then(within, "l r"), "k t"},
		"a sort's ties":         {then(graph.Sort{Order: words("v"), Limit: 1}, "l"), "k j v t"},
		"a custom step":         {then(custom(graph.Stateless, "", ""), "l"), "k j v t"},
		"a count of rows":       {nodes(node("n", graph.Aggregate{Columns: []string{"count(*) AS n"}}, "l")), ""},
		"two readers":           {nodes(node("a", pick("k"), "l"), node("b", pick("j AS k"), "l"), node("n", graph.Union{}, "a b")), "k j"},
		"rows to be set aside":  {nodes(node("l", lenient, ""), node("n", pick("k"), "l")), "k j v t"},
		"a stream's event time": {stream, "k t"},
	} {
		if got := strings.Join(c.layout(t).Steps[0].Schema.Names(), " "); got != c.want {
			t.Errorf("%s: reads %q, want %q", name, got, c.want)
		}
	}
}
