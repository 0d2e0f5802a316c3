package partition

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// timing is what is known of time in a stream pipeline. A bound on a column
// promises that no later row has an older value in it.
type timing struct {
	g      *graph.Graph
	faults *diag.List
	static []bool         // by node: it is computed only from static inputs
	bounds [][]bound      // by node: its columns that have one
	needs  [][]origin     // by node: the bounds that it waits for
	order  map[int]string // by output: the column that it must be sorted by
}

// bound is a column that has one, and the parents' columns that it follows from.
type bound struct {
	column string
	from   []origin
}

type origin struct {
	parent int // a position among the node's parents
	column string
}

// analyseTime refuses steps that could never emit, or whose state could grow for ever.
func analyseTime(g *graph.Graph, jobs []grouping.Job, faults *diag.List) timing {
	t := timing{g, faults, make([]bool, g.Len()), make([][]bound, g.Len()), make([][]origin, g.Len()), map[int]string{}}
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
		parents := g.Parents(i)
		input, _ := g.Node(i).Op.(graph.Input)
		t.static[i] = input.Static || len(parents) > 0 && !logic.IsOutput(g.Node(i).Op) &&
			!slices.ContainsFunc(parents, func(p int) bool { return !t.static[p] })
		if runs[i] && !t.static[i] {
			t.follow(i)
		}
	}
	for _, job := range slices.Backward(jobs) {
		t.demand(job)
	}
	return t
}

func (t *timing) has(node int, column string) bool {
	return slices.ContainsFunc(t.bounds[node], func(b bound) bool { return b.column == column })
}

// pass gives node i the bounds that all its streaming parents have, under new names.
func (t *timing) pass(i int, rename func(column string) []string) {
	parents := t.g.Parents(i)
	first := slices.IndexFunc(parents, func(p int) bool { return !t.static[p] })
	if first < 0 {
		return
	}
	for _, b := range t.bounds[parents[first]] {
		var from []origin
		everywhere := true
		for k, p := range parents {
			if !t.static[p] {
				from, everywhere = append(from, origin{k, b.column}), everywhere && t.has(p, b.column)
			}
		}
		for _, name := range rename(b.column) {
			if everywhere {
				t.bounds[i] = append(t.bounds[i], bound{name, from})
			}
		}
	}
}

func unchanged(column string) []string { return []string{column} }

// require notes that node i waits for a bound, and refuses it if there is none.
func (t *timing) require(i, parent int, column string) {
	n, p := t.g.Node(i), t.g.Parents(i)[parent]
	if t.has(p, column) {
		t.needs[i] = append(t.needs[i], origin{parent, column})
		return
	}
	fix := "make it the time column of its input, and pass it on unchanged"
	if len(t.bounds[p]) > 0 {
		fix = fmt.Sprintf("use %q, which has one; or %s", t.bounds[p][0].column, fix)
	}
	t.faults.Errorf("no-bound", []string{n.ID}, fix,
		"%s %q waits on %q, but nothing says when that column's older values have all arrived, so it would never emit", n.Op.Name(), n.ID, column)
}

func (t *timing) endless(i int, fix, why string) {
	n := t.g.Node(i)
	t.faults.Errorf("endless-state", []string{n.ID}, fix, "%s %q cannot run on a stream: %s", n.Op.Name(), n.ID, why)
}

func (t *timing) follow(i int) {
	n := t.g.Node(i)
	switch op := n.Op.(type) {
	case graph.Input:
		if op.Time == nil {
			break
		}
		t.bounds[i] = []bound{{column: op.Time.Column}}
		if op.Time.Idle > 0 {
			t.faults.Warnf("timing-dependent", []string{n.ID}, "remove idle if the same data must always give the same rows",
				"which rows of %q are late can depend on timing: a partition that wakes after being idle loses the rows that the others have passed", n.ID)
		}
	case graph.Select:
		t.pass(i, func(column string) []string { return logic.Copies(op, column) })
	case graph.Custom:
		if op.State == graph.Stateless {
			t.pass(i, keeping(op.Preserves))
		}
	case graph.Aggregate:
		t.aggregate(i, op)
	case graph.Sort:
		t.sort(i, op)
	case graph.Join:
		t.join(i, op)
	case graph.Output:
		t.pass(i, unchanged)
		if op.Expect != nil && (len(op.Expect.Unique) > 0 || op.Expect.Rows != nil) {
			t.endless(i, "keep only its checks", "its rows never end, so their count and uniqueness cannot be checked")
		}
	default:
		t.pass(i, unchanged)
	}
}

