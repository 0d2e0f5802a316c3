package sqlgen

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func sparkType(t value.Type) string {
	switch t.Kind() {
	case value.Bool:
		return "BOOLEAN"
	case value.Int64:
		return "BIGINT"
	case value.Float64:
		return "DOUBLE"
	}
	return strings.ToUpper(t.String())
}

func sparkText(text string) string {
	return "'" + escape(text, func(r rune) string {
		return strings.Join(each(utf16.AppendRune(nil, r), func(unit uint16) string { return fmt.Sprintf(`\u%04X`, unit) }), "")
	}) + "'"
}

func (g *spark) literal(v value.Scalar, t value.Type) string {
	switch text := value.Format(v, t); {
	case v.Null:
		return "CAST(NULL AS " + sparkType(t) + ")"
	case t.Kind() == value.String:
		return sparkText(text)
	case t.Kind() == value.Bool:
		return text
	case t.Kind() == value.Int64:
		return "(" + text + "L)"
	case t.Kind() == value.Decimal:
		return "CAST(" + text + "BD AS " + sparkType(t) + ")"
	case t.Temporal():
		return sparkType(t) + " '" + text + "'"
	case math.IsNaN(v.Float) || math.IsInf(v.Float, 0):
		return "CAST('" + text + "' AS DOUBLE)"
	}
	return "(" + strconv.FormatFloat(v.Float, 'E', -1, 64) + "D)"
}

// key makes -0 into 0. Spark's NaN is ours already.
func (g *spark) key(sql string, t value.Type) string {
	if isFloat(t) {
		return "(" + sql + " + 0D)"
	}
	return sql
}

// guard leaves it to pin, inside which Spark keeps the order of the terms.
func (g *spark) guard(sql string) string { return sql }

// pin makes a value look nondeterministic. Spark then moves no filter past it, copies it nowhere, and infers nothing from it.
func (g *spark) pin(sql string) string { return "IF(spark_partition_id() < 0, NULL, " + sql + ")" }

func (g *spark) raise(reason string) string {
	return fmt.Sprintf("raise_error('pipeplan step %d: %s.')", g.s, reason)
}

// raiseMessage is raise for a reason that has names in it.
func (g *spark) raiseMessage(message string) string {
	i := slices.Index(g.script.messages, message)
	if i < 0 {
		i, g.script.messages = len(g.script.messages), append(g.script.messages, message)
	}
	return g.raise(strconv.Itoa(i))
}

// sure fails where an attempt gave NULL for an operand that is not.
func (g *spark) sure(reason, attempt, operand string) string {
	return fmt.Sprintf("coalesce(%s, IF(%s IS NULL, NULL, %s))", attempt, operand, g.raise(reason))
}

// let gives body operands that it may repeat. Long ones are bound by a lambda, which
// is slower than plain SQL but keeps nested operations from growing exponentially.
func (g *spark) let(args []string, body func(args []string) string) string {
	const longest = 400
	if !slices.ContainsFunc(args, func(a string) bool { return len(a) > longest }) {
		return body(args)
	}
	g.names++
	name, fields, bound := fmt.Sprintf("v%d", g.names), make([]string, len(args)), make([]string, len(args))
	for i, a := range args {
		fields[i], bound[i] = fmt.Sprintf("'f%d', %s", i, a), fmt.Sprintf("%s.f%d", name, i)
	}
	return fmt.Sprintf("transform(array(named_struct(%s)), %s -> %s)[0]", list(fields), name, body(bound))
}

// with is let for a format, whose first operands are args and whose last are more.
func (g *spark) with(args []string, format string, more ...any) string {
	return g.let(args, func(args []string) string {
		var all []any
		for _, a := range args {
			all = append(all, a)
		}
		return fmt.Sprintf(format, append(all, more...)...)
	})
}

const (
	largestFloat  = "1.7976931348623157E308D"
	widestDecimal = 38 // digits
)

func isFinite(x string) string { return "(abs(" + x + ") <= " + largestFloat + ")" }

// sparkFunction writes an operator or a function, given its operands.
type sparkFunction func(g *spark, e *expr.Expr, args []string) string

// sparkFunctions has each of the catalogue's, and the operators that are not plain logic.
var sparkFunctions = map[string]sparkFunction{
	"=": compare, "<>": compare, "<": compare, "<=": compare, ">": compare, ">=": compare, "||": infix,
	"CAST": (*spark).cast, "TRY_CAST": (*spark).cast, "coalesce": spelled("coalesce(%s)"),

	"neg": arithmetic, "+": arithmetic, "-": arithmetic, "*": arithmetic, "/": arithmetic, "%": arithmetic,
	"abs": arithmetic, "floor": arithmetic, "ceil": arithmetic, "round": arithmetic, "sqrt": arithmetic,

	"length": spelled("CAST(length(%s) AS BIGINT)"), "trim": spelled("trim(%s)"), "replace": spelled("replace(%s)"),
	"sha256": spelled("sha2(%s, 256)"), "LIKE": (*spark).like, "split_part": (*spark).splitPart, "substring": (*spark).substring,
	"regexp_like": (*spark).regexpLike, "regexp_extract": (*spark).regexpExtract,
	"lower": recase("İ", unicode.ToLower), "upper": recase("ᾀᾁᾂᾃᾄᾅᾆᾇᾐᾑᾒᾓᾔᾕᾖᾗᾠᾡᾢᾣᾤᾥᾦᾧᾳῃῳ", unicode.ToUpper),

	"year": timePart, "month": timePart, "day": timePart, "hour": timePart,
	"shift": (*spark).shift, "date": (*spark).date, "date_trunc": (*spark).dateTrunc, "date_diff": (*spark).dateDiff,
}

