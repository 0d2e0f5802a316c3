package reference_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference"
)

func totals(calls ...string) graph.Aggregate {
	var op graph.Aggregate
	for i, call := range calls {
		op.Columns = append(op.Columns, call+" AS "+strings.Repeat("x", i+1))
	}
	return op
}

func selection(columns ...string) graph.Select { return graph.Select{Columns: columns} }

func TestOperators(t *testing.T) {
	const sides = "k int64, a string; 1 a; 2 b; NULL c | j int64, b string; 1 x; 1 y; 3 z; NULL w"
	join := func(how graph.JoinType) []graph.Op {
		return []graph.Op{graph.Join{Type: how, On: [][2]string{{"k", "j"}}}}
	}
	const times = "t timestamp; 1970-01-01T00:00; 1970-01-01T00:01; 1970-01-01T00:03"
	counts := func(w graph.Window, phases ...graph.Phase) (ops []graph.Op) {
		w.Column = "t"
		for _, phase := range phases {
			ops = append(ops, graph.Aggregate{Window: &w, Columns: []string{"count(*) AS n"}, Phase: phase})
		}
		return append(ops, selection("substring(CAST(window_start AS string), 12, 5) AS a", "substring(CAST(window_end AS string), 12, 5) AS b", "n"))
	}
	risky := selection("k", "1 / k AS x")
	for name, c := range map[string]struct {
		tables string
		ops    []graph.Op
		want   string
	}{
		"inner":              {sides, join(""), "1 a x; 1 a y"},
		"left":               {sides, join(graph.LeftJoin), "1 a x; 1 a y; 2 b NULL; NULL c NULL"},
		"full":               {sides, join(graph.FullJoin), "1 a x; 1 a y; 2 b NULL; NULL c NULL; 3 NULL z; NULL NULL w"},
		"semi":               {sides, join(graph.SemiJoin), "1 a"},
		"anti":               {sides, join(graph.AntiJoin), "2 b; NULL c"},
		"keys of two scales": {"k int64; 1; 10 | j decimal(3,1); 1.0", join(""), "1"},
		"within": {"k int64, t timestamp; 1 2026-01-02 | j int64, u timestamp; 1 2026-01-01; 1 2026-01-03T00:01; 1 NULL",
			[]graph.Op{graph.Join{On: [][2]string{{"k", "j"}}, Within: &graph.Within{Left: "t", Right: "u", Span: 24 * time.Hour}}, selection("day(u) AS d")}, "1"},

		"float keys":             {"f float64; -0; NaN; 0; NULL; NaN", []graph.Op{graph.Aggregate{By: []string{"f"}, Columns: []string{"count(*) AS n"}}}, "0.0 2; NaN 2; NULL 1"},
		"no rows":                {"k int64", []graph.Op{totals("count(*)", "sum(k)", "min(k)", "approx_count_distinct(k)")}, "0 NULL NULL 0"},
		"NULLs":                  {"k int64; 2; NULL; 2; 5", []graph.Op{totals("count(k)", "count(DISTINCT k)", "sum(DISTINCT k)", "avg(k)", "var_samp(k)", "median(k)")}, "3 2 7 3.0 3.0 2.0"},
		"only a total overflows": {"k int64; 9223372036854775807; 1; -2", []graph.Op{totals("sum(k)")}, "9223372036854775806"},
		"a total overflows":      {"k int64; 9223372036854775807; 1", []graph.Op{totals("sum(k)")}, "error"},
		"ties":                   {"v string, k int64; b 1; a 1; NULL 1; z NULL", []graph.Op{totals("min_by(v, k)", "max_by(v, k)")}, "a b"},
		"correlation":            {"x int64, y int64; 1 6; 2 4; 3 2; 4 NULL", []graph.Op{totals("corr(x, y)", "corr(x, 1)", "median(x)", "approx_quantile(x, 0.9)")}, "-1.0 NULL 2.5 3.0"},

		"sliding":         {times, counts(graph.Window{Size: 3 * time.Minute, Slide: 2 * time.Minute}, ""), "23:58 00:01 1; 00:00 00:03 2; 00:02 00:05 1"},
		"sessions":        {times, counts(graph.Window{Gap: 2 * time.Minute}, ""), "00:00 00:03 2; 00:03 00:05 1"},
		"merged sessions": {times, counts(graph.Window{Gap: 2 * time.Minute}, graph.Partial, graph.Merge), "00:00 00:03 2; 00:03 00:05 1"},
		"a short day":     {"t timestamp; 2026-03-29T12:00", counts(graph.Window{Size: 24 * time.Hour, Zone: "Europe/Berlin"}, ""), "23:00 22:00 1"},
		"no time":         {"t timestamp; NULL", counts(graph.Window{Size: time.Hour}, ""), "error"},

		"sort": {"k int64, v string; 1 b; NULL a; 2 c; 1 a", []graph.Op{graph.Sort{Order: []string{"k DESC"}}}, "2 c; 1 a; 1 b; NULL a"},
		"top":  {"k int64, v string; 1 a; 2 c; 1 b", []graph.Op{graph.Sort{Order: []string{"v DESC"}, Per: []string{"k"}, Limit: 1}}, "1 b; 2 c"},

		"a fault that nothing needs": {"k int64; 0", []graph.Op{risky, selection("k")}, "0"},
		"a fault before a filter":    {"k int64; 0", []graph.Op{risky, graph.Filter{Where: "k > 0"}}, "error"},
		"a fault behind a filter":    {"k int64; 0; 1", []graph.Op{graph.Filter{Where: "k > 0"}, risky}, "1 1.0"},
		"a fault that a sort needs":  {"k int64; 0", []graph.Op{risky, graph.Sort{Order: []string{"k"}}, selection("k")}, "error"},
		"a broken expectation":       {"k int64; NULL; NULL", []graph.Op{graph.Output{Expect: &graph.Expect{Unique: []string{"k"}}}}, "error"},
		"a choice by a float sum":    {"f float64; 0.1; 0.2", []graph.Op{totals("sum(f)"), graph.Filter{Where: "x > 0.3"}}, "undecided"},
	} {
		result := evaluate(t, c.tables, c.ops...)
		got := "error"
		if errors.Is(result.Err, reference.ErrUndecided) {
			got = "undecided"
		} else if result.Err == nil {
			got = render(result)
		}
		if got != c.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, result.Err, c.want)
		}
	}
}

