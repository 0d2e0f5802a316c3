package op

import "github.com/pipeplan/pipeplan/execute/internal/ground/vec"

// timeTrees keeps the numbered rows of each key in order of time, as a treap: a search tree that is also a heap
// by a hash of the row's number, and so is shallow in whatever order times come. A link is a row plus one, or 0.
//
// A key's new rows wait in a list until the key is searched, so those of a key that never is cost no more than a link.
type timeTrees struct {
	times *vec.Vector // by row
	nodes []treeNode  // by row
	roots []treeRoot  // by key
}

// treeNode links the subtrees of a row. While it waits, earlier links the row that came before it.
type treeNode struct{ earlier, later uint32 }

type treeRoot struct{ tree, waiting uint32 }

// timeRange includes both its ends.
type timeRange struct{ from, to int64 }

func (t *timeTrees) size() int { return 8 * (cap(t.nodes) + cap(t.roots)) }

// grow makes room for so many rows and keys.
func (t *timeTrees) grow(rows, keys int) {
	t.nodes = vec.Extend(t.nodes, rows)
	t.roots = vec.Extend(t.roots, keys)
}

func (t *timeTrees) add(key uint32, row int) {
	root := &t.roots[key]
	t.nodes[row].earlier = root.waiting
	root.waiting = uint32(row + 1)
}

// lacks reports whether a key has no rows.
func (t *timeTrees) lacks(key uint32) bool { return t.roots[key] == treeRoot{} }

// tree returns the tree of all of a key's rows.
func (t *timeTrees) tree(key uint32) uint32 {
	root := &t.roots[key]
	for root.waiting != 0 {
		link := root.waiting
		root.waiting = t.nodes[link-1].earlier
		t.insert(&root.tree, link)
	}
	return root.tree
}

// priority mixes the bits of a link. No two links have the same.
func priority(link uint32) uint32 {
	link *= 0x9e3779b1
	link ^= link >> 15
	link *= 0x85ebca6b
	return link ^ link>>13
}

// precedes orders rows by time, and then by number, so that equal times leave a tree shallow too.
func (t *timeTrees) precedes(a, b uint32) bool {
	x, y := t.times.Ints[a-1], t.times.Ints[b-1]
	return x < y || x == y && a < b
}

// insert descends to where a row belongs by its priority, and splits the subtree there into the row's two.
func (t *timeTrees) insert(place *uint32, link uint32) {
	rank := priority(link)
	for *place != 0 && priority(*place) > rank {
		if t.precedes(link, *place) {
			place = &t.nodes[*place-1].earlier
		} else {
			place = &t.nodes[*place-1].later
		}
	}
	rest := *place
	*place = link
	earlier, later := &t.nodes[link-1].earlier, &t.nodes[link-1].later
	for rest != 0 {
		node := &t.nodes[rest-1]
		if t.precedes(rest, link) {
			*earlier = rest
			earlier, rest = &node.later, node.later
		} else {
			*later = rest
			later, rest = &node.earlier, node.earlier
		}
	}
	*earlier, *later = 0, 0
}

// last returns the latest time in a range that one of a key's rows has, if any does.
func (t *timeTrees) last(key uint32, r timeRange) (latest int64, exists bool) {
	for link := t.tree(key); link != 0; {
		time := t.times.Ints[link-1]
		if time > r.to {
			link = t.nodes[link-1].earlier
			continue
		}
		latest, exists = time, time >= r.from
		link = t.nodes[link-1].later
	}
	return latest, exists
}

// has reports whether a key has a row in a range.
func (t *timeTrees) has(key uint32, r timeRange) bool {
	_, exists := t.last(key, r)
	return exists
}

// find appends a key's rows in a range to dst, in order of time.
func (t *timeTrees) find(dst []uint32, key uint32, r timeRange) []uint32 {
	return t.findUnder(dst, t.tree(key), r)
}

func (t *timeTrees) findUnder(dst []uint32, link uint32, r timeRange) []uint32 {
	for link != 0 {
		time, node := t.times.Ints[link-1], t.nodes[link-1]
		switch {
		case time < r.from:
			link = node.later
		case time > r.to:
			link = node.earlier
		default:
			if node.earlier != 0 {
				dst = t.findUnder(dst, node.earlier, r)
			}
			dst = append(dst, link-1)
			link = node.later
		}
	}
	return dst
}

// take is find, and also removes the rows.
func (t *timeTrees) take(dst []uint32, key uint32, r timeRange) []uint32 {
	t.tree(key)
	return t.takeUnder(dst, &t.roots[key].tree, r)
}

func (t *timeTrees) takeUnder(dst []uint32, place *uint32, r timeRange) []uint32 {
	for *place != 0 {
		row := *place - 1
		time, node := t.times.Ints[row], &t.nodes[row]
		switch {
		case time < r.from:
			place = &node.later
		case time > r.to:
			place = &node.earlier
		default:
			dst = t.takeUnder(dst, &node.earlier, r)
			dst = append(dst, row)
			dst = t.takeUnder(dst, &node.later, r)
			t.merge(place, node.earlier, node.later)
			return dst
		}
	}
	return dst
}

// merge puts the rows of two trees at a place. All those of the first precede those of the second.
func (t *timeTrees) merge(place *uint32, first, second uint32) {
	for first != 0 && second != 0 {
		if priority(first) > priority(second) {
			*place = first
			place = &t.nodes[first-1].later
			first = *place
		} else {
			*place = second
			place = &t.nodes[second-1].earlier
			second = *place
		}
	}
	*place = max(first, second)
}
