package markings

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Outcome is what the policy makes of one output.
type Outcome struct {
	// Seal identifies what an approver reviews: the output's logic, with parameters
	// by name, and where each marking in its data comes from.
	Seal string `json:"seal"`
	// Label says who may read the output.
	Label Label `json:"label"`
	// Inherited is the part of Label that comes only from sharing a job.
	Inherited Label `json:"inherited,omitzero"`
	// Removals are those declared on the output.
	Removals []Verdict `json:"removals,omitempty"`
}

// Result is the labels of one grouping of a pipeline. It is immutable.
type Result struct {
	g        *graph.Graph
	jobs     []grouping.Job
	own      map[int]Label // by node, as the policy has it, with its lower levels
	declared map[int]Label // by node, with those of its twins
	twins    map[int][]int // by input, the labelled inputs whose URIs overlap its own
	// These are the same for the columns of inputs. A column also has the labels of those whose values it may hold.
	ownColumns, columns map[int]map[string]Label
	chosenBy            map[string][]string
	ladder              ladder         // whose meter is the compilation's
	jobColumns          [][]stepColumn // by job: the labelled ones that it reads

	outputs  map[int]*output
	jobLabel []Label
	given    [][]carried // by job and step: what it gives its readers
	warnings []graph.Diagnostic
}

type output struct {
	Outcome
	job, step int
	flow      Label
	origins   origins // of flow
	// columns are the labelled ones that affect it through no other output, and byColumn what they add to its flow.
	columns  []stepColumn
	byColumn carried
}

// Propagate labels the outputs of jobs, which are as [grouping.Cut] gave them for g.
// With no jobs it only checks the policy. Its error holds a [graph.Diagnostic] for each fault.
func Propagate(g *graph.Graph, jobs []grouping.Job, p Policy) (*Result, error) {
	r := &Result{
		g: g, jobs: jobs, own: map[int]Label{}, declared: map[int]Label{}, twins: map[int][]int{},
		ownColumns: map[int]map[string]Label{}, columns: map[int]map[string]Label{}, chosenBy: maps.Clone(p.ChosenBy),
		ladder: p.Levels.ladder(cost.Meter(g)), jobColumns: make([][]stepColumn, len(jobs)),
		outputs: make(map[int]*output, len(jobs)), jobLabel: make([]Label, len(jobs)), given: make([][]carried, len(jobs)),
	}
	w := walk{Result: r, policy: p, meter: cost.Meter(g)}
	w.hasher.labels.meter = w.meter
	w.declare()
	w.removals = r.checkRules(p, &w.faults)
	for j, job := range jobs {
		if slices.ContainsFunc(job.Steps, func(s grouping.Step) bool { return len(s.Merged) > 0 }) {
			w.faults.Errorf("bad-setting", nil, "pass the jobs that grouping.Cut gave",
				"job %q has merged steps, which would hide the labels of some of their nodes", job.Name)
		}
		w.job(j)
		if w.meter.Stopped() {
			break
		}
	}
	if w.meter.Stopped() {
		return nil, w.meter.Err()
	}
	if err := w.faults.Err(); err != nil {
		return nil, err
	}
	r.warnings = w.faults.All()
	return r, nil
}

// Output returns the outcome for an output's ID, and whether there is such an output.
func (r *Result) Output(id string) (Outcome, bool) {
	if i, ok := r.g.Index(id); ok && r.outputs[i] != nil {
		return r.outputs[i].Outcome, true
	}
	return Outcome{}, false
}

// Declared returns a node's declared label, which for an input includes those of
// the inputs that overlap it.
func (r *Result) Declared(id string) Label {
	if i, ok := r.g.Index(id); ok {
		return r.declared[i]
	}
	return Label{}
}

// Columns returns the labels of an input's columns, by name. They include those of the inputs that overlap
// it and are read alike, and a column has those of the others whose values it may hold. The map is read-only.
func (r *Result) Columns(id string) map[string]Label {
	if i, ok := r.g.Index(id); ok {
		return r.columns[i]
	}
	return nil
}

