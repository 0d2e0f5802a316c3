package markings

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
)

// This file finds the smallest changes that rid an output of a part of its label.

func (t *trace) removal(node int, scope Scope) Removal {
	r := Removal{Output: t.g.Node(node).ID, Scope: scope}
	if len(t.part.Markings) > 0 {
		r.Marking = t.part.Markings[0]
	} else {
		r.Organization = t.part.Organizations[0][0]
	}
	if scope == Data {
		r.Approval.Seal = t.outputs[node].Seal
	}
	return r
}

// withHigher returns a removal, and one like it for each higher level that reaches its output, without which it would not hold.
func (t *trace) withHigher(r Removal, node int) []Removal {
	all, o := []Removal{r}, t.outputs[node]
	for _, higher := range t.ladder.above(r.Marking, Combine(o.Label, t.jobLabel[o.job]).Markings) {
		// Group removals upstream may void this output's approvals, so those cannot stand in for one.
		gone := func(v Verdict) bool {
			return v.Holds && v.Removal.Marking == higher && (r.Scope == Data || v.Removal.Scope == Group)
		}
		if !slices.ContainsFunc(o.Removals, gone) {
			r.Marking = higher
			all = append(all, r)
		}
	}
	return all
}

// groupRemoval returns one that is sure to hold, if there is one. It would lapse if it
// named an organization that is also in another list upstream.
func (t *trace) groupRemoval(entry int) (Removal, bool) {
	r := t.removal(entry, Group)
	if r.Marking != "" {
		return r, true
	}
	for _, name := range t.part.Organizations[0] {
		if !t.listedAbove(name)[entry] {
			r.Organization = name
			return r, true
		}
	}
	return r, false
}

// listedAbove says, by node, whether some node upstream of it has an organization in another list than the part.
func (t *trace) listedAbove(name string) []bool {
	if t.listed[name] != nil {
		return t.listed[name]
	}
	other := func(list []string) bool {
		t.meter.Add(meter.Work, len(list))
		return slices.Contains(list, name) && !slices.Equal(list, t.part.Organizations[0])
	}
	above, atOrAbove := make([]bool, t.g.Len()), make([]bool, t.g.Len())
	for node := 0; node < t.g.Len() && t.meter.Add(meter.Work, meter.Lookup); node++ {
		above[node] = slices.ContainsFunc(t.g.Parents(node), func(p int) bool { return atOrAbove[p] })
		labels := slices.AppendSeq([]Label{t.declared[node]}, maps.Values(t.columns[node]))
		if o := t.outputs[node]; o != nil {
			labels = append(labels, o.Label)
		}
		atOrAbove[node] = above[node] || slices.ContainsFunc(labels,
			func(l Label) bool { return slices.ContainsFunc(l.Organizations, other) })
	}
	if t.listed == nil {
		t.listed = map[string][]bool{}
	}
	t.listed[name] = above
	return above
}

func (t *trace) fixes(output int) []Fix {
	switch {
	case t.declared[output].has(t.part):
		return []Fix{{Text: "take it out of the output's own label, and then ask again"}}
	case t.byData || len(t.entries) == 0:
		removals := t.withHigher(t.removal(output, Data), output)
		review := `have this removal reviewed, and add it with the approver's name as "by": `
		if len(removals) > 1 {
			review = `have these removals reviewed, and add them with the approver's name as "by": `
		}
		return []Fix{
			{Text: "stop the data on these paths from reaching the output"},
			{Text: review + show(removals...), Removals: removals},
		}
	}
	var remove, move Fix
	moved, removable := map[string]bool{}, true
	for _, entry := range t.entries {
		removal, holds := t.groupRemoval(entry)
		remove.Removals = append(remove.Removals, t.withHigher(removal, entry)...)
		removable = removable && holds
		// An output of the same job that the entry reads would hand the part on, unless it moves too.
		t.above(entry, func(node int) bool {
			o := t.outputs[node]
			if o != nil && o.job == t.outputs[entry].job && o.Label.has(t.part) {
				moved[t.g.Node(node).ID] = true
				return true
			}
			return o == nil
		})
	}
	move.Move = diag.Keys(moved)
	move.Text = "move " + phrase.Names(move.Move) + " to another group"
	remove.Text = "add " + phrase.Count(len(remove.Removals), "removal") + ": " + show(remove.Removals...)
	var fixes []Fix
	if !t.splitsJob(moved) {
		fixes = append(fixes, move)
	}
	if removable {
		fixes = append(fixes, remove)
	}
	if len(fixes) == 0 {
		return []Fix{{Text: "give each output of the jobs on these paths a group of its own"}}
	}
	return fixes
}

// splitsJob reports whether the outputs that leave a job would run both after it and before it.
func (t *trace) splitsJob(moved map[string]bool) bool {
	crossings := map[int][2]bool{} // by job: whether one that stays reads one that leaves, and the reverse
	left := map[int]bool{}
	for _, entry := range t.entries {
		left[t.outputs[entry].job] = true
	}
	t.meter.Add(meter.Work, len(t.outputs)*meter.Lookup)
	for node, o := range t.outputs {
		if !left[o.job] {
			continue
		}
		leaves := moved[t.g.Node(node).ID]
		t.above(node, func(read int) bool {
			other := t.outputs[read]
			if other != nil && other.job == o.job && moved[t.g.Node(read).ID] != leaves {
				crossings[o.job] = [2]bool{crossings[o.job][0] || !leaves, crossings[o.job][1] || leaves}
			}
			return other == nil || read == node
		})
	}
	return slices.Contains(slices.Collect(maps.Values(crossings)), [2]bool{true, true})
}

// show writes removals as a document has them.
func show(removals ...Removal) string {
	var texts []string
	for _, r := range removals {
		text, err := json.Marshal(r)
		if err != nil {
			text = fmt.Append(nil, r)
		}
		texts = append(texts, string(text))
	}
	return strings.Join(texts, ", ")
}
