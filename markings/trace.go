package markings

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
)

// These are what it counts for to look at a step, and to list an origin, a verdict or an output in an answer.
const visitWork, entryBytes = 2 * meter.Insert, 128

// question is one call of Why or Reach. It has a meter of its own, since a Result is shared.
type question struct {
	*Result
	meter  *meter.Meter
	copied int // hops, from one path to another
}

func (r *Result) ask(id string) *question {
	q := &question{Result: r, meter: cost.Meter(r.g).Fresh()}
	q.meter.At(id)
	return q
}

// trace follows one part of a label upstream.
type trace struct {
	*question
	part Label
	// entries are the outputs that inherit the part and pass it on as data to the
	// output in question, or that output itself.
	entries []int
	// entered has the jobs whose steps that hold the part have been queued.
	entered map[int]bool
	// byData means that some origin reaches the output through no shared job.
	byData bool
	// listed has, for each organization that was asked about, the nodes that have it in another list than the part upstream.
	listed map[string][]bool
}

// stop is a step of a job, on the way back from the output in question.
type stop struct {
	job, step int
	stored    bool // the output as it is stored, with all that it inherits
}

type visit struct {
	stop
	next   *visit // toward the output in question
	shared bool   // the hop to next is through the shared job
	hops   int
}

func (t *trace) node(s stop) int { return t.jobs[s.job].Steps[s.step].Node }

// read returns the stop for a step that a job reads.
func (t *trace) read(job, step int) stop {
	if s := t.jobs[job].Steps[step]; s.Stored {
		return stop{t.outputs[s.Node].job, t.outputs[s.Node].step, true}
	}
	return stop{job, step, false}
}

// removed reports whether a removal that holds takes the part off an output, in one scope or any.
func (t *trace) removed(node int, scope Scope) bool {
	o := t.outputs[node]
	return o != nil && t.meter.Add(meter.Work, len(o.Removals)*meter.Lookup) && slices.ContainsFunc(o.Removals, func(v Verdict) bool {
		return v.Holds && v.Removal.touches(t.part) && (scope == "" || v.Removal.Scope == scope)
	})
}

// search goes upstream in rounds, each of which allows one more hop through a shared job.
func (t *trace) search(output int) []Origin {
	var found []*visit
	t.entered = map[int]bool{}
	seen, isOrigin := map[stop]bool{}, map[int]bool{}
	starts := []*visit{{stop: stop{t.outputs[output].job, t.outputs[output].step, true}}}
	for round := 0; len(starts) > 0; round++ {
		var queue, later []*visit
		for len(starts)+len(queue) > 0 {
			from := &queue // Both lists are in order of hops.
			if len(queue) == 0 || len(starts) > 0 && starts[0].hops < queue[0].hops {
				from = &starts
			}
			if !t.meter.Add(meter.Work, visitWork) {
				return nil
			}
			v := (*from)[0]
			*from = (*from)[1:]
			if seen[v.stop] {
				continue
			}
			seen[v.stop] = true
			node := t.node(v.stop)
			if t.declared[node].has(t.part) && !isOrigin[node] {
				isOrigin[node] = true
				found = append(found, v)
				t.byData = t.byData || round == 0
			}
			if v.shared && !v.stored { // A job takes on a step's declared label, and not its flow.
				delete(seen, v.stop)
				continue
			}
			if !t.removed(node, Data) {
				for _, p := range t.jobs[v.job].Steps[v.step].From {
					queue = append(queue, &visit{t.read(v.job, p), v, false, v.hops + 1})
				}
			}
			if v.stored && !t.removed(node, "") {
				later = t.sharing(later, v)
				if round == 0 {
					t.entries = append(t.entries, node)
				}
			}
		}
		starts = later
		if round == 0 { // What a job has only from outputs on the way goes when they are rid of it.
			inherits := map[int]bool{} // by job
			for _, v := range later {
				if !v.stored || !seen[v.stop] {
					inherits[v.next.job] = true
				}
			}
			t.entries = slices.DeleteFunc(t.entries, func(entry int) bool { return !inherits[t.outputs[entry].job] })
		}
	}
	return t.origins(found)
}

