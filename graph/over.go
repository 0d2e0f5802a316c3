package graph

import (
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Over gives each of its parent's rows, followed by some columns that are computed from the row's group: SQL's window functions.
//
// With no Order, an aggregate sees the whole group. With one, it sees from the start through the rows that tie with
// this one, or else its Frame. Where ties matter, the remaining columns break them, as in a [Sort].
type Over struct {
	// Per lists the columns that make the groups. With none, all rows are one group.
	Per []string `json:"per,omitempty"`
	// Order is as a Sort's.
	Order []string `json:"order,omitempty"`
	// Columns are each "function(...) AS name": an aggregate, row_number, rank, dense_rank, lag or lead.
	Columns []string `json:"columns"`
	// Frame, unless nil, is the rows that each aggregate sees.
	Frame *Frame `json:"frame,omitempty"`
	// Gap, unless zero, starts a new group at a row whose time is more than this after the one before.
	// That time is the first column of Order, which must be ascending, as it must for a Frame's Span.
	Gap time.Duration `json:"gap,omitempty"`
}

// Frame is the rows that an aggregate of an [Over] sees. Set one of its fields.
type Frame struct {
	// Rows makes it this row, and so many before it.
	Rows int `json:"rows,omitempty" doc:"positive"`
	// Span makes it all rows from so long before this one's time through that time.
	Span time.Duration `json:"span,omitempty"`
}

// Name returns "over".
func (Over) Name() string { return "over" }

func (op Over) mapText(m textMap) Op {
	op.Order = mapList("order", op.Order, m.order)
	op.Columns = mapList("columns", op.Columns, m.column)
	return op
}

func (op Over) canonical() Op { return op }

type overOp struct {
	declared Over
	expressions
}

func (op Over) with(x expressions) parsed { return overOp{declared: op, expressions: x} }

func (overOp) Parents() (least, most int) { return 1, 1 }
func (overOp) Features() []string         { return []string{"operator over"} }

// frame returns the zero Frame if it has none.
func (op overOp) frame() Frame {
	if op.declared.Frame == nil {
		return Frame{}
	}
	return *op.declared.Frame
}

func (op overOp) check(n *nodeCheck) Schema {
	d := op.declared
	if len(d.Columns) == 0 {
		n.fail(field("columns"), "bad-field", `list them, such as "row_number() AS n"`, "it has no columns")
	}
	if n.tooMany(len(d.Columns), "columns") || !n.affordSearches(len(d.Columns), len(n.in[0])) {
		return nil
	}
	n.columns(n.in[0], d.Per, "per")
	n.order(d.Order, op.Order)
	op.checkExtent(n)
	schema, aggregates := slices.Clone(n.in[0]), 0
	for _, item := range op.Columns {
		if n.meter.Stopped() {
			return nil
		}
		call, err := n.scopeOf(n.in[0]).CheckWindowCall(item.Expr)
		if !n.ok(item, err) {
			return nil
		}
		for _, arg := range call.Args {
			n.countChecked(arg)
		}
		if call.Aggregate != nil {
			aggregates++
		}
		schema = append(schema, Column{Name: item.Name, Type: Type(call.Type)})
	}
	if d.Frame != nil && aggregates == 0 && !n.failed {
		n.fail(field("frame"), "bad-field", "remove it", "a frame concerns only aggregates, and it has none")
	}
	if n.in[0] == nil || n.failed {
		return nil
	}
	return schema
}

// checkExtent checks the frame and the gap.
func (op overOp) checkExtent(n *nodeCheck) {
	d, frame := op.declared, op.frame()
	n.duration(d.Gap, "gap")
	n.duration(frame.Span, "frame.span")
	switch {
	case d.Frame != nil && (frame.Rows < 0 || frame.Rows > 0 == (frame.Span > 0)):
		n.fail(field("frame"), "bad-field", "give it one of the two, above zero", "its frame needs either rows or a span")
	case len(d.Order) == 0 && (d.Frame != nil || d.Gap > 0):
		n.fail(field("order"), "bad-field", "give it one", "a frame or a gap needs an order")
	case len(op.Order) > 0 && (frame.Span > 0 || d.Gap > 0):
		n.timeColumn(n.in[0], op.Order[0].Column, field("order"), "a span or a gap")
		if op.Order[0].Descending || op.Order[0].NullsFirst {
			n.fail(field("order"), "bad-field", "order by the time alone first",
				"a span or a gap needs an order that is ascending, with NULLs last")
		}
	}
}

func (overOp) GivesAll() bool { return false }

func (op overOp) Reads(_ int, _, gives Schema) (names []string, all bool) {
	names = slices.Concat(gives.Names(), op.declared.Per, columnsIn(op.Order))
	for _, item := range giving(op.Columns, gives) {
		names = item.Expr.Columns(names)
		all = all || expr.BreaksTies(item.Expr, op.frame().Rows > 0)
	}
	return names, all
}

func (op overOp) Origins(k int, parent, gives Schema) (direct, indirect []string) {
	direct = gives.Names()
	calls := giving(op.Columns, gives)
	if len(calls) == 0 {
		return direct, nil
	}
	indirect = slices.Concat(op.declared.Per, columnsIn(op.Order))
	if _, all := op.Reads(k, parent, gives); all {
		indirect = everyColumn(parent)
	}
	for _, item := range calls {
		arguments, filter := item.Expr.CallColumns()
		direct = append(direct, arguments...)
		indirect = append(indirect, filter...)
	}
	return direct, indirect
}

func (overOp) Copies(column string) []string { return unchanged(column) }
func (overOp) Sorts() []expr.Order           { return nil }
func (overOp) Stateful() bool                { return true }
func (op overOp) Key(int) []string           { return op.declared.Per }

func (op overOp) Before(_ int, parent Schema, column string) *expr.Expr {
	return byGroup(op.declared.Per, parent, column)
}

func (overOp) Strategies(step) strategies {
	return strategies{
		Whole:  "with nothing in per, all rows are one group",
		Rollup: operator.Choice{Why: "each row needs the others of its group"},
	}
}

func (op overOp) Watermarks(t operator.Timeline) {
	t.Pass(unchanged)
	calls := func(names ...string) bool {
		return slices.ContainsFunc(op.Columns, func(item expr.Item) bool { return slices.Contains(names, item.Expr.Name) })
	}
	counts := calls(expr.RowNumber, expr.Rank, expr.DenseRank, expr.Lag)
	switch {
	case len(op.Order) == 0 || op.Order[0].Descending || op.Order[0].NullsFirst:
		const fix = "order by the event time first, ascending; or for the best rows of each window, use a sort with per and limit"
		t.Endless(fix, "it would have to wait for the last row")
	case calls(expr.Lead):
		t.Endless("use lag, in the later row", "lead would have to wait for a row that may never come")
	case op.declared.Gap == 0 && counts:
		t.Endless("give it a gap, after which a quiet key starts afresh", "it would have to remember every key for ever")
	case op.declared.Gap == 0 && op.frame().Span == 0:
		t.Endless("give it a frame with a span, or a gap after which a quiet key starts afresh", "it would have to remember every key for ever")
	default:
		t.Require(0, op.Order[0].Column)
	}
}

func (op overOp) Retention(step) operator.Retention {
	r := operator.Retention{Saved: true, Span: max(op.declared.Gap, op.frame().Span)}
	if len(op.Order) > 0 {
		r.Until = []string{op.Order[0].Column}
	}
	return r
}

func (op overOp) Digest(s step, t operator.Tracer, in []digest) (digest, []operator.Columns) {
	d, parent := op.declared, in[0].Columns
	groups := t.Hash("over", in[0].Rows, d.Per, parent.Of(d.Per), each(op.Order, expr.Order.String), parent.Of(columnsIn(op.Order)),
		d.Frame, d.Gap)
	held := heldColumns(op, 0, s, in[0])
	for _, item := range giving(op.Columns, s.Out) {
		var tieBreakers []operator.Hash
		if expr.BreaksTies(item.Expr, op.frame().Rows > 0) {
			tieBreakers = parent.Of(s.In[0].Names())
		}
		held[item.Name] = t.Hash(t.Expression(item.Expr, in[0]), tieBreakers)
	}
	return derive(t, groups, s.Out, func(c Column) any { return held[c.Name] }), []operator.Columns{held}
}
