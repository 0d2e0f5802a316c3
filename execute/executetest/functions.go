package executetest

import (
	"strings"

	"github.com/pipeplan/pipeplan/graph"
)

// functionCases try the functions that came after the first release on awkward values.
func functionCases() []testCase {
	return []testCase{
		succeeding("functions/awkward-numbers", awkwardNumbers), succeeding("functions/awkward-texts", awkwardTexts),
		succeeding("functions/awkward-json", awkwardJSON), succeeding("functions/awkward-times", awkwardTimes),
		succeeding("functions/wide-decimals", wideDecimals),
	}
}

func awkwardNumbers(d *draft) {
	floats := cells("~|0|-0.0|1|-1|-0.5|2.5|NaN|Infinity|-Infinity")
	d.compute(d.table("floats", "x float64; y float64", cross(floats, floats)...),
		"greatest(x, y)", "least(x, y, NULL)", "greatest(x)", "least(x > 0, y > 0)", "trunc(x)", "sign(x)",
		"round(power(x, y), 9)", "round(exp(x), 9)", "CASE WHEN x > 0 THEN round(ln(x) + log10(x), 9) END")
	d.compute(d.table("tens", "x float64", cells("1e-89|1e-22|1e-7|0.001|0.1|1000|1e15|1e22")...), "log10(x)")
	d.compute(d.table("exact", "n int64; m decimal(9,2)", cross(cells("~|-8|0|3|4000000000"), cells("~|0|0.20|-2.50|1234567.89"))...),
		"greatest(n, m)", "least(n, 1)", "trunc(m)", "sign(m)", "sign(n)", "divide(m, nullif(n, 0), 2)", "divide(n, nullif(m, 0), 0)",
		"n IS DISTINCT FROM m", "concat(n, m, n > 0)")
}

func awkwardTexts(d *draft) {
	texts := cells("~||a|baab|\u00a0 a\t\u3000|😀a😀|😀|\uff5e|a%!|!%_|a!!")
	d.compute(d.table("pairs", "s string; u string", cross(texts, texts)...),
		"greatest(s, u)", "least(s, u)", "concat_ws(s, u, NULL, '', s)", "concat(s)", "strpos(s, u)", "starts_with(s, u)", "ends_with(s, u)",
		"ltrim(s)", "rtrim(s)", "ltrim(s, u)", "rtrim(s, u)", "lpad(s, 5, nullif(u, ''))", "rpad(s, 6, nullif(u, ''))", "s ILIKE upper(u)",
		"s LIKE u || '%' ESCAPE '!'", "s LIKE 'a%%!' ESCAPE '%'", "regexp_replace(s, 'a*', '-', 'g')", "regexp_replace(s, '', '$0', 'g')",
		`regexp_replace(s, '(b)|(a)', '\2\\\0')`, `regexp_replace(s, '^.|\b', '<\0>', 'g')`, "regexp_replace(s, 'x*', '-', '')")
	d.compute(d.table("cuts", "s string; n int64", cross(texts, cells("~|-9223372036854775808|-2|0|1|2|9223372036854775807"))...),
		"left(s, n)", "right(s, n)", "lpad(s, n % 5, '😀b')", "rpad(s, least(n, 0), '')")
}

func awkwardJSON(d *draft) {
	var calls []string
	for _, path := range cells(`$|$.a|$.a[1]|$[0]|$[1].a|$."é b"|a`) {
		calls = append(calls, "json_extract_string(s, '"+path+"')")
	}
	d.compute(d.table("in", "s string", "~", "null", " 7 ", `"a"`, "[]", "{}", `{"a": null}`, `{"a": 1, "a": 2}`, `["a", {"a": "b"}]`,
		`{"b": "a", "\u0061": [{}, {"c": [false, "]"]}], "\u00e9 b": "\ud83d\ude00 \ud83d \/\b\u0000"}`,
		`[["\u00e9\/\"\\\u001f\u2028\u007f\f<"], 1]`,
		`[[1.50, 1E2, -0, -0.0, 0e5, 1e-7, 1e21, 1e999, 0.1234567890123456, 12345678901234567890]]`,
		strings.Repeat("[", 300)+strings.Repeat("]", 300)), calls...)
}

