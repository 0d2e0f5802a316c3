package executetest

import (
	"cmp"
	"fmt"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference"
)

// analyticsCases have what came after the first release. What an engine may well refuse has a case to itself.
func analyticsCases(mode graph.Mode) []testCase {
	cases := []testCase{
		succeeding("analytics/over-span", overSpan), succeeding("analytics/over-gap", overGap),
		succeeding("analytics/explode", exploding), succeeding("analytics/nulls-first", nullsFirst),
		succeeding("analytics/aggregates", newerAggregates),
		succeeding("analytics/join-by-time", joinByTime), succeeding("analytics/join-table", joinTable),
		succeeding("analytics/join-asof", func(d *draft) {
			op := graph.Join{Type: graph.LeftJoin, On: onK(), RightPrefix: "r_", AsOf: &graph.AsOf{Left: "t", Right: "t", Span: time.Minute}}
			d.show(op, readings(d, "left"), readings(d, "right"))
		}),
		succeeding("analytics/join-any-row", func(d *draft) {
			in, table := readings(d, "in"), limits(d)
			d.show(graph.Join{Type: graph.CrossJoin, RightPrefix: "r_"}, in, table)
			d.show(graph.Join{Type: graph.SemiJoin, On: onK(), Where: "n < most"}, in, table)
		}),
		succeeding("analytics/even-units", calendarWindows("", "second", "minute", "hour", "day", "week")),
		succeeding("analytics/uneven-units", calendarWindows("Asia/Kolkata", "hour", "month")),
	}
	if mode == graph.Stream {
		return append(cases, succeeding("analytics/over-in-steps", overInSteps), testCase{"analytics/over-resumes", overResumes})
	}
	return append(cases, succeeding("analytics/over-all-rows", overAllRows), succeeding("analytics/join-latest", joinLatest))
}

// succeeding is a [rowsCase] whose job must not fail. One failure would hide all its other values.
func succeeding(name string, declare func(*draft)) testCase {
	return testCase{name, func(b *bench) error {
		d := b.draft()
		declare(d)
		report, err := d.check()
		if err == nil && report.Jobs[0].Status != execute.Succeeded {
			return fmt.Errorf("the job failed, and so does the evaluator: %s", report.Jobs[0].Error)
		}
		return err
	}}
}

func onK() [][2]string { return [][2]string{{"k", "k"}} }

// readings has rows that tie, rows a minute apart and a microsecond more, and values that would
// spoil a running total after they had left it.
func readings(d *draft, id string) string {
	return d.table(id, "t timestamp; k string; n int64; f float64; s string",
		"1969-12-31T23:59:30Z|a|1|1e17|😀", "1970-01-01T00:00:30Z|a|2|1|\uff5e", "1970-01-01T00:00:30Z|a|2|1|\uff5e",
		"1970-01-01T00:00:30.000001Z|a|~|0.25|b", "1970-01-01T00:01:30Z|a|5|NaN|~", "1970-01-01T00:02:31Z|a|-4|Infinity|",
		"1970-01-01T00:00:30Z|a|7|~|a", "1970-01-01T00:03:00Z|a|3|-0.0|b", "1970-01-01T00:04:00Z|a|3|0|b",
		"1970-01-01T00:04:30Z|a|~|~|~", "1970-01-01T00:05:30Z|a|~|~|~", "1970-01-01T00:00:30Z|~|1|1.5|x",
		"1970-01-01T00:00:31Z|~|9|2.5|y", "2026-03-14T12:00:00Z|b|0|-1|z", "2026-03-14T12:00:00Z|a|4|2|z")
}

// limits is a static table. No row of readings has the key of the one that cannot divide.
func limits(d *draft) string {
	op := graph.Input{Schema: d.schema("k string; most int64"), Static: d.stream()}
	return d.input("limits", op, []string{"a|2", "a|4", "a|4", "a|~", "~|100", "c|0"})
}

func lastMinute(per []string, calls ...string) graph.Over {
	return graph.Over{Per: per, Order: []string{"t"}, Frame: &graph.Frame{Span: time.Minute}, Columns: numbered(calls)}
}

func overSpan(d *draft) {
	in := readings(d, "in")
	d.show(lastMinute([]string{"k"},
		"count(*)", "count(s)", "sum(n)", "avg(n)", "sum(f)", "avg(f)", "min(f)", "max(f)", "min(s)", "max(s)", "max(t)",
		"count(DISTINCT f)", "sum(DISTINCT n)", "sum(DISTINCT f)", "min_by(s, n)", "max_by(f, s)", "bool_and(n > 1)", "median(f)",
		"var_pop(n)", "corr(n, length(s))", "string_agg(s, '+')", "count(*) FILTER (WHERE n > 2)", "sum(2)", "max('x')", "count(NULL)",
	), in)
	whole := lastMinute(nil, "sum(n)")
	whole.Order, whole.Gap = []string{"t", "s DESC"}, time.Minute
	again := graph.Over{Per: []string{"f", "k"}, Order: []string{"t"}, Frame: &graph.Frame{Span: time.Hour}}
	again.Columns = []string{"count(*) AS m"}
	d.show(graph.Filter{Where: "n > 1"}, d.step(again, d.step(whole, in)))
}

