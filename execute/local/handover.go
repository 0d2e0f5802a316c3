package local

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
	"github.com/pipeplan/pipeplan/plan"
)

// handover is where a job was in its sources when it last wrote an output. A job that
// takes the output over, by a reset, goes on from there, and so repeats none of its rows.
type handover []handedSource

type handedSource struct {
	State plan.State   `json:"state"`
	Saved source.Saved `json:"saved"`
}

func writes(states []plan.State, place string) bool {
	return slices.ContainsFunc(states, func(s plan.State) bool { return s.Kind == plan.OutputState && s.Place == place })
}

// handover returns that of an output which the snapshot's job writes, or once wrote.
func (last snapshot) handover(place string) (h handover) {
	if !writes(last.State, place) {
		return last.Retired[place]
	}
	for _, state := range last.State {
		if state.Kind == plan.SourceState {
			h = append(h, handedSource{state, last.Saved.Sources[state.Step]})
		}
	}
	return h
}

// retire returns the handovers to keep for the outputs that the job had, and has no longer.
func (last snapshot) retire(next []plan.State) map[string]handover {
	retired := map[string]handover{}
	for place, h := range last.Retired {
		if !writes(next, place) {
			retired[place] = h
		}
	}
	for _, state := range last.State {
		if state.Kind == plan.OutputState && !writes(next, state.Place) {
			retired[state.Place] = last.handover(state.Place)
		}
	}
	return retired
}

// adopt adds to a job's last snapshot what another job left of an output: its last
// commit, and its positions in the sources that this job has none in.
func (s *snapshots) adopt(last *snapshot, owner plan.State) error {
	other, found, err := s.state.readSnapshot(owner.Job)
	if err != nil || !found {
		return err
	}
	for _, entry := range other.Tokens {
		if entry.URI == owner.Place {
			last.Tokens = append(last.Tokens, entry)
		}
	}
	if last.Saved == nil {
		last.Saved = &flow.Saved{}
	}
	if last.Saved.Sources == nil {
		last.Saved.Sources = map[int]source.Saved{}
	}
	own := slices.Clone(last.State)
	for _, handed := range other.handover(owner.Place) {
		if !slices.ContainsFunc(own, func(s plan.State) bool { return s.Kind == plan.SourceState && s.Place == handed.State.Place }) {
			handed.State.Job, handed.State.Step = s.Job.Name, -len(last.State)-1 // No step of its own is negative.
			last.State, last.Saved.Sources[handed.State.Step] = append(last.State, handed.State), handed.Saved
		}
	}
	return nil
}
