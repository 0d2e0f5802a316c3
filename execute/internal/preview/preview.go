// Package preview makes the batch job that computes one node of a pipeline, for a person to look at.
package preview

import (
	"context"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

// Job returns one whose last step is an output with no place, which gets at least so many of the node's
// rows, if it has them. Its Label is that of those rows. Its error holds a [graph.Diagnostic] for each fault.
func Job(ctx context.Context, spec plan.Spec, id string, rows int) (plan.Job, error) {
	v, err := newView(spec, id)
	if err != nil {
		return plan.Job{}, err
	}
	labels, err := v.labels(ctx)
	if err != nil {
		return plan.Job{}, err
	}
	job, err := v.plan(ctx, rows)
	if err != nil {
		return plan.Job{}, err
	}
	v.label(&job, labels)
	return job, nil
}

// view is a node that is to be previewed.
type view struct {
	plan.Spec
	node int
	// last is what the preview's own output reads: the node, or if that is an output, its parent.
	last int
	sink string // a name that no node and no group has
}

func newView(spec plan.Spec, id string) (*view, error) {
	var faults diag.List
	if !faults.Given(spec.Graph) {
		return nil, faults.Err()
	}
	g := spec.Graph
	node, ok := faults.In().Node(g, id, "the preview")
	if ok && g.Schema(node) == nil {
		faults.Errorf("unknown-column", []string{id}, "give a schema to the input or custom step upstream",
			"the columns of %q are not known", id)
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}
	v := &view{Spec: spec, node: node, last: node}
	if logic.IsOutput(g.Node(node).Op) {
		v.last = g.Parents(node)[0]
	}
	taken := unique.Names{}
	for name := range spec.Groups {
		taken[name] = 1
	}
	for i := range g.Len() {
		taken[g.Node(i).ID] = 1
	}
	v.sink = taken.Fresh("preview")
	return v, nil
}

// labels returns those of the whole pipeline with the preview's output added, and with no removal.
func (v *view) labels(ctx context.Context) (_ *markings.Result, err error) {
	b := logic.Declarations(v.Graph)
	for i := range v.Graph.Len() {
		b.AddNode(v.Graph.Node(i))
	}
	b.Add(v.sink, graph.Output{}, v.Graph.Node(v.last).ID)
	whole := v.Spec
	whole.Graph, err = b.BuildContext(ctx, v.Limits)
	if err != nil {
		return nil, err
	}
	whole.Markings.Removals = nil
	whole.Groups = map[string][]string{v.sink: {v.sink}}
	maps.Copy(whole.Groups, v.Groups)
	whole.Sources = map[string]partition.Source{}
	for id, source := range v.Sources {
		source.Rewindable = nil // The preview would be a second reader, which is refused in plainer words later.
		whole.Sources[id] = source
	}
	return plan.Labels(whole)
}

// isStored reports whether a node is an output whose rows cannot be computed again, and so are read from where they are.
func (v *view) isStored(i int) bool {
	op, isOutput := v.Graph.Node(i).Op.(graph.Output)
	return isOutput && v.Mode != graph.Stream && logic.KeepsRows(op)
}

// plan compiles what the node is computed from, with no labels.
func (v *view) plan(ctx context.Context, rows int) (plan.Job, error) {
	var faults diag.List
	b := logic.Declarations(v.Graph)
	spec := plan.Spec{Name: v.Name, Params: v.Params, NoRewrite: v.NoRewrite, Limits: v.Limits, Sources: map[string]partition.Source{}}
	stateful := false
	for _, i := range dag.Upstream(v.last, v.parents) {
		n := v.Graph.Node(i)
		if source, declared := v.Sources[n.ID]; declared && len(v.parents(i)) == 0 {
			spec.Sources[n.ID] = source
		}
		if spec.Sources[n.ID].ReadOnce() {
			faults.Errorf("read-twice", []string{n.ID}, "store it in an output, and preview a pipeline that reads that",
				"%q cannot be rewound, so a preview would take rows from its reader", n.ID)
		}
		stateful = stateful || logic.Of(v.Graph, i).Stateful()
		b.AddNode(v.computing(i, rows))
	}
	if err := faults.Err(); err != nil {
		return plan.Job{}, err
	}
	b.Add(v.sink, graph.Output{}, v.Graph.Node(v.last).ID)
	var err error
	spec.Graph, err = b.BuildContext(ctx, v.Limits)
	if err != nil {
		return plan.Job{}, err
	}
	spec.Profiles, err = v.profile(stateful)
	if err != nil {
		return plan.Job{}, err
	}
	p, err := plan.CompileContext(ctx, spec)
	if err != nil {
		return plan.Job{}, err
	}
	return p.Jobs[0], nil
}

func (v *view) parents(i int) []int {
	if v.isStored(i) {
		return nil
	}
	return v.Graph.Parents(i)
}

// computing returns a node as the preview has it. Its only output is its own.
func (v *view) computing(i, rows int) graph.Node {
	n := v.Graph.Node(i)
	switch op := n.Op.(type) {
	case graph.Input:
		op.Incremental = false
		if uri.Scheme(op.URI) != "" && op.Options["start"] == "latest" { // Nothing would be there yet.
			op.Options = maps.Clone(op.Options)
			delete(op.Options, "start")
		}
		n.Op = op
	case graph.Output:
		n.Op = graph.Select{Columns: []string{"*"}}
		if v.isStored(i) {
			n.Op, n.From = graph.Input{URI: op.URI, Options: op.Options, Schema: v.Graph.Schema(i)}, nil
		}
	case graph.Sort:
		if i == v.last && len(op.Per) == 0 && (op.Limit == 0 || op.Limit > rows) {
			op.Limit = rows
		}
		n.Op = op
	}
	return n
}

// profile returns the pipeline's default. Unless a step needs all rows it has one shard, so that the rows are the first, in order.
func (v *view) profile(stateful bool) (profiles.Settings, error) {
	choices, err := profiles.Assign(make([]grouping.Job, 1), profiles.Settings{Default: v.Profiles.Default, Define: v.Profiles.Define})
	if err != nil {
		return profiles.Settings{}, err
	}
	profile := choices[0].Profile
	if !stateful {
		profile.Parallelism = 1
	}
	return profiles.Settings{Default: profile.Name, Define: map[string]profiles.Profile{profile.Name: profile}}, nil
}

// label gives the job and its sources the labels that they have in the whole pipeline, and makes a stored output one again.
func (v *view) label(job *plan.Job, labels *markings.Result) {
	own, _ := labels.Output(v.sink)
	shown, _ := labels.Output(v.Graph.Node(v.node).ID)
	job.Label = markings.Combine(own.Label, shown.Label)
	job.Steps = slices.Clone(job.Steps)
	for s, step := range job.Steps {
		if !step.IsSource() {
			continue
		}
		d := *step.Dataset
		d.Label, d.ColumnLabels = labels.Declared(step.ID), labels.Columns(step.ID)
		if stored, isOutput := labels.Output(step.ID); isOutput {
			read := step.Op.(graph.Input)
			i, _ := v.Graph.Index(step.ID)
			written := v.Graph.Node(i).Op.(graph.Output)
			written.URI, written.Expect, written.DeleteWhere = read.URI, nil, "" // Those may have parameters.
			job.Steps[s].Op, d.Stored, d.Label = written, true, stored.Label
		}
		job.Steps[s].Dataset = &d
	}
}
