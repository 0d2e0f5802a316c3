package cluster

import (
	"cmp"
	"math"
)

// candidate is a merge of two sets. It is stale once either has another size.
type candidate struct {
	a, b, sizeA, sizeB int
	score              float64
}

// score is rounded, since math.Pow's last bits differ between machines and the choice must not.
func score(saving float64, jobs int, thrift float64) float64 {
	return float64(float32(saving / math.Pow(float64(jobs), thrift)))
}

// compare puts the best first, and of equals the smallest.
func (c candidate) compare(d candidate) int {
	if c.score != d.score {
		return cmp.Compare(d.score, c.score)
	}
	return cmp.Or(c.sizeA+c.sizeB-d.sizeA-d.sizeB, c.a-d.a, c.b-d.b)
}

// queue is a heap of candidates.
type queue []candidate

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].compare(q[j]) < 0 }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(c any)        { *q = append(*q, c.(candidate)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
