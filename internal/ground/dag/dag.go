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
	return &DAG{names, parents, Invert(parents, len(parents))}
}

// Invert returns, for each number below n, the positions of the lists that hold it, ascending.
func Invert(lists [][]int, n int) [][]int {
	counts, total := make([]int, n), 0
	for _, list := range lists {
		for _, k := range list {
			counts[k]++
		}
		total += len(list)
	}
	inverse, pool := make([][]int, n), make([]int, total)
	for k, count := range counts {
		inverse[k], pool = pool[:0:count], pool[count:]
	}
	for i, list := range lists {
		for _, k := range list {
			inverse[k] = append(inverse[k], i)
		}
	}
	return inverse
}

// Order returns the vertices by depth and then by name, which puts parents first
// and does not depend on how they are numbered. It leaves out those in or after a cycle.
func (g *DAG) Order() []int {
	waiting := make([]int, len(g.Names))
	order := make([]int, 0, len(g.Names))
	for i, parents := range g.Parents {
		waiting[i] = len(parents)
		if waiting[i] == 0 {
			order = append(order, i)
		}
	}
	for done := 0; done < len(order); {
		level := order[done:]
		slices.SortFunc(level, func(a, b int) int { return cmp.Or(strings.Compare(g.Names[a], g.Names[b]), a-b) })
		for _, i := range level {
			for _, child := range g.Children[i] {
				waiting[child]--
				if waiting[child] == 0 {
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
	for _, tangle := range g.components() {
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

// components returns the strongly connected components that hold a cycle. It is
// Kosaraju's algorithm, since gonum's TarjanSCC recurses to the graph's depth.
func (g *DAG) components() [][]int {
	var all [][]int
	taken := make([]bool, len(g.Names))
	for _, root := range slices.Backward(g.postorder()) {
		if taken[root] {
			continue
		}
		taken[root] = true
		component := []int{root}
		for at := 0; at < len(component); at++ {
			for _, p := range g.Parents[component[at]] {
				if !taken[p] {
					taken[p], component = true, append(component, p)
				}
			}
		}
		if len(component) > 1 || slices.Contains(g.Parents[root], root) {
			all = append(all, component)
		}
	}
	return all
}

// postorder returns the vertices as a depth-first search along children leaves them.
func (g *DAG) postorder() []int {
	var order, stack []int
	seen, next := make([]bool, len(g.Names)), make([]int, len(g.Names))
	enter := func(v int) {
		if !seen[v] {
			seen[v], stack = true, append(stack, v)
		}
	}
	for root := range g.Names {
		for enter(root); len(stack) > 0; {
			if v := stack[len(stack)-1]; next[v] < len(g.Children[v]) {
				enter(g.Children[v][next[v]])
				next[v]++
			} else {
				order, stack = append(order, v), stack[:len(stack)-1]
			}
		}
	}
	return order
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

// FromNames returns the graph of n vertices that each give their name and their
// parents'. A parent that is not among them is left out.
func FromNames(n int, vertex func(i int) (name string, parents []string)) *DAG {
	names, index := make([]string, n), make(map[string]int, n)
	for i := range n {
		names[i], _ = vertex(i)
		index[names[i]] = i
	}
	parents := make([][]int, n)
	for i := range n {
		_, list := vertex(i)
		for _, name := range list {
			if p, ok := index[name]; ok {
				parents[i] = append(parents[i], p)
			}
		}
	}
	return New(names, parents)
}

// Upstream returns, in order, a node and all that it is computed from. Parents have lower numbers than their readers.
func Upstream(last int, parents func(node int) []int) []int {
	nodes := []int{last}
	seen := map[int]bool{last: true}
	for at := 0; at < len(nodes); at++ {
		for _, p := range parents(nodes[at]) {
			if !seen[p] {
				seen[p] = true
				nodes = append(nodes, p)
			}
		}
	}
	slices.Sort(nodes)
	return nodes
}
