package markings

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
)

// Reached is an output that carries a part of some node's label because of that node.
type Reached struct {
	Output string
	// Part is one marking or list of organizations.
	Part Label
	// Column, unless empty, is the input's column whose label that is.
	Column string
	// Inherited means that every way there passes through a shared job.
	Inherited bool
}

// How a part of a label gets somewhere. A stronger way hides a weaker.
const (
	notAtAll = iota
	bySharing
	byData
)

// Reach returns all that the labels declared on a node and on its columns reach, by output.
func (r *Result) Reach(id string) ([]Reached, error) {
	var faults diag.List
	node, ok := faults.In().Node(r.g, id, "the question")
	if !ok {
		return nil, faults.Err()
	}
	q := r.ask(id)
	all := q.reach(nodeColumn{node: node}, r.declared[node])
	for _, name := range diag.Keys(r.columns[node]) {
		all = append(all, q.reach(nodeColumn{node: node, name: name}, r.columns[node][name])...)
	}
	if q.meter.Stopped() {
		return nil, q.meter.Err()
	}
	slices.SortStableFunc(all, func(a, b Reached) int { return cmp.Compare(a.Output, b.Output) })
	return all, nil
}

func (q *question) reach(origin nodeColumn, label Label) (all []Reached) {
	for _, part := range label.parts() {
		t, stored := &trace{question: q, part: part}, map[int]int{}
		for j := 0; j < len(q.jobs) && q.meter.Add(meter.Work, len(q.jobs[j].Steps)*meter.Insert); j++ {
			t.spread(j, origin, stored)
		}
		for node, way := range stored {
			id := q.g.Node(node).ID
			if way != notAtAll && q.meter.Add(meter.Bytes, entryBytes+len(id)+len(origin.name)+cost.Label(part).Bytes()) {
				all = append(all, Reached{Output: id, Part: part, Column: origin.name, Inherited: way == bySharing})
			}
		}
	}
	return all
}

func (r *Result) isTwin(input, other int) bool {
	_, found := slices.BinarySearch(r.twins[input], other)
	return found
}

// shares reports whether a node is the origin's, or has the part from that.
func (t *trace) shares(node int, origin nodeColumn) bool {
	own := t.own[origin.node]
	if origin.name != "" {
		own = t.ownColumns[origin.node][origin.name]
	}
	return node == origin.node || own.has(t.part) && t.isTwin(node, origin.node)
}

// spread records how the part gets from origin to each output of a job.
func (t *trace) spread(j int, origin nodeColumn, stored map[int]int) {
	steps := t.jobs[j].Steps
	isOrigin := func(c stepColumn) bool {
		node := steps[c.step].Node
		return c.name == origin.name && t.shares(node, origin) && t.readAlike(node, origin.node)
	}
	held, ways := make([]int, len(steps)), make([]int, len(steps))
	job := notAtAll
	if t.meter.Add(meter.Work, len(t.jobColumns[j])) && slices.ContainsFunc(t.jobColumns[j], isOrigin) {
		job = bySharing
	}
	for s, step := range steps {
		if step.Stored {
			held[s] = stored[step.Node]
		} else if t.shares(step.Node, origin) && (origin.name == "" || !t.readAlike(step.Node, origin.node)) {
			held[s] = byData
		}
		arriving := notAtAll
		if o := t.outputs[step.Node]; o != nil && !step.Stored && slices.ContainsFunc(o.columns, isOrigin) {
			arriving = byData
		}
		for _, p := range step.From {
			job = max(job, min(held[p], bySharing))
			arriving = max(arriving, ways[p])
		}
		ways[s] = held[s]
		if arriving > ways[s] && !t.removed(step.Node, Data) {
			ways[s] = arriving
		}
	}
	for s, step := range steps {
		if !step.Stored && t.outputs[step.Node] != nil {
			stored[step.Node] = ways[s]
			if !t.removed(step.Node, "") {
				stored[step.Node] = max(ways[s], job)
			}
		}
	}
}
