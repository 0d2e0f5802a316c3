package checkpoint

import (
	"encoding/binary"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// maxCopies bounds how often Never repeats a step, since stacked ones multiply.
const maxCopies = 256

// classify finds the nodes that have the same logic. Equal parents are part of
// that, so a volatile node or another setting upstream keeps its readers apart too.
func (f *finder) classify() {
	type variant struct {
		first             int
		parents, settings string
		storage           Storage
	}
	f.class = make([]int, f.g.Len())
	first := make(map[graph.Fingerprint]int, f.g.Len())
	variants := map[variant]int{}
	variantOf := func(i, first int) variant {
		var parents []byte
		for _, p := range f.g.Parents(i) {
			parents = binary.AppendUvarint(parents, uint64(f.class[p]))
		}
		return variant{first, string(parents), f.Variants[f.g.Node(i).ID], f.storage[i]}
	}
	for i := range f.class {
		f.class[i] = i
		if f.g.Volatile(i) || f.storage[i] == Never || logic.IsOutput(f.g.Node(i).Op) {
			continue
		}
		twin, seen := first[f.g.Fingerprint(i)]
		if !seen {
			first[f.g.Fingerprint(i)] = i
			continue
		}
		variants[variantOf(twin, twin)] = twin
		key := variantOf(i, twin)
		if same, ok := variants[key]; ok {
			f.class[i] = same
		}
		variants[key] = f.class[i]
	}
}

// merge makes one step of those with the same logic.
func (f *finder) merge(steps []grouping.Step) []grouping.Step {
	if !slices.ContainsFunc(steps, func(s grouping.Step) bool { return f.class[s.Node] != s.Node }) {
		return steps
	}
	for _, step := range steps {
		f.stepOf[f.class[step.Node]] = -1
	}
	var merged []grouping.Step
	for _, step := range steps {
		class := f.class[step.Node]
		if at := f.stepOf[class]; at >= 0 {
			merged[at].Merged = append(merged[at].Merged, step.Node)
			continue
		}
		step.From = slices.Clone(step.From)
		for k, p := range step.From {
			step.From[k] = f.stepOf[f.class[steps[p].Node]]
		}
		f.stepOf[class], merged = len(merged), append(merged, step)
	}
	return merged
}

// repeatNever gives each reader of a Never step a copy of its own.
func (f *finder) repeatNever(job grouping.Job) []grouping.Step {
	never := func(s grouping.Step) bool { return f.storage[s.Node] == Never }
	if !slices.ContainsFunc(job.Steps, never) {
		return job.Steps
	}
	copies := make([]int, len(job.Steps))
	counter := cost.Steps(f.g)
	for s, step := range slices.Backward(job.Steps) {
		if !never(step) {
			copies[s] = 1
		}
		if id := f.g.Node(step.Node).ID; copies[s] > maxCopies {
			f.faults.In("checkpoints", id).Errorf("bad-checkpoint", []string{id}, "let it, or a node that reads it, be a checkpoint",
				"%q would be computed over %d times in job %q", id, maxCopies, job.Name)
			return job.Steps
		}
		for range copies[s] - 1 {
			if !counter.Add(job.Name, step.Node, step.Stored) {
				return job.Steps
			}
		}
		for _, p := range step.From {
			copies[p] += copies[s]
		}
	}
	var steps []grouping.Step
	unread := make([]int, len(job.Steps)) // by step: its first copy that has no reader yet
	for s, step := range job.Steps {
		unread[s] = len(steps)
		for range copies[s] {
			step.From = slices.Clone(job.Steps[s].From)
			for k, p := range step.From {
				step.From[k] = unread[p]
				if never(job.Steps[p]) {
					unread[p]++
				}
			}
			steps = append(steps, step)
		}
	}
	return steps
}
