package plan

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
)

// Changes is what deploying one plan over another does. A host can gate a deploy on
// its fields, or on [Changes.WidensAccess] and [Changes.LosesState].
type Changes struct {
	// Outputs has those that differ, by ID.
	Outputs []OutputChange `json:"outputs"`
	// Inputs has those that are read under a looser label than the old plan gave their data, by ID.
	Inputs []InputChange `json:"inputs,omitempty"`
	// Streams has the stream jobs whose state is not simply kept, by name.
	Streams []StreamChange `json:"streams"`
	// Reserved is the compute that streams hold.
	Reserved Change[Compute] `json:"reserved"`
}

// Change is a value before and after. One that did not or will not exist is the zero value.
type Change[T comparable] struct {
	Old T `json:"old,omitzero"`
	New T `json:"new,omitzero"`
}

func (c Change[T]) differs() bool { return c.Old != c.New }

// OutputChange is how one output differs. Outputs are matched by URI, or else by ID.
type OutputChange struct {
	// ID lacks Old for an output that is added, and New for one that is removed.
	ID      Change[string] `json:"id"`
	URI     Change[string] `json:"uri"`
	Job     Change[string] `json:"job"`
	Profile Change[string] `json:"profile"`
	// Compute is what its job may use. Settings says, for people, what else is declared
	// otherwise about how it is built: the mode, the profile's settings, partitions, checkpoints and strategies.
	Compute  Change[Compute] `json:"compute"`
	Settings []string        `json:"settings,omitempty"`

	// Logic means that the steps between it and the inputs and outputs that it reads
	// have changed, or a parameter's value in them has. Through lists those outputs whose own rows may change.
	Logic   bool     `json:"logic,omitempty"`
	Through []string `json:"through,omitempty"`
	// OldSchema and NewSchema are set if they differ.
	OldSchema graph.Schema `json:"old_schema,omitempty"`
	NewSchema graph.Schema `json:"new_schema,omitempty"`
	// Retyped names the columns of an appended output whose stored rows have another type than the new ones will.
	Retyped []string `json:"retyped,omitempty"`

	// FullBuild, unless empty, says why an output that is built incrementally will next be built in full.
	// MustReplay says why one that keeps old rows cannot go on until its job is replayed.
	FullBuild  string `json:"full_build,omitempty"`
	MustReplay string `json:"must_replay,omitempty"`

	// Narrowed is what readers newly need, and Widened what they need no longer. An
	// added output's label counts as Narrowed.
	Narrowed markings.Label `json:"narrowed,omitzero"`
	Widened  markings.Label `json:"widened,omitzero"`
	// Voided are the removals that held before, and are still declared but do not hold.
	Voided []markings.Verdict `json:"voided,omitempty"`
	// Granted are the removals that newly hold, or hold for another seal than before.
	Granted []markings.Verdict `json:"granted,omitempty"`
}

// InputChange is an input whose data was marked in the old plan, and is read without that marking.
type InputChange struct {
	ID  string `json:"id"`
	URI string `json:"uri"`
	// Column, unless empty, is the one column that had the marking.
	Column  string         `json:"column,omitempty"`
	Widened markings.Label `json:"widened"`
}

// StreamChange is what becomes of one stream job's state.
type StreamChange struct {
	Job   string        `json:"job"`
	State []StateChange `json:"state"`
	// Replay, if some state is lost, names the jobs that a replay starts again: this
	// one, and those downstream. A reset would do instead.
	Replay []string `json:"replay,omitempty"`
	// ReadOnce lists the sources of those jobs that cannot be rewound, and so do not allow it.
	ReadOnce []string `json:"read_once,omitempty"`
}

// WidensAccess reports whether some data may reach readers who could not see it before: an output's
// label or an input's gets looser, or a removal newly holds.
func (c *Changes) WidensAccess() bool {
	return len(c.Inputs) > 0 || slices.ContainsFunc(c.Outputs, OutputChange.widens)
}

func (o OutputChange) widens() bool { return !o.Widened.IsZero() || len(o.Granted) > 0 }

// LosesState reports whether a stream job cannot go on from its snapshot, or an output from what it has taken.
func (c *Changes) LosesState() bool {
	mustReplay := func(o OutputChange) bool { return o.MustReplay != "" }
	losesState := func(s StreamChange) bool { return len(s.Replay) > 0 }
	return slices.ContainsFunc(c.Outputs, mustReplay) || slices.ContainsFunc(c.Streams, losesState)
}

