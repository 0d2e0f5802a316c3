package sqlgen

import (
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// The queries of steps that work row by row. Each also selects extra, which is empty or starts with a comma.

// copies gives the rows of all the parents.
func (g *generator) copies(step plan.Step, extra string) string {
	queries := make([]string, len(step.From))
	for k := range queries {
		in := g.parent(k)
		queries[k] = selectList(in.columns(step.Schema.Names())) + extra + " FROM " + in.view
	}
	return strings.Join(queries, " UNION ALL ")
}

func (g *generator) custom() string { return g.refuse("run the host's own code") }

func (g *generator) selection(step plan.Step, extra string) string {
	in, values := g.parent(0), make([]string, len(step.Schema))
	for _, item := range expr.Expand(g.op().Parsed().Columns, in.schema.Names()) {
		i := step.Schema.Index(item.Name)
		if i < 0 {
			continue
		}
		e, err := g.scope(in).Check(item.Expr)
		if err != nil {
			return g.fail(err)
		}
		values[i] = g.expression(e, in)
		if e.CanFail() {
			values[i] = g.pin(values[i])
		}
	}
	return selectList(values) + extra + " FROM " + in.view
}

// joined returns a join's values, and the terms that compare its keys.
func (g *generator) joined(op graph.Join, gives graph.Schema, left, right relation) (values, terms []string) {
	leftKeys, rightKeys := g.op().Key(0), g.op().Key(1)
	for i, key := range g.keys(left, leftKeys) {
		terms = append(terms, key+" = "+g.keys(right, rightKeys)[i])
	}
	pair := paired(op, left, right)
	values = each(gives.Names(), func(name string) string {
		k := slices.Index(leftKeys, name)
		if k >= 0 && (op.Type == graph.FullJoin || op.Type == graph.RightJoin) {
			return "COALESCE(" + left.column(name) + ", " + right.column(rightKeys[k]) + ")"
		}
		return pair.column(name)
	})
	return values, terms
}

// paired returns the columns of both sides, by the names that a join gives them.
func paired(op graph.Join, left, right relation) relation {
	pair := relation{schema: logic.Paired(op, left.schema, right.schema), values: left.columns(left.schema.Names())}
	for _, c := range pair.schema[len(left.schema):] {
		pair.values = append(pair.values, right.column(logic.RightColumn(op, c.Name)))
	}
	return pair
}

func joinKeyword(t graph.JoinType) string {
	return map[graph.JoinType]string{
		graph.LeftJoin: " LEFT", graph.RightJoin: " RIGHT", graph.FullJoin: " FULL",
		graph.SemiJoin: " LEFT SEMI", graph.AntiJoin: " LEFT ANTI",
	}[t] + " JOIN "
}

// order lists a sort's terms, and then every column, to break ties.
func (g *generator) order(terms []expr.Order, in relation) []string {
	terms = slices.Clone(terms)
	for _, c := range in.schema {
		if !slices.ContainsFunc(terms, func(o expr.Order) bool { return o.Column == c.Name }) {
			terms = append(terms, expr.Order{Column: c.Name})
		}
	}
	return g.orderBy(terms, in)
}

func (g *generator) orderBy(terms []expr.Order, in relation) []string {
	return each(terms, func(o expr.Order) string {
		sql := g.key(in.column(o.Column), in.typeOf(o.Column))
		if o.Descending {
			sql += " DESC"
		}
		if o.NullsFirst {
			return sql + " NULLS FIRST"
		}
		return sql + " NULLS LAST"
	})
}

// calls returns those of an aggregate's columns that are needed, and can be computed.
func (g *generator) calls(op graph.Aggregate, gives graph.Schema) []operator.Call {
	if logic.TakesStates(op) {
		g.refuse("merge partial states")
		return nil
	}
	calls, err := g.op().Parsed().Calls(g.scope(g.parent(0)), false, func(name string) bool { return gives.Index(name) >= 0 })
	if err != nil {
		g.fail(err)
	}
	return slices.DeleteFunc(calls, func(call operator.Call) bool {
		if call.Host {
			g.refuse("call the host's aggregate %q", call.Func)
		}
		return call.Host
	})
}

// results returns the values that [Results] describes, from the output's own view.
func (g *generator) results(step plan.Step) []string {
	out := relation{view: view(g.s), schema: step.Schema}
	values := out.columns(step.Schema.Names())
	if op, _ := step.Op.(graph.Output); op.Expect != nil {
		for _, check := range g.op().Parsed().Conditions {
			values = append(values, g.condition(check, out))
		}
	}
	return values
}
