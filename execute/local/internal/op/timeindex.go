package op

import (
	"math"
	"slices"
)

const (
	// never is the time of an item that waits for nothing.
	never = math.MaxInt64
	// blockItems is how many items share a bound in a timeIndex.
	blockItems = 32
)

// timeIndex finds the numbered items that have early times, without a look at the others. Its owner keeps
// the times, and it keeps a lower bound for each block of items. Items that come together mostly have times
// that lie together, so this costs far less than a heap, and at worst a block for each item that is found.
// The zero value is empty.
type timeIndex struct {
	// bounds is a binary tree with its root at 1. Its second half is the blocks, and each other node the least of its children.
	bounds []int64
}

// scanBlock looks at the items from first up to end, of which the last may not exist, and returns the least time that they have afterwards.
type scanBlock func(first, end int) int64

func (x *timeIndex) size() int { return 8 * cap(x.bounds) }

func (x *timeIndex) reset() { x.bounds = x.bounds[:0] }

// note records that an item has a time. A time that rises need not be noted again.
func (x *timeIndex) note(item int, time int64) {
	block := item / blockItems
	for block >= len(x.bounds)/2 {
		x.grow()
	}
	for node := len(x.bounds)/2 + block; node > 0 && time < x.bounds[node]; node /= 2 {
		x.bounds[node] = time
	}
}

// grow doubles the number of blocks.
func (x *timeIndex) grow() {
	old := len(x.bounds) / 2
	blocks := max(2*old, 1)
	x.bounds = slices.Grow(x.bounds, 2*(blocks-old))[:2*blocks]
	copy(x.bounds[blocks:], x.bounds[old:2*old])
	for node := blocks + old; node < 2*blocks; node++ {
		x.bounds[node] = never
	}
	for node := blocks - 1; node > 0; node-- {
		x.bounds[node] = min(x.bounds[2*node], x.bounds[2*node+1])
	}
}

// bound returns a time that no item is before. It is the least of their times if none has risen since its block was scanned.
func (x *timeIndex) bound() int64 {
	if len(x.bounds) == 0 {
		return never
	}
	return x.bounds[1]
}

// visit scans, in order, each block that may have a time up to limit. Nothing may be noted meanwhile.
func (x *timeIndex) visit(limit int64, scan scanBlock) {
	if len(x.bounds) > 0 {
		x.visitUnder(1, min(limit, never-1), scan)
	}
}

func (x *timeIndex) visitUnder(node int, limit int64, scan scanBlock) {
	if x.bounds[node] > limit {
		return
	}
	block := node - len(x.bounds)/2
	if block >= 0 {
		x.bounds[node] = scan(block*blockItems, (block+1)*blockItems)
		return
	}
	x.visitUnder(2*node, limit, scan)
	x.visitUnder(2*node+1, limit, scan)
	x.bounds[node] = min(x.bounds[2*node], x.bounds[2*node+1])
}

// least returns the least time of any item, or never.
func (x *timeIndex) least(scan scanBlock) int64 {
	for {
		bound := x.bound()
		x.visit(bound, scan)
		if x.bound() == bound {
			return bound
		}
	}
}