// overInSteps has a partition for each minute, so that the watermark moves while frames are open, and a key goes quiet.
func overInSteps(d *draft) {
	var partitions [][]string
	for _, m := range []int{0, 1, 1, 2, 3, 4, 5, 6, 9, 10, 12, 20, 21, 22, 22, 40} {
		partitions = append(partitions, minutes(m, m+1))
	}
	in := d.input("in", timed(d), partitions...)
	recent := d.step(lastMinute([]string{"k"}, "count(*)", "min(t)"), in)
	d.compute(recent)
	d.show(graph.Aggregate{Columns: []string{"sum(e0) AS n"}, Window: &graph.Window{Column: "t", Size: 2 * time.Minute}}, recent)
	op := lastMinute([]string{"k"}, "sum(n)")
	op.Order = []string{graph.WindowEnd}
	d.show(op, d.step(counting(graph.Window{Column: "t", Size: time.Minute}), in))
}

func overGap(d *draft) {
	op := graph.Over{Per: []string{"k"}, Order: []string{"t"}, Gap: time.Minute}
	op.Columns = numbered([]string{"row_number()", "rank()", "dense_rank()", "lag(s)", "sum(n)"})
	in := readings(d, "in")
	d.show(op, in)
	op.Frame = &graph.Frame{Rows: 2}
	d.show(op, in)
}

// withUntimed adds rows that have no time, which only a batch can order by it.
func withUntimed(d *draft, id string) string {
	return d.step(graph.Select{Columns: []string{"*", "CASE WHEN n <> 5 THEN t END AS t"}}, readings(d, id))
}

func overAllRows(d *draft) {
	in := withUntimed(d, "in")
	calls := cells("rank()|row_number()|lead(s, 2)|sum(n)|var_samp(f)|median(n)|count(DISTINCT f)|sum(CAST(n AS decimal(38,30)))")
	for _, op := range []graph.Over{
		{}, {Per: []string{"k"}, Order: []string{"n DESC NULLS FIRST"}},
		{Order: []string{"t"}, Gap: time.Minute, Frame: &graph.Frame{Span: time.Second}},
	} {
		op.Columns = numbered(calls)
		d.show(op, in)
	}
}

// joinLatest has rows that tie on either side, and a where that fails for a left row which matches nothing.
func joinLatest(d *draft) {
	left, right := withUntimed(d, "left"), d.step(graph.Filter{Where: "k IS DISTINCT FROM 'b'"}, withUntimed(d, "right"))
	for _, op := range []graph.Join{{}, {On: onK(), Where: "6 / n > r_n"}, {Type: graph.LeftJoin, Where: "r_n < n"}} {
		op.RightPrefix, op.AsOf = "r_", &graph.AsOf{Left: "t", Right: "t"}
		d.show(op, left, right)
	}
}

// overResumes follows a growing folder through two runs. The first leaves rows that wait, and rows that later frames need.
func overResumes(b *bench) error {
	d := b.draft()
	op := timed(d)
	op.Options = map[string]string{"follow": "true"}
	out := d.show(lastMinute([]string{"k"}, "count(*)", "min(t)", "median(minute(t))"), d.input("in", op))
	p, err := d.compile()
	if err != nil {
		return err
	}
	var given []string
	for i, round := range []struct{ arrive, pass []int }{{[]int{1, 2, 3, 5}, []int{1, 2}}, {[]int{3, 4, 9}, []int{3, 3, 4, 5}}} {
		given = append(given, minutes(round.pass...)...)
		want := reference.Evaluate(d.spec.Graph, map[string][]reference.Row{"in/in/": d.parse(op.Schema, given)}, reference.Host{})
		if err := b.put("in/in/", i, op.Schema, d.parse(op.Schema, minutes(round.arrive...))); err != nil {
			return err
		}
		if err := cmp.Or(b.runUntil(p, out, len(given)), b.match(d.spec, out, p.Outputs[out], want[out])); err != nil {
			return fmt.Errorf("run %d: %w", i+1, err)
		}
	}
	return nil
}

