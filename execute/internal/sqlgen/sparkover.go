package sqlgen

import (
	"fmt"
	"math"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/plan"
)

func (g *spark) over(step plan.Step) string {
	op, in, terms := step.Op.(graph.Over), g.parent(0), g.op().Parsed().Order
	calls, err := g.op().Parsed().WindowCalls(g.scope(in), func(name string) bool { return step.Schema.Index(name) >= 0 })
	if err != nil {
		return g.fail(err)
	}
	from, groups := in.view, g.keys(in, op.Per)
	if op.Gap > 0 {
		from = sessions(from, groups, in.column(terms[0].Column), op.Gap.Microseconds())
		groups = append(groups, "run")
	}
	over := func(order []string, frame string) string {
		return " OVER (" + clause("PARTITION BY", groups) + clause("ORDER BY", order) + frame + ")"
	}
	withTies, withoutTies := g.orderBy(terms, in), g.order(terms, in)

	rows := summarized{before: &layer{prefix: "a"}, results: &layer{prefix: "w"}}
	switch {
	case op.Frame == nil:
		rows.over = over(withTies, "")
		rows.origin = "first(%s, true)" + rows.over
	case op.Frame.Rows > 0:
		rows.over = over(withoutTies, fmt.Sprintf(" ROWS %d PRECEDING", min(op.Frame.Rows, math.MaxInt32)))
	default:
		time := "unix_micros(" + in.column(terms[0].Column) + ")"
		rows.over = over([]string{time}, fmt.Sprintf(" RANGE %dL PRECEDING", op.Frame.Span.Microseconds()))
	}

	values := map[string]string{}
	for _, name := range in.schema.Names() {
		values[name] = in.column(name)
	}
	for _, call := range calls {
		args := g.expressions(call.Args, in)
		switch {
		case call.Aggregate != nil && call.Aggregate.Host:
			g.refuse("call the host's aggregate %q", call.Func)
		case call.Aggregate != nil:
			values[call.Name] = sparkCall{spark: g, Aggregate: call.Aggregate, args: args, rows: rows}.result()
		case call.Func == expr.Lag, call.Func == expr.Lead:
			values[call.Name] = rows.results.add(fmt.Sprintf("%s(%s, %d)%s", call.Func, args[0], call.Offset, over(withoutTies, "")))
		case call.Func == expr.RowNumber:
			values[call.Name] = "CAST(" + rows.results.add("row_number()"+over(withoutTies, "")) + " AS BIGINT)"
		case len(terms) == 0: // All rows tie.
			values[call.Name] = "1L"
		default:
			values[call.Name] = "CAST(" + rows.results.add(call.Func+"()"+over(withTies, "")) + " AS BIGINT)"
		}
	}
	given := each(step.Schema.Names(), func(name string) string { return values[name] })
	return selectList(given) + " FROM " + rows.results.beside(rows.before.beside(from))
}

// sessions numbers each key's runs of rows that are at most some microseconds apart, in the column run.
// The rows that have no time are one run.
func sessions(from string, keys []string, t string, gap int64) string {
	over := "OVER (" + clause("PARTITION BY", keys) + " ORDER BY " + t + ")"
	fresh := fmt.Sprintf("IF(%[1]s IS NULL OR unix_micros(%[1]s) - unix_micros(lag(%[1]s) %s) <= %dL, 0, 1)", t, over, gap)
	return fmt.Sprintf("(SELECT *, sum(fresh) %s AS run FROM (SELECT *, %s AS fresh FROM %s))", over, fresh, from)
}
