package connections

import (
	"context"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// History asks the connector of a step's dataset. One that keeps none has only unrecorded rows.
func (r *Registry) History(ctx context.Context, step plan.Step) (h connect.History, found bool, err error) {
	uri := logic.URI(step.Op)
	historian, ok := Optional[connect.Historian](r, uri)
	if !ok {
		return connect.History{Unrecorded: true}, false, nil
	}
	err = fault.Guard(func() (err error) {
		h, found, err = historian.History(ctx, uri)
		return err
	})
	return h, found, fault.Blame(step, err)
}

// Version returns that of a step's dataset, or "" if its connector cannot tell. If asking fails, so will reading it.
func (r *Registry) Version(ctx context.Context, step plan.Step) string {
	versioner, ok := Optional[connect.Versioner](r, logic.URI(step.Op))
	if !ok {
		return ""
	}
	version, err := versioner.Version(ctx, ReadRequest(step, connect.ReadRequest{}))
	if err != nil {
		return ""
	}
	return version
}

// Admit looks at the histories of the outputs that the job reads or appends to, before any row is read.
// It fails if one of the job's approvals does not cover them.
func (o *Outputs) Admit(ctx context.Context) error {
	for _, step := range o.job.Steps {
		if step.IsSource() && step.Dataset.Source.Take != nil && o.job.Mode == graph.Batch {
			o.ledger.versions[step.ID] = o.registry.Version(ctx, step)
		}
		stored := step.IsSource() && step.Dataset.Stored
		appended := step.IsSink() && keepsRows(o.job, step)
		if !stored && !appended {
			continue
		}
		h, _, err := o.registry.History(ctx, step)
		if err != nil {
			return err
		}
		if stored {
			o.ledger.witness(step.ID, h)
		}
		o.noteColumns(step, h)
	}
	_, err := o.ledger.histories()
	return err
}

// noteColumns tells of the ways in which an output's stored columns are not the planned ones.
func (o *Outputs) noteColumns(step plan.Step, h connect.History) {
	if retyped := logic.Retyped(h.Schema, step.Schema); step.IsSink() && len(retyped) > 0 {
		o.notes = append(o.notes, fmt.Sprintf("the rows that %q holds already have another type in %s; "+
			"they are converted as they are read, and a value that does not fit fails its reader", step.ID, phrase.Names(retyped)))
	}
	if step.IsSink() || o.job.Mode == graph.Stream || h.Schema == nil || !keepsRows(o.job, step) {
		return
	}
	for _, c := range step.Schema {
		if h.Schema.Index(c.Name) < 0 {
			o.notes = append(o.notes, fmt.Sprintf("%q has not been built with the column %q yet, so that is NULL in all its rows", step.ID, c.Name))
		}
	}
}

// Open opens the source of a step, and takes note of the history of what it gives. The request is as for [ReadRequest].
func (o *Outputs) Open(ctx context.Context, step plan.Step, req connect.ReadRequest) (connect.Input, error) {
	source, err := o.registry.Source(logic.URI(step.Op))
	if err != nil {
		return nil, err
	}
	return o.OpenIn(ctx, source, step, req)
}

// OpenIn is Open, of a source that gives only some of the step's data.
func (o *Outputs) OpenIn(ctx context.Context, source connect.Source, step plan.Step, req connect.ReadRequest) (connect.Input, error) {
	req.Build = o.ledger.build
	req.Note = func(place, text string) { o.remarks.add(step.ID, place, text) }
	merges := slices.DeleteFunc(slices.Clone(o.takes), func(t *takes) bool { return !slices.Contains(t.inputs, step.ID) })
	if step.Dataset.Stored {
		req.Witness = func(_ string, h connect.History) { o.ledger.witness(step.ID, h) }
	} else if len(merges) > 0 {
		req.Witness = func(place string, h connect.History) {
			for _, t := range merges {
				t.witness(step.ID, place, h)
			}
		}
	}
	return source.Open(ctx, ReadRequest(step, req))
}

// Holds says that an output of a stream resumes with rows that it had not yet written, and gives their history.
func (o *Outputs) Holds(output string, h connect.History) { o.ledger.witness(output, h) }

// Histories returns that of the rows which the job gives each output, by its ID.
func (o *Outputs) Histories() (map[string]connect.History, error) { return o.ledger.histories() }

// Report adds to a result the labels that the outputs are really stored with, and what their histories call for.
// It adds the sources' notes too, so close those first.
func (o *Outputs) Report(ctx context.Context, result *execute.Result) {
	result.Notes = slices.Concat(result.Notes, o.notes, o.remarks.notes(), o.ledger.unchecked())
	for _, t := range o.takes {
		notes, _ := t.judge() // Its error has failed the job.
		result.Notes = append(result.Notes, notes...)
	}
	ctx, done := Lingering(ctx)
	defer done()
	for s, step := range o.job.Steps {
		if o.ByStep[s] == nil {
			continue
		}
		h, found, err := o.registry.History(ctx, step)
		if err != nil || !found { // The label is then left out, which claims nothing.
			continue
		}
		if result.Labels == nil {
			result.Labels = map[string]markings.Label{}
		}
		result.Labels[step.ID] = h.Label
		if extra := h.Label.Beyond(step.Dataset.Label); !extra.IsZero() {
			const note = "%q is stored with %s, beyond the plan's label, because of what was committed there before"
			result.Notes = append(result.Notes, fmt.Sprintf(note, step.ID, extra))
		}
	}
}
