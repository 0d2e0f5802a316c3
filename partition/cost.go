package partition

import (
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// These are what some things count for in Bytes.
const (
	rangeBytes    = 32
	originBytes   = 48  // the [origin] of a watermark
	exchangeBytes = 64  // besides its columns and its key
	taskBytes     = 256 // each of a step's tasks after its first
)

// affordSpreads counts the work of comparing the spreads of a step's parents, with each other and with the step's keys.
func (c *cutter) affordSpreads(op logic.Operator, in []spread) bool {
	if len(in) == 1 && !op.Stateful() {
		return true
	}
	sources, holders, most := 0, 0, 0
	for i := range in {
		p := &in[i]
		sources += len(p.taken)
		for _, k := range [...]*keying{p.key, p.across} {
			if k == nil {
				continue
			}
			sources += len(k.sources)
			for _, names := range k.columns {
				holders += len(names)
				most = max(most, len(names))
			}
		}
	}
	if sources == 0 && holders == 0 {
		return true
	}
	most += len(op.Key(0))
	return c.meter.Add(meter.Work, len(in)*sources*meter.Insert+holders*most)
}

// countSchema counts the columns that a step gives or reads, and returns their Bytes. If they are
// all a node's they are shared with the graph, and cost only the work of writing them out.
func (c *cutter) countSchema(kept, all graph.Schema) int {
	const workPerByte = 2
	bytes := cost.Schema(kept)
	if len(kept) < len(all) {
		c.meter.Add(meter.Bytes, bytes)
	} else {
		c.meter.Add(meter.Work, bytes*workPerByte)
	}
	return bytes
}

// copies returns the Copies of step s, counted.
func (c *cutter) copies(s int) func(column string) []string {
	return func(column string) []string {
		return countedCopies(c.meter, c.operator(s), column, c.operator(s).Copies)
	}
}

// countedCopies follows a column through an operator, which searches its expressions or its keys for it.
func countedCopies(m *meter.Meter, op logic.Operator, column string, rename func(string) []string) []string {
	if !m.Add(meter.Work, (1+len(op.Parsed().Columns))*meter.Lookup) {
		return nil
	}
	names := rename(column)
	m.Add(meter.Work, len(names)*(meter.Insert+len(names)))
	if len(names) > 1 {
		m.Add(meter.Bytes, meter.Names(names))
	}
	return names
}

// countPlaced counts what placing a step has added to the layout: tasks, placements and diagnostics from these positions on.
// An exchange that is made later holds no more than its step reads, which prune has counted.
func (c *cutter) countPlaced(tasks, placements, faults int) bool {
	bytes := cost.Diagnostics(c.faults.All()[faults:])
	bytes += max(len(c.tasks)-tasks-1, 0) * taskBytes
	for _, task := range c.tasks[tasks:] {
		bytes += len(task.Assignment) * rangeBytes
		for _, link := range task.From {
			if link.Exchange != nil {
				bytes += exchangeBytes + cost.Schema(link.Exchange.Schema) + meter.Names(link.Exchange.Key)
			}
		}
	}
	for _, p := range c.layout.Placements[placements:] {
		bytes += len(p.Reason)
		if p.Spread == nil {
			continue
		}
		bytes += len(p.Spread.Assignment)*rangeBytes + meter.Names(p.Spread.Sources) + len(p.Spread.Partitioner)
		for _, keys := range p.Spread.Keys {
			bytes += meter.Names(keys)
		}
	}
	return c.meter.Add(meter.Bytes, bytes) && !c.meter.Stopped()
}
