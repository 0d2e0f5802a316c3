package markings

import (
	"slices"
	"strings"
)

// Label says who may read some data. The zero Label lets anyone read it.
//
// The labels that this package returns are in normal form: sorted, without
// repeats, and without a list that contains another. They may share memory, so
// treat their slices as read-only.
type Label struct {
	// Markings are all required of a reader.
	Markings []string `json:"markings,omitempty"`
	// Organizations are lists, and a reader must belong to one member of each.
	Organizations [][]string `json:"organizations,omitempty"`
}

// IsZero reports whether l restricts nobody.
func (l Label) IsZero() bool { return len(l.Markings) == 0 && len(l.Organizations) == 0 }

// Combine returns the label of data made from data with each of these labels. It
// unites the markings and collects the lists. Two lists are never merged, since
// that would let more people in.
func Combine(labels ...Label) Label {
	var all Label
	var lists [][]string
	for _, l := range labels {
		all.Markings = append(all.Markings, l.Markings...)
		for _, list := range l.Organizations {
			lists = append(lists, slices.Compact(slices.Sorted(slices.Values(list))))
		}
	}
	slices.Sort(all.Markings)
	all.Markings = slices.Clip(slices.Compact(all.Markings))
	slices.SortFunc(lists, slices.Compare)
	lists = slices.CompactFunc(lists, slices.Equal)
	for _, list := range lists {
		implies := func(other []string) bool { return len(other) < len(list) && subset(other, list) }
		if !slices.ContainsFunc(lists, implies) {
			all.Organizations = append(all.Organizations, list)
		}
	}
	return all
}

// Covers reports whether l is at least as strict as other, so that whoever may
// read data labelled l may read data labelled other.
func (l Label) Covers(other Label) bool { return other.Beyond(l).IsZero() }

// Beyond returns the part of l that limit does not require.
func (l Label) Beyond(limit Label) Label {
	var rest Label
	required := limit.Markings
	if !slices.IsSorted(required) {
		required = slices.Sorted(slices.Values(required))
	}
	for _, m := range l.Markings {
		if _, found := slices.BinarySearch(required, m); !found {
			rest.Markings = append(rest.Markings, m)
		}
	}
	for _, list := range l.Organizations {
		if !slices.ContainsFunc(limit.Organizations, func(own []string) bool { return subset(own, list) }) {
			rest.Organizations = append(rest.Organizations, list)
		}
	}
	return rest
}

// Reader is someone who asks to read data.
type Reader struct {
	Markings      []string // the markings that they hold
	Organizations []string // the organizations that they belong to
}

// Allows reports whether r may read data labelled l.
func (l Label) Allows(r Reader) bool {
	held := Label{Markings: r.Markings}
	for _, org := range r.Organizations {
		held.Organizations = append(held.Organizations, []string{org})
	}
	return held.Covers(l)
}

// String returns text such as "finance, pii, one of (acme, globex)", or "unmarked".
func (l Label) String() string {
	if l.IsZero() {
		return "unmarked"
	}
	parts := slices.Clone(l.Markings)
	for _, list := range l.Organizations {
		parts = append(parts, "one of ("+strings.Join(list, ", ")+")")
	}
	return strings.Join(parts, ", ")
}

// subset is quick if the lists are equal, or all is sorted, as it is in normal form.
func subset(some, all []string) bool {
	if slices.Equal(some, all) {
		return true
	}
	const short = 8
	searchable := len(some) > short && slices.IsSorted(all)
	for _, s := range some {
		var found bool
		if searchable {
			_, found = slices.BinarySearch(all, s)
		} else {
			found = slices.Contains(all, s)
		}
		if !found {
			return false
		}
	}
	return true
}
