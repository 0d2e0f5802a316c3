package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// These leave out the arguments for which either engine fails.

var scalarCalls = []string{
	"coalesce(i, j)", "nullif(s, u)", "greatest(i, j, n)", "greatest(f, g)", "greatest(s, u)", "least(d, e, NULL)", "least(f, g)",
	"least(w, d)",
	"i IS DISTINCT FROM n", "f IS NOT DISTINCT FROM g", "w < d", "w + d", "w * 3", "w % nullif(d, 0)", "CAST(w AS string)",

	"abs(i)", "abs(w)", "floor(f)", "floor(d)", "floor(w)", "ceil(f)", "ceil(d)", "ceil(w)", "trunc(f)", "trunc(d)", "trunc(w)",
	"round(f)", "round(x, 2)", "round(d, 1)", "round(w, 2)", "sign(i)", "sign(f)", "sign(d)", "sign(w)", "sqrt(abs(f))",
	"power(f, g)", "power(x, n)", "power(f, 0.3)", "exp(f)", "CASE WHEN f > 0 THEN ln(f) END", "CASE WHEN f > 0 THEN log10(f) END",

	"length(s)", "lower(s)", "upper(replace(s, 'ß', ''))", "trim(replace(replace(s, '\u00a0', ''), '\u3000', ''))", "sha256(s)",
	"substring(s, abs(n))", "substring(s, abs(n), k)", "replace(s, u, '-')", "split_part(s, ',', nullif(n, 0))",
	"concat(s, i, d, b)", "concat_ws(s, u, NULL, i)", "strpos(s, u)", "starts_with(s, u)", "ends_with(s, u)", "left(s, n)", "right(s, n)",
	"lpad(s, n, nullif(u, '')) => lpad(s, n::INT, nullif(u, ''))", "rpad(s, n, nullif(u, '')) => rpad(s, n::INT, nullif(u, ''))",
	"ltrim(s)", "rtrim(s)", "ltrim(s, u)", "rtrim(s, u)",
	"s LIKE u", "s ILIKE u", "s NOT ILIKE '%A_%'", "s LIKE '%!%%' ESCAPE '!'", "like_escape(s, u || '%', '!')", "s ILIKE '%!_a%' ESCAPE '!'",
	"regexp_like(s, '^a+.?$') => regexp_matches(s, '^a+.?$')", "regexp_extract(s, 'a(.)', 1)",
	`regexp_replace(s, '(b)|a', '<\1\\\0>')`, "regexp_replace(s, 'a*', '-', 'g')",
	"json_extract_string(doc, '$')", "json_extract_string(doc, '$.a')", "json_extract_string(doc, '$.a[1]')",
	"json_extract_string(doc, '$[1].a')", `json_extract_string(doc, '$."b c"')`, "json_extract_string(doc, 'a')",

	"year(early)", "quarter(early)", "month(early)", "week(early)", "day(early)", "isodow(early)", "hour(early)", "minute(early)",
	"second(early)",
	"date(early) => early::DATE", "date_trunc('hour', early)", "date_trunc('week', early)", "date_trunc('quarter', early)",
	"date_diff('second', early, late)", "date_diff('day', early, late)", "date_diff('month', early, late)", "date_diff('year', early, late)",
	"strftime(early, '%Y %y %G %m %V %d %j %u %w %H %I %M %S %g %f %p %a %A %b %B %z %-y %-j %-I %%é')",
	"strptime(strftime(early, '%d %B %Y %I:%M:%S.%f %p'), '%d %B %Y %I:%M:%S.%f %p')",
	"try_strptime(written, '%Y-%m-%d')", "try_strptime(written, '%Y%m%d')", "try_strptime(written, '%y %j')",
	"try_strptime(written, '%I:%M %p')",
	"try_strptime(written, '%H:%M:%S.%f%z')", "try_strptime(written, '%a, %d %b')", "try_strptime(written, '%A %B')",

	// DuckDB has these in other words.
	"date_add('month', n, t + INTERVAL '48h') => t + INTERVAL 48 HOUR + to_months(n)", "from_epoch(n, 'ms') => make_timestamp_ms(n)",
	"to_epoch(early, 'us') => epoch_us(early)", "divide(d, 8, 2) => round(d * 0.125, 2)",
}

var aggregateCalls = []string{
	"count(*)", "count(s)", "count(DISTINCT f)", "sum(n)", "sum(d)", "sum(w)", "sum(x)", "sum(DISTINCT n)", "avg(n)", "avg(w)", "avg(x)",
	"min(f)", "max(f)", "min(s)", "max(s)", "min(w)", "max(early)", "min_by(id, id % 7 * 10000 + id)", "max_by(id, id % 7 * 10000 + id)",
	"var_samp(x)", "stddev_samp(x)", "var_pop(x)", "stddev_pop(x)", "bool_and(i <> 7)", "bool_or(i = 7)",
	"corr(x, id) => nullif(corr(x, id) {over}, 'nan')", "median(x)", "quantile_cont(x, 0.3)",
	"string_agg(u, ', ') FILTER (WHERE n = 3) => string_agg(u, ', ' ORDER BY u) FILTER (WHERE n = 3)",
	"count(*) FILTER (WHERE b)", "sum(d) FILTER (WHERE n > 2)",
}

