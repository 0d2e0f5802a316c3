package rewrite

import (
	"errors"
	"slices"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// node is a step, while the rules change it.
type node struct {
	plan.Step // whose From and Schema are stale
	op        logic.Operator
	from      []*node
	columns   graph.Schema // all that it could give, needed or not
	readers   int

	// fixed means that it is left as it is, and that nothing crosses it.
	fixed    bool
	strategy partition.Strategy
	forced   bool
	checkKey bool
	storage  checkpoint.Storage

	estimate
	needed    graph.Schema // once filters have moved
	avoidable float64      // the weight of the groups before it that a join's keys could spare
	ordered   bool         // a join that has its place, and its sides, from a new order
	buildLeft bool
	shuffled  bool
	skips     []condition // of a source
	keys      []tableKey  // of a source
}

var errColumns = errors.New("the job alone does not tell its columns")

// load makes a node of each step. A job lists only the columns that are needed, so it builds a graph to learn the rest.
func (r *rewriter) load() error {
	for _, step := range r.job.Steps {
		n := &node{Step: step, storage: checkpoint.Auto}
		for _, p := range step.From {
			n.from = append(n.from, r.nodes[p])
			r.nodes[p].readers++
		}
		r.nodes = append(r.nodes, n)
		for _, id := range n.names() {
			r.ids[id] = 1
		}
	}
	g, at, err := r.build()
	if err != nil {
		return err
	}
	for s, n := range r.nodes {
		n.op, n.columns = logic.Of(g, at[s]), g.Schema(at[s])
		// A merge with no "of" takes its types from a partial phase upstream, which may be in another job.
		if n.columns == nil || !slices.Equal(logic.Pick(n.columns, n.Schema.Names()), n.Schema) {
			return errColumns
		}
		input, _ := n.Op.(graph.Input)
		n.fixed = n.Pinned || n.Volatile || n.IsSink() || input.MaxBadRows > 0 || input.Contribution != nil
	}
	r.loaded = r.nodes
	r.loadChoices()
	return nil
}

// loadChoices notes what the passes of the planner settled for each step.
func (r *rewriter) loadChoices() {
	for _, c := range r.job.Checkpoints {
		if n := r.nodes[c.Step]; c.Storage != checkpoint.Auto {
			n.storage, n.fixed = c.Storage, true
		}
	}
	for _, p := range r.job.Placements {
		n := r.nodes[p.Step]
		n.strategy, n.forced = p.Strategy, p.Reason == logic.ForcedReason
		n.fixed = n.fixed || n.forced
	}
	for _, stage := range r.job.Stages {
		for _, task := range stage.Tasks {
			r.nodes[task.Step].checkKey = task.CheckKey
		}
	}
}

// build returns a graph of the nodes, with the position of each in it. Datasets have no place there,
// and the IDs are made distinct.
func (r *rewriter) build() (g *graph.Graph, at []int, err error) {
	var b graph.Builder
	for _, f := range r.job.Functions {
		b.Function(f)
	}
	taken, ids := make(unique.Names, len(r.nodes)), make(map[*node]string, len(r.nodes))
	for _, n := range r.nodes {
		ids[n] = taken.Fresh(n.ID)
		declared := graph.Node{ID: ids[n], Op: n.Op, Estimate: n.Estimate}
		if n.IsSource() {
			input, _ := n.Op.(graph.Input)
			schema := n.Dataset.Schema
			if input.Contribution != nil { // Expressions that no output needs may name the columns that it omits.
				schema = input.Schema
			}
			declared.Op = graph.Input{Schema: schema, MaxBadRows: input.MaxBadRows}
		} else if output, ok := n.Op.(graph.Output); ok {
			declared.Op = graph.Output{Expect: output.Expect, Contribution: output.Contribution}
		}
		for _, p := range n.from {
			declared.From = append(declared.From, ids[p])
		}
		b.AddNode(declared)
	}
	if g, err = b.Build(); err != nil {
		return nil, nil, err
	}
	at = make([]int, len(r.nodes))
	for s, n := range r.nodes {
		at[s], _ = g.Index(ids[n])
	}
	return g, at, nil
}

// names returns the IDs of the nodes whose rows n gives.
func (n *node) names() []string { return append([]string{n.ID}, n.Merged...) }

// declared returns the IDs of the declared nodes that n stands for.
func (n *node) declared() []string {
	if n.For != nil {
		return n.For
	}
	return []string{n.ID}
}

// private reports whether n's one reader may change it.
func (n *node) private() bool { return n.readers == 1 && !n.fixed }

// added returns a new node that does some of the work of declared ones.
func (r *rewriter) added(id string, work []string, op graph.Op, columns graph.Schema, from ...*node) *node {
	n := &node{Step: plan.Step{ID: r.ids.Fresh(id), For: work}, columns: columns, from: from, readers: 1, storage: checkpoint.Auto}
	n.become(op)
	return n
}

// become gives a node another operator. Should that not parse, building the final graph fails.
func (n *node) become(op graph.Op) {
	n.Op = op
	n.op, _ = logic.Parse(op)
}

// relist lists the nodes that the outputs now need, parents first and otherwise much as they were, and counts their readers.
func (r *rewriter) relist() {
	type visit struct {
		node *node
		next int // parent
	}
	var listed []*node
	var stack []visit
	seen := make(map[*node]bool, len(r.nodes))
	enter := func(n *node) {
		if !seen[n] {
			seen[n], n.readers = true, 0
			stack = append(stack, visit{node: n})
		}
	}
	for _, root := range r.nodes {
		if root.IsSink() {
			enter(root)
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			if top.next == len(top.node.from) {
				listed = append(listed, top.node)
				stack = stack[:len(stack)-1]
				continue
			}
			parent := top.node.from[top.next]
			top.next++
			enter(parent)
			parent.readers++
		}
	}
	r.nodes = listed
}
