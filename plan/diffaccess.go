package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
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

// loosenedInputs finds where the new plan reads data that the old one read or wrote under a stricter label.
func (d *differ) loosenedInputs() (changes []InputChange) {
	old := d.old.datasets()
	var places uri.Index
	byID, byURI := map[string]int{}, map[string]int{}
	for i, step := range old {
		byID[step.ID] = i
		if location := logic.URI(step.Op); location != "" {
			places.Add(location, i)
			if !hasKey(byURI, location) {
				byURI[location] = i
			}
		}
	}
	for _, step := range d.next.datasets() {
		location, isOutput := logic.URI(step.Op), logic.IsOutput(step.Op)
		var earlier []int
		// An input's label holds those of all that it overlaps. Theirs may hold more, from places that it does not.
		if same, ok := byURI[location]; ok {
			earlier = []int{same}
		} else if location != "" {
			earlier = places.Overlapping(location)
		}
		if i, ok := byID[step.ID]; ok && !isOutput {
			earlier = append(earlier, i) // A parameter may have given it another URI.
		}
		var was []markings.Label
		for _, i := range earlier {
			// An output can be read before it is built, so one in an input's place can stand for that input.
			label := old[i].Dataset.Label
			repeated := len(was) > 0 && cost.Label(label).Identical(cost.Label(was[len(was)-1]))
			if !repeated && (!isOutput || !logic.IsOutput(old[i].Op)) {
				was = append(was, label)
			}
		}
		if lost := markings.Combine(was...).Beyond(step.Dataset.Label); !lost.IsZero() {
			changes = append(changes, InputChange{ID: step.ID, URI: location, Widened: lost})
		}
		changes = append(changes, loosenedColumns(step, old, earlier)...)
	}
	return changes
}

// loosenedColumns finds the columns that had a label in some earlier datasets, and lack it in a step that reads their
// data. One that it no longer declares counts too, since another of its columns may now hold the same values.
func loosenedColumns(step Step, old []Step, earlier []int) (changes []InputChange) {
	was := map[string]markings.Label{}
	for _, i := range earlier {
		for name, label := range old[i].Dataset.ColumnLabels {
			was[name] = markings.Combine(was[name], label)
		}
	}
	for _, name := range diag.Keys(was) {
		if lost := was[name].Beyond(step.Dataset.Label).Beyond(step.Dataset.ColumnLabels[name]); !lost.IsZero() {
			changes = append(changes, InputChange{ID: step.ID, URI: logic.URI(step.Op), Column: name, Widened: lost})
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
