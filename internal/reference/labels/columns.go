package labels

import (
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
)

// This file has levels, and the labels of columns. It knows no column by the name of another, nor folders.

// parts returns those of a declared label, with its lower levels.
func (m *Model) parts(l markings.Label) []Part {
	parts := Parts(l)
	for i := 0; i < len(parts); i++ {
		for _, list := range m.policy.Levels {
			for _, lower := range list[:max(slices.Index(list, parts[i].Marking), 0)] {
				if !slices.Contains(parts, Part{Marking: lower}) {
					parts = append(parts, Part{Marking: lower})
				}
			}
		}
	}
	return parts
}

// keepLevels lets go of the removals of an output that have a higher level left on it.
func (m *Model) keepLevels(output string) {
	for {
		left := union(m.Declared[output], m.less(union(m.Flow[output], m.job(m.owner[output])), output, markings.Data, markings.Group))
		lapses := func(r markings.Removal) bool {
			return slices.ContainsFunc(left.Label().Markings, func(higher string) bool {
				below := m.parts(markings.Label{Markings: []string{higher}})[1:]
				return slices.Contains(below, Part{Marking: r.Marking})
			})
		}
		i := slices.IndexFunc(m.Holding[output], lapses)
		if i < 0 {
			return
		}
		m.Holding[output] = slices.Delete(m.Holding[output], i, i+1)
	}
}

func (m *Model) declareColumns(n graph.Node) {
	m.Columns[n.ID] = Set{}
	own, _ := n.Op.(graph.Input)
	for id, columns := range m.policy.Columns {
		other, _ := m.node(id).Op.(graph.Input)
		if id != n.ID && !overlap(own, other) {
			continue
		}
		alike := own.Schema != nil && slices.Equal(own.Schema, other.Schema) && maps.Equal(own.Options, other.Options)
		for name, label := range columns {
			for _, part := range m.parts(label) {
				if alike {
					m.Columns[n.ID][Mark{Part: part, Origin: n.ID, DeclaredOn: id, Column: name}] = true
				} else {
					m.Declared[n.ID][Mark{Part: part, Origin: n.ID, DeclaredOn: id}] = true
				}
			}
		}
	}
}

// byColumn returns the marks of the columns that an output needs through no other output.
func (m *Model) byColumn(output string) Set {
	all := Set{}
	if len(m.policy.Columns) > 0 {
		at, _ := m.g.Index(output)
		m.need(at, nil, all)
	}
	return all
}

// need follows each path upstream from a node, of which some columns are needed.
func (m *Model) need(node int, needed graph.Schema, found Set) {
	n := m.g.Node(node)
	input, _ := n.Op.(graph.Input)
	for mark := range m.Columns[n.ID] {
		chooses := input.MaxBadRows > 0 || input.Time != nil && input.Time.Column == mark.Column
		if chooses || needed.Index(mark.Column) >= 0 || slices.Contains(m.policy.ChosenBy[n.ID], mark.Column) {
			found[mark] = true
		}
	}
	for k, p := range m.g.Parents(node) {
		read := m.g.Schema(p)
		if m.g.Schema(node) != nil {
			read = logic.Needs(logic.Of(m.g, node), k, read, needed)
		}
		if !logic.IsOutput(m.g.Node(p).Op) {
			m.need(p, read, found)
		}
	}
}
