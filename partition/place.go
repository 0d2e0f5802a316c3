package partition

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
)

// place adds the tasks of step s, and returns the spread that it provides.
func (c *cutter) place(s int) spread {
	step, op := c.job.Steps[s], c.operator(s)
	if len(step.From) == 0 {
		return c.source(s)
	}
	var buffer [4]spread
	in := buffer[:0]
	for _, p := range step.From {
		in = append(in, c.spreads[p])
	}
	if !c.affordSpreads(op, in) {
		return spread{}
	}
	if op.Stateful() {
		return c.placeStateful(s, in)
	}
	if column := c.layout.Steps[s].OrderedBy; column != "" {
		return c.placeOrdered(s, in[0], column)
	}
	out := c.together(s, in)
	c.add(s, "", out.shards, c.links(s, func(k int) *Exchange {
		if in[k].shards == out.shards {
			return nil
		}
		return &Exchange{Route: Straight, Schema: c.read(s, k)}
	}))
	if logic.IsOutput(c.node(s).Op) {
		c.store(s, out)
	}
	return out.rename(c.copies(s))
}

func (c *cutter) add(s int, part Part, shards int, from []Link) *Task {
	c.tasks, c.shards = append(c.tasks, Task{Node: c.node(s).ID, Step: s, Part: part, From: from}), append(c.shards, shards)
	return &c.tasks[len(c.tasks)-1]
}

// links returns a link to each parent of step s, through the exchange that via gives.
func (c *cutter) links(s int, via func(k int) *Exchange) []Link {
	links := make([]Link, len(c.job.Steps[s].From))
	for k, p := range c.job.Steps[s].From {
		links[k] = Link{Task: c.last[p], Exchange: via(k)}
	}
	return links
}

func direct(int) *Exchange { return nil }

// source places a step with no parent.
func (c *cutter) source(s int) spread {
	n, node := c.node(s), c.job.Steps[s].Node
	out := spread{shards: c.parallelism, duplication: c.stored[node]}
	if !logic.IsDataset(n.Op) || c.layout.Steps[s].OrderedBy != "" {
		out.shards = 1
	}
	declared := c.Sources[n.ID]
	if declared.Partitions == 0 {
		c.add(s, "", out.shards, nil)
		return out
	}
	taken := declared.taken()
	out.shards = min(c.parallelism, taken.End-taken.First)
	if len(declared.Key) > 0 && c.meter.Add(meter.Work, len(declared.Key)*(meter.Insert+len(c.g.Schema(node)))) {
		out.key = declared.keying(n.ID, c.g.Schema(node))
		// Nothing can tell which partition a saved key belongs to, so its state must
		// stay with that partition, whatever the parallelism of the next run.
		if c.stream && partitioner.Named(declared.Partitioner) == nil {
			out.shards = taken.End - taken.First
		}
	}
	if declared.Take != nil && declared.Take.Of > 1 {
		out.duplication = duplication{[]string{n.ID}, out.key}
	}
	c.declared[n.ID] = append(c.declared[n.ID], len(c.tasks))
	c.add(s, "", out.shards, nil).Assignment = taken.divide(out.shards)
	return out
}

// together returns the spread of all the parents' rows, left where they are.
func (c *cutter) together(s int, in []spread) spread {
	out := in[0]
	if len(in) == 1 {
		return out
	}
	for _, other := range in[1:] {
		out.shards, out.taken = max(out.shards, other.shards), unique.United(out.taken, other.taken)
	}
	out.key, out.across = common(shardKeys(in)), common(duplicateKeys(in))
	if whole := slices.IndexFunc(in, func(p spread) bool { return p.taken == nil }); whole >= 0 && out.taken != nil {
		n := c.node(s)
		c.faults.Warnf("duplicated-rows", []string{n.ID}, "give that side a take too, unless each duplicate should have these rows",
			"%q mixes this duplicate's part of %s with all of %q, whose rows every duplicate will give again",
			n.ID, phrase.Names(out.taken), n.From[whole])
	}
	return out
}

// store notes what a later job must know of an output.
func (c *cutter) store(s int, out spread) {
	if out.taken == nil {
		return
	}
	c.stored[c.job.Steps[s].Node] = out.duplication
	c.relyOn(out.across) // A later job may, and it cannot check what this one read.
	if n := c.node(s); n.Op.(graph.Output).Expect != nil {
		c.faults.In("expect").Warnf("partial-expectation", []string{n.ID}, "check the combined rows in the pipeline that gathers them",
			"the expectations of %q are checked only on this duplicate's part of %s", n.ID, phrase.Names(out.taken))
	}
}

// placeOrdered places a stream's output that another job reads by time.
func (c *cutter) placeOrdered(s int, in spread, column string) spread {
	strategy, via := Local, direct
	if in.shards > 1 {
		strategy, via = Gather, func(int) *Exchange { return &Exchange{Route: ToOne, Schema: c.read(s, 0)} }
	}
	c.add(s, OrderPart, 1, c.links(s, via))
	c.add(s, "", 1, []Link{{Task: len(c.tasks) - 1}})
	c.layout.Placements = append(c.layout.Placements, Placement{
		Node: c.node(s).ID, Step: s, Strategy: strategy,
		Reason: fmt.Sprintf("another job reads it by %q, so it is sorted by that on one shard, and its reader has no late rows", column),
	})
	c.store(s, in)
	return spread{shards: 1, duplication: in.duplication}
}

// relyOn has the runner check the declarations that a keying rests on.
func (c *cutter) relyOn(k *keying) {
	if k == nil {
		return
	}
	for _, id := range k.sources {
		for _, t := range c.declared[id] {
			// Of the copies of a source that is never a checkpoint, some may not give the key.
			s, key := c.tasks[t].Step, c.Sources[id].Key
			if !c.meter.Add(meter.Work, meter.Insert+len(key)*len(c.layout.Steps[s].Schema)) {
				return
			}
			c.tasks[t].CheckKey = c.g.Schema(c.job.Steps[s].Node) == nil || len(logic.Pick(c.layout.Steps[s].Schema, key)) == len(key)
		}
	}
}
