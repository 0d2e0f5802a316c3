package sqlgen

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// operands are the values that are computed for each row before the rows are aggregated.
type operands []string

// add returns the column of a value.
func (o *operands) add(sql string) string {
	if !slices.Contains(*o, sql) {
		*o = append(*o, sql)
	}
	return column(slices.Index(*o, sql))
}

// flinkCall is a call of an aggregate, with the SQL of its arguments.
type flinkCall struct {
	*flink
	*expr.Aggregate
	args []string
	rows *operands
	// frame is its OVER clause, or empty if it summarizes a group.
	frame string
}

// summarize writes a call of an aggregate on the parent's rows.
func (g *flink) summarize(call *expr.Aggregate, rows *operands, frame string) string {
	if call.Host {
		return g.refuse("call the host's aggregate %q", call.Func)
	}
	write, ok := lookup(&g.generator, flinkAggregates, call.Func)
	if !ok {
		return "NULL"
	}
	return write(flinkCall{flink: g, Aggregate: call, args: g.expressions(call.Args, g.parent(0)), rows: rows, frame: frame})
}

// flinkAggregates has each of the catalogue's.
var flinkAggregates = map[string]func(c flinkCall) string{
	"count":                 flinkCall.count,
	"approx_count_distinct": func(c flinkCall) string { return c.ofDistinct("COUNT", c.keyed()) },
	"sum":                   flinkCall.sum,
	"avg":                   flinkCall.mean,
	"min":                   flinkCall.extreme,
	"max":                   flinkCall.extreme,
	"min_by":                func(c flinkCall) string { return c.argMax("MIN", "z") },
	"max_by":                func(c flinkCall) string { return c.argMax("MAX", "!") },
	"corr":                  flinkCall.correlation,
	"var_samp":              flinkCall.statistic,
	"stddev_samp":           flinkCall.statistic,
	"median":                flinkCall.statistic,
	"approx_quantile":       flinkCall.statistic,
	"var_pop":               flinkCall.statistic,
	"stddev_pop":            flinkCall.statistic,
	"quantile_cont":         flinkCall.statistic,
	"string_agg":            flinkCall.listing,
}

// of applies one of Flink's aggregates to a value of each row.
func (c flinkCall) of(function, sql string) string {
	return function + "(" + c.rows.add(sql) + ")" + c.frame
}

// ofChosen is the same, but takes each value only once if the call is DISTINCT.
func (c flinkCall) ofChosen(function, sql string) string {
	if c.Distinct {
		return c.ofDistinct(function, sql)
	}
	return c.of(function, sql)
}

func (c flinkCall) ofDistinct(function, sql string) string {
	return function + "(DISTINCT " + c.rows.add(sql) + ")" + c.frame
}

func (c flinkCall) keyed() string { return c.key(c.args[0], c.Args[0].Type) }

func (c flinkCall) count() string {
	if len(c.args) == 0 {
		return "COUNT(*)" + c.frame
	}
	return c.ofChosen("COUNT", c.keyed())
}

// total has digits to spare, so that only the result can overflow.
func (c flinkCall) total() string { return c.ofChosen("SUM", "CAST("+c.args[0]+" AS DECIMAL(38, 0))") }

// wideTotal sums the high and the low digits apart, since Flink's sum starts again when it outgrows 38.
func (c flinkCall) wideTotal() string {
	return c.of("SUM", "pipeplan_wide_half("+c.args[0]+", 0)") + ", " + c.of("SUM", "pipeplan_wide_half("+c.args[0]+", 1)")
}

// sum adds a frame's floats afresh. Flink would subtract those that leave it, which loses digits and never undoes a NaN.
func (c flinkCall) sum() string {
	switch {
	case c.Type.Wide() && c.Distinct:
		return c.refuse("sum the distinct values of a wide decimal")
	case c.Type.Wide():
		return c.call("wide_total", c.wideTotal(), c.Type.Precision())
	case c.Type.Exact():
		return c.call("total", c.total(), c.Type.Precision())
	case c.frame != "" && c.Distinct:
		return c.ofAll("sum_distinct")
	case c.frame != "":
		return c.statistic()
	case c.Distinct:
		return c.ofDistinct("SUM", unkey(c.keyed(), c.Type))
	}
	return c.of("sum", c.args[0])
}

func (c flinkCall) mean() string {
	switch t := c.Args[0].Type; {
	case t.Wide():
		return fmt.Sprintf("pipeplan_wide_mean(%s, %d, %s)", c.wideTotal(), t.Scale(), c.of("COUNT", c.args[0]))
	case t.Exact():
		return fmt.Sprintf("pipeplan_mean(%s, %d, %s)", c.total(), t.Scale(), c.of("COUNT", c.args[0]))
	case c.frame != "":
		return c.statistic()
	}
	return c.of("avg", c.args[0])
}

func (c flinkCall) extreme() string { return unkey(c.of(c.Func, c.keyed()), c.Type) }

// argMax writes min_by or max_by as the least or the greatest of pairs. The text for NULL is one that loses.
func (c flinkCall) argMax(extreme, null string) string {
	pair := c.sortable(c.args[1], c.Args[1].Type) + " || '.' || " + c.sortableOr(c.args[0], c.Type, null)
	switch best := c.of(extreme, pair); {
	case c.Type.Layout() == value.Texts:
		return "pipeplan_second_text(" + best + ")"
	case c.Type.Kind() == value.Bool:
		return "(pipeplan_second_number(" + best + ") <> 0)"
	default:
		return unkey("pipeplan_second_number("+best+")", c.Type)
	}
}

func (c flinkCall) correlation() string {
	pair := c.sortable(c.args[0], c.Type) + " || '.=' || " + c.sortable(c.args[1], c.Type)
	return "pipeplan_correlation(" + c.of("ARRAY_AGG", pair) + ")"
}

func (c flinkCall) statistic() string { return c.ofAll(c.Func) }

// ofAll is a statistic that the entry point computes from all the values.
func (c flinkCall) ofAll(name string) string {
	return c.call("statistic", "'"+name+"'", c.of("ARRAY_AGG", c.args[0]), c.literal(c.Constant, c.Type))
}

func (c flinkCall) listing() string {
	if !utf8.ValidString(c.Constant.Text) {
		return c.refuse("hold text that is not UTF-8")
	}
	return fmt.Sprintf("pipeplan_listing(%s, %s, %t)", c.of("ARRAY_AGG", c.args[0]), c.literal(c.Constant, c.Type), c.Distinct)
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
