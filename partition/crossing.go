package partition

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
)

// mostConditions bounds those that are followed up from the merge's filters.
const mostConditions = 64

// demand is what a step's readers ask of it in a federation.
type demand struct {
	byNodes   bool
	mergeJobs []string // those in which the merge reads it
	// times are the columns whose watermarks the merge waits for.
	times []string
	// conditions are true of each row that the merge needs. None can fail.
	conditions []*expr.Expr
}

// followDemand goes from the outputs up. It reports false if it finds a step that cannot cross, whose readers must then be placed again.
func (d *divider) followDemand() (settled bool) {
	for i := range d.steps {
		d.steps[i].demand = demand{}
	}
	settled = true
	for i := range slices.Backward(d.steps) {
		step := &d.steps[i]
		if step.jobs == nil {
			continue
		}
		crosses := step.site == OnNodes || step.site == RolledUp
		if crosses && len(d.crossingTimes(i)) > 1 {
			step.cannotCross = true
			step.site = InMerge
			settled = false
		}
		if step.site == InMerge || step.site == OnBoth && step.mergeJobs != nil {
			d.readInMerge(i)
		}
		for _, p := range d.g.Parents(i) {
			d.steps[p].byNodes = d.steps[p].byNodes || crosses || step.byNodes
		}
	}
	return settled
}

// readInMerge passes on the demand of step i, which the merge computes, to its parents.
func (d *divider) readInMerge(i int) {
	conditions := slices.Concat(d.steps[i].conditions, d.ownConditions(i))
	conditions = conditions[:min(len(conditions), mostConditions)]
	for k, p := range d.g.Parents(i) {
		parent := &d.steps[p]
		offered := d.before(i, k, conditions)
		if parent.mergeJobs != nil { // Another reader may need the rows that this one does not.
			offered = slices.DeleteFunc(offered, func(e *expr.Expr) bool { return !containsCondition(parent.conditions, e) })
		}
		parent.conditions = offered
		parent.mergeJobs = unique.United(parent.mergeJobs, d.steps[i].jobs)
	}
	for _, o := range d.awaited(i) {
		parent := &d.steps[d.g.Parents(i)[o.parent]]
		parent.times = unique.United(parent.times, []string{o.column})
	}
}

// awaited returns the watermarks of its parents that the merge needs to compute step i.
func (d *divider) awaited(i int) []origin {
	if !d.stream {
		return nil
	}
	wanted := d.steps[i].times
	if column, ok := d.time.order[i]; ok {
		wanted = unique.United(wanted, []string{column})
	}
	return d.time.origins(i, wanted)
}

// crossingTimes returns the columns whose watermarks would have to cross with step i.
func (d *divider) crossingTimes(i int) (columns []string) {
	aggregate, isAggregate := d.g.Node(i).Op.(graph.Aggregate)
	switch {
	case !d.stream || d.steps[i].site == OnNodes:
		return d.steps[i].times
	case isAggregate && aggregate.Window.Gap > 0:
		return []string{graph.WindowStart}
	case isAggregate:
		return []string{graph.WindowEnd}
	}
	for _, o := range d.awaited(i) {
		columns = unique.United(columns, []string{o.column})
	}
	return columns
}

// ownConditions returns the terms of a filter that cannot fail.
func (d *divider) ownConditions(i int) []*expr.Expr {
	if _, isFilter := d.g.Node(i).Op.(graph.Filter); !isFilter {
		return nil
	}
	scope := scopeOf(d.g, i, d.g.Schema(i))
	terms := logic.Of(d.g, i).Parsed().Conditions[0].Expr.Terms(expr.And)
	return slices.DeleteFunc(terms, func(term *expr.Expr) bool {
		checked, err := scope.CheckCondition(term)
		return err != nil || checked.CanFail()
	})
}

// before returns those of some conditions on step i that can be tested on its k'th parent, in that one's terms.
func (d *divider) before(i, k int, conditions []*expr.Expr) (moved []*expr.Expr) {
	op, parent := logic.Of(d.g, i), d.g.Schema(d.g.Parents(i)[k])
	source := func(column string) *expr.Expr { return op.Before(k, parent, column) }
	computed := func(column string) bool { return source(column) == nil || source(column).Op != expr.Column }
	for _, e := range conditions {
		columns := e.Columns(nil)
		if len(columns) == 0 || slices.ContainsFunc(columns, computed) {
			continue
		}
		if restated := e.Replace(source); !containsCondition(moved, restated) {
			moved = append(moved, restated)
		}
	}
	return moved
}

func containsCondition(conditions []*expr.Expr, e *expr.Expr) bool {
	text := e.String()
	return slices.ContainsFunc(conditions, func(other *expr.Expr) bool { return other.String() == text })
}

func (d *divider) crossing(i int) Crossing {
	step, n := d.steps[i], d.g.Node(i)
	c := Crossing{Step: n.ID, Partial: step.site == RolledUp, Jobs: step.mergeJobs}
	if times := d.crossingTimes(i); times != nil {
		c.Time = times[0]
	}
	if !c.Partial && len(step.conditions) > 0 {
		c.Where = expr.Connect(expr.And, step.conditions).String()
	}
	if d.g.Schema(i) == nil {
		d.faults.Errorf("bad-federation", []string{n.ID}, "give a schema to the inputs and custom steps that it comes from",
			"the nodes must send %q to the merge, and its columns are not known", n.ID)
	}
	return c
}
