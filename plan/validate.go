package plan

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

// Validate checks that the job's parts refer to each other rightly, as they do in
// every job from [Compile]. Reading a job's JSON calls it. It cannot tell whether a
// job was edited to give wrong rows or labels: send jobs only over trusted ways.
func (j Job) Validate() error {
	if fault := j.fault(); fault != "" {
		return fmt.Errorf("job %q is damaged: %s; compile the pipeline again", j.Name, fault)
	}
	return nil
}

// validate checks each job, and that it comes after those that it reads.
func (p *Plan) validate() error {
	earlier := make(map[string]bool, len(p.Jobs))
	for _, job := range p.Jobs {
		if err := job.Validate(); err != nil {
			return err
		}
		if earlier[job.Name] || slices.ContainsFunc(job.After, func(name string) bool { return !earlier[name] }) {
			return fmt.Errorf("the plan is damaged: job %q is repeated, or lacks a job that it comes after; compile the pipeline again", job.Name)
		}
		earlier[job.Name] = true
	}
	return nil
}

func (j Job) fault() string {
	if j.Version != formatVersion || j.Profile.Parallelism < 1 {
		return fmt.Sprintf("it has version %d and a parallelism of %d", j.Version, j.Profile.Parallelism)
	}
	var written []string
	for s, step := range j.Steps {
		if step.Op == nil || logic.IsDataset(step.Op) != (step.Dataset != nil) {
			return fmt.Sprintf("step %q lacks its operator or its dataset", step.ID)
		}
		op, err := logic.Parse(step.Op)
		switch {
		case err != nil:
			return fmt.Sprintf("step %q has an expression that cannot be read", step.ID)
		case !step.hasItsParents(op) || slices.ContainsFunc(step.From, func(p int) bool { return p < 0 || p >= s }):
			return fmt.Sprintf("step %q has the wrong parents", step.ID)
		case step.Dataset != nil && len(step.Dataset.Source.Key) > 0 && step.Dataset.Source.Partitions < 1:
			return fmt.Sprintf("step %q has a key and no partitions", step.ID)
		case step.IsSink() && !j.fitsIncremental(step):
			return fmt.Sprintf("the incremental build of %q does not fit its steps", step.ID)
		case step.IsSink():
			written = append(written, step.ID)
		}
	}
	slices.Sort(written)
	if !slices.Equal(written, j.Outputs) {
		return "its steps do not write its outputs"
	}
	isStep := func(s int) bool { return s >= 0 && s < len(j.Steps) }
	for _, c := range j.Checkpoints {
		if !isStep(c.Step) {
			return fmt.Sprintf("the checkpoint of %q is of no step", c.Node)
		}
	}
	for _, p := range j.Placements {
		if !isStep(p.Step) {
			return fmt.Sprintf("the placement of %q is of no step", p.Node)
		}
	}
	for _, state := range j.State {
		if !isStep(state.Step) || len(state.Nodes) == 0 {
			return fmt.Sprintf("a state of the kind %q is of no step", state.Kind)
		}
	}
	finished := make([]int, len(j.Steps))
	for i, stage := range j.Stages {
		for t, task := range stage.Tasks {
			if !isStep(task.Step) || stage.Shards < 1 || !j.wellLinked(i, t) {
				return fmt.Sprintf("stage %d has a wrong task for %q", i+1, task.Node)
			}
			if task.Part == "" || task.Part == partition.MergePart {
				finished[task.Step]++
			}
		}
	}
	if s := slices.IndexFunc(finished, func(n int) bool { return n != 1 }); s >= 0 {
		return fmt.Sprintf("step %q is not in exactly one stage", j.Steps[s].ID)
	}
	return ""
}

func (j Job) fitsIncremental(sink Step) bool {
	op, _ := sink.Op.(graph.Output)
	how := sink.Dataset.Incremental
	if how == nil {
		return op.Write != graph.Upsert
	}
	if (how.Method == NewRows) != (op.Write == graph.Upsert || op.Write == graph.Append) {
		return false
	}
	ids := make(map[string]bool, len(j.Steps))
	for _, step := range j.Steps {
		ids[step.ID] = true
	}
	lacks := func(id string) bool { return !ids[id] }
	return !slices.ContainsFunc(slices.Concat(how.Inputs, how.Lookups, how.Saved), lacks)
}

func (s Step) hasItsParents(op logic.Operator) bool {
	least, most := op.Parents()
	if logic.IsOutput(s.Op) && s.Dataset.Stored {
		least, most = 0, 0
	}
	return least <= len(s.From) && len(s.From) <= most
}

func (j Job) wellLinked(stage, t int) bool {
	task := j.Stages[stage].Tasks[t]
	for _, link := range task.From {
		if link.Stage < 0 || link.Stage > stage || link.Task < 0 || link.Task >= len(j.Stages[link.Stage].Tasks) {
			return false
		}
		if inside := link.Stage == stage; inside != (link.Exchange == nil) || inside && link.Task >= t {
			return false
		}
	}
	if task.Part == partition.MergePart && (len(task.From) != 1 || task.From[0].Exchange == nil) {
		return false
	}
	return len(task.From) == len(j.Steps[task.Step].From) && (task.Assignment == nil || len(task.Assignment) == j.Stages[stage].Shards)
}
