package rewrite

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// mostFacts is how many are kept for one node.
const mostFacts = 8

// findFacts lists, for each node, conditions on one column that filters before it have made true of all its rows.
func (m *mover) findFacts() {
	m.facts = map[*node][]condition{}
	joined := map[*node]bool{} // the nodes whose rows reach a join
	for _, n := range slices.Backward(m.nodes) {
		_, isJoin := n.join()
		for _, parent := range n.from {
			joined[parent] = joined[parent] || isJoin || joined[n]
		}
	}
	for _, n := range m.nodes {
		join, isJoin := n.join()
		if !joined[n] || n.fixed || len(n.from) != 1 && !isJoin || join.Type == graph.FullJoin {
			continue
		}
		facts := m.ownFacts(n)
		for k, parent := range n.from {
			for _, fact := range m.facts[parent] {
				if len(facts) < mostFacts {
					facts = append(facts, m.after(n, k, fact)...)
				}
			}
		}
		m.facts[n] = facts
	}
}

func (m *mover) ownFacts(n *node) (facts []condition) {
	if _, isFilter := n.Op.(graph.Filter); !isFilter {
		return nil
	}
	for _, e := range n.op.Parsed().Conditions[0].Expr.Terms(expr.And) {
		c, ok := m.restate(condition{nodes: []string{n.ID}}, e, n.columns)
		if ok && len(facts) < mostFacts && len(c.columns) == 1 && !c.costly && !c.checked.CanFail() {
			facts = append(facts, c)
		}
	}
	return facts
}

// after returns a fact about the k'th parent of n under each name that n gives its column.
func (m *mover) after(n *node, k int, fact condition) (facts []condition) {
	column := fact.columns[0].Name
	copies := []string{column}
	if k == 0 {
		copies = n.op.Copies(column)
	}
	for _, name := range copies {
		if e := n.op.Before(k, n.from[k].columns, name); e == nil || e.Op != expr.Column || e.Name != column {
			continue
		}
		if renamed, ok := m.translate(fact, n, func(string) *expr.Expr { return expr.Reference(name) }); ok {
			facts = append(facts, renamed)
		}
	}
	return facts
}

// factsAcross returns what one side of a join may test, since it is true of the other side's keys.
//
//	join(filter(k = 5, a), b)   =>   join(filter(k = 5, a), filter(b_k = 5, b))
func (m *mover) factsAcross(n *node, side int) (conditions []condition) {
	to := n.from[side]
	for _, fact := range m.facts[n.from[1-side]] {
		c, ok := m.translate(fact, to, func(column string) *expr.Expr { return n.twin(1-side, column) })
		known := func(held condition) bool { return held.parsed.String() == c.parsed.String() }
		if ok && !slices.ContainsFunc(m.facts[to], known) {
			c.gains = true
			conditions = append(conditions, c)
		}
	}
	return conditions
}
