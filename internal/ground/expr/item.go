package expr

import (
	"slices"
	"strings"
)

// Item is an entry in the columns of a select or an aggregate.
type Item struct {
	Expr *Expr // nil for *
	Name string
	// Except has the columns that * leaves out.
	Except []string
	// Text is as it was written, and Field and Index say where in its operator. They are for messages.
	Text, Field string
	Index       int
}

// ParseItem reads *, a column, or "expression AS name".
func ParseItem(text string) (Item, error) {
	p := newParser(text)
	if p.accept("*") {
		item := Item{Except: p.exclusions(), Text: text}
		return item, p.finish()
	}
	item := Item{Expr: p.expression(), Text: text}
	switch {
	case p.accept("AS"):
		item.Name = p.name()
	case item.Expr.Op == Column:
		item.Name = item.Expr.Name
	case p.token.kind == tokenEnd:
		p.fail(len(text), `add "AS name"`, "the result has no name")
	}
	return item, p.finish()
}

// exclusions reads "EXCLUDE (a, b)" or "EXCLUDE a", if that comes next.
func (p *parser) exclusions() (names []string) {
	if p.sees("EXCEPT") {
		p.fail(p.token.at, "write * EXCLUDE (a, b)", "* has no EXCEPT")
	}
	if !p.accept("EXCLUDE") {
		return nil
	}
	if !p.accept("(") {
		return []string{p.name()}
	}
	for more := true; more; more = p.accept(",") {
		names = append(names, p.name())
	}
	p.expect(")")
	return names
}

func (p *parser) name() string {
	if p.token.kind != tokenWord && p.token.kind != tokenQuoted || p.token.text == "" {
		p.unexpected("a name")
	}
	return p.next().text
}

// IsStar reports whether the item is *.
func (it Item) IsStar() bool { return it.Expr == nil }

// String returns the canonical text.
func (it Item) String() string {
	switch {
	case !it.IsStar():
		return it.Expr.String() + " AS " + Quote(it.Name)
	case it.Except == nil:
		return "*"
	}
	quoted := make([]string, len(it.Except))
	for i, name := range it.Except {
		quoted[i] = Quote(name)
	}
	return "* EXCLUDE (" + strings.Join(quoted, ", ") + ")"
}

// Expand replaces the * among a select's columns with the parent's columns. An
// item named like one of those takes its place.
func Expand(items []Item, parent []string) []Item {
	starAt := slices.IndexFunc(items, Item.IsStar)
	if starAt < 0 {
		return items
	}
	if except := items[starAt].Except; except != nil {
		excluded := make(map[string]bool, len(except))
		for _, name := range except {
			excluded[name] = true
		}
		parent = slices.DeleteFunc(slices.Clone(parent), func(name string) bool { return excluded[name] })
	}
	items = slices.DeleteFunc(slices.Clone(items), Item.IsStar)
	place := make(map[string]int, len(parent))
	all := make([]Item, len(parent))
	for i, name := range parent {
		place[name], all[i] = i, Item{Expr: &Expr{Op: Column, Name: name}, Name: name}
	}
	var before, after []Item
	for i, item := range items {
		if at, replaces := place[item.Name]; replaces {
			all[at] = item
			delete(place, item.Name)
		} else if i < starAt {
			before = append(before, item)
		} else {
			after = append(after, item)
		}
	}
	return slices.Concat(before, all, after)
}

// Order is one term of a sort.
type Order struct {
	Column     string
	Descending bool
	NullsFirst bool
}

// ParseOrder reads a column, optionally followed by ASC or DESC, and by NULLS FIRST or NULLS LAST.
func ParseOrder(text string) (Order, error) {
	p := newParser(text)
	order := Order{Column: p.name()}
	order.Descending = p.accept("DESC")
	if !order.Descending {
		p.accept("ASC")
	}
	if p.accept("NULLS") {
		order.NullsFirst = p.accept("FIRST")
		if !order.NullsFirst {
			p.expect("LAST")
		}
	}
	if p.token.kind != tokenEnd {
		p.unexpected("ASC, DESC, NULLS FIRST or nothing (to sort by an expression, compute it in a select first)")
	}
	return order, p.err
}

// String returns the canonical text.
func (o Order) String() string {
	text := Quote(o.Column)
	if o.Descending {
		text += " DESC"
	}
	if o.NullsFirst {
		text += " NULLS FIRST"
	}
	return text
}
