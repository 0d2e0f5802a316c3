package plan

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
)

// State is one thing that a stream job keeps between runs.
type State struct {
	Kind StateKind `json:"kind"`
	Job  string    `json:"job"`
	// Step is a position in the job's steps, and Nodes holds the IDs that it stands for.
	Step  int      `json:"step"`
	Nodes []string `json:"nodes"`
	// Place is a source's or an output's URI, or its ID if it has none.
	Place string `json:"place,omitempty"`
	// ReadOnce means that a source cannot be rewound.
	ReadOnce bool `json:"read_once,omitempty"`
	// Contribution is the [Dataset.Contribution] of a source or an output.
	Contribution string `json:"contribution,omitempty"`
	// Logic identifies what a stateful step holds: the logic of its rows and of just
	// the columns that it keeps.
	Logic graph.Fingerprint `json:"logic,omitzero"`
	// Formerly holds other hashes by which an earlier release may know the same logic.
	Formerly []graph.Fingerprint `json:"formerly,omitempty"`
	// Label is the job's, which guards what a stateful step holds.
	Label markings.Label `json:"label,omitzero"`
	// Flows gives, by the place of each source, the label that its rows have gathered by the time that a stateful step gives them.
	// A labelled column that is read has an entry too, by the place, a NUL and its name.
	Flows map[string]markings.Label `json:"flows,omitempty"`
	// Sources holds the steps of the sources that feed a stateful step.
	Sources []int `json:"sources,omitempty"`
}

// StateKind says what a [State] is.
type StateKind string

// The kinds of state.
const (
	SourceState StateKind = "source" // how far a source has been read
	StepState   StateKind = "step"   // open windows and held rows
	OutputState StateKind = "output" // that this job has been writing an output
)

// Fate is what becomes of a [State] when a job is deployed over a running one.
type Fate string

// The fates.
const (
	Kept    Fate = "kept"    // it goes on from where it was
	Fresh   Fate = "fresh"   // it is new, and misses nothing that it should have seen
	Dropped Fate = "dropped" // the new job has no use for it
	Lost    Fate = "lost"    // the job cannot go on until the user chooses a reset or a replay
)

// StateChange is the fate of one [State].
type StateChange struct {
	// Saved and Next are nil for what only the other side has.
	Saved  *State `json:"saved,omitempty"`
	Next   *State `json:"next,omitempty"`
	Fate   Fate   `json:"fate"`
	Reason string `json:"reason"`
	// MustReplay means that it is Lost, and that a reset will not do.
	MustReplay bool `json:"must_replay,omitempty"`
}

// CompareState says what becomes of the saved state when a job with the next state
// takes over. Sources are matched by their place, and stateful steps by ID and by the
// logic that feeds them. Saved may also hold other jobs' outputs, to find one that moved.
// The runner applies this to a snapshot, and [Diff] to two plans.
func CompareState(saved, next []State) []StateChange {
	changes := make([]StateChange, len(next))
	used := make([]bool, len(saved))
	known := map[string][]int{} // positions in saved, by name
	for s := range saved {
		for _, name := range saved[s].names() {
			known[name] = append(known[name], s)
		}
	}
	for _, exact := range []bool{true, false} {
		for n := range next {
			for _, name := range next[n].names() {
				for _, s := range known[name] {
					if changes[n].Saved == nil && !used[s] && saved[s].matches(next[n], exact) {
						changes[n].Saved, used[s] = &saved[s], true
					}
				}
			}
		}
	}
	resumed := map[int]string{} // by step: the sources that go on from a position
	for n, state := range next {
		if state.Kind == SourceState && changes[n].Saved != nil {
			resumed[state.Step] = state.Nodes[0]
		}
	}
	var hasRun, dropsContribution bool
	for s, state := range saved {
		if len(next) > 0 && state.Job == next[0].Job {
			hasRun = true
			dropsContribution = dropsContribution || state.Contribution != "" && state.Kind == SourceState && !used[s]
		}
	}
	for n := range next {
		changes[n].Next = &next[n]
		if why := next[n].refederated(changes[n].Saved, hasRun, dropsContribution); why != "" {
			changes[n].Fate, changes[n].Reason, changes[n].MustReplay = Lost, why+", so rows would be repeated or missed", true
			continue
		}
		changes[n].Fate, changes[n].Reason = next[n].fate(changes[n].Saved, resumed)
		output := changes[n].Saved
		dropped := func(s int) bool { return !used[s] && saved[s].Kind == StepState && saved[s].Job == output.Job }
		if changes[n].Fate == Kept && output.Kind == OutputState && slices.ContainsFunc(known[output.Nodes[0]], dropped) {
			changes[n].Fate = Lost
			changes[n].Reason = "it is no longer written in the order of time, so the rows that were waiting for their turn would never be written"
		}
	}
	for s := range saved {
		if !used[s] && (len(next) == 0 || saved[s].Job == next[0].Job) {
			changes = append(changes, StateChange{Saved: &saved[s], Fate: Dropped, Reason: "the job no longer has it"})
		}
	}
	return changes
}

// names returns what s is known by. Two states that match have one in common.
func (s State) names() []string {
	if s.Kind == StepState {
		return s.Nodes
	}
	return []string{s.Place}
}

