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

func keepsRight(how graph.JoinType) bool { return how == graph.RightJoin || how == graph.FullJoin }

func givesPairs(how graph.JoinType) bool { return how != graph.SemiJoin && how != graph.AntiJoin }

func narrow(t graph.Type) bool { return value.Type(t).Exact() && !value.Type(t).Wide() }

// wideAlike reports whether two types are wide decimals of one scale.
func wideAlike(a, b graph.Type) bool {
	return value.Type(a).Wide() && value.Type(b).Wide() && a.Scale() == b.Scale()
}

func (p *pipeline) join(left *node) *node {
	right := draw.From(p.t, p.pool...)
	if draw.OneIn(p.t, 4) {
		right = p.input()
	}
	return p.joined(left, right)
}

func (p *pipeline) joined(left, right *node) *node {
	op := graph.Join{Type: p.joinType(left, right)}
	pairs, streams := givesPairs(op.Type), p.endless(left) && p.endless(right)
	if op.Type != graph.CrossJoin {
		op.On = p.joinKeys(left, right, op.Type)
	}
	p.joinTimes(left, right, &op)
	untimed := op.Within == nil && op.AsOf == nil
	if len(op.On) == 0 && op.Type != graph.CrossJoin || streams && untimed || pairs && left.degree+right.degree > 3 {
		return nil
	}
	conditional := draw.OneIn(p.t, 5)
	switch {
	case draw.OneIn(p.t, 5), conditional && !pairs:
		op.RightPrefix = p.column() + "_"
	case pairs:
		right = p.apart(left, right, &op)
	}
	if conditional {
		ambiguous := func(c graph.Column) bool {
			ofBoth := op.RightPrefix == "" && left.schema.Index(c.Name) >= 0 && right.schema.Index(c.Name) >= 0
			return ofBoth && !slices.Contains(op.On, [2]string{c.Name, c.Name})
		}
		op.Where = p.keeping(slices.DeleteFunc(logic.Paired(op, left.firm(), right.firm()), ambiguous))
	}
	n := p.add(op, left, right)
	n.static, n.gaps = left.static && right.static, left.gaps || right.gaps || op.Type == graph.LeftJoin || keepsRight(op.Type)
	if pairs {
		n.loose, n.degree = slices.Concat(left.loose, rightNames(op, right.loose)), left.degree+right.degree
	}
	switch {
	case streams && op.AsOf != nil:
		n.times = []string{op.AsOf.Left}
	case streams:
		n.times = rightNames(op, []string{op.Within.Right})
		if !keepsRight(op.Type) || !slices.Contains(parsed(op).Key(0), op.Within.Left) {
			n.times = slices.Insert(n.times, 0, op.Within.Left)
		}
	case left.static:
		n.times = rightNames(op, right.times)
	}
	return n
}

// rightNames returns the names under which a join gives some right columns.
func rightNames(op graph.Join, columns []string) (names []string) {
	for _, name := range columns {
		if givesPairs(op.Type) && (op.RightPrefix != "" || !slices.Contains(parsed(op).Key(1), name)) {
			names = append(names, op.RightPrefix+name)
		}
	}
	return names
}

func (p *pipeline) joinType(left, right *node) graph.JoinType {
	how := draw.From(p.t, "", graph.InnerJoin, graph.LeftJoin, graph.LeftJoin, graph.FullJoin, graph.FullJoin, graph.SemiJoin, graph.AntiJoin,
		graph.RightJoin, graph.CrossJoin)
	switch {
	case p.endless(right) && left.static && how != graph.RightJoin, how == graph.CrossJoin && left.degree+right.degree > 2:
		return graph.InnerJoin
	case p.endless(left) && right.static && keepsRight(how):
		return graph.LeftJoin
	}
	return how
}

// joinTimes gives a join a within or an asof, if both sides have times: always if they are streams.
func (p *pipeline) joinTimes(left, right *node, op *graph.Join) {
	streams := p.endless(left) && p.endless(right)
	rightTimes := right.times
	if right.static {
		rightTimes = slices.DeleteFunc(right.firm(), func(c graph.Column) bool { return c.Type != graph.Timestamp() }).Names()
	}
	if len(left.times) == 0 || len(rightTimes) == 0 || !streams && draw.OneIn(p.t, 2) {
		return
	}
	l, r := draw.From(p.t, left.times...), draw.From(p.t, rightTimes...)
	span := draw.From(p.t, 10*time.Minute, 2*time.Minute, time.Hour, 0)
	picks := op.Type == "" || op.Type == graph.InnerJoin || op.Type == graph.LeftJoin
	if picks && len(right.loose) == 0 && (span > 0 || !streams) && draw.OneIn(p.t, 2) {
		op.AsOf = &graph.AsOf{Left: l, Right: r, Span: span}
	} else {
		op.Within = &graph.Within{Left: l, Right: r, Span: span}
	}
}

func (p *pipeline) joinKeys(left, right *node, how graph.JoinType) (on [][2]string) {
	var taken []string
	for _, name := range p.keys(draw.From(p.t, 1, 1, 1, 2), left.firm().Names()) {
		l := left.schema[left.schema.Index(name)]
		partners := slices.DeleteFunc(right.firm(), func(r graph.Column) bool {
			exact := narrow(l.Type) && narrow(r.Type) && !keepsRight(how)
			exact = exact || wideAlike(l.Type, r.Type) && !keepsRight(how)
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
		if op.AsOf != nil && op.AsOf.Right == c.Name {
			op.AsOf.Right = name
		}
		columns = append(columns, named(expr.Quote(c.Name), name))
	}
	return p.project(right, columns)
}
