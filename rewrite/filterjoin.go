package rewrite

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// The sides of a join.
const (
	left  = 0
	right = 1
)

// join returns the operator of a node that is one, with its type spelled out. The rules for joins rest on keys alone deciding a
// match, and on columns keeping their names. So any other join is not ok, and is to them a step like the rest.
func (n *node) join() (_ graph.Join, ok bool) {
	join, ok := n.Op.(graph.Join)
	if join.Type == "" {
		join.Type = graph.InnerJoin
	}
	return join, ok && len(n.op.Features()) == 0
}

// dropsUnmatched reports whether the rows of one side of a join count only if they match.
func dropsUnmatched(join graph.Join, side int) bool {
	return join.Type == graph.InnerJoin || join.Type == graph.SemiJoin || side == right && join.Type != graph.FullJoin
}

// twin returns the key of the other side of a join that has the very same value as a column of one side, in
// rows that match; or nil. Keys of two types do not, nor do floats, since 0 matches -0.
func (n *node) twin(side int, column string) *expr.Expr {
	join, _ := n.join()
	for _, pair := range join.On {
		if pair[side] == column && n.identical(pair) {
			return expr.Reference(pair[1-side])
		}
	}
	return nil
}

func (n *node) identical(pair [2]string) bool {
	t := n.from[left].typeOf(pair[left])
	return t == n.from[right].typeOf(pair[right]) && t != graph.Float64()
}

func (n *node) typeOf(column string) graph.Type { return n.columns[n.columns.Index(column)].Type }

// crossJoin adds to passed what each side of a join can test, and returns the conditions that neither can.
func (m *mover) crossJoin(n *node, entering []condition, passed [][]condition) (blocked []condition) {
	m.narrow(n, entering)
	for _, c := range entering {
		if m.passSides(n, c, passed) {
			continue
		}
		blocked = append(blocked, c)
		for side := range n.from {
			ofSide := func(part *expr.Expr) bool {
				return !slices.ContainsFunc(part.Columns(nil), func(column string) bool { return n.onSide(side, column) == nil })
			}
			if weaker := weaken(c.parsed, ofSide); weaker != nil {
				implied, _ := m.restate(c.implied(), weaker, c.columns) // Its parts were conditions there.
				m.passSides(n, implied, passed)
			}
		}
	}
	join, _ := n.join()
	for side := range n.from {
		if !dropsUnmatched(join, side) {
			continue
		}
		passed[side] = append(passed[side], m.factsAcross(n, side)...)
		for i := 0; m.hasOuter && i < len(join.On); i++ {
			passed[side] = append(passed[side], m.notNull(n, n.from[side].columns, join.On[i][side]))
		}
	}
	return blocked
}

// passOne gives a condition to the side of any join that can test it in the join's place, if one can.
func (m *mover) passOne(n *node, c condition, passed [][]condition) bool {
	for side := range n.from {
		if translated, ok := m.before(n, side, c); ok {
			passed[side] = append(passed[side], translated)
			return true
		}
	}
	return false
}

// onSide returns a column of a join in the terms of one side, by which that side's rows may be dropped; or nil.
func (n *node) onSide(side int, column string) *expr.Expr {
	if e := n.op.Before(side, n.from[side].columns, column); e != nil {
		return e
	}
	twin := n.twin(left, column)
	if twin != nil && side == left { // The key of a full join is either side's.
		return expr.Reference(column)
	}
	return twin
}

// passSides gives a condition to each side that can test it, and reports whether the join's own rows then need no test.
//
//	filter(k = 5, join(a, b))   =>   join(filter(k = 5, a), filter(b_k = 5, b))
func (m *mover) passSides(n *node, c condition, passed [][]condition) (done bool) {
	if len(c.columns) == 0 {
		return false
	}
	var sides [2]condition
	var can [2]bool
	for side, parent := range n.from {
		sides[side], can[side] = m.translate(c, parent, func(column string) *expr.Expr { return n.onSide(side, column) })
		can[side] = can[side] && !c.wasteful(n, parent)
		sides[side].gains = true
	}
	join, _ := n.join()
	if join.Type == graph.FullJoin {
		done = can[left] && can[right]
	} else {
		done = can[left] || can[right] && join.Type == graph.InnerJoin
	}
	if !done {
		return false
	}
	if can[left] && join.Type != graph.FullJoin { // The left's test is enough.
		sides[right] = sides[right].implied()
	}
	for side := range sides {
		if can[side] {
			passed[side] = append(passed[side], sides[side])
		}
	}
	return true
}

// narrow stops an outer join from giving the unmatched rows of a side, if some condition would drop them all.
//
//	filter(y = 2, left join(a, b))   =>   filter(y = 2, join(a, b))
func (m *mover) narrow(n *node, entering []condition) {
	join, _ := n.join()
	if join.Type != graph.LeftJoin && join.Type != graph.FullJoin {
		return
	}
	ofLeft := func(column string) bool { return n.from[left].columns.Index(column) >= 0 }
	rejecting := func(isNull func(column string) bool) []condition {
		return slices.DeleteFunc(slices.Clone(entering), func(c condition) bool { return !c.checked.RejectsNull(isNull) })
	}
	was := join.Type
	var by []condition
	if join.Type == graph.FullJoin {
		by = rejecting(func(column string) bool { return ofLeft(column) && !slices.Contains(n.op.Key(left), column) })
		if len(by) == 0 {
			return
		}
		join.Type = graph.LeftJoin
	}
	if more := rejecting(func(column string) bool { return !ofLeft(column) }); len(more) > 0 {
		by, join.Type = append(by, more...), graph.InnerJoin
	}
	if join.Type != was {
		n.become(join)
		m.note(OuterJoin, []string{n.ID}, "%q becomes %s where it was %s, since %s would drop the rows that it no longer gives",
			n.ID, join.Type, was, phrase.Names(origins(by)))
	}
}
