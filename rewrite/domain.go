package rewrite

import (
	"math"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// domain is the values that a column's are drawn from. Dropping rows by other columns leaves it as it is.
type domain struct {
	// size is how many there are if counted, and otherwise at most how many.
	size    float64
	counted bool
	// serial means that it looks like an identifier: an integer whose range is not far from the number of rows.
	serial bool
	// table is the number of rows in the table that the column comes from.
	table float64
	// least and most are positions, if ranged.
	least, most float64
	ranged      bool
}

// matching gathers the keys of a join, to say how many pairs of rows match.
type matching struct {
	combinations, largest float64
	tables                [2]float64
}

// add takes the two sides of a key, and returns its domain after the join. A domain that was not counted is
// taken to be that of the smaller table, as if the key were unique there and the other side referred to it.
func (m *matching) add(a, b domain) domain {
	both := domain{size: min(a.size, b.size), counted: true, table: max(a.table, b.table)}
	for side, d := range [...]domain{a, b} {
		if d.counted {
			both.size = max(both.size, d.size)
		}
		if d.ranged {
			both.least, both.most, both.ranged = d.least, d.most, true
		}
		m.tables[side] = max(m.tables[side], d.table)
	}
	m.combinations = max(m.combinations, 1) * both.size
	m.largest = max(m.largest, both.size)
	if a.counted && b.counted {
		both.size = min(a.size, b.size)
	}
	return both
}

// rows allows several keys no more combinations than the smaller table has rows.
func (m matching) rows(a, b float64) float64 {
	combinations := max(min(m.combinations, m.tables[left], m.tables[right]), m.largest, 1)
	return min(max(a*b/combinations, 1), mostRows)
}

// domainOf follows a column back to the last node that changed its domain.
func (r *rewriter) domainOf(n *node, column string) domain {
	d, found := n.domains[column]
	table := math.Inf(1)
	for at, name := n, column; !found; {
		if _, groups := at.Op.(graph.Aggregate); groups {
			table = min(table, max(at.rows, 1))
		}
		parent, e := at.origin(name)
		switch {
		case at.IsSource():
			d, found = r.stored(at, name), true
		case e != nil && e.Op == expr.Column && parent.rows > 0:
			at, name = parent, e.Name
			d, found = at.domains[name]
		case e != nil && len(e.Columns(nil)) == 0:
			d, found = domain{size: 1, counted: true, table: at.rows}, true
		default:
			d, found = domain{size: max(at.rows, 1), table: at.rows}, true
		}
	}
	d.table = min(d.table, table)
	if n.domains == nil {
		n.domains = map[string]domain{}
	}
	n.domains[column] = d
	return d
}

// origin returns a parent that most of a column's values come from, and the column in its terms, if there is one.
func (n *node) origin(column string) (*node, *expr.Expr) {
	for k, parent := range n.from {
		if e := n.op.Before(k, parent.columns, column); e != nil {
			return parent, e
		}
	}
	for _, parent := range n.from {
		if n.op.Parsed().Columns == nil && parent.columns.Index(column) >= 0 {
			return parent, expr.Reference(column)
		}
	}
	return nil, nil
}

// stored returns the domain of a source's column.
func (r *rewriter) stored(n *node, column string) domain {
	known, t := r.sources[n.ID].Columns[column], value.Type(n.typeOf(column))
	d := domain{size: max(n.rows, 1), table: n.rows}
	least, errLeast := value.Parse([]byte(known.Min), t)
	most, errMost := value.Parse([]byte(known.Max), t)
	if errLeast == nil && errMost == nil && t.Layout() != value.Texts {
		d.least, d.most = position(least, t), position(most, t)
		d.ranged = d.least <= d.most && !math.IsInf(d.most-d.least, 0)
	}
	possible := float64(most.Int) - float64(least.Int) + 1
	const mostGaps = 8
	d.serial = d.ranged && t.Kind() == value.Int64 && d.size <= possible && possible <= mostGaps*d.size
	switch {
	case known.Distinct > 0:
		d.size, d.counted = min(float64(known.Distinct), d.size), true
	case t.Kind() == value.Bool:
		d.size, d.counted = 2, true
	case d.ranged && t.Layout() == value.Ints && possible < d.size:
		// A range with little room to spare may be sparsely used, by keys that each come many times.
		d.size, d.counted = possible, possible <= d.size/2
	}
	return d
}

// position puts numbers of all types on one scale, and dates and timestamps on another.
func position(v value.Scalar, t value.Type) float64 {
	if t.Kind() == value.Date {
		return float64(v.Int) * value.MicrosPerDay
	}
	return v.Approximate(t)
}
