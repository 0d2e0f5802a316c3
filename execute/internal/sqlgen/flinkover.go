package sqlgen

import (
	"fmt"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// over adds a view of the rows with their keys and arguments, and returns the query that gives each row its aggregates.
//
// Flink holds a row until the watermark passes it, and its frame of a range has all the rows that tie. It takes
// tied rows in the order of their arrival, and cannot start afresh after a gap, so nothing else would be right.
func (g *flink) over(step plan.Step) string {
	op, in := step.Op.(graph.Over), g.parent(0)
	if op.Frame == nil || op.Frame.Span == 0 {
		return g.refuse("compute an over whose frame is not a span")
	}
	if op.Gap > 0 && op.Gap < op.Frame.Span { // No frame reaches over a longer one.
		return g.refuse("compute an over whose gap is shorter than its span")
	}
	calls, err := g.op().Parsed().WindowCalls(g.scope(in), func(name string) bool { return step.Schema.Index(name) >= 0 })
	if err != nil {
		return g.fail(err)
	}
	g.offset(0, g.op().Parsed().Order[0].Column)

	var rows operands
	keys := each(g.keys(in, op.Per), rows.add)
	frame := fmt.Sprintf(" OVER (%s ORDER BY rt RANGE BETWEEN %s PRECEDING AND CURRENT ROW)",
		clause("PARTITION BY", keys), g.interval(g.script.Clock.ticks(op.Frame.Span)))
	values := make([]string, len(step.Schema))
	for i, c := range step.Schema {
		if in.schema.Index(c.Name) >= 0 {
			values[i] = rows.add(in.column(c.Name))
		}
	}
	for _, call := range calls {
		if call.Aggregate == nil {
			return g.refuse("compute %s", call.Func)
		}
		values[step.Schema.Index(call.Name)] = g.summarize(call.Aggregate, &rows, frame)
	}
	// The guard keeps the planner from merging this with an over before it, and then refusing their two frames.
	g.add("CREATE TEMPORARY VIEW rows_%s AS %s, rt FROM %s WHERE %s", view(g.s), selectList(rows), in.view, g.guard("TRUE"))
	return selectList(values) + g.inherit(step, step.From, "rt") + " FROM rows_" + view(g.s)
}
