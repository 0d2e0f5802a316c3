package graph

import (
	"slices"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Join pairs the rows of two parents, left and right. It gives the left columns,
// then the right ones less the keys. A NULL key matches nothing.
type Join struct {
	Type JoinType `json:"type,omitempty"`
	// On lists the keys, as {left column, right column}. A cross join has none, and one with Where or AsOf need not.
	On [][2]string `json:"on,omitempty"`
	// Within, unless nil, also requires two times to be close.
	Within *Within `json:"within,omitempty"`
	// RightPrefix, unless empty, makes it give every right column, keys too, with that before its name.
	RightPrefix string `json:"right_prefix,omitempty"`
	// Where, unless empty, is a further condition of a match, as in SQL's ON. It names right columns with their prefix.
	Where string `json:"where,omitempty"`
	// AsOf, unless nil, keeps only the latest of a left row's matches.
	AsOf *AsOf `json:"asof,omitempty"`
}

// JoinType says which rows a [Join] gives. The zero value is InnerJoin.
type JoinType string

// The types of join. An unmatched right row has its keys in the left's columns.
const (
	InnerJoin JoinType = "inner" // the pairs that match
	LeftJoin  JoinType = "left"  // those, and unmatched left rows
	RightJoin JoinType = "right" // those, and unmatched right rows
	FullJoin  JoinType = "full"  // those, and the unmatched rows of both sides
	SemiJoin  JoinType = "semi"  // the left rows that have a match, with only their own columns
	AntiJoin  JoinType = "anti"  // the left rows that have none
	CrossJoin JoinType = "cross" // an inner join with no keys
)

// Within requires a left and a right timestamp to be at most Span apart.
type Within struct {
	Left  string        `json:"left" doc:"required"`
	Right string        `json:"right" doc:"required"`
	Span  time.Duration `json:"span" doc:"required"`
}

// AsOf picks the matching right row whose timestamp is the latest at or before the left's. Of
// tied rows it picks the one that a [Sort] would put last. It goes with an inner or a left join.
type AsOf struct {
	Left  string `json:"left" doc:"required"`
	Right string `json:"right" doc:"required"`
	// Span, unless zero, is how much older the right row may be. A join of two streams needs one.
	Span time.Duration `json:"span,omitempty"`
}

// Name returns "join".
func (Join) Name() string { return "join" }

func (op Join) mapText(m textMap) Op {
	if op.Where != "" {
		op.Where = m.condition(field("where"), op.Where)
	}
	return op
}

func (op Join) canonical() Op {
	if op.Type == InnerJoin {
		op.Type = ""
	}
	return op
}

type joinOp struct {
	Join
	expressions
}

func (op Join) with(x expressions) parsed { return joinOp{Join: op, expressions: x} }

func (joinOp) Parents() (least, most int) { return 2, 2 }

func (op joinOp) Features() (features []string) {
	if op.Type == RightJoin || op.Type == CrossJoin {
		features = append(features, "join "+string(op.Type))
	}
	if op.RightPrefix != "" {
		features = append(features, "join right_prefix")
	}
	if op.Where != "" {
		features = append(features, "join where")
	}
	if op.AsOf != nil {
		features = append(features, "join asof")
	}
	return features
}

// filters reports whether it gives only the left columns.
func (op joinOp) filters() bool { return op.Type == SemiJoin || op.Type == AntiJoin }

// onlyPairs reports whether it gives nothing but the pairs that match.
func (op joinOp) onlyPairs() bool {
	return op.Type == "" || op.Type == InnerJoin || op.Type == CrossJoin
}

// keepsRight reports whether it gives the right rows that have no match.
func (op joinOp) keepsRight() bool { return op.Type == RightJoin || op.Type == FullJoin }

// times returns the left and the right column that must be near in time, and how near; or nil.
func (op joinOp) times() (columns []string, span time.Duration) {
	switch {
	case op.Within != nil:
		return []string{op.Within.Left, op.Within.Right}, op.Within.Span
	case op.AsOf != nil:
		return []string{op.AsOf.Left, op.AsOf.Right}, op.AsOf.Span
	}
	return nil, 0
}

// rightName returns the name under which it gives a right column, if it does.
func (op joinOp) rightName(column string) []string {
	if op.filters() || op.RightPrefix == "" && slices.Contains(op.Key(1), column) {
		return nil
	}
	return []string{op.RightPrefix + column}
}

// rightColumns returns the right columns that some names may stand for.
func (op joinOp) rightColumns(names []string) (columns []string) {
	for _, name := range names {
		if column, ok := strings.CutPrefix(name, op.RightPrefix); ok {
			columns = append(columns, column)
		}
	}
	return columns
}

func (joinOp) GivesAll() bool { return false }

// matchedBy returns the columns of one side that its keys and times compare.
func (op joinOp) matchedBy(k int) []string {
	if times, _ := op.times(); times != nil {
		return append(op.Key(k), times[k])
	}
	return op.Key(k)
}

func (op joinOp) Reads(k int, _, gives Schema) (names []string, all bool) {
	if k == 0 || !op.filters() {
		names = gives.Names()
	}
	for _, where := range op.Conditions {
		names = where.Expr.Columns(names)
	}
	if k == 1 {
		names = op.rightColumns(names)
	}
	return append(op.matchedBy(k), names...), k == 1 && op.AsOf != nil // Ties are broken by every column.
}

func (op joinOp) Origins(k int, parent, gives Schema) (direct, indirect []string) {
	indirect, all := op.Reads(k, parent, nil)
	if all {
		indirect = everyColumn(parent)
	}
	if k == 0 {
		return gives.Names(), indirect
	}
	given := operator.Among(gives.Names())
	for _, c := range parent {
		if slices.ContainsFunc(op.rightName(c.Name), given) {
			direct = append(direct, c.Name)
		}
	}
	for _, pair := range op.On {
		if op.keepsRight() && given(pair[0]) {
			direct = append(direct, pair[1])
		}
	}
	return direct, indirect
}

func (joinOp) Copies(column string) []string { return unchanged(column) }
func (joinOp) Sorts() []expr.Order           { return nil }
func (joinOp) Stateful() bool                { return true }

func (op joinOp) Before(k int, parent Schema, column string) *expr.Expr {
	keepsOwn := !op.keepsRight()
	if k == 1 {
		own, prefixed := strings.CutPrefix(column, op.RightPrefix)
		column = own
		keepsOwn = prefixed && op.rightName(own) != nil && (op.onlyPairs() || op.Type == RightJoin) && op.AsOf == nil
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
	allowed := strategies{
		Whole:        "with no keys, any two rows may match",
		FirstIsTable: s.Ends[0] && op.onlyPairs() && op.AsOf == nil,
		Mixes:        op.keepsRight(),
	}
	switch {
	case op.keepsRight():
		allowed.Broadcast.Why = "every shard would give the unmatched right rows"
	case !s.Ends[1]:
		allowed.Broadcast.Why = "its right side is a stream, which never ends"
	default:
		allowed.Broadcast.Safe = true
	}
	return allowed
}

func (op joinOp) Watermarks(t operator.Timeline) {
	times, span := op.times()
	switch left, right := t.Ends(0), t.Ends(1); {
	case right && !op.keepsRight():
		t.Pass(unchanged)
	case left && (op.onlyPairs() || op.Type == RightJoin) && op.AsOf == nil:
		t.Pass(op.rightName)
	case left || right:
		t.Endless("put the stream on the left and the static table on the right, and use an inner, left, semi or anti join",
			"which of the static rows it gives is known only when the stream ends")
	case times == nil:
		t.Endless("add within or asof, or make one side static", "it would have to keep every row of both sides")
	case op.AsOf != nil && span == 0:
		t.Endless("give its asof a span, or make its right side static", "it would have to remember every key for ever")
	default:
		t.Require(0, times[0])
		t.Require(1, times[1])
		if !op.keepsRight() || !slices.Contains(op.Key(0), times[0]) {
			t.Give(times[0])
		}
		if name := op.rightName(times[1]); name != nil && op.AsOf == nil {
			t.Give(name[0])
		}
	}
}

func (op joinOp) Retention(s step) operator.Retention {
	r := operator.Retention{Saved: !s.Ends[0] && !s.Ends[1]}
	r.Until, r.Span = op.times()
	return r
}

func (op joinOp) Digest(s step, t operator.Tracer, in []digest) (digest, []operator.Columns) {
	held := []operator.Columns{heldColumns(op, 0, s, in[0]), heldColumns(op, 1, s, in[1])}
	pair := digest{Columns: operator.Columns{}}
	for name, hash := range held[1] {
		pair.Columns[op.RightPrefix+name] = hash
	}
	for name, hash := range held[0] {
		pair.Columns[name] = hash
	}
	declared := op.Join
	declared.Where = ""
	rows := t.Hash("join", declared.canonical(), rowsOf(in), in[0].Columns.Of(op.matchedBy(0)), in[1].Columns.Of(op.matchedBy(1)))
	for _, where := range op.Conditions {
		rows = t.Hash(rows, t.Expression(where.Expr, pair))
	}
	if op.AsOf != nil {
		rows = t.Hash(rows, in[1].Columns.Of(s.In[1].Names()))
	}
	return derive(t, rows, s.Out, func(c Column) any { return pair.Columns[c.Name] }), held
}