func TestEachFunctionIsCompared(t *testing.T) {
	estimates := []string{"approx_count_distinct", "approx_quantile"} // The engines' sketches differ.
	all := strings.Join(slices.Concat(scalarCalls, aggregateCalls), "\n")
	for _, b := range expr.Catalogue() {
		if !regexp.MustCompile(`\b`+b.Name+`\(`).MatchString(all) && !slices.Contains(estimates, b.Name) {
			t.Errorf("no call of %s is compared with DuckDB's", b.Name)
		}
	}
}

func TestFunctionsAgreeWithDuckDB(t *testing.T) {
	d := newDuel(t)
	for _, call := range scalarCalls {
		ours, theirs := spellings(call)
		t.Run(ours, func(t *testing.T) {
			d.compare(t, graph.Select{Columns: []string{"id", ours + " AS v"}}, "id", "SELECT id, "+theirs+" FROM one")
		})
	}
	for _, call := range aggregateCalls {
		ours, theirs := spellings(call)
		t.Run(ours, func(t *testing.T) {
			query := "SELECT k, " + strings.ReplaceAll(theirs, "{over}", "") + " FROM one GROUP BY k"
			d.compare(t, graph.Aggregate{By: []string{"k"}, Columns: []string{ours + " AS v"}}, "k", query)
		})
	}
}

// The id is the first column, so it breaks all ties.
func TestOverAgreesWithDuckDB(t *testing.T) {
	d := newDuel(t)
	k, byTime := []string{"k"}, []string{"t"}
	compare := func(op graph.Over, window string, calls ...string) {
		for _, call := range calls {
			ours, theirs := spellings(call)
			if !strings.Contains(theirs, "{over}") {
				theirs += " {over}"
			}
			op.Columns = []string{ours + " AS v"}
			t.Run(ours+" "+window, func(t *testing.T) {
				d.compare(t, op, "id", "SELECT id, "+strings.ReplaceAll(theirs, "{over}", "OVER ("+window+")")+" FROM "+withRuns)
			})
		}
	}
	compare(graph.Over{Per: k}, "PARTITION BY k", aggregateCalls...)
	compare(graph.Over{Per: k, Order: []string{"n DESC"}}, "PARTITION BY k ORDER BY n DESC", aggregateCalls...)
	compare(graph.Over{Per: k, Order: byTime, Frame: &graph.Frame{Rows: 30}}, "PARTITION BY k ORDER BY t, id ROWS 30 PRECEDING",
		aggregateCalls...)
	compare(graph.Over{Per: k, Order: byTime, Frame: &graph.Frame{Span: 20 * time.Minute}},
		"PARTITION BY k ORDER BY t RANGE INTERVAL 20 MINUTE PRECEDING", aggregateCalls...)
	compare(graph.Over{Per: k, Order: byTime, Gap: 2 * time.Minute}, "PARTITION BY k, run ORDER BY t", "sum(n)", "max(s)", "rank()")
	for _, order := range []string{"f", "s DESC", "w NULLS FIRST", "b DESC NULLS FIRST, d"} {
		op := graph.Over{Per: k, Order: strings.Split(order, ", ")}
		compare(op, "PARTITION BY k ORDER BY "+order, "rank()", "dense_rank()")
		op.Per = nil
		compare(op, "ORDER BY "+order+", id", "row_number()", "lag(s)", "lag(w, 3)", "lead(f)", "lead(id, 2500)")
	}
}

// withRuns numbers each key's rows by the gaps of over two minutes before them.
const withRuns = `(SELECT *, CASE WHEN t IS NOT NULL THEN count_if(quiet) OVER (PARTITION BY k ORDER BY t) END AS run FROM (
	SELECT *, coalesce(t - lag(t) OVER (PARTITION BY k ORDER BY t) > INTERVAL 2 MINUTE, true) AS quiet FROM one))`

// DuckDB's ASOF picks any of the rows that tie, so it is given only the one that we pick.
func TestAsOfAgreesWithDuckDB(t *testing.T) {
	d := newDuel(t)
	const latest = "(FROM two WHERE t IS NOT NULL QUALIFY id = max(id) OVER (PARTITION BY %s t)) r"
	for _, kind := range []graph.JoinType{graph.InnerJoin, graph.LeftJoin} {
		for _, keys := range [][]string{nil, {"k"}, {"b", "s"}} {
			op := graph.Join{Type: kind, RightPrefix: "r_", AsOf: &graph.AsOf{Left: "t", Right: "t"}}
			var per, on string
			for _, key := range keys {
				op.On = append(op.On, [2]string{key, key})
				per, on = per+key+", ", on+fmt.Sprintf("l.%[1]s = r.%[1]s AND ", key)
			}
			t.Run(fmt.Sprint(kind, keys), func(t *testing.T) {
				d.compare(t, op, "id", fmt.Sprintf("SELECT l.id, r.id FROM one l ASOF %s JOIN "+latest+" ON %s l.t >= r.t", kind, per, on))
			})
			op.AsOf, op.Where = &graph.AsOf{Left: "t", Right: "t", Span: 10 * time.Minute}, "n < r_n"
			t.Run(fmt.Sprint(kind, keys, " with a span and a where"), func(t *testing.T) {
				const query = `SELECT l.id, max_by(r.id, (r.t, r.id)) FROM one l %s JOIN two r
					ON %s l.n < r.n AND r.t BETWEEN l.t - INTERVAL 10 MINUTE AND l.t GROUP BY l.id`
				d.compare(t, op, "id", fmt.Sprintf(query, kind, on))
			})
		}
	}
}
