package graph

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Op is what a node does: one of [Input], [Select], [Filter], [Join], [Union],
// [Aggregate], [Sort], [Over], [Explode], [Custom] and [Output]. Later releases may add more.
type Op interface {
	// Name returns the operator's name in documents, such as "filter".
	Name() string

	// mapText returns a copy in which each URI and expression has been through m.
	mapText(m textMap) Op
	// canonical spells each default one way. Fingerprints and digests hash what it returns.
	canonical() Op
	// with joins the operator to its parsed expressions.
	with(x expressions) parsed
}

// parsed answers all that is asked about an operator.
type parsed interface {
	operator.Operator[Schema]
	// check reports the node's faults, and returns its columns. Expressions that could not be parsed are left out.
	check(n *nodeCheck) Schema
}

type (
	expressions = operator.Expressions
	step        = operator.Step[Schema]
	strategies  = operator.Strategies[Schema]
	digest      = operator.Digest
)

// Operators is for pipeplan's own packages, and what it returns is not part of the API.
func Operators() operator.Table[*Graph, Op, Function, Schema] {
	return operator.Table[*Graph, Op, Function, Schema]{
		All: func() []Op {
			return []Op{Input{}, Select{}, Filter{}, Join{}, Union{}, Aggregate{}, Sort{}, Over{}, Explode{}, Custom{}, Output{}}
		},
		Of:     func(g *Graph, node int) operator.Operator[Schema] { return g.facts[node].parsed },
		Text:   func(g *Graph, node int) string { return g.facts[node].canonical },
		Scope:  newScope,
		Paired: func(join Op, left, right Schema) Schema { return paired(join.(Join), left, right) },
		Parse: func(op Op) (_ operator.Operator[Schema], err error) {
			p := parse(op, func(_ expr.Item, fault error) { err = cmp.Or(err, fault) }, func(*expr.Expr) bool { return true })
			return p, err
		},
		Canonical:   func(op Op, x expressions) Op { return reprint(op, x, nil).canonical() },
		Identify:    identifyStep,
		SchemaBytes: Schema.bytes,
		NewMeter:    newMeter,
		Bind:        (*Graph).bindForPasses,
		Meter:       func(g *Graph) *meter.Meter { return g.passes },
		Metered:     (*Graph).metered,
		Cost:        func(g *Graph, node int) operator.Cost { return g.facts[node].cost },
	}
}

// stateless is embedded by an operator that needs no two rows together.
type stateless struct{}

func (stateless) Sorts() []expr.Order               { return nil }
func (stateless) Stateful() bool                    { return false }
func (stateless) Key(int) []string                  { return nil }
func (stateless) Strategies(step) strategies        { return strategies{} }
func (stateless) Retention(step) operator.Retention { return operator.Retention{} }

// firstRelease is embedded by an operator that has no field which the first release lacked.
type firstRelease struct{}

func (firstRelease) Features() []string { return nil }

func unchanged(column string) []string { return []string{column} }

// keeping returns a column's name if it is one of those that are kept.
func keeping(kept []string, column string) []string {
	if slices.Contains(kept, column) {
		return unchanged(column)
	}
	return nil
}

// giving returns the items that give some columns.
func giving(items []expr.Item, gives Schema) []expr.Item {
	given := operator.Among(gives.Names())
	return slices.DeleteFunc(slices.Clone(items), func(item expr.Item) bool { return !given(item.Name) })
}

func columnsIn(order []expr.Order) []string {
	return each(order, func(o expr.Order) string { return o.Column })
}

func rowsOf(in []digest) []operator.Hash {
	return each(in, func(l digest) operator.Hash { return l.Rows })
}
func columnsOf(in []digest) []operator.Columns {
	return each(in, func(l digest) operator.Columns { return l.Columns })
}

// heldColumns returns the hashes of the columns that an operator reads of its k'th parent.
func heldColumns(op parsed, k int, s step, parent digest) operator.Columns {
	names, all := op.Reads(k, s.In[k], s.Out)
	read, held := operator.Among(names), operator.Columns{}
	for _, c := range s.In[k] {
		if all || read(c.Name) {
			held[c.Name] = parent.Columns[c.Name]
		}
	}
	return held
}

// derive returns a digest in which each column follows from the rows and from what source says of it.
func derive(t operator.Tracer, rows operator.Hash, schema Schema, source func(Column) any) digest {
	out := digest{Rows: rows, Columns: operator.Columns{}}
	for _, c := range schema {
		out.Columns[c.Name] = t.Hash(rows, source(c))
	}
	return out
}

// opaque is derive for columns that are known only by their names and types.
func opaque(t operator.Tracer, rows operator.Hash, schema Schema) digest {
	return derive(t, rows, schema, func(c Column) any { return c })
}

func each[From, To any](list []From, f func(From) To) (out []To) {
	for _, x := range list {
		out = append(out, f(x))
	}
	return out
}

// byGroup is the Before of an operator that treats each group of rows on its own. Floats that
// are one key can be told apart, as 0 and -0, so a filter by one could split a group.
func byGroup(key []string, parent Schema, column string) *expr.Expr {
	if i := parent.Index(column); i < 0 || parent[i].Type == Float64() || !slices.Contains(key, column) {
		return nil
	}
	return expr.Reference(column)
}
