package source

import "container/heap"

// queue is a heap of a stream's partitions. What orders one must not change while it is in there, without a call of fix.
type queue struct {
	compare func(a, b *Partition) int
	place   func(*Partition) *int // where it keeps a partition's index plus one, or 0 if it does not hold it
	items   []*Partition
}

// first returns the least partition, or nil.
func (q *queue) first() *Partition {
	if len(q.items) == 0 {
		return nil
	}
	return q.items[0]
}

// fix adds a partition, or moves it to where it now belongs.
func (q *queue) fix(p *Partition) {
	if *q.place(p) == 0 {
		heap.Push(q, p)
	} else {
		heap.Fix(q, *q.place(p)-1)
	}
}

// remove takes a partition out, if it is there.
func (q *queue) remove(p *Partition) {
	if *q.place(p) != 0 {
		heap.Remove(q, *q.place(p)-1)
	}
}

// The rest is for package heap.

func (q *queue) Len() int { return len(q.items) }

func (q *queue) Less(i, j int) bool { return q.compare(q.items[i], q.items[j]) < 0 }

func (q *queue) Swap(i, j int) {
	q.items[i], q.items[j] = q.items[j], q.items[i]
	*q.place(q.items[i]) = i + 1
	*q.place(q.items[j]) = j + 1
}

func (q *queue) Push(item any) {
	p := item.(*Partition)
	q.items = append(q.items, p)
	*q.place(p) = len(q.items)
}

func (q *queue) Pop() any {
	last := len(q.items) - 1
	p := q.items[last]
	q.items = q.items[:last]
	*q.place(p) = 0
	return p
}
