package plantest

import (
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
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

// filter keeps most rows more often than a condition drawn evenly would.
func (p *pipeline) filter(in *node) *node {
	e := p.over(in.firm())
	where := e.condition(2)
	if firm := in.firm(); len(firm) > 0 && !draw.OneIn(p.t, 4) {
		where += " OR sha256(CAST(" + expr.Quote(draw.From(p.t, firm...).Name) + " AS string)) > '5'"
	}
	return p.add(graph.Filter{Where: where}, in)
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

func (p *pipeline) join(left *node) *node {
	right := draw.From(p.t, p.pool...)
	if draw.OneIn(p.t, 4) {
		right = p.input()
	}
	return p.joined(left, right)
}

func (p *pipeline) joined(left, right *node) *node {
	op := graph.Join{Type: draw.From(p.t, "", graph.InnerJoin, graph.LeftJoin, graph.LeftJoin, graph.FullJoin, graph.FullJoin, graph.SemiJoin, graph.AntiJoin)}
	switch {
	case p.endless(right) && left.static:
		op.Type = graph.InnerJoin
	case p.endless(left) && right.static && op.Type == graph.FullJoin:
		op.Type = graph.LeftJoin
	}
	pairs := op.Type != graph.SemiJoin && op.Type != graph.AntiJoin
	streams, timed := p.endless(left) && p.endless(right), len(left.times) > 0 && len(right.times) > 0
	op.On = p.joinKeys(left, right, op.Type)
	if len(op.On) == 0 || streams && !timed || pairs && left.degree+right.degree > 3 {
		return nil
	}
	if streams || timed && draw.OneIn(p.t, 4) {
		op.Within = &graph.Within{Left: draw.From(p.t, left.times...), Right: draw.From(p.t, right.times...),
			Span: draw.From(p.t, 10*time.Minute, 2*time.Minute, time.Hour, 0)}
	}
	if pairs {
		right = p.apart(left, right, &op)
	}
	n := p.add(op, left, right)
	n.static, n.gaps = left.static && right.static, left.gaps || right.gaps || op.Type == graph.LeftJoin || op.Type == graph.FullJoin
	rightKeys := parsed(op).Key(1)
	if pairs {
		n.loose, n.degree = slices.Concat(left.loose, right.loose), left.degree+right.degree
	}
	switch {
	case streams:
		n.times = nil
		if op.Type != graph.FullJoin || !slices.Contains(parsed(op).Key(0), op.Within.Left) {
			n.times = []string{op.Within.Left}
		}
		if pairs {
			n.times = append(n.times, without([]string{op.Within.Right}, rightKeys)...)
		}
	case left.static:
		n.times = without(right.times, rightKeys)
	}
	return n
}

func (p *pipeline) joinKeys(left, right *node, how graph.JoinType) (on [][2]string) {
	var taken []string
	for _, name := range p.keys(draw.From(p.t, 1, 1, 1, 2), left.firm().Names()) {
		l := left.schema[left.schema.Index(name)]
		partners := slices.DeleteFunc(right.firm(), func(r graph.Column) bool {
			exact := value.Type(l.Type).Exact() && value.Type(r.Type).Exact() && how != graph.FullJoin
			return r.Type != l.Type && !exact || slices.Contains(taken, r.Name)
		})
		if len(partners) == 0 {
			continue
		}
		partner := draw.From(p.t, partners...).Name
		if slices.Contains(partners, l) && !draw.OneIn(p.t, 4) {
			partner = name
		}
		on, taken = append(on, [2]string{name, partner}), append(taken, partner)
	}
	return on
}

// apart renames the columns of a join's right side that would clash with the left's.
func (p *pipeline) apart(left, right *node, op *graph.Join) *node {
	clashes := without(among(right.schema.Names(), left.schema.Names()), parsed(*op).Key(1))
	if len(clashes) == 0 {
		return right
	}
	var columns []string
	for _, c := range right.schema {
		name := c.Name
		if slices.Contains(clashes, name) {
			name = p.column()
		}
		if op.Within != nil && op.Within.Right == c.Name {
			op.Within.Right = name
		}
		columns = append(columns, named(expr.Quote(c.Name), name))
	}
	return p.project(right, columns)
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
		op.Order = append(op.Order, expr.Quote(name)+draw.From(p.t, "", " DESC", " ASC", " desc"))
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
