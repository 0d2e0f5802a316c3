package rewrite

import (
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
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
	if join.Where != "" {
		pairs /= 3 // as for any condition of which nothing is known
	}
	if join.AsOf != nil {
		pairs = min(pairs, a.rows)
	}
	const leastUnmatched = 0.2 // Matches are never spread so evenly that none is left.
	switch join.Type {
	case graph.LeftJoin:
		return max(pairs, a.rows)
	case graph.RightJoin:
		return max(pairs, b.rows)
	case graph.FullJoin:
		return max(pairs, a.rows, b.rows)
	case graph.SemiJoin:
		return min(pairs, a.rows)
	case graph.AntiJoin:
		return max(a.rows-pairs, leastUnmatched*a.rows)
	}
	return pairs
}

// about writes an estimate to two digits.
func about(rows float64) string {
	unit := math.Pow(10, max(math.Floor(math.Log10(max(rows, 1)))-1, 0))
	return phrase.Number(int64(math.Round(min(max(rows, 1), mostRows)/unit) * unit))
}
