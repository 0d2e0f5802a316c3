package sqlgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/plan"
)

// flinkWindows is how an aggregate's query groups its rows in time.
type flinkWindows struct {
	from    string
	groups  []string
	rowtime string // a window's last tick
}

func windowTable(call string) flinkWindows {
	return flinkWindows{"TABLE(" + call + ")", []string{"window_start", "window_end", "window_time"}, "window_time"}
}

// aggregate adds a view of the keys and the arguments, and returns the query that groups it.
func (g *flink) aggregate(step plan.Step) string {
	op, gives := step.Op.(graph.Aggregate), step.Schema
	in, values := g.parent(0), map[string]string{}
	if op.Window == nil {
		return g.refuse("aggregate without a window")
	}
	var rows operands
	operand := rows.add
	w, phase := g.sized(*op.Window)
	keys := each(g.keys(in, op.By), operand)
	for i, name := range op.By {
		values[name] = unkey(keys[i], in.typeOf(name))
	}
	if w.Gap > 0 && len(keys) > 1 { // Flink garbles a view that partitions sessions by several columns.
		var texts []string
		for i, name := range op.By {
			values[name] = unkey("MIN("+keys[i]+")", in.typeOf(name))
			texts = append(texts, g.sortableOr(in.column(name), in.typeOf(name), "!"))
		}
		keys = []string{operand(strings.Join(texts, " || "))}
	}
	if op.Phase == graph.Partial {
		g.refuse("make partial states")
	}
	distinctSum := false
	for _, call := range g.calls(op, gives) {
		values[call.Name] = g.summarize(call.Aggregate, &rows, "")
		distinctSum = distinctSum || call.Distinct && call.Func == "sum"
	}
	if w.Gap > 0 {
		t := operand(in.column(w.Column))
		values[graph.WindowStart], values[graph.WindowEnd] = "MIN("+t+")", g.shift("MAX("+t+")", w.Gap.Microseconds())
	}
	g.add("CREATE TEMPORARY VIEW rows_%s AS %s, rt FROM %s", view(g.s), selectList(rows), in.view)

	offset, clock := g.offset(0, w.Column), g.script.Clock
	var windows flinkWindows
	var times map[string]int64
	if w.Gap > 0 {
		windows, times = g.sessions(w, keys), map[string]int64{graph.WindowEnd: offset - 2}
	} else {
		windows = g.grid(w, offset+clock.ticks(phase), each(rows, operand), distinctSum)
		times = map[string]int64{graph.WindowEnd: offset - 1, graph.WindowStart: offset - 1 + clock.ticks(w.Size)}
		end := clock.micros(fmt.Sprintf("pipeplan_ticks(%s) - %d", windows.rowtime, offset-1))
		values[graph.WindowStart], values[graph.WindowEnd] = g.shift(end, -w.Size.Microseconds()), g.shift(end, 0)
	}
	rowtime := ""
	for name, offset := range times {
		if gives.Index(name) >= 0 {
			g.times[g.s][name], rowtime = offset, ", "+windows.rowtime+" AS rt"
		}
	}
	return fmt.Sprintf("%s%s FROM %s GROUP BY %s", selectList(each(gives.Names(), func(name string) string { return values[name] })),
		rowtime, windows.from, list(append(keys, windows.groups...)))
}

// sessions gives Flink a gap that is a tick less than ours, since it joins sessions that only touch.
// Rows are an even number of ticks apart, so none then touches a session that Flink may have closed.
func (g *flink) sessions(w graph.Window, key []string) flinkWindows {
	return windowTable(fmt.Sprintf("SESSION(TABLE rows_%s%s, DESCRIPTOR(rt), %s)", view(g.s), clause("PARTITION BY", key), g.interval(g.script.Clock.ticks(w.Gap)-1)))
}

// sized gives a window of the calendar its size, and returns how long after 1970 began one such window starts.
// Flink's windows all have one length, and a row's time cannot be changed on the way to them.
func (g *flink) sized(w graph.Window) (_ graph.Window, phase time.Duration) {
	if w.Unit == "" {
		return w, 0
	}
	sizes := map[string]time.Duration{
		"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": value.Day, "week": 7 * value.Day,
	}
	w.Size = sizes[w.Unit]
	if w.Size == 0 {
		g.refuse("make windows of the unit %q, which differ in length", w.Unit)
	}
	if w.Unit == "week" {
		phase = 4 * value.Day // The first Monday.
	}
	return w, phase
}

// grid aligns windows so that one starts at the rowtime offset.
//
// Flink's aggregate of slices loses rows in windows with an offset (FLINK-36664), refuses a slide that does
// not divide the size, and cannot merge a distinct sum. For those, a view first gives each row its windows,
// whose last tick becomes its rowtime. The rows of each tick are then grouped in the older syntax,
// since the planner fails on a window function that reads another.
func (g *flink) grid(w graph.Window, offset int64, columns []string, distinctSum bool) flinkWindows {
	size, slide := g.script.Clock.ticks(w.Size), max(g.script.Clock.ticks(cmp.Or(w.Slide, w.Size)), 1)
	if w.Zone != "" && w.Zone != "UTC" {
		g.refuse("count the %ss of a zone", cmp.Or(w.Unit, "day"))
	}
	function, spans := "TUMBLE", []int64{size, offset % slide}
	if size != slide {
		function, spans = "HOP", slices.Insert(spans, 0, slide)
	}
	windows := windowTable(fmt.Sprintf("%s(TABLE rows_%s, DESCRIPTOR(rt), %s)", function, view(g.s), list(each(spans, g.interval))))
	if offset%slide == 0 && size%slide == 0 && (size == slide || !distinctSum) {
		return windows
	}
	g.add("CREATE TEMPORARY VIEW assigned_%s AS %s, window_time AS ends FROM %s", view(g.s), selectList(columns), windows.from)
	ticks := "(ends, " + g.interval(1) + ")"
	return flinkWindows{"assigned_" + view(g.s), []string{"TUMBLE" + ticks}, "TUMBLE_ROWTIME" + ticks}
}
