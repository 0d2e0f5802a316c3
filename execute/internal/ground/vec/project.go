package vec

import (
	"fmt"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Projection picks a batch's columns by name.
type Projection struct {
	Schema  graph.Schema
	Columns []int // positions in the batches that it is given
	view    Batch
	dense   *Batch
}

// Project returns the Projection from one schema to another, whose columns it must have.
func Project(from, to graph.Schema) (*Projection, error) {
	p := &Projection{Schema: to, view: Batch{Schema: to, Cols: make([]*Vector, len(to))}, dense: NewBatch(to)}
	for _, c := range to {
		i := from.Index(c.Name)
		if i < 0 || from[i].Type != c.Type {
			return nil, fmt.Errorf("there is no column %q of type %s among (%s)", c.Name, c.Type, from)
		}
		p.Columns = append(p.Columns, i)
	}
	return p, nil
}

// Pick is Project for columns that are given by name.
func Pick(from graph.Schema, names []string) (*Projection, error) {
	if to := logic.Pick(from, names); len(to) == len(names) {
		return Project(from, to)
	}
	return nil, fmt.Errorf("the columns %q are not all among (%s)", names, from)
}

// View returns b with only those columns. It copies nothing, and lasts until the next call.
func (p *Projection) View(b *Batch) *Batch {
	for i, c := range p.Columns {
		p.view.Cols[i] = b.Cols[c]
	}
	p.view.N, p.view.Sel = b.N, b.Sel
	return &p.view
}

// Dense is View, but copies the rows that count if others do not.
func (p *Projection) Dense(b *Batch) *Batch {
	if b.Sel == nil {
		return p.View(b)
	}
	p.dense.Gather(p.View(b))
	return p.dense
}
