package graph

import (
	"encoding/json"
	"maps"
	"slices"

	gonum "gonum.org/v1/gonum/graph"

	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Node is one operator in a pipeline.
type Node struct {
	// ID is the user's name for the node. Settings and reports refer to it.
	ID string `json:"id" doc:"required"`
	Op Op     `json:"op" doc:"variant"`
	// From lists the IDs of the nodes that this one reads.
	From []string `json:"from,omitempty"`
	// Meta is the host's own JSON, which is passed through to the plan.
	Meta     json.RawMessage `json:"meta,omitempty"`
	Estimate Estimate        `json:"estimate,omitzero"`
}

// Estimate is what the host expects of a node, to guide choices that do not
// change results. A zero field is unknown.
type Estimate struct {
	Cost  float64 `json:"cost,omitempty"` // seconds to compute it
	Rows  int64   `json:"rows,omitempty"`
	Bytes int64   `json:"bytes,omitempty"`
}

// Function declares a function of the host's own, which expressions call by name
// and the executor implements.
type Function struct {
	Name string `json:"name" doc:"required"`
	// Version names the implementation. Change it when the results change.
	Version string `json:"version,omitempty" doc:"scalars"`
	Args    []Type `json:"args,omitempty"`
	Result  Type   `json:"result" doc:"required"`
	// Aggregate makes it an aggregate function, and Mergeable one whose states can be combined.
	Aggregate bool `json:"aggregate,omitempty"`
	Mergeable bool `json:"mergeable,omitempty"`
	// Volatile means that the same arguments may give another result.
	Volatile bool `json:"volatile,omitempty"`
}

// Graph is a checked pipeline. It is immutable and safe to share: what its methods
// return belongs to it, and must not be changed.
//
// Its nodes have the positions 0 to Len()-1. Parents come before their readers,
// and the order does not depend on the order of declaration. Like a slice, a
// method that takes a position panics if there is no such node.
type Graph struct {
	nodes     []Node
	facts     []facts
	index     map[string]int
	edges     *dag.DAG
	params    map[string]Type
	functions []Function
	warnings  []Diagnostic
	limits    Limits       // that it was built within
	passes    *meter.Meter // nil but in the copy that one compilation works on
}

// facts is what building learns of a node.
type facts struct {
	parsed             parsed
	schema             Schema
	fingerprint, logic Fingerprint
	canonical          string // what logic hashes before the parents'
	calls              []Function
	volatile           bool
	cost               operator.Cost
	written            int // the terms of its expressions as they are written
	newPatterns        int // the PatternSize of its patterns that no earlier node has
}

// Len returns the number of nodes.
func (g *Graph) Len() int { return len(g.nodes) }

// Node returns the node at a position.
func (g *Graph) Node(i int) Node { return g.nodes[i] }

// Index returns the position of the node with an ID, and whether there is one.
func (g *Graph) Index(id string) (int, bool) {
	i, ok := g.index[id]
	return i, ok
}

// Parents returns the positions of the nodes that node i reads, in the order of its From.
func (g *Graph) Parents(i int) []int { return g.edges.Parents[i] }

// Readers returns the positions of the nodes that read node i, once for each time that they do.
func (g *Graph) Readers(i int) []int { return g.edges.Children[i] }

// Schema returns the columns that node i gives, or nil if they are not known.
func (g *Graph) Schema(i int) Schema { return g.facts[i].schema }

// Fingerprint identifies what node i computes.
func (g *Graph) Fingerprint(i int) Fingerprint { return g.facts[i].fingerprint }

// Logic is like Fingerprint, but takes parameters by name and not by value, so
// that [Graph.Bind] does not change it.
func (g *Graph) Logic(i int) Fingerprint { return g.facts[i].logic }

// Volatile reports whether node i is a volatile custom step or calls a volatile function.
func (g *Graph) Volatile(i int) bool { return g.facts[i].volatile }

// Calls returns the host's functions that node i calls, by name.
func (g *Graph) Calls(i int) []Function { return g.facts[i].calls }

// Functions returns all the host's functions that are declared, by name.
func (g *Graph) Functions() []Function { return slices.Clone(g.functions) }

// Params returns the types of the parameters that are not bound.
func (g *Graph) Params() map[string]Type { return maps.Clone(g.params) }

// Warnings returns what is odd about the pipeline, though not wrong.
func (g *Graph) Warnings() []Diagnostic { return slices.Clone(g.warnings) }

// Directed returns the graph for gonum's algorithms. Edges run from a node to its
// readers. A gonum node's ID is the node's position, and it prints as the node's ID.
func (g *Graph) Directed() gonum.Directed {
	if g.edges == nil {
		return new(dag.DAG).Directed()
	}
	return g.edges.Directed()
}

// Mode says whether a pipeline's inputs end. The zero value is Batch.
type Mode string

// The modes.
const (
	Batch  Mode = "batch"
	Stream Mode = "stream"
)
