package op

// siftDown puts x at a place in a binary heap, or below it where it belongs. Above says which of two is nearer the top.
func siftDown[T any](heap []T, at int, x T, above func(a, b T) bool) {
	for child := 2*at + 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && above(heap[child+1], heap[child]) {
			child++
		}
		if !above(heap[child], x) {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = x
}
