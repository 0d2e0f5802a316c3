package rewrite

import (
	"math"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

const shuffleReason = "most of its rows are expected to need a state of their own, so a roll-up would do the work twice"

// shuffleAggregates sends the rows of an aggregate to its groups' shards, where a roll-up would barely reduce them. Only
// counted domains speak for that, and the groups must be many, or one shard might get most of the rows.
func (r *rewriter) shuffleAggregates() {
	const leastGroups, mostReduced = 1000, 0.5
	for _, n := range r.nodes {
		op, isAggregate := n.Op.(graph.Aggregate)
		if !isAggregate || n.fixed || n.strategy != partition.Rollup || op.Window != nil || op.Phase != "" {
			continue
		}
		parent := n.from[0]
		groups := r.counted(parent, op.By)
		states := groups * r.counted(parent, r.distinctColumns(n))
		met := -states * math.Expm1(-parent.rows/states) // of those, by so many rows drawn at random
		if min(groups, parent.rows) >= leastGroups && met > mostReduced*parent.rows {
			n.shuffled = true
			r.note(Shuffle, []string{n.ID}, "%q shuffles its rows: %s", n.ID, shuffleReason)
		}
	}
}

// counted returns how many combinations some columns are known to have.
func (r *rewriter) counted(n *node, columns []string) float64 {
	combinations := 1.0
	for _, column := range columns {
		if d := r.domainOf(n, column); d.counted {
			combinations = min(combinations*d.size, mostRows)
		}
	}
	return combinations
}

// distinctColumns returns the column, if any, each of whose values the first DISTINCT function of an aggregate holds.
func (r *rewriter) distinctColumns(n *node) []string {
	all := func(string) bool { return true }
	calls, _ := n.op.Parsed().Calls(logic.Scope(n.from[0].columns, r.job.Functions), false, all) // The graph has checked them.
	for _, call := range calls {
		if call.Distinct && call.Args[0].Op == expr.Column {
			return []string{call.Args[0].Name}
		}
	}
	return nil
}
