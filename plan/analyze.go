package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/docjson"
)

// AnalyzeOptions are what a host adds to a document.
type AnalyzeOptions struct {
	Limits graph.Limits
	// Complete, unless nil, sets what the host would before compiling: the values of parameters,
	// labels from its catalogue, an authorizer. It is called only if the graph has no error.
	Complete func(*Spec)
}

// Analysis is what can be known of a document that may be broken.
type Analysis struct {
	// Its Diagnostics are those of reading the document and of compiling it, with their lines and columns.
	graph.Analysis
	// Spec has the settings that could be read, and the Analysis's Graph. Saving one from a broken document would lose the rest.
	Spec Spec `json:"-"`
}

// AnalyzeDocument is [ParseDocument] and [Compile] for an editor: a fault hides only the schemas that depend on it, and no plan
// is made. The settings are checked once the graph has no error. Of a text that is not JSON it knows just that.
// It fails only if ctx ends or a limit is passed.
func AnalyzeDocument(ctx context.Context, data []byte, opts AnalyzeOptions) (*Analysis, error) {
	read, err := readDocument(ctx, data, opts.Limits)
	if err != nil {
		return nil, err
	}
	damaged := read.setAsideDamaged()
	a := &Analysis{Spec: read.spec(opts.Limits)}
	a.Analysis, err = read.builder().Analyze(ctx, opts.Limits)
	if err != nil {
		return nil, err
	}
	if len(read.diagnostics) > 0 {
		a.keepReadingFaults(read, damaged)
	} else if a.Graph != nil {
		a.Spec.Graph = a.Graph
		if opts.Complete != nil {
			opts.Complete(&a.Spec)
		}
		a.Diagnostics, err = diagnose(ctx, a.Spec)
		if err != nil {
			return nil, err
		}
	}
	a.Diagnostics = Locate(data, a.Diagnostics)
	return a, nil
}

// setAsideDamaged takes the operator from each node whose JSON has a fault, if the part
// that is missing might change its columns. It returns all those nodes as they were read, by ID.
func (r *reading) setAsideDamaged() map[string]graph.Node {
	damaged := map[string]graph.Node{}
	for _, fault := range r.faults {
		i, inNode := nodeOf(fault)
		if !inNode || i >= len(r.Nodes) || strings.HasPrefix(placeOf(fault).Field+".", "estimate.") {
			continue
		}
		if !hasKey(damaged, r.Nodes[i].ID) {
			damaged[r.Nodes[i].ID] = r.Nodes[i]
		}
		if !columnsAreCertain(r.Nodes[i].Op) {
			r.Nodes[i].Op = nil
		}
	}
	return damaged
}

// columnsAreCertain reports whether an operator gives its parent's columns or lists its own, whatever its other fields are.
func columnsAreCertain(op graph.Op) bool {
	switch op := op.(type) {
	case graph.Filter, graph.Sort, graph.Union, graph.Output:
		return true
	case graph.Input:
		return op.Schema != nil
	case graph.Custom:
		return op.Schema != nil
	}
	return false
}

// keepReadingFaults puts the faults of the JSON in place of those that follow from them.
func (a *Analysis) keepReadingFaults(read *reading, damaged map[string]graph.Node) {
	a.Graph = nil
	for id, n := range damaged {
		if analyzed, ok := a.Nodes[id]; ok {
			a.Nodes[id] = graph.AnalyzedNode{Node: n, Schema: analyzed.Schema}
		}
	}
	inSettings := slices.ContainsFunc(read.faults, func(fault docjson.Fault) bool {
		_, inNode := nodeOf(fault)
		return !inNode
	})
	follows := func(d graph.Diagnostic) bool {
		if len(d.Nodes) == 0 {
			return inSettings
		}
		return d.Severity != graph.Error || hasKey(damaged, d.Nodes[0])
	}
	others := slices.DeleteFunc(a.Diagnostics, follows)
	a.Diagnostics = graph.Diagnostics(graph.Refusal(slices.Concat(read.diagnostics, others)))
}

// diagnose returns what compiling would: the errors, or else the warnings.
func diagnose(ctx context.Context, spec Spec) ([]graph.Diagnostic, error) {
	c, err := runPasses(ctx, spec)
	if err == nil && c.Mode == graph.Stream { // Some of its warnings are found as its state is listed.
		_, err = c.assemble()
	}
	faults := graph.Diagnostics(err)
	switch {
	case err == nil:
		return c.warnings(), nil
	case len(faults) == 0 || isOverLimit(err):
		return nil, err
	}
	return faults, nil
}
