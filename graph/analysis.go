package graph

import (
	"context"

	"github.com/pipeplan/pipeplan/internal/ground/meter"
)

// Analysis is what can be known of a pipeline that may be broken. It is for editors.
type Analysis struct {
	// Graph is nil if a node, a parameter or a function has an error.
	Graph *Graph `json:"-"`
	// Nodes are by ID. Of several with one ID, it has the first.
	Nodes map[string]AnalyzedNode `json:"nodes"`
	// Diagnostics are the errors and the warnings, in a fixed order.
	Diagnostics []Diagnostic `json:"diagnostics"`
}

// AnalyzedNode is a node of an [Analysis].
type AnalyzedNode struct {
	// Node is as it was declared.
	Node Node `json:"-"`
	// Schema is nil if it is not declared, or if a fault here or upstream puts it in doubt.
	Schema Schema `json:"schema,omitempty"`
}

// Analyze is [Builder.BuildContext] for a pipeline that is being edited: a fault hides only what depends on it.
// It fails only if ctx ends or a limit is passed.
func (b *Builder) Analyze(ctx context.Context, limits Limits) (Analysis, error) {
	c := b.check(newMeter(ctx, meter.Limits(limits)), limits)
	if c.meter.Stopped() {
		return Analysis{}, c.meter.Err()
	}
	a := Analysis{Graph: c.Graph, Nodes: make(map[string]AnalyzedNode, len(c.nodes)), Diagnostics: sorted(c.faults)}
	if c.errorBytes > 0 {
		a.Graph = nil
	}
	for i, n := range c.nodes {
		analyzed := AnalyzedNode{Node: n}
		if c.sound[i] {
			analyzed.Schema = c.Schema(i)
		}
		a.Nodes[n.ID] = analyzed
	}
	return a, nil
}
