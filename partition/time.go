package partition

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
)

// timing is what is known of time in a stream pipeline. A watermark on a column
// promises that no later row has an older value in it.
type timing struct {
	g          *graph.Graph
	faults     *diag.List
	meter      *meter.Meter
	static     []bool         // by node: it is computed only from static inputs
	watermarks [][]watermark  // by node: its columns that have one
	needs      [][]origin     // by node: the watermarks that it waits for
	order      map[int]string // by output: the column that it must be sorted by
}

// watermark is a column that has one, and the parents' columns that it follows from.
type watermark struct {
	column string
	from   []origin
}

type origin struct {
	parent int // a position among the node's parents
	column string
}

// analyseTime refuses steps that could never emit, or whose state could grow for ever.
func analyseTime(g *graph.Graph, jobs []grouping.Job, faults *diag.List) timing {
	t := timing{
		g: g, faults: faults, meter: cost.Meter(g), order: map[int]string{},
		static: make([]bool, g.Len()), watermarks: make([][]watermark, g.Len()), needs: make([][]origin, g.Len()),
	}
	runs := make([]bool, g.Len())
	for _, job := range jobs {
		for _, step := range job.Steps {
			runs[step.Node] = true
			for _, node := range step.Merged {
				runs[node] = true
			}
		}
	}
	for i := range g.Len() {
		t.meter.At(g.Node(i).ID)
		if t.meter.Stopped() {
			return t
		}
		parents := g.Parents(i)
		input, _ := g.Node(i).Op.(graph.Input)
		t.static[i] = input.Static || len(parents) > 0 && !logic.IsOutput(g.Node(i).Op) &&
			!slices.ContainsFunc(parents, func(p int) bool { return !t.static[p] })
		if runs[i] && !t.static[i] {
			logic.Of(g, i).Watermarks(timeline{&t, i})
		}
		if runs[i] && input.Time != nil && input.Time.Idle > 0 {
			id := g.Node(i).ID
			faults.In("time", "idle").Warnf("timing-dependent", []string{id}, "remove idle if the same data must always give the same rows",
				"which rows of %q are late can depend on timing: a partition that wakes after being idle loses the rows that the others have passed", id)
		}
	}
	for _, job := range slices.Backward(jobs) {
		t.demand(job)
	}
	return t
}

// timeline is the [operator.Timeline] of one node.
type timeline struct {
	*timing
	node int
}

func (t timeline) parent(k int) int { return t.g.Parents(t.node)[k] }

func (t timeline) Ends(k int) bool { return t.static[t.parent(k)] }

func (t timeline) Has(k int, column string) bool {
	return slices.ContainsFunc(t.watermarks[t.parent(k)], func(b watermark) bool { return b.column == column })
}

func (t timeline) Give(column string) {
	t.watermarks[t.node] = append(t.watermarks[t.node], watermark{column: column})
}

func (t timeline) Pass(rename func(column string) []string) {
	parents := t.g.Parents(t.node)
	first := slices.IndexFunc(parents, func(p int) bool { return !t.static[p] })
	if first < 0 {
		return
	}
	for _, b := range t.watermarks[parents[first]] {
		if !t.meter.Add(meter.Bytes, len(parents)*originBytes) {
			return
		}
		var from []origin
		everywhere := true
		for k, p := range parents {
			if !t.Ends(k) && t.meter.Add(meter.Work, len(t.watermarks[p])) {
				from = append(from, origin{k, b.column})
				everywhere = everywhere && t.Has(k, b.column)
			}
		}
		for _, name := range countedCopies(t.meter, logic.Of(t.g, t.node), b.column, rename) {
			if everywhere {
				t.watermarks[t.node] = append(t.watermarks[t.node], watermark{name, from})
			}
		}
	}
}

func (t timeline) Require(k int, column string) {
	if t.Has(k, column) {
		t.needs[t.node] = append(t.needs[t.node], origin{k, column})
		return
	}
	fix := "make it the time column of its input, and pass it on unchanged"
	if others := t.watermarks[t.parent(k)]; len(others) > 0 {
		fix = fmt.Sprintf("use %q, which has one; or %s", others[0].column, fix)
	}
	n := t.g.Node(t.node)
	t.faults.Errorf("no-bound", []string{n.ID}, fix, "%s %q waits on %q, which has no watermark, so it would never emit", n.Op.Name(), n.ID, column)
}

func (t timeline) Endless(fix, why string) {
	n := t.g.Node(t.node)
	t.faults.Errorf("endless-state", []string{n.ID}, fix, "%s %q cannot run on a stream: %s", n.Op.Name(), n.ID, why)
}

// demand follows the watermarks that a job waits for back to the outputs that it reads.
// Later jobs have had their turn, so the order of this job's own outputs is settled.
func (t *timing) demand(job grouping.Job) {
	wanted := make([][]string, len(job.Steps))
	for s, step := range slices.Backward(job.Steps) {
		if column, ok := t.order[step.Node]; ok {
			if !step.Stored || len(wanted[s]) > 0 {
				wanted[s] = unique.United(wanted[s], []string{column})
			}
		}
		if step.Stored {
			t.sortOutput(step.Node, wanted[s])
			continue
		}
		t.meter.At(t.g.Node(step.Node).ID)
		if !t.meter.Add(meter.Work, len(t.watermarks[step.Node])*len(wanted[s])) {
			return
		}
		for _, o := range t.origins(step.Node, wanted[s]) {
			p := step.From[o.parent]
			if !t.meter.Add(meter.Work, len(wanted[p])*meter.Lookup) {
				return
			}
			wanted[p] = unique.United(wanted[p], []string{o.column})
		}
	}
}

// origins returns the watermarks of its parents that a node waits for, or from which some of its own follow.
func (t *timing) origins(node int, wanted []string) []origin {
	origins := slices.Clone(t.needs[node])
	for _, b := range t.watermarks[node] {
		if slices.Contains(wanted, b.column) {
			origins = append(origins, b.from...)
		}
	}
	return origins
}

func (t *timing) sortOutput(node int, columns []string) {
	if id := t.g.Node(node).ID; len(columns) > 1 {
		t.faults.Errorf("two-orders", []string{id}, "put its readers in its own group, or write an output for each order",
			"other jobs read output %q by the times %s, and it can be written in the order of only one", id, phrase.Names(columns))
	} else if len(columns) == 1 {
		t.order[node] = columns[0]
		if order := logic.Of(t.g, t.g.Parents(node)[0]).Sorts(); order != nil && order[0].Column != columns[0] {
			t.faults.Errorf("two-orders", []string{id}, "put its readers in its own group, or write an output for each order",
				"output %q keeps the order of its sort by %q, and another job reads it by the time %q", id, order[0].Column, columns[0])
		}
	}
}
