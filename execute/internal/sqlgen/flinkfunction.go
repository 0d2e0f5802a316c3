package sqlgen

import (
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// flinkFunctions has each of the catalogue's, and the operators that are not plain logic. Most
// are passed by name to one of the entry point's functions, which fails on a name that it lacks.
var flinkFunctions = map[string]func(g *flink, e *expr.Expr, args []string) string{
	"=": (*flink).compare, "<>": (*flink).compare, "<": (*flink).compare, "<=": (*flink).compare, ">": (*flink).compare, ">=": (*flink).compare,
	"CAST": (*flink).convert, "TRY_CAST": (*flink).convert, "coalesce": (*flink).coalesce,

	"neg": (*flink).number, "+": (*flink).number, "-": (*flink).number, "*": (*flink).number, "/": (*flink).number, "%": (*flink).number,
	"abs": (*flink).number, "floor": (*flink).number, "ceil": (*flink).number, "round": (*flink).number, "sqrt": (*flink).number,

	"length": func(_ *flink, _ *expr.Expr, args []string) string { return "pipeplan_length(" + args[0] + ")" },
	"||":     (*flink).text, "lower": (*flink).text, "upper": (*flink).text, "trim": (*flink).text, "sha256": (*flink).text,
	"substring": (*flink).text, "replace": (*flink).text, "split_part": (*flink).text, "regexp_extract": (*flink).text,
	"LIKE": (*flink).matches, "regexp_like": (*flink).matches,

	"shift": func(g *flink, e *expr.Expr, args []string) string { return g.shift(args[0], e.Value.Int) },
	"year":  (*flink).calendar, "month": (*flink).calendar, "day": (*flink).calendar, "hour": (*flink).calendar,
	"date": (*flink).calendar, "date_trunc": (*flink).calendar, "date_diff": (*flink).calendar,

	"greatest":            (*flink).lacking,
	"least":               (*flink).lacking,
	"trunc":               (*flink).lacking,
	"sign":                (*flink).lacking,
	"power":               (*flink).lacking,
	"exp":                 (*flink).lacking,
	"ln":                  (*flink).lacking,
	"log10":               (*flink).lacking,
	"divide":              (*flink).lacking,
	"regexp_replace":      (*flink).lacking,
	"like_escape":         (*flink).lacking,
	"concat_ws":           (*flink).lacking,
	"strpos":              (*flink).lacking,
	"starts_with":         (*flink).lacking,
	"ends_with":           (*flink).lacking,
	"left":                (*flink).lacking,
	"right":               (*flink).lacking,
	"lpad":                (*flink).lacking,
	"rpad":                (*flink).lacking,
	"ltrim":               (*flink).lacking,
	"rtrim":               (*flink).lacking,
	"json_extract_string": (*flink).lacking,
	"minute":              (*flink).lacking,
	"second":              (*flink).lacking,
	"quarter":             (*flink).lacking,
	"week":                (*flink).lacking,
	"isodow":              (*flink).lacking,
	"date_add":            (*flink).lacking,
	"strftime":            (*flink).lacking,
	"strptime":            (*flink).lacking,
	"try_strptime":        (*flink).lacking,
	"from_epoch":          (*flink).lacking,
	"to_epoch":            (*flink).lacking,
}

func (g *flink) lacking(e *expr.Expr, _ []string) string { return g.refuse("compute %s", e.Name) }

func (g *flink) apply(e *expr.Expr, args []string) string {
	if write, ok := lookup(&g.generator, flinkFunctions, operation(e)); ok {
		return write(g, e, args)
	}
	return "NULL"
}

func (g *flink) compare(e *expr.Expr, args []string) string {
	switch a, b := e.Args[0].Type, e.Args[1].Type; {
	case a.Scale() != b.Scale():
		return fmt.Sprintf("(%s %s 0)", g.call("exact", "'compare'", args[0], a.Scale(), args[1], b.Scale(), 0, 0), e.Op)
	case a.Kind() == value.String && e.Op != expr.Eq && e.Op != expr.Ne: // The planner would order literals by UTF-16.
		return fmt.Sprintf("(pipeplan_order(%s) %s 0)", list(args), e.Op)
	default:
		return fmt.Sprintf("(%s %s %s)", g.key(args[0], a), e.Op, g.key(args[1], b))
	}
}

func (g *flink) convert(e *expr.Expr, args []string) string {
	return g.cast(args[0], e.Args[0].Type, e.Type, e.Op == expr.TryCast)
}

// coalesce is a CASE, since Flink's own evaluates every operand.
func (g *flink) coalesce(_ *expr.Expr, args []string) string {
	const longest = 1 << 17 // It repeats its operands.
	last := len(args) - 1
	whens := each(args[:last], func(a string) string { return "WHEN " + a + " IS NOT NULL THEN " + a + " " })
	switch {
	case last == 0:
		return args[0]
	case len(list(whens)) > longest:
		return g.refuse("nest coalesce so deeply")
	}
	return "(CASE " + strings.Join(whens, "") + "ELSE " + args[last] + " END)"
}

func (g *flink) number(e *expr.Expr, args []string) string {
	name, a, b := "'"+operation(e)+"'", e.Args[0].Type, e.Args[len(args)-1].Type
	if len(args) == 1 { // The operand is not repeated, or nested calls would double in size.
		args = append(args, g.literal(value.Scalar{}, a))
	} else if e.Name == "round" {
		args[1] = g.literal(value.Scalar{Float: float64(e.Args[1].Value.Int)}, a)
	}
	if isFloat(e.Type) {
		return g.call("inexact", name, args[0], args[1])
	}
	return g.call("exact", name, args[0], a.Scale(), args[1], b.Scale(), e.Type.Precision(), e.Type.Scale())
}

func (g *flink) calendar(e *expr.Expr, args []string) string {
	unit := ""
	if e.Args[0].Type.Kind() == value.String {
		unit, args = strings.ToLower(constantText(e, 0)), args[1:]
	}
	if e.Name != "date_diff" {
		args = []string{args[0], g.integer(0)}
	}
	return g.call("calendar", "'"+e.Name+"'", flinkText(unit), flinkText(e.Zone), args[0], args[1])
}

func (g *flink) matches(e *expr.Expr, args []string) string {
	if e.Op != expr.Like {
		args[1] = flinkText(g.pattern(e))
	}
	return g.call("matches", "'"+operation(e)+"'", args[0], args[1])
}

// text is a function that gives a string, of up to three strings and two numbers.
func (g *flink) text(e *expr.Expr, args []string) string {
	var texts, numbers []string
	for i, a := range e.Args {
		if a.Type.Kind() == value.String {
			texts = append(texts, args[i])
		} else {
			numbers = append(numbers, args[i])
		}
	}
	name := operation(e)
	if name == "regexp_extract" {
		texts[1] = flinkText(g.pattern(e))
	} else if name == "substring" && len(numbers) == 1 {
		name = "suffix"
	}
	texts, numbers = append(texts, "''", "''"), append(numbers, g.integer(0), g.integer(0))
	return g.call("text", "'"+name+"'", list(texts[:3]), list(numbers[:2]))
}
