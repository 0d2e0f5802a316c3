package rewrite

import (
	"math/bits"
	"slices"
)

// These bound the sources that are read again: a small one is cheap to hold, and one with many readers cheap to share.
const (
	leastRereadRows   = 100_000
	mostRereadReaders = 8
)

// rereadSources gives a reader a source of its own, where both sides of a join come from that source. One side
// would have to be held until the other had ended, and neither could skip what only the other needs.
//
//	join(a, aggregate(a))   =>   join(a, aggregate(a again))
func (r *rewriter) rereadSources() {
	changed := false
	for s, n := range r.nodes {
		known := r.sources[n.ID]
		if !n.IsSource() || !known.Rereads || known.Rows < leastRereadRows || n.readers < 2 || n.readers > mostRereadReaders {
			continue
		}
		if !n.fixed && !n.checkKey {
			changed = r.reread(n, r.nodes[s+1:]) || changed
		}
	}
	if changed {
		r.relist()
	}
}

func (r *rewriter) reread(source *node, later []*node) bool {
	type read struct {
		reader *node
		k      int
	}
	var reads []read          // of the source. A set of them has a bit for each.
	var apart uint            // those that are to have a copy
	var joins []string        // that are the reason
	feeds := map[*node]uint{} // the reads that a node's rows come from
	for _, n := range later {
		sides := make([]uint, len(n.from))
		for k, parent := range n.from {
			sides[k] = feeds[parent]
			if parent == source {
				sides[k] = 1 << len(reads)
				reads = append(reads, read{reader: n, k: k})
			}
			feeds[n] |= sides[k]
		}
		if _, isJoin := n.join(); !isJoin || n.fixed {
			continue
		}
		onLeft, onRight := sides[left]&^apart, sides[right]&^apart
		if onLeft != 0 && onRight&^onLeft != 0 {
			apart |= onRight &^ onLeft
			joins = append(joins, n.ID)
		}
	}
	for i, read := range reads {
		if apart>>i&1 == 1 {
			read.reader.from[read.k] = new(*source)
		}
	}
	if apart != 0 {
		r.note(Reread, slices.Concat([]string{source.ID}, joins), "%q is read %d times, since both sides of %q come from it, and one would have to be held",
			source.ID, bits.OnesCount(apart)+1, joins[0])
	}
	return apart != 0
}
