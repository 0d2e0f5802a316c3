package labels

import (
	"maps"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/markings"
)

// Part is one marking, or one list of organizations.
type Part struct {
	Marking string
	list    string // sorted, and joined by the separator
}

const separator = "\x00"

func (p Part) String() string { return p.Marking + strings.ReplaceAll(p.list, separator, "|") }

func (p Part) members() []string { return strings.Split(p.list, separator) }

// Parts returns those of a label.
func Parts(l markings.Label) (parts []Part) {
	for _, name := range l.Markings {
		parts = append(parts, Part{Marking: name})
	}
	for _, list := range l.Organizations {
		parts = append(parts, Part{list: strings.Join(slices.Compact(slices.Sorted(slices.Values(list))), separator)})
	}
	return parts
}

// LiftedBy reports whether a removal names the part.
func (p Part) LiftedBy(r markings.Removal) bool {
	if p.Marking != "" {
		return p.Marking == r.Marking
	}
	return slices.Contains(p.members(), r.Organization)
}

// implies reports whether everyone who passes p passes other.
func (p Part) implies(other Part) bool {
	outside := func(name string) bool { return !slices.Contains(other.members(), name) }
	return p.Marking == other.Marking && !slices.ContainsFunc(p.members(), outside)
}

// Covers reports whether everyone who may read a may read b.
func Covers(a, b markings.Label) bool {
	for _, needed := range Parts(b) {
		if !slices.ContainsFunc(Parts(a), func(p Part) bool { return p.implies(needed) }) {
			return false
		}
	}
	return true
}

// Equal reports whether two labels are written alike.
func Equal(a, b markings.Label) bool {
	return slices.Equal(a.Markings, b.Markings) && slices.EqualFunc(a.Organizations, b.Organizations, slices.Equal)
}

// Mark is a part of a label, and one way that it came.
type Mark struct {
	Part
	// Origin is the node that has it, and DeclaredOn the one for which the policy lists it.
	Origin, DeclaredOn string
	// Column, unless empty, is the one column of the origin that has it.
	Column string
	// Shared means that the way passes through a shared job.
	Shared bool
}

// Set is a label from which nothing has been dropped.
type Set map[Mark]bool

func union(a, b Set) Set {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return all
}

// Label returns the set in normal form.
func (s Set) Label() (l markings.Label) {
	parts := map[Part]bool{}
	for mark := range s {
		parts[mark.Part] = true
	}
	all := slices.Collect(maps.Keys(parts))
	for _, p := range all {
		switch {
		case slices.ContainsFunc(all, func(other Part) bool { return other != p && other.implies(p) }):
		case p.Marking != "":
			l.Markings = append(l.Markings, p.Marking)
		default:
			l.Organizations = append(l.Organizations, p.members())
		}
	}
	slices.Sort(l.Markings)
	slices.SortFunc(l.Organizations, slices.Compare)
	return l
}
