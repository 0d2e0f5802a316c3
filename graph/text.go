package graph

import (
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// textMap has a function for each kind of text in an operator.
type textMap struct{ uri, column, condition, order func(text string) string }

// parse is the one place where an operator's text is read. It reports each piece that cannot be.
func parse(op Op, report func(text string, err error)) parsed {
	var x expressions
	op.mapText(textMap{
		uri:    func(text string) string { return text },
		column: collect(&x.Columns, expr.ParseItem, report),
		order:  collect(&x.Order, expr.ParseOrder, report),
		condition: collect(&x.Conditions, func(text string) (expr.Item, error) {
			e, err := expr.Parse(text)
			return expr.Item{Expr: e, Text: text}, err
		}, report),
	})
	return op.with(x)
}

func collect[T any](list *[]T, read func(string) (T, error), report func(string, error)) func(string) string {
	return func(text string) string {
		if value, err := read(text); err != nil {
			report(text, err)
		} else {
			*list = append(*list, value)
		}
		return text
	}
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
		column:    func(string) string { return next(&x.Columns).String() },
		condition: func(string) string { return next(&x.Conditions).Expr.String() },
		order: func(string) string {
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
