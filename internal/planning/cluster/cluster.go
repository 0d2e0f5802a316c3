// Package cluster chooses which jobs to merge, so that the work they share is done
// once. Finding the best choice is NP-hard. This merges the pair that saves most until
// none is left that may merge, and then packs what remains to save start-ups.
package cluster

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
)

// Problem is some jobs, numbered so that each comes after those that it reads.
type Problem struct {
	After  [][]int
	Shared []Work
	// Pack means that jobs which share nothing are worth merging too.
	Pack bool
	// Veto says why two sets of jobs may not be one, or "". It need not think of cycles.
	Veto func(a, b []int) string
	// Kind tells jobs apart that Veto is unlikely to let merge, to guide packing.
	Kind func(job int) string
	// Meter, unless nil, counts the search. Once it has stopped, the solution is worthless.
	Meter *meter.Meter
}

// Work is something that each of several jobs does.
type Work struct {
	Cost float64
	Jobs []int
}

// Cycle is the reason for refusing a merge that another job lies in the middle of.
const Cycle = "another job comes after one and before the other, so they would wait for each other"

// Refusal is a merge that would have saved something.
type Refusal struct {
	A, B   []int
	Saving float64
	Reason string
}

// Solution is a partition of the jobs.
type Solution struct {
	s *solver
	// Sets are sorted, and in the order of their first jobs.
	Sets [][]int
	// Saving is the shared work that is no longer repeated.
	Saving float64
}

// Solve merges jobs. Of two merges, it first makes the one with the greater saving
// divided by its count of jobs to the power thrift. So a thrift of 0 is plain greed,
// and more keeps room in sets whose size is capped.
func Solve(p Problem, thrift float64) Solution {
	s := newSolver(p, thrift)
	for a := range s.sets {
		s.offer(a, func(b int) bool { return b > a })
	}
	for s.queue.Len() > 0 && s.Meter.Add(meter.Work, meter.Insert) {
		c := heap.Pop(&s.queue).(candidate)
		if len(s.sets[c.a].jobs) == c.sizeA && len(s.sets[c.b].jobs) == c.sizeB && s.refuse(c.a, c.b) == "" {
			s.offer(s.merge(c.a, c.b), func(int) bool { return true })
		}
	}
	if p.Pack {
		s.pack()
	}
	solution := Solution{s: s, Saving: s.saving}
	for _, set := range s.sets {
		if len(set.jobs) > 0 {
			solution.Sets = append(solution.Sets, slices.Sorted(slices.Values(set.jobs)))
		}
	}
	slices.SortFunc(solution.Sets, func(a, b []int) int { return a[0] - b[0] })
	return solution
}

// Refusals returns the merges of two sets that would save most, up to a count.
func (solution Solution) Refusals(most int) []Refusal {
	s := solution.s
	var all []candidate
	for a := range s.sets {
		s.neighbours(a, func(b int, saving float64) {
			if b > a {
				all = append(all, candidate{a: a, b: b, score: saving})
			}
		})
	}
	slices.SortFunc(all, candidate.compare)
	var refusals []Refusal
	for _, c := range all[:min(len(all), most)] {
		if reason := s.refuse(c.a, c.b); reason != "" {
			a, b := slices.Sorted(slices.Values(s.sets[c.a].jobs)), slices.Sorted(slices.Values(s.sets[c.b].jobs))
			refusals = append(refusals, Refusal{A: a, B: b, Saving: c.score, Reason: reason})
		}
	}
	return refusals
}

// set is some merged jobs. One that has been merged into another has none.
type set struct {
	jobs  []int
	works []int // sorted
}

type solver struct {
	Problem
	thrift float64
	sets   []set
	setOf  []int // by job
	order  *order
	queue  queue
	saving float64

	gains   []float64 // scratch, by set
	counted []int     // by set: the last stamp at which a work was counted for it
	stamp   int
}

func newSolver(p Problem, thrift float64) *solver {
	n := len(p.After)
	s := &solver{Problem: p, thrift: thrift, sets: make([]set, n), setOf: make([]int, n), gains: make([]float64, n), counted: make([]int, n)}
	jobs := make([][]int, len(p.Shared))
	for w, work := range p.Shared {
		jobs[w] = work.Jobs
	}
	for j, works := range dag.Invert(jobs, n) {
		s.sets[j], s.setOf[j] = set{[]int{j}, works}, j
	}
	s.order = newOrder(s)
	return s
}

