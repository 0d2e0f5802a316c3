package eval

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/reference"
)

// columns has ordinary and edge values. An expression is run on every combination of those of the columns that it reads.
var columns = map[string]struct{ typeName, values string }{
	"s": {"string", "banana; ; a; aab;  Héllo ß ; İǅ日本; a%_; 12;  -1.255 ; true; 2024-02-29; NaN; more than sixteen bytes a"},
	"p": {"string", "; a; %; _; %a; a%b; b_n%a; %日_"},
	"i": {"int64", "2; 0; 1; -1; -7; 9007199254740993; 9223372036854775807; -9223372036854775808"},
	"j": {"int64", "3; 0; -1; 9223372036854775807; -9223372036854775808"},
	// These lie on either side of where a loop with no check for overflow stops being right.
	"k": {"int64", "1; 9999999; 10000000; -9999999; -10000000; 3037000499; 3037000500; -3037000500; " +
		"4611686018427387903; 4611686018427387904; -4611686018427387904; -4611686018427387905"},
	"m": {"decimal(18,2)", "0.01; 9999999.99; 10000000; -10000000; 90071992547409.91; 90071992547409.93; -90071992547409.93; " +
		"99999999999999.99; 100000000000000; -100000000000000; 4999999999999999.99; 5000000000000000; -5000000000000000"},
	"f": {"float64", "2.25; 0; -0.0; -2.5; 0.05; 5e-324; 9223372036854775808; 1.7976931348623157e308; Inf; -Inf; NaN"},
	"g": {"float64", "2.25; 0; -0.5; -1.7976931348623157e308; Inf; NaN"},
	"d": {"decimal(18,2)", "1.25; 0; -0.01; -2.5; 2; 9999999999999999.99; -9999999999999999.99"},
	"e": {"decimal(6,4)", "1.25; 0; -0.0001; 99.9999"},
	"t": {"timestamp", "2026-03-29T01:00:00Z; 2026-10-25T00:59:59Z; 2024-02-29T23:30:00Z; 00:00; 1969-12-31T23:59:59.999999; " +
		"0001-01-01; 9999-12-31T23:59:59.999999"},
	"day": {"date", "2024-02-29; 1969-12-31; 0001-01-01; 9999-12-31"},
	"a":   {"bool", "true; false"},
	"b":   {"bool", "true; false"},
}

