package markings

import (
	"cmp"
	"slices"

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
	for _, part := range r.declared[origin].parts() {
		t, stored := &trace{Result: r, part: part}, map[int]int{}
		for j := range r.jobs {
			t.spread(j, origin, stored)
		}
		for node, way := range stored {
			if way != notAtAll {
				all = append(all, Reached{r.g.Node(node).ID, part, way == bySharing})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Reached) int { return cmp.Compare(a.Output, b.Output) })
	return all, nil
}

// spread records how the part gets from origin to each output of a job.
func (t *trace) spread(j, origin int, stored map[int]int) {
	steps := t.jobs[j].Steps
	held, ways := make([]int, len(steps)), make([]int, len(steps))
	job := notAtAll
	for s, step := range steps {
		if step.Stored {
			held[s] = stored[step.Node]
		} else if step.Node == origin || t.own[origin].has(t.part) && slices.Contains(t.twins[step.Node], origin) {
			held[s] = byData
		}
		ways[s] = held[s]
		for _, p := range step.From {
			job = max(job, min(held[p], bySharing))
			if !t.removed(step.Node, Data) {
				ways[s] = max(ways[s], ways[p])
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
