package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"unicode/utf8"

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
	Groups map[string][]string
	// Colors chooses some groups' colours for pictures, as "#rrggbb".
	Colors      map[string]string
	Profiles    profiles.Settings
	Checkpoints map[string]checkpoint.Storage
	Sources     map[string]partition.Source
	Strategies  map[string]partition.Strategy
	Markings    markings.Policy
	// NoRewrite has batch jobs run exactly as they are declared. In a document it is "rewrite": false.
	NoRewrite bool
	// Meta is the host's own JSON, which is passed through to the plan.
	Meta json.RawMessage
	// SchemaURL is a document's "$schema", by which a text editor finds its JSON Schema. Nothing else reads it.
	SchemaURL string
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
	c.faults.AddAll(err)
	c.choices, err = profiles.Assign(c.jobs, spec.Profiles)
	c.faults.AddAll(err)
	c.labels, err = markings.Propagate(c.g, c.jobs, spec.policy())
	c.faults.AddAll(err)
	if c.meter.Stopped() {
		return nil, c.meter.Err()
	}
	c.shared, err = checkpoint.Find(c.g, c.jobs, checkpoint.Settings{Storage: spec.Checkpoints, Variants: spec.variants(), ReadOnce: spec.readOnce()})
	c.faults.AddAll(err)
	if err == nil {
		c.jobs = c.shared.Jobs
	}
	c.limitPatterns()
	parallelism := slices.Repeat([]int{2}, len(c.jobs))
	for j, choice := range c.choices {
		parallelism[j] = choice.Profile.Parallelism
	}
	c.cut, err = partition.Cut(c.g, c.jobs, parallelism, partition.Settings{Mode: spec.Mode, Sources: spec.Sources, Strategies: spec.Strategies})
	c.faults.AddAll(err)
	if err == nil {
		c.checkSenders()
		c.checkOmitted()
	}
	if c.faults.Err() == nil && !c.meter.Stopped() {
		c.planIncrements()
		c.warnRepeatedAppends()
		c.warnSharedPrefixes()
	}
	if c.meter.Stopped() { // The other faults may then be false.
		return nil, c.meter.Err()
	}
	if spec.Meta != nil && (!json.Valid(spec.Meta) || !utf8.Valid(spec.Meta)) {
		c.faults.In("meta").Errorf("bad-setting", nil, "encode it with encoding/json", "the pipeline's meta is not JSON")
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
	return markings.Propagate(c.g, c.jobs, spec.policy())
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
	if !c.faults.Given(spec.Graph) {
		return nil, c.faults.Err()
	}
	c.g, err = graph.Operators().Bind(spec.Graph, spec.Params, newMeter(ctx, spec.Limits))
	if err != nil {
		return nil, err
	}
	c.meter = cost.Meter(c.g)
	c.Mode = cmp.Or(spec.Mode, graph.Batch)
	c.jobs, err = grouping.Cut(c.g, spec.grouping())
	return c, err
}

func (s Spec) grouping() grouping.Settings {
	return grouping.Settings{Mode: s.Mode, Groups: s.Groups, Colors: s.Colors, ReadOnce: s.readOnce()}
}

func (s Spec) readOnce() (ids []string) {
	for _, id := range diag.Keys(s.Sources) {
		if s.Sources[id].ReadOnce() {
			ids = append(ids, id)
		}
	}
	return ids
}

func (s Spec) hasLabels() bool { return len(s.Markings.Labels)+len(s.Markings.Columns) > 0 }

// declaredColumns returns the labels of an input's columns with those of its twins. It leaves out the columns that
// no label names, which have theirs only by what they may hold: declared, those would spread further.
func (s Spec) declaredColumns(resolved *markings.Result, input string) map[string]markings.Label {
	labels := maps.Clone(resolved.Columns(input))
	maps.DeleteFunc(labels, func(name string, _ markings.Label) bool {
		for _, named := range s.Markings.Columns {
			if hasKey(named, name) {
				return false
			}
		}
		return true
	})
	return labels
}

// policy returns the markings, with what the sources add to them.
func (s Spec) policy() markings.Policy {
	policy := s.Markings
	policy.ChosenBy = cloneMap(policy.ChosenBy)
	for id, source := range s.Sources {
		if source.Take != nil {
			policy.ChosenBy[id] = slices.Concat(policy.ChosenBy[id], source.Key)
		}
	}
	return policy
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
		Version: formatVersion, Name: c.Name, Mode: c.Mode, Params: c.Params, Meta: compact(c.Meta),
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
	p.Diagnostics = c.warnings()
	return p, nil
}

// warnings returns those of all the passes, in a fixed order.
func (c *compiler) warnings() []graph.Diagnostic {
	all := slices.Concat(c.g.Warnings(), c.labels.Warnings(), c.shared.Warnings, c.cut.Warnings, c.faults.All())
	order := func(a, b graph.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), slices.Compare(a.Nodes, b.Nodes), cmp.Compare(a.Message, b.Message))
	}
	slices.SortStableFunc(all, order)
	return slices.CompactFunc(all, func(a, b graph.Diagnostic) bool { return order(a, b) == 0 })
}
