package plan

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/profiles"
)

func onNodes(site partition.Site) bool { return site != "" && site != partition.InMerge }
func inMerge(site partition.Site) bool { return site != "" && site != partition.OnNodes }

func nodeName(node int) string { return graph.Contribution{Node: node}.Sender() }

// placeName returns a name like an ID that any file system or broker takes.
func placeName(id string) string {
	const longest = 100
	name := regexp.MustCompile("[^a-z0-9]+").ReplaceAllString(strings.ToLower(id), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), longest)], "-"), "step")
}

func (f *federator) viaFolder() bool { return uri.Scheme(f.via) == "" }

// uri returns the folder or the topic of one node's contribution.
func (f *federator) uri(c *crossing, node int) string {
	name := c.name + "-" + nodeName(node)
	if f.viaFolder() {
		return strings.TrimSuffix(f.via, "/") + "/" + name + "/"
	}
	if _, connection, _ := strings.Cut(f.via, "://"); !strings.Contains(connection, "/") {
		return f.via + "/" + name
	}
	return f.via + name
}

func (f *federator) nameSteps(c *crossing) {
	fresh := func(suffix string) string { return f.ids.Fresh(c.Step + "." + suffix) }
	c.ids = crossingIDs{
		partial: fresh("partial"), filter: fresh("filter"), columns: fresh("columns"), output: fresh("contribution"),
		union: c.Step,
	}
	if c.Partial {
		c.ids.union = fresh("partials")
	}
	for node := range f.Division.Nodes {
		c.ids.inputs = append(c.ids.inputs, fresh(nodeName(node)))
	}
}

// part is the spec of a node or of the merge, as it is being made.
type part struct {
	Spec
	whole   *compiler
	builder *graph.Builder
}

// newPart returns one with no steps, and with the whole's settings that concern none.
func (f *federator) newPart() *part {
	whole := f.compiled
	p := &part{whole: whole, builder: logic.Declarations(f.whole), Spec: Spec{
		Name: whole.Name, Mode: whole.Mode, Params: cloneMap(whole.Params), NoRewrite: whole.NoRewrite, Limits: whole.Limits,
		Meta:        whole.Meta,
		Profiles:    profiles.Settings{Default: whole.Profiles.Default, Define: maps.Clone(whole.Profiles.Define)},
		Checkpoints: map[string]checkpoint.Storage{},
		Sources:     map[string]partition.Source{},
		Strategies:  map[string]partition.Strategy{},
		Markings: markings.Policy{
			Labels: map[string]markings.Label{}, Columns: map[string]map[string]markings.Label{}, Levels: whole.Markings.Levels,
		},
	}}
	if !hasKey(p.Params, roundParam) {
		p.builder.Param(roundParam, graph.String())
		p.Params[roundParam] = firstRound
	}
	return p
}

// add adds a step that does the work of the whole's step with an ID, and gives it that one's settings.
func (p *part) add(n graph.Node, id string) string {
	if storage, ok := p.whole.Checkpoints[id]; ok {
		p.Checkpoints[n.ID] = storage
	}
	if source, ok := p.whole.Sources[id]; ok {
		p.Sources[n.ID] = own(source)
	}
	// Local may not be safe where rows arrive in another way, and is chosen anyway where it is.
	if strategy, ok := p.whole.Strategies[id]; ok && strategy != partition.Local {
		p.Strategies[n.ID] = strategy
	}
	p.label(n.ID, p.whole.labels.Declared(id)) // An input's has those of its twins, which may be elsewhere.
	p.labelColumns(n.ID, p.whole.declaredColumns(p.whole.labels, id))
	return p.builder.AddNode(n)
}

func (p *part) labelColumns(id string, labels map[string]markings.Label) {
	if len(labels) > 0 {
		p.Markings.Columns[id] = labels
	}
}

func (p *part) label(id string, label markings.Label) {
	if !label.IsZero() {
		p.Markings.Labels[id] = label
	}
}

func (p *part) build(ctx context.Context) (err error) {
	p.Graph, err = p.builder.BuildContext(ctx, p.Limits)
	return err
}

