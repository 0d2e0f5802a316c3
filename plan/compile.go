package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/profiles"
)

// Spec is a pipeline and its settings. Only Graph is required. Maps that concern
// nodes are by their IDs.
type Spec struct {
	Name  string
	Mode  graph.Mode
	Graph *graph.Graph
	// Params gives each of the graph's parameters its value, as text.
	Params map[string]string
	// Groups lists each group's outputs, by the group's name. A group is one job.
	Groups      map[string][]string
	Profiles    profiles.Settings
	Checkpoints map[string]checkpoint.Storage
	Sources     map[string]partition.Source
	Strategies  map[string]partition.Strategy
	Markings    markings.Policy
	// NoRewrite has batch jobs run exactly as they are declared. In a document it is "rewrite": false.
	NoRewrite bool
	// Limits bound whatever compiles the spec. They are the host's to set, and are never part of a document.
	Limits graph.Limits
}

// Compile plans a pipeline. Its error holds a [graph.Diagnostic] for each fault.
func Compile(spec Spec) (*Plan, error) { return CompileContext(context.Background(), spec) }

// CompileContext is [Compile], and returns the context's error if ctx ends first.
func CompileContext(ctx context.Context, spec Spec) (*Plan, error) {
	c, err := runPasses(ctx, spec)
	if err != nil {
		return nil, err
	}
	return c.assemble()
}

func newMeter(ctx context.Context, limits graph.Limits) *meter.Meter {
	return graph.Operators().NewMeter(ctx, meter.Limits(limits))
}

func runPasses(ctx context.Context, spec Spec) (*compiler, error) {
	c, err := group(ctx, spec)
	if c == nil {
		return nil, err
	}
	if !c.affordProfiles() || c.meter.Stopped() {
		return nil, c.meter.Err()
	}
	// A pass that is given no jobs still checks its settings, so one fault hides few others.
	c.note(err)
	c.choices, err = profiles.Assign(c.jobs, spec.Profiles)
	c.note(err)
	c.labels, err = markings.Propagate(c.g, c.jobs, spec.Markings)
	c.note(err)
	if c.meter.Stopped() {
		return nil, c.meter.Err()
	}
	c.shared, err = checkpoint.Find(c.g, c.jobs, checkpoint.Settings{Storage: spec.Checkpoints, Variants: spec.variants(), ReadOnce: spec.readOnce()})
	c.note(err)
	if err == nil {
		c.jobs = c.shared.Jobs
	}
	c.limitPatterns()
	parallelism := slices.Repeat([]int{2}, len(c.jobs))
	for j, choice := range c.choices {
		parallelism[j] = choice.Profile.Parallelism
	}
	c.cut, err = partition.Cut(c.g, c.jobs, parallelism, partition.Settings{Mode: spec.Mode, Sources: spec.Sources, Strategies: spec.Strategies})
	c.note(err)
	if err == nil {
		c.checkSenders()
		c.checkOmitted()
	}
	if c.faults.Err() == nil && !c.meter.Stopped() {
		c.planIncrements()
		c.warnRepeatedAppends()
	}
	if c.meter.Stopped() { // The other faults may then be false.
		return nil, c.meter.Err()
	}
	if _, err := newCodec().Append(nil, spec.settings()); err != nil && c.faults.Err() == nil {
		c.faults.Errorf("bad-setting", nil, "use UTF-8 text", "a setting cannot be stored: %v", err)
	}
	if err := c.faults.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

// Labels runs only the passes that decide who may read each output, to ask
// [markings.Result.Why] and [markings.Result.Reach]. It ignores the ceilings, so it
// can explain a pipeline that they refuse.
func Labels(spec Spec) (*markings.Result, error) {
	c, err := group(context.Background(), spec)
	if err != nil {
		return nil, err
	}
	spec.Markings.Ceilings = nil
	return markings.Propagate(c.g, c.jobs, spec.Markings)
}

type compiler struct {
	Spec
	g       *graph.Graph // bound
	jobs    []grouping.Job
	choices []profiles.Choice
	labels  *markings.Result
	shared  *checkpoint.Result
	cut     *partition.Result
	faults  diag.List
	meter   *meter.Meter // the one that g carries to the passes

	increments map[int]*Incremental // by an output's node
	datasets   map[datasetKey]*Dataset
}

// group binds the graph and cuts it into jobs. It returns no compiler if there is no graph to go on with.
func group(ctx context.Context, spec Spec) (c *compiler, err error) {
	c = &compiler{Spec: spec}
	if spec.Graph == nil {
		c.faults.Errorf("bad-setting", nil, "build one with graph.Builder, and check its error", "the spec has no graph")
		return nil, c.faults.Err()
	}
	c.g, err = graph.Operators().Bind(spec.Graph, spec.Params, newMeter(ctx, spec.Limits))
	if err != nil {
		return nil, err
	}
	c.meter = cost.Meter(c.g)
	c.Mode = cmp.Or(spec.Mode, graph.Batch)
	c.jobs, err = grouping.Cut(c.g, grouping.Settings{Mode: spec.Mode, Groups: spec.Groups, ReadOnce: spec.readOnce()})
	return c, err
}

func (c *compiler) note(err error) {
	for _, d := range graph.Diagnostics(err) {
		c.faults.Add(d)
	}
}

func (s Spec) readOnce() (ids []string) {
	for _, id := range diag.Keys(s.Sources) {
		if s.Sources[id].ReadOnce() {
			ids = append(ids, id)
		}
	}
	return ids
}

// variants describes the settings that keep nodes with one fingerprint from being merged.
func (s Spec) variants() map[string]string {
	variants := map[string]string{}
	for id, source := range s.Sources {
		text, _ := json.Marshal(source) // It holds only numbers and text.
		variants[id] = string(text)
	}
	for id, strategy := range s.Strategies {
		variants[id] += string(strategy)
	}
	return variants
}

func (c *compiler) assemble() (*Plan, error) {
	c.Params = maps.Clone(c.Params)
	if len(c.Params) == 0 {
		c.Params = nil
	}
	p := &Plan{
		Version: formatVersion, Name: c.Name, Mode: c.Mode, Params: c.Params,
		Jobs: make([]Job, len(c.jobs)), Outputs: make(map[string]Output, len(c.jobs)),
	}
	c.datasets = make(map[datasetKey]*Dataset, 2*len(c.jobs))
	for j := range c.jobs {
		p.Jobs[j] = c.job(j)
		c.countJob(p.Jobs[j])
		c.outputs(p, p.Jobs[j])
		if c.meter.Stopped() {
			return nil, c.meter.Err()
		}
	}
	p.Repeats = c.repeats()
	if c.meter.Stopped() {
		return nil, c.meter.Err()
	}
	p.Diagnostics = slices.Concat(c.g.Warnings(), c.labels.Warnings(), c.shared.Warnings, c.cut.Warnings, c.faults.All())
	order := func(a, b graph.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), slices.Compare(a.Nodes, b.Nodes), cmp.Compare(a.Message, b.Message))
	}
	slices.SortFunc(p.Diagnostics, order)
	p.Diagnostics = slices.CompactFunc(p.Diagnostics, func(a, b graph.Diagnostic) bool { return order(a, b) == 0 })
	return p, nil
}
