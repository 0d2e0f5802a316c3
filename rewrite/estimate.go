package rewrite

import (
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// mostRows keeps products of estimates finite.
const mostRows = 1e18

// estimate is what is expected of a node's rows. Columns are taken to be independent, and their values uniform.
type estimate struct {
	// rows is at least 1, or is 0 if it is not known.
	rows float64
	// correction, unless 0, is what the user's estimate multiplied the derived one by, for the node as it was declared.
	correction float64
	domains    map[string]domain // those that the node changes, and those that it has been asked for
}

// domain is the values that a column's are drawn from. Dropping rows by other columns leaves it as it is.
type domain struct {
	// size is how many there are if counted, and otherwise at most how many.
	size    float64
	counted bool
	// table is the number of rows in the table that the column comes from.
	table float64
	// least and most are positions, if ranged.
	least, most float64
	ranged      bool
}

func (e estimate) corrected(rows float64) float64 {
	if e.correction > 0 {
		return rows * e.correction
	}
	return rows
}

// calibrate sets the corrections, so that a user's estimate still holds for a node that filters have passed through.
func (r *rewriter) calibrate() {
	guessed := func(n *node) bool { return len(n.from) > 0 && n.stated() > 0 }
	if !slices.ContainsFunc(r.nodes, guessed) {
		return
	}
	for _, n := range r.nodes {
		n.domains = nil
		n.rows = r.derive(n)
		if guessed(n) && n.rows > 0 {
			n.correction = n.stated() / n.rows
		}
		if guessed(n) {
			n.rows = n.stated()
		}
	}
}

// stated returns the rows that the user expects, or 0.
func (n *node) stated() float64 { return rowsOf(n.Estimate.Rows, n.Estimate.Bytes, n.columns) }

// rowsOf returns a count of rows, or failing that one guessed from their bytes.
func rowsOf(rows, bytes int64, columns graph.Schema) float64 {
	const bytesPerValue = 10
	if rows > 0 || bytes <= 0 {
		return float64(max(rows, 0))
	}
	return math.Ceil(float64(bytes) / float64(bytesPerValue*len(columns)))
}

func (r *rewriter) estimateAll() {
	for _, n := range r.nodes {
		r.estimate(n)
	}
}

// estimate works out that of a node whose parents have theirs.
func (r *rewriter) estimate(n *node) {
	n.domains = nil
	n.rows = n.stated()
	if r.knows(n) {
		n.rows = min(max(n.corrected(r.derive(n)), 1), mostRows)
	}
}

// knows reports whether there is anything to derive a node's estimate from.
func (r *rewriter) knows(n *node) bool {
	if n.IsSource() {
		return r.sources[n.ID].Rows > 0 || r.sources[n.ID].Bytes > 0 && n.stated() == 0
	}
	return len(n.from) > 0 && !slices.ContainsFunc(n.from, func(p *node) bool { return p.rows == 0 })
}

func (r *rewriter) derive(n *node) (rows float64) {
	if !r.knows(n) {
		if len(n.from) == 0 {
			return n.stated()
		}
		return 0
	}
	if n.IsSource() {
		return rowsOf(r.sources[n.ID].Rows, r.sources[n.ID].Bytes, n.columns)
	}
	for _, parent := range n.from {
		rows += parent.rows
	}
	switch op := n.Op.(type) {
	case graph.Filter:
		return rows * r.filtered(n)
	case graph.Join:
		return r.joined(n)
	case graph.Aggregate:
		if op.Window == nil {
			return r.groups(n, op.By)
		}
	case graph.Sort:
		if op.Limit > 0 {
			return min(rows, float64(op.Limit)*r.groups(n, op.Per))
		}
	}
	return rows
}

func (r *rewriter) groups(n *node, key []string) float64 {
	groups := 1.0
	for _, column := range key {
		groups *= r.domainOf(n.from[0], column).size
	}
	return min(groups, n.from[0].rows)
}

func (r *rewriter) joined(n *node) float64 {
	join, _ := n.join()
	a, b := n.from[left], n.from[right]
	n.domains = map[string]domain{}
	var keys matching
	for _, pair := range join.On {
		both := keys.add(r.domainOf(a, pair[left]), r.domainOf(b, pair[right]))
		if dropsUnmatched(join, left) {
			n.domains[pair[left]] = both
		}
	}
	pairs := keys.rows(a.rows, b.rows)
	const leastUnmatched = 0.2 // Matches are never spread so evenly that none is left.
	switch join.Type {
	case graph.LeftJoin:
		return max(pairs, a.rows)
	case graph.FullJoin:
		return max(pairs, a.rows, b.rows)
	case graph.SemiJoin:
		return min(pairs, a.rows)
	case graph.AntiJoin:
		return max(a.rows-pairs, leastUnmatched*a.rows)
	}
	return pairs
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
	return v.Float + float64(v.Int)/float64(value.Pow10(t.Scale()))
}

// about writes an estimate to two digits.
func about(rows float64) string {
	unit := math.Pow(10, max(math.Floor(math.Log10(max(rows, 1)))-1, 0))
	return phrase.Number(int64(math.Round(min(max(rows, 1), mostRows)/unit) * unit))
}