var expressions = []string{
	// Arithmetic.
	"-i", "i + j", "i - j", "i * j", "i / j", "i % j", "i + 1", "10 % i",
	"-f", "f + g", "f - g", "f * g", "f / g", "f % g", "f + i",
	"-d", "d + e", "d - e", "d * e", "d / e", "d % e", "d + i", "d * j",
	"t + INTERVAL '1d'", "t - INTERVAL '1h'", "s || p", "s || '.'",
	"k * k", "k + k", "k - -k", "m * m", "m + m", "m - -m", "m - e", "m + k", "e + e", "e * 2", "e - 0.5",
	"i % -1", "d % 0.3", "f % 2", "f + 1", "f * 0.5", "f / 2", "f / 0.5", "i / 2", "i + (2 * 3 - 6)", "CASE WHEN a THEN 1 % 0 ELSE 1 END",

	// Comparison.
	"i = j", "i <> j", "i < j", "i <= j", "i > j", "i >= j",
	"f = g", "f <> g", "f < g", "f <= g", "f > g", "f >= g",
	"s = p", "s < p", "s >= 'a'", "d = e", "d < e", "d >= i", "i < f", "a < b", "t > day", "i BETWEEN j AND 2",

	// Comparison with a constant, which a Predicate may test as an interval.
	"i = 1", "i < 1", "i <= -1", "i > 0", "i >= 2", "1 < i", "i <> 1", "i = NULL", "i < 1.5", "i = 0.5", "f > 0", "f <= 2.25", "a = true",
	"i > 9223372036854775807", "i >= 9223372036854775807", "i < -9223372036854775807 - 1", "i <= -9223372036854775807",
	"CAST(i AS float64) = 9007199254740992", "d = 1.25", "d > 1.249", "d = 1.251", "d <= -2.5", "e < 100", "e > 100", "CAST(d AS int64) = 0",
	"round(e, 1) = 1.3", "CAST(d AS decimal(4,1)) > 0", "year(t) = 2026", "year(t) < 1970", "year(day) >= 9999", "year(day) = 0",
	"year(t, 'Asia/Tokyo') = 1970", "month(t) = 2", "date(t) = '2024-02-29'", "day < TIMESTAMP '2024-02-29T00:00:01Z'",
	"i > -7 AND i < 2", "i > 1 AND i < 0", "i >= 0 AND j < 3 AND i < 2", "i >= 0 AND a AND i <> 1 AND i <= 2", "i < 0 OR i > 1", "NOT i > 0",
	"i > 0 AND 6 % j = 0", "6 % j = 0 AND j > 0", "i IS NULL OR j > 0", "NOT (i IS NULL OR j > 0)", "NOT (i > 0 AND a)", "coalesce(i, 1) > 0",

	// Logic. An operand or a branch that is not needed must not fail.
	"a AND b", "a OR b", "NOT a", "NOT (a AND b) OR i > 0", "a AND b AND i > 0",
	"j <> 0 AND i % j = 0", "j = 0 OR i % j = 0", "s IS NULL", "f IS NOT NULL", "(a OR b) IS NULL",
	"CASE WHEN a THEN s ELSE p END", "CASE WHEN a THEN f WHEN b THEN 1 END", "CASE WHEN j <> 0 THEN i % j ELSE i END",
	"CASE i WHEN 1 THEN 'one' WHEN 2 THEN s END", "CASE WHEN a THEN CASE WHEN b THEN i ELSE -i END ELSE 0 END",
	"coalesce(s, p)", "coalesce(i, 1 % j)",

	// An operand that is computed once, for uses that have ever fewer rows. Terms that share registers.
	"i % 5 BETWEEN j AND 2", "a AND i % 5 NOT BETWEEN j % 2 AND e", "upper(s) BETWEEN 'A' AND upper(p)", "length(s) BETWEEN 1.5 AND e",
	"nullif(s || p, 'aa')", "nullif(nullif(i % 3, 1), nullif(j % 2, 1))", "CASE WHEN j <> 0 THEN nullif(i % j, 1) END", "i % 3 IN (j, 1, NULL)",
	"CASE i % 3 WHEN 0 THEN s WHEN j THEN upper(s) WHEN 2 THEN CASE lower(s) WHEN 'a' THEN 'x' WHEN p THEN p END END",
	"coalesce(i % 2, 5) + coalesce(j % 2, 7) * coalesce(NULL, i % 3, j)", "coalesce(upper(s), 'x') || coalesce(lower(p), s, 'y')",
	"i % 2 = 0" + strings.Repeat(" AND (i <> 3 OR s = 'a') AND (i % 5 <> 2 OR s < 'b' OR i % 7 = 2)", 6),

	// IN and LIKE.
	"i IN (1, 2, -7)", "i NOT IN (0, NULL)", "i IN (j, 2)", "s IN ('a', '')", "f IN (0, 2.25)", "d IN (1.25, 2)",
	"s LIKE p", "s LIKE 'a%'", "s NOT LIKE '%an_'", "s LIKE '%'", "s LIKE '%an%a'", "s LIKE '%日%'", "s LIKE NULL",

	// Casts.
	"CAST(i AS float64)", "CAST(i AS string)", "CAST(i AS bool)", "CAST(i AS decimal(9,2))", "TRY_CAST(i AS decimal(9,2))",
	"CAST(f AS int64)", "CAST(f AS string)", "CAST(f AS decimal(9,1))", "TRY_CAST(f AS int64)",
	"CAST(d AS int64)", "CAST(d AS float64)", "CAST(d AS string)", "CAST(d AS decimal(4,1))", "CAST(d AS decimal(18,4))",
	"CAST(s AS int64)", "CAST(s AS float64)", "CAST(s AS decimal(9,2))", "CAST(s AS bool)", "CAST(s AS date)",
	"CAST(s AS timestamp)", "TRY_CAST(s AS int64)", "TRY_CAST(s AS date)",
	"CAST(t AS date)", "CAST(t AS string)", "CAST(day AS timestamp)", "CAST(day AS string)", "CAST(a AS int64)", "CAST(a AS string)",
	"CAST(k AS decimal(9,2))", "TRY_CAST(k AS decimal(9,2))", "CAST(m AS float64)", "CAST(m AS decimal(18,4))", "CAST(m AS decimal(9,2))",
	"CAST(e AS decimal(8,6))", "CAST(e AS decimal(3,1))", "CAST(e AS decimal(4,1))",

	// Calls that take another path than the catalogue's example.
	"abs(f)", "abs(d)", "floor(f)", "ceil(f)", "round(f)", "round(f, 18)", "round(d, 1)", "round(e)",
	"substring(s, i)", "substring(s, i, j)", "replace(s, p, 'x')", "split_part(s, p, j)", "regexp_extract(s, 'a+')",
	"year(day)", "year(t, 'Asia/Tokyo')", "day(t, 'America/New_York')", "hour(t)", "date(t)",
	"date_trunc('quarter', day)", "date_trunc('day', t, 'Europe/Berlin')", "date_diff('week', day, t)",
	"substring(s, i, 0)", "split_part(s, p, 1)", "date_trunc('year', t)", "coalesce(upper(s), 'none')", "nullif(s, 'a')",
}

func TestExpressions(t *testing.T) {
	for _, text := range expressions {
		t.Run(text, func(t *testing.T) { agreesWithReference(t, text) })
	}
}

