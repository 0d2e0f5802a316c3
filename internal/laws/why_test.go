package laws

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/internal/reference/labels"
	"github.com/pipeplan/pipeplan/markings"
)

func (l *labelled) explanations() (all []markings.Explanation) {
	for _, id := range l.outputs {
		explained, err := l.result.Why(id, "")
		must(l.t, err)
		var parts []labels.Part
		for _, e := range explained {
			parts = append(parts, labels.Parts(e.Part)...)
		}
		l.require(slices.Equal(parts, labels.Parts(l.of(id))), "%q is labelled %s, and %v is explained", id, l.of(id), parts)
		all = append(all, explained...)
	}
	return all
}

func TestWhyGivesEachOriginAndARealPath(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		l := marked(t)
		for _, e := range l.explanations() {
			part, marks := labels.Parts(e.Part)[0], l.model.Label[e.Output]
			origins := map[string]bool{}
			for mark := range marks {
				if mark.Part == part {
					origins[mark.Origin+"."+mark.Column] = true
				}
			}
			l.require(len(e.Origins) == len(origins), "the origins are %v, and this is said:\n%s", slices.Sorted(maps.Keys(origins)), e)
			for _, o := range e.Origins {
				shared := l.walk(e, o)
				byData := marks[labels.Mark{Part: part, Origin: o.Node, DeclaredOn: o.DeclaredOn, Column: o.Column}]
				l.require(origins[o.Node+"."+o.Column] && shared != byData,
					"%q is no origin, or there is a path that shares no job: %t\n%s", o.Node, byData, e)
				l.require(marks[labels.Mark{Part: part, Origin: o.Node, DeclaredOn: o.DeclaredOn, Column: o.Column, Shared: shared}],
					"it does not come that way from %q:\n%s", o.Node, e)
				l.require(shared || o.Column != "" || len(o.Path) == l.distance(o.Node, e.Output, part),
					"the path from %q is not a shortest:\n%s", o.Node, e)
				delete(origins, o.Node+"."+o.Column)
			}
		}
	})
}

func (l *labelled) lifts(output string, part labels.Part, scopes ...markings.Scope) bool {
	return slices.ContainsFunc(l.model.Holding[output], func(r markings.Removal) bool { return part.LiftedBy(r) && slices.Contains(scopes, r.Scope) })
}

// walk checks each hop of a path, and reports whether one is through a shared job.
func (l *labelled) walk(e markings.Explanation, o markings.Origin) (shared bool) {
	part, at, inherited := labels.Parts(e.Part)[0], o.Node, false
	for _, hop := range o.Path {
		open := slices.Contains(l.node(hop.To).From, at) && !l.lifts(hop.To, part, markings.Data)
		if hop.SharedJob != "" {
			held := at == o.Node || l.owner[at] != "" && l.owner[at] != hop.SharedJob
			open = held && l.owner[hop.To] == hop.SharedJob && l.model.Reads(hop.SharedJob)[at] && !l.lifts(hop.To, part, markings.Data, markings.Group)
		} else if inherited { // What an output inherits, only other jobs read from it.
			open = open && l.owner[hop.To] != l.owner[at]
		}
		l.require(open, "it cannot get from %q to %q:\n%s", at, hop.To, e)
		at, inherited, shared = hop.To, hop.SharedJob != "", shared || hop.SharedJob != ""
	}
	l.require(at == e.Output, "the path from %q ends at %q:\n%s", o.Node, at, e)
	return shared
}

// distance returns the fewest hops by which a part flows from one node to another.
func (l *labelled) distance(from, to string, part labels.Part) int {
	hops := map[string]int{from: 0}
	for _, n := range nodesOf(l.Graph) {
		for _, parent := range n.From {
			best, reached := hops[n.ID]
			if d, ok := hops[parent]; ok && (!reached || d+1 < best) && !l.lifts(n.ID, part, markings.Data) {
				hops[n.ID] = d + 1
			}
		}
	}
	return hops[to]
}

func TestWhysFixesWork(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		l := marked(t)
		for _, e := range l.explanations() {
			l.require(len(e.Fixes) > 0, "there is no fix:\n%s", e)
			for _, fix := range e.Fixes {
				if len(fix.Move)+len(fix.Removals) == 0 {
					continue
				}
				spec := l.moved(func(id string) string {
					if slices.Contains(fix.Move, id) {
						return "just " + id
					}
					return ""
				})
				for _, r := range fix.Removals {
					r.Approval.By = "reviewer"
					spec.Markings.Removals = append(slices.Clip(spec.Markings.Removals), r)
				}
				fixed := label(t, spec)
				l.require(fixed != nil, "the fix %q makes a cycle:\n%s", fix.Text, e)
				l.require(!slices.Contains(labels.Parts(fixed.of(e.Output)), labels.Parts(e.Part)[0]), "the fix %q does not work:\n%s", fix.Text, e)
			}
		}
	})
}

func TestReachIsWhyTheOtherWayRound(t *testing.T) {
	t.Parallel()
	type reached struct {
		output string
		part   labels.Part
	}
	rapid.Check(t, func(t *rapid.T) {
		l := marked(t)
		for _, n := range nodesOf(l.Graph) {
			all, err := l.result.Reach(n.ID)
			must(t, err)
			got, want := map[reached]bool{}, map[reached]bool{}
			for _, r := range all {
				l.require(labels.Covers(l.of(r.Output), r.Part), "%q reaches %q with %s, which that does not need", n.ID, r.Output, r.Part)
				if part := labels.Parts(r.Part)[0]; slices.Contains(labels.Parts(l.of(r.Output)), part) { // A shorter list may hide it.
					inherited, seen := got[reached{r.Output, part}] // Several of its columns may have it.
					got[reached{r.Output, part}] = r.Inherited && (inherited || !seen)
				}
			}
			for _, id := range l.outputs {
				declared := slices.DeleteFunc(l.declaredParts(n.ID),
					func(p labels.Part) bool { return !slices.Contains(labels.Parts(l.of(id)), p) })
				for mark := range l.model.Label[id] {
					if key := (reached{id, mark.Part}); (mark.Origin == n.ID || mark.DeclaredOn == n.ID) && slices.Contains(declared, mark.Part) {
						inherited, seen := want[key]
						want[key] = mark.Shared && (inherited || !seen)
					}
				}
			}
			l.require(maps.Equal(got, want), "%q reaches %v, want %v", n.ID, got, want)
		}
	})
}

// declaredParts returns those of a node's label and of each of its columns'.
func (l *labelled) declaredParts(id string) []labels.Part {
	parts := labels.Parts(l.model.Declared[id].Label())
	for _, label := range l.result.Columns(id) {
		parts = append(parts, labels.Parts(label)...)
	}
	return parts
}
