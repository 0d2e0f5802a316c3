package sqlgen

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

func (g *spark) aggregate(op graph.Aggregate, gives graph.Schema) string {
	in := g.parent(0)
	from, groups, values := in.view, g.keys(in, op.By), map[string]string{}
	for i, name := range op.By {
		values[name] = groups[i]
	}
	if w := op.Window; w != nil {
		from = g.panes(*w, in, groups)
		groups = append(groups, "pane")
		values[graph.WindowStart], values[graph.WindowEnd] = "min(opens)", "max(closes)"
	}
	rows := &arguments{group: clause("PARTITION BY", groups), values: []string{"*"}}
	for _, call := range g.calls(op, gives) {
		values[call.Name] = g.summary(call, g.expressions(call.Args, in), rows)
	}
	if len(rows.values) > 1 {
		from = "(SELECT " + list(rows.values) + " FROM " + from + ")"
	}
	selected := each(gives.Names(), func(name string) string { return values[name] })
	if len(selected) == 0 {
		selected = []string{"count(*) > 0"} // Without an aggregate, no keys would mean no grouping.
	}
	return selectList(selected) + " FROM " + from + clause("GROUP BY", groups)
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
	size, slide := w.Size.Microseconds(), cmp.Or(w.Slide, w.Size).Microseconds()
	starts := "clock - pmod(clock, " + fmt.Sprint(slide) + "L)"
	if size != slide {
		starts = fmt.Sprintf("explode(filter(sequence(%[1]s, %[1]s - %[2]dL, -%[3]dL), s -> s + %[2]dL > clock))", starts, size, slide)
	}
	return fmt.Sprintf("(SELECT *, %s AS opens, %s AS closes FROM (SELECT *, %s AS pane FROM (SELECT *, unix_micros(%s) AS clock FROM %s)))",
		g.dawn("pane", w.Zone), g.dawn(fmt.Sprintf("(pane + %dL)", size), w.Zone), starts, clock(t, w.Zone), in.view)
}

// arguments are what is computed for each row before the rows are grouped.
type arguments struct {
	group  string
	values []string
}

// centred adds x less the least in its group. Spark's moments lose their digits far from zero.
func (a *arguments) centred(x string) string {
	name := fmt.Sprintf("a%d", len(a.values))
	a.values = append(a.values, fmt.Sprintf("%[1]s - min(%[1]s) OVER (%s) AS %s", x, a.group, name))
	return name
}

func (g *spark) summary(call logic.Call, args []string, rows *arguments) string {
	if len(args) == 0 {
		return "count(*)"
	}
	x, t, distinct := args[0], call.Args[0].Type, ""
	if call.Distinct || call.Func == "approx_count_distinct" {
		x, distinct = g.key(x, t), "DISTINCT "
	}
	// Wide, so that only the total can overflow.
	total := fmt.Sprintf("sum(%sCAST(%s AS DECIMAL(38, %d)))", distinct, x, t.Scale())
	switch name := call.Func; {
	case name == "count", name == "approx_count_distinct":
		return "count(" + distinct + x + ")"
	case name == "sum" && t.Exact():
		return g.sure("overflow", "TRY_CAST("+total+" AS "+sparkType(call.Type)+")", total)
	case name == "avg" && t.Exact():
		return "try_divide(CAST(" + total + " AS DOUBLE), count(" + x + "))"
	case name == "min_by":
		return fmt.Sprintf("min(IF(%[2]s IS NULL, NULL, named_struct('k', %[2]s, 'n', %[1]s IS NULL, 'v', %[1]s))).v", x, g.key(args[1], call.Args[1].Type))
	case name == "max_by":
		return fmt.Sprintf("max(IF(%[2]s IS NULL, NULL, named_struct('k', %[2]s, 'v', %[1]s))).v", x, g.key(args[1], call.Args[1].Type))
	case name == "var_samp", name == "stddev_samp":
		return name + "(" + rows.centred(x) + ")"
	case name == "corr":
		a := rows.centred(fmt.Sprintf("IF(%s IS NULL, NULL, %s)", args[1], x))
		b := rows.centred(fmt.Sprintf("IF(%s IS NULL, NULL, %s)", x, args[1]))
		return fmt.Sprintf("try_divide(covar_samp(%[1]s, %[2]s), stddev_samp(%[1]s) * stddev_samp(%[2]s))", a, b)
	case name == "approx_quantile": // Spark's own bounds the error in the rank, and ours that in the value.
		finite := fmt.Sprintf("IF(NOT %s, %s, %s)", isFinite(x), g.raise("a quantile of a number that is not finite"), x)
		return fmt.Sprintf("get(sort_array(collect_list(%s)), CAST(%s * (count(%s) - 1) AS INT))",
			finite, g.literal(call.Constant, t), x)
	case name == "median":
		return "median(" + g.key(x, t) + ")"
	case slices.Contains([]string{"sum", "avg", "min", "max"}, name):
		return name + "(" + distinct + x + ")"
	}
	return g.refuse("compute %s", call.Func)
}
