package sqlgen

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func (g *spark) aggregate(step plan.Step) string {
	op, gives, in := step.Op.(graph.Aggregate), step.Schema, g.parent(0)
	from, groups := in.view, g.keys(in, op.By)
	grouped, values := &layer{prefix: "g"}, map[string]string{}
	for i, name := range op.By {
		values[name] = grouped.add(groups[i])
	}
	if w := op.Window; w != nil {
		from = g.panes(*w, in, groups)
		groups = append(groups, "pane")
		values[graph.WindowStart] = grouped.add("min(opens)")
		values[graph.WindowEnd] = grouped.add("max(closes)")
	}
	rows := summarized{before: &layer{prefix: "a"}, results: grouped, origin: "min(%s) OVER (" + clause("PARTITION BY", groups) + ")"}
	for _, call := range g.calls(op, gives) {
		c := sparkCall{spark: g, Aggregate: call.Aggregate, args: g.expressions(call.Args, in), rows: rows}
		if op.Phase == graph.Partial {
			values[call.Name] = c.stateText()
		} else {
			values[call.Name] = c.result()
		}
	}
	if len(grouped.values) == 0 {
		grouped.add("count(*)") // Without an aggregate, no keys would mean no grouping.
	}
	query := "SELECT " + list(grouped.named()) + " FROM " + rows.before.beside(from) + clause("GROUP BY", groups)
	return selectList(each(gives.Names(), func(name string) string { return values[name] })) + " FROM (" + query + ")"
}

// layer is the values that one SELECT computes for those around it.
type layer struct {
	prefix string
	values []string
}

// add returns the name of a value.
func (l *layer) add(sql string) string {
	if !slices.Contains(l.values, sql) {
		l.values = append(l.values, sql)
	}
	return l.prefix + strconv.Itoa(slices.Index(l.values, sql))
}

func (l *layer) named() []string {
	return each(l.values, func(sql string) string { return sql + " AS " + l.add(sql) })
}

// beside returns some rows, each followed by the values.
func (l *layer) beside(from string) string {
	if len(l.values) == 0 {
		return from
	}
	return "(SELECT *, " + list(l.named()) + " FROM " + from + ")"
}

// panes gives each row once for each of its windows, with the columns pane, opens and closes.
func (g *spark) panes(w graph.Window, in relation, keys []string) string {
	g.checkZone(w.Zone)
	t := fmt.Sprintf("coalesce(%s, %s)", in.column(w.Column), g.raise("a row has no time for its window"))
	if gap := w.Gap.Microseconds(); gap > 0 {
		over := "OVER (" + clause("PARTITION BY", keys) + " ORDER BY opens)"
		timed := fmt.Sprintf("SELECT *, %s AS opens, %s AS closes FROM %s", t, g.instant(fmt.Sprintf("(unix_micros(%s) + %dL)", t, gap)), in.view)
		marked := fmt.Sprintf("SELECT *, IF(opens < lag(closes) %s, 0, 1) AS fresh FROM (%s)", over, timed)
		return fmt.Sprintf("(SELECT *, sum(fresh) %s AS pane FROM (%s))", over, marked)
	}
	if w.Unit != "" {
		return g.calendarPanes(w, t, in)
	}
	size, slide := w.Size.Microseconds(), cmp.Or(w.Slide, w.Size).Microseconds()
	starts := "clock - pmod(clock, " + fmt.Sprint(slide) + "L)"
	if size != slide {
		starts = fmt.Sprintf("explode(filter(sequence(%[1]s, %[1]s - %[2]dL, -%[3]dL), s -> s + %[2]dL > clock))", starts, size, slide)
	}
	return fmt.Sprintf("(SELECT *, %s AS opens, %s AS closes FROM (SELECT *, %s AS pane FROM (SELECT *, unix_micros(%s) AS clock FROM %s)))",
		g.dawn("pane", w.Zone), g.dawn(fmt.Sprintf("(pane + %dL)", size), w.Zone), starts, clock(t, w.Zone), in.view)
}

// calendarPanes takes the unit in which the clocks are, or the one beside that where they have just changed.
func (g *spark) calendarPanes(w graph.Window, t string, in relation) string {
	var unit, pane string
	var start func(units int) string // of the pane, or of one so many later
	if length, short := clockUnits[w.Unit]; short {
		startIn := func(utc string) string {
			return fmt.Sprintf("(%s + pmod(-unix_micros(%s), %dL))", utc, clock("timestamp_micros("+utc+")", w.Zone), length)
		}
		unit = fmt.Sprintf("unix_micros(%[1]s) - pmod(unix_micros(%[1]s), %dL)", t, length)
		pane = fmt.Sprintf("IF(%s > unix_micros(t), unit - %dL, unit)", startIn("unit"), length)
		start = func(units int) string { return g.instant(startIn(fmt.Sprintf("(pane + %dL)", int64(units)*length))) }
	} else {
		unit = fmt.Sprintf("date_trunc(%s, %s)", sparkText(w.Unit), clock(t, w.Zone))
		next := addUnits(w.Unit, "1", "unit")
		pane = fmt.Sprintf("IF(%s <= t, %s, unit)", g.dawn("unix_micros("+next+")", w.Zone), next)
		start = func(units int) string {
			return g.dawn("unix_micros("+addUnits(w.Unit, strconv.Itoa(units), "pane")+")", w.Zone)
		}
	}
	timed := fmt.Sprintf("SELECT *, %s AS t, %s AS unit FROM %s", t, unit, in.view)
	return fmt.Sprintf("(SELECT *, %s AS opens, %s AS closes FROM (SELECT *, %s AS pane FROM (%s)))", start(0), start(1), pane, timed)
}
