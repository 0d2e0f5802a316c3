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

// unless gives NULL if an operand is, and otherwise a result, unless a condition makes it fail.
func (g *spark) unless(operands []string, condition, reason, result string) string {
	return fmt.Sprintf("(CASE WHEN %s THEN NULL WHEN %s THEN %s ELSE %s END)", anyNull(operands), condition, g.raise(reason), result)
}

// let gives body operands that it may repeat. Long ones are bound by a lambda, which
// is slower than plain SQL but keeps nested operations from growing exponentially.
func (g *spark) let(args []string, body func(args []string) string) string {
	const longest = 400
	if !slices.ContainsFunc(args, func(a string) bool { return len(a) > longest }) {
		return body(args)
	}
	return g.bind(args, body)
}

// bind computes each operand once.
func (g *spark) bind(args []string, body func(args []string) string) string {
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
	widestDecimal = value.MaxWidePrecision // Spark's too
)

func isFinite(x string) string { return "(abs(" + x + ") <= " + largestFloat + ")" }

// sparkFunction writes an operator or a function, given its operands.
type sparkFunction func(g *spark, e *expr.Expr, args []string) string

// sparkFunctions has each of the catalogue's, and the operators that are not plain logic.
var sparkFunctions = map[string]sparkFunction{
	"=": compare, "<>": compare, "<": compare, "<=": compare, ">": compare, ">=": compare, "||": infix,
	"CAST": (*spark).cast, "TRY_CAST": (*spark).cast, "coalesce": spelled("coalesce(%s)"), "greatest": extreme, "least": extreme,

	"neg": arithmetic, "+": arithmetic, "-": arithmetic, "*": arithmetic, "/": arithmetic, "%": arithmetic,
	"abs": arithmetic, "floor": arithmetic, "ceil": arithmetic, "trunc": arithmetic, "round": arithmetic, "sqrt": arithmetic,
	"sign": spelled("CAST(signum(nanvl(CAST(%s AS DOUBLE), 0D)) AS BIGINT)"), "divide": (*spark).divide,
	"power": (*spark).power, "exp": spelled("exp(%s)"), "ln": (*spark).logarithm, "log10": (*spark).logarithm,

	"length": spelled("CAST(length(%s) AS BIGINT)"), "trim": spelled("trim(%s)"), "replace": spelled("replace(%s)"),
	"sha256": spelled("sha2(%s, 256)"), "split_part": (*spark).splitPart, "substring": (*spark).substring,
	"LIKE": (*spark).like, "like_escape": (*spark).likeEscape,
	"regexp_like": (*spark).regexpLike, "regexp_extract": (*spark).regexpExtract, "regexp_replace": (*spark).regexpReplace,
	"lower": recase("İ", unicode.ToLower), "upper": recase("ᾀᾁᾂᾃᾄᾅᾆᾇᾐᾑᾒᾓᾔᾕᾖᾗᾠᾡᾢᾣᾤᾥᾦᾧᾳῃῳ", unicode.ToUpper),
	"concat_ws": spelled("concat_ws(%s)"), "strpos": spelled("CAST(instr(%s) AS BIGINT)"),
	"starts_with": spelled("startswith(%s)"), "ends_with": spelled("endswith(%s)"),
	"left": (*spark).end, "right": (*spark).end, "lpad": (*spark).pad, "rpad": (*spark).pad,
	"ltrim": trimEnd("LEADING"), "rtrim": trimEnd("TRAILING"), "json_extract_string": (*spark).jsonExtract,

	"year": timePart("year(%s)"), "quarter": timePart("quarter(%s)"), "month": timePart("month(%s)"), "week": timePart("weekofyear(%s)"),
	"day": timePart("day(%s)"), "isodow": timePart("weekday(%s) + 1"),
	"hour": timePart("hour(%s)"), "minute": timePart("minute(%s)"), "second": timePart("second(%s)"),
	"shift": (*spark).shift, "date": (*spark).date, "date_trunc": (*spark).dateTrunc, "date_diff": (*spark).dateDiff,
	"date_add": (*spark).dateAdd, "from_epoch": (*spark).fromEpoch, "to_epoch": (*spark).toEpoch,
	"strftime": (*spark).strftime, "strptime": (*spark).strptime, "try_strptime": (*spark).strptime,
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
	if !holdsBoth(e.Args[0].Type, e.Args[1].Type) { // Where even their difference overflows, floats can tell them apart.
		const difference = "coalesce(CAST(try_subtract(%[1]s, %[2]s) AS DOUBLE), CAST(%[1]s AS DOUBLE) - CAST(%[2]s AS DOUBLE))"
		return infix(g, e, []string{g.with(args, difference), "0D"})
	}
	return infix(g, e, each(args, func(a string) string { return g.key(a, e.Args[0].Type) }))
}

// holdsBoth reports whether Spark has one type for the values of two. Otherwise it would round one before comparing them.
func holdsBoth(a, b value.Type) bool {
	whole := func(t value.Type) int {
		if t.Kind() == value.Int64 {
			return 20
		}
		return t.Precision() - t.Scale()
	}
	return max(whole(a), whole(b))+max(a.Scale(), b.Scale()) <= widestDecimal
}

// extreme is greatest or least, of which Spark's take no fewer than two.
func extreme(_ *spark, e *expr.Expr, args []string) string {
	if len(args) == 1 {
		return args[0]
	}
	return e.Name + "(" + list(args) + ")"
}
