package markings

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// Trace returns the provenance of the rows that a job writes, by output. It is given, by output, that of
// the rows which the job reads from other jobs, and of any rows that one of its own outputs has held back
// since an earlier run. What is not listed is taken to be as planned.
//
// An approval covers rows, and not intentions. So it fails if an output with a data removal would get
// rows from logic that none of that removal's seals stands for. The error gives the cures.
func (d Derivation) Trace(found map[string]Provenance) (map[string]Provenance, error) {
	for i, t := range d {
		if slices.ContainsFunc(t.From, func(p int) bool { return p < 0 || p >= i }) {
			return nil, errors.New("the job's derivation is damaged; compile the pipeline again")
		}
	}
	r := retracer{Derivation: d, found: found, terms: make([]retraced, len(d))}
	written := map[string]Provenance{}
	var faults []error
	for i, t := range d {
		if t.Output != "" && !t.Stored {
			p, err := r.output(i)
			written[t.Output] = p
			faults = append(faults, err)
		}
	}
	return written, errors.Join(faults...)
}

type retracer struct {
	Derivation
	found  map[string]Provenance
	terms  []retraced
	hasher hasher
}

// retraced is what a term comes to.
type retraced struct {
	logic graph.Fingerprint
	given carried // to readers in its job
	// An output also has these.
	seal   string
	stored stamp
}

// choice is an output upstream whose rows may not be as planned. A nil option stands for those that are.
type choice struct {
	term    int
	options []*stamp
}

// output works out one output under each combination of the logic that wrote what it reads.
func (r *retracer) output(last int) (Provenance, error) {
	upstream := r.upstream(last)
	choices := r.choices(upstream)
	if len(choices) == 0 {
		return Provenance{r.compute(upstream, nil).stored}, nil
	}
	combinations, traced := combine(choices)
	if !traced {
		return Provenance{{}}, r.untraceable(last, choices)
	}
	var written Provenance
	var refusal unapproved
	for _, chosen := range combinations {
		result := r.compute(upstream, chosen)
		var outputs, through []string
		for i, s := range chosen {
			outputs = append(outputs, r.Derivation[i].Output)
			through = append(through, s.Through...)
		}
		result.stored.Through = distinct(slices.Concat(outputs, through))
		written = written.Add(Provenance{result.stored})
		if _, held := chosen[last]; held {
			continue // Those rows have been through the removal, and resume only under the label that they had.
		}
		for _, a := range r.Derivation[last].Removals {
			if !slices.Contains(a.Seals, result.seal) {
				refusal.subjects = append(refusal.subjects, a.removal().subject())
				refusal.seals = append(refusal.seals, result.seal)
				refusal.outputs = append(refusal.outputs, outputs...)
				refusal.through = append(refusal.through, through...)
			}
		}
	}
	return written, refusal.of(r.Derivation[last].Output)
}

func (r *retracer) upstream(last int) []int {
	return dag.Upstream(last, func(i int) []int { return r.Derivation[i].From })
}

func (r *retracer) choices(upstream []int) (choices []choice) {
	for _, i := range upstream {
		t := r.Derivation[i]
		if t.Output == "" || len(r.found[t.Output]) == 0 {
			continue
		}
		planned := t.Planned
		asPlanned := !t.Stored // An output of the job's own also gets the rows that are computed now.
		if !t.Stored {
			planned = r.compute(r.upstream(i), nil).stored
		}
		c := choice{term: i}
		for _, s := range r.found[t.Output] {
			// What the same logic stored unmarked has nothing to launder, whatever is declared now.
			if s.same(planned) || s.Logic == planned.Logic && s.Label.IsZero() {
				asPlanned = true
			} else {
				c.options = append(c.options, &s)
			}
		}
		if len(c.options) == 0 {
			continue
		}
		if asPlanned {
			c.options = append(c.options, nil)
		}
		choices = append(choices, c)
	}
	return choices
}

