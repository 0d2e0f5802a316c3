package rewrite_test

import (
	"testing"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

func TestAFilterAfterAJoin(t *testing.T) {
	const inner, left, full, semi, anti = graph.InnerJoin, graph.LeftJoin, graph.FullJoin, graph.SemiJoin, graph.AntiJoin
	for _, c := range []struct {
		how         graph.JoinType
		where, want string
	}{
		{inner, "item = 1 AND city = 2", "join(sales[item = 1], shops[city = 2])"},
		{inner, "item < city", "join(sales, shops)[item < city]"},
		{inner, "shop = 5", "join(sales[shop = 5], shops[shop_id = 5])"},
		{inner, "shop < city", "join(sales, shops[shop_id < city])"},
		{left, "shop = 5", "left join(sales[shop = 5], shops[shop_id = 5])"},
		{full, "shop = 5", "full join(sales[shop = 5], shops[shop_id = 5])"},
		{semi, "shop = 5 AND item = 1", "semi join(sales[(shop = 5) AND (item = 1)], shops[shop_id = 5])"},
		{anti, "shop = 5", "anti join(sales[shop = 5], shops[shop_id = 5])"},

		// Out of an OR.
		{inner, "item = 1 AND city = 2 OR item = 1 AND city = 3", "join(sales[item = 1], shops[(city = 2) OR (city = 3)])"},
		{inner, "item = 1 AND city = 2 OR item = 3 AND city = 4",
			"join(sales[(item = 1) OR (item = 3)], shops[(city = 2) OR (city = 4)])[item = 1 AND city = 2 OR item = 3 AND city = 4]"},
		{inner, "item = 1 OR city = 2", "join(sales, shops)[item = 1 OR city = 2]"},

		// Outer joins.
		{left, "city = 2", "join(sales, shops[city = 2])"},
		{left, "city IS NULL", "left join(sales, shops)[city IS NULL]"},
		{left, "city IS NULL OR city > 3", "left join(sales, shops)[city IS NULL OR city > 3]"},
		{left, "coalesce(city, 2) = 2", "left join(sales, shops)[coalesce(city, 2) = 2]"},
		{left, "NOT (city = 2 AND item = 1)", "left join(sales, shops)[NOT (city = 2 AND item = 1)]"},
		{left, "city + 1 > 2", "join(sales, shops)[city + 1 > 2]"},
		{full, "item = 1", "left join(sales[item = 1], shops)"},
		{full, "item < city", "join(sales, shops)[item < city]"},
		{full, "city = 2", "full join(sales, shops)[city = 2]"},

		// What can fail stays, and keeps its order.
		{inner, "CAST(note AS int64) > 1", "join(sales, shops)[CAST(note AS int64) > 1]"},
		{inner, "valid(item) AND city = 2 AND 1 / item > 0", "join(sales, shops[city = 2])[valid(item) AND ((1 / item) > 0)]"},
		{inner, "item = 1 AND valid(city) OR item = 2", "join(sales[(item = 1) OR (item = 2)], shops)[item = 1 AND valid(city) OR item = 2]"},
		{inner, "amount * 2 > 1 + 2", "join(sales[(amount * 2) > (1 + 2)], shops)"},
		{inner, "lucky(item) AND city = 2", "join(sales, shops)[lucky(item) AND city = 2]"},
	} {
		job := jobOf(t, specOf(t, join("j", c.how, "sales", "shops", "shop=shop_id"), filter("f", "j", c.where)))
		if got := outline(rewrite.Job(job, nil).Job); got != c.want {
			t.Errorf("%s join, then %s:\n got %s\nwant %s", c.how, c.where, got, c.want)
		}
	}
}

func TestHowFarAFilterMoves(t *testing.T) {
	joined := join("j", "", "sales", "shops", "shop=shop_id")
	total := func(by ...string) graph.Node {
		return node("a", graph.Aggregate{By: by, Columns: []string{"count(*) AS n"}}, "sales")
	}
	lenient := input(t, "sales")
	lenient.MaxBadRows = 1
	for name, c := range map[string]struct {
		nodes []graph.Node
		set   func(*plan.Spec)
		want  string
	}{
		"a renaming":        {nodes: []graph.Node{joined, pick("s", "j", "item AS what"), filter("f", "s", "what = 1")}, want: "select(join(sales[item = 1], shops))"},
		"a computed column": {nodes: []graph.Node{joined, pick("s", "j", "lower(name) AS name"), filter("f", "s", "name = 'a'")}, want: "select(join(sales, shops[lower(name) = 'a']))"},
		"one that can fail": {nodes: []graph.Node{joined, pick("s", "j", "1 / item AS x"), filter("f", "s", "x > 1")}, want: "select(join(sales, shops))[x > 1]"},
		"a literal, which would adapt": {
			nodes: []graph.Node{joined, pick("s", "j", "amount", "0.1 AS x"), filter("f", "s", "amount > x")}, want: "select(join(sales, shops))[amount > x]",
		},
		"nothing to gain": {nodes: []graph.Node{pick("s", "sales", "item"), filter("f", "s", "item = 1")}, want: "select(sales)[item = 1]"},
		"a union": {
			nodes: []graph.Node{pick("x", "sales", "item AS id"), pick("y", "shops", "city AS id"), node("u", graph.Union{}, "x", "y"), filter("f", "u", "id = 1")},
			want:  "union(select(sales[item = 1]), select(shops[city = 1]))",
		},
		"the key of an aggregate": {nodes: []graph.Node{total("item"), filter("f", "a", "item = 1 AND n > 2")}, want: "aggregate(sales[item = 1])[n > 2]"},
		"a float key":             {nodes: []graph.Node{total("weight"), filter("f", "a", "weight = 0")}, want: "aggregate(sales)[weight = 0]"},
		"no key":                  {nodes: []graph.Node{total(), filter("f", "a", "1 = 0")}, want: "aggregate(sales)[1 = 0]"},
		"a limit": {
			nodes: []graph.Node{node("s", graph.Sort{Order: []string{"amount"}, Limit: 2, Per: []string{"shop"}}, "sales"), filter("f", "s", "shop = 1 AND item = 2")},
			want:  "sort(sales[shop = 1])[item = 2]",
		},
		"float keys": {
			nodes: []graph.Node{join("j", "", "sales", "shops", "weight=area"), filter("f", "j", "weight = 0")}, want: "join(sales[weight = 0], shops)",
		},
		"across keys, from before the join": {
			nodes: []graph.Node{filter("f", "shops", "shop_id < 9 AND city = 1"), join("j", "", "sales", "f", "shop=shop_id")},
			want:  "join(sales[shop < 9], shops[shop_id < 9 AND city = 1])",
		},
		"not into a side that keeps its rows": {
			nodes: []graph.Node{filter("f", "shops", "shop_id < 9"), join("j", graph.AntiJoin, "sales", "f", "shop=shop_id")},
			want:  "anti join(sales, shops[shop_id < 9])",
		},
		"a later join drops the unmatched": {
			nodes: []graph.Node{join("j", graph.LeftJoin, "sales", "shops", "shop=shop_id"), join("k", "", "j", "cities", "city=city_id")},
			want:  "join(join(sales, shops), cities)",
		},
		"a costly test, to more rows": {
			nodes: []graph.Node{total("note"), filter("f", "a", "regexp_like(note, 'a')")}, want: "aggregate(sales)[regexp_like(note, 'a')]",
		},
		"a shared step, as an OR": {
			nodes: []graph.Node{joined, filter("f", "j", "city = 1"), filter("g", "j", "city = 2")},
			want:  "output(join(sales, shops[(city = 1) OR (city = 2)])[city = 1]); output(join(sales, shops[(city = 1) OR (city = 2)])[city = 2])",
		},
		"a reader with no filter": {
			nodes: []graph.Node{joined, filter("f", "j", "city = 1"), pick("s", "j", "city")},
			want:  "output(join(sales, shops)[city = 1]); output(select(join(sales, shops)))",
		},
		"an output": {
			nodes: []graph.Node{joined, node("o", graph.Output{URI: "o.csv"}, "j"), filter("f", "o", "city = 1")},
			want:  "output(join(sales, shops)); output(output(join(sales, shops))[city = 1])",
		},
		"a custom step": {
			nodes: []graph.Node{
				node("c", graph.Custom{Kind: "c", State: graph.Stateless, Schema: lenient.Schema, Preserves: []string{"item"}}, "sales"),
				join("j", "", "c", "shops", "shop=shop_id"), filter("f", "j", "item = 1"),
			},
			want: "join(custom(sales)[item = 1], shops)",
		},
		"a forced strategy": {
			nodes: []graph.Node{joined, filter("f", "j", "city = 1")}, want: "join(sales, shops)[city = 1]",
			set: func(s *plan.Spec) { s.Strategies = map[string]partition.Strategy{"j": partition.Shuffle} },
		},
		"a declared checkpoint": {
			nodes: []graph.Node{joined, filter("f", "j", "city = 1")}, want: "join(sales, shops)[city = 1]",
			set: func(s *plan.Spec) { s.Checkpoints = map[string]checkpoint.Storage{"j": checkpoint.Disk} },
		},
		"rewriting is off": {
			nodes: []graph.Node{joined, filter("f", "j", "city = 1")}, want: "join(sales, shops)[city = 1]",
			set: func(s *plan.Spec) { s.NoRewrite = true },
		},
	} {
		spec := specOf(t, c.nodes...)
		if c.set != nil {
			c.set(&spec)
		}
		if got := outline(rewrite.Job(jobOf(t, spec), nil).Job); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}
