package nightly

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Pass is an ordinary batch job, with what it reads and writes.
type Pass struct {
	Running rewrite.Result
	Open    func(ctx context.Context, step plan.Step, req connect.ReadRequest) (connect.Input, error)
	// Outputs are by ID.
	Outputs map[string]connect.Output
}

// Runner runs a pass into its outputs, and checks what they expect. It prepares none of them.
type Runner func(ctx context.Context, p Pass) (execute.Result, error)

// draft is a pass that is being written. Its nodes have no places until the planner has laid it out.
type draft struct {
	night   *Night
	builder graph.Builder
	spec    plan.Spec
	ids     unique.Names
	used    map[string]bool   // declared IDs that a node has
	shared  map[string]string // the IDs of nodes that any output may use, by what they compute

	// These are by a node's ID.
	sources map[string]reading
	sinks   map[string]writing
	parts   map[string]part
	tables  []*tableWriter
}

// reading is what a node reads.
type reading struct {
	source connect.Source
	// step describes it to the source. Declared means that it is one of the job's own.
	step     plan.Step
	declared bool
	checkKey bool
}

// writing is what a node writes to.
type writing struct {
	output  connect.Output
	op      graph.Output
	dataset *plan.Dataset
}

// part is the share that a node has in a declared step.
type part struct {
	step plan.Step
	// gives means that its rows count as the step's.
	gives bool
}

func (n *Night) newDraft() *draft {
	d := &draft{
		night: n, ids: unique.Names{}, used: map[string]bool{}, shared: map[string]string{},
		sources: map[string]reading{}, sinks: map[string]writing{}, parts: map[string]part{},
	}
	const profile, most = "job", math.MaxInt / 4
	shards := profiles.Profile{Parallelism: n.Job.Profile.Parallelism}
	d.spec = plan.Spec{
		Profiles: profiles.Settings{Default: profile, Define: map[string]profiles.Profile{profile: shards}},
		Sources:  map[string]partition.Source{}, Strategies: map[string]partition.Strategy{}, Checkpoints: map[string]checkpoint.Storage{},
		NoRewrite: n.Job.NoRewrite,
		Limits:    graph.Limits{Steps: most, Bytes: most, Terms: most, PatternSize: most, Work: most}, // The job has passed the host's.
	}
	for _, f := range n.Job.Functions {
		d.builder.Function(f)
	}
	for _, step := range n.Job.Steps {
		d.ids[step.ID] = 1
	}
	return d
}

// add adds a node that does some of a step's work. Errors name it by the step and its role. The first with no role has the step's own ID.
func (d *draft) add(step plan.Step, role string, op graph.Op, from ...string) string {
	return d.addNode(step, role, graph.Node{Op: op, From: from})
}

func (d *draft) addNode(step plan.Step, role string, node graph.Node) string {
	switch {
	case role != "":
		node.ID = d.ids.Fresh(fmt.Sprintf("%s (%s)", step.ID, role))
	case d.used[step.ID]:
		node.ID = d.ids.Fresh(step.ID)
	default:
		node.ID, d.used[step.ID] = step.ID, true
	}
	d.parts[node.ID] = part{step: step, gives: role == ""}
	return d.builder.AddNode(node)
}

// read adds a source of the pass's own, which does some of a step's work.
func (d *draft) read(step plan.Step, role string, source connect.Source, as plan.Step) string {
	id := d.add(step, role, graph.Input{Schema: as.Dataset.Schema})
	d.sources[id] = reading{source: source, step: as}
	return id
}

func (d *draft) write(step plan.Step, role string, to writing, from string) string {
	id := d.add(step, role, graph.Output{Expect: to.op.Expect, Contribution: to.op.Contribution}, from)
	d.sinks[id] = to
	if to.dataset.Source.Partitions > 0 {
		d.spec.Sources[id] = to.dataset.Source
	}
	return id
}

// plan has the planner prune and place the nodes, and then gives them their places.
func (d *draft) plan(ctx context.Context) (job plan.Job, err error) {
	if d.spec.Graph, err = d.builder.BuildContext(ctx, d.spec.Limits); err != nil {
		return job, err
	}
	const name = "pass"
	d.spec.Groups = map[string][]string{}
	for id := range d.sinks {
		d.spec.Groups[name] = append(d.spec.Groups[name], id)
	}
	p, err := plan.CompileContext(ctx, d.spec)
	if err != nil {
		return job, err
	}
	job = p.Jobs[0]
	job.Name, job.Profile, job.Label = d.night.Job.Name, d.night.Job.Profile, d.night.label
	for s := range job.Steps {
		step := &job.Steps[s]
		if r, reads := d.sources[step.ID]; reads {
			step.Op, step.Dataset = r.step.Op, r.step.Dataset
		} else if w, writes := d.sinks[step.ID]; writes {
			step.Op, step.Dataset = w.op, w.dataset
		}
	}
	for _, stage := range job.Stages {
		for t, task := range stage.Tasks {
			stage.Tasks[t].CheckKey = d.sources[task.Node].checkKey
		}
	}
	return job, nil
}

// run computes the pass, and stores the tables that it saves.
func (d *draft) run(ctx context.Context, run Runner) error {
	job, err := d.plan(ctx)
	if err != nil {
		return fmt.Errorf("planning the night's work: %w", err)
	}
	for _, table := range d.tables {
		if err := table.open(ctx, job.Profile.Parallelism); err != nil {
			return err
		}
	}
	p := Pass{Open: d.open, Outputs: map[string]connect.Output{}}
	for id, w := range d.sinks {
		p.Outputs[id] = w.output
	}
	p.Running = connections.Rewrite(ctx, job, func(step plan.Step) connect.Source { return d.sources[step.ID].source })
	result, err := run(ctx, p)
	d.count(result)
	for i := 0; err == nil && i < len(d.tables); i++ {
		err = d.tables[i].finish(ctx)
	}
	return err
}

func (d *draft) open(ctx context.Context, step plan.Step, req connect.ReadRequest) (connect.Input, error) {
	r, known := d.sources[step.ID]
	switch {
	case !known:
		return nil, errors.New("it has no source, which is a fault in pipeplan")
	case r.declared:
		return d.night.outputs.OpenIn(ctx, r.source, r.step, req)
	}
	return r.source.Open(ctx, connections.ReadRequest(r.step, req))
}

func (d *draft) close() {
	for _, table := range d.tables {
		table.close()
	}
}

// count adds the result of the pass to that of the job.
func (d *draft) count(pass execute.Result) {
	all := &d.night.result
	tally(&all.Rows, pass.Rows, d.parts, true)
	tally(&all.SetAside, pass.SetAside, d.parts, true)
	tally(&all.Crossed, pass.Crossed, d.parts, false)
	tally(&all.Seconds, pass.Seconds, d.parts, false)
	all.PeakBytes = max(all.PeakBytes, pass.PeakBytes)
	all.SpilledBytes += pass.SpilledBytes
	all.Rewrites = append(all.Rewrites, pass.Rewrites...)
	all.Notes = append(all.Notes, pass.Notes...)
}

// tally adds the counts of nodes to those of the steps that they have a part in: only of those that give their rows, or of all.
func tally[N int64 | float64](sums *map[string]N, counts map[string]N, parts map[string]part, onlyGiven bool) {
	for id, count := range counts {
		p, known := parts[id]
		if !known || onlyGiven && !p.gives {
			continue
		}
		if *sums == nil {
			*sums = map[string]N{}
		}
		for _, declared := range slices.Concat([]string{p.step.ID}, p.step.Merged) {
			(*sums)[declared] += count
		}
	}
}
