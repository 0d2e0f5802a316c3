package plan

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Incremental says how much of an output a batch job computes in each build. Its lists hold the IDs of steps.
type Incremental struct {
	Method Method `json:"method"`
	// Reason is for people, and its wording may change.
	Reason string `json:"reason"`
	// Inputs are the sources that only gain rows: incremental inputs, and other jobs' outputs that only gain parts.
	Inputs []string `json:"inputs,omitempty"`
	// Lookups are the other sources that its parts or its saved states rest on.
	Lookups []string `json:"lookups,omitempty"`
	// Saved are the steps whose states are kept from one build to the next.
	Saved []string `json:"saved,omitempty"`
	// Logic is a hash of what must stay the same for it to go on from an earlier build: the steps
	// and labels of its parts or states, or an upsert's key and latest_by.
	Logic string `json:"logic,omitempty"`
}

// Method is a way to build an output from inputs that only gain rows.
type Method string

// The methods. All but NewRows give the rows of a full build.
const (
	FullBuild   Method = "full"   // everything is computed again
	AddParts    Method = "parts"  // what the new rows give is added to the output
	MergeStates Method = "states" // the new rows are merged into saved states, and the output is written from those
	NewRows     Method = "new"    // what the new rows give is appended or upserted, once
)

func (i *Incremental) takesNewRows() bool {
	return i != nil && i.Method == NewRows && len(i.Inputs) > 0
}

// takesIncrementally reports whether one of the job's outputs remembers what it has taken of a source.
func (j Job) takesIncrementally(source string) bool {
	return slices.ContainsFunc(j.Steps, func(s Step) bool {
		return s.IsSink() && s.Dataset.Incremental.takesNewRows() && slices.Contains(s.Dataset.Incremental.Inputs, source)
	})
}

// planIncrements chooses the method of each output that has an incremental input upstream, or is upserted.
func (c *compiler) planIncrements() {
	if c.Mode != graph.Batch || !c.hasIncrements() {
		return
	}
	c.increments = map[int]*Incremental{}
	for j := 0; j < len(c.jobs) && !c.meter.Stopped(); j++ {
		c.traceGrowth(j).planOutputs()
	}
}

func (c *compiler) hasIncrements() bool {
	for i := range c.g.Len() {
		input, _ := c.g.Node(i).Op.(graph.Input)
		output, _ := c.g.Node(i).Op.(graph.Output)
		if input.Incremental || output.Write == graph.Upsert {
			return true
		}
	}
	return false
}

// gainsParts reports whether an output, whose job has been planned, only gains parts while its inputs only gain rows.
func (c *compiler) gainsParts(node int) bool {
	how := c.increments[node]
	return how != nil && (how.Method == AddParts || how.Method == NewRows && c.g.Node(node).Op.(graph.Output).Write == graph.Append)
}

func (t *growthTrace) planOutputs() {
	for s, step := range t.job.Steps {
		op, isOutput := t.node(s).Op.(graph.Output)
		if !isOutput || step.Stored || t.steps[s].growth == fixed && op.Write != graph.Upsert {
			continue
		}
		t.meter.At(t.node(s).ID)
		upstream := dag.Upstream(s, t.parents)
		how := &Incremental{Inputs: t.ids(upstream, func(i int) bool { return t.isSource(i) && t.steps[i].growth == growing })}
		if logic.KeepsRows(op) {
			t.planKept(s, how, upstream)
		} else {
			t.planReplaced(s, how, upstream)
		}
		t.increments[step.Node] = how
		t.meter.Add(meter.Work, len(upstream)*meter.Insert)
		if !t.meter.Add(meter.Bytes, len(how.Reason)+meter.Names(slices.Concat(how.Inputs, how.Lookups, how.Saved))) {
			return
		}
	}
}

