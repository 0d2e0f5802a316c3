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
	"=": (*flink).compare, "<>": (*flink).compare,
	"<": (*flink).compare, "<=": (*flink).compare, ">": (*flink).compare, ">=": (*flink).compare,
	"CAST": (*flink).convert, "TRY_CAST": (*flink).convert, "coalesce": (*flink).coalesce,

	"neg": (*flink).number, "+": (*flink).number, "-": (*flink).number, "*": (*flink).number, "/": (*flink).number, "%": (*flink).number,
	"abs": (*flink).number, "floor": (*flink).number, "ceil": (*flink).number, "round": (*flink).number, "sqrt": (*flink).number,
	"trunc": (*flink).number, "divide": (*flink).number, "sign": (*flink).sign, "greatest": (*flink).choose, "least": (*flink).choose,
	"power": (*flink).number, "exp": (*flink).number, "ln": (*flink).number, "log10": (*flink).number,

	"length": entryFunction("length"), "strpos": entryFunction("position"), "concat_ws": entryFunction("join"),
	"||": (*flink).text, "lower": (*flink).text, "upper": (*flink).text, "trim": (*flink).text, "sha256": (*flink).text,
	"substring": (*flink).text, "replace": (*flink).text, "split_part": (*flink).text, "regexp_extract": (*flink).text,
	"left": (*flink).text, "right": (*flink).text, "lpad": (*flink).text, "rpad": (*flink).text,
	"ltrim": (*flink).text, "rtrim": (*flink).text, "regexp_replace": (*flink).text, "json_extract_string": (*flink).jsonExtract,
	"LIKE": (*flink).matches, "regexp_like": (*flink).matches, "starts_with": (*flink).matches, "ends_with": (*flink).matches,
	"like_escape": func(g *flink, _ *expr.Expr, args []string) string { return g.call("like_escape", list(args)) },

	"shift": func(g *flink, e *expr.Expr, args []string) string { return g.shift(args[0], e.Value.Int) },
	"year":  (*flink).calendar, "month": (*flink).calendar, "day": (*flink).calendar, "hour": (*flink).calendar,
	"date": (*flink).calendar, "date_trunc": (*flink).calendar, "date_diff": (*flink).calendar, "date_add": (*flink).calendar,
	"minute": (*flink).calendar, "second": (*flink).calendar, "quarter": (*flink).calendar, "week": (*flink).calendar,
	"isodow": (*flink).calendar, "from_epoch": (*flink).epoch, "to_epoch": (*flink).epoch,
	"strftime": (*flink).formatTime, "strptime": (*flink).parseTime, "try_strptime": (*flink).parseTime,
}

// entryFunction is one of the entry point's that cannot fail, and takes the arguments as they are.
func entryFunction(name string) func(*flink, *expr.Expr, []string) string {
	return func(_ *flink, _ *expr.Expr, args []string) string { return "pipeplan_" + name + "(" + list(args) + ")" }
}

func (g *flink) apply(e *expr.Expr, args []string) string {
	if write, ok := lookup(&g.generator, flinkFunctions, operation(e)); ok {
		return write(g, e, args)
	}
	return "NULL"
}

func (g *flink) compare(e *expr.Expr, args []string) string {
	switch a, b := e.Args[0].Type, e.Args[1].Type; {
	case a.Scale() != b.Scale() || a.Wide() != b.Wide():
		order := exact(g.s, "compare", typed{sql: args[0], Type: a}, typed{sql: args[1], Type: b}, value.Of(value.Int64))
		return fmt.Sprintf("(%s %s 0)", order, e.Op)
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
	a, b := e.Args[0].Type, e.Args[min(len(args)-1, 1)].Type
	if len(args) == 1 { // The operand is not repeated, or nested calls would double in size.
		args = append(args, g.literal(value.Scalar{}, a))
	} else if e.Name == "round" {
		args[1] = g.literal(value.Scalar{Float: float64(e.Args[1].Value.Int)}, a)
	}
	if isFloat(e.Type) {
		return g.call("inexact", "'"+operation(e)+"'", args[0], args[1])
	}
	return exact(g.s, operation(e), typed{sql: args[0], Type: a}, typed{sql: args[1], Type: b}, e.Type)
}

func (g *flink) sign(e *expr.Expr, args []string) string {
	if isFloat(e.Args[0].Type) {
		return "pipeplan_sign(" + args[0] + ")"
	}
	return g.number(e, args)
}

// choose is greatest and least.
func (g *flink) choose(e *expr.Expr, args []string) string {
	direction := 1
	if e.Name == "least" {
		direction = -1
	}
	switch {
	case e.Type.Layout() == value.Texts:
		return fmt.Sprintf("pipeplan_extreme_text(%d, %s)", direction, list(args))
	case isFloat(e.Type):
		return fmt.Sprintf("pipeplan_extreme_float(%d, %s)", direction, list(args))
	case e.Type.Kind() == value.Bool:
		numbers := each(args, func(a string) string { return "CAST(" + a + " AS BIGINT)" })
		return fmt.Sprintf("(pipeplan_extreme_number(%d, %s) <> 0)", direction, list(numbers))
	}
	return fmt.Sprintf("pipeplan_extreme_number(%d, %s)", direction, list(args))
}

func (g *flink) matches(e *expr.Expr, args []string) string {
	if operation(e) == "regexp_like" {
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
	if name == "regexp_extract" || name == "regexp_replace" {
		texts[1] = flinkText(g.pattern(e))
	}
	switch {
	case name == "substring" && len(numbers) == 1:
		name = "suffix"
	case name == "regexp_replace" && len(args) == 4 && constantText(e, 3) == "g":
		name += "_all"
	case (name == "ltrim" || name == "rtrim") && len(args) == 1:
		name += "_spaces"
	}
	texts, numbers = append(texts, "''", "''"), append(numbers, g.integer(0), g.integer(0))
	return g.call("text", "'"+name+"'", list(texts[:3]), list(numbers[:2]))
}

func (g *flink) jsonExtract(e *expr.Expr, args []string) string {
	path, err := expr.ParsePath(constantText(e, 1))
	if err != nil {
		return g.fail(err)
	}
	steps := each(path, func(step expr.PathStep) string {
		if step.InArray {
			return fmt.Sprintf("'[%d'", step.Index)
		}
		return flinkText("." + step.Key)
	})
	return g.call("json_extract", args[0], list(append([]string{"''"}, steps...)))
}
