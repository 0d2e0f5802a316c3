package plan

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
)

// logic says whether the own logic of the output at step s of a job differs from that
// of its old self, at another step, and which of the outputs that it reads may have other rows.
func (d *differ) logic(old Job, at int, job Job, s int) (changed bool, through []string) {
	// Both sides get the same stand-in for an output that they read, so only their own steps can differ.
	standIns := map[string]graph.Input{}
	after, okAfter := ownLogic(job, s, func(read Step) graph.Input {
		if d.moved[read.ID] {
			through = append(through, read.ID)
		}
		standIn := graph.Input{URI: fmt.Sprintf("output://of/%x", read.ID), Schema: read.Dataset.Schema}
		standIns[d.was[read.ID]] = standIn
		return standIn
	})
	before, okBefore := ownLogic(old, at, func(read Step) graph.Input { return standIns[read.ID] })
	slices.Sort(through)
	return !okBefore || !okAfter || before != after, through
}

// ownLogic returns the fingerprint that the output at step s would have if each other
// output were an input. It reports false if that is no valid graph.
func ownLogic(job Job, s int, standIn func(Step) graph.Input) (graph.Fingerprint, bool) {
	if s < 0 {
		return graph.Fingerprint{}, false
	}
	var b graph.Builder
	for _, f := range job.Functions {
		b.Function(f)
	}
	added := map[string]bool{}
	for queue := []int{s}; len(queue) > 0; queue = queue[1:] {
		step := job.Steps[queue[0]]
		if added[step.ID] {
			continue
		}
		added[step.ID] = true
		n := graph.Node{ID: step.ID, Op: step.Op}
		if input, ok := step.Op.(graph.Input); ok && step.Dataset.Source.Take != nil { // A take chooses rows, as a filter does.
			input.Options = cloneMap(input.Options)
			input.Options[""] = fmt.Sprint(*step.Dataset.Source.Take, step.Dataset.Source.Partitions)
			n.Op = input
		} else if !ok && step.Dataset != nil && queue[0] != s {
			n.Op, step.From = standIn(step), nil
		}
		for _, p := range step.From {
			n.From, queue = append(n.From, job.Steps[p].ID), append(queue, p)
		}
		b.AddNode(n)
	}
	g, err := b.Build()
	if err != nil {
		return graph.Fingerprint{}, false
	}
	i, _ := g.Index(job.Steps[s].ID)
	return g.Fingerprint(i), true
}