// Diff says what deploying the next plan over the old one does. A nil plan is an empty one.
func Diff(old, next *Plan) *Changes {
	d := differ{old: cmp.Or(old, &Plan{}), next: cmp.Or(next, &Plan{}), was: map[string]string{}, moved: map[string]bool{}}
	d.oldJobs, d.nextJobs = jobsByName(d.old), jobsByName(d.next)
	c := &Changes{Reserved: Change[Compute]{d.old.Reserved(), d.next.Reserved()}, Inputs: d.loosenedInputs(), Streams: d.streams()}
	for _, id := range d.match() {
		o := d.old.Outputs[id]
		c.Outputs = append(c.Outputs, OutputChange{ID: Change[string]{Old: id}, URI: Change[string]{Old: o.URI}, Job: Change[string]{Old: o.Job}})
	}
	d.rebuilt = map[string]bool{}
	d.compared = map[string]*comparedJob{}
	d.changed = map[[2]settingsHash][]string{}
	d.oldLogic = newLogicHasher(func(output string) string { return output })
	nextLogic := newLogicHasher(func(output string) string { return d.was[output] })
	for j := range d.next.Jobs {
		job := newComparedJob(&d.next.Jobs[j], nextLogic)
		for s, step := range job.Steps {
			if !step.IsSink() {
				continue
			}
			if o, differs := d.output(job, s); differs {
				c.Outputs = append(c.Outputs, o)
			}
		}
	}
	slices.SortStableFunc(c.Outputs, func(a, b OutputChange) int { return cmp.Compare(a.name(), b.name()) })
	return c
}

func (o OutputChange) name() string { return cmp.Or(o.ID.New, o.ID.Old) }

type differ struct {
	old, next         *Plan
	oldJobs, nextJobs map[string]*Job
	was               map[string]string       // by new ID: the old one
	moved             map[string]bool         // by new ID: its rows may change
	rebuilt           map[string]bool         // by new ID: its old parts will be replaced
	compared          map[string]*comparedJob // the old jobs that have been needed, by name
	oldLogic          *logicHasher
	changed           map[[2]settingsHash][]string // the settings that differ, by the old and the new hash
}

// oldJob returns nil if there is no such job.
func (d *differ) oldJob(name string) *comparedJob {
	if d.compared[name] == nil && d.oldJobs[name] != nil {
		d.compared[name] = newComparedJob(d.oldJobs[name], d.oldLogic)
	}
	return d.compared[name]
}

// movedReads lists the outputs that the output at step s of a new job reads, and whose rows may change.
func (d *differ) movedReads(job *comparedJob, s int) (through []string) {
	for _, read := range job.reads.upstream(job.Steps[s].From...) {
		if id := job.Steps[read].ID; d.moved[id] {
			through = append(through, id)
		}
	}
	slices.Sort(through)
	return through
}

// match pairs the outputs up, and returns the old ones that are left. One place is one
// output whatever it is called, so that renaming cannot hide a widening.
func (d *differ) match() (removed []string) {
	byURI, taken := map[string]string{}, map[string]bool{}
	for id, o := range d.old.Outputs {
		byURI[o.URI] = id
	}
	for id, o := range d.next.Outputs {
		if before, ok := byURI[o.URI]; ok && o.URI != "" {
			d.was[id], taken[before] = before, true
		}
	}
	for _, id := range diag.Keys(d.old.Outputs) {
		if _, named := d.next.Outputs[id]; named && !taken[id] && d.was[id] == "" {
			d.was[id] = id
		} else if !taken[id] {
			removed = append(removed, id)
		}
	}
	return removed
}

