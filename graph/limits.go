package graph

import (
	"context"

	"github.com/pipeplan/pipeplan/internal/ground/meter"
)

// Limits bound the work of planning, so that a small pipeline cannot ask for too much. Past one, the
// error holds a single [Diagnostic] with the code "over-limit", which names it. Each applies to the graph, and
// again to the plan, in which a node counts once for each job that computes or reads it.
//
// A zero field means its default, and a negative one allows nothing. A field may be above its default.
// Bytes and Work are estimates, which a later release may refine: leave them room.
type Limits struct {
	// Steps is the most nodes in a graph, and steps in all the jobs of a plan. The default is 500,000.
	Steps int
	// Bytes is the most that a document may have, and roughly the most that the text, columns, labels and
	// lists of a graph or a plan may take, with parameters written out. The default is 128 MiB.
	Bytes int
	// Terms is the most terms in all expressions, once BETWEEN, nullif and the like have repeated
	// their operands. Each 64 bytes of a string count as another. The default is 4,000,000.
	Terms int
	// PatternSize is the most instructions that the different regular expressions of a graph compile to, and the most
	// for all the uses of them in any one job. A runner needs about 100 bytes for each, on each shard. The default is 250,000.
	PatternSize int
	// Work is the most that may be spent on searching and comparing columns, keys, globs and labels. Its unit
	// is about one comparison of two names. The default is 1,000,000,000, which takes a few seconds.
	Work int
}

func newMeter(ctx context.Context, limits meter.Limits) *meter.Meter {
	return meter.New(ctx, limits, func(node, message, fix string) error {
		var nodes []string
		if node != "" {
			nodes = []string{node}
		}
		var c checker
		c.report(Error, Place{}, "over-limit", nodes, fix, "%s", message)
		return Refusal(c.faults)
	})
}

// metered returns a copy of g whose passes count their work with m.
func (g *Graph) metered(m *meter.Meter) *Graph {
	copied := *g
	copied.passes = m
	return &copied
}
