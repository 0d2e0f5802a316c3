package markings

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
)

// These are what it counts for to look at a step, and to list an origin, a verdict or an output in an answer.
const visitWork, entryBytes = 2 * meter.Insert, 128

// question is one call of Why or Reach. It has a meter of its own, since a Result is shared.
type question struct {
	*Result
	meter  *meter.Meter
	ladder ladder
	copied int // hops, from one path to another
}

func (r *Result) ask(id string) *question {
	q := &question{Result: r, meter: cost.Meter(r.g).Fresh()}
	q.ladder = ladder{next: r.ladder.next, meter: q.meter}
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
	// found has a visit to each origin.
	found    []*visit
	isOrigin map[nodeColumn]bool
}

// nodeColumn is a column of a node, or with no name the whole node.
type nodeColumn struct {
	node int
	name string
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
	column string // the one that has the part, unless the whole step has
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
	t.entered, t.isOrigin = map[int]bool{}, map[nodeColumn]bool{}
	seen := map[stop]bool{}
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
			if v.shared && !v.stored { // A job takes on a step's declared label, and not its flow.
				t.note(v)
				continue
			}
			if seen[v.stop] {
				continue
			}
			seen[v.stop] = true
			node := t.node(v.stop)
			t.note(v)
			if !t.removed(node, Data) {
				for _, p := range t.jobs[v.job].Steps[v.step].From {
					queue = append(queue, &visit{stop: t.read(v.job, p), next: v, hops: v.hops + 1})
				}
				t.noteColumns(v)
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
			t.byData = len(t.found) > 0
			inherits := map[int]bool{} // by job
			for _, v := range later {
				if !v.stored || !seen[v.stop] {
					inherits[v.next.job] = true
				}
			}
			t.entries = slices.DeleteFunc(t.entries, func(entry int) bool { return !inherits[t.outputs[entry].job] })
		}
	}
	return t.origins(t.found)
}

// declares reports whether a node, or a column of it, has the part.
func (t *trace) declares(c nodeColumn) bool {
	if c.name == "" {
		return t.declared[c.node].has(t.part)
	}
	return t.columns[c.node][c.name].has(t.part)
}

// note keeps the first visit to each origin.
func (t *trace) note(v *visit) {
	at := nodeColumn{node: t.node(v.stop), name: v.column}
	if t.declares(at) && !t.isOrigin[at] {
		t.isOrigin[at] = true
		t.found = append(t.found, v)
	}
}

// noteColumns visits the labelled columns that bring the part to a step, if that is an output.
func (t *trace) noteColumns(v *visit) {
	o := t.outputs[t.node(v.stop)]
	if o == nil || !t.meter.Add(meter.Work, len(o.columns)*meter.Lookup) {
		return
	}
	var needed needs
	for _, c := range o.columns {
		at := nodeColumn{node: t.jobs[v.job].Steps[c.step].Node, name: c.name}
		if !t.declares(at) || t.isOrigin[at] {
			continue
		}
		if needed == nil {
			needed = t.needsOf(v.job, v.step, t.meter)
		}
		way := append([]int{c.step}, t.route(v.job, needed, c)...)
		start := v
		for _, step := range slices.Backward(way[:len(way)-1]) {
			start = &visit{stop: stop{job: v.job, step: step}, next: start, hops: start.hops + 1}
		}
		if t.meter.Add(meter.Bytes, len(way)*entryBytes/2) {
			start.column = c.name
			t.note(start)
		}
	}
}

// origins describes the visits to origins, the nearest first.
func (t *trace) origins(found []*visit) []Origin {
	id := func(v *visit) string { return t.g.Node(t.node(v.stop)).ID }
	slices.SortFunc(found, func(a, b *visit) int {
		return cmp.Or(a.hops-b.hops, cmp.Compare(id(a), id(b)), cmp.Compare(a.column, b.column))
	})
	all := make([]Origin, len(found))
	p := paths{trace: t, onward: map[leg][]Hop{}}
	for i, v := range slices.Backward(found) {
		known := len(p.onward)
		all[i] = t.describe(nodeColumn{node: t.node(v.stop), name: v.column})
		all[i].Path = p.from(v)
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
	for _, c := range t.jobColumns[v.job] {
		if t.labelOf(v.job, c).has(t.part) {
			visits = append(visits, &visit{stop: t.read(v.job, c.step), next: v, shared: true, hops: v.hops + 1, column: c.name})
		}
	}
	t.meter.Add(meter.Bytes, (len(visits)-before)*entryBytes/2)
	return visits
}

// describe says where the policy declares the part that an origin has.
func (t *trace) describe(origin nodeColumn) Origin {
	at, label := t.declarer(origin)
	o := Origin{Node: t.g.Node(origin.node).ID, Column: origin.name, DeclaredOn: t.g.Node(at.node).ID, DeclaredColumn: at.name}
	if len(t.part.Markings) > 0 {
		under := t.ladder.below(label.Markings)
		highest := slices.DeleteFunc(slices.Clone(label.Markings), func(m string) bool { return under[m] != "" })
		o.Level = t.ladder.below(highest)[t.part.Markings[0]]
	}
	return o
}

// declarer returns the origin itself if it declares the part, or else the twin or the column from which it has it.
func (t *trace) declarer(origin nodeColumn) (nodeColumn, Label) {
	if own := t.ownColumns[origin.node][origin.name]; origin.name != "" && own.has(t.part) {
		return origin, own
	}
	input, _ := t.g.Node(origin.node).Op.(graph.Input)
	for _, twin := range slices.Concat([]int{origin.node}, t.twins[origin.node]) {
		t.meter.Add(meter.Work, (1+len(t.ownColumns[twin]))*meter.Insert)
		if origin.name == "" && t.own[twin].has(t.part) {
			return nodeColumn{node: twin}, t.own[twin]
		}
		for _, name := range diag.Keys(t.ownColumns[twin]) {
			label := t.ownColumns[twin][name]
			if !label.has(t.part) || t.readAlike(origin.node, twin) == (origin.name == "") {
				continue
			}
			if origin.name == "" || spell(input, name).overlaps(spell(input, origin.name)) {
				return nodeColumn{node: twin, name: name}, label
			}
		}
	}
	return origin, t.part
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
