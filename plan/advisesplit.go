package plan

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/profiles"
)

// splits takes apart the jobs in which outputs inherit markings, and merges their
// outputs again as far as no label changes. It has nothing to suggest if the pipeline
// cannot be planned that way, as when those outputs share a source that cannot be rewound.
// Passing a limit is an error, since there may then be advice that it has not found.
func (a *adviser) splits() ([]Split, error) {
	broken, solo := map[string]bool{}, a
	for more := true; more; { // Lifting a marking upstream can leave it merely inherited downstream.
		more = false
		for id, o := range solo.plan.Outputs {
			if job := a.plan.Outputs[id].Job; !o.Inherited.IsZero() && !broken[job] {
				broken[job], more = true, true
			}
		}
		if !more {
			break
		}
		var err error
		solo, err = newAdviser(a.takenApart(broken), a.AdviceOptions, a.search)
		if isOverLimit(err) {
			return nil, err
		}
		if err != nil || !a.search.Add(meter.Work, solo.spent()) {
			return nil, a.search.Err()
		}
	}
	if len(broken) == 0 {
		return nil, nil
	}
	origin := func(j int) string { return a.plan.Outputs[solo.plan.Jobs[j].Outputs[0]].Job }
	var splits []Split
	jobs := jobsByName(a.plan)
	positions := map[string]int{}
	for i, name := range diag.Keys(broken) {
		positions[name] = i
		splits = append(splits, Split{Job: name, Lifts: map[string]markings.Label{}, Price: -a.jobCost(*jobs[name])})
	}
	solution := solo.solve(func(x, y []int) string {
		if origin(x[0]) != origin(y[0]) {
			return "they were in different jobs"
		}
		return solo.vetoMeaning(x, y)
	}, true)
	for _, set := range solution.Sets {
		i, ok := positions[origin(set[0])]
		if !ok {
			continue
		}
		if !a.search.Add(meter.Work, len(jobs[splits[i].Job].Steps)*meter.Lookup) {
			return nil, a.search.Err()
		}
		split, outputs := &splits[i], solo.outputsOf(set)
		split.Into, split.Price = append(split.Into, outputs), split.Price+a.partCost(*jobs[split.Job], outputs)
		for _, id := range outputs {
			if lifted := a.plan.Outputs[id].Label.Beyond(solo.plan.Outputs[id].Label); !lifted.IsZero() {
				split.Lifts[id] = lifted
			}
		}
	}
	return splits, a.search.Err()
}

func isOverLimit(err error) bool {
	return slices.ContainsFunc(graph.Diagnostics(err), func(d graph.Diagnostic) bool { return d.Code == "over-limit" })
}

// spent returns all that compiling has taken, as Work.
func (c *compiler) spent() int {
	const stepWork = 1000
	return c.meter.Used(meter.Work) + c.meter.Used(meter.Bytes) + (c.meter.Used(meter.Steps)+c.g.Len())*stepWork
}

// takenApart returns the spec with each output of some jobs in a group of its own.
func (a *adviser) takenApart(broken map[string]bool) Spec {
	spec := a.Spec
	spec.Groups, spec.Profiles, spec.Strategies, spec.Markings.Ceilings = map[string][]string{}, profiles.Settings{}, nil, nil
	spec.Colors = nil
	for _, job := range a.plan.Jobs { // Each group has the name of an output in it, so no two clash.
		if !broken[job.Name] {
			spec.Groups[job.Outputs[0]] = job.Outputs
			continue
		}
		for _, id := range job.Outputs {
			spec.Groups[id] = []string{id}
		}
	}
	return spec
}

// partCost returns what a job would cost with only some of its outputs, which are sorted, and the others stored.
func (a *adviser) partCost(job Job, outputs []string) float64 {
	needed := make([]bool, len(job.Steps))
	var steps []Step
	for s, step := range slices.Backward(job.Steps) {
		if step.IsSink() {
			_, needed[s] = slices.BinarySearch(outputs, step.ID)
		}
		if needed[s] {
			steps = append(steps, step)
			for _, p := range step.From {
				needed[p] = true
			}
		}
	}
	return a.jobCost(Job{Steps: steps})
}
