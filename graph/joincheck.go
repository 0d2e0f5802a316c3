package graph

import (
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func (op joinOp) check(n *nodeCheck) Schema {
	if op.Type == "asof" {
		n.fail(field("type"), "bad-field", `make it "inner" or "left", and name the times in the field asof`, `type cannot be "asof"`)
		return nil
	}
	oneOf(n, op.Type, "type", InnerJoin, LeftJoin, RightJoin, FullJoin, SemiJoin, AntiJoin, CrossJoin)
	left, right := n.in[0], n.in[1]
	if n.tooMany(len(op.On), "on") || !n.affordSearches(len(op.On), 2*(len(left)+len(right))) {
		return nil
	}
	op.checkKeys(n)
	op.checkTimes(n)
	op.checkWhere(n)
	if op.filters() {
		return n.passOn()
	}
	if left == nil || right == nil || n.failed {
		return nil
	}
	schema := slices.Clone(left)
	isKey := operator.Among(op.Key(1))
	for _, c := range right {
		if op.RightPrefix != "" || !isKey(c.Name) {
			schema = append(schema, Column{Name: op.RightPrefix + c.Name, Type: c.Type})
		}
	}
	return schema
}

func (op joinOp) checkKeys(n *nodeCheck) {
	switch {
	case op.Type == CrossJoin && len(op.On) > 0:
		n.fail(field("on"), "bad-field", "remove them, or make it an inner join", "a cross join has no keys")
	case op.Type != CrossJoin && len(op.On) == 0 && op.Where == "" && op.AsOf == nil:
		n.fail(field("on"), "bad-field", `list pairs of a left and a right column; for every pair of rows, give it the type "cross"`,
			"it has no keys")
	}
	for i, pair := range op.On {
		at := Place{Field: "on", Index: i}
		if op.keepsRight() && slices.ContainsFunc(op.On[:i], func(p [2]string) bool { return p[0] == pair[0] }) {
			n.fail(at, "duplicate-column", "pair a copy of it, made in a select", "a %s join would fill the key %q from two right columns",
				op.Type, pair[0])
		}
		l, okL := n.column(n.in[0], pair[0], at, "the left of on")
		r, okR := n.column(n.in[1], pair[1], at, "the right of on")
		if okL && okR && l.Type != r.Type && (op.keepsRight() || !comparableKeys(value.Type(l.Type), value.Type(r.Type))) {
			n.fail(at, "type-mismatch", "give them one type first, with CAST",
				"the keys %q and %q are %s and %s", l.Name, r.Name, l.Type, r.Type)
		}
	}
}

// comparableKeys reports whether keys of two types can be matched as they are held.
func comparableKeys(a, b value.Type) bool {
	if a.Wide() || b.Wide() {
		return a.Wide() && b.Wide() && a.Scale() == b.Scale()
	}
	return a.Exact() && b.Exact()
}

func (op joinOp) checkTimes(n *nodeCheck) {
	times, span := op.times()
	path := "within"
	if op.AsOf != nil {
		path = "asof"
	}
	switch {
	case times == nil:
		return
	case op.Within != nil && op.AsOf != nil:
		n.fail(field("within"), "bad-field", "remove within, and give the asof a span", "it has both within and asof")
		return
	case op.AsOf != nil && op.Type != "" && op.Type != InnerJoin && op.Type != LeftJoin:
		n.fail(field("type"), "bad-field", "make it an inner or a left join", "a %s join has no asof", op.Type)
	}
	n.timeColumn(n.in[0], times[0], named(path+".left", 0, times[0]), "the left of "+path)
	n.timeColumn(n.in[1], times[1], named(path+".right", 0, times[1]), "the right of "+path)
	n.duration(span, path+".span")
}

func (op joinOp) checkWhere(n *nodeCheck) {
	left, right := n.in[0], n.in[1]
	if len(op.Conditions) == 0 {
		return
	}
	names := op.Conditions[0].Expr.Columns(nil)
	if !n.affordSearches(len(names), len(left)+len(right)) {
		return
	}
	for _, name := range names {
		columns := op.rightColumns([]string{name})
		ofBoth := left.Index(name) >= 0 && columns != nil && right.Index(columns[0]) >= 0
		if ofBoth && (op.RightPrefix != "" || !slices.Contains(op.On, [2]string{name, name})) {
			n.fail(field("where"), "duplicate-column", "give it a right_prefix that tells them apart",
				"its where names %q, which both sides have", name)
		}
	}
	var pair Schema
	if left != nil && right != nil {
		pair = paired(op.Join, left, right)
	}
	n.conditionsOn(pair, op.Conditions)
}

// paired returns the columns that a join's where may name. Of two with one name, the left's counts.
func paired(op Join, left, right Schema) Schema {
	pair, taken := slices.Clone(left), operator.Among(left.Names())
	for _, c := range right {
		if name := op.RightPrefix + c.Name; !taken(name) {
			pair = append(pair, Column{Name: name, Type: c.Type})
		}
	}
	return pair
}
