package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/docjson"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func (n *nodeCheck) input(op Input) Schema {
	n.uri(op.URI, false)
	if op.MaxBadRows < 0 {
		n.fail("bad-field", "use 0 to fail on the first bad row", "max_bad_rows is negative")
	}
	if t := op.Time; t != nil {
		n.timeColumn(op.Schema, t.Column, "time")
		n.duration(t.Delay, "delay")
		n.duration(t.Idle, "idle")
		n.duration(t.MaxAhead, "max_ahead")
		if op.Static {
			n.fail("bad-field", "remove one of them", "a static input has no event time")
		}
	}
	return op.Schema
}

func (n *nodeCheck) selection(op Select) Schema {
	if len(op.Columns) == 0 {
		n.fail("bad-field", `list them, or write "*" for all`, "it has no columns")
	}
	if n.tooMany(len(op.Columns), "columns") {
		return nil
	}
	scope, known := n.scopeOf(n.in[0]), true
	for _, text := range op.Columns {
		item, err := expr.ParseItem(text)
		if err == nil && n.in[0] == nil && (item.Expr == nil || item.Expr.Op == expr.Column) {
			known = false // Passing a column on needs no type.
			continue
		}
		if err == nil && item.Expr != nil {
			_, err = scope.Check(item.Expr)
		}
		known = n.ok(text, err) && known
	}
	if !known {
		return nil
	}
	items, err := expr.Expand(op.Columns, n.in[0].Names())
	n.ok("*", err)
	var schema Schema
	next := 0 // What * gives is in the parent's order, and need not be searched for.
	for _, item := range items {
		if next < len(n.in[0]) && item.Name == n.in[0][next].Name {
			next++
			if item.Expr.Op == expr.Column && item.Expr.Name == item.Name {
				schema = append(schema, n.in[0][next-1])
				continue
			}
		}
		if checked, err := scope.Check(item.Expr); err == nil {
			schema = append(schema, Column{item.Name, Type(checked.Type)})
		}
	}
	return schema
}

func (n *nodeCheck) join(op Join) Schema {
	oneOf(n, op.Type, "type", InnerJoin, LeftJoin, FullJoin, SemiJoin, AntiJoin)
	left, right := n.in[0], n.in[1]
	if len(op.On) == 0 {
		n.fail("bad-field", "list pairs of a left and a right column; for a cross join, give each side a constant column", "it has no keys")
	}
	if n.tooMany(len(op.On), "on") {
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
	if op.Type == SemiJoin || op.Type == AntiJoin {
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

func (n *nodeCheck) union() {
	if slices.ContainsFunc(n.in, func(s Schema) bool { return s == nil }) {
		n.in[0] = nil
		return
	}
	byName := func(s Schema) Schema {
		return slices.SortedFunc(slices.Values(s), func(a, b Column) int { return cmp.Compare(a.Name, b.Name) })
	}
	first := byName(n.in[0])
	for k, schema := range n.in[1:] {
		if !slices.Equal(byName(schema), first) {
			n.fail("type-mismatch", "make their columns alike with a select", "%q has (%s) where %q has (%s)",
				n.node.From[k+1], without(schema, first), n.node.From[0], without(first, schema))
		}
	}
}

func without(schema, other Schema) Schema {
	return slices.DeleteFunc(slices.Clone(schema), func(c Column) bool { return slices.Contains(other, c) })
}

func (n *nodeCheck) sort(op Sort) {
	if len(op.Order) == 0 {
		n.fail("bad-field", `list columns, such as "total DESC"`, "it has no order")
	}
	if op.Limit < 0 {
		n.fail("bad-field", "leave it out to keep all rows", "its limit is negative")
	}
	var names []string
	for _, text := range op.Order {
		if order, err := expr.ParseOrder(text); n.ok(text, err) {
			names = append(names, order.Column)
		}
	}
	n.columns(n.in[0], names, "order")
	n.columns(n.in[0], op.Per, "per")
}

func (n *nodeCheck) custom(op Custom) Schema {
	if strings.TrimSpace(op.Kind) == "" {
		n.fail("bad-field", "name the host's function that it runs", "it has no kind")
	}
	if op.Config != nil {
		if !isJSON(op.Config) {
			n.fail("bad-field", "encode it with encoding/json", "its config is not JSON")
		} else if key, twice := docjson.RepeatedKey(op.Config); twice {
			n.fail("bad-field", "keep only one", "its config gives %q twice", key)
		}
	}
	oneOf(n, op.State, "state", Stateless, Keyed, Global)
	if (op.State == Keyed) != (len(op.Key) > 0) {
		n.fail("bad-field", `set state to "keyed" and list the key's columns, or neither`, "a key goes with keyed state")
	}
	n.sameInEach(n.in, op.Key, "key")
	n.sameInEach(append(slices.Clip(n.in), op.Schema), op.Preserves, "preserves")
	return op.Schema
}

// sameInEach checks that each schema has the named columns, with the same types.
func (n *nodeCheck) sameInEach(schemas []Schema, names []string, field string) {
	var first Schema
	for _, schema := range schemas {
		switch found := n.columns(schema, names, field); {
		case len(found) < len(names):
		case first == nil:
			first = found
		case !slices.Equal(found, first):
			n.fail("type-mismatch", "give them one type first, with CAST", "%s is both (%s) and (%s)", field, first, found)
		}
	}
}

func (n *nodeCheck) output(op Output) {
	n.uri(op.URI, true)
	oneOf(n, op.Write, "write", Replace, Append)
	if op.Expect == nil {
		return
	}
	n.columns(n.in[0], op.Expect.Unique, "unique")
	for _, text := range op.Expect.Checks {
		n.condition(text)
	}
	if r := op.Expect.Rows; r != nil && (r.Min < 0 || r.Max != nil && *r.Max < r.Min) {
		n.fail("bad-field", "make min at least 0, and max at least min", "no count of rows is in the expected range")
	}
}
