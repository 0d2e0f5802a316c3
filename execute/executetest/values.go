package executetest

import (
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
)

func cells(text string) []string { return strings.Split(text, "|") }

func valueCases() []testCase {
	floats := cells("~|0|-0.0|0.5|-0.5|2.5|-0.7|0.49999999999999994|1.005|1e17|NaN|Infinity|-Infinity")
	texts := cells("~||a|A b| pad\t |a,b,,c|straße|İΣᾀ|ΟΔΟΣ|😀x|\uff5e|a\nb\n|50%\\_")
	samples := atNoon("far|1000000000000001|1", "far|1000000000000002|5", "far|1000000000000004|~", "far|1000000000000007|2", "one|1|1", "flat|3|1", "flat|3|2", "none|~|~")
	return []testCase{
		rowsCase("values/copy", func(d *draft) {
			d.compute(d.table("all", "b bool; n int64; f float64; m decimal(18,2); s string; day date; at timestamp",
				"~|~|~|~|~|~|~", "true|9223372036854775807|NaN|9999999999999999.99||9999-12-31|9999-12-31T23:59:59.999999Z",
				"false|-9223372036854775808|-0.0|-0.01|\"a\",\r\n\x00😀|0001-01-01|0001-01-01T00:00:00Z",
				"true|0|5e-324|0|NULL|1582-10-10|1582-10-10T01:02:03.000004Z"))
		}),
		rowsCase("values/odd-names", func(d *draft) {
			op := graph.Input{Schema: graph.Schema{{Name: "a`b'; --", Type: graph.Int64()}, {Name: "x", Type: graph.String()}, {Name: "X", Type: graph.String()}}}
			d.compute(d.input("it's; --", op, []string{"1|lower|upper"}), "\"a`b'; --\" + 1", `"X" || x`, "'it''s \\'' ${env:HOME} \\u0041 `;\n-- /* 😀é\x01'")
		}),
		rowsCase("values/logic", func(d *draft) {
			truth := cells("~|true|false")
			in := d.table("in", "a bool; b bool; n int64", cross(truth, truth, cells("~|1|2"))...)
			d.compute(in, "a AND b", "a OR b", "NOT a", "a IS NULL", "a < b", "a = b", "n IN (1, 3)", "n NOT IN (1, NULL)", "nullif(n, 1)",
				"coalesce(n, 7)", "CASE WHEN a THEN 'yes' WHEN b THEN 'perhaps' END", "CAST(a AS int64)", "CAST(n - 1 AS bool)", "n = n", "n * 0")
			d.show(graph.Filter{Where: "a OR NOT b"}, in)
			d.show(graph.Union{}, in, d.step(graph.Select{Columns: []string{"n", "a AS b", "b AS a"}}, in))
		}),
		rowsCase("values/exact", func(d *draft) {
			d.compute(d.table("in", "n int64; m decimal(9,2)", cross(cells("~|-7|3|4000000000"), cells("~|0.05|-2.50|2.50|1234567.89"))...),
				"n + 1", "-n", "abs(n)", "n % 2", "n / 2", "n * m", "m + n", "m - 0.005", "m * 1.5", "m % 0.3", "m / 3", "round(m)", "round(m, 1)",
				"floor(m)", "ceil(m)", "abs(m)", "-m", "m < n", "m = 2.5", "CAST(m AS int64)", "TRY_CAST(m AS decimal(3,1))", "CAST(m AS string)",
				"CAST(n AS string)", "CAST(m * 0.00000001 AS string)", "-9223372036854775807 - 1")
		}),
		rowsCase("values/floats", func(d *draft) {
			d.compute(d.table("in", "x float64; y float64", cross(floats, floats)...),
				"x = y", "x <> y", "x < y", "x >= y", "x IN (0.0, 2.5)", "x + y", "x - y", "x * y", "-x", "abs(x)", "floor(x)", "ceil(x)", "round(x)", "round(x, 2)",
				"sqrt(abs(x))", "x / nullif(y, 0)", "x % nullif(y, 0)", "TRY_CAST(x AS int64)", "TRY_CAST(x * 92.23372036854775808 AS int64)", "TRY_CAST(x AS decimal(9,2))")
		}),
		rowsCase("values/float-text", func(d *draft) {
			d.compute(d.table("in", "x float64", append(cells("1e21|1e-7|0.000001|2e23|123456789.125|5e-324"), floats...)...), "CAST(x AS string)")
		}),
		rowsCase("values/text", func(d *draft) {
			d.compute(d.table("in", "s string; u string", cross(texts, texts)...),
				"s < u", "s = u", "s || u", "length(s)", "lower(s)", "upper(s)", "trim(s)", "sha256(s)", "replace(s, u, '-')", "s LIKE u", "s LIKE '_x'",
				`s LIKE '%\_'`, "s LIKE 'a%'", "s IN ('a', 'A b ', '')")
			d.compute(d.table("cuts", "s string; n int64", cross(texts, cells("~|-9223372036854775808|-2|-1|0|1|2|9|9223372036854775807"))...),
				"substring(s, n)", "substring(s, n, 3)", "CASE WHEN n >= 0 THEN substring(s, 2, n) END", "split_part(s, ',', nullif(n, 0))", "split_part(s, '', nullif(n, 0))")
		}),
		rowsCase("values/patterns", func(d *draft) {
			d.compute(d.table("in", "s string", texts...), "regexp_like(s, 'b$')", "regexp_like(s, '(?m)^b$')", "regexp_like(s, '^.x')",
				`regexp_like(s, '\be')`, "regexp_like(s, '(?i)οδοσ')", "regexp_like(s, '[[:upper:]]')", "regexp_extract(s, '[a-z]+')",
				"regexp_extract(s, '(a)|(b)', 2)", `regexp_extract(s, '(?P<first>\pL{1,2}?),', 1)`, "regexp_extract(s, '[^😀]')")
		}),
		rowsCase("values/casts", func(d *draft) {
			d.compute(d.table("in", "s string", cells("~||12| +12 |\t12|-0|1.5|-2.345|.5|5.|1e2|1e999|1e-999|1d|0x10|١|9223372036854775808|nan|-inf|Infinity|+nan|TRUE|false|yes|1|"+
				"2026-03-14|2026-3-4|2026|2026-02-30|0000-01-01|2026-03-14 09:30|2026-03-14t09:30:01.1234567z|2026-03-14T09:30:00-0730|"+
				"2026-03-14T09:30+07|2026-03-14T24:00|2026-03-14T09|0001-01-01T00:00+01:00")...),
				"TRY_CAST(s AS int64)", "TRY_CAST(s AS float64)", "TRY_CAST(s AS decimal(5,2))", "TRY_CAST(s AS bool)", "TRY_CAST(s AS date)", "TRY_CAST(s AS timestamp)",
				"CAST(TRY_CAST(s AS bool) AS string)", "CAST(TRY_CAST(s AS date) AS string)", "CAST(TRY_CAST(s AS timestamp) AS string)")
		}),
		rowsCase("values/calendar", func(d *draft) {
			expressions := []string{"at + INTERVAL '90s'", "CAST(at AS date)", "CAST(date(at) AS timestamp)", "CAST(at AS string)"}
			for _, zone := range []string{")", ", 'Europe/Berlin')", ", 'Asia/Kolkata')", ", 'America/Sao_Paulo')"} {
				for _, call := range cells("year(at|month(at|day(at|hour(at|date(at|date_trunc('hour', at|date_trunc('day', at|date_trunc('week', at|date_trunc('quarter', at|" +
					"date_diff('hour', TIMESTAMP '2026-01-01', at|date_diff('week', at, TIMESTAMP '2026-01-01'|date_diff('month', at, TIMESTAMP '2026-01-01'") {
					expressions = append(expressions, call+zone)
				}
			}
			d.compute(d.table("in", "at timestamp", cells("~|1969-12-31T23:59:59.5Z|2026-03-29T01:00Z|2026-10-25T00:30Z|2026-10-25T01:30Z|2025-12-31T23:30Z|2018-11-04T15:00Z|2024-02-29")...), expressions...)
		}),
		rowsCase("values/guards", func(d *draft) {
			in := d.table("in", "n int64; s string; note string", "0|x|~", "2|4|a", "~|~|~")
			d.compute(in, "CASE WHEN n <> 0 THEN 1 / n END", "n = 0 OR 1 / n > 0", "CASE WHEN n = 9 THEN 1 / 0 END", "coalesce(n, CAST(s AS int64))")
			d.compute(d.step(graph.Filter{Where: "n <> 0"}, in), "1 / n", "CAST(s AS int64)")
			d.show(graph.Filter{Where: "1 / n > 0"}, d.step(graph.Filter{Where: "note IS NOT NULL"}, in))
			d.show(graph.Filter{Where: "note IS NOT NULL AND 2 / n > 0"}, in)
			d.compute(d.step(graph.Filter{Where: "n = 9"}, in), "1 / 0")
		}),
		rowsCase("values/totals", func(d *draft) {
			in := d.table("in", "t timestamp; k float64; n int64; m decimal(18,2); f float64; s string", atNoon(
				"0|9223372036854775807|0.10|1.5|\uff5e", "-0.0|9223372036854775807|0.20|NaN|😀", "0|-9223372036854775807|0.10|-1|a", "0|-9|~|1.5|~",
				"NaN|1|1|0|", "NaN|2|2|-0.0|", "~|~|~|~|~", "~|~|~|~|~")...)
			d.summarize(in, "count(*)", "count(n)", "sum(n)", "avg(n)", "sum(m)", "avg(m)", "sum(f)", "avg(f)", "min(f)", "max(f)", "min(s)", "max(s)", "max(m)",
				"min(t)", "max(n > 0)", "count(DISTINCT f)", "sum(DISTINCT m)", "approx_count_distinct(s)")
			d.summarize(in)
		}),
		rowsCase("values/statistics", func(d *draft) {
			d.summarize(d.table("in", "t timestamp; k string; x float64; y float64", samples...),
				"var_samp(x)", "stddev_samp(x)", "median(x)", "approx_quantile(y, 0.5)")
		}),
		rowsCase("values/correlation", func(d *draft) {
			d.summarize(d.table("in", "t timestamp; k string; x float64; y float64", samples...), "corr(x, y)")
		}),
		rowsCase("values/taken-partitions", func(d *draft) {
			op := graph.Input{Schema: d.schema("n int64")}
			d.compute(d.input("in", op, cells("0"), cells("1"), cells("2"), cells("3"), cells("4")))
			d.spec.Sources = map[string]partition.Source{"in": {Partitions: 5, Take: &partition.Take{Shard: 1, Of: 3}}}
			d.inputs["in/in/"] = d.parse(op.Schema, cells("2|3"))
		}),
		rowsCase("values/ties", func(d *draft) {
			d.summarize(d.table("in", "t timestamp; k int64; v string; r float64", atNoon("1|b|1", "1|~|1", "1|a|1", "1|c|1", "1|z|~", "2|~|0", "2|x|NaN", "3|y|~")...),
				"min_by(v, r)", "max_by(v, r)", "min_by(r, v)", "max_by(r > 0, v)", "min_by(t, v IS NULL)")
		}),
	}
}
