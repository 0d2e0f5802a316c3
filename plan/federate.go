package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
)

// The parameter by which a host tells one run of a federation from another, and its default.
const (
	roundParam = "round"
	firstRound = "1"
)

// FederateOptions say how to cut a pipeline.
type FederateOptions struct {
	// Nodes is how many are wanted. There are fewer if an input has fewer partitions.
	Nodes int
	// Via is where the nodes write and the merge reads: a folder, such as "via/", or a
	// connection and a prefix for topics, such as "kafka://main/shop-".
	Via string
}

// Federation is some ordinary specs that together give the outputs of one, at the same URIs.
// Each has the string parameter "round", to which all must give the same value.
type Federation struct {
	Nodes []Spec `json:"-"`
	Merge Spec   `json:"-"`
	// Division says where each step runs and what crosses, and why.
	Division partition.Division `json:"division"`
	// Contributions has an entry for each of the Division's Crossings.
	Contributions []Contribution `json:"contributions"`
	// Gathered is the size of the divided inputs, by their estimates. It would cross if the nodes did no work.
	Gathered graph.Estimate `json:"gathered,omitzero"`
	// Diagnostics are the warnings that federating adds to the pipeline's.
	Diagnostics []graph.Diagnostic `json:"diagnostics,omitempty"`
}

// Contribution is how the nodes send one step to the merge.
type Contribution struct {
	// URIs has each node's folder or topic.
	URIs []string `json:"uris"`
	// Schema is the columns that are sent.
	Schema graph.Schema   `json:"schema,omitempty"`
	Label  markings.Label `json:"label,omitzero"`
	// Estimate is what all the nodes send together, as far as the steps' estimates tell.
	Estimate graph.Estimate `json:"estimate,omitzero"`
}

// Federate cuts a pipeline into nodes, which each read a share of the partitions and never talk to each
// other, and a merge that finishes their work and writes the outputs. It approves nothing, so a data
// removal lapses until the merge's own seal is approved. Its error holds a [graph.Diagnostic] for each fault.
func Federate(ctx context.Context, spec Spec, opts FederateOptions) (*Federation, error) {
	whole, err := runPasses(ctx, spec)
	if err != nil {
		return nil, err
	}
	grouped, err := group(ctx, spec) // The whole's jobs have had equal steps merged.
	if err != nil {
		return nil, err
	}
	division, err := partition.Divide(spec.Graph, grouped.jobs, opts.Nodes, partition.Settings{Mode: spec.Mode, Sources: spec.Sources})
	if err != nil {
		return nil, err
	}
	f := newFederator(whole, division, opts.Via)
	for _, pass := range []func(context.Context) error{f.check, f.prune, f.makeNodes, f.makeMerge} {
		if err := pass(ctx); err != nil {
			return nil, err
		}
	}
	return f.finish(), nil
}

// federator makes the specs of a division.
type federator struct {
	Federation
	whole     *graph.Graph
	compiled  *compiler // of the whole pipeline
	via       string
	siteOf    map[string]partition.Site // by ID
	ids       unique.Names
	crossings []*crossing
	faults    diag.List
}

// crossing is what is learnt of a [partition.Crossing] as the specs are made.
type crossing struct {
	partition.Crossing
	at     int          // its step's position in the whole graph
	name   string       // for folders and topics
	schema graph.Schema // of the step, or of its partial phase
	omits  []string
	label  markings.Label
	logic  map[int]string // by node, once that is planned
	ids    crossingIDs
}

// crossingIDs are those of the steps that a crossing may add.
type crossingIDs struct {
	partial, filter, columns, output string // on the nodes
	union                            string // in the merge
	inputs                           []string
}

