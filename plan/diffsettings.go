package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

func (j Job) compute() Compute {
	return Compute{Clusters: 1, Parallelism: j.Profile.Parallelism, Memory: j.Profile.Memory}
}

// settings returns, as text, what is declared about how the output at step s is built and is in no fingerprint.
// What the planner chooses is left out, since that may change between releases.
func (j *comparedJob) settings(s int) map[string]string {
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
	for _, i := range j.settled.upstream(s) {
		maps.Copy(all, j.stepSettings[i])
	}
	return all
}

// stepSettings returns the settings of each step on its own.
func (j Job) stepSettings() []map[string]string {
	all := make([]map[string]string, len(j.Steps))
	set := func(s int, name, value string) {
		if all[s] == nil {
			all[s] = map[string]string{}
		}
		all[s][name] = value
	}
	for s, step := range j.Steps {
		if step.Dataset == nil {
			continue
		}
		source := step.Dataset.Source
		source.Take = nil               // It chooses rows, and so counts as logic.
		text, _ := json.Marshal(source) // It holds only numbers and text.
		if string(text) != "{}" {
			set(s, "source "+step.place(), string(text))
		}
	}
	for _, c := range j.Checkpoints {
		if c.Storage != checkpoint.Auto {
			set(c.Step, "checkpoint of "+c.Node, string(c.Storage))
		}
	}
	for _, p := range j.Placements {
		if p.Reason == logic.ForcedReason {
			set(p.Step, "strategy of "+p.Node, string(p.Strategy))
		}
	}
	return all
}

func changedSettings(old, next map[string]string) (changes []string) {
	if maps.Equal(old, next) {
		return nil
	}
	both := maps.Clone(old)
	maps.Copy(both, next)
	for _, name := range diag.Keys(both) {
		if old[name] != next[name] {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", name, cmp.Or(old[name], "none"), cmp.Or(next[name], "none")))
		}
	}
	return changes
}