func (t *timing) aggregate(i int, op graph.Aggregate) {
	t.bounds[i] = []bound{{column: graph.WindowStart}, {column: graph.WindowEnd}}
	switch {
	case op.Window == nil:
		t.endless(i, "give it a window, or make its input static", "with no window it would never emit")
	case op.Phase != graph.Merge:
		t.require(i, 0, op.Window.Column)
	case op.Window.Gap == 0 && t.has(t.g.Parents(i)[0], graph.WindowEnd):
		t.require(i, 0, graph.WindowEnd)
	default:
		t.require(i, 0, graph.WindowStart)
	}
}

func (t *timing) sort(i int, op graph.Sort) {
	t.pass(i, unchanged)
	switch first, _ := expr.ParseOrder(op.Order[0]); {
	case slices.Contains(op.Per, graph.WindowEnd):
		t.require(i, 0, graph.WindowEnd)
	case op.Limit > 0 || first.Descending:
		t.endless(i, `order by the event time, ascending and with no limit; or put "window_end" in per`, "it would have to wait for the last row")
	default:
		t.require(i, 0, first.Column)
	}
}

func (t *timing) join(i int, op graph.Join) {
	left, right := t.static[t.g.Parents(i)[0]], t.static[t.g.Parents(i)[1]]
	switch rightKeys := logic.Side(op, 1); {
	case right && op.Type != graph.FullJoin:
		t.pass(i, unchanged)
	case left && (op.Type == "" || op.Type == graph.InnerJoin):
		t.pass(i, func(column string) []string {
			return slices.DeleteFunc([]string{column}, func(name string) bool { return slices.Contains(rightKeys, name) })
		})
	case left || right:
		t.endless(i, "put the stream on the left and the static table on the right, and use an inner, left, semi or anti join",
			"which of the static rows it gives is known only when the stream ends")
	case op.Within == nil:
		t.endless(i, "add within, or make one side static", "it would have to keep every row of both sides")
	default:
		t.require(i, 0, op.Within.Left)
		t.require(i, 1, op.Within.Right)
		if op.Type != graph.FullJoin || !slices.Contains(logic.Side(op, 0), op.Within.Left) {
			t.bounds[i] = append(t.bounds[i], bound{column: op.Within.Left})
		}
		if op.Type != graph.SemiJoin && op.Type != graph.AntiJoin && !slices.Contains(rightKeys, op.Within.Right) {
			t.bounds[i] = append(t.bounds[i], bound{column: op.Within.Right})
		}
	}
}

// demand follows the bounds that a job waits for back to the outputs that it reads.
// Later jobs have had their turn, so the order of this job's own outputs is settled.
func (t *timing) demand(job grouping.Job) {
	wanted := make([][]string, len(job.Steps))
	for s, step := range slices.Backward(job.Steps) {
		if column, ok := t.order[step.Node]; ok {
			if !step.Stored || len(wanted[s]) > 0 {
				wanted[s] = united(wanted[s], []string{column})
			}
		}
		if step.Stored {
			t.sortOutput(step.Node, wanted[s])
			continue
		}
		origins := slices.Clone(t.needs[step.Node])
		for _, b := range t.bounds[step.Node] {
			if slices.Contains(wanted[s], b.column) {
				origins = append(origins, b.from...)
			}
		}
		for _, o := range origins {
			p := step.From[o.parent]
			wanted[p] = united(wanted[p], []string{o.column})
		}
	}
}

func (t *timing) sortOutput(node int, columns []string) {
	if id := t.g.Node(node).ID; len(columns) > 1 {
		t.faults.Errorf("two-orders", []string{id}, "put its readers in its own group, or write an output for each order",
			"other jobs read output %q by the times %s, and it can be written in the order of only one", id, phrase.Names(columns))
	} else if len(columns) == 1 {
		t.order[node] = columns[0]
		if sort, ok := t.g.Node(t.g.Parents(node)[0]).Op.(graph.Sort); ok && len(sort.Per) == 0 {
			if first, _ := expr.ParseOrder(sort.Order[0]); first.Column != columns[0] {
				t.faults.Errorf("two-orders", []string{id}, "put its readers in its own group, or write an output for each order",
					"output %q keeps the order of its sort by %q, and another job reads it by the time %q", id, first.Column, columns[0])
			}
		}
	}
}
