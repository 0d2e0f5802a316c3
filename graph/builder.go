package graph

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Builder collects a pipeline's declarations, in any order. Its methods copy
// their arguments and never fail: Build reports every fault. The zero value is ready.
type Builder struct {
	nodes     []Node
	params    []Column
	functions []Function
	reprinted bool // as in checker
}

// Add declares a node that reads the nodes with the IDs in from. It returns id.
func (b *Builder) Add(id string, op Op, from ...string) string {
	return b.AddNode(Node{ID: id, Op: op, From: from})
}

// AddNode is Add for a node with meta or an estimate, or one from another graph.
func (b *Builder) AddNode(n Node) string {
	b.nodes = append(b.nodes, clone(n))
	return n.ID
}

// Param declares a parameter, which is :name in expressions and ${name} in URIs.
func (b *Builder) Param(name string, t Type) { b.params = append(b.params, Column{name, t}) }

// Function declares a function of the host's own.
func (b *Builder) Function(f Function) { b.functions = append(b.functions, clone(f)) }

// Build checks the declarations and returns their graph. Its error holds a
// [Diagnostic] for each fault. The Builder may be used again. It keeps to the default [Limits].
func (b *Builder) Build() (*Graph, error) { return b.BuildContext(context.Background(), Limits{}) }

// BuildContext is [Builder.Build] within limits. If ctx ends first, it returns the context's error.
func (b *Builder) BuildContext(ctx context.Context, limits Limits) (*Graph, error) {
	return b.build(newMeter(ctx, meter.Limits(limits)), limits)
}

func (b *Builder) build(m *meter.Meter, limits Limits) (*Graph, error) {
	c := b.check(m, limits)
	if err := c.err(); err != nil {
		return nil, err
	}
	return c.Graph, nil
}

// check finds all the faults. Unless one is an error or the meter has stopped, the checker's graph is whole.
func (b *Builder) check(m *meter.Meter, limits Limits) *checker {
	c := newChecker(m)
	c.limits, c.reprinted = limits, b.reprinted
	if !m.Add(meter.Steps, len(b.nodes)) || m.Stopped() {
		return c
	}
	c.declareNames(b.params, b.functions)
	nodes, edges := c.link(b.nodes)
	if m.Stopped() {
		return c
	}
	order := edges.Order()
	if len(order) < len(nodes) {
		c.reportCycles(edges)
		order = appendMissing(order, len(nodes))
	}
	c.arrange(nodes, edges, order)
	for i := 0; i < len(c.nodes) && !m.Stopped() && !c.full(); i++ {
		c.checkNode(i)
	}
	if c.errorBytes == 0 && !m.Stopped() {
		m.At("")
		c.warnUnused()
		c.warnings = c.faults
	}
	return c
}

func appendMissing(order []int, n int) []int {
	placed := make([]bool, n)
	for _, i := range order {
		placed[i] = true
	}
	for i := range n {
		if !placed[i] {
			order = append(order, i)
		}
	}
	return order
}

func (c *checker) report(severity Severity, at Place, code string, nodes []string, fix, format string, args ...any) {
	if c.meter.Stopped() {
		return
	}
	if severity == Error {
		c.countSuggestion(fix)
	}
	if c.full() {
		return
	}
	d := Diagnostic{Severity: severity, Code: code, Nodes: nodes, Message: phrase.Clipf(format, args...), Fix: phrase.Clip(fix), At: at}
	c.faults = append(c.faults, d)
	bytes := meter.Diagnostic(d.Nodes, d.Message, d.Fix) + len(at.Field)
	c.meter.Add(meter.Bytes, bytes)
	if severity == Error {
		c.errorBytes += bytes
	}
}

// full reports whether there are so many errors that no more are wanted.
func (c *checker) full() bool { return c.errorBytes > meter.ReportBytes }

// err returns why the meter has stopped, since the faults are then not to be trusted, or else the faults.
func (c *checker) err() error {
	if c.meter.Stopped() {
		return c.meter.Err()
	}
	return Refusal(c.faults)
}

