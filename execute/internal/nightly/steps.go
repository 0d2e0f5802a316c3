package nightly

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// This file copies a job's own steps into a pass, each over the rows that one output needs of it.

// declaredSchemas returns all the columns of each step, needed or not.
func declaredSchemas(job plan.Job) ([]graph.Schema, error) {
	d := (&Night{Request: execute.Request{Job: job}}).newDraft()
	ids := make([]string, len(job.Steps))
	for s, step := range job.Steps {
		op := step.Op
		if step.IsSource() {
			op = placeless(step)
		} else if step.IsSink() {
			op = graph.Output{}
		}
		ids[s] = d.add(step, "", op, parents(step, ids)...)
	}
	g, err := d.builder.BuildContext(context.Background(), d.spec.Limits)
	if err != nil {
		return nil, err
	}
	schemas := make([]graph.Schema, len(job.Steps))
	for s, step := range job.Steps {
		at, _ := g.Index(ids[s])
		schemas[s] = g.Schema(at)
		if !slices.Equal(logic.Pick(schemas[s], step.Schema.Names()), step.Schema) {
			return nil, fault.Blame(step, errors.New(`its types are not known in an incremental job; give the merge phase its "of"`))
		}
	}
	return schemas, nil
}

// placeless returns an input with the columns of a source.
func placeless(step plan.Step) graph.Input {
	if input, ok := step.Op.(graph.Input); ok { // Expressions that no output needs may name the columns that a contribution omits.
		return graph.Input{Schema: input.Schema, MaxBadRows: input.MaxBadRows}
	}
	return graph.Input{Schema: step.Dataset.Schema}
}

func parents(step plan.Step, ids []string) (from []string) {
	for _, p := range step.From {
		from = append(from, ids[p])
	}
	return from
}

// addOutput adds all that computes an output which is not upserted.
func (d *draft) addOutput(t *target) {
	rows := d.addSteps(t)
	if t.request.Keep && t.hasTableExpectations() {
		source, _ := d.night.places.Source(t.op.URI) // It has been checked.
		d.writeOutput(t, rows, d.read(t.step, "stored rows", source, t.storedStep()))
	} else {
		d.writeOutput(t, rows, "")
	}
}

// writeOutput gives an output its rows. What it expects of all of them must hold together with those that it keeps, unless kept is "".
func (d *draft) writeOutput(t *target, rows, kept string) {
	op := t.op
	if kept != "" {
		columns := logic.Pick(t.step.Dataset.Schema, op.Expect.Unique)
		items := references(columns.Names())
		if len(columns) == 0 {
			columns, items = graph.Schema{{Name: "one", Type: graph.Int64()}}, []string{"1 AS one"}
		}
		all := d.add(t.step, "kept and new rows", graph.Union{}, kept, rows)
		all = d.add(t.step, "expected columns", graph.Select{Columns: items}, all)
		d.check(t.step, "all its rows", graph.Expect{Unique: op.Expect.Unique, Rows: op.Expect.Rows}, columns, all)
		op.Expect = &graph.Expect{Checks: op.Expect.Checks}
	}
	d.write(t.step, "", writing{output: d.night.outputs.ByStep[t.s], op: op, dataset: t.step.Dataset}, rows)
}

// check adds an output that only expects something.
func (d *draft) check(step plan.Step, role string, expect graph.Expect, columns graph.Schema, from string) string {
	return d.write(step, role, writing{output: discard{}, op: graph.Output{Expect: &expect}, dataset: &plan.Dataset{Schema: columns}}, from)
}

func references(names []string) (items []string) {
	for _, name := range names {
		items = append(items, expr.Quote(name))
	}
	return items
}

// nullAs returns the item of a select that gives a column NULL.
func nullAs(c graph.Column) string {
	return fmt.Sprintf("CAST(NULL AS %s) AS %s", c.Type, expr.Quote(c.Name))
}

// addSteps returns the node that gives what an output is to get.
func (d *draft) addSteps(t *target) string {
	steps := d.night.Job.Steps
	ids := make([]string, len(steps))
	onlyNew := make([]bool, len(steps)) // the step gives only what the new rows add to it
	for _, s := range t.upstream {
		step, from := steps[s], parents(steps[s], ids)
		onlyNew[s] = slices.ContainsFunc(step.From, func(p int) bool { return onlyNew[p] })
		saved := slices.Index(t.how.Saved, step.ID)
		switch {
		case step.IsSource():
			ids[s] = d.addSource(s, t.fresh[step.ID])
			onlyNew[s] = t.fresh[step.ID] != nil && t.last != nil
		case step.IsSink(): // Another output may have taken other files than this one.
			ids[s] = from[0]
		case saved >= 0 && t.remembers():
			ids[s], onlyNew[s] = d.addSaved(t, s, stateTable(saved), from[0]), false
		default:
			_, looksUp := step.Op.(graph.Join)
			for k, p := range step.From {
				if onlyNew[s] && !onlyNew[p] && !looksUp { // The first build has had its rows.
					from[k] = d.addEmpty(p)
				}
			}
			ids[s] = d.copyStep(s, step.Op, from...)
		}
	}
	return ids[t.s]
}

// once returns the node that add makes, unless one with the same key is there.
func (d *draft) once(add func() string, key ...any) string {
	text := fmt.Sprintf("%#v", key)
	if d.shared[text] == "" {
		d.shared[text] = add()
	}
	return d.shared[text]
}

