package plantest

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/plan"
)

// Options say what a generator may give. The zero value gives batch pipelines.
type Options struct {
	Mode graph.Mode
	// HostCode lets [Pipelines] use code that the executor must be given:
	//
	//   - the step "copy", which gives all the rows of all its parents;
	//   - the step "tally", which gives each key of its parents' rows, then the
	//     int64 count of those rows, and with no key one row, unless there are none;
	//   - the function reverse(string), which reverses characters and keeps a NULL;
	//   - the aggregates total_bytes(string), which is mergeable, and
	//     most_bytes(string), which is not. They give the sum and the greatest of the
	//     lengths in bytes, as an int64, skip NULLs, and give NULL if all are NULL.
	HostCode bool
}

// Pipelines generates pipelines with schemas and with settings as [Variants] gives
// them. They use every operator and nearly every built-in function, and have diamonds,
// self-joins, twins with one fingerprint, and outputs that further nodes read.
// Nothing is volatile, and results that are not exact are only ever copied.
//
// Each URI is "memory://" and a name. Inputs with one URI have one schema. The
// pipelines suit times that are minutes apart, and other values from a small set.
// A few fail on some data, as by a division by zero or a broken expectation.
func Pipelines(o Options) *rapid.Generator[plan.Spec] {
	return rapid.Custom(func(t *rapid.T) plan.Spec {
		p := &pipeline{t: t, Options: o, stream: o.Mode == graph.Stream, wide: draw.OneIn(t, 3)}
		p.declare()
		for range 1 + draw.Below(t, 2) {
			p.offer(p.input())
		}
		for range 1 + draw.Below(t, 7) {
			p.offer(p.step(p.parent()))
		}
		for _, n := range slices.Backward(p.pool) {
			if _, stored := n.Op.(graph.Output); !n.read && !stored && !draw.OneIn(t, 16) {
				p.output(n)
			}
		}
		if !p.writes {
			p.output(p.pool[0])
		}
		return settle(t, plan.Spec{Name: "generated", Mode: o.Mode, Graph: p.build(), Params: p.values})
	})
}

// pipeline is one that is being generated.
type pipeline struct {
	Options
	t       *rapid.T
	stream  bool
	wide    bool // it may have wide decimals, which not every executor takes
	builder graph.Builder
	pool    []*node // what later steps may read
	names   int
	params  graph.Schema
	values  map[string]string
	writes  bool
}

// node is what the generator knows of a node.
type node struct {
	graph.Node
	schema graph.Schema
	loose  []string // columns whose values are not exact
	times  []string // columns that have a watermark in a stream
	gaps   bool     // those may be NULL
	static bool
	degree int // its count of rows is at most that of an input's to this power
	read   bool
}

// firm returns the columns that may be computed with.
func (n *node) firm() graph.Schema {
	return slices.DeleteFunc(slices.Clone(n.schema), func(c graph.Column) bool { return slices.Contains(n.loose, c.Name) })
}

// endless reports whether n's rows never end.
func (p *pipeline) endless(n *node) bool { return p.stream && !n.static }

func (p *pipeline) declare() {
	if draw.OneIn(p.t, 4) {
		param := draw.From(p.t, [2]string{"int64", "2"}, [2]string{"string", "a'b"}, [2]string{"float64", "0.5"},
			[2]string{"decimal(5,2)", "1.50"}, [2]string{"date", "2026-03-29"}, [2]string{"bool", "true"})
		if p.wide && draw.OneIn(p.t, 3) {
			param = [2]string{"decimal(24,2)", "100000000000000000001.50"}
		}
		p.params, p.values = graph.Schema{{Name: "p"}}, map[string]string{"p": param[1]}
		if err := p.params[0].Type.UnmarshalText([]byte(param[0])); err != nil {
			p.t.Fatal(err)
		}
		p.builder.Param("p", p.params[0].Type)
	}
	if text := []graph.Type{graph.String()}; p.HostCode {
		p.builder.Function(graph.Function{Name: "reverse", Args: text, Result: graph.String()})
		p.builder.Function(graph.Function{Name: "total_bytes", Args: text, Result: graph.Int64(), Aggregate: true, Mergeable: true})
		p.builder.Function(graph.Function{Name: "most_bytes", Args: text, Result: graph.Int64(), Aggregate: true})
	}
}

func (p *pipeline) build() *graph.Graph {
	g, err := p.builder.Build()
	if err != nil {
		p.t.Fatalf("plantest generated a graph that is refused:\n%v", err)
	}
	return g
}

// fresh returns a new name. Their order is not that of the calls.
func (p *pipeline) fresh(stem string) string {
	p.names++
	return fmt.Sprintf("%c_%s%d", 'a'+draw.Below(p.t, 4), stem, p.names)
}

func (p *pipeline) column() string {
	p.names++
	if draw.OneIn(p.t, 16) {
		return fmt.Sprintf(`Odd "é" %d`, p.names)
	}
	return fmt.Sprint("c", p.names)
}