func newFederator(whole *compiler, division *partition.Division, via string) *federator {
	f := &federator{compiled: whole, via: via, siteOf: map[string]partition.Site{}, ids: unique.Names{}}
	f.whole, f.Division = whole.Graph, *division
	for i := range f.whole.Len() {
		f.ids.Fresh(f.whole.Node(i).ID)
	}
	for _, location := range division.Steps {
		f.siteOf[location.Step] = location.Site
	}
	places := unique.Names{}
	for _, c := range division.Crossings {
		at, _ := f.whole.Index(c.Step)
		f.crossings = append(f.crossings, &crossing{
			Crossing: c, at: at, name: places.Fresh(placeName(c.Step)),
			schema: f.crossingSchema(at, c.Partial), logic: map[int]string{},
		})
	}
	return f
}

// crossingSchema returns the columns of a step, with states in place of the results of an aggregate that is rolled up.
func (f *federator) crossingSchema(at int, partial bool) graph.Schema {
	schema := slices.Clone(f.whole.Schema(at))
	if aggregate, ok := f.whole.Node(at).Op.(graph.Aggregate); ok && partial {
		for i := len(schema) - len(aggregate.Columns); i < len(schema); i++ {
			schema[i].Type = graph.String()
		}
	}
	return schema
}

// check refuses a federation that is too large or has no place of its own, and names the steps that it adds.
func (f *federator) check(ctx context.Context) error {
	m := newMeter(ctx, f.compiled.Limits)
	for i := range f.whole.Len() {
		n := f.whole.Node(i)
		if onNodes(f.siteOf[n.ID]) {
			size := graph.Operators().Cost(f.whole, i)
			m.At(n.ID)
			m.Add(meter.Steps, f.Division.Nodes)
			m.Add(meter.Bytes, f.Division.Nodes*(size.Text+size.Schema))
		}
	}
	if m.Stopped() {
		return m.Err()
	}
	if f.via == "" {
		f.faults.Errorf("bad-federation", nil, `name a folder, such as "via/", or a prefix for topics, such as "kafka://main/shop-"`,
			"the nodes have no place to write their contributions")
	}
	if t, declared := f.whole.Params()[roundParam]; declared && t != graph.String() {
		f.faults.Errorf("bad-federation", nil, "rename it, or make it a string",
			"the parameter %q is a %s, and a federation needs that name for a string", roundParam, t)
	}
	places := uri.Index{Meter: m}
	for i := range f.whole.Len() {
		id, how := f.whole.Node(i).ID, f.compiled.increments[i]
		if how.takesNewRows() {
			f.faults.Errorf("bad-federation", []string{id}, "replace that output, or run the pipeline whole",
				"output %q takes only what is new in %s, and the nodes would send it all in each round", id, phrase.Names(how.Inputs))
		}
		if location := logic.URI(f.compiled.g.Node(i).Op); location != "" {
			places.Add(location, i)
		}
	}
	for _, c := range f.crossings {
		f.nameSteps(c)
		f.checkPlaces(c, &places)
	}
	return cmp.Or(m.Err(), f.faults.Err())
}

func (f *federator) checkPlaces(c *crossing, places *uri.Index) {
	for node := range f.Division.Nodes {
		if others := places.Overlapping(f.uri(c, node)); len(others) > 0 {
			other := f.compiled.g.Node(others[0])
			f.faults.Errorf("same-place", []string{other.ID}, "send the contributions via a place of their own",
				"the nodes would write %q, which overlaps %q of %s %q", f.uri(c, node), logic.URI(other.Op), other.Op.Name(), other.ID)
			return
		}
	}
}

// prune finds the columns that the merge needs, by planning one that reads them all from a single node.
func (f *federator) prune(ctx context.Context) error {
	draft, err := f.mergeSpec(ctx, 1)
	if err != nil {
		return err
	}
	draft.Markings = markings.Policy{}
	planned, err := runPasses(ctx, draft)
	if err != nil {
		return err
	}
	needed := map[string][]string{} // by ID
	for j, job := range planned.jobs {
		for s, step := range job.Steps {
			if n := planned.g.Node(step.Node); logic.Contribution(n.Op) != nil {
				needed[n.ID] = append(needed[n.ID], planned.cut.Layouts[j].Steps[s].Schema.Names()...)
			}
		}
	}
	for _, c := range f.crossings {
		c.omits = slices.DeleteFunc(c.schema.Names(), operator.Among(needed[c.ids.inputs[0]]))
	}
	return nil
}