func TestMatch(t *testing.T) {
	const table = "k int64, f float64; 1 100; 2 101.5; 3 -0"
	perKey := func(call string) []graph.Op {
		return []graph.Op{graph.Aggregate{By: []string{"k"}, Columns: []string{call + " AS f"}}, selection("f")}
	}
	plain, sorted := []graph.Op{selection("f")}, []graph.Op{selection("f"), graph.Sort{Order: []string{"f"}}}
	for _, c := range []struct {
		ops  []graph.Op
		got  string
		same bool
	}{
		{plain, "-0; 101.5; 100", true},
		{plain, "0; 101.5; 100", false},
		{plain, "-0; 101.5; 100.00000000000001", false},
		{plain, "-0; 100; 100", false},
		{plain, "-0; 101.5", false},
		{plain, "-0; 101.5; 100; 100", false},
		{plain, "NULL; 101.5; 100", false},
		{sorted, "-0; 100; 101.5", true},
		{sorted, "-0; 101.5; 100", false},
		{perKey("sum(f)"), "0; 101.5; 100.00000000000001", true},
		{perKey("sum(f)"), "0; 101.5; 100.000000001", false},
		{perKey("approx_quantile(f, 0.5)"), "0; 100.9; 99.5", true}, // The first wanted row must give up its first partner.
		{perKey("approx_quantile(f, 0.5)"), "0; 99.6; 99.5", false},
	} {
		_, rows := parse(t, "f float64; "+c.got)
		if err := evaluate(t, table, c.ops...).Match(rows); (err == nil) != c.same {
			t.Errorf("%v against %s: got %v, want a match: %t", c.ops, c.got, err, c.same)
		}
	}
}
