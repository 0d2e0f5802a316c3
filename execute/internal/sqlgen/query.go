package sqlgen

import (
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// rowwise writes a select, a filter or a union, or else a copy of the parent. Each
// query also has extra, which is empty or starts with a comma.
func (g *generator) rowwise(step plan.Step, extra string) string {
	queries := make([]string, len(step.From))
	for k := range queries {
		in := g.parent(k)
		values, where := in.columns(step.Schema.Names()), ""
		switch op := step.Op.(type) {
		case graph.Select:
			values = g.selection(op, step.Schema, in)
		case graph.Filter:
			// Whole, since an engine reorders the terms of a bare AND, and one may guard another.
			where = " WHERE " + g.guard(g.condition(op.Where, in)) + " IS TRUE"
		}
		queries[k] = selectList(values) + extra + " FROM " + in.view + where
	}
	return strings.Join(queries, " UNION ALL ")
}

func (g *generator) selection(op graph.Select, gives graph.Schema, in relation) []string {
	items, err := expr.Expand(op.Columns, in.schema.Names())
	if err != nil {
		g.fail(err)
	}
	values := make([]string, len(gives))
	for _, item := range items {
		if i := gives.Index(item.Name); i < 0 {
			continue
		} else if e, err := g.scope(in).Check(item.Expr); err != nil {
			g.fail(err)
		} else {
			values[i] = g.expression(e, in)
		}
	}
	return values
}

// joined returns a join's values, and the terms that compare its keys.
func (g *generator) joined(op graph.Join, gives graph.Schema, left, right relation) (values, terms []string) {
	leftKeys, rightKeys := logic.Side(op, 0), logic.Side(op, 1)
	for i, key := range g.keys(left, leftKeys) {
		terms = append(terms, key+" = "+g.keys(right, rightKeys)[i])
	}
	return each(gives.Names(), func(name string) string {
		if left.schema.Index(name) < 0 {
			return right.column(name)
		}
		for k, key := range slices.Backward(leftKeys) {
			if key == name && op.Type == graph.FullJoin {
				return "COALESCE(" + left.column(name) + ", " + right.column(rightKeys[k]) + ")"
			}
		}
		return left.column(name)
	}), terms
}

func joinKeyword(t graph.JoinType) string {
	return map[graph.JoinType]string{
		graph.LeftJoin: " LEFT", graph.FullJoin: " FULL", graph.SemiJoin: " LEFT SEMI", graph.AntiJoin: " LEFT ANTI",
	}[t] + " JOIN "
}

// order lists a sort's terms, and then every column, to break ties.
func (g *generator) order(op graph.Sort, in relation) []string {
	var terms []expr.Order
	for _, text := range op.Order {
		term, err := expr.ParseOrder(text)
		if err != nil {
			g.fail(err)
		}
		terms = append(terms, term)
	}
	for _, c := range in.schema {
		if !slices.ContainsFunc(terms, func(o expr.Order) bool { return o.Column == c.Name }) {
			terms = append(terms, expr.Order{Column: c.Name})
		}
	}
	return each(terms, func(o expr.Order) string {
		sql := g.key(in.column(o.Column), in.typeOf(o.Column))
		if o.Descending {
			sql += " DESC"
		}
		return sql + " NULLS LAST"
	})
}

// calls returns those of an aggregate's columns that are needed, and can be computed.
func (g *generator) calls(op graph.Aggregate, gives graph.Schema) []logic.Call {
	calls, err := logic.Calls(op, g.scope(g.parent(0)), func(name string) bool { return gives.Index(name) >= 0 })
	if err != nil {
		g.fail(err)
	}
	return slices.DeleteFunc(calls, func(call logic.Call) bool {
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
		for _, check := range op.Expect.Checks {
			values = append(values, g.condition(check, out))
		}
		if unique := op.Expect.Unique; len(unique) > 0 {
			values = append(values, "COUNT(*) OVER (PARTITION BY "+list(g.keys(out, unique))+") = 1")
		}
	}
	return values
}
