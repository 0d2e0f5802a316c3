package executetest

import (
	"time"

	"github.com/pipeplan/pipeplan/graph"
)

func counting(w graph.Window) graph.Aggregate {
	return graph.Aggregate{By: []string{"k"}, Columns: []string{"count(*) AS n"}, Window: &w}
}

func timeCases() []testCase {
	events := func(d *draft, id string) string {
		return d.table(id, "t timestamp; k string", "1969-12-31T23:59:59.999999Z|a", "1969-12-31T23:58:30Z|a", "1970-01-01T00:00:00Z|a", "1970-01-01T00:02:00Z|a",
			"1970-01-01T00:00:59.999999Z|b", "1970-01-01T00:01:00Z|~", "1970-01-01T00:01:00.000001Z|a", "1970-01-01T00:03:00Z|a", "2026-03-29T21:59:59Z|b", "2026-03-29T22:00:00Z|b")
	}
	tied := func(d *draft) string {
		return d.table("tied", "t timestamp; k string; f float64", atNoon(cross(cells("~|a|\uff5e|😀"), cells("1|~|NaN|-1"))...)...)
	}
	within := func(types ...graph.JoinType) func(*draft) {
		return func(d *draft) {
			left := events(d, "left")
			right := d.step(graph.Select{Columns: []string{"k", "t AS u"}}, events(d, "right"))
			right = d.step(graph.Filter{Where: "u <> TIMESTAMP '1970-01-01T00:03:00Z' AND year(u) < 2000"}, right)
			for _, t := range types {
				d.show(graph.Join{Type: t, On: [][2]string{{"k", "k"}}, Within: &graph.Within{Left: "t", Right: "u", Span: time.Minute}}, left, right)
			}
		}
	}
	return []testCase{
		rowsCase("time/windows", func(d *draft) {
			in := events(d, "in")
			d.show(counting(graph.Window{Column: "t", Size: 7 * time.Minute}), in)
			d.show(counting(graph.Window{Column: "t", Size: 7 * 24 * time.Hour}), in)
			sliding := counting(graph.Window{Column: "t", Size: 3 * time.Minute, Slide: time.Minute})
			sliding.Columns = numbered(cells("count(*)|count(DISTINCT hour(t))|max(t)|median(day(t))"))
			d.show(sliding, in)
			sliding.Columns = []string{"sum(DISTINCT hour(t)) AS hours"}
			d.show(sliding, in)
			small := d.step(counting(graph.Window{Column: "t", Size: time.Minute}), in)
			for _, column := range []string{graph.WindowStart, graph.WindowEnd} {
				d.show(counting(graph.Window{Column: column, Size: 150 * time.Second}), small)
			}
		}),
		rowsCase("time/uneven-slide", func(d *draft) {
			d.show(counting(graph.Window{Column: "t", Size: 5 * time.Minute, Slide: 2 * time.Minute}), events(d, "in"))
		}),
		rowsCase("time/local-days", func(d *draft) {
			d.show(counting(graph.Window{Column: "t", Size: 24 * time.Hour, Zone: "Europe/Berlin"}), events(d, "in"))
		}),
		rowsCase("time/sessions", func(d *draft) {
			op := counting(graph.Window{Column: "t", Gap: time.Minute})
			d.show(op, events(d, "in"))
			op.By = []string{"k", "f", "small"}
			d.show(op, d.step(graph.Select{Columns: []string{"*", "f < 2 AS small"}}, tied(d)))
		}),
		rowsCase("time/within", within(graph.InnerJoin, graph.LeftJoin, graph.FullJoin)),
		rowsCase("time/within-semi", within(graph.SemiJoin)),
		rowsCase("time/within-anti", within(graph.AntiJoin)),
		rowsCase("time/top-of-window", func(d *draft) {
			counts := d.step(counting(graph.Window{Column: "t", Size: time.Minute}), events(d, "in"))
			top := d.step(graph.Sort{Order: []string{"n DESC"}, Limit: 1, Per: []string{graph.WindowEnd}}, counts)
			d.compute(top)
			d.show(counting(graph.Window{Column: graph.WindowStart, Size: time.Hour}), top)
			groups := d.step(graph.Aggregate{By: []string{"k", "f"}, Window: &graph.Window{Column: "t", Size: time.Hour}}, tied(d))
			d.show(graph.Sort{Order: []string{"f DESC"}, Limit: 2, Per: []string{"k", graph.WindowEnd}}, groups)
			d.show(graph.Sort{Order: []string{"k DESC"}, Limit: 3, Per: []string{graph.WindowEnd, "f"}}, groups)
		}),
		rowsCase("time/in-order", func(d *draft) {
			d.show(graph.Sort{Order: []string{"t"}}, events(d, "in"))
			d.show(graph.Sort{Order: []string{"t", "f DESC"}}, tied(d))
		}),
		rowsCase("time/another-job", func(d *draft) {
			first := d.Add("first", outputAt("first"), events(d, "in"))
			d.spec.Groups["before"] = []string{first}
			d.show(counting(graph.Window{Column: "t", Size: time.Minute}), first)
		}),
		rowsCase("time/static-table", func(d *draft) {
			in := events(d, "in")
			flags := d.input("flags", graph.Input{Schema: d.schema("k string; flag bool"), Static: d.stream()}, []string{"a|false", "a|true", "a|true", "b|false"})
			for _, t := range []graph.JoinType{graph.SemiJoin, graph.AntiJoin} {
				d.show(graph.Join{Type: t, On: [][2]string{{"k", "k"}, {"flag", "flag"}}}, d.step(graph.Select{Columns: []string{"k", "TRUE AS flag"}}, in), flags)
			}
			names := d.input("names", graph.Input{Schema: d.schema("k string; name string"), Static: d.stream()}, []string{"a|first", "a|again", "~|nobody", "c|unused"})
			for _, t := range []graph.JoinType{graph.InnerJoin, graph.LeftJoin, graph.SemiJoin, graph.AntiJoin} {
				joined := d.step(graph.Join{Type: t, On: [][2]string{{"k", "k"}}}, in, names)
				d.compute(joined)
				d.show(counting(graph.Window{Column: "t", Size: time.Hour}), joined)
			}
		}),
	}
}
