package graph

import (
	"cmp"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Union gives all the rows of all its parents. Their columns are matched by name,
// and have the first parent's order.
type Union struct{}

// Name returns "union".
func (Union) Name() string { return "union" }

func (op Union) mapText(textMap) Op { return op }
func (op Union) canonical() Op      { return op }

type unionOp struct {
	expressions
	stateless
	firstRelease
}

func (Union) with(x expressions) parsed { return unionOp{expressions: x} }

func (unionOp) Parents() (least, most int) { return 1, math.MaxInt }

func (unionOp) check(n *nodeCheck) Schema {
	if slices.ContainsFunc(n.in, func(s Schema) bool { return s == nil }) {
		return nil
	}
	byName := func(s Schema) Schema {
		return slices.SortedFunc(slices.Values(s), func(a, b Column) int { return cmp.Compare(a.Name, b.Name) })
	}
	first := byName(n.in[0])
	for k, schema := range n.in[1:] {
		if n.meter.Stopped() {
			return nil
		}
		if !slices.Equal(schema, n.in[0]) && !slices.Equal(byName(schema), first) {
			n.fail(named("from", k+1, n.node.From[k+1]), "type-mismatch", "make their columns alike with a select",
				"%q has (%s) where %q has (%s)",
				n.node.From[k+1], without(schema, first), n.node.From[0], without(first, schema))
		}
	}
	return n.in[0]
}

func without(schema, other Schema) Schema {
	shared := make(map[Column]bool, len(other))
	for _, c := range other {
		shared[c] = true
	}
	return slices.DeleteFunc(slices.Clone(schema), func(c Column) bool { return shared[c] })
}

func (unionOp) GivesAll() bool                                          { return false }
func (unionOp) Reads(_ int, _, gives Schema) (names []string, all bool) { return gives.Names(), false }
func (unionOp) Copies(column string) []string                           { return unchanged(column) }
func (unionOp) Watermarks(t operator.Timeline)                          { t.Pass(unchanged) }

func (unionOp) Origins(_ int, _, gives Schema) (direct, indirect []string) { return gives.Names(), nil }

func (unionOp) Before(_ int, _ Schema, column string) *expr.Expr { return expr.Reference(column) }

func (unionOp) Digest(s step, t operator.Tracer, in []digest) (digest, []operator.Columns) {
	return derive(t, t.Hash("union", rowsOf(in)), s.Out, func(c Column) any {
		return each(in, func(parent digest) operator.Hash { return parent.Columns[c.Name] })
	}), nil
}
