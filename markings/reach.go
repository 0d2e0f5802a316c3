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
	// Inherited means that every way there passes through a shared job.
	Inherited bool
}

// How a part of a label gets somewhere. A stronger way hides a weaker.
const (
	notAtAll = iota
	bySharing
	byData
)

// Reach returns all that the label declared on a node reaches, by output.
func (r *Result) Reach(id string) ([]Reached, error) {
	var faults diag.List
	origin, ok := faults.Node(r.g, id, "the question")
	if !ok {
		return nil, faults.Err()
	}
	var all []Reached
	q := r.ask(id)
	for _, part := range r.declared[origin].parts() {
		t, stored := &trace{question: q, part: part}, map[int]int{}
		for j := 0; j < len(r.jobs) && q.meter.Add(meter.Work, len(r.jobs[j].Steps)*meter.Insert); j++ {
			t.spread(j, origin, stored)
		}
		if q.meter.Stopped() {
			return nil, q.meter.Err()
		}
		for node, way := range stored {
			if way != notAtAll {
				q.meter.Add(meter.Bytes, entryBytes+len(r.g.Node(node).ID)+cost.Label(part).Bytes())
				all = append(all, Reached{r.g.Node(node).ID, part, way == bySharing})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Reached) int { return cmp.Compare(a.Output, b.Output) })
	return all, nil
}

func (r *Result) isTwin(input, other int) bool {
	_, found := slices.BinarySearch(r.twins[input], other)
	return found
}

// spread records how the part gets from origin to each output of a job.
func (t *trace) spread(j, origin int, stored map[int]int) {
	steps := t.jobs[j].Steps
	held, ways := make([]int, len(steps)), make([]int, len(steps))
	job := notAtAll
	for s, step := range steps {
		if step.Stored {
			held[s] = stored[step.Node]
		} else if step.Node == origin || t.own[origin].has(t.part) && t.isTwin(step.Node, origin) {
			held[s] = byData
		}
		ways[s] = held[s]
		for _, p := range step.From {
			job = max(job, min(held[p], bySharing))
			if ways[p] > ways[s] && !t.removed(step.Node, Data) {
				ways[s] = ways[p]
			}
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
