package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/contribution"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// ownerFormat is that of the record of which job writes a stream's output.
func ownerFormat() disk.Format { return disk.Format{Kind: "owner", Version: 1} }

// snapshots takes and resumes those of one attempt, which has their lock.
type snapshots struct {
	*attempt
	state    stateDir
	replayed connections.Replay
	static   map[string]string
	retired  map[string]handover
	unowned  []plan.State // outputs that are not yet recorded as this job's
}

// take decides a commit, and carries it out.
func (s *snapshots) take(ctx context.Context, tokens []commit.Entry, save func() (*flow.Saved, error)) error {
	saved, err := save()
	if err != nil {
		return err
	}
	histories, err := s.outputs.Histories()
	if err != nil {
		return err
	}
	snap := snapshot{
		Label: s.errorLabel, State: s.Job.State, Saved: saved, Tokens: tokens,
		Histories: map[int]connect.History{}, Replay: s.replayed, Static: s.static, Retired: s.retired,
		Sent: map[string]contribution.Position{},
	}
	for uri, sender := range s.outputs.Senders() {
		snap.Sent[uri] = sender.Position()
	}
	for step := range saved.Steps {
		if sink := s.Job.Steps[step]; sink.IsSink() {
			snap.Histories[step] = histories[sink.ID]
		}
	}
	s.outputs.Littered = false // If the write fails, the snapshot may be durable all the same.
	if err := s.state.writeSnapshot(s.Job.Name, snap); err != nil {
		return err
	}
	for ; len(s.unowned) > 0; s.unowned = s.unowned[1:] {
		if err := s.state.write(ownerFormat(), s.unowned[0].Place, s.unowned[0]); err != nil {
			return err
		}
	}
	if err := s.publish(ctx, tokens); err != nil {
		return err
	}
	s.outputs.Littered = true
	return nil
}

func (s *snapshots) publish(ctx context.Context, tokens []commit.Entry) error {
	for _, entry := range tokens {
		sink, err := s.places.Sink(entry.URI)
		if err == nil {
			err = sink.Commit(ctx, entry.Token)
		}
		if err != nil {
			return fmt.Errorf("publishing to %s: %w", entry.URI, err)
		}
	}
	return nil
}

// finish carries out the commit of the last snapshot, unless that has been done. A replay
// clears the outputs anyway, and so goes on if it cannot, as when one has been deleted.
func (s *snapshots) finish(ctx context.Context, tokens []commit.Entry) error {
	err := s.publish(ctx, tokens)
	if err != nil && s.Resume == execute.Replay {
		s.note("its last commit could not be made again, which a replay does without: %v", err)
		return ctx.Err()
	}
	return err
}

// resume reads the job's last snapshot, and returns it with what the job keeps of it.
func (s *snapshots) resume(ctx context.Context) (last snapshot, kept *flow.Saved, err error) {
	last, _, err = s.state.readSnapshot(s.Job.Name)
	switch unreadable := errors.Is(err, disk.ErrDamaged) || errors.Is(err, disk.ErrNewer); {
	case unreadable && s.Resume == execute.Replay:
		last = snapshot{}
	case unreadable:
		return last, nil, execute.Permanent(fmt.Errorf("%w; restore it, or replay the job", err))
	case err != nil:
		return last, nil, err
	}
	var startsOver bool
	if s.replayed, startsOver, err = last.Next(s.Request); err != nil {
		return last, nil, err
	}
	if s.Resume == execute.Replay && !startsOver {
		s.Resume = ""
	}
	s.retired = last.retire(s.Job.State)
	before, err := s.withOwners(&last)
	if err != nil {
		return last, nil, err
	}
	s.versionStatic(ctx, last.Static)
	if s.Resume == execute.Replay {
		for _, state := range s.Job.State {
			if state.ReadOnce {
				s.note("%q cannot be rewound, so the replay has only its rows from now on", state.Nodes[0])
			}
		}
		return last, nil, nil
	}
	kept, err = s.carry(last, plan.CompareState(before, s.Job.State))
	return last, kept, execute.Permanent(err)
}

// withOwners returns the snapshot's state, with each output under the job that last wrote it.
// It drops the tokens of outputs that another job has taken over since, and on a reset adopts
// what other jobs left of those that this one takes over.
func (s *snapshots) withOwners(last *snapshot) ([]plan.State, error) {
	var before []plan.State
	owners := map[string]plan.State{}
	for _, state := range slices.Concat(last.State, s.Job.State) {
		var owner plan.State
		if _, asked := owners[state.Place]; state.Kind != plan.OutputState || asked {
			continue
		}
		found, err := s.state.read(ownerFormat(), state.Place, &owner)
		if err != nil && s.Resume != execute.Replay {
			return nil, execute.Permanent(fmt.Errorf("%w; restore it, or replay the job", err))
		}
		owners[state.Place] = owner
		if found {
			before = append(before, owner)
		}
	}
	last.Tokens = slices.DeleteFunc(last.Tokens, func(e commit.Entry) bool { return owners[e.URI].Job != "" && owners[e.URI].Job != s.Job.Name })
	for _, state := range s.Job.State {
		owner := owners[state.Place]
		if state.Kind != plan.OutputState || owner.Job == s.Job.Name && owner.Contribution == state.Contribution {
			continue
		}
		s.unowned = append(s.unowned, state)
		if owner.Job != "" && owner.Job != s.Job.Name && s.Resume == execute.Reset {
			if err := s.adopt(last, owner); err != nil {
				return nil, execute.Permanent(fmt.Errorf("%w; restore it, or replay the job", err))
			}
		}
	}
	for _, state := range last.State {
		if state.Kind != plan.OutputState {
			before = append(before, state)
		}
	}
	return before, nil
}

