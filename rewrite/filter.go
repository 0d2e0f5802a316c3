package rewrite

import (
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
)

// So that a long chain of filters takes no more work than it is long, only so many conditions may pass one step:
// leastMoving, or in a small job its share of allMoving.
const (
	leastMoving = 8
	allMoving   = 100_000
)

// mover is the work of moveFilters.
type mover struct {
	*rewriter
	arrived  map[*node][]arrival
	terms    map[*node][]*term // by filter
	facts    map[*node][]condition
	hasOuter bool
}

// arrival is the conditions that have come to a node from one of its readers.
type arrival struct {
	reader     *node
	k          int
	conditions []condition
}

// moveFilters tests each term of a filter that cannot fail as early as it can be, if that saves some step work.
//
//	filter(x > 1 AND y = 2, join(a, b))   =>   join(filter(x > 1, a), filter(y = 2, b))
//
// It visits readers before their parents, so all the conditions on a node have arrived by its turn.
func (r *rewriter) moveFilters() {
	m := &mover{rewriter: r, arrived: map[*node][]arrival{}, terms: map[*node][]*term{}}
	m.hasOuter = slices.ContainsFunc(r.nodes, func(n *node) bool {
		join, _ := n.Op.(graph.Join)
		return join.Type == graph.LeftJoin || join.Type == graph.FullJoin
	})
	m.findFacts()
	if slices.ContainsFunc(r.nodes, (*node).isCostly) {
		r.estimateAll()
	}
	first := len(r.changes)
	for _, n := range slices.Backward(r.nodes) {
		m.visit(n)
	}
	slices.Reverse(r.changes[first:])
	r.relist()
	m.dropMoved()
	r.relist()
}

func (m *mover) visit(n *node) {
	arrivals := m.arrived[n]
	delete(m.arrived, n)
	var entering []condition
	if n.private() {
		entering = arrivals[0].conditions
	} else if !n.fixed {
		entering = m.either(n, arrivals)
	}
	if n.IsSource() {
		n.skips = tested(entering)
	}
	passed, blocked := m.cross(n, entering)
	for _, a := range arrivals {
		stopped := a.conditions // Each reader of a shared step tests all its own, so nothing need test their OR there.
		if n.private() {
			stopped = blocked
		}
		a.reader.from[a.k] = m.place(stopped, n)
	}
	for k, parent := range n.from {
		m.arrived[parent] = append(m.arrived[parent], arrival{reader: n, k: k, conditions: passed[k]})
	}
}

// either returns what may enter a step that has several readers: the OR of what each of them needs.
func (m *mover) either(n *node, arrivals []arrival) (entering []condition) {
	var branches []*expr.Expr
	var nodes []string
	size := 0
	for _, a := range slices.Backward(arrivals) {
		conditions := tested(a.conditions)
		if len(conditions) == 0 {
			return nil
		}
		branch := conjunction(conditions)
		size += branch.Size()
		if size > mostTerms {
			return nil
		}
		branches, nodes = append(branches, branch), unique.United(nodes, origins(conditions))
	}
	for _, e := range factor(expr.Connect(expr.Or, branches)) {
		if c, ok := m.restate(condition{nodes: nodes}, e, n.columns); ok {
			entering = append(entering, c)
		}
	}
	return entering
}

// cross returns the conditions that go on to each parent of n, and those that must be tested on its own rows.
func (m *mover) cross(n *node, entering []condition) (passed [][]condition, blocked []condition) {
	passed = make([][]condition, len(n.from))
	if n.fixed {
		return passed, nil
	}
	if len(entering) > max(leastMoving, allMoving/len(m.nodes)) {
		entering, blocked = nil, entering
	}
	if _, isJoin := n.join(); isJoin {
		return passed, append(blocked, m.crossJoin(n, entering, passed)...)
	}
	if _, isFilter := n.Op.(graph.Filter); isFilter {
		passed[0] = m.split(n)
	}
	pass := m.passAll
	if _, isJoin := n.Op.(graph.Join); isJoin {
		pass = m.passOne
	}
	for _, c := range entering {
		if !pass(n, c, passed) {
			blocked = append(blocked, c)
		}
	}
	return passed, blocked
}

// passAll gives a condition to every parent of n, if it can.
func (m *mover) passAll(n *node, c condition, passed [][]condition) bool {
	var before []condition
	for k := range n.from {
		translated, ok := m.before(n, k, c)
		if !ok {
			return false
		}
		before = append(before, translated)
	}
	for k, translated := range before {
		passed[k] = append(passed[k], translated)
	}
	return len(before) > 0
}