// add declares a node, which starts with what is known of its first parent.
func (p *pipeline) add(op graph.Op, from ...*node) *node {
	n := &node{degree: 1}
	if len(from) > 0 {
		*n = *from[0]
	}
	n.Node, n.read = annotated(p.t, graph.Node{ID: p.fresh(op.Name()), Op: op}), false
	for _, parent := range from {
		n.From, parent.read = append(n.From, parent.ID), true
	}
	p.builder.AddNode(n.Node)
	g := p.build()
	i, _ := g.Index(n.ID)
	n.schema = g.Schema(i)
	return n
}

func annotated(t *rapid.T, n graph.Node) graph.Node {
	if draw.OneIn(t, 4) {
		n.Estimate = graph.Estimate{Cost: draw.From(t, 0, 0.5, 60), Rows: draw.From[int64](t, 10, 1000, 1e6), Bytes: draw.From[int64](t, 0, 1e3, 1e9)}
	}
	if draw.OneIn(t, 16) {
		n.Meta = json.RawMessage(`{"owner": "a <b> & c", "tags": [1, 2.50]}`)
	}
	return n
}

func (p *pipeline) offer(n *node) { p.pool = append(p.pool, n) }

func (p *pipeline) parent() *node {
	if draw.OneIn(p.t, 2) {
		return draw.From(p.t, p.pool...)
	}
	return p.pool[len(p.pool)-1]
}

// step adds an operator that reads in, after whatever it needs first.
func (p *pipeline) step(in *node) *node {
	steps := []func(*node) *node{p.selection, p.selection, p.filter, p.aggregate, p.aggregate, p.aggregate,
		p.join, p.join, p.join, p.union, p.sort, p.output, p.twin, p.windowFunctions, p.windowFunctions, p.explode}
	if p.HostCode {
		steps = append(steps, p.custom)
	}
	if n := draw.From(p.t, steps...)(in); n != nil {
		return n
	}
	return p.selection(in)
}

func (p *pipeline) anyType() graph.Type {
	if p.wide && draw.OneIn(p.t, 3) {
		return draw.From(p.t, graph.Decimal(38, 2), graph.Decimal(20, 2), graph.Decimal(19, 0), graph.Decimal(38, 0), graph.Decimal(38, 20))
	}
	if draw.OneIn(p.t, 4) {
		return draw.From(p.t, graph.Decimal(9, 2), graph.Decimal(6, 0), graph.Decimal(12, 3), graph.Decimal(18, 2), graph.Decimal(18, 6))
	}
	return draw.From(p.t, graph.Int64(), graph.Float64(), graph.String(), graph.Int64(), graph.Float64(), graph.Bool(), graph.Date(), graph.Timestamp())
}

func (p *pipeline) input() *node {
	schema := graph.Schema{{Name: "k", Type: graph.Int64()}, {Name: "s", Type: graph.String()}, {Name: "t", Type: graph.Timestamp()}}
	for range 1 + draw.Below(p.t, 4) {
		schema = append(schema, graph.Column{Name: p.column(), Type: p.anyType()})
	}
	return p.source(schema, len(p.pool) > 0 && draw.OneIn(p.t, 4))
}

// source adds an input whose time, unless it is static, is the column t.
func (p *pipeline) source(schema graph.Schema, static bool) *node {
	op := graph.Input{URI: "memory://" + p.fresh("in"), Schema: schema, Static: static && p.stream}
	if !static {
		op.Time = &graph.EventTime{Column: "t", Delay: draw.From(p.t, 0, time.Minute, 5*time.Minute, time.Hour)}
	}
	n := p.add(op)
	n.static, n.gaps = op.Static, static
	if !static {
		n.times = []string{"t"}
	}
	return n
}

// twin adds a node with the fingerprint of another.
func (p *pipeline) twin(of *node) *node {
	if _, stored := of.Op.(graph.Output); stored {
		return nil
	}
	n := *of
	n.ID, n.read = p.fresh("twin"), false
	p.builder.AddNode(n.Node)
	return &n
}

// output stores a node's rows. Static rows enter a stream only through a join.
func (p *pipeline) output(in *node) *node {
	if in.static {
		in = p.joined(p.pool[0], in)
		if in == nil {
			return nil
		}
	}
	op := graph.Output{URI: "memory://" + p.fresh("out")}
	if firm := in.firm(); len(firm) > 0 && draw.OneIn(p.t, 8) {
		condition := p.over(firm).condition(1)
		op.Expect = &graph.Expect{Checks: []string{draw.From(p.t, "(%s) IS NULL OR true", "coalesce(%s, true) OR true", "%s IS NOT NULL")}}
		op.Expect.Checks[0] = fmt.Sprintf(op.Expect.Checks[0], condition)
		if !p.stream && draw.OneIn(p.t, 2) {
			op.Expect.Unique = draw.Some(p.t, 1+draw.Below(p.t, 6), firm.Names())
			op.Expect.Rows = &graph.RowRange{Min: draw.From[int64](p.t, 0, 1), Max: draw.From(p.t, nil, new(int64(30)))}
		}
	}
	p.writes = true
	return p.add(op, in)
}