// combine lists each way to take one option of each choice, by term. It reports false if there are too many.
func combine(choices []choice) (all []map[int]stamp, ok bool) {
	all = []map[int]stamp{{}}
	for _, c := range choices {
		if len(all)*len(c.options) > maxStamps || c.options[0].untraced() {
			return nil, false
		}
		var longer []map[int]stamp
		for _, chosen := range all {
			for _, option := range c.options {
				next := maps.Clone(chosen)
				if option != nil {
					next[c.term] = *option
				}
				longer = append(longer, next)
			}
		}
		all = longer
	}
	return all, true
}

// compute does for some terms what [Propagate] does for their steps, and returns the last.
func (r *retracer) compute(terms []int, chosen map[int]stamp) retraced {
	last := terms[len(terms)-1]
	for _, i := range terms {
		t := r.Derivation[i]
		s, isChosen := chosen[i]
		if !isChosen {
			s = t.Planned
		}
		if isChosen || len(t.From) == 0 {
			r.terms[i] = retraced{logic: s.Logic, given: carried{s.Label, origins(s.Origins)}, stored: s}
		} else {
			r.terms[i] = r.step(t)
		}
	}
	return r.terms[last]
}

func (r *retracer) step(t term) retraced {
	text := []byte(t.Canonical)
	var parents []carried
	for _, p := range t.From {
		text = append(text, r.terms[p].logic[:]...)
		parents = append(parents, r.terms[p].given)
	}
	result := retraced{logic: sha256.Sum256(text)}
	in := r.hasher.beside(r.hasher.gather(parents), carried{t.Columns.Label, origins(t.Columns.Origins)})
	flow := in.label
	for _, a := range t.Removals {
		flow = a.removal().From(flow)
	}
	flow = r.hasher.labels.join(flow, t.Declared)
	result.given = r.hasher.carry(flow, t.Declared, in.origins)
	if t.Output != "" {
		result.seal = r.hasher.seal(result.logic, in.origins)
		result.stored = r.hasher.carry(r.hasher.labels.join(flow, t.Inherited), t.Declared, in.origins).stamp(result.logic)
	}
	return result
}

func (r *retracer) untraceable(last int, choices []choice) error {
	t := r.Derivation[last]
	if len(t.Removals) == 0 {
		return nil
	}
	var outputs []string
	for _, c := range choices {
		outputs = append(outputs, r.Derivation[c.term].Output)
	}
	return fmt.Errorf("output %q cannot be rid of %s: the rows of %s were written by over %d kinds of logic, which is more than can be checked. %s",
		t.Output, t.Removals[0].removal().subject(), phrase.Names(outputs), maxStamps, rebuild(outputs))
}

// unapproved gathers why an output's approvals do not cover what it would read.
type unapproved struct{ subjects, seals, outputs, through []string }

func (u unapproved) of(output string) error {
	if len(u.seals) == 0 {
		return nil
	}
	outputs, through, seals := distinct(u.outputs), distinct(u.through), distinct(u.seals)
	through = slices.DeleteFunc(through, func(id string) bool { return slices.Contains(outputs, id) })
	where := phrase.Names(outputs)
	if len(through) > 0 {
		where += ", through " + phrase.Names(through) + ","
	}
	sealed := "the seal " + seals[0]
	if len(seals) > 1 {
		sealed = "each of the seals " + strings.Join(seals, ", ")
	}
	return fmt.Errorf("output %q cannot be rid of %s: rows in %s came from other logic or markings than were approved.\n"+
		"%s; or have those rows reviewed, and give %q a further removal for %s",
		output, phrase.List(distinct(u.subjects), 6), where, rebuild(distinct(slices.Concat(outputs, through))), output, sealed)
}

func rebuild(outputs []string) string {
	return "Rebuild " + phrase.Names(outputs) + " (what is appended to must be deleted first, and a stream replayed)"
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