func (s *snapshots) versionStatic(ctx context.Context, before map[string]string) {
	s.static = map[string]string{}
	for _, step := range s.Job.Steps {
		uri := logic.URI(step.Op)
		source, _ := s.places.Source(uri)
		if versioner, ok := source.(connect.Versioner); ok && step.Static {
			s.static[uri], _ = versioner.Version(ctx, connections.ReadRequest(step, connect.ReadRequest{})) // If it fails, so will reading it.
			if old, had := before[uri]; had && old != s.static[uri] {
				s.note("the static table %q has changed since the last snapshot, and rows from now on are joined with the new one", step.ID)
			}
		}
	}
}

// carry renumbers what is kept for the new job's steps. It refuses to lose anything, unless asked to reset.
func (s *snapshots) carry(last snapshot, changes []plan.StateChange) (*flow.Saved, error) {
	kept := &flow.Saved{Sources: map[int]source.Saved{}, Steps: map[int]flow.SavedStep{}}
	reset := s.Resume == execute.Reset
	var lost []string
	reopened := map[int]bool{}
	for _, c := range changes { // Sources come before the steps that they feed.
		if c.Next == nil {
			continue
		}
		step, next := c.Next.Step, c.Next
		switch {
		case c.MustReplay:
			return nil, fmt.Errorf("it cannot go on from its snapshot.\n  %q: %s\nGo back to the earlier documents and parameters; "+
				"or stop the merge and all the nodes, and replay each with a new round, by the build's option Resume", next.Nodes[0], c.Reason)
		case c.Fate == plan.Lost:
			lost = append(lost, fmt.Sprintf("%q: %s", next.Nodes[0], c.Reason))
			if next.Kind == plan.StepState {
				kept.Lost = append(kept.Lost, step)
			}
		case c.Fate == plan.Kept && next.Kind == plan.StepState:
			kept.Steps[step] = last.Saved.Steps[c.Saved.Step]
			s.carryHistory(last, c)
			if slices.ContainsFunc(next.Sources, func(source int) bool { return reopened[source] }) {
				kept.Lost = append(kept.Lost, step) // It may have given windows that more rows now fall in.
			}
		case c.Fate == plan.Kept && next.Kind == plan.SourceState:
			source := last.Saved.Sources[c.Saved.Step]
			if reset && source.Ended && s.Job.Steps[step].IsSource() {
				source.Ended, reopened[step] = false, true
			}
			kept.Sources[step] = source
		}
	}
	if len(lost) > 0 && !reset {
		return nil, fmt.Errorf("it cannot go on from its snapshot.\n  %s\nReset it, to keep its positions, drop that state and withhold "+
			"the windows that began before; or replay it, from the start and with its outputs cleared. Choose with the build's option Resume", strings.Join(lost, "\n  "))
	} else if len(lost) > 0 {
		s.note("it was reset, and the windows that began before are withheld: %s", strings.Join(lost, "; "))
	}
	kept.Lost = s.downstream(kept.Lost)
	return kept, nil
}

// carryHistory accounts for the rows that a step resumes with. Those of an output were computed by the earlier plan.
func (s *snapshots) carryHistory(last snapshot, c plan.StateChange) {
	if last.Saved.Steps[c.Saved.Step].Empty() {
		return
	}
	step := s.Job.Steps[c.Next.Step]
	history, recorded := last.Histories[c.Saved.Step]
	if step.IsSink() {
		history.Unrecorded = history.Unrecorded || !recorded
		s.outputs.Holds(step.ID, history)
	}
	flow := markings.Combine(slices.Collect(maps.Values(c.Next.Flows))...)
	if unknown := c.Saved.Label.Beyond(flow); last.Histories == nil && !unknown.IsZero() {
		const note = "%q resumes with rows that were saved before labels were recorded step by step; they are taken not to carry the job's %s"
		s.note(note, step.ID, unknown)
	}
}

// downstream adds to some steps that withhold rows all those that will miss them.
func (s *snapshots) downstream(steps []int) []int {
	for i, step := range s.Job.Steps {
		if !slices.Contains(steps, i) && slices.ContainsFunc(step.From, func(p int) bool { return slices.Contains(steps, p) }) {
			steps = append(steps, i)
		}
	}
	return steps
}
