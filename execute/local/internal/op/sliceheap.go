package op

import "cmp"

// sliceHeap is the first panes of some slices of time, as a binary heap with the earliest first.
type sliceHeap []int64

func (h *sliceHeap) add(first int64) {
	*h = append(*h, first)
	heap := *h
	at := len(heap) - 1
	for at > 0 && heap[(at-1)/2] > first {
		heap[at] = heap[(at-1)/2]
		at = (at - 1) / 2
	}
	heap[at] = first
}

// takeFirst removes the earliest, and returns it.
func (h *sliceHeap) takeFirst() int64 {
	heap, n := *h, len(*h)-1
	earliest := heap[0]
	if n > 0 {
		siftDown(heap[:n], 0, heap[n], cmp.Less[int64])
	}
	*h = heap[:n]
	return earliest
}