// output compares the output that step s of a new job writes. Those upstream have been compared.
func (d *differ) output(job *comparedJob, s int) (c OutputChange, differs bool) {
	id := job.Steps[s].ID
	before, after := d.old.Outputs[d.was[id]], d.next.Outputs[id]
	c = OutputChange{
		ID:       Change[string]{d.was[id], id},
		URI:      Change[string]{before.URI, after.URI},
		Job:      Change[string]{before.Job, after.Job},
		Profile:  Change[string]{New: job.Profile.Name},
		Compute:  Change[Compute]{New: job.compute()},
		Narrowed: after.Label.Beyond(before.Label),
		Widened:  before.Label.Beyond(after.Label),
		Voided:   voided(before.Removals, after.Removals),
		Granted:  granted(before.Removals, after.Removals),
	}
	oldJob := d.oldJob(before.Job)
	if c.ID.Old == "" || oldJob == nil {
		c.NewSchema = after.Schema
		return c, true
	}
	at, written := oldJob.sinks[c.ID.Old]
	if !written {
		at = -1
	}
	c.Profile.Old, c.Compute.Old = oldJob.Profile.Name, oldJob.compute()
	c.Settings = d.settings(oldJob, at, job, s)
	c.Logic = !written || job.logic[s] == ownLogic{} || job.logic[s] != oldJob.logic[at]
	c.Through = d.movedReads(job, s)
	d.moved[id] = c.Logic || len(c.Through) > 0
	if !slices.Equal(before.Schema, after.Schema) {
		c.OldSchema, c.NewSchema = before.Schema, after.Schema
	}
	if write, _ := job.Steps[s].Op.(graph.Output); !c.URI.differs() && (logic.KeepsRows(write) || job.Mode == graph.Stream) {
		c.Retyped = logic.Retyped(before.Schema, after.Schema)
	}
	if written && !c.URI.differs() {
		c.FullBuild, c.MustReplay = d.restart(oldJob.Job, oldJob.Steps[at], job.Job, job.Steps[s])
	}
	d.rebuilt[id] = c.FullBuild+c.MustReplay != "" || c.URI.differs()
	runsOtherwise := c.FullBuild+c.MustReplay != "" || c.ID.differs() || c.Job.differs()
	runsOtherwise = runsOtherwise || c.Profile.differs() || c.Compute.differs() || len(c.Settings) > 0
	accessChanges := c.widens() || !c.Narrowed.IsZero() || len(c.Voided) > 0
	return c, d.moved[id] || runsOtherwise || accessChanges || len(c.OldSchema)+len(c.NewSchema) > 0
}

// streams applies [CompareState] to each job, as its runner will.
func (d *differ) streams() (changes []StreamChange) {
	writers := map[string]State{}
	for _, job := range d.old.Jobs {
		for _, state := range job.State {
			if state.Kind == OutputState {
				writers[state.Place] = state
			}
		}
		if d.nextJobs[job.Name] == nil && len(job.State) > 0 {
			changes = append(changes, StreamChange{Job: job.Name, State: CompareState(job.State, nil)})
		}
	}
	readers := d.next.dag().Children
	for j, job := range d.next.Jobs {
		var saved []State
		if before := d.oldJobs[job.Name]; before != nil {
			saved = slices.Clone(before.State)
		}
		for _, state := range job.State {
			if writer, ok := writers[state.Place]; ok && state.Kind == OutputState && writer.Job != job.Name {
				saved = append(saved, writer)
			}
		}
		c := StreamChange{Job: job.Name, State: CompareState(saved, job.State)}
		for i := range c.State {
			if s := &c.State[i]; s.Fate == Kept && d.old.Name != d.next.Name {
				s.Fate, s.Reason = Lost, "the pipeline has another name, under which the runner will find no snapshot, and would start over"
			}
		}
		if slices.ContainsFunc(c.State, func(s StateChange) bool { return s.Fate == Lost }) {
			c.Replay, c.ReadOnce = d.replayed(j, readers)
		}
		if slices.ContainsFunc(c.State, func(s StateChange) bool { return s.Fate != Kept }) {
			changes = append(changes, c)
		}
	}
	slices.SortFunc(changes, func(a, b StreamChange) int { return cmp.Compare(a.Job, b.Job) })
	return changes
}

func (d *differ) replayed(first int, readers [][]int) (jobs, readOnce []string) {
	seen := map[int]bool{first: true}
	for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
		job := d.next.Jobs[queue[0]]
		jobs = append(jobs, job.Name)
		for _, state := range job.State {
			if state.ReadOnce {
				readOnce = append(readOnce, state.Nodes[0])
			}
		}
		for _, reader := range readers[queue[0]] {
			if !seen[reader] {
				seen[reader], queue = true, append(queue, reader)
			}
		}
	}
	return jobs, readOnce
}
