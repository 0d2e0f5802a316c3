package rewrite

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// About how many bytes a held row takes: for each value, for each text, and for its place in an index.
const (
	valueBytes = 8
	textBytes  = 24
	indexBytes = 16
)

func widthOf(columns ...graph.Column) (bytes float64) {
	for _, c := range columns {
		if value.Type(c.Type).Layout() == value.Texts {
			bytes += textBytes
		} else {
			bytes += valueBytes
		}
	}
	return bytes
}

// weight is the bytes that it takes to hold some rows.
func weight(rows, width float64) float64 { return rows * (width + indexBytes) }

// weigh finds the columns that are needed of each node, and the groups that a join's keys could spare before it.
func (r *rewriter) weigh() {
	wanted := map[*node]map[string]bool{}
	for _, n := range slices.Backward(r.nodes) {
		n.needed = logic.Only(n.columns, func(name string) bool { return wanted[n][name] || n.op.GivesAll() })
		delete(wanted, n)
		for k, parent := range n.from {
			if wanted[parent] == nil {
				wanted[parent] = map[string]bool{}
			}
			for _, c := range logic.Needs(n.op, k, parent.columns, n.needed) {
				wanted[parent][c.Name] = true
			}
		}
	}
	skips := map[*node]bool{}
	for _, n := range r.nodes {
		skips[n] = n.private() && (n.IsSource() || len(n.from) == 1 && skips[n.from[0]])
		if !skips[n] || n.IsSource() {
			continue
		}
		n.avoidable = n.from[0].avoidable
		if _, groups := n.Op.(graph.Aggregate); groups {
			n.avoidable += weight(n.rows, widthOf(n.needed...))
		}
	}
}

// burden is what it takes to make a table of a node's rows.
func (n *node) burden() float64 { return weight(n.rows, widthOf(n.needed...)) + n.avoidable }

// chooseSides has each join make its table of the side that is clearly the smaller.
func (r *rewriter) chooseSides() {
	const clearly = 0.8
	for _, n := range r.nodes {
		if join, isJoin := n.Op.(graph.Join); !isJoin || join.AsOf != nil || n.fixed || n.ordered {
			continue
		}
		a, b := n.from[left], n.from[right]
		n.buildLeft = a.rows > 0 && a.burden() < clearly*b.burden()
		if n.buildLeft {
			r.note(JoinSide, []string{n.ID}, "%q makes its table of %q, on the left, which takes less memory than %q%s", n.ID, a.ID, b.ID,
				r.figures("in rows, about %s against %s", a.rows, b.rows))
		}
	}
}
