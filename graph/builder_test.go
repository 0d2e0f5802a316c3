package graph_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/graph/encoding/dot"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m) }

func table() graph.Schema {
	return graph.Schema{{Name: "k", Type: graph.String()}, {Name: "v", Type: graph.Int64()}, {Name: "t", Type: graph.Timestamp()}}
}

func list(texts ...string) []string { return texts }

func build(t *testing.T, b *graph.Builder) *graph.Graph {
	t.Helper()
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func at(g *graph.Graph, id string) int {
	i, _ := g.Index(id)
	return i
}

// faults returns "code nodes" for each diagnostic.
func faults(err error) (all []string) {
	for _, d := range graph.Diagnostics(err) {
		all = append(all, strings.Join(append(list(d.Code), d.Nodes...), " "))
	}
	return all
}

// around returns a builder in which node "n" can read the tables "a" and "b", or the schemaless "bare".
func around(op graph.Op, from string) *graph.Builder {
	var b graph.Builder
	b.Add("a", graph.Input{Schema: table()})
	b.Add("b", graph.Input{Schema: graph.Schema{{Name: "price", Type: graph.Decimal(5, 2)}, {Name: "name", Type: graph.String()}}})
	b.Add("bare", graph.Input{})
	b.Add("n", op, strings.Fields(from)...)
	return &b
}

func TestSchemas(t *testing.T) {
	byName := [][2]string{{"k", "name"}}
	for _, c := range []struct {
		op         graph.Op
		from, want string
	}{
		{graph.Select{Columns: list("1 AS one", "*", "v / 2 AS v", "k AS last")}, "a", "one int64, k string, v float64, t timestamp, last string"},
		{graph.Select{Columns: list("v AS k", "k AS v", "t")}, "a", "k int64, v string, t timestamp"},
		{&graph.Filter{Where: "v > 0"}, "a", "k string, v int64, t timestamp"},
		{graph.Join{On: byName}, "a b", "k string, v int64, t timestamp, price decimal(5,2)"},
		{graph.Join{On: [][2]string{{"v", "price"}}}, "a b", "k string, v int64, t timestamp, name string"},
		{graph.Join{On: byName, RightPrefix: "b_"}, "a b", "k string, v int64, t timestamp, b_price decimal(5,2), b_name string"},
		{graph.Over{Columns: list("rank() AS r", "sum(price) AS s")}, "b", "price decimal(5,2), name string, r int64, s decimal(18,2)"},
		{graph.Explode{Column: "name", As: "part"}, "b", "price decimal(5,2), name string, part string"},
		{graph.Select{Columns: list("* EXCLUDE (k, t)", "CAST(v AS decimal(20,0)) * 1.5 AS w")}, "a", "v int64, w decimal(22,1)"},
		{graph.Join{Type: graph.AntiJoin, On: byName}, "a bare", "k string, v int64, t timestamp"},
		{graph.Aggregate{By: list("k"), Columns: list("avg(v) AS mean"), Window: &graph.Window{Column: "t", Gap: time.Minute}}, "a",
			"window_start timestamp, window_end timestamp, k string, mean float64"},
		{graph.Aggregate{Phase: graph.Partial, Columns: list("sum(v) AS s")}, "a", "s string"},
		{graph.Aggregate{Phase: graph.Merge, Columns: list("max(t) AS name"), Of: table()}, "b", "name timestamp"},
		{graph.Aggregate{Columns: list("count(*) AS n")}, "bare", "n int64"},
		{graph.Select{Columns: list("x AS y")}, "bare", ""},
		{graph.Union{}, "a bare", ""},
		{graph.Custom{Kind: "model"}, "a b", ""},
	} {
		if g := build(t, around(c.op, c.from)); g.Schema(at(g, "n")).String() != c.want {
			t.Errorf("%+v gives %s, want %s", c.op, g.Schema(at(g, "n")), c.want)
		}
	}
}

func TestAMergeTakesItsTypesFromThePartialBeforeIt(t *testing.T) {
	b := around(graph.Aggregate{Phase: graph.Partial, Columns: list("sum(price) AS s")}, "b")
	b.Add("stored", graph.Output{}, "n")
	b.Add("whole", graph.Aggregate{Phase: graph.Merge, Columns: list("sum(price) AS s")}, "stored")
	if g := build(t, b); g.Schema(at(g, "whole")).String() != "s decimal(18,2)" {
		t.Error(g.Schema(at(g, "whole")))
	}
}

func TestWrongOperators(t *testing.T) {
	window := func(w graph.Window) graph.Op { return graph.Aggregate{Window: &w} }
	many := slices.Repeat(list("k"), 10_001)
	for i, c := range []struct {
		code string
		op   graph.Op
		from string
	}{
		{"bad-operator", nil, ""},
		{"bad-operator", (*graph.Filter)(nil), "a"},
		{"wrong-parents", graph.Input{}, "a"},
		{"wrong-parents", graph.Union{}, ""},
		{"wrong-parents", graph.Output{}, "a a"},
		{"bad-field", graph.Input{Schema: graph.Schema{{Name: "x"}}}, ""},
		{"bad-field", graph.Input{Schema: graph.Schema{{Name: "x", Type: graph.Decimal(39, 0)}}}, ""},
		{"bad-field", graph.Input{Static: true, Time: &graph.EventTime{Column: "t"}}, ""},
		{"bad-field", graph.Input{Time: &graph.EventTime{Column: "t", Delay: time.Nanosecond}}, ""},
		{"bad-field", graph.Input{Options: map[string]string{"x": "\xff"}}, ""},
		{"bad-field", graph.Select{}, "a"},
		{"bad-field", graph.Join{}, "a b"},
		{"bad-field", graph.Aggregate{}, "a"},
		{"bad-field", graph.Sort{Order: list("k"), Limit: -1}, "a"},
		{"bad-field", graph.Custom{Kind: "x", State: graph.Keyed}, "a"},
		{"bad-field", graph.Custom{Kind: "x", Config: []byte("{")}, "a"},
		{"bad-field", graph.Custom{Kind: "x", Config: []byte("\"\xff\"")}, "a"},
		{"bad-field", graph.Custom{Kind: "x", Config: []byte(`[1, {"b": {"a": 1}, "a": 2, "\u0061": 3}]`)}, "a"},
		{"bad-field", graph.Output{Expect: &graph.Expect{Rows: &graph.RowRange{Min: 2, Max: new(int64(1))}}}, "a"},
		{"bad-field", graph.Join{Type: graph.CrossJoin, On: [][2]string{{"k", "name"}}}, "a b"},
		{"bad-field", graph.Join{Type: graph.FullJoin, RightPrefix: "r_", AsOf: &graph.AsOf{Left: "t", Right: "t"}}, "a a"},
		{"bad-field", graph.Over{}, "a"},
		{"bad-field", graph.Over{Columns: list("sum(v) AS s"), Frame: &graph.Frame{Rows: 1}}, "a"},
		{"bad-field", graph.Over{Order: list("t"), Columns: list("sum(v) AS s"), Frame: &graph.Frame{Rows: 1, Span: time.Hour}}, "a"},
		{"bad-field", graph.Over{Order: list("t DESC"), Columns: list("rank() AS r"), Gap: time.Hour}, "a"},
		{"duplicate-column", graph.Over{Columns: list("max(v) AS v")}, "a"},
		{"duplicate-column", graph.Explode{Column: "k", As: "k"}, "a"},
		{"duplicate-column", graph.Join{Type: graph.SemiJoin, Where: "v > 0"}, "a a"},
		{"type-mismatch", graph.Explode{Column: "v", As: "e"}, "a"},
		{"unknown-column", graph.Select{Columns: list("* EXCLUDE (x)")}, "a"},
		{"bad-window", window(graph.Window{Column: "t", Size: time.Hour, Unit: "day"}), "a"},
		{"too-many-columns", graph.Select{Columns: many}, "a"},
		{"too-many-columns", graph.Aggregate{By: many}, "a"},
		{"duplicate-column", graph.Select{Columns: list("k", "v AS k")}, "a"},
		{"duplicate-column", graph.Join{Type: graph.FullJoin, On: [][2]string{{"k", "x"}, {"k", "y"}}}, "a bare"},
		{"type-mismatch", graph.Union{}, "a b"},
		{"type-mismatch", graph.Join{On: [][2]string{{"k", "price"}}}, "a b"},
		{"type-mismatch", graph.Join{Type: graph.FullJoin, On: [][2]string{{"v", "price"}}}, "a b"},
		{"type-mismatch", graph.Filter{Where: "v"}, "a"},
		{"type-mismatch", graph.Aggregate{Columns: list("k")}, "a"},
		{"type-mismatch", window(graph.Window{Column: "v", Size: time.Hour}), "a"},
		{"unknown-column", graph.Filter{Where: "v > 0"}, "bare"},
		{"unknown-column", graph.Custom{Kind: "x", State: graph.Keyed, Key: list("k")}, "a b"},
		{"unknown-column", graph.Output{Expect: &graph.Expect{Checks: list("x > 0")}}, "a"},
		{"bad-expression", graph.Sort{Order: list("v + 1")}, "a"},
		{"bad-expression", graph.Select{Columns: list("*", "*")}, "a"},
		{"bad-window", window(graph.Window{Column: "t"}), "a"},
		{"bad-window", window(graph.Window{Column: "t", Size: time.Hour, Gap: time.Hour}), "a"},
		{"bad-window", window(graph.Window{Column: "t", Size: time.Hour, Slide: time.Millisecond}), "a"},
		{"bad-window", window(graph.Window{Column: "t", Size: time.Hour, Zone: "Asia/Tokyo"}), "a"},
		{"unknown-name", graph.Input{URI: "${day}.csv"}, ""},
		{"bad-uri", graph.Input{URI: "/etc/x.csv"}, ""},
		{"bad-uri", graph.Input{URI: "C:/x.csv"}, ""},
		{"bad-uri", graph.Input{URI: `a\b.csv`}, ""},
		{"bad-uri", graph.Input{URI: "[a.csv"}, ""},
		{"bad-uri", graph.Input{URI: "${day"}, ""},
		{"bad-uri", graph.Output{URI: "*.csv"}, "a"},
		{"bad-uri", graph.Output{URI: "./"}, "a"},
	} {
		if _, err := around(c.op, c.from).Build(); !slices.Equal(faults(err), list(c.code+" n")) {
			t.Errorf("case %d: want %s, got %v", i, c.code, err)
		}
	}
}

func TestALoginIsRefusedAndNotRepeated(t *testing.T) {
	_, err := around(graph.Input{URI: "sql://ann:hunter2@db.example/t"}, "").Build()
	if !slices.Equal(faults(err), list("bad-uri n")) || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestAllFaultsComeAtOnceAndNoneEchoes(t *testing.T) {
	b := around(graph.Select{Columns: list("missing + 1 AS x")}, "a")
	b.Add("after", graph.Filter{Where: "x > 0"}, "n")
	b.Add("lost", graph.Filter{Where: "y > 0"}, "nowhere")
	b.Add("typo", graph.Filter{Where: "v >"}, "a")
	b.Add("second", graph.Sort{Order: list("z")}, "typo")
	b.Add("loop", graph.Filter{Where: "w > 0"}, "loop")
	_, err := b.Build()
	want := list("cycle loop", "unknown-node lost", "unknown-column n", "unknown-column second", "bad-expression typo")
	if diff := cmp.Diff(want, faults(err)); diff != "" {
		t.Error(diff)
	}
}

func TestAGraphSharesNothingWithItsCaller(t *testing.T) {
	op := graph.Input{Schema: table(), Options: map[string]string{"format": "csv"}, Time: &graph.EventTime{Column: "t"}}
	b := around(op, "")
	op.Schema[0].Name, op.Options["format"], op.Time.Column = "x", "x", "x"
	g := build(t, b)
	want := graph.Input{Schema: table(), Options: map[string]string{"format": "csv"}, Time: &graph.EventTime{Column: "t"}}
	if diff := cmp.Diff(graph.Op(want), g.Node(at(g, "n")).Op); diff != "" {
		t.Error(diff)
	}
}

func TestGonumSeesTheGraph(t *testing.T) {
	b := around(graph.Union{}, "a a")
	b.Add("out", graph.Output{}, "n")
	g := build(t, b)
	view := g.Directed()
	node := func(id string) int64 { return int64(at(g, id)) }
	if !topo.PathExistsIn(view, view.Node(node("a")), view.Node(node("out"))) || topo.PathExistsIn(view, view.Node(node("out")), view.Node(node("a"))) {
		t.Error("edges do not run from a node to its readers")
	}
	text, err := dot.Marshal(view, "g", "", "")
	if err != nil || strings.Count(string(text), "->") != 2 || !strings.Contains(string(text), "a -> n;") {
		t.Errorf("%s, %v", text, err)
	}
	if sorted, err := topo.Sort(new(graph.Graph).Directed()); len(sorted) != 0 || err != nil {
		t.Errorf("the zero Graph sorts as %v, %v", sorted, err)
	}
}