func awkwardTimes(d *draft) {
	calls := cells("strftime(at, '')|to_epoch(at, 'd')|to_epoch(at, 'MS')|to_epoch(at, 'ns')|from_epoch(n, 'ns')|from_epoch(n, 'd')")
	for _, zone := range []string{")", ", 'Europe/Berlin')", ", 'America/St_Johns')"} {
		for _, call := range cells("minute(at|second(at|quarter(at|week(at|isodow(at|date_add('hour', n, at|date_add('day', n, at|" +
			"date_add('week', n, at|date_add('month', n, at|date_add('year', n, at|" +
			"strftime(at, '%Y %y %G %m %V %d %j %u %w %H %I %M %S %g %f %p %a %A %b %B %z %-y %-j %-I %%é'") {
			calls = append(calls, call+zone)
		}
	}
	times := cells("~|1969-12-31T23:59:59.000501Z|2026-03-28T01:30Z|2026-10-24T00:30Z|2026-10-25T01:30Z|2026-10-26T01:30Z|" +
		"2021-01-03T12:00Z|2024-02-29|2025-12-31T23:30Z")
	d.compute(d.table("times", "at timestamp; n int64", cross(times, cells("~|-1|0|1|1001"))...), calls...)

	calls = nil
	for _, format := range cells("%Y-%m-%d|%Y%m%d|%y %j|%I:%M %p|%I:%M|%M %p|%H:%M:%S.%f%z|%S.%g|%a, %d %b|%A %B|%z%d|%d.é%%|") {
		calls = append(calls, "try_strptime(s, '"+format+"')")
	}
	texts := cells("~|| |2024-2-29|\t2026-03-14 |2026-02-29|0000-01-01|1-1-1|20260314|202613|68 366|69 366|69  1|69 0|" +
		"12:05 am|12:05 PM|0:05 am|13:05|12:05|1:5pm|5 pm|23:59:59.5Z|23:59:60.5Z|24:00:00.0Z|1:2:3.000004-0730|1:2:3.4+07:30|1:2:3.4+07|" +
		"1:2:3.4+24|1:2:3.4+07:|1:2:3.4z|7.25|7.1234|mon, 3 FEB|Monday, 3 Feb|Friday may|+071|+07001|3.é%|3xé%|٣.é%")
	d.compute(d.table("texts", "s string", texts...), calls...)
}

// wideDecimals has a sum that passes 38 digits on its way to a total that fits.
func wideDecimals(d *draft) {
	const most = "999999999999999999999999999999999999.99"
	rows := atNoon("0|"+most+"|~", "0|"+most+"|3", "0|-"+most+"|0", "0|-7.005|-7", "-1|12345678901234567890.125|9223372036854775807",
		"-1|2.5|2", "-1|1e-50|1", "~|1e36|1", "~|x|1", "99999999999999999999|~|1", "1|-123456789012345678901234567890123456.78|5")
	casts := graph.Select{Columns: []string{"*", "TRY_CAST(s AS decimal(38,2)) AS w", "TRY_CAST(s AS decimal(25,3)) AS v"}}
	in := d.step(casts, d.table("in", "t timestamp; k decimal(20,0); s string; n int64", rows...))
	d.compute(in, "-w", "abs(w)", "sign(w)", "v + n", "v - 0.5", "v * 3 % 7", "w % 0.3", "v / 3", "divide(v, 7, 10)", "floor(w)", "ceil(v)",
		"trunc(v)", "round(v, 2)", "w < v", "w = w", "v >= n", "n = w", "v IN (2.5, 0, 12345678901234567890.125)", "n IN (v, 1)",
		"greatest(v, n)", "coalesce(v, n)", "CAST(w AS string)", "CAST(w AS float64)", "TRY_CAST(w AS int64)", "TRY_CAST(v AS decimal(3,1))",
		"CAST(n AS decimal(30,4))", "TRY_CAST(n % 99999 * 0.5e0 AS decimal(20,1))")
	d.summarize(in, "sum(w)", "avg(w)", "min(w)", "max(v)", "count(DISTINCT w)", "min_by(w, n)", "max_by(n, w)")
	d.show(graph.Sort{Order: []string{"t", "w DESC"}}, in)
}
