package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cluster"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
)

// adviser prices the jobs of one plan, and says which may be merged.
type adviser struct {
	*compiler
	AdviceOptions
	plan  *Plan
	after [][]int
	// apart gives, by job, those whose outputs it must read from where they are stored, and why.
	apart []map[int]string
	// search counts what advising adds to compiling. The advisers of one call share it.
	search *meter.Meter
}

func newAdviser(spec Spec, opts AdviceOptions, search *meter.Meter) (*adviser, error) {
	c, err := runPasses(context.Background(), spec)
	if err != nil {
		return nil, err
	}
	p, err := c.assemble()
	if err != nil {
		return nil, err
	}
	a := &adviser{compiler: c, AdviceOptions: opts, plan: p, apart: make([]map[int]string, len(c.jobs)), search: search}
	a.after = a.plan.dag().Parents
	positions := make(map[string]int, len(p.Jobs))
	for j, job := range a.plan.Jobs {
		positions[job.Name] = j
		forced := slices.ContainsFunc(job.Placements, func(p partition.Placement) bool { return spec.Strategies[p.Node] == partition.Local })
		for _, step := range job.Steps {
			op, stored := step.Op.(graph.Output)
			var why string
			switch {
			case !stored || !step.IsSource():
				continue
			case logic.KeepsRows(op) && a.Mode != graph.Stream:
				why = fmt.Sprintf("in one job, the readers of %q, which keeps old rows, would see only its new rows", step.ID)
			case job.takesIncrementally(step.ID):
				why = fmt.Sprintf("job %q remembers which parts of %q it has taken", job.Name, step.ID)
			case forced || step.Dataset.Source.Partitions > 0:
				why = fmt.Sprintf("a strategy may rest on how %q is partitioned when it is read back", step.ID)
			default:
				continue
			}
			if a.apart[j] == nil {
				a.apart[j] = map[int]string{}
			}
			a.apart[j][positions[a.plan.Outputs[step.ID].Job]] = why
		}
	}
	return a, nil
}

func (a *adviser) startup() float64 { return max(cmp.Or(a.Startup, 1), 0) }

func (a *adviser) nodeCost(id string) float64 {
	i, _ := a.g.Index(id)
	if estimate := a.g.Node(i).Estimate.Cost; estimate > 0 {
		return estimate
	}
	if measured, ok := a.Costs[id]; ok {
		return measured
	}
	return 1
}

func (a *adviser) jobCost(job Job) float64 {
	total := a.startup()
	for _, step := range job.Steps {
		if step.Dataset == nil || !step.Dataset.Stored {
			total += a.nodeCost(step.ID)
		}
	}
	return total
}

// solve tries a few ways of ranking merges, and keeps the cheapest result.
func (a *adviser) solve(veto func(x, y []int) string, pack bool) cluster.Solution {
	problem := cluster.Problem{After: a.after, Pack: pack, Veto: veto, Meter: a.search, Kind: func(j int) string {
		return a.plan.Jobs[j].Profile.Name + " " + a.plan.Jobs[j].Label.String()
	}}
	for _, r := range a.shared.Repeats {
		work := cluster.Work{Jobs: r.Jobs}
		for _, id := range r.Nodes {
			if a.Checkpoints[id] != checkpoint.Never {
				work.Cost += a.nodeCost(id)
			}
		}
		problem.Shared = append(problem.Shared, work)
	}
	gain := func(s cluster.Solution) float64 { return s.Saving - a.startup()*float64(len(s.Sets)) }
	best := cluster.Solve(problem, 0)
	for _, thrift := range []float64{0.5, 1} {
		if other := cluster.Solve(problem, thrift); gain(other) > gain(best) {
			best = other
		}
	}
	return best
}

func (a *adviser) outputsOf(jobs []int) (ids []string) {
	for _, j := range jobs {
		ids = append(ids, a.plan.Jobs[j].Outputs...)
	}
	slices.Sort(ids)
	return ids
}

// nameOf names a set of jobs after one of them, whose name no other job can have.
func (a *adviser) nameOf(jobs []int) string { return a.plan.Jobs[jobs[len(jobs)-1]].Name }

// abandoned is the veto of a search that has passed a limit, and whose advice is never given.
const abandoned = "the search has stopped"

// vetoMeaning refuses a merge that would change what a job reads, or a label.
//
// It is for jobs in which no output inherits anything. An output then gives its readers the
// same label from inside their job as from storage, so flows and seals stay as they are, and
// only the label of the job as a whole can add to an output's.
func (a *adviser) vetoMeaning(x, y []int) string {
	var label markings.Label
	for _, sets := range [2][2][]int{{x, y}, {y, x}} {
		for _, j := range sets[0] {
			if a.apart[j] != nil {
				a.search.Add(meter.Work, len(sets[1])*meter.Lookup)
			}
			if !affordLabels(a.search, label, a.plan.Jobs[j].Label) {
				return abandoned
			}
			for i := 0; a.apart[j] != nil && i < len(sets[1]); i++ {
				if why := a.apart[j][sets[1][i]]; why != "" {
					return why
				}
			}
			if own := a.plan.Jobs[j].Label; !own.IsZero() && !label.Covers(own) {
				label = markings.Combine(label, own)
			}
		}
	}
	if label.IsZero() {
		return ""
	}
	for _, id := range a.outputsOf(slices.Concat(x, y)) {
		o := a.plan.Outputs[id]
		if !a.search.Add(meter.Work, meter.Insert+(1+len(o.Removals))*cost.Compare(cost.Label(label), cost.Label(o.Label))) {
			return abandoned
		}
		if gained := o.unremoved(label.Beyond(o.Label)); !gained.IsZero() {
			return fmt.Sprintf("output %q would inherit %s", id, gained)
		}
	}
	return ""
}

// unremoved returns what the output's removals that hold would leave of a label.
func (o Output) unremoved(l markings.Label) markings.Label {
	for _, v := range o.Removals {
		if v.Holds {
			l = v.Removal.From(l)
		}
	}
	return l
}
