package sqlgen

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/logic"
	"github.com/pipeplan/pipeplan/internal/value"
)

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
	keys := each(g.keys(in, op.By), operand)
	for i, name := range op.By {
		values[name] = unkey(keys[i], in.typeOf(name))
	}
	for _, call := range g.calls(op, gives) {
		if w := op.Window; call.Distinct && call.Func == "sum" && cmp.Or(w.Slide, w.Size) != w.Size {
			g.refuse("sum distinct values in a sliding window")
		}
		values[call.Name] = g.summary(call, g.expressions(call.Args, in), operand)
	}
	w, table := *op.Window, "TABLE rows_"+view(g.s)
	offset, tick := g.offset(0, w.Column), g.script.Clock.tick
	times := map[string]int64{graph.WindowEnd: offset - 1}
	var windows, having string
	if gap := w.Gap.Microseconds(); gap > 0 {
		if gap == 1 {
			g.refuse("make sessions with a gap of a microsecond")
		}
		if len(keys) > 0 {
			table += " PARTITION BY (" + list(keys) + ")"
		}
		// Flink joins sessions that only touch, so its gap is a tick less than ours.
		windows = fmt.Sprintf("SESSION(%s, DESCRIPTOR(rt), %s)", table, g.interval(gap-1))
		t := operand(in.column(w.Column))
		values[graph.WindowStart], values[graph.WindowEnd] = "MIN("+t+")", g.shift("MAX("+t+")", gap)
		times[graph.WindowEnd]--
	} else {
		windows, having = g.grid(w, table, offset)
		for _, name := range []string{graph.WindowStart, graph.WindowEnd} {
			values[name] = g.shift(fmt.Sprintf("(pipeplan_ticks(%s) - %d) * %d", name, offset, tick), 0)
		}
		times[graph.WindowStart] = offset - 1 + w.Size.Microseconds()/tick
	}
	g.add("CREATE TEMPORARY VIEW rows_%s AS %s, rt FROM %s", view(g.s), selectList(rows), in.view)
	rowtime := ""
	for name, offset := range times {
		if gives.Index(name) >= 0 {
			g.times[g.s][name], rowtime = offset, ", window_time AS rt"
		}
	}
	return fmt.Sprintf("%s%s FROM TABLE(%s) GROUP BY %s%s", selectList(each(gives.Names(), func(name string) string { return values[name] })),
		rowtime, windows, list(append(keys, "window_start", "window_end", "window_time")), having)
}

// grid aligns windows to the rowtime that stands for 1970. Flink's slide must divide the
// size, so where ours does not it is given a finer one, and having drops the windows between.
func (g *flink) grid(w graph.Window, table string, offset int64) (windows, having string) {
	const mostBetween = 60
	tick := g.script.Clock.tick
	size, slide := w.Size.Microseconds()/tick, cmp.Or(w.Slide, w.Size).Microseconds()/tick
	pane := value.GCD(size, slide)
	switch {
	case w.Zone != "" && w.Zone != "UTC":
		return g.refuse("count the days of a zone"), ""
	case pane == 0 || slide/pane > mostBetween:
		return g.refuse("slide a window by over %d times the largest span that divides both its size and its slide", mostBetween), ""
	case pane != slide:
		having = " HAVING " + g.guard(fmt.Sprintf("MOD(pipeplan_ticks(window_start) - %d, %s) = 0", offset, g.integer(slide)))
	}
	if size == pane {
		return fmt.Sprintf("TUMBLE(%s, DESCRIPTOR(rt), %s, %s)", table, g.interval(size), g.interval(offset%pane)), having
	}
	return fmt.Sprintf("HOP(%s, DESCRIPTOR(rt), %s, %s, %s)", table, g.interval(pane), g.interval(size), g.interval(offset%pane)), having
}

// sortable returns text that orders as a value does, for the entry point's pairs.
func (g *flink) sortable(sql string, t value.Type) string {
	if t.Kind() == value.Bool {
		sql = "CAST(" + sql + " AS BIGINT)"
	}
	return "pipeplan_sortable(" + g.key(sql, t) + ")"
}

// champion writes min_by or max_by as the least or the greatest of pairs, in which a NULL value loses.
func (g *flink) champion(call logic.Call, args []string, operand func(string) string) string {
	t, extreme, null := call.Args[0].Type, "MIN", "z"
	if call.Func == "max_by" {
		extreme, null = "MAX", "!"
	}
	pair := fmt.Sprintf("%s || '.' || IFNULL('=' || %s, CAST('%s' AS STRING))", g.sortable(args[1], call.Args[1].Type), g.sortable(args[0], t), null)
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
		return g.champion(call, args, operand)
	case name == "corr":
		return "pipeplan_correlation(ARRAY_AGG(" + operand(g.sortable(x, t)+" || '.=' || "+g.sortable(args[1], t)) + "))"
	}
	return g.call("statistic", "'"+call.Func+"'", "ARRAY_AGG("+operand(x)+")", g.literal(value.Scalar{Float: call.Quantile}, t))
}
