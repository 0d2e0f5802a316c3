package sqlgen

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// sort keeps the first rows of each window. They all have one rowtime, so Flink ranks them in a window of one tick.
func (g *flink) sort(step plan.Step) string {
	op, in := step.Op.(graph.Sort), g.parent(0)
	if op.Limit == 0 { // Only an output shows an order, and it sorts for itself.
		return g.copied(step)
	}
	g.offset(0, graph.WindowEnd)
	groups := append([]string{"window_start", "window_end"}, slices.Compact(slices.Sorted(slices.Values(g.keys(in, op.Per))))...)
	ranked := fmt.Sprintf("SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s) AS n FROM TABLE(TUMBLE(TABLE %s, DESCRIPTOR(rt), %s))",
		list(groups), list(g.order(g.op().Parsed().Order, in)), in.view, g.interval(1))
	values := selectList(in.columns(step.Schema.Names())) + g.inherit(step, step.From, "window_time")
	return fmt.Sprintf("%s FROM (%s) WHERE n <= %d", values, ranked, op.Limit)
}

// orderBy returns the clause that writes an output in the order of its sort, or of the time by which another job reads it.
func (g *flink) orderBy(step plan.Step) string {
	terms := g.outputOrder(step)
	if terms == nil {
		return ""
	}
	g.offset(0, terms[0].Column)
	return clause("ORDER BY", append([]string{"rt"}, g.order(terms, relation{schema: step.Schema})...))
}