// origins describes the visits to origins, the nearest first.
func (t *trace) origins(found []*visit) []Origin {
	id := func(v *visit) string { return t.g.Node(t.node(v.stop)).ID }
	slices.SortFunc(found, func(a, b *visit) int { return cmp.Or(a.hops-b.hops, cmp.Compare(id(a), id(b))) })
	all := make([]Origin, len(found))
	p := paths{trace: t, onward: map[leg][]Hop{}}
	for i, v := range slices.Backward(found) {
		known := len(p.onward)
		all[i] = Origin{Node: id(v), DeclaredOn: t.declarer(t.node(v.stop)), Path: p.from(v)}
		if !t.meter.Add(meter.Bytes, (1+len(p.onward)-known)*(entryBytes+len(id(v)))) {
			return nil
		}
	}
	return all
}

// sharing appends the steps from which the job of a stored output takes the part. It does so only
// for the first output of each job, since the search comes to the nearest first.
func (t *trace) sharing(visits []*visit, v *visit) []*visit {
	if t.entered[v.job] {
		return visits
	}
	t.entered[v.job] = true
	before := len(visits)
	steps := t.jobs[v.job].Steps
	listed := make([]bool, len(steps))
	for _, step := range steps {
		for _, p := range step.From {
			if !listed[p] && t.held(steps[p]).has(t.part) {
				listed[p] = true
				visits = append(visits, &visit{stop: t.read(v.job, p), next: v, shared: true, hops: v.hops + 1})
			}
		}
	}
	t.meter.Add(meter.Bytes, (len(visits)-before)*entryBytes/2)
	return visits
}

// declarer returns the ID of a node that declares the part, or else of the twin from which it has it.
func (t *trace) declarer(node int) string {
	if !t.own[node].has(t.part) {
		twin := slices.IndexFunc(t.twins[node], func(i int) bool { return t.own[i].has(t.part) })
		t.meter.Add(meter.Work, twin*meter.Lookup)
		node = t.twins[node][twin]
	}
	return t.g.Node(node).ID
}

// above calls visit for a node and for those upstream, going no further where it returns false.
func (q *question) above(node int, visit func(int) bool) {
	seen := map[int]bool{node: true}
	for queue := []int{node}; len(queue) > 0; queue = queue[1:] {
		if !q.meter.Add(meter.Work, visitWork+len(q.g.Parents(queue[0]))*meter.Lookup) {
			return
		}
		if !visit(queue[0]) {
			continue
		}
		for _, p := range q.g.Parents(queue[0]) {
			if !seen[p] {
				seen[p], queue = true, append(queue, p)
			}
		}
	}
}

func (t *trace) removalsAbove(output int) (verdicts []Verdict) {
	t.above(output, func(node int) bool {
		if o := t.outputs[node]; o != nil {
			for _, v := range o.Removals {
				t.meter.Add(meter.Work, meter.Lookup)
				if v.Removal.touches(t.part) {
					t.meter.Add(meter.Bytes, entryBytes+len(v.Reason))
					verdicts = append(verdicts, v)
				}
			}
		}
		return true
	})
	return verdicts
}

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
		o := t.outputs[node]
		atOrAbove[node] = above[node] || slices.ContainsFunc(t.declared[node].Organizations, other) ||
			o != nil && slices.ContainsFunc(o.Label.Organizations, other)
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
		removal := t.removal(output, Data)
		return []Fix{
			{Text: "stop the data on these paths from reaching the output"},
			{Text: "have this removal reviewed, and add it with the approver's name as \"by\": " + show(removal), Removals: []Removal{removal}},
		}
	}
	var remove, move Fix
	moved := map[string]bool{}
	for _, entry := range t.entries {
		if removal, holds := t.groupRemoval(entry); holds {
			remove.Removals = append(remove.Removals, removal)
		}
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
	if len(remove.Removals) == len(t.entries) {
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