// planKept plans an output that keeps old rows, or refuses it.
func (t *growthTrace) planKept(s int, how *Incremental, upstream []int) {
	n, at := t.node(s), t.steps[s]
	op := n.Op.(graph.Output)
	how.Method = NewRows
	if op.Write == graph.Upsert {
		schema := t.g.Schema(t.job.Steps[s].Node)
		how.Logic = hashOf(logic.Pick(schema, slices.Sorted(slices.Values(op.Key))), logic.Pick(schema, op.LatestBy))
	}
	declared := t.ids(upstream, t.isDeclaredIncremental)
	switch {
	case op.Write == graph.ReplacePartitions && len(declared) > 0:
		t.faults.In("write").Errorf("bad-write", []string{n.ID, declared[0]},
			"upsert or append instead; or read whole partitions, from a plain input",
			"output %q would replace each partition with only the new rows of the incremental input %q", n.ID, declared[0])
	case op.Write == graph.ReplacePartitions:
		how.Method, how.Reason = FullBuild, "a partition is replaced whole, so it needs all the rows"
	case at.growth == fixed:
		how.Reason = "it has no incremental input, so all the rows that it reads are new"
	case at.growth != growing:
		step := t.node(at.cause)
		t.faults.Errorf("needs-all-rows", []string{step.ID, n.ID},
			"replace the output, which is built incrementally where that is right; or store this step in a replaced output, and read that",
			"%s %q needs all rows, and output %q is given only what is new in %s", step.Op.Name(), step.ID, n.ID, phrase.Names(how.Inputs))
	case at.plain >= 0:
		t.faults.Errorf("mixed-inputs", []string{t.node(at.plain).ID, n.ID}, "make it incremental too, or give it an output of its own",
			"the rows of %q are not incremental, so output %q would get them again beside the new ones of %s",
			t.node(at.plain).ID, n.ID, phrase.Names(how.Inputs))
	default:
		how.Reason = fmt.Sprintf("it gets what is new in %s, once", phrase.Names(how.Inputs))
	}
}

func (t *growthTrace) planReplaced(s int, how *Incremental, upstream []int) {
	how.Reason = t.whyFull(s, upstream)
	if how.Reason != "" {
		how.Method = FullBuild
		return
	}
	kept := []int{s}
	if t.steps[s].growth == growing {
		how.Method = AddParts
		how.Reason = fmt.Sprintf("no step needs old and new rows of %s together, so the new ones add parts", phrase.Names(how.Inputs))
	} else {
		kept = slices.DeleteFunc(slices.Clone(upstream), func(i int) bool { return !t.steps[i].saved })
		how.Method, how.Saved = MergeStates, t.ids(kept, func(int) bool { return true })
		how.Reason = fmt.Sprintf("the new rows of %s are merged into the saved states of %s",
			phrase.Names(how.Inputs), phrase.Names(how.Saved))
	}
	var feeding []int
	var columns [][]string // that each state holds
	for _, i := range kept {
		above := dag.Upstream(i, t.parents)
		if !t.meter.Add(meter.Work, len(above)*meter.Insert) {
			return
		}
		feeding, columns = append(feeding, above...), append(columns, t.layout.Steps[i].Schema.Names())
	}
	how.Lookups = t.ids(feeding, func(i int) bool { return t.isSource(i) && t.steps[i].growth == fixed })
	outcome, _ := t.labels.Output(t.node(s).ID)
	how.Logic = hashOf(t.steps[s].logic, how.Saved, columns, outcome.Label, t.labels.Job(t.j))
}

// whyFull says why a replaced output cannot be built incrementally, or returns "".
func (t *growthTrace) whyFull(s int, upstream []int) string {
	op, at := t.node(s).Op.(graph.Output), t.steps[s]
	unrepeatable := t.ids(upstream, func(i int) bool {
		_, isCustom := t.node(i).Op.(graph.Custom)
		return !t.job.Steps[i].Stored && t.g.Volatile(t.job.Steps[i].Node) || isCustom && t.isSource(i)
	})
	shared := t.ids(upstream, func(i int) bool { return t.Sources[t.node(i).ID].Take != nil })
	switch {
	case at.growth == needsAll:
		return fmt.Sprintf("%s %q needs all rows: %s", t.node(at.cause).Op.Name(), t.node(at.cause).ID, at.why)
	case len(unrepeatable) > 0:
		return fmt.Sprintf("%s may give other rows on another run", phrase.Names(unrepeatable))
	case op.Contribution != nil:
		return "a contribution is sent whole in each round"
	case at.growth == merged && len(shared) > 0:
		return fmt.Sprintf("a duplicate, which takes a share of %s, saves no states", phrase.Names(shared))
	case at.growth == growing && uri.IsFile(op.URI):
		return "one file cannot gain parts, as a folder could"
	}
	return ""
}
