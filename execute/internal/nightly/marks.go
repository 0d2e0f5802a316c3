package nightly

import (
	"context"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// incrementer returns nil if a source's connector is not one.
func (n *Night) incrementer(step plan.Step) connect.Incrementer {
	source, _ := n.places.Source(logic.URI(step.Op)) // One that is missing implements nothing.
	incrementer, _ := source.(connect.Incrementer)
	return incrementer
}

type sinceKey struct{ input, mark string }

func (n *Night) since(ctx context.Context, step plan.Step, mark []byte) (*connect.Increment, error) {
	key := sinceKey{input: step.ID, mark: string(mark)}
	if n.increments[key] == nil {
		inc, err := n.incrementer(step).Since(ctx, connections.ReadRequest(step, connect.ReadRequest{Build: n.Build, BatchRows: 1}), mark)
		if err != nil {
			return nil, fault.Blame(step, err)
		}
		n.increments[key] = &inc
	}
	return n.increments[key], nil
}

// version is asked before a source is read, so that a change during the build is seen by the next.
func (n *Night) version(ctx context.Context, step plan.Step) string {
	if _, known := n.versions[step.ID]; !known && !step.Dataset.Source.ReadOnce() {
		n.versions[step.ID] = n.places.Version(ctx, step)
	}
	return n.versions[step.ID]
}

// findNew asks each input what it has gained since the last record, and notes that in the next.
func (t *target) findNew(ctx context.Context) error {
	taken, left := t.matchMarks()
	swapped := slices.IndexFunc(left, func(m mark) bool { return !m.Former })
	t.fresh, t.next.Marks = map[string]*connect.Increment{}, nil
	for _, input := range t.inputs {
		if taken[input.ID] == nil && swapped >= 0 {
			return t.mustReplay("it reads %q in place of %q, and might take the same rows again", input.ID, left[swapped].Input)
		}
		inc, err := t.night.since(ctx, input, taken[input.ID])
		if err != nil {
			return err
		}
		t.fresh[input.ID] = inc
		t.next.Marks = append(t.next.Marks, mark{Input: input.ID, URI: logic.URI(input.Op), Mark: inc.Mark})
	}
	for _, m := range left {
		m.Former = true
		t.next.Marks = append(t.next.Marks, m)
	}
	return nil
}

// matchMarks returns the last record's mark of each input, by ID, and those that are left over. An input may have been renamed, or
// have another URI by a parameter, and still must not be taken twice.
func (t *target) matchMarks() (taken map[string][]byte, left []mark) {
	taken = map[string][]byte{}
	if t.last == nil {
		return taken, nil
	}
	left = slices.Clone(t.last.Marks)
	for _, same := range []func(m, now mark) bool{
		func(m, now mark) bool { return m.Input == now.Input && m.URI == now.URI },
		func(m, now mark) bool { return m.URI == now.URI },
		func(m, now mark) bool { return m.Input == now.Input && uri.Scheme(m.URI) == uri.Scheme(now.URI) },
	} {
		for _, input := range t.inputs {
			now := mark{Input: input.ID, URI: logic.URI(input.Op)}
			at := slices.IndexFunc(left, func(m mark) bool { return same(m, now) })
			if at >= 0 && taken[input.ID] == nil {
				taken[input.ID] = left[at].Mark
				left = slices.Delete(left, at, at+1)
			}
		}
	}
	return taken, left
}

func (t *target) hasNew() bool {
	return slices.ContainsFunc(t.inputs, func(input plan.Step) bool { return t.fresh[input.ID].Source != nil })
}

// describeLoss says which of the data that was taken has changed or, if that matters, is gone. Otherwise it returns "".
func (t *target) describeLoss(removalsMatter bool) string {
	for _, input := range t.inputs {
		inc := t.fresh[input.ID]
		if len(inc.Changed) > 0 {
			return fmt.Sprintf("%s of %q changed", phrase.Names(inc.Changed), input.ID)
		}
		if len(inc.Removed) > 0 && removalsMatter {
			return fmt.Sprintf("%s of %q went away", phrase.Names(inc.Removed), input.ID)
		}
	}
	return ""
}
