package plan_test

import (
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func TestLineage(t *testing.T) {
	const renamed = `b select other "columns": ["k AS key", "v AS w", "t AS u"]`
	for _, c := range []struct {
		nodes                    []string
		column, direct, indirect string
	}{
		{[]string{`n select in "columns": ["v + length(k) AS x", "t"]`}, "x", "in.k in.v", ""},
		{[]string{`f filter in "where": "v > 0"`, "stored output f", `n select stored "columns": ["k"]`}, "k", "in.k", "in.v"},
		{[]string{`n aggregate in "by": ["k"], "columns": ["count(*) AS n", "max(t) AS m"]`}, "n", "", "in.k"},
		{[]string{`n aggregate in "by": ["k"], "columns": ["max(t) AS m"]`}, "k", "in.k", "in.k"},
		{[]string{`n aggregate in "columns": ["sum(v) FILTER (WHERE k = 'a') AS s"]`}, "s", "in.v", "in.k"},
		{[]string{`n aggregate in "window": {"column": "t", "size": "1h"}`}, "window_end", "in.t", "in.t"},
		{[]string{renamed, `n join in,b "on": [["k", "key"]]`}, "w", "other.v", "in.k other.k"},
		{[]string{renamed, `n join in,b "on": [["k", "key"]], "type": "full"`}, "k", "in.k other.k", "in.k other.k"},
		{[]string{`n join in,other "type": "cross", "right_prefix": "r_", "where": "v < r_v"`}, "r_k", "other.k", "in.v other.v"},
		{[]string{"n union in,other"}, "v", "in.v other.v", ""},
		{[]string{`n sort in "order": ["t"]`}, "v", "in.v", "in.t"},
		{[]string{`n sort in "order": ["t"], "limit": 3`}, "v", "in.v", "in.k in.t in.v"},
		{[]string{`n over in "per": ["k"], "columns": ["sum(v) AS s"]`}, "s", "in.v", "in.k"},
		{[]string{`n over in "per": ["k"], "columns": ["sum(v) AS s"]`}, "t", "in.t", ""},
		{[]string{`n explode in "column": "k", "as": "e"`}, "e", "in.k", "in.k"},
		{[]string{`u output in "write": "upsert", "key": ["k"], "latest_by": ["t"]`, "n union u"}, "v", "in.v", "in.k in.t"},
		{[]string{`n custom in "kind": "c", "preserves": ["k"], ` + inputSchema}, "k", "in.k", "in.k in.t in.v"},
		{[]string{`raw custom - "kind": "c"`, "u union raw", `n custom u "kind": "c", ` + inputSchema}, "k", "raw.", "raw."},
	} {
		spec, err := plan.ParseDocument(documentOf("", append(c.nodes, "in input", "other input")...))
		if err != nil {
			t.Fatal(err)
		}
		names := func(columns []graph.InputColumn) string {
			var all []string
			for _, c := range columns {
				all = append(all, c.Node+"."+c.Column)
			}
			return strings.Join(all, " ")
		}
		got, err := spec.Graph.Lineage("n", c.column)
		if err != nil || names(got.Direct) != c.direct || names(got.Indirect) != c.indirect {
			t.Errorf("%s of %s: got %+v, %v", c.column, c.nodes, got, err)
		}
		for _, wrong := range [][2]string{{"nn", c.column}, {"n", "nothing"}} {
			if _, err := spec.Graph.Lineage(wrong[0], wrong[1]); len(graph.Diagnostics(err)) != 1 {
				t.Errorf("%q: got %v", wrong, err)
			}
		}
	}
}
