package partition_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
)

func TestTheChosenStrategyAndTheSafeOnes(t *testing.T) {
	byK, both := sources{"l": keyed("k")}, sources{"l": keyed("k"), "r": keyed("x")}
	other := func(edit func(*partition.Source)) sources {
		s := keyed("x")
		edit(&s)
		return sources{"l": keyed("k"), "r": s}
	}
	one := func(op graph.Op, from string) trial { return nodes(node("n", op, from)) }
	after := func(op graph.Op, from string, last graph.Op) trial {
		return nodes(node("a", op, from), node("n", last, "a"))
	}
	inner, full, prices := join("", "k=x"), join(graph.FullJoin, "k=x"), right()
	prices.Schema[2].Type = graph.Decimal(9, 2)
	few, many := node("l", left(), ""), node("r", right(), "")
	few.Estimate.Rows, many.Estimate.Rows = 10, 1000
	everyPair := graph.Join{Type: graph.CrossJoin, RightPrefix: "r_"}
	const merged, mergedHere, joined = "rollup shuffle gather", "local rollup shuffle gather", "broadcast shuffle gather"
	for name, c := range map[string]struct {
		trial
		safe string // the first is the one chosen
	}{
		"no declaration":          {one(total("k"), "l"), merged},
		"no keys":                 {one(total(""), "l").with(byK), "rollup gather"},
		"one partition":           {one(median(""), "l").with(sources{"l": {Partitions: 1}}), "local gather"},
		"the key":                 {one(total("k"), "l").with(byK), mergedHere},
		"more than the key":       {one(total("j k"), "l").with(byK), mergedHere},
		"part of the key":         {one(total("k"), "l").with(sources{"l": keyed("k j")}), merged},
		"a median":                {one(median("k"), "l"), "shuffle gather"},
		"a median of all":         {one(median(""), "l"), "gather"},
		"a median that is pruned": {nodes(node("n", median("k"), "l"), node("keys", pick("k"), "n")), merged},

		"filtered":                        {after(graph.Filter{Where: "v > 0"}, "l", total("k")).with(byK), mergedHere},
		"renamed":                         {after(pick("k AS id", "v"), "l", total("id")).with(byK), mergedHere},
		"copied":                          {after(pick("*", "k AS j"), "l", total("j")).with(byK), mergedHere},
		"overwritten":                     {after(pick("*", "lower(k) AS k"), "l", total("k")).with(byK), merged},
		"swapped":                         {after(pick("k AS j", "j AS k", "v"), "l", total("k")).with(byK), merged},
		"cast":                            {after(pick("CAST(v AS bool) AS k", "v"), "l", total("k")).with(sources{"l": keyed("v")}), merged},
		"preserved":                       {after(custom(graph.Stateless, "", "k"), "l", total("k")).with(byK), mergedHere},
		"not said to be preserved":        {after(custom(graph.Keyed, "k", "j"), "l", total("k")).with(byK), merged},
		"after an exchange":               {after(total("k"), "l", total("k")), mergedHere},
		"after a finer exchange":          {after(total("k j"), "l", total("k")), merged},
		"a result with the name of a key": {after(total("k"), "l", graph.Aggregate{By: words("v")}).with(sources{"l": keyed("v")}), merged},
		"a union of like sides":           {nodes(node("r", left(), ""), node("a", graph.Union{}, "l r"), node("n", total("k"), "a")).with(sources{"l": keyed("k"), "r": keyed("k")}), mergedHere},
		"a union of unlike sides":         {nodes(node("r", left(), ""), node("a", graph.Union{}, "l r"), node("n", total("k"), "a")).with(sources{"l": keyed("k"), "r": keyed("j")}), merged},
		"a stored output":                 {after(graph.Output{}, "l", total("k")).with(byK), merged},
		"a keyed output":                  {after(graph.Output{}, "l", total("k")).with(sources{"a": keyed("k")}), mergedHere},

		"a join":                      {one(inner, "l r"), joined},
		"a large side":                {nodes(few, many, node("n", inner, "l r")), "shuffle broadcast gather"},
		"a large side and no keys":    {nodes(few, many, node("n", everyPair, "l r")), "broadcast gather"},
		"a full join":                 {one(full, "l r"), "shuffle gather"},
		"like sides":                  {one(join("", "j=y k=x"), "l r").with(both), "local " + joined},
		"like sides, full":            {one(full, "l r").with(both), "local shuffle gather"},
		"one side keyed":              {one(inner, "l r").with(byK), joined},
		"another count":               {one(inner, "l r").with(other(func(s *partition.Source) { s.Partitions = 12 })), joined},
		"another partitioner":         {one(inner, "l r").with(other(func(s *partition.Source) { s.Partitioner = "crc32" })), joined},
		"keys that do not pair":       {one(join("", "k=y j=x"), "l r").with(both), joined},
		"crossed keys":                {one(join("", "k=y j=x"), "l r").with(sources{"l": keyed("k j"), "r": keyed("x y")}), joined},
		"another type":                {nodes(node("r", prices, ""), node("n", join("", "v=w"), "l r")).with(sources{"l": keyed("v"), "r": keyed("w")}), joined},
		"unknown types":               {nodes(node("l", graph.Input{}, ""), node("r", graph.Input{}, ""), node("n", inner, "l r")).with(both), joined},
		"a shuffle and a declaration": {nodes(node("a", total("k"), "l"), node("n", inner, "a r")).with(sources{"r": keyed("x")}), joined},
		"after a broadcast":           {after(join("", "j=y"), "l r", total("k")).with(byK), mergedHere},
		"by the broadcast side's key": {after(join("", "j=y"), "l r", total("x")).with(both), merged},
		"a copy of a full join's key": {nodes(node("c", pick("*", "k AS j"), "l"), node("a", full, "c r"), node("n", total("j"), "a")).with(both), merged},

		"a sort":              {one(graph.Sort{Order: words("v")}, "l"), "gather"},
		"the top rows":        {one(graph.Sort{Order: words("v"), Limit: 3}, "l"), "rollup gather"},
		"a sort of each key":  {one(graph.Sort{Order: words("v"), Per: words("k")}, "l"), "shuffle gather"},
		"a custom step":       {one(custom("", "", "k"), "l").with(byK), "gather"},
		"a keyed custom step": {one(custom(graph.Keyed, "k", ""), "l l").with(byK), "local shuffle gather"},
	} {
		strategyOf := func(l partition.Layout) string {
			return string(l.Placements[slices.IndexFunc(l.Placements, func(p partition.Placement) bool { return p.Node == "n" })].Strategy)
		}
		if got := strategyOf(c.layout(t)); got != words(c.safe)[0] {
			t.Errorf("%s: chose %s, want %s", name, got, words(c.safe)[0])
		}
		for _, forced := range words("local rollup broadcast shuffle gather") {
			c.Strategies = map[string]partition.Strategy{"n": partition.Strategy(forced)}
			if !slices.Contains(words(c.safe), forced) {
				if got := c.faults(t); got != "unsafe-strategy n" {
					t.Errorf("%s: forcing %s gives %q", name, forced, got)
				}
			} else if got := strategyOf(c.layout(t)); got != forced {
				t.Errorf("%s: forcing %s gives %s", name, forced, got)
			}
		}
	}
}

