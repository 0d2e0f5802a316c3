package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/markings"
)

// AdviceOptions are the limits and the prices that [Advise] works with.
//
// A plan costs each job's start-up, and each node that the job computes. A node costs
// its own estimate, or else its entry in Costs, or else 1.
type AdviceOptions struct {
	// MaxOutputs is the most outputs to put in one job, which fail together. Zero means 25.
	MaxOutputs int
	// Startup is what it costs to start a job. Zero means 1, and a negative number nothing.
	Startup float64
	// Costs are seconds by node ID, such as an earlier build's report gives.
	Costs map[string]float64
}

// Advice is how a pipeline could be grouped better.
type Advice struct {
	// Merges are new groups, the one that saves most first. They leave the user's own
	// groups as they are, and change no label.
	Merges []Merge `json:"merges"`
	// Cost is that of the plan as it is, and Saving what all the Merges take off it.
	Cost   float64 `json:"cost"`
	Saving float64 `json:"saving"`
	// Refused lists the further merges that would have saved most.
	Refused []RefusedMerge `json:"refused,omitempty"`
	// Splits would, together, undo every inherited marking. Apply leaves them out.
	Splits []Split `json:"splits,omitempty"`
}

// Merge is a new group.
type Merge struct {
	Group   string   `json:"group"`
	Outputs []string `json:"outputs"`
	// Checkpoints are the nodes that become checkpoints.
	Checkpoints []string `json:"checkpoints,omitempty"`
	Saving      float64  `json:"saving"`
}

// RefusedMerge is two jobs, as they are after the merges, that share work and must stay apart.
type RefusedMerge struct {
	Jobs   [2]string `json:"jobs"`
	Saving float64   `json:"saving"`
	Reason string    `json:"reason"`
}

// Split cuts a job into groups in which no output inherits a marking.
type Split struct {
	Job  string     `json:"job"`
	Into [][]string `json:"into"`
	// Lifts gives what each output would no longer carry, by its ID.
	Lifts map[string]markings.Label `json:"lifts"`
	// Price is how much more the groups cost than the job.
	Price float64 `json:"price"`
}

// Advise proposes groups that compute shared logic once. It never changes a label,
// makes a cycle or moves a stream's state, so for a stream it only lists what it refused.
// Each plan that it compiles keeps to the spec's Limits, and so does its search.
func Advise(spec Spec, opts AdviceOptions) (*Advice, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	a, err := newAdviser(spec, opts, newMeter(context.Background(), spec.Limits))
	if err != nil {
		return nil, err
	}
	advice := &Advice{}
	for _, job := range a.plan.Jobs {
		advice.Cost += a.jobCost(job)
	}
	solution := a.solve(a.vetoMerge, a.startup() > 0)
	for _, set := range solution.Sets {
		if len(set) > 1 {
			advice.Merges = append(advice.Merges, Merge{Group: a.nameOf(set), Outputs: a.outputsOf(set)})
		}
	}
	const mostRefused = 10
	for _, r := range solution.Refusals(mostRefused) {
		advice.Refused = append(advice.Refused, RefusedMerge{[2]string{a.nameOf(r.A), a.nameOf(r.B)}, r.Saving + a.startup(), r.Reason})
	}
	if a.search.Stopped() {
		return nil, a.search.Err()
	}
	if err := a.appraise(advice); err != nil {
		return nil, err
	}
	advice.Splits, err = a.splits()
	if err != nil {
		return nil, err
	}
	return advice, nil
}

func (o AdviceOptions) check() error {
	var faults diag.List
	if o.MaxOutputs < 0 || math.IsNaN(o.Startup) || math.IsInf(o.Startup, 0) {
		faults.Errorf("bad-setting", nil, "use a count that is not negative, and a finite cost", "advice cannot have MaxOutputs %d and Startup %v", o.MaxOutputs, o.Startup)
	}
	for id, cost := range o.Costs {
		if !(cost >= 0) || math.IsInf(cost, 0) {
			faults.Errorf("bad-setting", []string{id}, "use a finite number that is not negative", "the cost of %q cannot be %v", id, cost)
		}
	}
	return faults.Err()
}

