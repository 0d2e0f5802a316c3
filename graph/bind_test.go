package graph_test

import (
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
)

func withParam(t *testing.T, typ graph.Type, op graph.Op, from string) *graph.Graph {
	b := around(op, from)
	b.Param("p", typ)
	return build(t, b)
}

func TestAParameterIsOnlyEverAValue(t *testing.T) {
	for _, c := range []struct {
		typ         graph.Type
		value, want string
	}{
		{graph.String(), "x' OR '1' = '1", "'x'' OR ''1'' = ''1' AS x"},
		{graph.String(), ":p", "':p' AS x"},
		{graph.Int64(), "-5", "-5 AS x"},
		{graph.Bool(), "True", "TRUE AS x"},
		{graph.Float64(), "NaN", "CAST('NaN' AS float64) AS x"},
		{graph.Decimal(5, 2), "1.5", "CAST('1.50' AS decimal(5,2)) AS x"},
		{graph.Date(), "2026-01-31", "DATE '2026-01-31' AS x"},
	} {
		g := withParam(t, c.typ, graph.Select{Columns: list(":p AS x")}, "a")
		bound, err := g.Bind(map[string]string{"p": c.value})
		if err != nil {
			t.Fatal(err)
		}
		n := at(g, "n")
		if got := bound.Node(n).Op.(graph.Select).Columns[0]; got != c.want || bound.Schema(n)[0].Type != c.typ {
			t.Errorf("%q is bound as %s, a %s", c.value, got, bound.Schema(n)[0].Type)
		}
		if bound.Logic(n) != g.Fingerprint(n) || bound.Fingerprint(n) == g.Fingerprint(n) {
			t.Errorf("%q: binding must keep the logic, and change the fingerprint", c.value)
		}
	}
}

func TestAParameterIsNeverAFurtherPathSegment(t *testing.T) {
	g := withParam(t, graph.String(), graph.Input{URI: "data/${p}/x.csv"}, "")
	if bound, err := g.Bind(map[string]string{"p": "east 1"}); err != nil || bound.Node(at(g, "n")).Op.(graph.Input).URI != "data/east 1/x.csv" {
		t.Error(err)
	}
	for _, value := range list("", "..", ".hidden", "a/b", `a\b`, "*", "a?", "[a]", "${p}", "a\n") {
		if _, err := g.Bind(map[string]string{"p": value}); !slices.Equal(faults(err), list("bad-param n")) {
			t.Errorf("%q: %v", value, err)
		}
	}
}

func TestWrongValues(t *testing.T) {
	for typ, values := range map[graph.Type]map[string]string{
		graph.Int64():       nil,
		graph.Bool():        {"p": "true", "q": "true"},
		graph.Date():        {"p": "31.01.2026"},
		graph.Decimal(5, 2): {"p": "1.005"},
		graph.String():      {"p": "\xff"},
	} {
		if _, err := withParam(t, typ, graph.Output{}, "a").Bind(values); !slices.Equal(faults(err), list("bad-param")) {
			t.Errorf("%q as %s: %v", values, typ, err)
		}
	}
}