func exploding(d *draft) {
	in := d.table("in", "t timestamp; k string; list string",
		atNoon("a|~", "a|[]", `a| [1, "x\n", null, null] `, `b|[[1, [2]], {"k": 1.50}, true]`, "bad|{}")...)
	elements := d.step(graph.Explode{Column: "list", As: "e"}, d.step(graph.Filter{Where: "k <> 'bad'"}, in))
	d.compute(elements)
	d.show(graph.Filter{Where: "e IS NULL OR k = 'b'"}, elements)
	d.show(counting(graph.Window{Column: "t", Size: time.Hour}), elements)
	d.show(graph.Explode{Column: "e", As: "inner"}, d.step(graph.Filter{Where: "starts_with(e, '[')"}, elements))
}

func nullsFirst(d *draft) {
	in := d.table("in", "t timestamp; k string; f float64", atNoon(cross(cells("a|~|b"), cells("1|~|NaN"))...)...)
	d.show(graph.Sort{Order: []string{"t", "k NULLS FIRST", "f DESC NULLS FIRST"}}, in)
	groups := d.step(graph.Aggregate{By: []string{"k", "f"}, Window: &graph.Window{Column: "t", Size: time.Hour}}, in)
	d.show(graph.Sort{Order: []string{"f DESC NULLS FIRST"}, Limit: 2, Per: []string{"k", graph.WindowEnd}}, groups)
	d.show(graph.Sort{Order: []string{"k NULLS FIRST"}, Limit: 4, Per: []string{graph.WindowEnd}}, groups)
}

// newerAggregates has windows whose states are merged: those that slide, and sessions.
func newerAggregates(d *draft) {
	in := readings(d, "in")
	calls := numbered([]string{
		"count(*) FILTER (WHERE n > 2)", "sum(n) FILTER (WHERE s = 'b')", "max_by(s, n) FILTER (WHERE n < 5)",
		"bool_and(n > 1)", "bool_or(f > 1)", "var_pop(f)", "stddev_pop(n)", "quantile_cont(n, 0.3)", "quantile_cont(f, 1)",
		"string_agg(s, ', ')", "string_agg(DISTINCT s, '')",
	})
	for _, w := range []graph.Window{{Column: "t", Size: 2 * time.Minute, Slide: time.Minute}, {Column: "t", Gap: time.Minute}} {
		d.show(graph.Aggregate{By: []string{"k"}, Columns: calls, Window: &w}, in)
	}
}

// joinByTime has a where that fails for a left row which matches nothing.
func joinByTime(d *draft) {
	left, right := readings(d, "left"), d.step(graph.Filter{Where: "k IS DISTINCT FROM 'b'"}, readings(d, "right"))
	op := graph.Join{On: onK(), RightPrefix: "r_", Within: &graph.Within{Left: "t", Right: "t", Span: time.Minute}}
	op.Where = "6 / n > 1 AND r_s <> 'b'"
	for _, op.Type = range []graph.JoinType{graph.InnerJoin, graph.LeftJoin, graph.RightJoin, graph.FullJoin, graph.AntiJoin} {
		d.show(op, left, right)
	}
	op.On, op.Where = nil, "n < r_n"
	for _, op.Type = range []graph.JoinType{graph.LeftJoin, graph.AntiJoin} {
		d.show(op, left, right)
	}
	op.Type, op.Where = graph.CrossJoin, ""
	d.show(counting(graph.Window{Column: "t", Size: time.Minute}), d.step(op, left, right))
	plain := graph.Join{Type: graph.RightJoin, On: onK(), Within: &graph.Within{Left: "t", Right: "u"}}
	d.show(plain, right, d.step(graph.Select{Columns: []string{"k", "t AS u"}}, left))
}

// joinTable has conditions that fail for a row, of either side, which matches nothing.
func joinTable(d *draft) {
	in, table := readings(d, "in"), limits(d)
	for _, kind := range []graph.JoinType{graph.InnerJoin, graph.LeftJoin, graph.AntiJoin} {
		for _, where := range []string{"n < r_most", "6 / n > 2", "8 / r_most = 2"} {
			d.show(graph.Join{Type: kind, On: onK(), RightPrefix: "r_", Where: where}, in, table)
		}
	}
}

func calendarWindows(zone string, units ...string) func(*draft) {
	return func(d *draft) {
		in := d.table("in", "t timestamp; k string", cross(cells(
			"1969-12-28T23:59:59.999999Z|1969-12-29|1970-01-01|1970-01-04T23:59:59.999999Z|1970-01-05|"+
				"2026-03-01T23:59:59.5Z|2026-03-02|2026-03-02T00:00:01Z|2026-03-31T18:30Z"), cells("a"))...)
		var last string
		for _, unit := range units {
			last = d.step(counting(graph.Window{Column: "t", Unit: unit, Zone: zone}), in)
			d.compute(last)
		}
		d.show(counting(graph.Window{Column: graph.WindowStart, Unit: units[len(units)-1], Zone: zone}), last)
	}
}
