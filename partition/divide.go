package partition

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
)

// Division is how a pipeline is cut into a federation: some nodes, which are duplicates that each
// take a share of the partitions, and a merge of what they send. Here the graph's nodes are called steps.
type Division struct {
	// Nodes is their count, and Reason says why if it is less than was asked for.
	Nodes  int    `json:"nodes"`
	Reason string `json:"reason,omitempty"`
	// Inputs are the IDs of those whose partitions are divided.
	Inputs []string `json:"inputs"`
	// Steps has each that some output needs, parents first.
	Steps []Location `json:"steps"`
	// Crossings has one for each step that the nodes send to the merge, in the same order.
	Crossings []Crossing `json:"crossings"`
}

// Location says where a step runs in a federation, and why.
type Location struct {
	Step string `json:"step"`
	// Op is its operator's name, and From holds its parents' IDs.
	Op     string   `json:"op"`
	From   []string `json:"from,omitempty"`
	Site   Site     `json:"site"`
	Reason string   `json:"reason"`
}

// Site is a part of a federation.
type Site string

// The sites.
const (
	OnNodes  Site = "nodes"  // each node computes it
	RolledUp Site = "rollup" // each node does its part, and the merge finishes it
	InMerge  Site = "merge"  // the merge computes it
	OnBoth   Site = "both"   // each node computes all its rows, and so does the merge
)

// Crossing is what each node sends of one step.
type Crossing struct {
	Step string `json:"step"`
	// Partial means that it is each node's part of a step that is [RolledUp]. Otherwise it is the step's rows.
	Partial bool `json:"partial,omitempty"`
	// Where, unless empty, is a condition that the merge's filters put on those rows.
	Where string `json:"where,omitempty"`
	// Time, unless empty, is the column whose watermark the merge waits for.
	Time string `json:"time,omitempty"`
	// Jobs names those that read it.
	Jobs []string `json:"jobs"`
}

// Divide places the steps of jobs, which are as [grouping.Cut] gave them for g and which [Cut] accepts, in a
// federation of at most so many nodes. The parameters of g need not be bound. Its error holds a [graph.Diagnostic] for each fault.
func Divide(g *graph.Graph, jobs []grouping.Job, nodes int, s Settings) (*Division, error) {
	d := &divider{Settings: s, g: g, stream: s.Mode == graph.Stream, steps: make([]dividedStep, g.Len())}
	s.check(g, &d.faults)
	for _, job := range jobs {
		for _, step := range job.Steps {
			if !step.Stored {
				d.steps[step.Node].jobs = append(d.steps[step.Node].jobs, job.Name)
			}
		}
	}
	if d.stream {
		d.time = analyseTime(g, jobs, &d.faults)
	}
	d.chooseInputs(nodes)
	if err := d.faults.Err(); err != nil {
		return nil, err
	}
	d.placeAll()
	for !d.followDemand() {
		d.placeAll()
	}
	d.list()
	if err := d.faults.Err(); err != nil {
		return nil, err
	}
	return &d.Division, nil
}

// divider goes down the graph to find where each step can be computed, and then up it to find where each is needed.
type divider struct {
	Settings
	Division
	g      *graph.Graph
	stream bool
	time   timing
	faults diag.List
	steps  []dividedStep // by position in the graph
}

type dividedStep struct {
	jobs    []string // that compute it
	divided bool     // it is one of the Inputs
	// cannotCross means that the merge would need several watermarks of its rows.
	cannotCross bool
	availability
	demand
}

// availability is who can have a step's rows.
type availability struct {
	// site is OnNodes if each node has a part of them, and OnBoth if anyone can compute them all.
	site   Site
	reason string
	duplication
}

func onlyInMerge(format string, args ...any) availability {
	return availability{site: InMerge, reason: fmt.Sprintf(format, args...)}
}

// chooseInputs picks those to divide, and the count of nodes. One of a single partition is divided only if all are.
func (d *divider) chooseInputs(nodes int) {
	var declared []int
	most := 0
	for i, step := range d.steps {
		n := d.g.Node(i)
		source := d.Sources[n.ID]
		if source.Take != nil || logic.Contribution(n.Op) != nil {
			d.faults.Errorf("bad-federation", []string{n.ID}, "federate the whole pipeline, with no take and no contribution",
				"%q shows that the pipeline is a duplicate or a merge already", n.ID)
		}
		input, isInput := n.Op.(graph.Input)
		isTable := d.stream && input.Static
		if isInput && step.jobs != nil && source.Partitions > 0 && !isTable {
			declared = append(declared, i)
			most = max(most, source.Partitions)
		}
	}
	if nodes < 1 {
		d.faults.Errorf("bad-federation", nil, "ask for at least 1", "a federation cannot have %d nodes", nodes)
	}
	if declared == nil {
		d.faults.Errorf("bad-federation", nil, `declare the "partitions" of its largest input under "sources"; a stream's must not be static`,
			"the pipeline has no input to divide among nodes")
	}
	d.Nodes = nodes
	for _, i := range declared {
		id := d.g.Node(i).ID
		partitions := d.Sources[id].Partitions
		if partitions == 1 && most > 1 {
			continue
		}
		d.steps[i].divided = true
		d.Inputs = append(d.Inputs, id)
		if partitions < d.Nodes {
			d.Nodes = partitions
			d.Reason = fmt.Sprintf("%q has only %s", id, phrase.Count(partitions, "partition"))
		}
	}
}

func (d *divider) placeAll() {
	for i := range d.steps {
		if d.steps[i].jobs != nil {
			d.steps[i].availability = d.place(i)
		}
	}
}

