package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
)

// job gathers what each pass made of the j'th job.
func (c *compiler) job(j int) Job {
	cut, layout := c.jobs[j], c.cut.Layouts[j]
	job := Job{
		Version: formatVersion, Name: cut.Name, Pipeline: c.Name, Mode: c.Mode, Color: cut.Color,
		Outputs: cut.Outputs, After: cut.After, Profile: c.choices[j].Profile, ProfileReason: c.choices[j].Reason,
		Params: c.Params, Label: c.labels.Job(j), Derivation: c.labels.Derivation(j), NoRewrite: c.NoRewrite,
		Steps:       make([]Step, len(cut.Steps)),
		Checkpoints: c.shared.Checkpoints[j], Placements: layout.Placements, Stages: layout.Stages,
	}
	c.meter.At(cut.Outputs[0])
	ops := make([]logic.Operator, len(cut.Steps))
	for s, step := range cut.Steps {
		n := c.g.Node(step.Node)
		ops[s] = logic.Of(c.g, step.Node)
		job.Steps[s] = Step{
			ID: n.ID, Op: n.Op, From: step.From, Schema: layout.Steps[s].Schema, Fingerprint: c.g.Fingerprint(step.Node),
			Static: layout.Steps[s].Static, Volatile: c.g.Volatile(step.Node), Dataset: c.dataset(n, step, layout.Steps[s].OrderedBy),
			Pinned: c.pins(n.ID), Estimate: n.Estimate,
		}
		job.Steps[s].addMeta(n)
		for _, twin := range step.Merged {
			job.Steps[s].Merged = append(job.Steps[s].Merged, c.g.Node(twin).ID)
			job.Steps[s].Pinned = job.Steps[s].Pinned || c.pins(c.g.Node(twin).ID)
			job.Steps[s].addMeta(c.g.Node(twin))
		}
		if d := job.Steps[s].Dataset; d != nil && d.ColumnLabels != nil {
			job.Features = append(job.Features, logic.ColumnLabelsFeature)
		}
		if !step.Stored && c.increments[step.Node].takesNewRows() {
			job.Features = append(job.Features, operator.IncrementalFeature)
		}
		if !step.Stored {
			job.Functions = append(job.Functions, c.g.Calls(step.Node)...)
			job.Features = append(job.Features, logic.Features(c.g, step.Node)...)
		}
	}
	slices.SortFunc(job.Functions, func(a, b graph.Function) int { return cmp.Compare(a.Name, b.Name) })
	job.Functions = slices.CompactFunc(job.Functions, func(a, b graph.Function) bool { return a.Name == b.Name })
	if job.Profile.Disk > 0 {
		job.Features = append(job.Features, logic.DiskFeature)
	}
	slices.Sort(job.Features)
	job.Features = slices.Compact(job.Features)
	if c.Mode == graph.Stream {
		job.State = listState(job, ops, c.labels, c.meter)
		c.warnUnbuffered(job, ops)
	}
	return job
}

// pins reports whether the user has asked for a node's rows to be kept.
func (c *compiler) pins(id string) bool {
	storage := c.Checkpoints[id]
	return storage != "" && storage != checkpoint.Never
}

func (s *Step) addMeta(n graph.Node) {
	if n.Meta == nil {
		return
	}
	if s.Meta == nil {
		s.Meta = map[string]json.RawMessage{}
	}
	s.Meta[n.ID] = compact(n.Meta)
}

// compact returns JSON that has been checked without its spaces, as it is read back from a plan.
func compact(meta json.RawMessage) json.RawMessage {
	var text bytes.Buffer
	if json.Compact(&text, meta) != nil {
		return nil
	}
	return text.Bytes()
}

type datasetKey struct {
	node   int
	stored bool
}

