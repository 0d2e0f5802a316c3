// Package diag collects the diagnostics of a planning pass.
package diag

import (
	"fmt"
	"maps"
	"slices"
	"strings"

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
		l.errorBytes += meter.Diagnostic(d.Nodes, d.Message, d.Fix) + len(d.At.Field)
	}
	l.all = append(l.all, d)
}

// AddAll adds the diagnostics that an error holds.
func (l *List) AddAll(err error) {
	for _, d := range graph.Diagnostics(err) {
		l.Add(d)
	}
}

func (l *List) full() bool { return l.errorBytes > meter.ReportBytes }

// Errorf adds an error about a node, or the pipeline, as a whole.
func (l *List) Errorf(code string, nodes []string, fix, format string, args ...any) {
	l.In().Errorf(code, nodes, fix, format, args...)
}

// Warnf adds such a warning.
func (l *List) Warnf(code string, nodes []string, fix, format string, args ...any) {
	l.In().Warnf(code, nodes, fix, format, args...)
}

// Field adds diagnostics about one field to a list.
type Field struct {
	list *List
	at   graph.Place
}

// In returns the field that some names lead to, as in a [graph.Place].
func (l *List) In(path ...string) Field {
	return Field{list: l, at: graph.Place{Field: strings.Join(path, ".")}}
}

// Element returns the i'th of a field that is a list.
func (f Field) Element(i int) Field {
	f.at.Index = i
	return f
}

// Errorf adds an error, unless the list is full.
func (f Field) Errorf(code string, nodes []string, fix, format string, args ...any) {
	if !f.list.full() {
		f.addf(graph.Error, code, nodes, fix, format, args...)
	}
}

// Warnf adds a warning. Those of a plan are all kept, so the caller counts any that can outgrow the document.
func (f Field) Warnf(code string, nodes []string, fix, format string, args ...any) {
	f.addf(graph.Warning, code, nodes, fix, format, args...)
}

func (f Field) addf(severity graph.Severity, code string, nodes []string, fix, format string, args ...any) {
	message := phrase.Clipf(format, args...)
	f.list.Add(graph.Diagnostic{Severity: severity, Code: code, Nodes: nodes, Message: message, Fix: phrase.Clip(fix), At: f.at})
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

// Given reports whether a spec has its graph, and adds an error if not.
func (l *List) Given(g *graph.Graph) bool {
	if g == nil {
		l.Errorf("bad-setting", nil, "build one with graph.Builder, and check its error", "the spec has no graph")
	}
	return g != nil
}

// Node finds the node that a setting names, and adds an error if there is none.
// The setting is described as in "a checkpoint".
func (f Field) Node(g *graph.Graph, id, setting string) (int, bool) {
	i, ok := g.Index(id)
	if ok {
		return i, true
	}
	fix := "use the ID of one of the pipeline's nodes"
	if len(f.list.all) < 20 && !cost.Meter(g).Stopped() { // Each suggestion searches every ID.
		ids := make([]string, g.Len())
		for i := range ids {
			ids[i] = g.Node(i).ID
		}
		if near := suggest.Nearest(id, ids); near != "" {
			fix = fmt.Sprintf("did you mean %q?", near)
		}
	}
	f.Errorf("unknown-node", []string{id}, fix, "%s names the node %q, which does not exist", setting, id)
	return 0, false
}

// Output is Node for a setting that only an output may have.
func (f Field) Output(g *graph.Graph, id, setting string) (int, bool) {
	i, ok := f.Node(g, id, setting)
	if !ok {
		return 0, false
	}
	if _, ok = g.Node(i).Op.(graph.Output); !ok {
		f.Errorf("not-an-output", []string{id}, "name an output that is computed from it",
			"%s names %s %q, which is not an output", setting, g.Node(i).Op.Name(), id)
	}
	return i, ok
}

// Keys returns a map's keys in order, so that what is made from it does not vary.
func Keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