// addSource reads an increment of a source or, if that is nil, all of it.
func (d *draft) addSource(s int, inc *connect.Increment) string {
	job := d.night.Job
	step := job.Steps[s]
	return d.once(func() string {
		r := reading{step: step, declared: true}
		node := graph.Node{Op: placeless(step)}
		switch {
		case inc == nil:
			r.source, _ = d.night.places.Source(logic.URI(step.Op)) // It has been checked.
			node.Estimate = step.Estimate
		case inc.Source == nil:
			r.source = heldRows{}
		default:
			r.source = inc.Source
		}
		for _, stage := range job.Stages {
			r.checkKey = r.checkKey || slices.ContainsFunc(stage.Tasks, func(t partition.Task) bool { return t.Step == s && t.CheckKey })
		}
		id := d.addNode(step, "", node)
		declared := step.Dataset.Source
		if !r.checkKey { // Were the key false, resting on it would add a failure.
			declared.Key, declared.Partitioner = nil, ""
		}
		d.sources[id], d.spec.Sources[id] = r, declared
		d.keepCheckpoint(s, id)
		return id
	}, s, fmt.Sprintf("%p", inc))
}

func (d *draft) addEmpty(s int) string {
	step := d.night.Job.Steps[s]
	return d.read(step, "no rows", heldRows{}, heldStep(d.night.schemas[s]))
}

// copyStep adds a step's operator, or a phase of it, with what the user has forced of it.
func (d *draft) copyStep(s int, op graph.Op, from ...string) string {
	return d.once(func() string {
		id := d.add(d.night.Job.Steps[s], "", op, from...)
		for _, p := range d.night.Job.Placements {
			forced := p.Step == s && p.Reason == logic.ForcedReason
			if forced && p.Strategy != partition.Local { // The planner finds that where it still holds.
				d.spec.Strategies[id] = p.Strategy
			}
		}
		d.keepCheckpoint(s, id)
		return id
	}, s, op.Name(), phaseOf(op), from)
}

func phaseOf(op graph.Op) graph.Phase {
	aggregate, _ := op.(graph.Aggregate)
	return aggregate.Phase
}

func (d *draft) keepCheckpoint(s int, id string) {
	for _, c := range d.night.Job.Checkpoints {
		if c.Step == s && c.Storage != checkpoint.Auto {
			d.spec.Checkpoints[id] = c.Storage
		}
	}
	if d.night.Job.Steps[s].Pinned && d.spec.Checkpoints[id] == "" {
		d.spec.Checkpoints[id] = checkpoint.Auto
	}
}

func stateTable(i int) string { return "state-" + strconv.Itoa(i) }

// addSaved returns a node with all the rows of a step whose state is saved in a table, given what is new to its parent.
func (d *draft) addSaved(t *target, s int, table, parent string) string {
	step := d.night.Job.Steps[s]
	withSaved := func(rows string, schema graph.Schema) string {
		return d.add(step, "old and new states", graph.Union{}, d.readTable(t, *t.last, table, schema), rows)
	}
	aggregate, isAggregate := step.Op.(graph.Aggregate)
	if !isAggregate { // The first rows of all are among the first of the old and the new.
		if t.last != nil {
			parent = withSaved(parent, d.night.schemas[s])
		}
		first := d.copyStep(s, step.Op, parent)
		d.writeTable(t, table, d.night.schemas[s], first)
		return first
	}
	phases := newPhases(aggregate, d.night.schemas[step.From[0]], d.night.schemas[s], step.Schema)
	states := d.copyStep(s, phases.partial, parent)
	d.parts[states] = part{step: step}
	if t.last != nil {
		states = d.add(step, "combine", phases.combine, withSaved(states, phases.states))
	}
	d.writeTable(t, table, phases.states, states)
	return d.once(func() string {
		results := d.add(step, "results", phases.results, d.add(step, "merge", phases.merge, states))
		d.parts[results] = part{step: step, gives: true}
		return results
	}, s, "results", states)
}

// phases are an aggregate, cut so that its states can be saved in between.
type phases struct {
	partial, combine, merge graph.Aggregate
	results                 graph.Select
	states                  graph.Schema
}

// newPhases takes the columns that an aggregate reads, declares and must give. Like a full build, it leaves the others uncomputed.
func newPhases(op graph.Aggregate, reads, declares, needed graph.Schema) (p phases) {
	keys := len(declares) - len(op.Columns)
	p.states = slices.Clone(declares[:keys])
	p.results.Columns = references(p.states.Names())
	var calls []string
	for i, c := range declares[keys:] {
		if needed.Index(c.Name) < 0 {
			p.results.Columns = append(p.results.Columns, nullAs(c))
			continue
		}
		calls = append(calls, op.Columns[i])
		p.states = append(p.states, graph.Column{Name: c.Name, Type: graph.String()})
		p.results.Columns = append(p.results.Columns, expr.Quote(c.Name))
	}
	if len(p.states) == 0 { // Only its one row is needed.
		calls, p.states = []string{"count(*) AS n"}, graph.Schema{{Name: "n", Type: graph.String()}}
	}
	p.partial = graph.Aggregate{By: op.By, Columns: calls, Window: op.Window, Phase: graph.Partial}
	p.combine = graph.Aggregate{By: declares[:keys].Names(), Columns: calls, Phase: graph.Combine}
	p.merge = graph.Aggregate{By: op.By, Columns: calls, Window: op.Window, Phase: graph.Merge, Of: reads}
	return p
}
