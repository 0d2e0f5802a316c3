package markings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
)

// Explanation says why an output carries one marking, or one list of organizations.
type Explanation struct {
	Output string
	// Part is the one marking or list.
	Part Label
	// Origins are where it comes from. There are none if the output does not carry it.
	Origins []Origin
	// Removals are those of it, on the output and on what the output is made from.
	Removals []Verdict
	// Fixes are the smallest changes that would be rid of it. Any one is enough.
	Fixes []Fix
}

// Origin is a node whose declared label reaches an output.
type Origin struct {
	Node string
	// Column, unless empty, is the one column of an input that has the label.
	Column string
	// DeclaredOn is Node, or the input with an overlapping URI whose label it shares. DeclaredColumn,
	// unless empty, is the column of that which the policy names.
	DeclaredOn, DeclaredColumn string
	// Level, unless empty, is the higher marking that is declared there, and includes this one.
	Level string
	// Path leads from Node to the output. Of the paths with the fewest hops through
	// a shared job, it is a shortest; a column's follows the column as far as the first output.
	// It is empty if Node is the output.
	//
	// Paths may share memory, so treat them as read-only. In an answer whose paths would have over 500,000
	// hops in all, one may stop short, at a hop from which another origin's path goes on.
	Path []Hop
}

// Hop is one step of a marking's way.
type Hop struct {
	To string
	// SharedJob, unless empty, names the job through which To inherits the marking.
	// Otherwise the data flows to it.
	SharedJob string
}

// Fix is a change to a pipeline.
type Fix struct {
	Text string
	// Move lists outputs to take out of their groups, and Removals what to add to
	// the policy. A data removal's approval has its seal, and still needs a name.
	Move     []string
	Removals []Removal
}

// Why explains each part of an output's label, or, unless name is empty, the
// marking with that name and the lists with that organization. The answer keeps to the
// [graph.Limits] that the labels were worked out within.
func (r *Result) Why(outputID, name string) ([]Explanation, error) {
	var faults diag.List
	node, ok := faults.In().Output(r.g, outputID, "the question")
	if !ok || r.outputs[node] == nil {
		return nil, faults.Err()
	}
	named := func(part Label) bool {
		return name == "" || Removal{Marking: name, Organization: name}.touches(part)
	}
	parts := slices.DeleteFunc(r.outputs[node].Label.parts(), func(part Label) bool { return !named(part) })
	if len(parts) == 0 && name != "" {
		parts = []Label{{Markings: []string{name}}}
	}
	var all []Explanation
	q := r.ask(outputID)
	for _, part := range parts {
		t := &trace{question: q, part: part}
		e := Explanation{Output: outputID, Part: part, Removals: t.removalsAbove(node)}
		if r.outputs[node].Label.has(part) {
			e.Origins = t.search(node)
			e.Fixes = t.fixes(node)
		}
		if q.meter.Stopped() {
			return nil, q.meter.Err()
		}
		all = append(all, e)
	}
	return all, nil
}

// parts returns a label for each marking and each list of l.
func (l Label) parts() []Label {
	var parts []Label
	for _, m := range l.Markings {
		parts = append(parts, Label{Markings: []string{m}})
	}
	for _, list := range l.Organizations {
		parts = append(parts, Label{Organizations: [][]string{list}})
	}
	return parts
}

// has reports whether part is one of the parts of l, which is in normal form.
func (l Label) has(part Label) bool {
	if len(part.Markings) > 0 {
		_, found := slices.BinarySearch(l.Markings, part.Markings[0])
		return found
	}
	_, found := slices.BinarySearchFunc(l.Organizations, part.Organizations[0], slices.Compare)
	return found
}

// String returns the explanation as text that is safe to print. Once that is long, it
// shows a path only as far as its first hop that another has shown.
func (e Explanation) String() string {
	const hopsInFull = 1000
	var s strings.Builder
	shown, hops := map[Hop]bool{}, 0
	line := func(format string, args ...any) { s.WriteString(phrase.Printable(fmt.Sprintf(format, args...)) + "\n") }
	if len(e.Origins) == 0 {
		line("Output %q does not carry %s.", e.Output, e.Part)
	} else {
		line("Output %q carries %s, from %s.", e.Output, e.Part, phrase.Count(len(e.Origins), "origin"))
	}
	for _, o := range e.Origins {
		line("")
		line("  %s", o.cause())
		for _, hop := range o.Path {
			hops++
			if hop.SharedJob == "" {
				line("    -> %s (data flow)", hop.To)
			} else {
				line("    -> %s (shared job %q)", hop.To, hop.SharedJob)
			}
			if shown[hop] && hops > hopsInFull && hop.To != e.Output {
				line("    ... and on from there, as above")
				break
			}
			shown[hop] = true
		}
	}
	if len(e.Removals) > 0 {
		line("")
		line("  Removals on the way:")
	}
	for _, v := range e.Removals {
		verdict := "has lapsed"
		if v.Holds {
			verdict = "holds"
		} else if v.Earlier {
			verdict = "is kept"
		}
		line("    the %s removal on %s %s: %s", v.Removal.Scope, v.Removal.Output, verdict, v.Reason)
	}
	if len(e.Fixes) > 0 {
		line("")
		line("  To be rid of it, do one of these:")
	}
	for _, fix := range e.Fixes {
		line("    - %s", fix.Text)
	}
	return s.String()
}

// cause says why the origin has the marking.
func (o Origin) cause() string {
	declares := "declares it"
	if o.Level != "" {
		declares = "declares the higher level " + o.Level
	}
	if o.DeclaredColumn != "" {
		declares += fmt.Sprintf(" on the column %q", o.DeclaredColumn)
	}
	var cause string
	switch {
	case o.DeclaredOn == o.Node:
		cause = o.Node + " " + declares
	case o.Column == "" && o.DeclaredColumn != "":
		const whole = "%s has it whole, because it reads with another schema or other options the data of %s, which %s"
		cause = fmt.Sprintf(whole, o.Node, o.DeclaredOn, declares)
	default:
		cause = fmt.Sprintf("%s has it, because its URI overlaps that of %s, which %s", o.Node, o.DeclaredOn, declares)
	}
	if o.Column != "" && o.Column != o.DeclaredColumn {
		cause += fmt.Sprintf("; the column %q may hold the same values", o.Column)
	}
	return cause
}
