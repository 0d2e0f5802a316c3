package main

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
)

// reversed returns a graph in which each chain of inner joins takes its tables from the last to the first, as far as their keys allow.
// The columns of those tables must have different names, keys aside.
func reversed(g *graph.Graph) (*graph.Graph, error) {
	isInner := func(i int) bool {
		join, ok := g.Node(i).Op.(graph.Join)
		return ok && (join.Type == "" || join.Type == graph.InnerJoin)
	}
	continues := func(i int) bool {
		readers := g.Readers(i)
		return isInner(i) && len(readers) == 1 && isInner(readers[0]) && g.Parents(readers[0])[0] == i
	}
	var b graph.Builder
	for i := range g.Len() {
		switch {
		case continues(i):
		case isInner(i):
			joins := []int{i}
			for continues(g.Parents(joins[0])[0]) {
				joins = slices.Insert(joins, 0, g.Parents(joins[0])[0])
			}
			reverseChain(&b, g, joins)
		default:
			b.AddNode(g.Node(i))
		}
	}
	return b.Build()
}

// chainTable is one that a chain joins. Each of its columns goes by the name that the chain, as it was, gave its value.
type chainTable struct {
	id      string
	columns []string
	known   map[string]string // by column
}

func reverseChain(b *graph.Builder, g *graph.Graph, joins []int) {
	table := func(node int, on [][2]string) chainTable {
		t := chainTable{id: g.Node(node).ID, columns: g.Schema(node).Names(), known: map[string]string{}}
		for _, name := range t.columns {
			t.known[name] = name
		}
		for _, pair := range on {
			t.known[pair[1]] = pair[0]
		}
		return t
	}
	tables := []chainTable{table(g.Parents(joins[0])[0], nil)}
	for _, j := range joins {
		tables = append(tables, table(g.Parents(j)[1], g.Node(j).Op.(graph.Join).On))
	}
	slices.Reverse(tables)

	top := g.Node(joins[len(joins)-1]).ID
	holder := map[string]string{} // by the chain's name: the column that now has the value
	last := ""
	for len(tables) > 0 {
		keys := func(t chainTable) (on [][2]string) {
			for _, name := range t.columns {
				if held, ok := holder[t.known[name]]; ok {
					on = append(on, [2]string{held, name})
				}
			}
			return on
		}
		at := max(slices.IndexFunc(tables, func(t chainTable) bool { return keys(t) != nil }), 0)
		next := tables[at]
		if last == "" {
			last = next.id
		} else {
			last = b.Add(fmt.Sprint(top, "_", len(tables)), graph.Join{On: keys(next)}, last, next.id)
		}
		for _, name := range next.columns {
			if holder[next.known[name]] == "" {
				holder[next.known[name]] = name
			}
		}
		tables = slices.Delete(tables, at, at+1)
	}
	var items []string
	for _, name := range g.Schema(joins[len(joins)-1]).Names() {
		items = append(items, holder[name]+" AS "+name)
	}
	b.Add(top, graph.Select{Columns: items}, last)
}