// Job returns the label of all that the j'th job reads, before any removal.
// Whatever it leaves behind besides its outputs must carry this.
func (r *Result) Job(j int) Label { return r.jobLabel[j] }

// Warnings returns the inherited markings and the removals that do not hold.
func (r *Result) Warnings() []graph.Diagnostic { return slices.Clone(r.warnings) }

type walk struct {
	*Result
	policy   Policy
	removals map[int][]Removal
	faults   diag.List
	unmarked []carried // all zero, and shared by the jobs of a pipeline with no label
	hasher   hasher
	meter    *meter.Meter
}

type carried struct {
	label   Label
	origins origins
}

// held returns the label that a job takes on by reading a step.
func (r *Result) held(step grouping.Step) Label {
	if step.Stored {
		return r.outputs[step.Node].Label
	}
	return r.declared[step.Node]
}

func (w *walk) job(j int) {
	steps := w.jobs[j].Steps
	var columns map[int][]stepColumn // by an output's step
	unlabelled := len(w.own)+len(w.ownColumns) == 0
	if unlabelled {
		w.unmarked = slices.Grow(w.unmarked[:0], len(steps))[:len(steps)]
		w.given[j] = w.unmarked
	} else {
		w.given[j] = make([]carried, len(steps))
		columns = w.findColumns(j)
		w.jobLabel[j] = w.labelOfJob(j)
	}
	given := w.given[j]
	var parents []carried
	for s, step := range steps {
		n := w.g.Node(step.Node)
		isOutput := logic.IsOutput(n.Op)
		if unlabelled && (step.Stored || !isOutput) {
			continue // It gives nothing, and has no seal.
		}
		w.meter.At(n.ID)
		if w.meter.Stopped() {
			return
		}
		declared := w.declared[step.Node]
		if step.Stored {
			o := w.outputs[step.Node]
			w.meter.Add(meter.Bytes, 2*cost.Label(o.Label).Bytes()) // It is in the step and in the derivation.
			given[s] = w.hasher.carry(o.Label, declared, o.origins)
			continue
		}
		parents = parents[:0]
		for _, p := range step.From {
			parents = append(parents, given[p])
		}
		in := w.hasher.gather(parents)
		flow := in.label
		if isOutput {
			byColumn := w.carriedBy(j, columns[s])
			in = w.hasher.beside(in, byColumn)
			o := &output{job: j, step: s, flow: in.label, origins: in.origins, columns: columns[s], byColumn: byColumn}
			flow = w.settle(step.Node, o)
		}
		given[s] = w.hasher.carry(w.hasher.labels.join(flow, declared), declared, in.origins)
		w.meter.Add(meter.Bytes, cost.Label(given[s].label).Bytes())
	}
}

// findColumns notes the labelled columns that a job reads, and returns them by the step of each output that they affect.
func (w *walk) findColumns(j int) map[int][]stepColumn {
	steps := w.jobs[j].Steps
	if !slices.ContainsFunc(steps, func(step grouping.Step) bool { return w.columns[step.Node] != nil }) {
		return nil
	}
	byOutput := map[int][]stepColumn{}
	for s, step := range steps {
		if n := w.g.Node(step.Node); logic.IsOutput(n.Op) && !step.Stored {
			w.meter.At(n.ID)
			byOutput[s] = w.labelledAbove(j, s)
			w.jobColumns[j] = append(w.jobColumns[j], byOutput[s]...)
		}
	}
	w.jobColumns[j] = sortedColumns(w.jobColumns[j])
	return byOutput
}

func (w *walk) labelOfJob(j int) Label {
	steps := w.jobs[j].Steps
	for _, step := range steps {
		for _, p := range step.From {
			w.hasher.labels.add(w.held(steps[p]))
		}
	}
	for _, c := range w.jobColumns[j] {
		w.hasher.labels.add(w.labelOf(j, c))
	}
	return w.hasher.labels.take()
}

