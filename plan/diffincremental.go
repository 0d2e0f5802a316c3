package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// restart says why a deploy makes an output start again: with a full build, or only after a replay.
func (d *differ) restart(oldJob *Job, old Step, job *Job, next Step) (fullBuild, mustReplay string) {
	was, is := cmp.Or(old.Dataset.Incremental, &Incremental{Method: FullBuild}), next.Dataset.Incremental
	if is == nil || is.Method == FullBuild {
		return "", ""
	}
	var upstream string
	if at := slices.IndexFunc(is.Inputs, func(id string) bool { return d.rebuilt[id] }); at >= 0 {
		upstream = fmt.Sprintf("the parts that it has taken of %q will be replaced", is.Inputs[at])
	}
	before, after := old.Op.(graph.Output), next.Op.(graph.Output)
	switch {
	case is.Method != NewRows && was.Method != is.Method:
		return "it has not been built this way before", ""
	case is.Method != NewRows && was.Logic != is.Logic:
		return "its logic, its parameters or its labels have changed", ""
	case is.Method != NewRows:
		return upstream, ""
	case after.Write == graph.Append && !was.takesNewRows() && was.Method != AddParts:
		return "", "nothing records which data its rows came from"
	case was.takesNewRows() && job.hasOtherInput(is, oldJob, was) && oldJob.hasOtherInput(was, job, is):
		return "", "it reads a new input in place of another, and might take the same rows again"
	case before.Write == graph.Upsert && was.Logic != is.Logic:
		return "", "its rows were upserted, and not with the key and the latest_by that it has now"
	case after.Write == graph.Upsert && logic.Without(old.Dataset.Schema, next.Dataset.Schema.Names()) != nil:
		return "", "the columns that it drops would be erased from its stored rows"
	case !slices.Equal(before.PartitionBy, after.PartitionBy):
		return "", "its stored rows lie in other subfolders"
	}
	return "", upstream
}

// hasOtherInput reports whether an output has an incremental input that one of another job has neither by ID nor by place.
func (j *Job) hasOtherInput(own *Incremental, other *Job, others *Incremental) bool {
	places := map[string]bool{}
	for _, step := range other.Steps {
		if step.IsSource() && slices.Contains(others.Inputs, step.ID) {
			places[step.place()] = true
		}
	}
	return slices.ContainsFunc(j.Steps, func(step Step) bool {
		return step.IsSource() && slices.Contains(own.Inputs, step.ID) && !slices.Contains(others.Inputs, step.ID) && !places[step.place()]
	})
}
