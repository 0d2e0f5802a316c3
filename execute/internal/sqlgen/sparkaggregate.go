package sqlgen

import (
	"cmp"
	"fmt"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/plan"
)

func (g *spark) aggregate(step plan.Step) string {
	op, gives, in := step.Op.(graph.Aggregate), step.Schema, g.parent(0)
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
	calls := map[string]sparkCall{}
	for _, call := range g.calls(op, gives) {
		calls[call.Name] = sparkCall{spark: g, Call: call, args: g.expressions(call.Args, in), rows: rows}
	}
	var grouped, finished []string // what each group gives, and what is then made of that
	give := func(sql string) string {
		grouped = append(grouped, sql)
		return column(len(grouped) - 1)
	}
	for _, name := range gives.Names() {
		switch call, isCall := calls[name]; {
		case !isCall:
			finished = append(finished, give(values[name]))
		case op.Phase == graph.Partial:
			finished = append(finished, call.stateText(each(call.stateFields(), give)))
		default:
			finished = append(finished, give(call.result()))
		}
	}
	if len(rows.values) > 1 {
		from = "(SELECT " + list(rows.values) + " FROM " + from + ")"
	}
	if len(grouped) == 0 {
		give("count(*) > 0") // Without an aggregate, no keys would mean no grouping.
	}
	query := selectList(grouped) + " FROM " + from + clause("GROUP BY", groups)
	if op.Phase == graph.Partial {
		return selectList(finished) + " FROM (" + query + ")"
	}
	return query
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

// sparkCall is a call of an aggregate, with the SQL of its arguments.
type sparkCall struct {
	*spark
	operator.Call
	args []string
	rows *arguments
}

// sparkAggregates has each of the catalogue's.
var sparkAggregates = map[string]func(c sparkCall) string{
	"count":                 sparkCall.count,
	"approx_count_distinct": func(c sparkCall) string { return "count(DISTINCT " + c.keyed(0) + ")" },
	"sum":                   sparkCall.sum,
	"avg":                   sparkCall.mean,
	"min":                   sparkCall.same,
	"max":                   sparkCall.same,
	"min_by":                func(c sparkCall) string { return c.leastBy() + ".v" },
	"max_by":                func(c sparkCall) string { return c.greatestBy() + ".v" },
	"var_samp":              sparkCall.moment,
	"stddev_samp":           sparkCall.moment,
	"corr":                  sparkCall.correlation,
	"median":                func(c sparkCall) string { return "median(" + c.keyed(0) + ")" },
	"approx_quantile":       sparkCall.quantile,
}

func (c sparkCall) result() string {
	if write, ok := lookup(&c.generator, sparkAggregates, c.Func); ok {
		return write(c)
	}
	return "NULL"
}

// leastBy returns a struct of the least second argument, k, and the first that goes with it, v.
func (c sparkCall) leastBy() string {
	return fmt.Sprintf("min(IF(%[2]s IS NULL, NULL, named_struct('k', %[2]s, 'n', %[1]s IS NULL, 'v', %[1]s)))", c.args[0], c.keyed(1))
}

func (c sparkCall) greatestBy() string {
	return fmt.Sprintf("max(IF(%[2]s IS NULL, NULL, named_struct('k', %[2]s, 'v', %[1]s)))", c.args[0], c.keyed(1))
}

func (c sparkCall) keyed(i int) string { return c.key(c.args[i], c.Args[i].Type) }

// operand returns the first argument, and what goes before it.
func (c sparkCall) operand() (distinct, x string) {
	if c.Distinct {
		return "DISTINCT ", c.keyed(0)
	}
	return "", c.args[0]
}

// same writes a call of Spark's function of the same name.
func (c sparkCall) same() string {
	distinct, x := c.operand()
	return c.Func + "(" + distinct + x + ")"
}

func (c sparkCall) count() string {
	if len(c.args) == 0 {
		return "count(*)"
	}
	return c.same()
}

// total has room for two billion of the greatest values in a group, so that only the result can overflow.
func (c sparkCall) total() string {
	distinct, x := c.operand()
	switch {
	case c.Args[0].Type.Kind() == value.Decimal: // Spark adds ten digits.
		return "sum(" + distinct + x + ")"
	case c.Distinct:
		return "sum(DISTINCT CAST(" + x + " AS DECIMAL(19, 0)))"
	}
	// Two sums of halves are much faster than one of wide decimals.
	return fmt.Sprintf("(CAST(sum(%[1]s DIV %[2]dL) AS DECIMAL(19, 0)) * %[2]dBD + sum(%[1]s %% %[2]dL))", x, int64(1)<<32)
}

func (c sparkCall) sum() string {
	if !c.Type.Exact() {
		return c.same()
	}
	return c.sure("overflow", "TRY_CAST("+c.total()+" AS "+sparkType(c.Type)+")", c.total())
}

func (c sparkCall) mean() string {
	if !c.Args[0].Type.Exact() {
		return c.same()
	}
	return "try_divide(CAST(" + c.total() + " AS DOUBLE), count(" + c.args[0] + "))"
}

func (c sparkCall) moment() string { return c.Func + "(" + c.rows.centred(c.args[0]) + ")" }

// paired returns the two arguments, each NULL where the other is.
func (c sparkCall) paired() (x, y string) {
	const unlessNull = "IF(%s IS NULL, NULL, %s)"
	return fmt.Sprintf(unlessNull, c.args[1], c.args[0]), fmt.Sprintf(unlessNull, c.args[0], c.args[1])
}

func (c sparkCall) correlation() string {
	x, y := c.paired()
	a, b := c.rows.centred(x), c.rows.centred(y)
	return fmt.Sprintf("try_divide(covar_samp(%[1]s, %[2]s), stddev_samp(%[1]s) * stddev_samp(%[2]s))", a, b)
}

// quantile is exact. Spark's own bounds the error in the rank, and ours that in the value.
func (c sparkCall) quantile() string {
	x := c.args[0]
	finite := fmt.Sprintf("IF(NOT %s, %s, %s)", isFinite(x), c.raise("a quantile of a number that is not finite"), x)
	return fmt.Sprintf("get(sort_array(collect_list(%s)), CAST(%s * (count(%s) - 1) AS INT))", finite, c.literal(c.Constant, c.Type), x)
}
