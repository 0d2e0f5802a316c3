package graph

import (
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// textMap has a function for each kind of text in an operator.
type textMap struct{ uri, column, condition, order func(text string) string }

// parse is the one place where an operator's text is read. It reports each piece that cannot be.
// It shows each expression to afford, and leaves out the rest once that says no.
func parse(op Op, report func(text string, err error), afford func(*expr.Expr) bool) parsed {
	var x expressions
	more := true
	items := func(list *[]expr.Item, read func(string) (expr.Item, error)) func(string) string {
		return func(text string) string {
			if !more {
				return text
			}
			item, err := read(text)
			more = afford(item.Expr)
			collect(list, item, text, err, report)
			return text
		}
	}
	op.mapText(textMap{
		uri:       func(text string) string { return text },
		column:    items(&x.Columns, expr.ParseItem),
		condition: items(&x.Conditions, parseCondition),
		order: func(text string) string {
			term, err := expr.ParseOrder(text)
			collect(&x.Order, term, text, err, report)
			return text
		},
	})
	return op.with(x)
}

func parseCondition(text string) (expr.Item, error) {
	e, err := expr.Parse(text)
	return expr.Item{Expr: e, Text: text}, err
}

func collect[T any](list *[]T, piece T, text string, err error, report func(string, error)) {
	if err != nil {
		report(text, err)
		return
	}
	*list = append(*list, piece)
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
