// Package cost gives the passes their meter, and says what the things that they handle count for on it.
package cost

import (
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Meter returns that of the compilation which g is in. It is nil if a pass is called on its own.
func Meter(g *graph.Graph) *meter.Meter { return graph.Operators().Meter(g) }

// stepBytes is what any step counts for, besides its text and its columns.
const stepBytes = 192

// Stepper counts the steps of jobs.
type Stepper struct {
	g     *graph.Graph
	meter *meter.Meter
	cost  func(g *graph.Graph, node int) operator.Cost
}

// Steps returns the Stepper of a graph.
func Steps(g *graph.Graph) Stepper {
	return Stepper{g: g, meter: Meter(g), cost: graph.Operators().Cost}
}

// Add counts all that is known beforehand of a node as a step of a job, and reports whether planning may go on.
// A stored step is another job's output, which is only read.
func (s Stepper) Add(job string, node int, stored bool) bool {
	if s.meter == nil {
		return true
	}
	n, c := s.g.Node(node), s.cost(s.g, node)
	s.meter.At(n.ID)
	bytes := stepBytes + len(job) + c.Text
	if logic.IsDataset(n.Op) {
		bytes += c.Schema
	}
	if !stored {
		bytes += c.Edges
		s.meter.Add(meter.Terms, c.Terms)
	}
	s.meter.Add(meter.Steps, 1)
	s.meter.Add(meter.Bytes, bytes)
	return s.meter.Add(meter.Work, c.Work)
}

// Schema returns the Bytes of some columns.
func Schema(schema graph.Schema) int { return graph.Operators().SchemaBytes(schema) }

// Diagnostics returns the Bytes of some diagnostics.
func Diagnostics(list []graph.Diagnostic) (total int) {
	for _, d := range list {
		total += meter.Diagnostic(d.Nodes, d.Message, d.Fix)
	}
	return total
}

// Label is a markings.Label, which converts to it.
type Label struct {
	Markings      []string
	Organizations [][]string
}

// Bytes returns those of a label.
func (l Label) Bytes() int {
	total := meter.Names(l.Markings)
	for _, list := range l.Organizations {
		total += meter.Names(list)
	}
	return total
}

// Members returns the total length of its lists of organizations.
func (l Label) Members() (total int) {
	for _, list := range l.Organizations {
		total += len(list)
	}
	return total
}

// Identical reports, at no cost, whether two labels share all their memory, as those that are passed on unchanged do.
func (l Label) Identical(other Label) bool {
	return sameSlice(l.Markings, other.Markings) && sameSlice(l.Organizations, other.Organizations)
}

func sameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// Compare returns the Work of comparing or combining two labels.
func Compare(a, b Label) int {
	members := a.Members() + b.Members()
	lists := len(a.Organizations) + len(b.Organizations)
	return (len(a.Markings)+len(b.Markings)+members)*meter.Lookup + Subsets(lists, members)
}

// Subsets returns the Work of comparing each list of organizations with every other. Short lists are scanned, and long ones searched.
func Subsets(lists, members int) int { return members * min(members/4, lists*meter.Lookup) }