func TestEstimatesMayFavourAShuffle(t *testing.T) {
	for _, c := range []struct {
		op      graph.Op
		from    string
		l, r, n graph.Estimate
		want    partition.Strategy
	}{
		{op: total("k"), from: "l", l: graph.Estimate{Rows: 100}, n: graph.Estimate{Rows: 80}, want: partition.Rollup},
		{op: total("k"), from: "l", l: graph.Estimate{Rows: 100}, n: graph.Estimate{Rows: 81}, want: partition.Shuffle},
		{op: total(""), from: "l", l: graph.Estimate{Rows: 1}, n: graph.Estimate{Rows: 1}, want: partition.Rollup},
		{op: join("", "k=x"), from: "l r", l: graph.Estimate{Rows: 300}, r: graph.Estimate{Rows: 100}, want: partition.Broadcast},
		{op: join("", "k=x"), from: "l r", l: graph.Estimate{Rows: 300}, r: graph.Estimate{Rows: 101}, want: partition.Shuffle},
		{op: join("", "k=x"), from: "l r", l: graph.Estimate{Rows: 900, Bytes: 10}, r: graph.Estimate{Rows: 1, Bytes: 10}, want: partition.Shuffle},
		{op: join("", "k=x"), from: "l r", r: graph.Estimate{Rows: 1e9}, want: partition.Broadcast},
	} {
		pipeline := nodes(graph.Node{ID: "l", Op: left(), Estimate: c.l}, graph.Node{ID: "r", Op: right(), Estimate: c.r},
			graph.Node{ID: "n", Op: c.op, From: words(c.from), Estimate: c.n})
		if p := pipeline.layout(t).Placements[0]; p.Strategy != c.want {
			t.Errorf("%+v: %s, because %s", c, p.Strategy, p.Reason)
		}
	}
}

