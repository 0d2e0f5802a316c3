package local

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

func builtFormat() disk.Format { return disk.Format{Kind: "built", Version: 1} }

// built is what a batch job last succeeded with.
type built struct {
	Inputs  string `json:"inputs"`  // a hash of its logic, its labels and its sources' versions
	Outputs string `json:"outputs"` // and of its outputs' versions
	// Provenance is a hash of that of the rows that it wrote. The first release recorded none.
	Provenance string `json:"provenance,omitempty"`
}

// freshness decides whether a batch job can be skipped. Whatever it cannot find out means that the job runs.
type freshness struct {
	*attempt
	inputs string // "" if the job can never be skipped
}

// freshness takes the sources' versions before they are read, so a change during the run is seen by the next.
func (a *attempt) freshness(ctx context.Context) freshness {
	f := freshness{attempt: a}
	if a.config.State == "" {
		return f
	}
	var facts []any
	for _, step := range a.Job.Steps {
		if step.Volatile || len(step.From) == 0 && !step.IsSource() { // A custom step with no parent has no version.
			return f
		}
		if step.IsSink() { // A fingerprint covers all that is upstream.
			facts = append(facts, step.Fingerprint)
		}
		if d := step.Dataset; d != nil {
			facts = append(facts, d.Label, d.Source)
			if d.Contribution != "" {
				facts = append(facts, d.Contribution)
			}
		}
	}
	f.inputs = f.versions(ctx, plan.Step.IsSource, facts)
	return f
}

// versions hashes some facts with the versions of some steps' data.
func (f freshness) versions(ctx context.Context, of func(plan.Step) bool, facts []any) string {
	for _, step := range f.Job.Steps {
		if !of(step) {
			continue
		}
		if step.IsSource() && step.Dataset.Source.ReadOnce() {
			return ""
		}
		version := f.places.Version(ctx, step)
		if version == "" {
			return ""
		}
		facts = append(facts, logic.URI(step.Op), version)
	}
	return hashOf(facts)
}

// provenance hashes that of each output's rows, so that an output which no longer stands for its plan can be rebuilt.
func (f freshness) provenance() string {
	histories, _ := f.outputs.Histories() // They have been admitted.
	var facts []any
	for _, step := range f.Job.Steps {
		if step.IsSink() {
			facts = append(facts, histories[step.ID].Provenance)
		}
	}
	return hashOf(facts)
}

func hashOf(facts []any) string {
	text, err := json.Marshal(facts)
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func (f freshness) unchanged(ctx context.Context) bool {
	if f.inputs == "" {
		return false
	}
	state, err := f.openState()
	if err != nil {
		return false
	}
	defer state.Close()
	var last built
	found, _ := state.read(builtFormat(), connections.Key(f.Job), &last)
	if !found || last.Inputs != f.inputs || last.Provenance != "" && last.Provenance != f.provenance() {
		return false
	}
	return last.Outputs != "" && last.Outputs == f.versions(ctx, plan.Step.IsSink, nil)
}

// record is called after the commit, while the job still has its outputs to itself.
func (f freshness) record(ctx context.Context) {
	if f.inputs == "" {
		return
	}
	state, err := f.openState()
	if err == nil {
		defer state.Close()
		now := built{Inputs: f.inputs, Outputs: f.versions(ctx, plan.Step.IsSink, nil), Provenance: f.provenance()}
		err = state.write(builtFormat(), connections.Key(f.Job), now)
	}
	if err != nil {
		f.note("it will run again next time, since its success could not be recorded: %v", err)
	}
}