func (f *federator) nodeSpec(ctx context.Context, node int) (Spec, error) {
	p := f.newPart()
	p.Name = strings.TrimPrefix(p.Name+"."+nodeName(node), ".")
	divided := make([]bool, f.whole.Len())
	isInput := operator.Among(f.Division.Inputs)
	for i := range f.whole.Len() {
		n := f.whole.Node(i)
		divided[i] = isInput(n.ID) || slices.ContainsFunc(f.whole.Parents(i), func(parent int) bool { return divided[parent] })
		if divided[i] {
			n.Estimate = scaled(n.Estimate, 1/float64(f.Division.Nodes))
		}
		if site := f.siteOf[n.ID]; onNodes(site) && site != partition.RolledUp {
			p.add(n, n.ID)
		}
	}
	for _, id := range f.Division.Inputs {
		source := p.Sources[id]
		source.Take = &partition.Take{Shard: node, Of: f.Division.Nodes}
		p.Sources[id] = source
	}
	for _, c := range f.crossings {
		f.send(p, c, node)
	}
	f.groupContributions(p)
	if err := p.build(ctx); err != nil {
		return Spec{}, err
	}
	err := f.removeInherited(ctx, p)
	return p.Spec, err
}

// send adds the steps from a crossing's own to its contribution.
func (f *federator) send(p *part, c *crossing, node int) {
	last := c.Step
	if c.Partial {
		n := f.whole.Node(c.at)
		n.ID = c.ids.partial
		if aggregate, ok := n.Op.(graph.Aggregate); ok {
			aggregate.Phase = graph.Partial
			n.Op = aggregate
		}
		last = p.add(n, c.Step)
	}
	if c.Where != "" {
		last = p.builder.Add(c.ids.filter, graph.Filter{Where: c.Where}, last)
	}
	if len(c.omits) > 0 {
		var columns []string
		for _, column := range c.sent() {
			columns = append(columns, expr.Reference(column.Name).String())
		}
		if columns == nil { // The merge only counts the rows.
			columns = []string{"true AS present"}
		}
		last = p.builder.Add(c.ids.columns, graph.Select{Columns: columns}, last)
	}
	output := graph.Output{URI: f.uri(c, node), Contribution: &graph.Contribution{Node: node, Of: f.Division.Nodes, Time: c.Time}}
	if f.viaFolder() {
		output.Options = map[string]string{"format": "parquet"}
	} else {
		output.Write = graph.Append // A topic cannot be replaced, and the merge passes over earlier rounds.
	}
	p.builder.Add(c.ids.output, output, last)
}

// groupContributions makes one job of those that the same jobs of the merge read, with the largest of those jobs' profiles.
// So a node's job has no data at hand that any of those has not.
func (f *federator) groupContributions(p *part) {
	assigned := map[string]profiles.Profile{} // by job
	for j, job := range f.compiled.jobs {
		assigned[job.Name] = f.compiled.choices[j].Profile
	}
	p.Groups, p.Profiles.Groups = map[string][]string{}, map[string]string{}
	taken := unique.Names{}
	groups := map[string]string{} // by a hash of the readers
	for _, c := range f.crossings {
		readers := hashOf(c.Jobs)
		if groups[readers] == "" {
			groups[readers] = taken.Fresh(nodeJobName(c.Jobs))
		}
		name := groups[readers]
		p.Groups[name] = append(p.Groups[name], c.ids.output)
		largest := slices.MaxFunc(c.Jobs, func(a, b string) int { return cmp.Compare(assigned[a].Memory, assigned[b].Memory) })
		if profile, chosen := f.compiled.Profiles.Groups[largest]; chosen {
			p.Profiles.Groups[name] = profile
		}
	}
}

// nodeJobName returns that of one of some readers, so that a further reader seldom renames a running job.
func nodeJobName(readers []string) string {
	if slices.Contains(readers, grouping.DefaultJob) {
		return grouping.DefaultJob
	}
	return readers[0]
}

// removeInherited leaves each contribution the label of its own flow. Each job that reads it gets the rest from the others.
func (f *federator) removeInherited(ctx context.Context, p *part) error {
	if !p.hasLabels() {
		return nil
	}
	grouped, err := group(ctx, p.Spec)
	if err != nil {
		return err
	}
	labels, err := markings.Propagate(grouped.g, grouped.jobs, p.policy())
	if err != nil {
		return err
	}
	for _, c := range f.crossings {
		outcome, _ := labels.Output(c.ids.output)
		p.Markings.Removals = append(p.Markings.Removals, groupRemovals(c.ids.output, outcome)...)
	}
	return nil
}

// groupRemovals returns those that take off what an output inherits. A list is lifted by an organization that no list
// in the output's own flow has: with (a, b) inherited and (a, c) in the flow, by b. If there is none, the list stays.
func groupRemovals(output string, outcome markings.Outcome) (removals []markings.Removal) {
	const reason = "a contribution has the label of its own flow"
	for _, marking := range outcome.Inherited.Markings {
		removals = append(removals, markings.Removal{Output: output, Marking: marking, Scope: markings.Group, Reason: reason})
	}
	flow := outcome.Label.Beyond(outcome.Inherited)
	inFlow := operator.Among(slices.Concat(flow.Organizations...))
	for _, list := range outcome.Inherited.Organizations {
		if others := slices.DeleteFunc(slices.Clone(list), inFlow); len(others) > 0 {
			removals = append(removals, markings.Removal{Output: output, Organization: others[0], Scope: markings.Group, Reason: reason})
		}
	}
	return removals
}