func TestCatalogue(t *testing.T) {
	for _, builtin := range expr.Catalogue() {
		if builtin.IsAggregate() {
			continue
		}
		t.Run(builtin.Name, func(t *testing.T) {
			if !strings.HasPrefix(builtin.Example, builtin.Name+"(") {
				t.Fatalf("the example %q is not a call of %s", builtin.Example, builtin.Name)
			}
			if _, known := functions[builtin.Name]; !builtin.Shorthand && !known {
				t.Errorf("the local runner lacks the function %s: add it to functions in package eval", builtin.Name)
			}
			agreesWithReference(t, builtin.Example)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// subject is an expression over just the columns that it reads.
type subject struct {
	parsed  *expr.Expr
	checked *expr.Expr
	in, out graph.Schema
	graph   *graph.Graph
}

func agreesWithReference(t *testing.T, text string) {
	parsed, err := expr.Parse(text)
	must(t, err)
	s := subject{parsed: parsed}
	rows := []vectest.Row{nil}
	for _, name := range parsed.Columns(nil) {
		column, known := columns[name]
		if !known {
			t.Fatalf("columns lacks %q", name)
		}
		schema := vectest.Schema(t, name+" "+column.typeName)
		s.in = append(s.in, schema...)
		rows = product(rows, vectest.Rows(t, schema, column.values))
	}
	s.checked, err = logic.Scope(s.in, nil).Check(parsed)
	must(t, err)
	s.out = graph.Schema{{Name: "result", Type: graph.Type(s.checked.Type)}}

	var b graph.Builder
	b.Add("in", graph.Input{URI: "memory://in", Schema: s.in})
	b.Add("select", graph.Select{Columns: []string{text + " AS result"}}, "in")
	b.Add("out", graph.Output{URI: "memory://out"}, "select")
	s.graph, err = b.Build()
	must(t, err)

	t.Run("no NULL", func(t *testing.T) { s.check(t, rows) })
	var all []int
	for c, column := range s.in {
		t.Run("NULL in "+column.Name, func(t *testing.T) { s.check(t, vectest.WithNulls(rows, c)) })
		all = append(all, c)
	}
	if len(all) > 1 {
		t.Run("NULL in all", func(t *testing.T) { s.check(t, vectest.WithNulls(rows, all...)) })
	}
}

func product(left, right []vectest.Row) (rows []vectest.Row) {
	for _, l := range left {
		for _, r := range right {
			rows = append(rows, slices.Concat(l, r))
		}
	}
	return rows
}

// canFail is false for a call, on plain arguments, of a function that the catalogue says never fails.
func (s subject) canFail() bool {
	computed := func(arg *expr.Expr) bool { return len(arg.Args) > 0 }
	if s.parsed.Op != expr.Call || slices.ContainsFunc(s.parsed.Args, computed) {
		return true
	}
	return slices.ContainsFunc(expr.Catalogue(), func(b expr.Builtin) bool { return b.Name == s.parsed.Name && b.CanFail })
}

// check asks the reference about each row alone, since one that fails would hide the others.
func (s subject) check(t *testing.T, rows []vectest.Row) {
	var good, bad, results []vectest.Row
	for _, row := range rows {
		result := reference.Evaluate(s.graph, map[string][]reference.Row{"memory://in": {row}}, reference.Host{})["out"]
		switch {
		case result.Err == nil:
			good = append(good, row)
			results = append(results, result.Rows()...)
		case errors.Is(result.Err, reference.ErrUndecided):
		case strings.Contains(result.Err.Error(), "is not implemented"):
			t.Fatalf("the reference evaluator lacks a function of %s: %v", s.parsed, result.Err)
		default:
			bad = append(bad, row)
		}
	}
	if len(good) == 0 {
		t.Fatal("the reference fails on every row")
	}
	s.checkProperties(t, good, results, bad)
	if len(bad) > 0 && !s.canFail() {
		t.Errorf("the catalogue says that %s cannot fail, but it does on %q", s.parsed.Name, vectest.Lines(s.in, bad))
	}
	want := vectest.Lines(s.out, results)
	_, err := Compiler{Schema: s.in}.Compile(s.checked)
	must(t, err)

	vectest.Run(t, func(t *testing.T, form vectest.Form) {
		f, err := Compiler{Schema: s.in}.Compile(s.checked)
		must(t, err)
		var got []string
		for b := range form.Batches(s.in, good) {
			v, err := f(b, b.Sel)
			must(t, err)
			got = append(got, vectest.Lines(s.out, vectest.Read(t, &vec.Batch{Cols: []*vec.Vector{v}, N: b.Rows()}))...)
		}
		if len(got) != len(want) {
			t.Fatalf("got %d rows, want %d", len(got), len(want))
		}
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("%s of (%s) = %q: got %q, want %q", s.parsed, s.in, vectest.Lines(s.in, good)[i], got[i], want[i])
			}
		}
		for _, row := range bad {
			b := form.Batch(s.in, []vectest.Row{good[0], row})
			_, err := f(b, b.Sel)
			if _, ok := errors.AsType[*connect.RowError](err); !ok {
				t.Fatalf("%s of (%s) = %q: got %v, want a RowError", s.parsed, s.in, vectest.Lines(s.in, []vectest.Row{row})[0], err)
			}
		}
		if s.out[0].Type == graph.Bool() {
			s.checkPredicate(t, form, good, results, bad)
		}
	})
}
