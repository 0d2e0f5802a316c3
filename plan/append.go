package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// warnRepeatedAppends warns of an append that reads all the files of a glob or a folder in each build,
// or all of an output that keeps old rows.
func (c *compiler) warnRepeatedAppends() {
	for _, job := range c.jobs {
		if c.Mode != graph.Batch || !slices.ContainsFunc(job.Steps, c.appends) {
			continue
		}
		whole := make([]string, len(job.Steps)) // by step: the ID of such an input whose rows it gives
		for s, step := range job.Steps {
			n := c.g.Node(step.Node)
			from := step.From
			switch op := n.Op.(type) {
			case graph.Input:
				isMany := uri.HasPath(op.URI) && (strings.HasSuffix(op.URI, "/") || strings.ContainsAny(op.URI, "*?"))
				if isMany && !op.Incremental && !c.usesParams(step.Node) {
					whole[s] = n.ID
				}
			case graph.Output:
				if step.Stored && logic.KeepsRows(op) {
					whole[s] = n.ID
				}
			case graph.Filter, graph.Join:
				from = from[:1] // The other side of a join is most likely a lookup.
				if c.usesParams(step.Node) {
					from = nil // It may choose the night's rows.
				}
			}
			for _, p := range from {
				whole[s] = cmp.Or(whole[s], whole[p])
			}
			if c.appends(step) && whole[s] != "" && c.increments[step.Node] == nil {
				c.meter.Add(meter.Bytes, meter.Names([]string{n.ID, whole[s]}))
				const fix = `make the input "incremental", choose the night's rows by a parameter, or replace the output`
				c.faults.In("write").Warnf("append-repeats", []string{n.ID, whole[s]}, fix,
					"output %q appends all the rows of %q in each build, and so repeats those that are still there", n.ID, whole[s])
			}
		}
	}
}

func (c *compiler) appends(step grouping.Step) bool {
	op, _ := c.g.Node(step.Node).Op.(graph.Output)
	return op.Write == graph.Append && !step.Stored
}

// usesParams reports whether a node, or one upstream, has a parameter.
func (c *compiler) usesParams(node int) bool { return c.g.Fingerprint(node) != c.g.Logic(node) }
