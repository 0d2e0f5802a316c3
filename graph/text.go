package graph

import (
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// textMap has a function for each kind of text in an operator. Those of expressions are also told where each is.
type textMap struct {
	uri                      func(text string) string
	column, condition, order func(at Place, text string) string
}

// mapList puts the elements of a field through a function of a textMap.
func mapList(path string, texts []string, f func(at Place, text string) string) (mapped []string) {
	for i, text := range texts {
		mapped = append(mapped, f(Place{Field: path, Index: i}, text))
	}
	return mapped
}

// parse is the one place where an operator's text is read. It reports each piece that cannot be.
// It shows each expression to afford, and leaves out the rest once that says no.
func parse(op Op, report func(piece expr.Item, err error), afford func(*expr.Expr) bool) parsed {
	var x expressions
	more := true
	items := func(list *[]expr.Item, read func(string) (expr.Item, error)) func(Place, string) string {
		return func(at Place, text string) string {
			if !more {
				return text
			}
			item, err := read(text)
			item.Field, item.Index = at.Field, at.Index
			more = afford(item.Expr)
			if err != nil {
				report(item, err)
			} else {
				*list = append(*list, item)
			}
			return text
		}
	}
	op.mapText(textMap{
		uri:       func(text string) string { return text },
		column:    items(&x.Columns, expr.ParseItem),
		condition: items(&x.Conditions, parseCondition),
		order: func(at Place, text string) string {
			term, err := expr.ParseOrder(text)
			if err != nil {
				report(expr.Item{Text: text, Field: at.Field, Index: at.Index}, err)
			} else {
				x.Order = append(x.Order, term)
			}
			return text
		},
	})
	return op.with(x)
}

func parseCondition(text string) (expr.Item, error) {
	e, err := expr.Parse(text)
	return expr.Item{Expr: e, Text: text}, err
}

// binder gives parameters their values.
type binder struct {
	inURI        func(name string) string
	inExpression func(name string) (value.Type, value.Scalar)
}

// reprint returns an operator with all its expressions, which are x, in canonical form. Unless b is nil, it binds them first.
func reprint(op Op, x expressions, b *binder) Op {
	next := func(items *[]expr.Item) expr.Item {
		item := (*items)[0]
		*items = (*items)[1:]
		if b != nil && !item.IsStar() {
			item.Expr = item.Expr.Bind(b.inExpression)
		}
		return item
	}
	return op.mapText(textMap{
		column:    func(Place, string) string { return next(&x.Columns).String() },
		condition: func(Place, string) string { return next(&x.Conditions).Expr.String() },
		order: func(Place, string) string {
			term := x.Order[0]
			x.Order = x.Order[1:]
			return term.String()
		},
		uri: func(text string) string {
			if b != nil {
				text, _ = expandURI(text, b.inURI) // Building has checked it.
			}
			return text
		},
	})
}
