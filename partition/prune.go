package partition

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// prune finds, from the outputs back, the columns that each step gives and reads.
func (c *cutter) prune() {
	steps := c.job.Steps
	c.reads = append(c.reads[:0], make([][]graph.Schema, len(steps))...)
	var needed map[int]map[string]bool // by step
	for s, step := range slices.Backward(steps) {
		schema := c.g.Schema(step.Node)
		if !c.keepsAll(s) {
			schema = only(schema, func(name string) bool { return needed[s][name] || name == c.timeColumn(s) })
		}
		c.layout.Steps[s].Schema = schema
		for k, p := range step.From {
			read := c.g.Schema(steps[p].Node)
			if read == nil {
				continue
			}
			if names, all := c.uses(s, k, read); !all {
				read = only(read, among(names))
			}
			if c.reads[s] == nil {
				c.reads[s] = make([]graph.Schema, len(step.From))
			}
			c.reads[s][k] = read
			if needed == nil {
				needed = map[int]map[string]bool{}
			}
			if needed[p] == nil {
				needed[p] = map[string]bool{}
			}
			for _, column := range read {
				needed[p][column.Name] = true
			}
		}
	}
}

func only(schema graph.Schema, keep func(name string) bool) graph.Schema {
	var kept graph.Schema
	for _, column := range schema {
		if keep(column.Name) {
			kept = append(kept, column)
		}
	}
	return kept
}

// among returns a test for names that stays quick for a table of thousands of columns.
func among(names []string) func(name string) bool {
	if len(names) <= 16 {
		return func(name string) bool { return slices.Contains(names, name) }
	}
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return func(name string) bool { return set[name] }
}

// read returns the columns that step s needs of its k'th parent.
func (c *cutter) read(s, k int) graph.Schema {
	if c.reads[s] == nil {
		return nil
	}
	return c.reads[s][k]
}

// keepsAll reports whether a step gives all its columns, needed or not.
func (c *cutter) keepsAll(s int) bool {
	switch op := c.node(s).Op.(type) {
	case graph.Input: // Which rows are set aside must not depend on what else the job computes.
		return op.MaxBadRows > 0
	case graph.Output:
		return !c.job.Steps[s].Stored
	case graph.Sort, graph.Custom:
		return true
	}
	return false
}

// timeColumn returns the column by which a stream's source is read, if any.
func (c *cutter) timeColumn(s int) string {
	if op, ok := c.node(s).Op.(graph.Input); ok && c.stream && op.Time != nil {
		return op.Time.Column
	}
	return c.layout.Steps[s].OrderedBy
}

// uses returns the columns that step s needs of its k'th parent, or that it needs all.
func (c *cutter) uses(s, k int, parent graph.Schema) (names []string, all bool) {
	node, gives := c.job.Steps[s].Node, c.layout.Steps[s].Schema
	if c.g.Schema(node) == nil {
		return nil, true
	}
	switch op := c.g.Node(node).Op.(type) {
	case graph.Union:
		return gives.Names(), false
	case graph.Filter:
		where, _ := expr.Parse(op.Where)
		return where.Columns(gives.Names()), false
	case graph.Select:
		items, _ := expr.Expand(op.Columns, parent.Names())
		needed := among(gives.Names())
		for _, item := range items {
			if needed(item.Name) {
				names = append(names, item.Expr.Columns(nil)...)
			}
		}
		return names, false
	case graph.Join:
		return logic.JoinReads(op, k, parent, gives).Names(), false
	case graph.Aggregate:
		names = slices.Clone(op.By)
		if op.Window != nil && op.Phase == graph.Merge {
			names = append(names, graph.WindowStart, graph.WindowEnd)
		} else if op.Window != nil {
			names = append(names, op.Window.Column)
		}
		for _, call := range c.calls(s, op) {
			if op.Phase == graph.Merge {
				names = append(names, call.Name)
			} else {
				names = call.Parsed.Columns(names)
			}
		}
		return names, false
	}
	return nil, true // A sort breaks ties by every column.
}

// calls returns the columns of an aggregate that something needs.
func (c *cutter) calls(s int, op graph.Aggregate) []logic.Call {
	node := c.job.Steps[s].Node
	scope := logic.Scope(c.g.Schema(c.g.Parents(node)[0]), c.g.Calls(node))
	scope.Params = logic.Params(c.g)
	calls, _ := logic.Calls(op, scope, func(name string) bool { // The graph has checked them.
		return c.g.Schema(node) == nil || c.layout.Steps[s].Schema.Index(name) >= 0
	})
	return calls
}
