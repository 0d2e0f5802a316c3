package plan

import (
	"fmt"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// warnSharedPrefixes warns of a dataset that takes in an output's place in an object store. Of paths
// that is an error, but a host's own connector may have such a scheme and no folders.
func (c *compiler) warnSharedPrefixes() {
	written := uri.Index{Meter: c.meter}
	var datasets []int
	for i := range c.g.Len() {
		op := c.g.Node(i).Op
		if location := logic.URI(op); uri.Scheme(location) != "" && uri.HasPath(location) {
			datasets = append(datasets, i)
			if _, isOutput := op.(graph.Output); isOutput {
				written.Add(location, i)
			}
		}
	}
	for _, i := range datasets {
		n := c.g.Node(i)
		c.meter.At(n.ID)
		outputs := written.Overlapping(logic.URI(n.Op))
		if len(outputs) == 0 || outputs[0] == i { // Of two outputs, the later is warned of.
			continue
		}
		output := c.g.Node(outputs[0])
		c.meter.Add(meter.Bytes, meter.Names([]string{n.ID, output.ID, logic.URI(n.Op), logic.URI(output.Op)}))
		fix := fmt.Sprintf("move one of them; to have the output's rows, read its node %.200q", output.ID)
		c.faults.In("uri").Warnf("shared-prefix", []string{n.ID, output.ID}, fix,
			"%q is at %q, which overlaps %q that output %q writes", n.ID, logic.URI(n.Op), logic.URI(output.Op), output.ID)
	}
}
