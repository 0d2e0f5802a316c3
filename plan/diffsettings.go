package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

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
	if j.Profile.Disk > 0 {
		all["disk"] = j.Profile.Disk.String()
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

// settingsHash is a hash of some settings. Outputs with one hash have the same settings.
type settingsHash [sha256.Size]byte

// hashSettings returns, for each step, a hash of what settings would return.
func (j *comparedJob) hashSettings() []settingsHash {
	ofJob := settingsHash(sha256.Sum256(fmt.Appendf(nil, "%q", j.settings(-1))))
	hashes := make([]settingsHash, len(j.Steps))
	for s, nearest := range j.settled.nearest {
		switch {
		case nearest < 0:
			hashes[s] = ofJob
		case nearest < s:
			hashes[s] = hashes[nearest]
		default:
			text := fmt.Appendf(nil, "%x%q", ofJob, j.stepSettings[s])
			for _, above := range j.settled.above[s] {
				text = append(text, hashes[above][:]...)
			}
			hashes[s] = sha256.Sum256(text)
		}
	}
	return hashes
}

// settings says how those of the output at step s of a job differ from those of its old self, at another step or at -1.
func (d *differ) settings(old *comparedJob, at int, job *comparedJob, s int) []string {
	if at < 0 {
		return changedSettings(old.settings(at), job.settings(s))
	}
	pair := [2]settingsHash{old.hashes[at], job.hashes[s]}
	changes, known := d.changed[pair]
	if !known && pair[0] != pair[1] {
		changes = slices.Clip(changedSettings(old.settings(at), job.settings(s)))
		d.changed[pair] = changes
	}
	return changes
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
	both := maps.Clone(old)
	maps.Copy(both, next)
	for _, name := range diag.Keys(both) {
		if old[name] != next[name] {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", name, cmp.Or(old[name], "none"), cmp.Or(next[name], "none")))
		}
	}
	return changes
}
