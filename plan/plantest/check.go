package plantest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/reference/labels"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// Check returns an error that lists each rule that p breaks as a plan of spec:
//
//   - each output is in the job of its group, and jobs come after those that they read;
//   - a job has its profile, and just the steps and columns that its outputs need;
//   - shared logic is computed once, and only equal logic is shared;
//   - labels are those that the policy gives, and are under their ceilings;
//   - the rows that a stateful step needs together are provably on one shard.
//
// It takes the seals on trust, and does not judge a stream's watermarks or a pipeline's duplicates. It
// expects a column's label to stay with that column, which an option, a glob or a dotted name may spread.
// It is meant for graphs of up to some hundreds of nodes.
func Check(spec plan.Spec, p *plan.Plan) error {
	if spec.Graph == nil || p == nil {
		return errors.New("plantest: Check needs a spec with a graph, and a plan")
	}
	g, err := spec.Graph.Bind(spec.Params)
	if err != nil {
		return err
	}
	c := &checker{Spec: spec, g: g, plan: p, owner: labels.Jobs(g, spec.Mode, spec.Groups)}
	for _, job := range p.Jobs {
		c.faults = append(c.faults, job.Validate())
	}
	c.jobs()
	if errors.Join(c.faults...) != nil { // The other checks rest on these.
		return errors.Join(c.faults...)
	}
	for _, job := range p.Jobs {
		j := jobChecker{c, job}
		if j.steps() {
			j.profile()
			j.sharing()
			j.columns()
			j.stages()
		}
	}
	c.labels()
	return errors.Join(c.faults...)
}

type checker struct {
	plan.Spec
	g      *graph.Graph
	plan   *plan.Plan
	owner  map[string]string // by output: its job
	faults []error
}

// require notes a fault unless ok, and returns ok.
func (c *checker) require(ok bool, format string, args ...any) bool {
	if !ok {
		c.faults = append(c.faults, fmt.Errorf(format, args...))
	}
	return ok
}

func (c *checker) jobs() {
	found, position := map[string]string{}, map[string]int{}
	for j, job := range c.plan.Jobs {
		_, twice := position[job.Name]
		c.require(!twice, "two jobs are named %q", job.Name)
		c.require(job.Mode == cmp.Or(c.Mode, graph.Batch) && job.Mode == c.plan.Mode, "job %q has the mode %q", job.Name, job.Mode)
		c.require(len(job.Outputs) > 0, "job %q has no output", job.Name)
		position[job.Name] = j
		for _, id := range job.Outputs {
			c.require(found[id] == "" && c.plan.Outputs[id].Job == job.Name, "output %q is not just in job %q", id, job.Name)
			found[id] = job.Name
		}
	}
	c.require(maps.Equal(found, c.owner) && len(c.plan.Outputs) == len(found), "the outputs' jobs are %v, and should be %v", found, c.owner)
	order := simple.NewDirectedGraph()
	for j, job := range c.plan.Jobs {
		for _, name := range job.After {
			before, ok := position[name]
			if ok && before != j {
				order.SetEdge(order.NewEdge(simple.Node(before), simple.Node(j)))
			}
			c.require(ok && before < j, "job %q is not listed after job %q", job.Name, name)
		}
	}
	_, err := topo.Sort(order)
	c.require(err == nil, "the jobs wait for each other: %v", err)
}

func (c *checker) labels() {
	seals := map[string]string{}
	for id, output := range c.plan.Outputs {
		seals[id] = output.Seal
	}
	policy := c.Markings
	policy.ChosenBy = map[string][]string{}
	for id, source := range c.Sources {
		if source.Take != nil {
			policy.ChosenBy[id] = source.Key
		}
	}
	model := labels.Compute(c.g, c.owner, policy, seals)
	same := func(got, want markings.Label, what, name string) {
		c.require(labels.Equal(got, want), "%s %q is labelled %s, and should be %s", what, name, got, want)
	}
	for _, id := range slices.Sorted(maps.Keys(c.plan.Outputs)) {
		got := c.plan.Outputs[id].Label
		same(got, model.Label[id].Label(), "output", id)
		ceiling, limited := c.Markings.Ceilings[id]
		c.require(!limited || labels.Covers(ceiling, got), "output %q is over its ceiling", id)
	}
	for _, job := range c.plan.Jobs {
		same(job.Label, model.Job[job.Name].Label(), "job", job.Name)
		for _, step := range job.Steps {
			if logic.IsOutput(step.Op) {
				same(step.Dataset.Label, model.Label[step.ID].Label(), "the dataset of", step.ID)
			} else if step.Dataset != nil {
				same(step.Dataset.Label, model.Declared[step.ID].Label(), "the dataset of", step.ID)
				for _, column := range step.Schema {
					covered := labels.Covers(job.Label, step.Dataset.ColumnLabels[column.Name])
					c.require(covered, "job %q reads %q of %q, and lacks its label", job.Name, column.Name, step.ID)
				}
			}
		}
	}
}