// place says who can have the rows of step i, whose parents have had their turn.
func (d *divider) place(i int) availability {
	n, step := d.g.Node(i), d.steps[i]
	if logic.IsOutput(n.Op) {
		return onlyInMerge("the merge writes every output")
	}
	if step.divided {
		return d.placeInput(i)
	}
	in := make([]spread, len(n.From))
	for k, p := range d.g.Parents(i) {
		if site := d.steps[p].site; site == InMerge || site == RolledUp {
			return onlyInMerge("it reads %q, which only the merge has", n.From[k])
		}
		in[k].duplication = d.steps[p].duplication
	}
	divided := slices.ContainsFunc(in, func(p spread) bool { return p.taken != nil })
	switch {
	case d.Sources[n.ID].ReadOnce():
		return onlyInMerge("it is not divided, and can be read only once")
	case d.g.Volatile(i) && (!divided || len(step.jobs) > 1):
		return onlyInMerge("it is volatile, so its copies would not agree")
	case !divided && len(in) == 0:
		return availability{site: OnBoth, reason: "it is not divided, so it is read whole where it is needed"}
	case !divided:
		return availability{site: OnBoth, reason: "nothing that it reads is divided, so it is computed whole where it is needed"}
	case logic.Of(d.g, i).Stateful():
		return d.placeStateful(i, in)
	}
	return d.placeStateless(i, in)
}

func (d *divider) placeInput(i int) availability {
	id := d.g.Node(i).ID
	source := d.Sources[id]
	h := availability{site: OnNodes, duplication: duplication{taken: []string{id}}}
	h.reason = "each node reads its share of the " + phrase.Count(source.Partitions, "partition")
	if len(source.Key) > 0 {
		h.across = source.keying(id, d.g.Schema(i))
	}
	return h
}

const twoWatermarks = "the merge waits for several of its watermarks, and a contribution carries one"

func (d *divider) placeStateless(i int, in []spread) availability {
	h := availability{site: OnNodes, reason: "it keeps no state"}
	for k, p := range in {
		if p.taken == nil {
			return onlyInMerge("every node would give the rows of %q again", d.g.Node(i).From[k])
		}
		h.taken = unique.United(h.taken, p.taken)
	}
	if d.steps[i].cannotCross {
		return onlyInMerge(twoWatermarks)
	}
	h.across = common(duplicateKeys(in)).rename(logic.Of(d.g, i).Copies)
	return h
}

func (d *divider) placeStateful(i int, in []spread) availability {
	n, cannotCross := d.g.Node(i), d.steps[i].cannotCross
	need := d.needOf(i)
	part, proved := need.prove(in)
	h := availability{site: OnNodes, duplication: part}
	h.across = part.across.rename(logic.Of(d.g, i).Copies)
	aggregate, isAggregate := n.Op.(graph.Aggregate)
	switch {
	case cannotCross && !isAggregate:
		return onlyInMerge(twoWatermarks)
	case proved == byLookup:
		table := slices.IndexFunc(in, func(p spread) bool { return p.taken == nil })
		h.reason = fmt.Sprintf("it looks rows up in %q, which each node has whole", n.From[table])
		return h
	case proved == byKey && !cannotCross:
		h.reason = fmt.Sprintf("rows with the same %s are on one node, by the declared key of %s",
			phrase.Names(need.paired(duplicateKeys(in))[0]), phrase.Names(part.taken))
		return h
	}
	apart := twoWatermarks
	if proved == unproved {
		apart = need.whyOnSeveralNodes(in)
	}
	switch {
	case aggregate.Phase != "":
		return onlyInMerge("%s, and it is half of an aggregate already", apart)
	case need.Rollup.Safe:
		return availability{site: RolledUp, reason: apart + ", so each node does its part and only partial results cross"}
	case need.Rollup.Why != "":
		return onlyInMerge("%s, and %s", apart, need.Rollup.Why)
	}
	return onlyInMerge("%s", apart)
}

// needOf is that of step i with all its columns, since each phase of an aggregate declares them all.
func (d *divider) needOf(i int) need {
	step := logic.Step{Out: d.g.Schema(i), Unknown: d.g.Schema(i) == nil}
	for _, p := range d.g.Parents(i) {
		step.In = append(step.In, d.g.Schema(p))
		step.Ends = append(step.Ends, !d.stream || d.time.static[p])
	}
	step.Scope = scopeOf(d.g, i, step.In[0])
	return newNeed(logic.Of(d.g, i), step)
}

// whyOnSeveralNodes says why rows that must meet may be on different nodes.
func (n need) whyOnSeveralNodes(in []spread) string {
	whole := slices.IndexFunc(in, func(p spread) bool { return p.taken == nil })
	switch {
	case !n.keyed():
		return "it needs the rows of all the nodes together"
	case whole == 0 && n.Broadcast.Safe:
		return "which rows of its whole left side have a match depends on all the nodes"
	case whole >= 0:
		return "it is no lookup, since " + cmp.Or(n.Broadcast.Why, "it may give rows from its whole side alone")
	case len(in) > 1:
		return "its sides are not partitioned alike by its keys"
	}
	return fmt.Sprintf("rows with the same %s may be on any node", phrase.Names(n.keys[0]))
}

// list fills in the Division's steps and crossings.
func (d *divider) list() {
	for i, step := range d.steps {
		if step.jobs == nil {
			continue
		}
		n := d.g.Node(i)
		location := Location{Step: n.ID, Op: n.Op.Name(), From: n.From, Site: step.site, Reason: step.reason}
		switch {
		case step.site == OnBoth && !step.byNodes:
			location.Site = InMerge
		case step.site == OnBoth && step.mergeJobs == nil:
			location.Site = OnNodes
		case step.site == RolledUp, step.site == OnNodes && step.mergeJobs != nil:
			d.Crossings = append(d.Crossings, d.crossing(i))
		}
		d.Steps = append(d.Steps, location)
	}
}
