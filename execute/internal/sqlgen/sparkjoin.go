package sqlgen

import (
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/plan"
)

// In all of these queries the left row is l and the right one r, as a table or as a struct.

func (g *spark) join(step plan.Step) string {
	op, left, right := step.Op.(graph.Join), g.parent(0), g.parent(1)
	left.qualifier, right.qualifier = "l.", "r."
	values, keys := g.joined(op, step.Schema, left, right)
	switch {
	case op.AsOf == nil:
		return selectList(values) + " FROM " + g.matches(op, left, right, keys)
	case op.Where == "":
		return selectList(values) + " FROM " + g.carriedForward(op, left, right)
	}
	return selectList(values) + " FROM " + g.latestMatches(op, left, right, keys)
}

// near returns the condition on a pair's times.
func near(op graph.Join, left, right relation) string {
	age := func(l, r string) string {
		return fmt.Sprintf("unix_micros(%s) - unix_micros(%s)", left.column(l), right.column(r))
	}
	switch within, asOf := op.Within, op.AsOf; {
	case within != nil:
		return fmt.Sprintf("abs(%s) <= %dL", age(within.Left, within.Right), within.Span.Microseconds())
	case asOf == nil:
		return "TRUE"
	case asOf.Span == 0:
		return age(asOf.Left, asOf.Right) + " >= 0"
	default:
		return fmt.Sprintf("%s BETWEEN 0 AND %dL", age(asOf.Left, asOf.Right), asOf.Span.Microseconds())
	}
}

// matches joins the sides by the terms of their keys, by their times and by the where.
func (g *spark) matches(op graph.Join, left, right relation, keys []string) string {
	condition := near(op, left, right)
	for _, parsed := range g.op().Parsed().Conditions {
		pair := paired(op, left, right)
		where, err := g.scope(pair).CheckCondition(parsed.Expr)
		if err != nil {
			return g.fail(err)
		}
		if !where.CanFail() {
			condition += " AND " + g.expression(where, pair)
			continue
		}
		// ON takes no pin. Spark cannot move a single term that has a pinned column of each side.
		left.view = "(SELECT *, " + g.pin("0") + " AS zero FROM " + left.view + ")"
		right.view = "(SELECT *, " + g.pin("0") + " AS zero FROM " + right.view + ")"
		condition = fmt.Sprintf("CAST(IF(%s, %s, NULL) AS INT) > l.zero + r.zero", condition, g.expression(where, pair))
	}
	return left.view + " AS l" + joinKeyword(op.Type) + right.view + " AS r ON " + strings.Join(append(keys, condition), " AND ")
}

// carriedForward is an as-of join that sorts the rows of both sides together, and gives each left one the last right one before it.
func (g *spark) carriedForward(op graph.Join, left, right relation) string {
	side := func(r relation, k int, time, rows string) string {
		r.qualifier = ""
		return selectList(append(g.keys(r, g.op().Key(k)), r.column(time))) + ", " + rows + " FROM " + r.view
	}
	var keys []string
	for i := range op.On {
		keys = append(keys, column(i))
	}
	time := column(len(keys))
	both := side(left, 0, op.AsOf.Left, "struct(*) AS l, NULL AS r") + " UNION ALL " + side(right, 1, op.AsOf.Right, "NULL, struct(*)")
	matchable := fmt.Sprintf("SELECT * FROM (%s) WHERE l IS NOT NULL OR NOT (%s)", both, anyNull(append(keys, time)))
	order := append([]string{time, "l IS NOT NULL"}, g.order(nil, right)...)
	over := clause("PARTITION BY", keys) + clause("ORDER BY", order) + " ROWS UNBOUNDED PRECEDING"
	carried := fmt.Sprintf("SELECT l, last(r, true) OVER (%s) AS r FROM (%s)", over, matchable)
	pairs := fmt.Sprintf("(SELECT l, IF(%s, r, NULL) AS r FROM (%s) WHERE l IS NOT NULL)", near(op, left, right), carried)
	if op.Type == graph.LeftJoin {
		return pairs
	}
	return pairs + " WHERE r IS NOT NULL"
}

// latestMatches is an as-of join that finds all matches, and keeps each left row's last.
// Left rows that are equal are numbered, since an id by position would change when a task is run again.
func (g *spark) latestMatches(op graph.Join, left, right relation, keys []string) string {
	identity := list(g.keys(left, left.schema.Names()))
	left.view = fmt.Sprintf("(SELECT *, row_number() OVER (PARTITION BY %s ORDER BY l.c0) AS copy FROM %s AS l)", identity, left.view)
	pairs := "SELECT struct(l.*) AS l, struct(r.*) AS r FROM " + g.matches(op, left, right, keys)
	order := list(g.order([]expr.Order{{Column: op.AsOf.Right}}, right))
	later := fmt.Sprintf("lead(1) OVER (PARTITION BY %s, l.copy ORDER BY %s)", identity, order)
	return fmt.Sprintf("(SELECT *, %s AS later FROM (%s)) WHERE later IS NULL", later, pairs)
}
