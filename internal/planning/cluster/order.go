package cluster

import (
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
)

// order keeps the sets in a topological order as they merge. A path from one set to
// another passes only sets that are ranked between them, so no search goes further.
type order struct {
	*solver
	readers [][]int // by job
	rank    []int   // by set
	seen    []int   // by set: the last search that reached it
	search  int
}

func newOrder(s *solver) *order {
	o := &order{solver: s, readers: dag.Invert(s.After, len(s.After)), rank: make([]int, len(s.After)), seen: make([]int, len(s.After))}
	for j := range o.rank {
		o.rank[j] = j
	}
	return o
}

// reach returns the sets between from and to that edges lead to from from, and whether
// one of them leads to to. If one does, it stops early.
func (o *order) reach(edges [][]int, from, to int) (found []int, through bool) {
	low, high := min(o.rank[from], o.rank[to]), max(o.rank[from], o.rank[to])
	o.search++
	work := 0
	defer func() { o.Meter.Add(meter.Work, work) }()
	found = []int{from}
	for i := 0; i < len(found); i++ {
		for _, job := range o.sets[found[i]].jobs {
			work += 1 + len(edges[job])
			for _, next := range edges[job] {
				switch n := o.setOf[next]; {
				case n == to && i > 0:
					return nil, true
				case low < o.rank[n] && o.rank[n] < high && o.seen[n] != o.search:
					o.seen[n], found = o.search, append(found, n)
				}
			}
		}
	}
	return found[1:], false
}

func (o *order) sorted(a, b int) (first, second int) {
	if o.rank[a] > o.rank[b] {
		return b, a
	}
	return a, b
}

// between reports whether a third set lies on a path from one of two to the other.
func (o *order) between(a, b int) bool {
	first, second := o.sorted(a, b)
	_, through := o.reach(o.readers, first, second)
	return through
}

// join reorders for a merge of two sets with none between them: what the second needs
// goes before them, and what needs the first after. It returns the set to keep, and the other.
func (o *order) join(a, b int) (kept, dropped int) {
	first, second := o.sorted(a, b)
	later, _ := o.reach(o.readers, first, second)
	earlier, _ := o.reach(o.After, second, first)
	byRank := func(x, y int) int { return o.rank[x] - o.rank[y] }
	slices.SortFunc(earlier, byRank)
	slices.SortFunc(later, byRank)
	moved := slices.Concat(earlier, []int{first, second}, later)
	ranks := make([]int, len(moved))
	for i, set := range moved {
		ranks[i] = o.rank[set]
	}
	slices.Sort(ranks)
	for i, set := range moved {
		o.rank[set] = ranks[i]
	}
	return first, second
}
