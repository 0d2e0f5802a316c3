package flink

import (
	"crypto/sha256"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// firstState is what version 1 has that [state] lacks. Its Logic is a hash of the SQL, and it has no layout and no flows.
type firstState struct {
	Sources map[int]struct {
		Watermark  int64 `json:"bound"`
		Partitions map[string]struct {
			Position  []byte `json:"at"`
			Watermark int64  `json:"bound"`
		} `json:"partitions"`
	} `json:"sources"`
}

// decodeState reads a job's state of any version.
func decodeState(record []byte, job plan.Job) (saved state, err error) {
	if err := stateFormat().Decode(record, &saved); err != nil || saved.Layout != 0 {
		return saved, err
	}
	var first firstState
	if err := stateFormat().Decode(record, &first); err != nil {
		return saved, err
	}
	if saved.Logic == sqlHash(job) {
		saved.Logic = logicOf(job)
	}
	saved.Layout, saved.Sources = 1, map[int]source.Saved{}
	for s, from := range first.Sources {
		migrated := source.Saved{Partitions: map[string]source.SavedPartition{}, Watermark: from.Watermark, Newest: source.NoWatermark}
		for name, p := range from.Partitions {
			migrated.Partitions[name] = source.SavedPartition(p)
			if p.Watermark != source.NoWatermark && p.Watermark != finished && s >= 0 && s < len(job.Steps) {
				delay := logic.EventTime(job.Steps[s].Op, "").Delay
				migrated.Newest = max(migrated.Newest, p.Watermark+delay.Microseconds())
			}
		}
		saved.Sources[s] = migrated
	}
	return saved, nil
}

// sqlHash is the first release's key of a job's state. It holds while the generator can still write that release's SQL.
func sqlHash(job plan.Job) string {
	script, _ := sqlgen.Flink(job, "/") // The job has been checked.
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %d", script.Statements, job.Profile.Parallelism)
	for _, step := range job.Steps {
		if step.Dataset != nil {
			fmt.Fprintf(sum, " %q %q", logic.URI(step.Op), step.Schema)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