// sent returns the columns that cross.
func (c *crossing) sent() graph.Schema { return logic.Without(c.schema, c.omits) }

// makeNodes plans each node, to learn the logic and the labels that the merge is to expect.
func (f *federator) makeNodes(ctx context.Context) error {
	for node := range f.Division.Nodes {
		spec, err := f.nodeSpec(ctx, node)
		if err != nil {
			return err
		}
		planned, err := runPasses(ctx, spec)
		if err != nil {
			return err
		}
		for _, c := range f.crossings {
			output, _ := planned.g.Index(c.ids.output)
			outcome, _ := planned.labels.Output(c.ids.output)
			c.logic[node] = planned.sentLogic(output)
			c.label = outcome.Label
		}
		if node == 0 {
			f.keepWarnings(planned.cut.Warnings, "unchecked-key")
		}
		f.Nodes = append(f.Nodes, spec)
	}
	return nil
}

// makeMerge drops the approvals that the merge's seals have voided. It keeps a ceiling that only their removals would meet.
func (f *federator) makeMerge(ctx context.Context) error {
	var err error
	if f.Merge, err = f.mergeSpec(ctx, f.Division.Nodes); err != nil {
		return err
	}
	unlimited := f.Merge
	unlimited.Markings.Ceilings = nil
	planned, err := runPasses(ctx, unlimited)
	if err != nil {
		return err
	}
	f.keepWarnings(planned.labels.Warnings(), "removal-lapsed")
	f.Merge.Markings.Removals = nil
	for _, removal := range f.compiled.Markings.Removals {
		before, _ := f.compiled.labels.Output(removal.Output)
		if after, _ := planned.labels.Output(removal.Output); after.Seal != before.Seal {
			removal.Approval = markings.Approval{}
		}
		if !slices.Contains(f.Merge.Markings.Removals, removal) {
			f.Merge.Markings.Removals = append(f.Merge.Markings.Removals, removal)
		}
	}
	for _, id := range diag.Keys(f.Merge.Markings.Ceilings) {
		outcome, _ := planned.labels.Output(id)
		if over := outcome.Label.Beyond(f.Merge.Markings.Ceilings[id]); !over.IsZero() {
			f.faults.Warnf("merge-over-ceiling", []string{id}, "have the lapsed removals approved for the merge's seals",
				"the merge is refused as it stands, since output %q would carry %s, beyond its ceiling", id, over)
		}
	}
	return nil
}

func (f *federator) keepWarnings(warnings []graph.Diagnostic, code string) {
	for _, d := range warnings {
		if d.Code == code {
			f.faults.Add(d)
		}
	}
}

func (f *federator) finish() *Federation {
	for _, id := range f.Division.Inputs {
		at, _ := f.whole.Index(id)
		if most := f.whole.Node(at).Op.(graph.Input).MaxBadRows; most > 0 && f.Division.Nodes > 1 {
			f.faults.Warnf("bad-rows-per-node", []string{id}, "lower it, if that is too many in all",
				"each of the %d nodes may set aside as many rows of %q as its max_bad_rows, which is %d", f.Division.Nodes, id, most)
		}
	}
	sizes := f.sizes()
	for _, c := range f.crossings {
		contribution := Contribution{Schema: c.sent(), Label: c.label, Estimate: f.estimate(c, sizes)}
		for node := range f.Division.Nodes {
			contribution.URIs = append(contribution.URIs, f.uri(c, node))
		}
		f.Contributions = append(f.Contributions, contribution)
	}
	f.Gathered = f.gathered()
	f.Diagnostics = f.faults.All()
	return new(f.Federation)
}
