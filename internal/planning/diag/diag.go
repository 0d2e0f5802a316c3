// Package diag collects the diagnostics of a planning pass.
package diag

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
)

// List is diagnostics in the order of their finding. The zero value is ready.
type List []graph.Diagnostic

// Many faults can each quote one long name, so both their count and their length are bounded.
const maxErrors, maxText = 10_000, 4000

// Errorf adds an error, unless the list is full.
func (l *List) Errorf(code string, nodes []string, fix, format string, args ...any) {
	if l.Full() {
		return
	}
	shown := make([]any, len(args))
	for i, arg := range args {
		shown[i] = arg
		if text, ok := arg.(string); ok {
			shown[i] = clip(text)
		}
	}
	message := fmt.Sprintf(format, shown...)
	*l = append(*l, graph.Diagnostic{Severity: graph.Error, Code: code, Nodes: nodes, Message: message, Fix: clip(fix)})
}

// Full reports whether the list is so long that a further error would tell nobody anything.
func (l List) Full() bool { return len(l) >= maxErrors && l[len(l)-1].Severity == graph.Error }

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "..."
}

// Warnf adds a warning.
func (l *List) Warnf(code string, nodes []string, fix, format string, args ...any) {
	*l = append(*l, graph.Diagnostic{Severity: graph.Warning, Code: code, Nodes: nodes, Message: fmt.Sprintf(format, args...), Fix: fix})
}

// Err returns an error that holds the list, or nil if it has only warnings.
func (l List) Err() error { return graph.Refusal(l) }

// Node finds the node that a setting names, and adds an error if there is none.
// The setting is described as in "a checkpoint".
func (l *List) Node(g *graph.Graph, id, setting string) (int, bool) {
	i, ok := g.Index(id)
	if ok {
		return i, true
	}
	fix := "use the ID of one of the pipeline's nodes"
	if len(*l) < 20 && !cost.Meter(g).Stopped() { // Each suggestion searches every ID.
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
