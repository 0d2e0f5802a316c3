package rewrite

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// postponeLookups moves a left join after later joins that drop most of its rows, and need none of its columns.
//
//	join(left join(a, b), few)   =>   left join(join(a, few), b)
func (r *rewriter) postponeLookups() {
	seen, changed := map[*node]bool{}, false
	for _, top := range slices.Backward(r.nodes) {
		var chain []*node // from the top down, each the left parent of the one before
		for n := top; !seen[n] && n.extendsLeft() && (n == top || n.private()); n = n.from[left] {
			chain, seen[n] = append(chain, n), true
		}
		changed = r.postpone(chain) || changed
	}
	if changed {
		r.relist()
		r.estimateAll()
	}
}

// extendsLeft reports whether n is a join of known size that gives each left row what follows from that row alone.
func (n *node) extendsLeft() bool {
	join, isJoin := n.join()
	return isJoin && !n.fixed && join.Type != graph.FullJoin && join.Within == nil && n.rows > 0 && n.from[left].rows > 0
}

// extension returns the columns that a join adds to its left side's.
func (n *node) extension() graph.Schema { return n.columns[len(n.from[left].columns):] }

func (r *rewriter) postpone(chain []*node) bool {
	const mostKept = 0.5
	var first, last []*node // each from the top down
	var lookups []string
	keys, kept := map[string]bool{}, 1.0 // of the joins that go first
	for _, n := range chain {
		join, _ := n.join()
		isKey := func(c graph.Column) bool { return keys[c.Name] }
		if join.Type == graph.LeftJoin && kept < mostKept && !slices.ContainsFunc(n.extension(), isKey) {
			last, lookups = append(last, n), append(lookups, n.ID)
			continue
		}
		first = append(first, n)
		kept *= n.rows / n.from[left].rows
		for _, column := range n.op.Key(left) {
			keys[column] = true
		}
	}
	if last == nil {
		return false
	}
	root, made := chain[0], chain[len(chain)-1].from[left]
	for _, n := range slices.Backward(slices.Concat(last, first)) {
		made = n.over(slices.Concat(made.columns, n.extension()), made, n.from[right])
		if n == root {
			made.Merged = nil // They name the rows of the whole chain.
		}
	}
	slices.Reverse(lookups)
	r.note(JoinOrder, append(lookups, root.ID), "%s can wait until after %q, by when most rows have been dropped", phrase.Names(lookups), root.ID)
	r.restore(root, made, nil, func(column string) string { return column })
	return true
}
