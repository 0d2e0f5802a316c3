package graph

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
)

// Lineage says which columns of a pipeline's inputs a column comes from. A column may be in both lists, as a key of an aggregate is.
type Lineage struct {
	// Direct are those that its values are computed from.
	Direct []InputColumn `json:"direct"`
	// Indirect are those that pick, group or order the rows.
	Indirect []InputColumn `json:"indirect"`
}

// InputColumn is a column of a node that has no parent. Column is "" for all those of one whose schema is not declared.
type InputColumn struct {
	Node   string `json:"node"`
	Column string `json:"column"`
}

// Lineage follows a column of a node back to the inputs, through outputs too. The lists are sorted.
// A custom step is taken to compute each column that it does not preserve from all that it reads.
func (g *Graph) Lineage(id, column string) (Lineage, error) {
	last, err := g.findColumn(id, column)
	if err != nil {
		return Lineage{}, err
	}
	found := Lineage{Direct: []InputColumn{}, Indirect: []InputColumn{}}
	reached := map[int]*influence{last: {direct: nameSet{column: true}, indirect: nameSet{}}}
	for i := last; i >= 0; i-- {
		own := reached[i]
		if own == nil {
			continue
		}
		delete(reached, i)
		if len(g.Parents(i)) == 0 {
			found.Direct = own.direct.appendTo(found.Direct, g.nodes[i].ID)
			found.Indirect = own.indirect.appendTo(found.Indirect, g.nodes[i].ID)
		}
		for k, p := range g.Parents(i) {
			if reached[p] == nil {
				reached[p] = &influence{direct: nameSet{}, indirect: nameSet{}}
			}
			g.passInfluence(i, k, own, reached[p])
		}
	}
	byName := func(a, b InputColumn) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Column, b.Column))
	}
	slices.SortFunc(found.Direct, byName)
	slices.SortFunc(found.Indirect, byName)
	return found, nil
}

func (g *Graph) findColumn(id, column string) (int, error) {
	c := checker{Graph: g}
	i, ok := g.Index(id)
	switch {
	case !ok:
		c.report(Error, Place{}, "unknown-node", []string{id}, c.suggestNode(id),
			"the question names the node %q, which does not exist", id)
	case g.Schema(i) == nil:
		c.report(Error, Place{}, "unknown-column", []string{id}, "give a schema to the input or custom step upstream",
			"the columns of %q are not known", id)
	case g.Schema(i).Index(column) < 0:
		c.report(Error, Place{}, "unknown-column", []string{id}, suggest.Fix(column, "columns", g.Schema(i).Names()),
			"%q has no column %q", id, column)
	}
	return i, c.err()
}

// influence is the columns of a node that bear on the column in question.
type influence struct{ direct, indirect nameSet }

// passInfluence adds to that of node i's k'th parent what follows from its own.
func (g *Graph) passInfluence(i, k int, own, parent *influence) {
	from := g.Schema(g.Parents(i)[k])
	origins := func(wanted nameSet) (direct, indirect []string) {
		switch {
		case g.Schema(i) != nil:
			return g.facts[i].parsed.Origins(k, from, slices.DeleteFunc(slices.Clone(g.Schema(i)), wanted.lacks))
		case len(wanted) > 0:
			return everyColumn(from), everyColumn(from)
		}
		return g.facts[i].parsed.Origins(k, from, nil)
	}
	direct, indirect := origins(own.direct)
	parent.direct.add(from, direct)
	parent.indirect.add(from, indirect)
	direct, indirect = origins(own.indirect)
	parent.indirect.add(from, slices.Concat(direct, indirect))
}

// everyColumn returns the names of a schema, or "" for those of one that is not known.
func everyColumn(schema Schema) []string {
	if schema == nil {
		return []string{""}
	}
	return schema.Names()
}

type nameSet map[string]bool

func (s nameSet) lacks(c Column) bool { return !s[c.Name] }

// add adds those of some names that a schema has.
func (s nameSet) add(schema Schema, names []string) {
	if schema == nil && len(names) > 0 {
		s[""] = true
	}
	for _, c := range schema.only(names) {
		s[c.Name] = true
	}
}

func (s nameSet) appendTo(columns []InputColumn, node string) []InputColumn {
	for name := range s {
		columns = append(columns, InputColumn{Node: node, Column: name})
	}
	return columns
}