// mergeSpec keeps the whole's name, so that a stream's snapshots from before it was federated are found, and refused.
func (f *federator) mergeSpec(ctx context.Context, nodes int) (Spec, error) {
	p, whole := f.newPart(), f.compiled
	p.Groups, p.Colors, p.Profiles.Groups = maps.Clone(whole.Groups), maps.Clone(whole.Colors), maps.Clone(whole.Profiles.Groups)
	p.Markings.Removals, p.Markings.Ceilings = whole.Markings.Removals, maps.Clone(whole.Markings.Ceilings)
	p.Markings.Authorizer = whole.Markings.Authorizer
	for i := range f.whole.Len() {
		n := f.whole.Node(i)
		if !f.mergeComputes(i) {
			continue
		}
		if aggregate, _ := n.Op.(graph.Aggregate); aggregate.Phase == graph.Merge && aggregate.Of == nil {
			aggregate.Of = f.hiddenArguments(i)
			n.Op = aggregate
		}
		p.add(n, n.ID)
	}
	for _, c := range f.crossings {
		f.receive(p, c, nodes)
	}
	err := p.build(ctx)
	return p.Spec, err
}

// mergeComputes reports whether the merge has step i as the whole does.
func (f *federator) mergeComputes(i int) bool {
	site := f.siteOf[f.whole.Node(i).ID]
	return site == partition.InMerge || site == partition.OnBoth
}

// hiddenArguments returns those of the partial phase from which a merge phase takes its types, if the cut lies between them.
func (f *federator) hiddenArguments(merge int) graph.Schema {
	hidden := false
	for at := merge; len(f.whole.Parents(at)) > 0; {
		at = f.whole.Parents(at)[0]
		hidden = hidden || !f.mergeComputes(at)
		switch aggregate, _ := f.whole.Node(at).Op.(graph.Aggregate); {
		case aggregate.Phase == graph.Partial && hidden:
			return f.whole.Schema(f.whole.Parents(at)[0])
		case aggregate.Phase == graph.Partial:
			return nil
		}
	}
	return nil
}

// receive adds an input for each node, their union, and the rest of a step that is rolled up.
func (f *federator) receive(p *part, c *crossing, nodes int) {
	input := graph.Input{Schema: c.schema}
	if f.viaFolder() {
		input.Options = map[string]string{"format": "parquet"}
	}
	if f.viaFolder() && p.Mode == graph.Stream {
		input.Options["follow"] = "true"
	}
	if c.Time != "" {
		input.Time = &graph.EventTime{Column: c.Time, Idle: f.idle(c)}
	}
	for node := range nodes {
		input.URI = f.uri(c, node)
		input.Contribution = &graph.Contribution{Node: node, Of: nodes, Logic: cmp.Or(c.logic[node], "draft"), Omits: c.omits}
		p.label(p.builder.Add(c.ids.inputs[node], input), c.label)
	}
	n := f.whole.Node(c.at)
	union := graph.Node{ID: c.ids.union, Op: graph.Union{}, From: c.ids.inputs[:nodes]}
	if !c.Partial {
		union.Estimate = n.Estimate
		p.builder.AddNode(union)
		return
	}
	n.From = []string{p.builder.AddNode(union)}
	if aggregate, ok := n.Op.(graph.Aggregate); ok {
		aggregate.Phase, aggregate.Of = graph.Merge, f.arguments(c.at)
		n.Op = aggregate
	}
	p.add(n, c.Step)
}

// arguments returns the columns that an aggregate's functions read, and at least one: with none, a merge would guess its types.
func (f *federator) arguments(aggregate int) graph.Schema {
	var read []string
	for _, item := range logic.Of(f.whole, aggregate).Parsed().Columns {
		read = item.Expr.Columns(read)
	}
	parent := f.whole.Schema(f.whole.Parents(aggregate)[0])
	if len(read) == 0 {
		return parent[:min(len(parent), 1)]
	}
	return logic.Only(parent, operator.Among(read))
}

// idle returns the longest that the inputs of a crossing declare.
func (f *federator) idle(c *crossing) (longest time.Duration) {
	for _, i := range dag.Upstream(c.at, f.whole.Parents) {
		longest = max(longest, logic.EventTime(f.whole.Node(i).Op, "").Idle)
	}
	return longest
}
