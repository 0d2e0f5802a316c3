package nightly

import (
	"context"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// This file is the survey of an output that is appended to or upserted. It holds rows that may not be had again, so where
// a replaced one is built in full, this one fails until it is replayed.

func (t *target) surveyKept(ctx context.Context) error {
	if t.last != nil && t.last.Method == plan.MergeStates { // Its rows were not those of the data that it had taken.
		t.last = nil
	}
	if t.night.Resume == execute.Replay {
		t.last, t.request.Clear = nil, true
	} else if err := t.matchStored(ctx); err != nil {
		return err
	}
	if t.last != nil {
		t.next.Label = markings.Combine(t.next.Label, t.last.Label)
	}
	if t.last.isUpsert() && t.last.Logic != t.next.Logic {
		return t.mustReplay("its rows were upserted, and not with the key and the latest_by that it has now")
	}
	if t.op.Write == graph.Upsert && t.stored != nil {
		t.request.History = t.stored
		t.next.Label = markings.Combine(t.next.Label, t.stored.Label)
		t.adopts = !t.last.isUpsert() || lastBuild(*t.stored) != t.last.Build || t.stored.Foreign
		if dropped := logic.Without(t.stored.Schema, t.step.Dataset.Schema.Names()); dropped != nil {
			return t.mustReplay("it lacks %s, which would be erased from the stored rows; the new rows may have NULL there",
				phrase.Names(dropped.Names()))
		}
	}
	t.night.label = markings.Combine(t.night.label, t.next.Label)
	if err := t.findNew(ctx); err != nil {
		return err
	}
	if changed := t.describeLoss(false); changed != "" {
		return t.mustReplay("%s, after it was taken", changed)
	}
	labelled := t.stored == nil || t.stored.Label.Covers(t.step.Dataset.Label)
	t.idle = t.last != nil && len(t.inputs) > 0 && !t.hasNew() && labelled && !t.adopts
	return nil
}

func (r *record) isUpsert() bool { return r != nil && r.Method == plan.NewRows && r.Logic != "" }

// matchStored fails if an append might repeat rows that its record does not know of, and drops a record whose rows are gone.
func (t *target) matchStored(ctx context.Context) error {
	if _, can := connections.Optional[connect.Historian](t.night.places, t.op.URI); !can {
		return nil
	}
	h, found, err := t.night.places.History(ctx, t.step)
	if err != nil {
		return err
	}
	if found {
		t.stored = &h
	}
	isRecorded := func(b connect.Build) bool { return b.ID == t.last.Build }
	switch {
	case found && t.op.Write == graph.Append && (t.last == nil || lastBuild(h) != t.last.Build):
		return t.mustReplay("nothing records which data its latest rows came from, so they might be appended again")
	case t.last != nil && !slices.ContainsFunc(h.Builds, isRecorded):
		t.night.note("%q no longer holds what its last build wrote, so it takes all of %s again", t.step.ID, phrase.Names(t.how.Inputs))
		t.last = nil
	}
	return nil
}

func (t *target) mustReplay(format string, args ...any) error {
	const fix = "undo that, or replay job %q, which starts the output afresh from the data that is there now"
	return execute.Permanent(fmt.Errorf("%s: %s", fmt.Sprintf(format, args...), fmt.Sprintf(fix, t.night.Job.Name)))
}
