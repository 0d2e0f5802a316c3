package rewrite

import (
	"cmp"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
)

const (
	// passingCost is that of a byte which passes between two joins, where one that is held costs 1.
	passingCost = 0.2
	// worthwhile is the most that a new order may cost, as a share of the declared.
	worthwhile = 0.9
	// mostSearched is how many trees are few enough to try in every order.
	mostSearched = 8
)

// orderJoins runs each region's inner joins in the order that keeps the rows between them fewest.
//
//	join(join(large, medium), tiny)   =>   join(large, join(medium, tiny))
func (r *rewriter) orderJoins() {
	inside := map[*node]bool{}
	for _, n := range slices.Backward(r.nodes) {
		if _, isSelect := n.Op.(graph.Select); inside[n] || isSelect || n.rows == 0 {
			continue
		}
		g := &region{rewriter: r, compared: map[string]bool{}, claimed: 1}
		filtersJoin := len(n.from) == 1 && n.from[0].reorderable() && g.leadsToJoin(n, 0)
		if !n.reorderable() && !filtersJoin {
			continue
		}
		columns, _ := g.flatten(n, 0, true)
		for _, member := range g.inside {
			inside[member] = true
		}
		if len(g.leaves) > 2 && !slices.ContainsFunc(g.leaves, func(l leaf) bool { return l.rows == 0 }) {
			g.improve(n, columns)
		}
	}
	r.relist()
}

func (g *region) improve(root *node, columns scope) {
	o := orderer{region: g, holders: map[int]uint64{}}
	for i, l := range g.leaves {
		for c := range l.columns {
			o.holders[g.classOf(l.first+c)] |= 1 << i
		}
	}
	for _, f := range g.filters {
		var needs []uint64
		for _, column := range f.where.columns {
			needs = append(needs, o.holders[g.classOf(column)])
		}
		o.needs = append(o.needs, needs)
	}
	var leaves []*tree
	for i := range g.leaves {
		leaves = append(leaves, o.leaf(i))
	}
	settle(leaves)
	declared, best := o.declared(leaves), o.search(o.greedy(leaves))
	if best.total() < worthwhile*declared.total() {
		g.note(JoinOrder, g.joinIDs(), "the joins run as %s, which holds and passes less%s", g.describe(best),
			g.figures("about %s%% of what the declared order would", 100*best.total()/declared.total()))
		g.rebuild(root, columns, best)
	}
}

func (o orderer) declared(leaves []*tree) (whole *tree) {
	trees := map[uint64]*tree{}
	for _, t := range leaves {
		trees[t.leaves] = t
	}
	for _, m := range o.merges {
		whole = o.join(trees[m.sides[left]], trees[m.sides[right]])
		trees[whole.leaves] = whole
	}
	return whole
}

// greedy joins, again and again, the two trees whose join is cheapest, until few are left. It looks at each pair once.
func (o orderer) greedy(leaves []*tree) []*tree {
	type candidate struct {
		a, b *tree
		cost float64
	}
	var trees []*tree
	var candidates []candidate
	add := func(t *tree) {
		for _, other := range trees {
			if rows := o.pairs(other, t, nil); !math.IsInf(rows, 1) {
				candidates = append(candidates, candidate{other, t, weight(rows, other.payload+t.payload) + min(other.burden(), t.burden())})
			}
		}
		trees = append(trees, t)
	}
	// Ties go by size and then by name, so that the declared order decides nothing.
	byName := func(a, b *tree) int {
		return cmp.Or(cmp.Compare(a.rows, b.rows), cmp.Compare(o.leafOf(a).ID, o.leafOf(b).ID))
	}
	for _, t := range slices.SortedStableFunc(slices.Values(leaves), byName) {
		add(t)
	}
	for len(trees) > mostSearched {
		best := slices.MinFunc(candidates, func(x, y candidate) int { return cmp.Compare(x.cost, y.cost) })
		joined := o.join(best.a, best.b)
		used := func(t *tree) bool { return t.leaves&joined.leaves != 0 }
		trees = slices.DeleteFunc(trees, used)
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return used(c.a) || used(c.b) })
		add(joined)
	}
	return trees
}

// search returns the cheapest way to join some trees, by finding that of each set of them from those of its parts.
func (o orderer) search(trees []*tree) *tree {
	best := make([]*tree, 1<<len(trees)) // by set; nil if keys do not connect it
	for i, t := range trees {
		best[1<<i] = t
	}
	for set := range best {
		for part := (set - 1) & set; part > set^part; part = (part - 1) & set {
			a, b := best[part], best[set^part]
			if a == nil || b == nil || math.IsInf(o.pairs(a, b, nil), 1) {
				continue
			}
			if joined := o.join(a, b); best[set] == nil || joined.total() < best[set].total() {
				best[set] = joined
			}
		}
	}
	return best[len(best)-1]
}
