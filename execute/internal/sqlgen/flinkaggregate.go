package sqlgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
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
func (g *flink) aggregate(op graph.Aggregate, gives graph.Schema) string {
	in, values := g.parent(0), map[string]string{}
	if op.Window == nil {
		return g.refuse("aggregate without a window")
	}
	var rows []string
	operand := func(sql string) string {
		if !slices.Contains(rows, sql) {
			rows = append(rows, sql)
		}
		return column(slices.Index(rows, sql))
	}
	w, keys := *op.Window, each(g.keys(in, op.By), operand)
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
	distinctSum := false
	for _, call := range g.calls(op, gives) {
		values[call.Name], distinctSum = g.summary(call, g.expressions(call.Args, in), operand), distinctSum || call.Distinct && call.Func == "sum"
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
		windows = g.grid(w, offset, each(rows, operand), distinctSum)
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

// grid aligns windows to the rowtime that stands for 1970.
//
// Flink's aggregate of slices loses rows in windows with an offset (FLINK-36664), refuses a slide that does
// not divide the size, and cannot merge a distinct sum. For those, a view first gives each row its windows,
// whose last tick becomes its rowtime. The rows of each tick are then grouped in the older syntax,
// since the planner fails on a window function that reads another.
func (g *flink) grid(w graph.Window, offset int64, columns []string, distinctSum bool) flinkWindows {
	size, slide := g.script.Clock.ticks(w.Size), max(g.script.Clock.ticks(cmp.Or(w.Slide, w.Size)), 1)
	if w.Zone != "" && w.Zone != "UTC" {
		g.refuse("count the days of a zone")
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

// sortable returns text that orders as a value does, for the entry point's pairs.
func (g *flink) sortable(sql string, t value.Type) string {
	if t.Kind() == value.Bool {
		sql = "CAST(" + sql + " AS BIGINT)"
	}
	return "pipeplan_sortable(" + g.key(sql, t) + ")"
}

// sortableOr is '=' and that text, or else a character that stands for NULL.
func (g *flink) sortableOr(sql string, t value.Type, null string) string {
	return fmt.Sprintf("IFNULL('=' || %s, CAST('%s' AS STRING))", g.sortable(sql, t), null)
}

// argMax writes min_by or max_by as the least or the greatest of pairs, in which a NULL value loses.
func (g *flink) argMax(call logic.Call, args []string, operand func(string) string) string {
	t, extreme, null := call.Args[0].Type, "MIN", "z"
	if call.Func == "max_by" {
		extreme, null = "MAX", "!"
	}
	pair := g.sortable(args[1], call.Args[1].Type) + " || '.' || " + g.sortableOr(args[0], t, null)
	switch best := extreme + "(" + operand(pair) + ")"; t.Kind() {
	case value.String:
		return "pipeplan_second_text(" + best + ")"
	case value.Bool:
		return "(pipeplan_second_number(" + best + ") <> 0)"
	default:
		return unkey("pipeplan_second_number("+best+")", t)
	}
}

func (g *flink) summary(call logic.Call, args []string, operand func(string) string) string {
	if len(args) == 0 {
		return "COUNT(*)"
	}
	x, t, distinct := args[0], call.Args[0].Type, ""
	if call.Distinct || call.Func == "approx_count_distinct" {
		distinct = "DISTINCT "
	}
	// Wide, so that only the total can overflow.
	total := func() string { return "SUM(" + distinct + operand("CAST("+x+" AS DECIMAL(38, 0))") + ")" }
	switch name := call.Func; {
	case name == "count", name == "approx_count_distinct":
		return "COUNT(" + distinct + operand(g.key(x, t)) + ")"
	case name == "min", name == "max":
		return unkey(name+"("+operand(g.key(x, t))+")", t)
	case name == "sum" && t.Exact():
		return g.call("total", total(), call.Type.Precision())
	case name == "avg" && t.Exact():
		return fmt.Sprintf("pipeplan_mean(%s, %d, COUNT(%s))", total(), t.Scale(), operand(x))
	case name == "sum" && call.Distinct:
		return "SUM(DISTINCT " + operand(unkey(g.key(x, t), t)) + ")"
	case name == "sum", name == "avg":
		return name + "(" + operand(x) + ")"
	case name == "min_by", name == "max_by":
		return g.argMax(call, args, operand)
	case name == "corr":
		return "pipeplan_correlation(ARRAY_AGG(" + operand(g.sortable(x, t)+" || '.=' || "+g.sortable(args[1], t)) + "))"
	}
	return g.call("statistic", "'"+call.Func+"'", "ARRAY_AGG("+operand(x)+")", g.literal(call.Constant, t))
}
