package graph

import (
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Sort orders its parent's rows, with NULLs last and ties broken by the remaining
// columns. An output that reads a sort without Per keeps its order.
type Sort struct {
	// Order lists columns, each optionally followed by ASC or DESC, and by NULLS FIRST.
	Order []string `json:"order"`
	// Limit, unless zero, keeps only the first so many rows of each group.
	Limit int `json:"limit,omitempty" doc:"positive"`
	// Per lists the columns that make the groups. With none, all rows are one group.
	Per []string `json:"per,omitempty"`
}

// Name returns "sort".
func (Sort) Name() string { return "sort" }

func (op Sort) mapText(m textMap) Op {
	op.Order = mapList("order", op.Order, m.order)
	return op
}

func (op Sort) canonical() Op { return op }

type sortOp struct {
	declared Sort
	expressions
	firstRelease
}

func (op Sort) with(x expressions) parsed { return sortOp{declared: op, expressions: x} }

func (sortOp) Parents() (least, most int) { return 1, 1 }

func (op sortOp) check(n *nodeCheck) Schema {
	if len(op.declared.Order) == 0 {
		n.fail(field("order"), "bad-field", `list columns, such as "total DESC"`, "it has no order")
	}
	if op.declared.Limit < 0 {
		n.fail(field("limit"), "bad-field", "leave it out to keep all rows", "its limit is negative")
	}
	n.order(op.declared.Order, op.Order)
	n.columns(n.in[0], op.declared.Per, "per")
	return n.passOn()
}

// GivesAll and Reads hold every column, since ties are broken by them all.
func (sortOp) GivesAll() bool                                       { return true }
func (sortOp) Reads(int, Schema, Schema) (names []string, all bool) { return nil, true }

func (op sortOp) Origins(_ int, parent, gives Schema) (direct, indirect []string) {
	if op.declared.Limit > 0 { // Of rows that tie, the other columns decide which stay.
		return gives.Names(), everyColumn(parent)
	}
	return gives.Names(), slices.Concat(op.declared.Per, columnsIn(op.Order))
}

func (sortOp) Copies(column string) []string { return unchanged(column) }

func (op sortOp) Before(_ int, parent Schema, column string) *expr.Expr {
	if op.declared.Limit > 0 {
		return byGroup(op.declared.Per, parent, column)
	}
	return expr.Reference(column)
}

func (op sortOp) Sorts() []expr.Order {
	if len(op.declared.Per) > 0 {
		return nil
	}
	return op.Order
}

func (sortOp) Stateful() bool      { return true }
func (op sortOp) Key(int) []string { return op.declared.Per }

func (op sortOp) Strategies(step) strategies {
	if op.declared.Limit == 0 {
		return strategies{Whole: "a full sort needs all rows on one shard"}
	}
	return strategies{Rollup: operator.Choice{Safe: true}, Whole: "the first rows may be on any shard"}
}

func (op sortOp) perWindow() bool { return slices.Contains(op.declared.Per, WindowEnd) }

// closedBy returns the column whose watermark lets rows out.
func (op sortOp) closedBy() string {
	if op.perWindow() {
		return WindowEnd
	}
	return op.Order[0].Column
}

func (op sortOp) Watermarks(t operator.Timeline) {
	t.Pass(unchanged)
	if !op.perWindow() && (op.declared.Limit > 0 || op.Order[0].Descending || op.Order[0].NullsFirst) {
		t.Endless(`order by the event time, ascending and with no limit; or put "window_end" in per`, "it would have to wait for the last row")
		return
	}
	t.Require(0, op.closedBy())
}

func (op sortOp) Retention(step) operator.Retention {
	return operator.Retention{Saved: true, Until: []string{op.closedBy()}}
}

func (op sortOp) Digest(_ step, t operator.Tracer, in []digest) (digest, []operator.Columns) {
	held := columnsOf(in)
	rows := t.Hash("sort", each(op.Order, expr.Order.String), op.declared.Limit, op.declared.Per, rowsOf(in), held)
	return digest{Rows: rows, Columns: in[0].Columns}, held
}