func (g *spark) apply(e *expr.Expr, args []string) string {
	if write, ok := lookup(&g.generator, sparkFunctions, operation(e)); ok {
		return write(g, e, args)
	}
	return "NULL"
}

// spelled is a function that Spark has, with a format for its list of arguments.
func spelled(format string) sparkFunction {
	return func(_ *spark, _ *expr.Expr, args []string) string { return fmt.Sprintf(format, list(args)) }
}

func infix(_ *spark, e *expr.Expr, args []string) string {
	return "(" + args[0] + " " + string(e.Op) + " " + args[1] + ")"
}

// compare takes keys. A bare float would let Spark skip by Parquet's bounds, which leave NaN out and tell -0 from 0.
func compare(g *spark, e *expr.Expr, args []string) string {
	return infix(g, e, each(args, func(a string) string { return g.key(a, e.Args[0].Type) }))
}

func arithmetic(g *spark, e *expr.Expr, args []string) string {
	if isFloat(e.Type) {
		return g.float(e, args)
	}
	return g.exact(e, args)
}

// exact guards what can overflow by its types. It raises failures itself, as Spark's own do not say where they come from.
func (g *spark) exact(e *expr.Expr, args []string) string {
	name := operation(e)
	return g.let(args, func(a []string) string {
		wide := slices.Clone(a)
		for i, operand := range e.Args {
			if operand.Type.Kind() == value.Int64 { // Spark would take it for 20 digits, and then round some results.
				wide[i] = fmt.Sprintf("CAST(%s AS DECIMAL(%d, 0))", a[i], digitsOf(operand))
			}
		}
		var attempt string
		switch tries := map[string]string{"+": "try_add", "-": "try_subtract", "*": "try_multiply"}; {
		case name == "neg":
			attempt = "- " + wide[0]
		case e.Op == expr.Call:
			attempt = name + "(" + wide[0] + ")"
		case e.Type.Kind() == value.Int64 && tries[name] != "":
			attempt = tries[name] + "(" + list(a) + ")"
		case e.Type.Kind() == value.Int64 && name == "%":
			attempt = a[0] + " % " + g.divisor(a[0], a[1])
		case name == "%":
			attempt = wide[0] + " % " + g.divisor(a[0], wide[1])
		default:
			attempt = wide[0] + " " + name + " " + wide[1]
		}
		if !e.FailsItself() {
			return "CAST(" + attempt + " AS " + sparkType(e.Type) + ")"
		}
		return fmt.Sprintf("coalesce(TRY_CAST(%s AS %s), IF(%s, NULL, %s))", attempt, sparkType(e.Type), anyNull(a), g.raise("overflow"))
	})
}

// digitsOf returns the most that an int64 can have. Spark's decimals are much faster up to 18.
func digitsOf(e *expr.Expr) int {
	const most = 19
	if e.Op == expr.Literal {
		return min(len(strconv.FormatInt(e.Value.Int, 10)), most)
	}
	return most
}

func (g *spark) divisor(a, b string) string {
	return fmt.Sprintf("IF(%[2]s = 0, IF(%[1]s IS NULL, NULL, %[3]s), %[2]s)", a, b, g.raise("division by zero"))
}

func (g *spark) float(e *expr.Expr, args []string) string {
	const floor = "IF(rint(%[1]s) > %[1]s, rint(%[1]s) - 1D, rint(%[1]s))" // Spark's own gives an integer.
	switch operation(e) {
	case "neg":
		return "(- " + args[0] + ")"
	case "abs":
		return "abs(" + args[0] + ")"
	case "floor":
		return g.with(args, floor)
	case "ceil":
		return "(- " + g.with([]string{"(- " + args[0] + ")"}, floor) + ")"
	case "sqrt":
		return g.with(args, "IF(%[1]s < 0D, %[2]s, sqrt(%[1]s))", g.raise("the square root of a negative number"))
	case "round":
		unit := "1D"
		if len(args) > 1 {
			unit = fmt.Sprintf("1E%dD", e.Args[1].Value.Int)
		}
		return g.let(args[:1], func(a []string) string {
			y := "(" + a[0] + " * " + unit + ")"
			return fmt.Sprintf("IF(%s, IF(abs(%[2]s - rint(%[2]s)) = 0.5D, %[2]s + signum(%[2]s) * 0.5D, rint(%[2]s)) / %s, %s)", isFinite(y), y, unit, a[0])
		})
	case "%":
		return g.let(args, func(a []string) string { return "(" + a[0] + " % " + g.divisor(a[0], a[1]) + ")" })
	}
	if e.Op == expr.Call {
		return g.refuse("compute %s of a float64", e.Name)
	}
	if !e.FailsItself() {
		return infix(g, e, args)
	}
	return g.let(args, func(a []string) string {
		result := "(" + a[0] + " " + string(e.Op) + " " + a[1] + ")"
		if e.Op == expr.Div {
			result = "(" + a[0] + " / " + g.divisor(a[0], a[1]) + ")"
		}
		return fmt.Sprintf("IF(NOT %s AND %s AND %s, %s, %s)", isFinite(result), isFinite(a[0]), isFinite(a[1]), g.raise("overflow"), result)
	})
}
