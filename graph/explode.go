package graph

import (
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Explode gives a row for each element of a JSON array that a column holds as text: its parent's
// columns, and then the element. NULL and an empty array give no row, and other text fails the job.
type Explode struct {
	Column string `json:"column" doc:"required"`
	// As names the element, which is text too: a string without its quotes, NULL for null, and otherwise its JSON.
	As string `json:"as" doc:"required"`
}

// Name returns "explode".
func (Explode) Name() string { return "explode" }

func (op Explode) mapText(textMap) Op { return op }
func (op Explode) canonical() Op      { return op }

type explodeOp struct {
	Explode
	expressions
	stateless
}

func (op Explode) with(x expressions) parsed { return explodeOp{Explode: op, expressions: x} }

func (explodeOp) Parents() (least, most int) { return 1, 1 }
func (explodeOp) Features() []string         { return []string{"operator explode"} }

func (op explodeOp) check(n *nodeCheck) Schema {
	at := named("column", 0, op.Column)
	c, ok := n.column(n.in[0], op.Column, at, "column")
	if ok && c.Type != String() {
		n.fail(at, "type-mismatch", "declare it as a string, which holds a nested value's JSON",
			"it needs text, and %q is %s", c.Name, c.Type)
	}
	if n.in[0] == nil {
		return nil
	}
	return append(slices.Clip(n.in[0]), Column{Name: op.As, Type: String()})
}

func (explodeOp) GivesAll() bool { return false }

func (op explodeOp) Reads(_ int, _, gives Schema) (names []string, all bool) {
	return append(gives.Names(), op.Column), false
}

func (op explodeOp) Origins(_ int, _, gives Schema) (direct, indirect []string) {
	direct = gives.Names()
	if i := gives.Index(op.As); i >= 0 {
		direct[i] = op.Column
	}
	return direct, []string{op.Column}
}

func (explodeOp) Copies(column string) []string  { return unchanged(column) }
func (explodeOp) Watermarks(t operator.Timeline) { t.Pass(unchanged) }

func (op explodeOp) Before(_ int, _ Schema, column string) *expr.Expr {
	if column == op.As {
		return nil
	}
	return expr.Reference(column)
}

func (op explodeOp) Digest(s step, t operator.Tracer, in []digest) (digest, []operator.Columns) {
	rows := t.Hash("explode", in[0].Rows, in[0].Columns[op.Column])
	return derive(t, rows, s.Out, func(c Column) any { return in[0].Columns[c.Name] }), nil
}