func (s State) matches(next State, exact bool) bool {
	named := slices.ContainsFunc(s.Nodes, func(id string) bool { return slices.Contains(next.Nodes, id) })
	switch {
	case s.Kind != next.Kind:
		return false
	case s.Kind == OutputState:
		return s.Place == next.Place && (!exact || s.Job == next.Job)
	case s.Kind == SourceState:
		return s.Job == next.Job && s.Place == next.Place && (!exact || named)
	}
	return s.Job == next.Job && named && (!exact || s.sameLogic(next))
}

func (s State) sameLogic(other State) bool {
	return s.Logic == other.Logic || slices.Contains(s.Formerly, other.Logic) || slices.Contains(other.Formerly, s.Logic)
}

// refederated says how s is not the part of a federation that it was, or returns "".
func (s State) refederated(saved *State, hasRun, dropsContribution bool) string {
	switch {
	case saved != nil && saved.Contribution != s.Contribution:
		return "the federation has another number of nodes, or other logic, labels or parameters"
	case saved != nil && saved.Job != s.Job && s.Contribution != "":
		return fmt.Sprintf("job %q has been sending this contribution", saved.Job)
	case saved == nil && s.Contribution != "" && hasRun:
		return "it is a new contribution in a job that has run"
	case saved == nil && s.Kind == SourceState && dropsContribution:
		return "it is a new source in a job that has been reading a federation's nodes instead"
	}
	return ""
}

func (s State) fate(saved *State, resumed map[int]string) (Fate, string) {
	var missed []string
	for _, source := range s.Sources {
		if id, ok := resumed[source]; ok {
			missed = append(missed, id)
		}
	}
	var loosened string
	if saved != nil {
		loosened = s.loosened(*saved)
	}
	switch {
	case s.Kind == OutputState && saved != nil && saved.Job != s.Job:
		return Lost, fmt.Sprintf("job %q has been writing it, and this job is at another position in its sources, so rows would be repeated or missed", saved.Job)
	case s.Kind == StepState && saved != nil && !s.sameLogic(*saved):
		return Lost, "the logic that feeds it has changed, or the columns that later steps use have, so what it holds no longer means the same"
	case s.Kind == StepState && saved != nil && !s.Label.Covers(saved.Label):
		return Lost, fmt.Sprintf("what it holds is marked %s, which the job no longer is", saved.Label.Beyond(s.Label))
	case loosened != "":
		return Lost, loosened
	case saved != nil:
		return Kept, "it is unchanged"
	case len(missed) > 0:
		return Lost, fmt.Sprintf("it is new, and has missed the rows already read from %s", phrase.Names(missed))
	case s.Kind == OutputState:
		return Fresh, "it is new, and gets the rows from now on"
	}
	return Fresh, "it is new, and starts from the beginning"
}

// loosened says which of the saved rows would resume into a flow with a looser label, or returns "".
func (s State) loosened(saved State) string {
	for _, place := range diag.Keys(saved.Flows) {
		source := logic.FlowSource(place)
		if lost := saved.Flows[place].Beyond(s.Flows[place]).Beyond(s.Flows[source]); !lost.IsZero() {
			return fmt.Sprintf("what it holds from %q is marked %s, which the rows from there no longer are", source, lost)
		}
	}
	return ""
}

// listState lists what a stream job keeps. Static tables are read again at each start.
func listState(job Job, ops []logic.Operator, labels *markings.Result, m *meter.Meter) []State {
	const sourceBytes = 8
	flows := listFlows(job, labels, m)
	var list []State
	hashes, sources := stateHashes(job, ops, m), make([][]int, len(job.Steps))
	for s, step := range job.Steps {
		for _, p := range step.From {
			m.Add(meter.Work, len(sources[p])*meter.Lookup)
			if !m.Add(meter.Bytes, len(sources[p])*sourceBytes) {
				return nil
			}
			sources[s] = append(sources[s], sources[p]...)
		}
		if m.Stopped() {
			return nil
		}
		slices.Sort(sources[s])
		sources[s] = slices.Compact(sources[s])
		if step.Static {
			continue
		}
		state := State{Job: job.Name, Step: s, Nodes: append([]string{step.ID}, step.Merged...)}
		placed := state
		placed.Place = step.place()
		if step.Dataset != nil {
			placed.Contribution = step.Dataset.Contribution
		}
		switch {
		case len(step.From) == 0:
			placed.Kind, placed.ReadOnce, sources[s] = SourceState, step.IsSource() && step.Dataset.Source.ReadOnce(), []int{s}
			list = append(list, placed)
		case ops[s].Retention(job.stepAt(s)).Saved || step.IsSink() && step.Dataset.OrderedBy != "":
			state.Kind, state.Sources = StepState, sources[s]
			state.Logic = hashes[s][0]
			state.Formerly = append(state.Formerly, hashes[s][1:]...)
			state.Label, state.Flows = job.Label, flows[s]
			m.Add(meter.Bytes, cost.Label(job.Label).Bytes())
			if step.IsSink() { // Its sort needs no earlier rows to be right.
				state.Sources = nil
			}
			list = append(list, state)
		}
		if step.IsSink() {
			placed.Kind = OutputState
			list = append(list, placed)
		}
	}
	return list
}