// before returns a condition on the rows of n as one on those of its k'th parent.
func (m *mover) before(n *node, k int, c condition) (_ condition, ok bool) {
	parent := n.from[k]
	// A hint drops only some of the rows that it is false of, which would change their group.
	if len(c.columns) == 0 || c.hint && n.op.Stateful() || c.wasteful(n, parent) {
		return c, false
	}
	translated, ok := m.translate(c, parent, func(column string) *expr.Expr { return n.op.Before(k, parent.columns, column) })
	writtenOut := translated.parsed.Size() > c.parsed.Size()
	translated.gains = c.gains || n.op.Stateful() || len(n.from) > 1 || n.computes() && !writtenOut
	return translated, ok
}

// computes reports whether some column of n is more than a copy.
func (n *node) computes() bool {
	return slices.ContainsFunc(n.op.Parsed().Columns, func(item expr.Item) bool { return !item.IsStar() && item.Expr.Op != expr.Column })
}

// split returns the conditions that a filter sends toward the sources. Those that can fail stay, in their order.
func (m *mover) split(n *node) (conditions []condition) {
	own := condition{nodes: []string{n.ID}}
	var terms []*term
	for _, e := range n.op.Parsed().Conditions[0].Expr.Terms(expr.And) {
		c, ok := m.restate(own, e, n.columns)
		if !ok || c.checked.CanFail() {
			terms = append(terms, &term{parsed: e})
			conditions = append(conditions, m.safeParts(c, n)...)
			continue
		}
		for _, part := range factor(e) {
			terms = append(terms, &term{parsed: part})
			if part != e {
				c, ok = m.restate(own, part, n.columns)
			}
			if ok {
				c.home = terms[len(terms)-1]
				conditions = append(conditions, c)
			}
		}
	}
	for _, t := range terms {
		t.correction = math.Pow(n.corrected(1), 1/float64(len(terms)))
	}
	m.terms[n] = terms
	return conditions
}

// safeParts returns what follows from a condition that can fail, and cannot itself.
func (m *mover) safeParts(c condition, n *node) (parts []condition) {
	safe := func(part *expr.Expr) bool {
		checked, ok := m.restate(c, part, c.columns)
		return ok && !checked.checked.CanFail()
	}
	if weaker := weaken(c.parsed, safe); weaker != nil {
		if implied, ok := m.restate(c, weaker, c.columns); ok {
			parts = append(parts, implied)
		}
	}
	for _, column := range c.columns {
		if m.hasOuter && c.checked != nil && c.checked.RejectsNull(func(name string) bool { return name == column.Name }) {
			parts = append(parts, m.notNull(n, n.columns, column.Name))
		}
	}
	return parts
}

// notNull returns the hint that a node drops the rows in which a column is NULL.
func (m *mover) notNull(by *node, schema graph.Schema, column string) condition {
	c, _ := m.restate(condition{nodes: []string{by.ID}, hint: true}, expr.NotNull(column), schema) // The schema has the column.
	return c
}

// place returns a filter of n by those of some conditions that gain from being there, or n if none does.
func (m *mover) place(conditions []condition, n *node) *node {
	conditions = tested(slices.DeleteFunc(slices.Clone(conditions), func(c condition) bool { return !c.gains }))
	if len(conditions) == 0 {
		return n
	}
	cheap := slices.DeleteFunc(slices.Clone(conditions), func(c condition) bool { return c.costly })
	conditions = append(cheap, slices.DeleteFunc(conditions, func(c condition) bool { return !c.costly })...)
	work, where := origins(conditions), conjunction(conditions).String()
	filter := m.added(n.ID+".filter", work, graph.Filter{Where: where}, n.columns, n)
	filter.correction = 1
	for _, c := range conditions {
		if c.home != nil {
			c.home.moved = true
			filter.correction *= c.home.correction
		}
	}
	m.note(MoveFilter, work, "%s moves down to the rows of %q, so that later steps get fewer", quoted(where), n.ID)
	return filter
}

// dropMoved takes out of each filter the terms that are now tested earlier. With none left, its parent stands for it.
func (m *mover) dropMoved() {
	gone := map[*node]*node{}
	for _, n := range m.nodes {
		for k, parent := range n.from {
			if instead := gone[parent]; instead != nil {
				n.from[k] = instead
			}
		}
		var kept []*expr.Expr
		correction := 1.0
		for _, t := range m.terms[n] {
			if !t.moved {
				kept, correction = append(kept, t.parsed), correction*t.correction
			}
		}
		switch {
		case len(kept) == len(m.terms[n]):
		case len(kept) > 0:
			n.become(graph.Filter{Where: expr.Connect(expr.And, kept).String()})
			n.correction = correction
		default:
			gone[n] = n.from[0]
			n.from[0].Merged = slices.Concat(n.from[0].Merged, n.names())
		}
	}
}

// quoted returns a condition for people to read, cut short if it is long.
func quoted(where string) string {
	const most = 100
	if runes := []rune(where); len(runes) > most {
		where = string(runes[:most]) + "..."
	}
	return "`" + phrase.Printable(where) + "`"
}