// dataset describes what a step reads or writes. The jobs that read one share its description.
func (c *compiler) dataset(n graph.Node, step grouping.Step, orderedBy string) *Dataset {
	if !logic.IsDataset(n.Op) {
		return nil
	}
	key := datasetKey{step.Node, step.Stored}
	if c.datasets[key] == nil {
		d := &Dataset{
			Stored: step.Stored, Schema: logic.Stored(n.Op, c.g.Schema(step.Node)), Source: own(c.Sources[n.ID]),
			OrderedBy: orderedBy, Contribution: c.contributionID(step.Node),
		}
		if outcome, isOutput := c.labels.Output(n.ID); isOutput {
			d.Label = outcome.Label
		} else {
			d.Label, d.ColumnLabels = c.labels.Declared(n.ID), c.labels.Columns(n.ID)
		}
		c.datasets[key] = d
		if step.Stored { // The job that writes it has come before.
			c.datasets[datasetKey{step.Node, false}].ReadBack = true
		} else {
			d.Incremental = c.increments[step.Node]
		}
	}
	return c.datasets[key]
}

// own returns a copy of s that shares nothing with the caller's.
func own(s partition.Source) partition.Source {
	s.Key = append([]string(nil), s.Key...)
	if s.Rewindable != nil {
		s.Rewindable = new(*s.Rewindable)
	}
	if s.Take != nil {
		s.Take = new(*s.Take)
	}
	return s
}

// outputs adds a job's outputs to the plan, which has those of the jobs before it.
func (c *compiler) outputs(p *Plan, job Job) {
	var limits [][]string // by step
	for _, step := range job.Steps {
		var limit []string
		if c.Mode == graph.Stream {
			if step.IsSource() && step.Dataset.Source.ReadOnce() {
				limit = append(limit, step.ID)
			}
			limit = append(limit, p.Outputs[step.ID].Guarantee.LimitedBy...)
			for _, parent := range step.From {
				if !c.meter.Add(meter.Work, len(limits[parent])*meter.Insert) {
					return
				}
				limit = append(limit, limits[parent]...)
			}
			slices.Sort(limit)
			limit = slices.Compact(limit)
			limits = append(limits, limit)
			c.meter.Add(meter.Bytes, meter.Names(limit))
		}
		if !step.IsSink() {
			continue
		}
		o, _ := c.labels.Output(step.ID)
		out := Output{
			Job: job.Name, URI: logic.URI(step.Op), Schema: step.Dataset.Schema, Fingerprint: step.Fingerprint,
			Seal: o.Seal, Label: o.Label, Inherited: o.Inherited, Removals: o.Removals,
		}
		if c.Mode == graph.Stream {
			out.Guarantee = guarantee(limit)
		}
		p.Outputs[step.ID] = out
	}
}

func guarantee(limits []string) Guarantee {
	if len(limits) == 0 {
		return Guarantee{ExactlyOnce: true, Reason: "its sources can be rewound, and its rows are committed with each snapshot"}
	}
	return Guarantee{LimitedBy: limits, Reason: fmt.Sprintf(
		"%s cannot be rewound, so a crash loses the rows read since the last snapshot; none is repeated", phrase.Names(limits))}
}

func (c *compiler) repeats() []Repeat {
	if len(c.shared.Repeats) == 0 {
		return nil
	}
	names := func(jobs []int) []string {
		if len(jobs) == 0 {
			return nil
		}
		list := make([]string, len(jobs))
		for i, j := range jobs {
			list[i] = c.jobs[j].Name
		}
		return list
	}
	repeats := make([]Repeat, len(c.shared.Repeats))
	for i, r := range c.shared.Repeats {
		repeats[i] = Repeat{Nodes: r.Nodes, Jobs: names(r.Jobs), Between: names(r.Between)}
		if c.hasLabels() {
			c.meter.At(r.Nodes[0])
			repeats[i].Spreads = c.spreads(slices.Concat(r.Jobs, r.Between))
			c.meter.Add(meter.Bytes, cost.Label(repeats[i].Spreads).Bytes())
		}
	}
	return repeats
}

// spreads returns what some of the jobs carry and others do not.
func (c *compiler) spreads(jobs []int) markings.Label {
	var all, gained markings.Label
	for _, j := range jobs {
		if !affordLabels(c.meter, all, c.labels.Job(j)) {
			return all
		}
		if !all.Covers(c.labels.Job(j)) {
			all = markings.Combine(all, c.labels.Job(j))
		}
	}
	for _, j := range jobs {
		if !affordLabels(c.meter, all, all) {
			return all
		}
		if missing := all.Beyond(c.labels.Job(j)); !gained.Covers(missing) {
			gained = markings.Combine(gained, missing)
		}
	}
	return gained
}
