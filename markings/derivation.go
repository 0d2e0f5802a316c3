package markings

import (
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
)

// Derivation is what the seals of one job's outputs are made of, so that an executor can work them out
// again for the rows that are really stored. It is opaque, and is stored with its job.
type Derivation []term

// term is a step of a job. Parents come first.
type term struct {
	// Output is the ID of an output, which is another job's if it is Stored.
	Output string `json:"output,omitempty"`
	Stored bool   `json:"stored,omitempty"`
	// Planned is set for a stored output, and for a step that no output comes before. The others are computed.
	Planned stamp `json:"planned,omitzero"`

	Canonical string     `json:"canonical,omitempty"`
	From      []int      `json:"from,omitempty"`
	Declared  Label      `json:"declared,omitzero"`
	Inherited Label      `json:"inherited,omitzero"`
	Removals  []approved `json:"removals,omitempty"`
	// Columns is what labelled columns add to an output's flow. It has no logic of its own.
	Columns stamp `json:"columns,omitzero"`
}

// approved is a data removal that holds, with each seal that it is approved for.
type approved struct {
	Marking      string   `json:"marking,omitempty"`
	Organization string   `json:"organization,omitempty"`
	Seals        []string `json:"seals"`
}

func (a approved) removal() Removal { return Removal{Marking: a.Marking, Organization: a.Organization} }

// Derivation returns that of the j'th job.
func (r *Result) Derivation(j int) Derivation {
	steps := r.jobs[j].Steps
	afterOutput, terms := make([]bool, len(steps)), 0
	for s, step := range steps {
		afterOutput[s] = r.outputs[step.Node] != nil || slices.ContainsFunc(step.From, func(p int) bool { return afterOutput[p] })
		if afterOutput[s] {
			terms++
		}
	}
	var h hasher
	d := make(Derivation, 0, terms+1)
	at := make([]int, len(steps)) // by step: its position in d plus one, or 0
	keep := func(s int, t term) {
		d = append(d, t)
		at[s] = len(d)
	}
	for s, step := range steps {
		o := r.outputs[step.Node]
		if !afterOutput[s] {
			continue
		}
		if step.Stored {
			given := h.carry(o.Label, r.declared[step.Node], o.origins)
			keep(s, term{Output: r.g.Node(step.Node).ID, Stored: true, Planned: given.stamp(r.g.Logic(step.Node))})
			continue
		}
		t := term{Canonical: graph.Operators().Text(r.g, step.Node), Declared: r.declared[step.Node]}
		for _, p := range step.From {
			if at[p] == 0 {
				keep(p, term{Planned: r.given[j][p].stamp(r.g.Logic(steps[p].Node))})
			}
			t.From = append(t.From, at[p]-1)
		}
		if o != nil {
			t.Output, t.Inherited, t.Removals = r.g.Node(step.Node).ID, o.Inherited, o.approvals()
			t.Columns = o.byColumn.stamp(graph.Fingerprint{})
		}
		keep(s, t)
	}
	return d
}

func (c carried) stamp(logic graph.Fingerprint) stamp {
	return stamp{Logic: logic, Origins: graph.Fingerprint(c.origins), Label: c.label}
}

// approvals lists the data removals that take something off the output's flow.
func (o *output) approvals() (all []approved) {
	for _, v := range o.Removals {
		counts := v.Holds || v.Earlier
		if !counts || v.Removal.Scope != Data || !v.Removal.touches(o.flow) {
			continue
		}
		if len(all) == 0 || !all[len(all)-1].removal().sameSubject(v.Removal) { // They are sorted by subject.
			all = append(all, approved{Marking: v.Removal.Marking, Organization: v.Removal.Organization})
		}
		last := &all[len(all)-1]
		last.Seals = append(last.Seals, strings.ToLower(v.Removal.Approval.Seal))
	}
	return all
}

// Approved reports whether the label of one of the job's outputs rests on a data removal.
func (d Derivation) Approved(output string) bool {
	return slices.ContainsFunc(d, func(t term) bool { return t.Output == output && len(t.Removals) > 0 })
}
