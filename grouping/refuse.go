package grouping

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// checkPlaces refuses two outputs in one place, and an input in an output's place.
func (c *cutter) checkPlaces() {
	written := uri.Index{Meter: c.meter}
	for i := range c.g.Len() {
		n := c.g.Node(i)
		if op, ok := n.Op.(graph.Output); ok && op.URI != "" {
			c.meter.At(n.ID)
			if others := c.sure(written.Overlapping(op.URI), op.URI); len(others) > 0 {
				other := c.g.Node(others[0])
				c.faults.In("uri").Errorf("same-place", []string{n.ID, other.ID},
					"give each a place of its own, or union their rows into one output",
					"output %q writes %q, which overlaps %q of output %q", n.ID, op.URI, logic.URI(other.Op), other.ID)
				continue
			}
			written.Add(op.URI, i)
		}
	}
	for i := range c.g.Len() {
		n := c.g.Node(i)
		if op, ok := n.Op.(graph.Input); ok && op.URI != "" {
			c.meter.At(n.ID)
			if outputs := c.sure(written.Overlapping(op.URI), op.URI); len(outputs) > 0 {
				output := c.g.Node(outputs[0])
				const fix = "read the node %.200q instead, so that its job runs first and its label carries over; or move one of them"
				c.faults.In("uri").Errorf("input-is-output", []string{n.ID, output.ID}, fmt.Sprintf(fix, output.ID),
					"input %q reads %q, which overlaps %q that output %q writes", n.ID, op.URI, logic.URI(output.Op), output.ID)
			}
		}
	}
}

// sure returns those of some nodes, whose URIs overlap one, that do so whatever their connector.
func (c *cutter) sure(nodes []int, location string) []int {
	return slices.DeleteFunc(slices.Clone(nodes), func(i int) bool { return !uri.Sure(location, logic.URI(c.g.Node(i).Op)) })
}

func (c *cutter) checkWrites() {
	for i := range c.g.Len() {
		id := c.g.Node(i).ID
		op, ok := c.g.Node(i).Op.(graph.Output)
		oneFile := uri.IsFile(op.URI)
		const toFolder = `name a folder, ending in "/", and its format in the options`
		switch {
		case !ok:
		case c.Mode == graph.Stream && op.Write != "" && op.Write != graph.Append:
			c.faults.In("write").Errorf("bad-write", []string{id}, "remove its write mode",
				"output %q cannot %s, since a stream only appends", id, op.Write)
		case oneFile && len(op.PartitionBy) > 0:
			c.faults.In("uri").Errorf("bad-write", []string{id}, toFolder,
				"output %q has partition_by, and %q is a single file", id, op.URI)
		case oneFile && (logic.KeepsRows(op) || c.Mode == graph.Stream):
			c.faults.In("uri").Errorf("bad-write", []string{id}, toFolder,
				"output %q %ss, and %q is a single file", id, cmp.Or(op.Write, graph.Append), op.URI)
		}
	}
}

// checkRereads refuses reads whose rows would depend on the grouping.
func (c *cutter) checkRereads() {
	once := uri.Index{Meter: c.meter}
	readOnce := map[int]bool{}
	for _, id := range c.ReadOnce {
		if i, ok := c.g.Index(id); ok {
			readOnce[i] = true
			if logic.URI(c.g.Node(i).Op) != "" {
				once.Add(logic.URI(c.g.Node(i).Op), i)
			}
		}
	}
	readers := map[int][]string{} // by the node that cannot be rewound
	for _, job := range c.jobs {
		for _, step := range job.Steps {
			n := c.g.Node(step.Node)
			c.meter.At(n.ID)
			if c.meter.Stopped() {
				return
			}
			if _, isInput := n.Op.(graph.Input); len(readOnce) > 0 && (isInput || step.Stored) {
				var sources []int
				if location := logic.URI(n.Op); location != "" {
					sources = c.sure(once.Overlapping(location), location)
				} else if readOnce[step.Node] {
					sources = []int{step.Node}
				}
				reader := fmt.Sprintf("%q in job %q", n.ID, job.Name)
				c.meter.Add(meter.Bytes, len(sources)*meter.Names([]string{reader}))
				for _, source := range sources {
					readers[source] = append(readers[source], reader)
				}
			}
			for _, p := range step.From {
				c.checkRead(job, job.Steps[p], n.ID)
			}
		}
	}
	for _, source := range slices.Sorted(maps.Keys(readers)) {
		list := readers[source]
		if id := c.g.Node(source).ID; len(list) > 1 {
			slices.Sort(list)
			c.faults.Errorf("read-twice", []string{id}, "read it through one input in one group, or store it in an output that the others read",
				"%q cannot be rewound, so each of its readers would get only some of its rows: %s", id, phrase.List(list, 6))
		}
	}
}

// checkRead refuses a reader of an output that could not be given all its rows.
func (c *cutter) checkRead(job Job, read Step, reader string) {
	n := c.g.Node(read.Node)
	op, _ := n.Op.(graph.Output)
	nodes := []string{reader, n.ID}
	switch {
	case c.Mode != graph.Stream && logic.KeepsRows(op) && !read.Stored:
		c.faults.Errorf("reads-own-append", nodes,
			fmt.Sprintf("move %.200q to another job to read all its rows, or read %.200q for just the new ones", n.ID, n.From[0]),
			"%q reads the output %q, which keeps old rows, in that output's own job %q, where it would see only this run's",
			reader, n.ID, job.Name)
	case c.Mode == graph.Stream && len(op.PartitionBy) > 0 && read.Stored:
		c.faults.Errorf("bad-write", nodes, "put them in one group, or read another output that has no partition_by",
			"%q reads %q from another job of a stream, and its subfolders do not keep the order of its rows", reader, n.ID)
	}
}

// reportCycle shows, for each job in a cycle, an output that the next one needs.
func (c *cutter) reportCycle(cycle []int) {
	// Starting at a group makes the hops read as one path, out of it and back.
	first := max(slices.IndexFunc(cycle, func(j int) bool { return len(c.jobs[j].Outputs) > 1 }), 0)
	cycle = slices.Concat(cycle[first:], cycle[:first])
	var nodes, hops, groups []string
	for k, j := range cycle {
		next := c.jobs[cycle[(k+1)%len(cycle)]]
		at := slices.IndexFunc(next.Steps, func(s Step) bool { return s.Stored && c.owner[s.Node] == j })
		read := c.g.Node(next.Steps[at].Node).ID
		for s := at + 1; next.Steps[at].Stored || !logic.IsOutput(c.g.Node(next.Steps[at].Node).Op); s++ {
			if slices.Contains(next.Steps[s].From, at) {
				at = s
			}
		}
		needs := c.g.Node(next.Steps[at].Node).ID
		nodes = append(nodes, read, needs)
		hops = append(hops, fmt.Sprintf("%q (job %q) -> %q (job %q)", read, c.jobs[j].Name, needs, next.Name))
		if len(next.Outputs) > 1 {
			groups = append(groups, next.Name)
		}
	}
	var unique []string
	seen := map[string]bool{}
	for _, id := range nodes {
		if !seen[id] {
			seen[id], unique = true, append(unique, id)
		}
	}
	c.faults.Errorf("job-cycle", unique, "split "+phrase.Names(groups)+", or put all these outputs in one group",
		"the grouping makes jobs wait for each other: %s", phrase.List(hops, 12))
}
