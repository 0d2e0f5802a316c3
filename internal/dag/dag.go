// Package dag holds a directed graph in dense arrays, orders it, and shows it to gonum.
package dag

import (
	"cmp"
	"slices"
	"strings"
)

// DAG is a graph of the vertices 0 to len(Names)-1. An edge may repeat.
type DAG struct {
	Names    []string
	Parents  [][]int
	Children [][]int // each in ascending order
}

// New returns the graph in which each vertex has the given parents.
func New(names []string, parents [][]int) *DAG {
	counts, edges := make([]int, len(parents)), 0
	for _, list := range parents {
		for _, p := range list {
			counts[p]++
		}
		edges += len(list)
	}
	children, pool := make([][]int, len(parents)), make([]int, edges)
	for i, n := range counts {
		children[i], pool = pool[:0:n], pool[n:]
	}
	for i, list := range parents {
		for _, p := range list {
			children[p] = append(children[p], i)
		}
	}
	return &DAG{names, parents, children}
}

// Order returns the vertices by depth and then by name, which puts parents first
// and does not depend on how they are numbered. It leaves out those in or after a cycle.
func (g *DAG) Order() []int {
	waiting := make([]int, len(g.Names))
	order := make([]int, 0, len(g.Names))
	for i, parents := range g.Parents {
		if waiting[i] = len(parents); waiting[i] == 0 {
			order = append(order, i)
		}
	}
	for done := 0; done < len(order); {
		level := order[done:]
		slices.SortFunc(level, func(a, b int) int { return cmp.Or(strings.Compare(g.Names[a], g.Names[b]), a-b) })
		for _, i := range level {
			for _, child := range g.Children[i] {
				if waiting[child]--; waiting[child] == 0 {
					order = append(order, child)
				}
			}
		}
		done += len(level)
	}
	return order
}

// Cycles returns a short cycle from each tangle of them, starting at the tangle's
// least name. Its first vertex is not repeated at its end.
func (g *DAG) Cycles() [][]int {
	var cycles [][]int
	for _, tangle := range g.tangles() {
		inside := map[int]bool{}
		for _, v := range tangle {
			inside[v] = true
		}
		start := slices.MinFunc(tangle, g.byName)
		if path := g.path(start, inside); path != nil {
			cycles = append(cycles, path)
		}
	}
	slices.SortFunc(cycles, func(a, b []int) int { return g.byName(a[0], b[0]) })
	return cycles
}

func (g *DAG) byName(a, b int) int { return strings.Compare(g.Names[a], g.Names[b]) }

// path returns the shortest way from start back to itself, or nil.
func (g *DAG) path(start int, inside map[int]bool) []int {
	came := map[int]int{}
	for queue := []int{start}; len(queue) > 0; queue = queue[1:] {
		for _, next := range slices.SortedFunc(slices.Values(g.Children[queue[0]]), g.byName) {
			if next == start {
				path := []int{queue[0]}
				for at := queue[0]; at != start; at = came[at] {
					path = append(path, came[at])
				}
				slices.Reverse(path)
				return path
			}
			if _, seen := came[next]; !seen && inside[next] {
				came[next], queue = queue[0], append(queue, next)
			}
		}
	}
	return nil
}
