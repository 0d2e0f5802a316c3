package sqlgen

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// top keeps the first rows of each window. They all have one rowtime, so Flink ranks them in a window of one tick.
func (g *flink) top(op graph.Sort, step plan.Step) string {
	in := g.parent(0)
	g.offset(0, graph.WindowEnd)
	groups := append([]string{"window_start", "window_end"}, slices.Compact(slices.Sorted(slices.Values(g.keys(in, op.Per))))...)
	return fmt.Sprintf("%s%s FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s) AS n FROM TABLE(TUMBLE(TABLE %s, DESCRIPTOR(rt), %s))) WHERE n <= %d",
		selectList(in.columns(step.Schema.Names())), g.inherit(step, step.From, "window_time"), list(groups), list(g.order(op, in)), in.view, g.interval(1), op.Limit)
}

// outputOrder returns the clause that writes an output in the order of its sort, or of the time by which another job reads it.
func (g *flink) outputOrder(step plan.Step) string {
	sort, sorted := logic.OutputOrder(g.job.Steps[step.From[0]].Op, step.Dataset.OrderedBy)
	if !sorted {
		return ""
	}
	first, _ := expr.ParseOrder(sort.Order[0]) // If it is wrong, order says so.
	g.offset(0, first.Column)
	return clause("ORDER BY", append([]string{"rt"}, g.order(sort, relation{schema: step.Schema})...))
}
