package op

import "github.com/pipeplan/pipeplan/execute/internal/ground/vec"

// entry is a held row, with a word that settles most comparisons.
type entry struct {
	rank uint64
	row  uint32
}

// heaps keeps the best few entries of each group, all in one array. Those of a group
// that has its limit are a heap, with the worst first.
type heaps struct {
	limit   int
	compare func(a, b entry) int

	entries []entry
	extents []extent // by group
	bar     []uint64 // by group, and inverted: no entry of a greater rank can enter
	live    int
}

// extent is where a group's entries are. It has room for a power of two of them, or for the limit.
type extent struct{ at, n uint32 }

func (h *heaps) grow(groups int) {
	h.extents, h.bar = vec.Extend(h.extents, groups), vec.Extend(h.bar, groups)
}

func (h *heaps) reset() {
	h.entries, h.extents, h.bar, h.live = h.entries[:0], h.extents[:0], h.bar[:0], 0
}

func (h *heaps) size() int { return 16 * (len(h.entries) + len(h.extents)) }

func (h *heaps) of(group int) []entry { return h.entries[h.extents[group].at:][:h.extents[group].n] }

// candidates lists the rows whose ranks may let them enter their groups, in the memory of dst.
func (h *heaps) candidates(dst, groups []uint32, ranks []uint64) []uint32 {
	dst = vec.Resize(dst, len(groups))
	n, bar := 0, h.bar
	for i, rank := range ranks[:len(groups)] {
		step := 0
		if rank <= ^bar[groups[i]] {
			step = 1
		}
		dst[n] = uint32(i)
		n += step
	}
	return dst[:n]
}

func (h *heaps) offer(group uint32, e entry) {
	x := &h.extents[group]
	n := int(x.n)
	if n < h.limit {
		if n != 1 && n&(n-1) == 0 { // It has no more room.
			moved := len(h.entries)
			vec.Room(&h.entries, min(max(2*n, 2), h.limit))
			copy(h.entries[moved:], h.of(int(group)))
			x.at = uint32(moved)
		}
		h.entries[int(x.at)+n], h.live = e, h.live+1
		x.n++
		if n+1 < h.limit {
			return
		}
	}
	heap := h.entries[x.at:][:h.limit]
	if n < h.limit {
		for at := len(heap)/2 - 1; at >= 0; at-- {
			siftDown(heap, at, heap[at], h.worse)
		}
	} else if h.worse(heap[0], e) {
		siftDown(heap, 0, e, h.worse)
	}
	h.bar[group] = ^heap[0].rank
}

func (h *heaps) worse(a, b entry) bool {
	return a.rank > b.rank || a.rank == b.rank && h.compare(a, b) > 0
}
