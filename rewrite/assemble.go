package rewrite

import (
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// assemble makes a job of the nodes. If any has changed, it has the planner prune and place them again.
func (r *rewriter) assemble() (Result, error) {
	job := r.job
	if len(r.changes) == 0 {
		r.nodes = r.loaded
	}
	position := make(map[*node]int, len(r.nodes))
	job.Steps = make([]plan.Step, len(r.nodes))
	for s, n := range r.nodes {
		position[n] = s
		step := n.Step
		step.From, step.Estimate = nil, graph.Estimate{}
		for _, parent := range n.from {
			step.From = append(step.From, position[parent])
		}
		if job.Label.IsZero() {
			step.Estimate.Rows = int64(math.Round(min(n.rows, mostRows)))
		}
		job.Steps[s] = step
	}
	if len(r.changes) > 0 {
		if err := r.layOut(&job); err != nil {
			return Result{}, err
		}
		job.Checkpoints = r.checkpoints(job.Steps)
	}
	scans := r.scans(position)
	job.NoRewrite = len(r.changes) > 0
	return Result{Job: job, Changes: r.changes, Scans: scans}, nil
}

func (r *rewriter) layOut(job *plan.Job) error {
	g, at, err := r.build()
	if err != nil {
		return err
	}
	cut := grouping.Job{Name: job.Name, Steps: make([]grouping.Step, len(r.nodes))}
	settings := partition.Settings{Sources: map[string]partition.Source{}, Strategies: map[string]partition.Strategy{}, BuildLeft: map[string]bool{}}
	declaredID := map[string]string{} // by that of a source in the graph
	for s, n := range r.nodes {
		if !slices.Equal(g.Schema(at[s]), n.columns) {
			return errColumns
		}
		id := g.Node(at[s]).ID
		cut.Steps[s] = grouping.Step{Node: at[s], From: job.Steps[s].From}
		switch {
		case n.IsSource():
			settings.Sources[id], declaredID[id] = n.partitioning(), n.ID
		case n.forced:
			settings.Strategies[id] = n.strategy
		case n.shuffled:
			settings.Strategies[id] = partition.Shuffle
		case n.buildLeft:
			settings.BuildLeft[id] = true
		}
	}
	result, err := partition.Cut(g, []grouping.Job{cut}, []int{job.Profile.Parallelism}, settings)
	if err != nil {
		return err
	}
	layout := result.Layouts[0]
	job.Placements, job.Stages = layout.Placements, layout.Stages
	for s := range job.Steps {
		job.Steps[s].Schema = layout.Steps[s].Schema
	}
	for i, p := range job.Placements {
		job.Placements[i].Node = job.Steps[p.Step].ID
		if r.nodes[p.Step].shuffled {
			job.Placements[i].Reason = shuffleReason
		}
		for k := 0; p.Spread != nil && k < len(p.Spread.Sources); k++ {
			p.Spread.Sources[k] = declaredID[p.Spread.Sources[k]]
		}
	}
	for _, stage := range job.Stages {
		for t, task := range stage.Tasks {
			// Another duplicate, or a later job, may rest on a key that this one no longer needs.
			stage.Tasks[t].Node, stage.Tasks[t].CheckKey = job.Steps[task.Step].ID, r.nodes[task.Step].checkKey
		}
	}
	return nil
}

// partitioning returns that of a source, less a key that the declared job does not check. Were it false, resting on it would add a failure.
func (n *node) partitioning() partition.Source {
	source := n.Dataset.Source
	if !n.checkKey {
		source.Key, source.Partitioner = nil, ""
	}
	return source
}

func (r *rewriter) checkpoints(steps []plan.Step) (found []checkpoint.Checkpoint) {
	readers := make([][]string, len(steps))
	for _, step := range steps {
		for _, p := range step.From {
			readers[p] = append(readers[p], step.ID)
		}
	}
	for s, n := range r.nodes {
		if len(readers[s]) > 1 {
			found = append(found, checkpoint.Checkpoint{
				Node: n.ID, Step: s, Storage: n.storage, Readers: slices.Clip(readers[s]), Reason: "it has several readers",
			})
		}
	}
	return found
}
