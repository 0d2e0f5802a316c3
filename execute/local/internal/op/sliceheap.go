package op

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
	earliest, moved := heap[0], heap[n]
	at := 0
	for child := 1; child < n; child = 2*at + 1 {
		if child+1 < n && heap[child+1] < heap[child] {
			child++
		}
		if heap[child] >= moved {
			break
		}
		heap[at] = heap[child]
		at = child
	}
	heap[at] = moved
	*h = heap[:n]
	return earliest
}
