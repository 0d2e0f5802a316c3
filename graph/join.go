package graph

import (
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Join pairs the rows of two parents, left and right. It gives the left columns,
// then the right ones less the keys. A NULL key matches nothing.
type Join struct {
	Type JoinType `json:"type,omitempty"`
	// On lists the keys, as {left column, right column}.
	On [][2]string `json:"on"`
	// Within, unless nil, also requires two times to be close.
	Within *Within `json:"within,omitempty"`
}

// JoinType says which rows a [Join] gives. The zero value is InnerJoin.
type JoinType string

// The types of join.
const (
	InnerJoin JoinType = "inner" // the pairs that match
	LeftJoin  JoinType = "left"  // those, and unmatched left rows
	FullJoin  JoinType = "full"  // those, and unmatched right rows
	SemiJoin  JoinType = "semi"  // the left rows that have a match, with only their own columns
	AntiJoin  JoinType = "anti"  // the left rows that have none
)

// Within requires a left and a right timestamp to be at most Span apart.
type Within struct {
	Left  string        `json:"left" doc:"required"`
	Right string        `json:"right" doc:"required"`
	Span  time.Duration `json:"span" doc:"required"`
}

// Name returns "join".
func (Join) Name() string { return "join" }

func (op Join) mapText(textMap) Op { return op }

func (op Join) canonical() Op {
	if op.Type == InnerJoin {
		op.Type = ""
	}
	return op
}

type joinOp struct {
	Join
	expressions
	firstRelease
}

func (op Join) with(x expressions) parsed { return joinOp{Join: op, expressions: x} }

func (joinOp) Parents() (least, most int) { return 2, 2 }

// filters reports whether it gives only the left columns.
func (op joinOp) filters() bool { return op.Type == SemiJoin || op.Type == AntiJoin }

func (op joinOp) check(n *nodeCheck) Schema {
	oneOf(n, op.Type, "type", InnerJoin, LeftJoin, FullJoin, SemiJoin, AntiJoin)
	left, right := n.in[0], n.in[1]
	if len(op.On) == 0 {
		n.fail("bad-field", "list pairs of a left and a right column; for a cross join, give each side a constant column", "it has no keys")
	}
	if n.tooMany(len(op.On), "on") || !n.affordSearches(len(op.On), 2*(len(left)+len(right))) {
		return nil
	}
	for i, pair := range op.On {
		if op.Type == FullJoin && slices.ContainsFunc(op.On[:i], func(p [2]string) bool { return p[0] == pair[0] }) {
			n.fail("duplicate-column", "pair a copy of it, made in a select", "a full join would fill the key %q from two right columns", pair[0])
		}
		l, okL := n.column(left, pair[0], "the left of on")
		r, okR := n.column(right, pair[1], "the right of on")
		exact := value.Type(l.Type).Exact() && value.Type(r.Type).Exact()
		if okL && okR && l.Type != r.Type && (!exact || op.Type == FullJoin) {
			n.fail("type-mismatch", "give them one type first, with CAST", "the keys %q and %q are %s and %s", l.Name, r.Name, l.Type, r.Type)
		}
	}
	if w := op.Within; w != nil {
		n.timeColumn(left, w.Left, "the left of within")
		n.timeColumn(right, w.Right, "the right of within")
		n.duration(w.Span, "span")
	}
	if op.filters() {
		return left
	}
	if left == nil || right == nil || n.failed {
		return nil
	}
	schema := slices.Clone(left)
	for _, c := range right {
		if !slices.ContainsFunc(op.On, func(pair [2]string) bool { return pair[1] == c.Name }) {
			schema = append(schema, c)
		}
	}
	return schema
}

func (joinOp) GivesAll() bool { return false }

// matchedBy returns the columns of one side that decide a match.
func (op joinOp) matchedBy(k int) []string {
	if op.Within == nil {
		return op.Key(k)
	}
	return append(op.Key(k), [...]string{op.Within.Left, op.Within.Right}[k])
}

func (op joinOp) Reads(k int, _, gives Schema) (names []string, all bool) {
	if k == 1 && op.filters() {
		return op.matchedBy(k), false
	}
	return append(op.matchedBy(k), gives.Names()...), false
}

func (joinOp) Copies(column string) []string { return unchanged(column) }
func (joinOp) Sorts() []expr.Order           { return nil }
func (joinOp) Stateful() bool                { return true }

func (op joinOp) Before(k int, parent Schema, column string) *expr.Expr {
	keepsOwn := op.Type != FullJoin
	if k == 1 {
		keepsOwn = (op.Type == "" || op.Type == InnerJoin) && !slices.Contains(op.Key(1), column)
	}
	if !keepsOwn || parent.Index(column) < 0 {
		return nil
	}
	return expr.Reference(column)
}

func (op joinOp) Key(k int) []string {
	return each(op.On, func(pair [2]string) string { return pair[k] })
}

func (op joinOp) Strategies(s step) strategies {
	firstIsTable := s.Ends[0] && (op.Type == "" || op.Type == InnerJoin)
	switch {
	case op.Type == FullJoin:
		return strategies{Broadcast: operator.Choice{Why: "every shard would give the unmatched right rows"}, Mixes: true}
	case !s.Ends[1]:
		return strategies{Broadcast: operator.Choice{Why: "its right side is a stream, which never ends"}, FirstIsTable: firstIsTable}
	}
	return strategies{Broadcast: operator.Choice{Safe: true}, FirstIsTable: firstIsTable}
}

func (op joinOp) Watermarks(t operator.Timeline) {
	switch left, right := t.Ends(0), t.Ends(1); {
	case right && op.Type != FullJoin:
		t.Pass(unchanged)
	case left && (op.Type == "" || op.Type == InnerJoin):
		t.Pass(func(column string) []string {
			return slices.DeleteFunc([]string{column}, operator.Among(op.Key(1)))
		})
	case left || right:
		t.Endless("put the stream on the left and the static table on the right, and use an inner, left, semi or anti join",
			"which of the static rows it gives is known only when the stream ends")
	case op.Within == nil:
		t.Endless("add within, or make one side static", "it would have to keep every row of both sides")
	default:
		t.Require(0, op.Within.Left)
		t.Require(1, op.Within.Right)
		if op.Type != FullJoin || !slices.Contains(op.Key(0), op.Within.Left) {
			t.Give(op.Within.Left)
		}
		if !op.filters() && !slices.Contains(op.Key(1), op.Within.Right) {
			t.Give(op.Within.Right)
		}
	}
}

func (op joinOp) Retention(s step) operator.Retention {
	r := operator.Retention{Saved: !s.Ends[0] && !s.Ends[1]}
	if w := op.Within; w != nil {
		r.Until, r.Span = []string{w.Left, w.Right}, w.Span
	}
	return r
}

func (op joinOp) Lineage(s step, t operator.Tracer, in []lineage) (lineage, []operator.Columns) {
	held := []operator.Columns{{}, {}}
	for k := range held {
		names, _ := op.Reads(k, s.In[k], s.Out)
		read := operator.Among(names)
		for _, c := range s.In[k] {
			if read(c.Name) {
				held[k][c.Name] = in[k].Columns[c.Name]
			}
		}
	}
	rows := t.Hash("join", op.canonical(), rowsOf(in), in[0].Columns.Of(op.matchedBy(0)), in[1].Columns.Of(op.matchedBy(1)))
	return derive(t, rows, s.Out, func(c Column) any {
		if left, ok := held[0][c.Name]; ok {
			return left
		}
		return held[1][c.Name]
	}), held
}
