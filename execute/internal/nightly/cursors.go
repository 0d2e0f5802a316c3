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

type sinceKey struct{ input, cursor string }

func (n *Night) since(ctx context.Context, step plan.Step, cursor []byte) (*connect.Increment, error) {
	key := sinceKey{input: step.ID, cursor: string(cursor)}
	if n.increments[key] == nil {
		inc, err := n.incrementer(step).Since(ctx, connections.ReadRequest(step, connect.ReadRequest{Build: n.Build, BatchRows: 1}), cursor)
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
	taken, left := t.matchCursors()
	swapped := slices.IndexFunc(left, func(c cursor) bool { return !c.Former })
	t.fresh, t.next.Cursors = map[string]*connect.Increment{}, nil
	for _, input := range t.inputs {
		if taken[input.ID] == nil && swapped >= 0 {
			return t.mustReplay("it reads %q in place of %q, and might take the same rows again", logic.URI(input.Op), left[swapped].URI)
		}
		if other := t.overlapped(input); other != "" {
			return t.mustReplay("%q now reads what %q has, and might take the same rows again", input.ID, other)
		}
		inc, err := t.night.since(ctx, input, taken[input.ID])
		if err != nil {
			return err
		}
		t.fresh[input.ID] = inc
		t.next.Cursors = append(t.next.Cursors, cursor{Input: input.ID, URI: logic.URI(input.Op), Cursor: inc.Cursor})
	}
	for _, c := range left {
		c.Former = true
		t.next.Cursors = append(t.next.Cursors, c)
	}
	return nil
}

// overlapped returns the ID of another input whose data may be among that of one with a new URI, or "".
func (t *target) overlapped(input plan.Step) string {
	location := logic.URI(input.Op)
	if t.last == nil || slices.ContainsFunc(t.last.Cursors, func(c cursor) bool { return c.URI == location }) {
		return ""
	}
	for _, c := range t.last.Cursors {
		if c.Input != input.ID && uri.Overlap(c.URI, location) {
			return c.Input
		}
	}
	return ""
}

// matchCursors returns the last record's cursor of each input, by ID, and those that are left over. An input may have been renamed, or
// have another URI by a parameter, and still must not be taken twice. But another job's output in a new place has the old rows too.
func (t *target) matchCursors() (taken map[string][]byte, left []cursor) {
	taken = map[string][]byte{}
	if t.last == nil {
		return taken, nil
	}
	left = slices.Clone(t.last.Cursors)
	for _, same := range []func(c cursor, input plan.Step) bool{
		func(c cursor, input plan.Step) bool { return c.Input == input.ID && c.URI == logic.URI(input.Op) },
		func(c cursor, input plan.Step) bool { return c.URI == logic.URI(input.Op) },
		func(c cursor, input plan.Step) bool {
			return c.Input == input.ID && !input.Dataset.Stored && uri.Scheme(c.URI) == uri.Scheme(logic.URI(input.Op))
		},
	} {
		for _, input := range t.inputs {
			at := slices.IndexFunc(left, func(c cursor) bool { return same(c, input) })
			if at >= 0 && taken[input.ID] == nil {
				taken[input.ID] = left[at].Cursor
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
