package graph

import (
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Filter keeps the rows of its parent for which a condition is true.
type Filter struct {
	Where string `json:"where"`
}

// Name returns "filter".
func (Filter) Name() string { return "filter" }

func (op Filter) mapText(m textMap) Op { return Filter{Where: m.condition(field("where"), op.Where)} }
func (op Filter) canonical() Op        { return op }

type filterOp struct {
	expressions
	stateless
	firstRelease
}

func (Filter) with(x expressions) parsed { return filterOp{expressions: x} }

func (filterOp) Parents() (least, most int) { return 1, 1 }

func (op filterOp) check(n *nodeCheck) Schema {
	n.conditions(op.Conditions)
	return n.passOn()
}

func (filterOp) GivesAll() bool { return false }

func (op filterOp) Reads(_ int, _, gives Schema) (names []string, all bool) {
	return op.Conditions[0].Expr.Columns(gives.Names()), false
}

func (op filterOp) Origins(_ int, _, gives Schema) (direct, indirect []string) {
	return gives.Names(), op.Conditions[0].Expr.Columns(nil)
}

func (filterOp) Copies(column string) []string  { return unchanged(column) }
func (filterOp) Watermarks(t operator.Timeline) { t.Pass(unchanged) }

func (filterOp) Before(_ int, _ Schema, column string) *expr.Expr { return expr.Reference(column) }

func (op filterOp) Digest(_ step, t operator.Tracer, in []digest) (digest, []operator.Columns) {
	rows := t.Hash("filter", rowsOf(in), t.Expression(op.Conditions[0].Expr, in[0]))
	return digest{Rows: rows, Columns: in[0].Columns}, nil
}
