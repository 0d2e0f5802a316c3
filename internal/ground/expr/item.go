package expr

import "slices"

// Item is an entry in the columns of a select or an aggregate.
type Item struct {
	Expr *Expr // nil for *
	Name string
	Text string // as it was written, for messages
}

// ParseItem reads *, a column, or "expression AS name".
func ParseItem(text string) (Item, error) {
	p := newParser(text)
	if p.accept("*") {
		return Item{Text: text}, p.finish()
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
	if it.IsStar() {
		return "*"
	}
	return it.Expr.String() + " AS " + Quote(it.Name)
}

// Expand replaces the * among a select's columns with the parent's columns. An
// item named like one of those takes its place.
func Expand(items []Item, parent []string) []Item {
	starAt := slices.IndexFunc(items, Item.IsStar)
	if starAt < 0 {
		return items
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
}

// ParseOrder reads a column, optionally followed by ASC or DESC.
func ParseOrder(text string) (Order, error) {
	p := newParser(text)
	order := Order{Column: p.name()}
	order.Descending = p.accept("DESC")
	if !order.Descending {
		p.accept("ASC")
	}
	if p.token.kind != tokenEnd {
		p.unexpected("ASC, DESC or nothing (to sort by an expression, compute it in a select first)")
	}
	return order, p.err
}

// String returns the canonical text.
func (o Order) String() string {
	if o.Descending {
		return Quote(o.Column) + " DESC"
	}
	return Quote(o.Column)
}
