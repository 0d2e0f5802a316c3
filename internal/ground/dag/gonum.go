package dag

import (
	"slices"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/iterator"
	"gonum.org/v1/gonum/graph/simple"
)

// Directed returns g as gonum sees it. A node's ID is its vertex, and its String
// and DOTID methods give its name.
func (g *DAG) Directed() graph.Directed { return view{g} }

type view struct{ g *DAG }

type vertex struct {
	id   int64
	name string
}

func (v vertex) ID() int64      { return v.id }
func (v vertex) String() string { return v.name }
func (v vertex) DOTID() string  { return v.name }

func (v view) has(id int64) bool { return id >= 0 && id < int64(len(v.g.Names)) }

func (v view) Node(id int64) graph.Node {
	if !v.has(id) {
		return nil
	}
	return vertex{id, v.g.Names[id]}
}

func (v view) Nodes() graph.Nodes {
	if len(v.g.Names) == 0 {
		return graph.Empty
	}
	return iterator.NewImplicitNodes(0, len(v.g.Names), func(id int) graph.Node { return v.Node(int64(id)) })
}

func (v view) neighbours(lists [][]int, id int64) graph.Nodes {
	if !v.has(id) || len(lists[id]) == 0 {
		return graph.Empty
	}
	var nodes []graph.Node
	for _, n := range slices.Compact(slices.Sorted(slices.Values(lists[id]))) {
		nodes = append(nodes, v.Node(int64(n)))
	}
	return iterator.NewOrderedNodes(nodes)
}

func (v view) From(id int64) graph.Nodes { return v.neighbours(v.g.Children, id) }
func (v view) To(id int64) graph.Nodes   { return v.neighbours(v.g.Parents, id) }

func (v view) HasEdgeFromTo(from, to int64) bool {
	return v.has(from) && v.has(to) && slices.Contains(v.g.Parents[to], int(from))
}

func (v view) HasEdgeBetween(x, y int64) bool { return v.HasEdgeFromTo(x, y) || v.HasEdgeFromTo(y, x) }

func (v view) Edge(from, to int64) graph.Edge {
	if !v.HasEdgeFromTo(from, to) {
		return nil
	}
	return simple.Edge{F: v.Node(from), T: v.Node(to)}
}