func TestDuplicates(t *testing.T) {
	take := func(s partition.Source, shard int) partition.Source {
		s.Take = &partition.Take{Shard: shard, Of: 3}
		return s
	}
	some, byK := take(partition.Source{Partitions: 6}, 0), take(keyed("k"), 0)
	partial := total("k")
	partial.Phase = graph.Partial
	merge := graph.Aggregate{By: partial.By, Columns: partial.Columns, Phase: graph.Merge}
	joining := func(kind graph.JoinType) trial { return nodes(node("n", join(kind, "k=x"), "l r")) }
	for refused, cases := range map[bool]map[string]trial{
		false: {
			"a partial phase":    nodes(node("n", partial, "l")).with(sources{"l": some}),
			"by the key":         nodes(node("n", median("k j"), "l")).with(sources{"l": byK}),
			"by the key, later":  nodes(node("a", graph.Output{}, "l"), node("n", total("k"), "a")).with(sources{"l": byK}),
			"a whole right side": joining(graph.AntiJoin).with(sources{"l": some}),
			"like sides":         joining(graph.FullJoin).with(sources{"l": byK, "r": take(keyed("x"), 0)}),
			"the only duplicate": nodes(node("n", total(""), "l")).with(sources{"l": {Partitions: 6, Take: &partition.Take{Of: 1}}}),
		},
		true: {
			"an aggregate":          nodes(node("n", total("j"), "l")).with(sources{"l": byK}),
			"on one shard":          {nodes: []graph.Node{node("n", total("k"), "l")}, Settings: partition.Settings{Sources: sources{"l": some}}, shards: 1},
			"in a later job":        nodes(node("a", graph.Output{}, "l"), node("n", total("k"), "a")).with(sources{"l": some, "a": keyed("k")}),
			"a merge of its own":    nodes(node("a", partial, "l"), node("n", merge, "a")).with(sources{"l": some}),
			"the top rows":          nodes(node("n", graph.Sort{Order: words("v"), Limit: 1}, "l")).with(sources{"l": byK}),
			"a custom step":         nodes(node("n", custom("", "", ""), "l")).with(sources{"l": byK}),
			"part of a right side":  joining(graph.LeftJoin).with(sources{"r": some}),
			"unmatched right rows":  joining(graph.FullJoin).with(sources{"l": byK}),
			"sides of other shares": joining("").with(sources{"l": byK, "r": take(keyed("x"), 1)}),
		},
	} {
		for name, c := range cases {
			if got := c.faults(t); got != map[bool]string{true: "sees-part n"}[refused] {
				t.Errorf("%s: got %q", name, got)
			}
		}
	}
}

func TestWrongSources(t *testing.T) {
	for i, s := range []sources{
		{"n": {}}, {"l": {Partitions: -1}}, {"l": {Partitions: 100_001}}, {"l": keyed("missing")},
		{"l": {Key: words("k"), Partitioner: "crc32"}}, {"l": {Partitions: 2, Partitioner: "crc32"}},
		{"l": {Partitions: 2, Take: &partition.Take{}}}, {"l": {Partitions: 2, Take: &partition.Take{Shard: 2, Of: 2}}},
		{"l": {Partitions: 2, Take: &partition.Take{Of: 3}}}, {"out": {Partitions: 2, Take: &partition.Take{Of: 2}}},
		{"out": {Partitions: 2, Key: words("k"), Partitioner: "ours"}},
	} {
		if got := nodes(node("n", graph.Union{}, "l")).with(s).faults(t); !strings.HasPrefix(got, "bad-source") {
			t.Errorf("case %d: got %q", i, got)
		}
	}
}