// appraise compiles the merges, to find what each saves and which checkpoints it makes.
func (a *adviser) appraise(advice *Advice) error {
	if len(advice.Merges) == 0 {
		return nil
	}
	after, err := Compile(advice.Apply(a.Spec))
	if err != nil {
		return fmt.Errorf("the advised groups do not compile: %w", err)
	}
	was, now := jobsByName(a.plan), jobsByName(after)
	for i := range advice.Merges {
		m, had := &advice.Merges[i], map[string]bool{}
		for _, id := range m.Outputs {
			m.Saving += a.jobCost(*was[id])
			for _, c := range was[id].Checkpoints {
				had[c.Node] = true
			}
		}
		for _, c := range now[m.Group].Checkpoints {
			if !had[c.Node] {
				m.Checkpoints = append(m.Checkpoints, c.Node)
			}
		}
		m.Saving -= a.jobCost(*now[m.Group])
		advice.Saving += m.Saving
	}
	slices.SortStableFunc(advice.Merges, func(x, y Merge) int { return cmp.Compare(y.Saving, x.Saving) })
	return nil
}

func jobsByName(p *Plan) map[string]*Job {
	jobs := make(map[string]*Job, len(p.Jobs))
	for j := range p.Jobs {
		jobs[p.Jobs[j].Name] = &p.Jobs[j]
	}
	return jobs
}

// Apply returns the spec that was advised on, with the Merges as groups. It leaves spec itself unchanged.
func (a *Advice) Apply(spec Spec) Spec {
	spec.Groups, spec.Profiles.Groups = cloneMap(spec.Groups), cloneMap(spec.Profiles.Groups)
	for _, m := range a.Merges {
		spec.Groups[m.Group] = slices.Clone(m.Outputs)
		for _, id := range m.Outputs { // Their jobs all had the same profile.
			if profile, chosen := spec.Profiles.Groups[id]; chosen {
				delete(spec.Profiles.Groups, id)
				spec.Profiles.Groups[m.Group] = profile
			}
		}
	}
	return spec
}

// cloneMap returns a copy that can be written, even of nil.
func cloneMap[V any](m map[string]V) map[string]V {
	clone := make(map[string]V, len(m))
	maps.Copy(clone, m)
	return clone
}

// String returns the advice as text that is safe to print, with the totals last.
func (a *Advice) String() string {
	const most = 20
	var out page
	for _, m := range a.Merges[:min(len(a.Merges), most)] {
		out.line("Merge %s into the group %s, to save %.4g:", phrase.Count(len(m.Outputs), "output"), m.Group, m.Saving)
		out.entry("outputs", "%s", phrase.List(m.Outputs, 4))
		if len(m.Checkpoints) > 0 {
			out.entry("shares", "%s", phrase.List(m.Checkpoints, 4))
		}
		out.line("")
	}
	if rest := len(a.Merges) - most; rest > 0 {
		out.line("And %s more, which save less.", phrase.Number(rest))
		out.line("")
	}
	for i, r := range a.Refused {
		if i == 0 {
			out.line("Not advised:")
		}
		out.line("  merging %s with %s would save %.4g, but %s", r.Jobs[0], r.Jobs[1], r.Saving, r.Reason)
		if i == len(a.Refused)-1 {
			out.line("")
		}
	}
	for _, s := range a.Splits {
		out.line("Separately, to undo what job %s spreads, split it in %d at a price of %.4g:", s.Job, len(s.Into), s.Price)
		for _, outputs := range s.Into {
			out.entry("group", "%s", phrase.List(outputs, 6))
		}
		for _, id := range diag.Keys(s.Lifts) {
			out.entry("lifts", "%s from %s", s.Lifts[id], id)
		}
		out.line("")
	}
	if len(a.Merges) == 0 {
		out.line("Total: no merge to advise; the estimated cost stays %.6g.", a.Cost)
	} else {
		out.line("Total: %s, taking the estimated cost from %.6g to %.6g. No label changes.", phrase.Count(len(a.Merges), "merge"), a.Cost, a.Cost-a.Saving)
	}
	return out.String()
}

func (a *adviser) vetoMerge(x, y []int) string {
	first, second := a.plan.Jobs[x[0]], a.plan.Jobs[y[0]]
	switch {
	case a.Mode == graph.Stream:
		return "that would move a stream's state and outputs to another job"
	case first.Color != "" || second.Color != "":
		return "groups that the pipeline declares are left as they are"
	case len(x)+len(y) > cmp.Or(a.MaxOutputs, 25):
		return "more outputs than the cap would fail together"
	case first.Profile.Name != second.Profile.Name:
		return "they run on different profiles"
	}
	return a.vetoMeaning(x, y)
}
