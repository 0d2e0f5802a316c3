package markings

import (
	"encoding/binary"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
)

// Policy is what is declared about who may read a pipeline's data.
type Policy struct {
	// Labels are the declared labels, by node ID.
	Labels   map[string]Label `json:"labels,omitempty"`
	Removals []Removal        `json:"removals,omitempty"`
	// Ceilings give the most that an output may carry, by its ID. Past one, planning fails.
	Ceilings map[string]Label `json:"ceilings,omitempty"`

	// Authorizer, unless nil, is asked about each data removal whose approval names
	// the output's present seal, and about any for other seals beside one that holds.
	// It returns an error to refuse one.
	//
	// An approval is only a claim: anyone who can edit the pipeline can compute
	// the seal and write any name beside it. Set an Authorizer that checks your own
	// record of approvals whenever pipelines come from people you do not trust.
	Authorizer func(Removal) error `json:"-"`
}

// Removal takes a marking off an output, or each list that contains an organization.
type Removal struct {
	Output string `json:"output" doc:"required"`
	// Set one of Marking and Organization.
	Marking      string `json:"marking,omitempty"`
	Organization string `json:"organization,omitempty"`
	Scope        Scope  `json:"scope" doc:"required"`
	// Reason is for reviewers.
	Reason string `json:"reason,omitempty"`
	// Approval is needed for a data removal to hold.
	Approval Approval `json:"approval,omitzero"`
}

// Scope says what a [Removal] removes.
type Scope string

// The scopes.
const (
	// Group removes what came only from sharing the job. It holds while the marking is not in flow(o).
	Group Scope = "group"
	// Data removes a marking whose data really reaches the output. It holds while
	// its approval names the output's present seal, and the authorizer accepts it.
	Data Scope = "data"
)

// Approval says who reviewed an output, and what they reviewed.
type Approval struct {
	By string `json:"by,omitempty"`
	// Seal is the output's [Outcome.Seal] when it was reviewed.
	Seal string `json:"seal,omitempty"`
}

func (a Approval) given() bool { return a.By != "" && a.Seal != "" }

func (r Removal) sameSubject(other Removal) bool {
	return r.Marking == other.Marking && r.Organization == other.Organization
}

func (r Removal) subject() string {
	if r.Marking != "" {
		return r.Marking
	}
	return "organization " + r.Organization
}

// From returns l without what r names, whether or not r holds.
func (r Removal) From(l Label) Label {
	if !r.touches(l) {
		return l
	}
	return Combine(Label{
		slices.DeleteFunc(slices.Clone(l.Markings), func(m string) bool { return m == r.Marking }),
		slices.DeleteFunc(slices.Clone(l.Organizations), func(list []string) bool { return slices.Contains(list, r.Organization) }),
	})
}

// touches reports whether l has what r names.
func (r Removal) touches(l Label) bool {
	return slices.Contains(l.Markings, r.Marking) ||
		slices.ContainsFunc(l.Organizations, func(list []string) bool { return slices.Contains(list, r.Organization) })
}

func checkLabel(l Label, id, what string, faults *diag.List) {
	blank := slices.Contains(l.Markings, "")
	for _, list := range l.Organizations {
		blank = blank || len(list) == 0 || slices.Contains(list, "")
	}
	if blank {
		faults.Errorf("bad-label", []string{id}, "fill it in, or remove it", "the %s of %q has an empty name or an empty list", what, id)
	}
}

// declare resolves the declared labels, and shares them among inputs whose URIs overlap.
func (r *Result) declare(p Policy, faults *diag.List, m *meter.Meter) {
	labelled := uri.Index{Meter: m}
	for _, id := range diag.Keys(p.Labels) {
		m.At(id)
		if !afford(m, p.Labels[id], Label{}) {
			return
		}
		checkLabel(p.Labels[id], id, "label", faults)
		i, ok := faults.Node(r.g, id, "a label")
		if label := Combine(p.Labels[id]); ok && !label.IsZero() {
			r.own[i], r.declared[i] = label, label
			if op, isInput := r.g.Node(i).Op.(graph.Input); isInput && op.URI != "" {
				labelled.Add(op.URI, i)
			}
		}
	}
	if len(r.own) > 0 {
		r.share(&labelled, m)
	}
}

// share gives each input the labels of those that it overlaps. Inputs with the same twins share one list and one label.
func (r *Result) share(labelled *uri.Index, m *meter.Meter) {
	const twinBytes = 12
	labels := joiner{meter: m}
	first := map[string]int{} // by a list of twins: the first input that has it
	var key []byte
	for i := 0; i < r.g.Len() && !m.Stopped(); i++ {
		op, isInput := r.g.Node(i).Op.(graph.Input)
		if !isInput || op.URI == "" {
			continue
		}
		m.At(r.g.Node(i).ID)
		twins := labelled.Overlapping(op.URI) // A labelled input is among its own.
		if len(twins) == 0 {
			continue
		}
		key = key[:0]
		for _, twin := range twins {
			key = binary.AppendUvarint(key, uint64(twin))
		}
		if same, ok := first[string(key)]; ok {
			r.twins[i] = r.twins[same]
			r.declared[i] = r.declared[same]
			continue
		}
		first[string(key)] = i
		for _, twin := range twins {
			labels.add(r.own[twin])
		}
		r.twins[i] = twins
		r.declared[i] = labels.take()
		m.Add(meter.Bytes, len(twins)*twinBytes+cost.Label(r.declared[i]).Bytes())
	}
}

// checkRules checks the ceilings and removals, and returns the removals by output.
func (r *Result) checkRules(p Policy, faults *diag.List) map[int][]Removal {
	for _, id := range diag.Keys(p.Ceilings) {
		checkLabel(p.Ceilings[id], id, "ceiling", faults)
		faults.Output(r.g, id, "a ceiling")
	}
	markings, organizations := map[string]bool{}, map[string]bool{}
	for _, l := range r.own {
		for _, name := range l.Markings {
			markings[name] = true
		}
		for _, name := range slices.Concat(l.Organizations...) {
			organizations[name] = true
		}
	}
	removals := map[int][]Removal{}
	for _, removal := range p.Removals {
		nodes := []string{removal.Output}
		switch i, ok := faults.Output(r.g, removal.Output, "a removal"); {
		case (removal.Marking == "") == (removal.Organization == ""):
			faults.Errorf("bad-removal", nodes, "name exactly one of them", "a removal on %q must name a marking or an organization", removal.Output)
		case removal.Scope != Group && removal.Scope != Data:
			faults.Errorf("bad-removal", nodes, suggest.Fix(string(removal.Scope), "scopes", []string{"group", "data"}),
				"a removal on %q cannot have the scope %q", removal.Output, removal.Scope)
		case ok:
			removals[i] = append(removals[i], removal)
			if !markings[removal.Marking] && !organizations[removal.Organization] {
				faults.Warnf("idle-removal", nodes, "correct its spelling, or remove the removal",
					"a removal on %q names %s, which no label has", removal.Output, removal.subject())
			}
		}
	}
	return removals
}