// settle applies an output's removals and ceiling. It returns the flow less the data removals.
func (w *walk) settle(node int, o *output) Label {
	id := w.g.Node(node).ID
	o.Seal, w.outputs[node] = w.hasher.seal(w.g.Logic(node), o.origins), o
	flow, job := o.flow, w.jobLabel[o.job]
	if !w.affordOutput(node, job) {
		return flow
	}
	faults := len(w.faults.All())
	for _, removal := range slices.SortedFunc(slices.Values(w.removals[node]), compareRemovals) {
		if w.meter.Stopped() {
			return flow
		}
		o.Removals = append(o.Removals, w.judge(removal, o))
	}
	w.judgeLevels(node, o)
	w.judgeEarlier(o)
	flow, job = o.less(flow), o.less(job)
	needed := w.hasher.labels.join(w.declared[node], flow)
	o.Label = w.hasher.labels.join(needed, job)
	o.Inherited = o.Label.Beyond(needed)
	w.warn(node, o)
	if ceiling, ok := w.policy.Ceilings[id]; ok && !ceiling.Covers(o.Label) {
		over := o.Label.Beyond(ceiling)
		fix := "stop that data from reaching it, have a data removal approved, or raise the ceiling"
		if (Label{Markings: w.ladder.expand(ceiling.Markings), Organizations: ceiling.Organizations}).Covers(o.Label) {
			fix = "list those in the ceiling too, since levels never widen one"
		} else if o.Inherited.Covers(over) {
			fix = fmt.Sprintf("that comes only from sharing job %q: move it to another group, or add a removal of scope \"group\"", w.jobs[o.job].Name)
		}
		w.faults.In("markings", "ceilings", id).Errorf("over-ceiling", []string{id}, fix,
			"output %q would carry %s, beyond its ceiling (%s)", id, over, Combine(ceiling))
	}
	w.meter.Add(meter.Bytes, 2*cost.Label(o.Label).Bytes()+2*cost.Label(o.Inherited).Bytes())
	w.meter.Add(meter.Bytes, cost.Diagnostics(w.faults.All()[faults:]))
	return flow
}

// less returns a label without what the output's removals that hold take off.
func (o *output) less(l Label) Label {
	for _, v := range o.Removals {
		if v.Holds {
			l = v.Removal.From(l)
		}
	}
	return l
}

// affordOutput counts the work of settling an output. The label of its job holds all that can flow into it.
func (w *walk) affordOutput(node int, job Label) bool {
	const comparisons = 2 // The joins count their own.
	removals := len(w.removals[node])
	each := cost.Compare(cost.Label(job), cost.Label(w.declared[node])) + removals*meter.Lookup
	return w.meter.Add(meter.Work, (comparisons+3*removals)*each) && afford(w.meter, job, w.policy.Ceilings[w.g.Node(node).ID])
}

func (w *walk) warn(node int, o *output) {
	id := w.g.Node(node).ID
	var under map[string]string
	if len(o.Removals) > 0 {
		under = w.ladder.below(o.Label.Markings)
	}
	for _, v := range o.Removals {
		switch {
		case v.Holds && v.Removal.touches(w.declared[node]):
			w.faults.Warnf("idle-removal", []string{id}, "take it out of the output's label, or remove the removal",
				"output %q keeps %s, because its own label declares it", id, v.Removal.subject())
		case !v.Holds && v.Removal.touches(o.Label):
			fix := "stop that data from reaching it, or have a data removal approved for the seal " + o.Seal
			if higher := under[v.Removal.Marking]; higher != "" {
				fix = "remove " + higher + " too; for a data removal, the seal is " + o.Seal
			}
			w.faults.Warnf("removal-lapsed", []string{id}, fix,
				"output %q keeps %s: its %s removal does not hold, because %s", id, v.Removal.subject(), v.Removal.Scope, v.Reason)
		}
	}
	if !o.Inherited.IsZero() {
		w.faults.Warnf("inherited-marking", []string{id}, `move it to another group, or add a removal of scope "group"`,
			"output %q carries %s only because it shares job %q with data that does", id, o.Inherited, w.jobs[o.job].Name)
	}
}
