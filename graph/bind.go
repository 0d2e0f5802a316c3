package graph

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Bind returns the graph with each parameter replaced by its value, given as
// text: "2026-01-31" for a date. A value is only ever a value, never code or a
// further path segment. The nodes keep their positions and their [Graph.Logic].
// Compiling a plan calls Bind, so few programs need to. It keeps to the [Limits] that g was built within.
func (g *Graph) Bind(values map[string]string) (*Graph, error) {
	return g.bind(values, newMeter(context.Background(), meter.Limits(g.limits)))
}

// bindForPasses holds the graph to a meter's limits, which may be lower than those that it was built within.
func (g *Graph) bindForPasses(values map[string]string, m *meter.Meter) (*Graph, error) {
	bound, err := g.bind(values, m)
	if err != nil {
		return nil, err
	}
	m = m.Fresh()
	m.Add(meter.Steps, bound.Len())
	for i := range bound.facts {
		if cost := &bound.facts[i].cost; cost.Terms > 0 {
			m.At(bound.nodes[i].ID)
			m.Add(meter.Terms, cost.Terms)
			m.Add(meter.PatternSize, bound.facts[i].newPatterns)
		}
	}
	if m.Stopped() {
		return nil, m.Err()
	}
	return bound.metered(m.Fresh()), nil
}

func (g *Graph) bind(values map[string]string, m *meter.Meter) (*Graph, error) {
	if len(g.params) == 0 && len(values) == 0 {
		return g, nil
	}
	c := &checker{meter: m, declaredNames: meter.Names(slices.Collect(maps.Keys(g.params)))}
	bound := g.parseValues(c, values)
	if err := c.err(); err != nil {
		return nil, err
	}
	b := Builder{functions: g.functions, reprinted: true}
	trees := 0
	for i, n := range g.nodes {
		m.At(n.ID)
		// Both graphs are held, each with its own trees. Building counts the second, but by then much is spent.
		trees += g.facts[i].written * termBytes
		m.Add(meter.Bytes, g.facts[i].written*termBytes)
		m.Fits(meter.Bytes, 2*trees)
		if m.Stopped() {
			break
		}
		used := false
		afford := func(name string) bool { return m.Add(meter.Bytes, len(values[name])*boundCopies) }
		inURI := func(name string) string {
			if !afford(name) {
				return ""
			}
			text := value.Format(bound[name], value.Type(g.params[name]))
			used = true
			if !fitsSegment(text) {
				c.report(Error, field("uri"), "bad-param", []string{n.ID},
					`use a value that starts with no dot and has none of / \ * ? [ ] { } # @`,
					"parameter %q is in the URI of %q, where %q would be more than a name", name, n.ID, text)
			}
			return text
		}
		lookup := func(name string) (value.Type, value.Scalar) {
			used = true
			if !afford(name) {
				return value.Type(g.params[name]), value.Scalar{}
			}
			return value.Type(g.params[name]), bound[name]
		}
		if op := reprint(n.Op, g.facts[i].parsed.Parsed(), &binder{inURI: inURI, inExpression: lookup}); used {
			n.Op = op
		}
		b.nodes = append(b.nodes, n)
	}
	if err := c.err(); err != nil {
		return nil, err
	}
	m.At("")
	result, err := b.build(m, g.limits)
	if err != nil {
		return nil, err
	}
	for i := range result.facts {
		result.facts[i].logic = g.facts[i].logic
		result.facts[i].canonical = g.facts[i].canonical
	}
	return result, nil
}

func (g *Graph) parseValues(c *checker, values map[string]string) map[string]value.Scalar {
	for _, name := range slices.Sorted(maps.Keys(values)) { // In order, since only the first faults may be kept.
		if _, ok := g.params[name]; !ok && !c.meter.Stopped() {
			c.report(Error, field("params"), "bad-param", nil, suggest.Fix(name, "parameters", slices.Sorted(maps.Keys(g.params))),
				"a value is given for the unknown parameter %q", name)
		}
	}
	bound := map[string]value.Scalar{}
	for _, name := range slices.Sorted(maps.Keys(g.params)) {
		t, at := g.params[name], field("params."+name+".value")
		text, given := values[name]
		v, err := value.Parse([]byte(text), value.Type(t))
		switch {
		case !given:
			c.report(Error, at, "bad-param", nil, "give it one when compiling", "parameter %q has no value", name)
		case !utf8.ValidString(text):
			c.report(Error, at, "bad-param", nil, "use UTF-8 text", "parameter %q cannot be %q", name, text)
		case err != nil:
			c.report(Error, at, "bad-param", nil, "write it as CSV would: 12.5, true, 2026-01-31, 2026-01-31T09:30:00Z",
				"parameter %q is a %s, and %q is %v", name, t, text, err)
		}
		bound[name] = v
	}
	return bound
}

func fitsSegment(text string) bool {
	return text != "" && text[0] != '.' && !strings.ContainsAny(text, `/\*?[]{}#@`) && !strings.ContainsFunc(text, unicode.IsControl)
}
