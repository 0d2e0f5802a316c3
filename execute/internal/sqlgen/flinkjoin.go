package sqlgen

import (
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// join is a lookup in a static input, or an interval join of two streams.
func (g *flink) join(step plan.Step) string {
	op := step.Op.(graph.Join)
	left, right := g.parent(0).as("l"), g.parent(1).as("r")
	static := g.job.Steps[step.From[1]].Static
	if lacks := g.joinLacks(op, static); lacks != "" {
		return g.refuse("%s", lacks)
	}
	values, terms := g.joined(op, step.Schema, left, right)
	if op.Where != "" {
		terms = append(terms, g.joinCondition(op, terms, left, right))
	}
	kind, where, rowtime := op.Type, "", ""
	switch kind {
	case graph.AntiJoin:
		kind, where = graph.LeftJoin, " WHERE "+g.guard(right.column(matchedBy(op))+" IS NULL")
	case graph.SemiJoin:
		kind = graph.InnerJoin
	}
	// The unmatched rows of two streams come out behind the watermark, so no time survives them.
	if static || kind == "" || kind == graph.InnerJoin || kind == graph.CrossJoin {
		rowtime = g.inherit(step, step.From[:1], "l.rt")
	}
	switch w := op.Within; {
	case static:
		table := g.parent(1).view
		if kind != op.Type && op.Where == "" { // One match says all.
			table = "keys_" + view(g.s)
			keys := each(g.op().Key(1), func(name string) string { return strconv.Itoa(right.schema.Index(name)) })
			g.table(table, In(step.From[1]), ", 'distinct' = '"+strings.Join(keys, ",")+"'", Columns(right.schema))
		}
		left.view = "(SELECT *, PROCTIME() AS pt FROM " + g.parent(0).view + ") AS l"
		right.view = table + " FOR SYSTEM_TIME AS OF l.pt AS r"
	case w != nil:
		ahead, span := g.offset(0, w.Left)-g.offset(1, w.Right), g.script.Clock.ticks(w.Span)
		terms = append(terms, "l.rt >= r.rt"+g.shifted(ahead-span), "l.rt < r.rt"+g.shifted(ahead+span+1))
	}
	pairs := left.view + joinKeyword(kind) + right.view + " ON " + strings.Join(terms, " AND ")
	return selectList(values) + rowtime + " FROM " + pairs + where
}

// joinLacks says what Flink cannot do of a join, if anything.
func (g *flink) joinLacks(op graph.Join, static bool) string {
	switch {
	case op.AsOf != nil: // Its temporal join breaks ties by arrival, and has no span.
		return "do an asof join"
	case op.Type == graph.SemiJoin && !static:
		return "do a semi join of two streams"
	case op.Type == graph.SemiJoin && op.Where != "":
		return "do a semi join with a where"
	case !static && op.Within == nil:
		return "join two streams without within"
	case static && op.Within != nil:
		return "join a static input with within"
	case static && len(op.On) == 0:
		return "join a static input with no keys, as a cross join does"
	}
	for _, pair := range op.On {
		a, b := g.parent(0).typeOf(pair[0]), g.parent(1).typeOf(pair[1])
		if a.Scale() != b.Scale() || isFloat(a) != isFloat(b) || static && isFloat(a) {
			return "join on " + strconv.Quote(pair[0]) + ", which is " + a.String()
		}
	}
	return ""
}

// matchedBy returns a right column that is not NULL in any match.
func matchedBy(op graph.Join) string {
	if len(op.On) == 0 {
		return op.Within.Right
	}
	return op.On[0][1]
}

// joinCondition writes a where, which may fail, and so must be tested only for rows that otherwise match.
// It therefore reads both sides, so that the planner cannot move it to one, and tests the keys first.
func (g *flink) joinCondition(op graph.Join, keyTerms []string, left, right relation) string {
	if len(keyTerms) == 0 {
		keyTerms = []string{left.column(op.Within.Left) + " IS NOT NULL", right.column(op.Within.Right) + " IS NOT NULL"}
	}
	holds := g.condition(g.op().Parsed().Conditions[0], paired(op, left, right))
	return g.guard("CASE WHEN "+g.guard(strings.Join(keyTerms, " AND "))+" THEN "+g.guard(holds)+" ELSE FALSE END") + " IS TRUE"
}
