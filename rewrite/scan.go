package rewrite

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
)

// These bound the keys that one source skips by, and the steps that one key is followed through.
const (
	mostKeys     = 8
	mostFollowed = 128
)

// tableKey is a [Key], before the steps have their positions.
type tableKey struct {
	column string
	join   *node
	pair   int
	whole  bool
}

// findKeys lets a source skip the rows that the table of a join after it will have no key for.
//
//	join(aggregate(a by k), small)   =>   join(aggregate(a, where k is in small, by k), small)
func (r *rewriter) findKeys() {
	for _, n := range r.nodes {
		join, isJoin := n.join()
		probe := left
		if n.buildLeft {
			probe = right
		}
		if !isJoin || n.fixed || !dropsUnmatched(join, probe) {
			continue
		}
		for i, pair := range join.On {
			if n.identical(pair) {
				follow(n.from[probe], tableKey{column: pair[probe], join: n, pair: i})
			}
		}
	}
}

// follow gives a key to each source that it can be traced to, through steps that nothing else reads.
//
// Dropping rows must never change others, even ones that the join will drop, since a step before it could fail on them. So the key goes
// to no side whose rows decide which of the other's are unmatched. And where rows are grouped, a source must drop all the rows of a value
// or none, and no other source may give more of them.
func follow(start *node, key tableKey) {
	type place struct {
		*node
		tableKey
	}
	queue := []place{{start, key}}
	for i := 0; i < min(len(queue), mostFollowed); i++ {
		at, key := queue[i].node, queue[i].tableKey
		join, isJoin := at.join()
		if !at.private() || key.whole && !isJoin && len(at.from) > 1 {
			continue
		}
		if at.IsSource() && len(at.keys) < mostKeys {
			at.keys = append(at.keys, key)
		}
		key.whole = key.whole || !isJoin && at.op.Stateful()
		for k, parent := range at.from {
			e := at.op.Before(k, parent.columns, key.column)
			if isJoin && dropsUnmatched(join, left) {
				e = at.onSide(k, key.column)
			}
			if e != nil && e.Op == expr.Column {
				next := place{parent, key}
				next.column = e.Name
				queue = append(queue, next)
			}
		}
	}
}

// scans returns those of the sources. One that cannot skip still gains by sparing groups,
// and one whose declared key is checked must show every row.
func (r *rewriter) scans(position map[*node]int) (scans map[int]Scan) {
	for s, n := range r.nodes {
		if !r.sources[n.ID].Skips {
			n.skips, n.keys = nil, slices.DeleteFunc(n.keys, func(key tableKey) bool { return !key.whole })
		}
		if n.checkKey || len(n.skips)+len(n.keys) == 0 {
			continue
		}
		var scan Scan
		var by []string
		for _, c := range n.skips {
			scan.Where = append(scan.Where, c.parsed.String())
		}
		if len(n.skips) > 0 {
			by = append(by, quoted(conjunction(n.skips).String()))
		}
		nodes := origins(n.skips)
		for _, key := range n.keys {
			scan.Keys = append(scan.Keys, Key{Column: key.column, Join: position[key.join], Pair: key.pair, Whole: key.whole})
			by = append(by, fmt.Sprintf("the %q in the table of %q", key.column, key.join.ID))
			nodes = unique.United(nodes, []string{key.join.ID})
		}
		if scans == nil {
			scans = map[int]Scan{}
		}
		scans[s] = scan
		r.note(Skip, slices.Concat([]string{n.ID}, nodes), "%q skips rows as it is read, by %s", n.ID, phrase.List(by, len(by)))
	}
	return scans
}
