package graph

import (
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

const (
	// A parameter's value is held several times over where it is bound, and a URI is then split into segments.
	boundCopies = 16
	// Parsing or checking a written term costs termWork, and its tree termBytes.
	termWork, termBytes = 200, 96
	// textPerTerm is how many bytes of a string count as a term.
	textPerTerm = 64
)

// bytes returns what a schema counts for in Limits.Bytes.
func (s Schema) bytes() int {
	total := operator.ColumnBytes * len(s)
	for _, c := range s {
		total += len(c.Name)
	}
	return total
}

// affordParents counts the work of going through the parents' columns.
func (n *nodeCheck) affordParents() bool {
	cost := &n.facts[n.at].cost
	width := 0
	for _, p := range n.Parents(n.at) {
		width += len(n.Schema(p))
		n.names += n.facts[p].cost.Schema
	}
	cost.Work = width*meter.Column + n.names/8
	return n.meter.Add(meter.Work, cost.Work+len(n.functions))
}

// affordSearches counts the work of finding so many names among some columns, and among each other.
func (n *nodeCheck) affordSearches(count, columns int) bool {
	work := count * (columns + count)
	n.facts[n.at].cost.Work += work
	return n.meter.Add(meter.Work, work)
}

// affordParsed counts an expression that has just been parsed, or nil for what has none.
func (n *nodeCheck) affordParsed(e *expr.Expr) bool {
	if e == nil {
		return !n.meter.Stopped()
	}
	n.written += e.Size()
	return n.meter.Add(meter.Bytes, e.Size()*termBytes) && n.meter.Add(meter.Work, e.Size()*termWork)
}

// countChecked counts a checked expression as a runner sees it, with each repeated operand written out.
func (n *nodeCheck) countChecked(e *expr.Expr) {
	cost := &n.facts[n.at].cost
	terms := 0
	e.Walk(func(x *expr.Expr) {
		terms += 1 + len(x.Value.Text)/textPerTerm
		cost.PatternSize += x.PatternSize()
	})
	cost.Terms += terms
	n.meter.Add(meter.Terms, terms)
	n.meter.Fits(meter.PatternSize, cost.PatternSize) // No job could have the node otherwise.
}

// countNode counts what the checked node holds, and completes what it costs as a step.
func (n *nodeCheck) countNode() {
	const perEdge = 48
	f := &n.facts[n.at]
	if n.sharesSchema(f.schema) && len(n.Parents(n.at)) > 0 {
		f.cost.Schema = n.facts[n.Parents(n.at)[0]].cost.Schema
	} else {
		f.cost.Schema = f.schema.bytes()
		n.meter.Add(meter.Bytes, f.cost.Schema)
	}
	n.meter.Add(meter.Bytes, len(f.canonical))
	f.written = n.written
	f.newPatterns = n.meter.Used(meter.PatternSize) - n.patternsBefore
	id := len(n.node.ID)
	f.cost.Text = len(f.canonical) + len(n.node.Meta) + 3*id
	f.cost.Edges = len(n.node.From) * (perEdge + id)
	f.cost.Work += len(f.schema)*meter.Lookup + n.written*(meter.Lookup+len(f.calls))
	if _, checkedAgain := n.node.Op.(Aggregate); checkedAgain { // Each job checks its calls, to learn their states.
		f.cost.Work += (n.written + f.cost.PatternSize*4) * termWork
	}
}

// countSuggestion counts the search for a name to suggest that may have come before an error, even one that is left out.
func (c *checker) countSuggestion(fix string) {
	c.meter.Add(meter.Work, len(fix)+(c.names+c.declaredNames)*meter.Lookup)
}
