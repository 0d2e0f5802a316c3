package partition

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// prune finds, from the outputs back, the columns that each step gives and reads.
func (c *cutter) prune() {
	steps := c.job.Steps
	c.reads = append(c.reads[:0], make([][]graph.Schema, len(steps))...)
	var needed map[int]map[string]bool // by step
	written := 0                       // the Bytes of the job's columns once they are written out, when none are shared
	for s, step := range slices.Backward(steps) {
		schema := c.g.Schema(step.Node)
		if step.Stored || !c.operator(s).GivesAll() {
			time := logic.EventTime(c.node(s).Op, c.layout.Steps[s].OrderedBy)
			schema = logic.Only(schema, func(name string) bool { return needed[s][name] || c.stream && name == time.Column })
		}
		delete(needed, s)
		schema = whole(schema, c.g.Schema(step.Node))
		c.layout.Steps[s].Schema = schema
		if len(schema) > 0 {
			c.meter.At(c.node(s).ID)
			written += c.countSchema(schema, c.g.Schema(step.Node))
			c.meter.Fits(meter.Bytes, written)
		}
		for k, p := range step.From {
			read := c.g.Schema(steps[p].Node)
			if read == nil {
				continue
			}
			if c.g.Schema(step.Node) != nil {
				read = whole(logic.Needs(c.operator(s), k, read, schema), read)
			}
			// A step's own columns stand for as many of one parent's.
			if len(step.From) > 1 || len(read) > len(schema) {
				written += c.countSchema(read, c.g.Schema(steps[p].Node))
				c.meter.Fits(meter.Bytes, written)
			}
			if c.meter.Stopped() {
				return
			}
			if c.reads[s] == nil {
				c.reads[s] = make([]graph.Schema, len(step.From))
			}
			c.reads[s][k] = read
			if needed == nil {
				needed = map[int]map[string]bool{}
			}
			if needed[p] == nil {
				needed[p] = map[string]bool{}
			}
			for _, column := range read {
				needed[p][column.Name] = true
			}
		}
	}
}

// whole returns all the columns in place of a copy that has kept them all, so that the copy need not be held.
func whole(kept, all graph.Schema) graph.Schema {
	if len(kept) == len(all) {
		return all
	}
	return kept
}

// read returns the columns that step s needs of its k'th parent.
func (c *cutter) read(s, k int) graph.Schema {
	if c.reads[s] == nil {
		return nil
	}
	return c.reads[s][k]
}
