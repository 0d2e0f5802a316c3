package rewrite

import (
	"cmp"
	"math"
	"slices"
)

// tree is some of a region's leaves, joined.
type tree struct {
	leaves    uint64
	sides     [2]*tree // nil for a leaf
	rows      float64
	paired    float64 // its rows before its filters
	payload   float64 // the bytes of a row, less its keys
	cost      float64
	avoidable float64   // a further cost, which shrinks with each table that its rows are looked up in
	keys      []treeKey // by class, in order
	filters   []int     // those of the region's that it is the first to have the columns for
}

func (t *tree) weight() float64 { return weight(t.rows, t.payload+valueBytes*float64(len(t.keys))) }
func (t *tree) burden() float64 { return t.weight() + t.avoidable }
func (t *tree) total() float64  { return t.cost + t.avoidable }

type treeKey struct {
	class int
	domain
	guessed bool // nothing shows that its class has many values
}

func byClass(a, b treeKey) int { return cmp.Compare(a.class, b.class) }

// orderer estimates the trees of a region.
type orderer struct {
	*region
	holders map[int]uint64 // by class: the leaves that have a column of it
	needs   [][]uint64     // by filter: the holders of each column that it reads
}

func (o orderer) leaf(i int) *tree {
	l := o.leaves[i]
	t := &tree{leaves: 1 << i, rows: l.rows, avoidable: l.avoidable}
	for c, column := range l.columns {
		class := o.classOf(l.first + c)
		switch {
		case o.holders[class] == t.leaves && l.needed.Index(column.Name) >= 0:
			t.payload += widthOf(column)
		case o.holders[class] != t.leaves && !slices.ContainsFunc(t.keys, func(k treeKey) bool { return k.class == class }):
			t.keys = append(t.keys, treeKey{class: class, domain: o.domainOf(l.node, column.Name)})
		}
	}
	slices.SortFunc(t.keys, byClass)
	o.filter(t, 0, 0)
	return t
}

// settle gives one size to the domains of a class that were not counted, so that no order is estimated to give fewer rows than
// another. They are taken to refer to the smallest table, unless more values than it has were counted.
func settle(leaves []*tree) {
	classes := map[int][]*treeKey{}
	for _, t := range leaves {
		for i := range t.keys {
			classes[t.keys[i].class] = append(classes[t.keys[i].class], &t.keys[i])
		}
	}
	for _, keys := range classes {
		smallest, counted := slices.MinFunc(keys, func(a, b *treeKey) int { return cmp.Compare(a.size, b.size) }).domain, 0.0
		for _, key := range keys {
			if key.counted {
				counted = max(counted, key.size)
			}
		}
		for _, key := range keys {
			if !key.counted {
				key.size = min(key.size, max(smallest.size, counted))
			}
			key.counted, key.guessed = true, counted == 0 && !smallest.serial
		}
	}
}

// filter applies to a tree the filters that it has the columns for, and that neither of its sides had.
func (o orderer) filter(t *tree, a, b uint64) {
	for f, needs := range o.needs {
		covers := func(leaves uint64) bool {
			return leaves != 0 && !slices.ContainsFunc(needs, func(holders uint64) bool { return holders&leaves == 0 })
		}
		if covers(t.leaves) && !covers(a) && !covers(b) {
			t.filters = append(t.filters, f)
			t.rows = max(t.rows*o.filters[f].kept, 1)
		}
	}
}

// pairs returns how many rows the join of two trees has, or infinity if they share no key. Shared, unless nil, is given each that they do.
func (o orderer) pairs(a, b *tree, shared func(treeKey)) float64 {
	var keys matching
	guessed := true
	for x, y := a.keys, b.keys; len(x) > 0 && len(y) > 0; {
		switch {
		case x[0].class < y[0].class:
			x = x[1:]
		case y[0].class < x[0].class:
			y = y[1:]
		default:
			key := x[0]
			key.domain = keys.add(x[0].domain, y[0].domain)
			guessed = guessed && key.guessed
			if shared != nil {
				shared(key)
			}
			x, y = x[1:], y[1:]
		}
	}
	if keys.combinations == 0 {
		return math.Inf(1)
	}
	// People join by keys that are unique on one side. Part of such a key, or an equality that only follows from others, may well repeat on both.
	if guessed && !slices.ContainsFunc(o.merges, func(m merge) bool { return m.appliesTo(a.leaves, b.leaves) }) {
		return min(keys.rows(a.rows, b.rows)*math.Sqrt(keys.largest), mostRows)
	}
	return keys.rows(a.rows, b.rows)
}

// join puts the smaller of two trees on the right.
func (o orderer) join(a, b *tree) *tree {
	if a.burden() < b.burden() {
		a, b = b, a
	}
	t := &tree{leaves: a.leaves | b.leaves, sides: [2]*tree{a, b}, payload: a.payload + b.payload}
	t.rows = o.pairs(a, b, func(key treeKey) { t.keys = append(t.keys, key) })
	if len(t.keys) > 1 { // Several keys take a table that hashes, where one most often does not.
		t.cost = b.weight()
	}
	t.keys = slices.Concat(t.keys, a.keys, b.keys)
	slices.SortStableFunc(t.keys, byClass)
	t.keys = slices.CompactFunc(t.keys, func(x, y treeKey) bool { return x.class == y.class })
	t.keys = slices.DeleteFunc(t.keys, func(key treeKey) bool { return o.holders[key.class]&^t.leaves == 0 })
	t.paired = t.rows
	t.cost += a.cost + b.cost + b.burden() + passingCost*t.weight()
	t.avoidable = a.avoidable * min(t.rows/a.rows, 1)
	o.filter(t, a.leaves, b.leaves)
	return t
}
