package sqlgen

import (
	"fmt"

	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// flinkCall is a call of an aggregate, with the SQL of its arguments.
type flinkCall struct {
	*flink
	operator.Call
	args []string
	// operand has a value computed for each row before the rows are grouped, and returns its column.
	operand func(sql string) string
}

// flinkAggregates has each of the catalogue's.
var flinkAggregates = map[string]func(c flinkCall) string{
	"count":                 flinkCall.count,
	"approx_count_distinct": func(c flinkCall) string { return "COUNT(DISTINCT " + c.keyed() + ")" },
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
	"var_pop":               flinkCall.lacking,
	"stddev_pop":            flinkCall.lacking,
	"quantile_cont":         flinkCall.lacking,
	"string_agg":            flinkCall.lacking,
}

func (c flinkCall) lacking() string { return c.refuse("compute %s", c.Func) }

func (c flinkCall) keyed() string { return c.operand(c.key(c.args[0], c.Args[0].Type)) }

func (c flinkCall) distinct() string {
	if c.Distinct {
		return "DISTINCT "
	}
	return ""
}

func (c flinkCall) count() string {
	if len(c.args) == 0 {
		return "COUNT(*)"
	}
	return "COUNT(" + c.distinct() + c.keyed() + ")"
}

// total is wide, so that only the result can overflow.
func (c flinkCall) total() string {
	return "SUM(" + c.distinct() + c.operand("CAST("+c.args[0]+" AS DECIMAL(38, 0))") + ")"
}

func (c flinkCall) sum() string {
	switch {
	case c.Type.Exact():
		return c.call("total", c.total(), c.Type.Precision())
	case c.Distinct:
		return "SUM(DISTINCT " + c.operand(unkey(c.key(c.args[0], c.Type), c.Type)) + ")"
	}
	return "sum(" + c.operand(c.args[0]) + ")"
}

func (c flinkCall) mean() string {
	if t := c.Args[0].Type; t.Exact() {
		return fmt.Sprintf("pipeplan_mean(%s, %d, COUNT(%s))", c.total(), t.Scale(), c.operand(c.args[0]))
	}
	return "avg(" + c.operand(c.args[0]) + ")"
}

func (c flinkCall) extreme() string { return unkey(c.Func+"("+c.keyed()+")", c.Type) }

// argMax writes min_by or max_by as the least or the greatest of pairs. The text for NULL is one that loses.
func (c flinkCall) argMax(extreme, null string) string {
	pair := c.sortable(c.args[1], c.Args[1].Type) + " || '.' || " + c.sortableOr(c.args[0], c.Type, null)
	switch best := extreme + "(" + c.operand(pair) + ")"; c.Type.Kind() {
	case value.String:
		return "pipeplan_second_text(" + best + ")"
	case value.Bool:
		return "(pipeplan_second_number(" + best + ") <> 0)"
	default:
		return unkey("pipeplan_second_number("+best+")", c.Type)
	}
}

func (c flinkCall) correlation() string {
	pair := c.sortable(c.args[0], c.Type) + " || '.=' || " + c.sortable(c.args[1], c.Type)
	return "pipeplan_correlation(ARRAY_AGG(" + c.operand(pair) + "))"
}

// statistic is one that the entry point computes from all the values.
func (c flinkCall) statistic() string {
	return c.call("statistic", "'"+c.Func+"'", "ARRAY_AGG("+c.operand(c.args[0])+")", c.literal(c.Constant, c.Type))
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
