package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

func (j Job) compute() Compute {
	return Compute{Clusters: 1, Parallelism: j.Profile.Parallelism, Memory: j.Profile.Memory}
}

// settings returns, as text, what is declared about how the output at step s is built and is in no fingerprint.
// What the planner chooses is left out, since that may change between releases.
func (j Job) settings(s int) map[string]string {
	all := map[string]string{"mode": string(j.Mode)}
	for name, value := range j.Profile.Settings {
		all["profile's "+name] = value
	}
	if j.NoRewrite {
		all["rewrite"] = "false"
	}
	if s < 0 {
		return all
	}
	needed := map[int]bool{}
	for _, i := range dag.Upstream(s, func(i int) []int { return j.Steps[i].From }) {
		needed[i] = true
		if step := j.Steps[i]; step.Dataset != nil {
			source := step.Dataset.Source
			source.Take = nil                                          // It chooses rows, and so counts as logic.
			if text, _ := json.Marshal(source); string(text) != "{}" { // It holds only numbers and text.
				all["source "+cmp.Or(logic.URI(step.Op), step.ID)] = string(text)
			}
		}
	}
	for _, c := range j.Checkpoints {
		if needed[c.Step] && c.Storage != checkpoint.Auto {
			all["checkpoint of "+c.Node] = string(c.Storage)
		}
	}
	for _, p := range j.Placements {
		if needed[p.Step] && p.Reason == logic.ForcedReason {
			all["strategy of "+p.Node] = string(p.Strategy)
		}
	}
	return all
}

func changedSettings(old, next map[string]string) (changes []string) {
	both := maps.Clone(old)
	maps.Copy(both, next)
	for _, name := range diag.Keys(both) {
		if old[name] != next[name] {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", name, cmp.Or(old[name], "none"), cmp.Or(next[name], "none")))
		}
	}
	return changes
}