// neighbours calls visit for each set that shares work with set a.
func (s *solver) neighbours(a int, visit func(b int, saving float64)) {
	const widest = 256 // Of the jobs that share one work, only so many near this set's are looked at.
	var found []int
	for _, w := range s.sets[a].works {
		work := s.Shared[w]
		if len(work.Jobs) > widest {
			at, _ := slices.BinarySearch(work.Jobs, s.sets[a].jobs[0])
			work.Jobs = work.Jobs[max(at-widest/8, 0):min(at+widest/8, len(work.Jobs))]
		}
		if !s.Meter.Add(meter.Work, len(work.Jobs)) {
			break
		}
		s.stamp++
		for _, job := range work.Jobs {
			if b := s.setOf[job]; b != a && s.counted[b] != s.stamp && work.Cost > 0 {
				if s.gains[b] == 0 {
					found = append(found, b)
				}
				s.counted[b], s.gains[b] = s.stamp, s.gains[b]+work.Cost
			}
		}
	}
	for _, b := range found {
		visit(b, s.gains[b])
		s.gains[b] = 0
	}
}

func (s *solver) offer(a int, takes func(b int) bool) {
	s.neighbours(a, func(b int, saving float64) {
		if sizeA, sizeB := len(s.sets[a].jobs), len(s.sets[b].jobs); takes(b) {
			heap.Push(&s.queue, candidate{a, b, sizeA, sizeB, score(saving, sizeA+sizeB, s.thrift)})
		}
	})
	const candidateBytes = 100 // with the room that the queue grows by
	held := s.queue.Len() * candidateBytes
	s.Meter.Add(meter.Bytes, max(held-s.Meter.Used(meter.Bytes), 0)) // One queue is held at a time.
}

func (s *solver) refuse(a, b int) string {
	if reason := s.Veto(s.sets[a].jobs, s.sets[b].jobs); reason != "" {
		return reason
	}
	if s.order.between(a, b) {
		return Cycle
	}
	return ""
}

// merge joins two sets that refuse has just allowed, and returns the one that is left.
func (s *solver) merge(a, b int) int {
	a, b = s.order.join(a, b)
	s.Meter.Add(meter.Work, (len(s.sets[a].works)+len(s.sets[b].works))*meter.Lookup)
	works := slices.Concat(s.sets[a].works, s.sets[b].works)
	slices.Sort(works)
	for i := 1; i < len(works); i++ {
		if works[i] == works[i-1] {
			s.saving += s.Shared[works[i]].Cost
		}
	}
	for _, job := range s.sets[b].jobs {
		s.setOf[job] = a
	}
	s.sets[a], s.sets[b] = set{append(s.sets[a].jobs, s.sets[b].jobs...), slices.Compact(works)}, set{}
	return a
}

// pack goes through the sets in order, and adds each to the fullest recent one of its kind that will take it.
func (s *solver) pack() {
	const recent = 12
	var live []int
	for a, set := range s.sets {
		if len(set.jobs) > 0 {
			live = append(live, a)
		}
	}
	slices.SortFunc(live, func(a, b int) int { return s.order.rank[a] - s.order.rank[b] })
	open := map[string][]int{}
	for _, a := range live {
		if s.Meter.Stopped() {
			return
		}
		kind := ""
		if len(live) > recent {
			kind = s.Kind(s.sets[a].jobs[0])
		}
		others := open[kind]
		fullest := slices.SortedStableFunc(slices.Values(others), func(x, y int) int { return cmp.Compare(len(s.sets[y].jobs), len(s.sets[x].jobs)) })
		if i := slices.IndexFunc(fullest, func(b int) bool { return s.refuse(b, a) == "" }); i >= 0 {
			others = slices.DeleteFunc(others, func(b int) bool { return b == fullest[i] })
			a = s.merge(fullest[i], a)
		}
		open[kind] = append(others[max(len(others)-recent+1, 0):], a)
	}
}
