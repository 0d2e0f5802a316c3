package sqlgen

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

func (g *generator) scope(r relation) expr.Scope { return logic.Scope(r.schema, g.job.Functions) }

func (g *generator) condition(parsed expr.Item, r relation) string {
	e, err := g.scope(r).CheckCondition(parsed.Expr)
	if err != nil {
		return g.fail(err)
	}
	return g.expression(e, r)
}

func (g *generator) expressions(es []*expr.Expr, r relation) []string {
	return each(es, func(e *expr.Expr) string { return g.expression(e, r) })
}

// expression returns SQL that needs no parentheses around it.
func (g *generator) expression(e *expr.Expr, r relation) string {
	args := g.expressions(e.Args, r)
	g.checkZone(e.Zone)
	switch e.Op {
	case expr.Column:
		return r.column(e.Name)
	case expr.Literal:
		if !e.Type.Wide() && !utf8.ValidString(e.Value.Text) {
			return g.refuse("hold text that is not UTF-8")
		}
		return g.literal(e.Value, e.Type)
	case expr.Host:
		return g.refuse("call the host's function %q", e.Name)
	case expr.And, expr.Or:
		return balanced(string(e.Op), each(args, g.guard))
	case expr.Not:
		return "(NOT " + args[0] + ")"
	case expr.IsNull:
		return "(" + args[0] + " IS NULL)"
	case expr.In:
		keys := each(args, func(a string) string { return g.key(a, e.Args[0].Type) })
		return "(" + keys[0] + " IN (" + list(keys[1:]) + "))"
	case expr.Case:
		var sql strings.Builder
		for ; len(args) > 1; args = args[2:] {
			fmt.Fprintf(&sql, " WHEN %s THEN %s", args[0], args[1])
		}
		return "(CASE" + sql.String() + " ELSE " + args[0] + " END)"
	case expr.Cast, expr.TryCast:
		if e.Args[0].Type == e.Type {
			return args[0]
		}
	}
	return g.apply(e, args)
}

// balanced keeps the operands' order, and a long chain off the engine's stack.
func balanced(op string, args []string) string {
	if len(args) == 1 {
		return args[0]
	}
	half := len(args) / 2
	return "(" + balanced(op, args[:half]) + " " + op + " " + balanced(op, args[half:]) + ")"
}

func (g *generator) checkZone(name string) {
	if _, err := time.LoadLocation(name); err != nil {
		g.fail(err)
	}
}

// operation returns the name of an operator or a built-in function.
func operation(e *expr.Expr) string {
	if e.Op == expr.Call {
		return e.Name
	}
	return string(e.Op)
}

// constantText returns argument i, which the checker has made a literal.
func constantText(e *expr.Expr, i int) string { return e.Args[i].Value.Text }

func isFloat(t value.Type) bool { return t.Kind() == value.Float64 }

// escape writes all but plain characters with code.
func escape(text string, code func(rune) string) string {
	var s strings.Builder
	for _, r := range text {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(" _.,:/+-*%=<>()[]|?^@#", r) {
			s.WriteRune(r)
		} else {
			s.WriteString(code(r))
		}
	}
	return s.String()
}

// The forms of text that can be cast, once trimmed, as Java's patterns.
const (
	integerForm   = `[+-]?[0-9]+`
	numberForm    = `[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?`
	nonFiniteForm = `(?i:nan|[+-]?inf(?:inity)?)`
	dateForm      = `(?!0000)[0-9]{4}-[0-9]{2}-[0-9]{2}`
	// Its groups are the date, hour, minute, second, microseconds, and the offset's sign, hours and minutes.
	timestampForm = `(` + dateForm + `)(?:[Tt ]([01][0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9])(?:\.([0-9]{1,6})[0-9]*)?)?` +
		`(?:[Zz]|([+-])([01][0-9]|2[0-3])(?::?([0-5][0-9]))?)?)?`
)
