package plantest

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
)

func named(text, name string) string { return text + " AS " + expr.Quote(name) }

func among(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(others, name) })
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// project adds a select, and follows what is known of the columns that it copies.
func (p *pipeline) project(in *node, columns []string) *node {
	op := graph.Select{Columns: columns}
	n := p.add(op, in)
	follow := func(names []string) (copies []string) {
		for _, name := range names {
			copies = append(copies, parsed(op).Copies(name)...)
		}
		return copies
	}
	n.loose, n.times = follow(in.loose), follow(in.times)
	return n
}

func (p *pipeline) selection(in *node) *node {
	columns, names := []string{"*"}, []string{draw.From(p.t, in.schema...).Name}
	if draw.OneIn(p.t, 2) {
		columns, names = nil, nil
		for _, c := range draw.Some(p.t, len(in.schema), in.schema) {
			switch draw.Below(p.t, 8) {
			case 5:
				columns = append(columns, expr.Quote(c.Name), named(expr.Quote(c.Name), p.column()))
			case 6:
				columns, names = append(columns, named(expr.Quote(c.Name), p.column())), []string{c.Name}
			case 7:
				names = []string{c.Name}
			default:
				columns = append(columns, expr.Quote(c.Name))
			}
		}
	}
	if len(names) == 0 || !draw.OneIn(p.t, 3) { // Otherwise an old name gets a new meaning.
		names = []string{p.column()}
	}
	for range draw.Below(p.t, 3) {
		names = append(names, p.column())
	}
	for _, name := range names {
		columns = append(columns, named(p.over(in.firm()).of(p.anyType().Kind(), 3), name))
	}
	return p.project(in, columns)
}

func (p *pipeline) filter(in *node) *node {
	return p.add(graph.Filter{Where: p.keeping(in.firm())}, in)
}

// keeping returns a condition that keeps most rows more often than one drawn evenly would.
func (p *pipeline) keeping(columns graph.Schema) string {
	where := p.over(columns).condition(2)
	if len(columns) > 0 && !draw.OneIn(p.t, 4) {
		where += " OR sha256(CAST(" + expr.Quote(draw.From(p.t, columns...).Name) + " AS string)) > '5'"
	}
	return where
}

func (p *pipeline) explode(in *node) *node {
	op := graph.Explode{Column: p.column(), As: p.column()}
	array := draw.From(p.t, `'[' || CAST({i} AS string) || ', "a b", null]'`, `CASE WHEN {b} THEN '[]' WHEN {b} THEN '[[1,2], true]' END`)
	return p.add(op, p.project(in, []string{"*", named(p.over(in.firm()).fill(array, 1), op.Column)}))
}

// keys returns up to n columns, and prefers those that rows often share.
func (p *pipeline) keys(n int, columns []string) []string {
	if usual := among(columns, []string{"k", "s"}); len(usual) > 0 && !draw.OneIn(p.t, 3) {
		first := draw.Some(p.t, min(n, 1), usual)
		return draw.Some(p.t, n, append(first, draw.Some(p.t, n-1, without(columns, first))...))
	}
	return draw.Some(p.t, n, columns)
}

func (p *pipeline) union(first *node) *node {
	all := []*node{first}
	for range 1 + draw.Below(p.t, 2) {
		all = append(all, p.alike(first))
	}
	n := p.add(graph.Union{}, all...)
	for _, in := range all[1:] {
		n.times, n.gaps = among(n.times, in.times), n.gaps || in.gaps
		n.loose, n.degree = slices.Concat(n.loose, in.loose), max(n.degree, in.degree)
	}
	return n
}

// alike returns a node with the columns of model.
func (p *pipeline) alike(model *node) *node {
	switch _, isInput := model.Op.(graph.Input); draw.Below(p.t, 4) {
	case 0:
		return model
	case 1:
		return p.filter(model)
	case 2:
		if isInput {
			return p.source(model.schema, len(model.times) == 0)
		}
	}
	in := draw.From(p.t, p.pool...)
	if in.static != model.static {
		in = model
	}
	var columns []string
	for _, c := range draw.Some(p.t, len(model.schema), model.schema) {
		text := "TRY_CAST(" + p.over(in.firm()).of(c.Type.Kind(), 1) + " AS " + c.Type.String() + ")"
		if slices.Contains(model.times, c.Name) && len(in.times) > 0 {
			text = expr.Quote(draw.From(p.t, in.times...))
		} else if slices.Contains(in.firm(), c) {
			text = expr.Quote(c.Name)
		}
		columns = append(columns, named(text, c.Name))
	}
	return p.project(in, columns)
}

func (p *pipeline) term(column string) string {
	return expr.Quote(column) + draw.From(p.t, "", " DESC", " ASC", " desc", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST")
}

func (p *pipeline) sort(in *node) *node {
	var op graph.Sort
	names := in.firm().Names()
	order := draw.Some(p.t, 1+draw.Below(p.t, 2), names)
	if draw.OneIn(p.t, 2) {
		op.Per = p.keys(1+draw.Below(p.t, 2), names)
	}
	switch windowed := slices.Contains(in.times, graph.WindowEnd); {
	case len(order) == 0 || p.endless(in) && len(in.times) == 0:
		return nil
	case p.endless(in) && (!windowed || draw.OneIn(p.t, 4)):
		first := draw.From(p.t, in.times...)
		op.Order, order, op.Per = []string{expr.Quote(first)}, without(order[1:], []string{first}), without(op.Per, []string{graph.WindowEnd})
	case p.endless(in):
		op.Per = append(without(op.Per, []string{graph.WindowEnd}), graph.WindowEnd)
		fallthrough
	default:
		op.Limit = draw.From(p.t, 0, 1, 2, 5)
	}
	for _, name := range order {
		op.Order = append(op.Order, p.term(name))
	}
	n := p.add(op, in)
	if len(op.Per) == 0 && draw.OneIn(p.t, 2) {
		return p.output(n)
	}
	return n
}

func (p *pipeline) custom(first *node) *node {
	if len(first.loose) > 0 {
		return nil
	}
	from := []*node{first}
	if draw.OneIn(p.t, 3) {
		from = append(from, draw.From(p.t, p.filter, func(n *node) *node { return n })(first))
	}
	op := graph.Custom{Kind: "copy", Version: "1", State: graph.Stateless, Schema: first.schema, Preserves: first.schema.Names()}
	if draw.OneIn(p.t, 2) {
		op.Kind, op.State, op.Key = "tally", graph.Global, p.keys(draw.Below(p.t, 3), first.schema.Names())
		op.Schema, op.Preserves = append(logic.Pick(first.schema, op.Key), graph.Column{Name: p.column(), Type: graph.Int64()}), op.Key
		if len(op.Key) > 0 {
			op.State = graph.Keyed
		}
	}
	if draw.OneIn(p.t, 4) {
		op.Preserves = nil
	}
	n := p.add(op, from...)
	n.times = among(n.times, op.Preserves)
	if op.State != graph.Stateless {
		n.times = nil
	}
	return n
}
