package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
)

// voided returns the removals that held, and are still declared but do not hold.
func voided(before, after []markings.Verdict) (lapsed []markings.Verdict) {
	for _, now := range after {
		holds := func(v markings.Verdict) bool { return v.Holds && alike(v.Removal, now.Removal) }
		if !slices.ContainsFunc(after, holds) && slices.ContainsFunc(before, holds) {
			lapsed = append(lapsed, now)
		}
	}
	return lapsed
}

// granted returns the removals that count now, and did not for the same seal before.
func granted(before, after []markings.Verdict) (fresh []markings.Verdict) {
	for _, now := range after {
		counted := func(v markings.Verdict) bool {
			sameSeal := v.Removal.Scope == markings.Group || strings.EqualFold(v.Removal.Approval.Seal, now.Removal.Approval.Seal)
			return (v.Holds || v.Earlier) && alike(v.Removal, now.Removal) && sameSeal
		}
		if (now.Holds || now.Earlier) && !slices.ContainsFunc(before, counted) {
			fresh = append(fresh, now)
		}
	}
	return fresh
}

func alike(a, b markings.Removal) bool {
	return a.Marking == b.Marking && a.Organization == b.Organization && a.Scope == b.Scope
}

// loosenedInputs finds the new plan's inputs on data that the old one read or wrote under a stricter label.
func (d *differ) loosenedInputs() (changes []InputChange) {
	var marked uri.Index
	var labels []markings.Label
	for _, step := range d.old.datasets() {
		if !step.Dataset.Label.IsZero() {
			marked.Add(step.place(), len(labels))
			labels = append(labels, step.Dataset.Label)
		}
	}
	for _, step := range d.next.datasets() {
		if logic.IsOutput(step.Op) {
			continue
		}
		var was markings.Label
		for _, i := range marked.Overlapping(step.place()) {
			was = markings.Combine(was, labels[i])
		}
		if lost := was.Beyond(step.Dataset.Label); !lost.IsZero() {
			changes = append(changes, InputChange{ID: step.ID, URI: logic.URI(step.Op), Widened: lost})
		}
	}
	return changes
}

// datasets returns a step for each input and output, by ID.
func (p *Plan) datasets() (steps []Step) {
	for _, job := range p.Jobs {
		for _, step := range job.Steps {
			if step.Dataset != nil {
				steps = append(steps, step)
			}
		}
	}
	slices.SortFunc(steps, func(a, b Step) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(steps, func(a, b Step) bool { return a.ID == b.ID })
}

// place is a dataset's URI, or stands in for the one that it lacks.
func (s Step) place() string { return cmp.Or(logic.URI(s.Op), "node://"+s.ID) }
