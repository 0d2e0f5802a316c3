package markings

import (
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
)

// Policy is what is declared about who may read a pipeline's data.
type Policy struct {
	// Labels are the declared labels, by node ID.
	Labels map[string]Label `json:"labels,omitempty"`
	// Columns are labels by an input's ID and its column. An output has one only if the column can affect its rows,
	// or its job reads the column. They never cover the label that the input's data is stored with.
	Columns  map[string]map[string]Label `json:"columns,omitempty"`
	Levels   Levels                      `json:"levels,omitempty"`
	Removals []Removal                   `json:"removals,omitempty"`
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

	// ChosenBy lists, by input, columns that decide which of its rows are read, though the graph does not
	// show it. Compiling sets it, to the key of each source that a duplicate takes a share of.
	ChosenBy map[string][]string `json:"-"`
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

func checkLabel(l Label, id, what string, faults diag.Field) {
	blank := slices.Contains(l.Markings, "")
	for _, list := range l.Organizations {
		blank = blank || len(list) == 0 || slices.Contains(list, "")
	}
	if blank {
		faults.Errorf("bad-label", []string{id}, "fill it in, or remove it", "the %s of %q has an empty name or an empty list", what, id)
	}
}

// checkRules checks the ceilings and removals, and returns the removals by output.
func (r *Result) checkRules(p Policy, faults *diag.List) map[int][]Removal {
	for _, id := range diag.Keys(p.Ceilings) {
		setting := faults.In("markings", "ceilings", id)
		checkLabel(p.Ceilings[id], id, "ceiling", setting)
		setting.Output(r.g, id, "a ceiling")
	}
	markings, organizations := map[string]bool{}, map[string]bool{}
	declared := slices.Collect(maps.Values(r.own))
	for _, columns := range r.ownColumns {
		declared = slices.AppendSeq(declared, maps.Values(columns))
	}
	for _, l := range declared {
		for _, name := range l.Markings {
			markings[name] = true
		}
		for _, name := range slices.Concat(l.Organizations...) {
			organizations[name] = true
		}
	}
	removals := map[int][]Removal{}
	for k, removal := range p.Removals {
		nodes, setting := []string{removal.Output}, faults.In("markings", "removals").Element(k)
		switch i, ok := setting.Output(r.g, removal.Output, "a removal"); {
		case (removal.Marking == "") == (removal.Organization == ""):
			setting.Errorf("bad-removal", nodes, "name exactly one of them",
				"a removal on %q must name a marking or an organization", removal.Output)
		case removal.Scope != Group && removal.Scope != Data:
			setting.Errorf("bad-removal", nodes, suggest.Fix(string(removal.Scope), "scopes", []string{"group", "data"}),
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
