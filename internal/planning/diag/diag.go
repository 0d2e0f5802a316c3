// Package diag collects the diagnostics of a planning pass.
package diag

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
)

// List is diagnostics in the order of their finding. The zero value is ready.
// Many faults can each quote one long name, so it keeps errors only up to [meter.ReportBytes].
type List struct {
	all        []graph.Diagnostic
	errorBytes int
}

// All returns what the list has kept.
func (l *List) All() []graph.Diagnostic { return l.all }

// Add adds a diagnostic, unless it is an error and the list is full.
func (l *List) Add(d graph.Diagnostic) {
	if d.Severity == graph.Error {
		if l.full() {
			return
		}
		l.errorBytes += meter.Diagnostic(d.Nodes, d.Message, d.Fix)
	}
	l.all = append(l.all, d)
}

func (l *List) full() bool { return l.errorBytes > meter.ReportBytes }

// Errorf adds an error, unless the list is full.
func (l *List) Errorf(code string, nodes []string, fix, format string, args ...any) {
	if !l.full() {
		l.addf(graph.Error, code, nodes, fix, format, args...)
	}
}

// Warnf adds a warning. Those of a plan are all kept, so the caller counts any that can outgrow the document.
func (l *List) Warnf(code string, nodes []string, fix, format string, args ...any) {
	l.addf(graph.Warning, code, nodes, fix, format, args...)
}

func (l *List) addf(severity graph.Severity, code string, nodes []string, fix, format string, args ...any) {
	l.Add(graph.Diagnostic{Severity: severity, Code: code, Nodes: nodes, Message: phrase.Clipf(format, args...), Fix: phrase.Clip(fix)})
}

// Err returns an error that holds the list, or nil if it has only warnings. Beside errors, the warnings too keep to [meter.ReportBytes].
func (l *List) Err() error {
	if l.errorBytes == 0 {
		return nil
	}
	var kept []graph.Diagnostic
	warningBytes := 0
	for _, d := range l.all {
		if d.Severity != graph.Error {
			warningBytes += meter.Diagnostic(d.Nodes, d.Message, d.Fix)
		}
		if d.Severity == graph.Error || warningBytes <= meter.ReportBytes {
			kept = append(kept, d)
		}
	}
	return graph.Refusal(kept)
}

// Node finds the node that a setting names, and adds an error if there is none.
// The setting is described as in "a checkpoint".
func (l *List) Node(g *graph.Graph, id, setting string) (int, bool) {
	i, ok := g.Index(id)
	if ok {
		return i, true
	}
	fix := "use the ID of one of the pipeline's nodes"
	if len(l.all) < 20 && !cost.Meter(g).Stopped() { // Each suggestion searches every ID.
		ids := make([]string, g.Len())
		for i := range ids {
			ids[i] = g.Node(i).ID
		}
		if near := suggest.Nearest(id, ids); near != "" {
			fix = fmt.Sprintf("did you mean %q?", near)
		}
	}
	l.Errorf("unknown-node", []string{id}, fix, "%s names the node %q, which does not exist", setting, id)
	return 0, false
}

// Output is Node for a setting that only an output may have.
func (l *List) Output(g *graph.Graph, id, setting string) (int, bool) {
	i, ok := l.Node(g, id, setting)
	if !ok {
		return 0, false
	}
	if _, ok = g.Node(i).Op.(graph.Output); !ok {
		l.Errorf("not-an-output", []string{id}, "name an output that is computed from it",
			"%s names %s %q, which is not an output", setting, g.Node(i).Op.Name(), id)
	}
	return i, ok
}

// Keys returns a map's keys in order, so that what is made from it does not vary.
func Keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