func (c *checker) declareNames(params []Column, functions []Function) {
	for _, p := range params {
		fail := func(fix, format string) {
			c.misdeclared[reference{expr.Param, p.Name}] = true
			c.report(Error, field("params."+p.Name), "bad-param", nil, fix, format, p.Name)
		}
		_, twice := c.params[p.Name]
		switch {
		case p.Name == "" || !expr.IsName(p.Name+"_"): // With the suffix, a keyword will do.
			fail("use letters, digits and _", "%q cannot name a parameter")
		case twice:
			fail("keep only one", "parameter %q is declared twice")
		case !p.Type.valid():
			fail(typeFix, "parameter %q has no valid type")
		}
		c.params[p.Name] = p.Type
	}
	declared := map[string]bool{}
	for i, f := range functions {
		fail := func(fix, format string) {
			c.misdeclared[reference{expr.Call, f.Name}] = true
			c.report(Error, Place{Field: "functions", Index: i}, "bad-function", nil, fix, format, f.Name)
		}
		switch {
		case !expr.IsName(f.Name) || f.Name != strings.ToLower(f.Name) || expr.IsTaken(f.Name):
			fail("use a lower-case name that is not built in", "%q cannot name a function")
		case declared[f.Name]:
			fail("keep only one", "function %q is declared twice")
		case !f.Result.valid() || slices.ContainsFunc(f.Args, func(t Type) bool { return !t.valid() }):
			fail(typeFix, "function %q has a type that is not valid")
		case f.Mergeable && !f.Aggregate:
			fail("make it an aggregate", "function %q is mergeable, which only an aggregate can be")
		}
		declared[f.Name] = true
	}
	c.functions = slices.SortedStableFunc(slices.Values(functions), func(a, b Function) int { return cmp.Compare(a.Name, b.Name) })
	c.scope = newScope(nil, c.functions)
	c.scope.Patterns = expr.NewPatterns(c.meter)
	c.scope.Params = map[string]value.Type{}
	for name, t := range c.params {
		c.scope.Params[name] = value.Type(t)
	}
	c.declaredNames = meter.Names(slices.Collect(maps.Keys(c.params))) + meter.Names(slices.Collect(maps.Keys(c.scope.Functions)))
}

// link drops nodes that have no usable ID, and resolves the others' parents.
func (c *checker) link(declared []Node) ([]Node, *dag.DAG) {
	nodes := make([]Node, 0, len(declared))
	ids := make([]string, 0, len(declared))
	c.index = make(map[string]int, len(declared))
	for _, n := range declared {
		switch _, twice := c.index[n.ID]; {
		case n.ID == "" || !utf8.ValidString(n.ID):
			c.report(Error, field("id"), "bad-id", []string{n.ID}, "give every node an ID of UTF-8 text", "%q cannot be a node's ID", n.ID)
		case twice:
			c.doubted[n.ID] = true
			c.report(Error, field("id"), "duplicate-id", []string{n.ID}, "rename one of them", "two nodes have the ID %q", n.ID)
		default:
			c.index[n.ID], nodes, ids = len(nodes), append(nodes, n), append(ids, n.ID)
		}
	}
	parents := make([][]int, len(nodes))
	for i, n := range nodes {
		if !c.meter.Add(meter.Work, len(n.From)*meter.Lookup) {
			break
		}
		for k, id := range n.From {
			if p, ok := c.index[id]; ok {
				parents[i] = append(parents[i], p)
			} else {
				c.report(Error, named("from", k, id), "unknown-node", []string{n.ID}, c.suggestNode(id),
					"node %q reads %q, which does not exist", n.ID, id)
			}
		}
	}
	return nodes, dag.New(ids, parents)
}

// suggestNode searches all IDs, and so stops doing that once there are many faults.
func (c *checker) suggestNode(id string) string {
	if len(c.faults) < 20 && !c.meter.Stopped() {
		if near := suggest.Nearest(id, slices.Collect(maps.Keys(c.index))); near != "" {
			return fmt.Sprintf("add that node, or did you mean %q?", near)
		}
	}
	return "add that node, or correct the ID"
}

func (c *checker) reportCycles(edges *dag.DAG) {
	for _, cycle := range edges.Cycles() {
		var ids, quoted []string
		for _, i := range cycle {
			ids, quoted = append(ids, edges.Names[i]), append(quoted, fmt.Sprintf("%q", edges.Names[i]))
		}
		const most = 20
		if len(quoted) > most {
			quoted = append(quoted[:most], phrase.Number(len(ids)-most)+" more")
		}
		c.report(Error, field("from"), "cycle", ids, "remove one of these reads",
			"a node needs its own result: %s -> %q", strings.Join(quoted, " -> "), ids[0])
	}
}

// arrange renumbers the nodes to the given order.
func (c *checker) arrange(nodes []Node, edges *dag.DAG, order []int) {
	position := make([]int, len(nodes))
	for to, from := range order {
		position[from] = to
	}
	c.nodes, c.facts, c.sound = make([]Node, len(nodes)), make([]facts, len(nodes)), make([]bool, len(nodes))
	ids, parents := make([]string, len(nodes)), make([][]int, len(nodes))
	for to, from := range order {
		c.nodes[to], ids[to], parents[to] = nodes[from], nodes[from].ID, edges.Parents[from]
		c.index[ids[to]] = to
		for k, p := range parents[to] {
			parents[to][k] = position[p]
		}
	}
	c.edges = dag.New(ids, parents)
}

func (c *checker) warnUnused() {
	needed := make([]bool, len(c.nodes))
	for i, n := range slices.Backward(c.nodes) {
		_, isOutput := n.Op.(Output)
		needed[i] = isOutput || slices.ContainsFunc(c.Readers(i), func(r int) bool { return needed[r] })
		if !needed[i] {
			c.report(Warning, Place{}, "unused-node", []string{n.ID}, "remove it, or add an output that reads it",
				"no output needs %s %q, so it never runs", n.Op.Name(), n.ID)
		}
	}
}
