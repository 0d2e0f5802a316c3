package sqlgen

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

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
		tries := map[string]string{"+": "try_add", "-": "try_subtract", "*": "try_multiply"}
		switch {
		case name == "neg": // Spark's own unary minus and abs round a decimal to 34 digits.
			attempt = "0BD - " + wide[0]
		case name == "abs":
			attempt = fmt.Sprintf("IF(%[1]s < 0BD, 0BD - %[1]s, %[1]s)", wide[0])
		case name == "trunc":
			attempt = fmt.Sprintf("IF(%[1]s < 0, ceil(%[1]s), floor(%[1]s))", wide[0])
		case e.Op == expr.Call:
			attempt = name + "(" + wide[0] + ")"
		case e.Type.Kind() == value.Int64 && tries[name] != "":
			attempt = tries[name] + "(" + list(a) + ")"
		case e.Type.Wide() && tries[name] != "":
			attempt = tries[name] + "(" + list(wide) + ")"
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
	case "trunc":
		return g.with(args, "IF(abs(rint(%[1]s)) > abs(%[1]s), signum(%[1]s) * (abs(rint(%[1]s)) - 1D), rint(%[1]s))")
	case "sqrt":
		return g.with(args, "IF(%[1]s < 0D, %[2]s, sqrt(%[1]s))", g.raise("the square root of a negative number"))
	case "round":
		unit := "1D"
		if len(args) > 1 {
			unit = fmt.Sprintf("1E%dD", e.Args[1].Value.Int)
		}
		return g.let(args[:1], func(a []string) string {
			y := "(" + a[0] + " * " + unit + ")"
			return fmt.Sprintf("IF(%s, IF(abs(%[2]s - rint(%[2]s)) = 0.5D, %[2]s + signum(%[2]s) * 0.5D, rint(%[2]s)) / %s, %s)",
				isFinite(y), y, unit, a[0])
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

// power gives 1 where C does and Java gives NaN.
func (g *spark) power(_ *expr.Expr, args []string) string {
	const format = "IF(%[1]s = 1D AND %[2]s IS NOT NULL OR %[1]s = -1D AND abs(%[2]s) = CAST('Infinity' AS DOUBLE), 1D, power(%[1]s, %[2]s))"
	return g.with(args, format)
}

func (g *spark) logarithm(e *expr.Expr, args []string) string {
	return g.with(args, "IF(%[1]s <= 0D, %[2]s, %[3]s(%[1]s))", g.raise("the logarithm of zero or of a negative number"), e.Name)
}

// divide does long division, to one digit more than the cast then keeps. Spark's own quotient is rounded already, to a scale of its choice.
func (g *spark) divide(e *expr.Expr, args []string) string {
	places := e.Type.Scale() + 1 + e.Args[1].Type.Scale() - e.Args[0].Type.Scale()
	exponent := e.Type.Scale() + 1 - min(places, 0)
	return g.let(args[:2], func(a []string) string {
		digits := fmt.Sprintf("regexp_extract_all(CAST(%s AS STRING) || repeat('0', %d), '[0-9]', 0)", a[0], max(places, 0))
		divisor := fmt.Sprintf("CAST(regexp_replace(CAST(%s AS STRING), '[-.]', '') AS DECIMAL(38, 0))", a[1])
		start := fmt.Sprintf("named_struct('q', IF((%s < 0) = (%s < 0), '', '-'), 'r', CAST(0 AS DECIMAL(38, 0)), 'b', %s)", a[0], a[1], divisor)
		const rest = "try_add(try_multiply(s.r, 10BD), CAST(d AS DECIMAL(1, 0)))"
		step := fmt.Sprintf("named_struct('q', s.q || (%[1]s DIV s.b), 'r', %[1]s %% s.b, 'b', s.b)", rest)
		quotient := fmt.Sprintf("aggregate(%s, %s, (s, d) -> %s, s -> s.q) || 'e-%d'", digits, start, step, exponent)
		rounded := fmt.Sprintf("coalesce(TRY_CAST(%s AS %s), %s)", quotient, sparkType(e.Type), g.raise("overflow"))
		return g.unless(a, a[1]+" = 0", "division by zero", rounded)
	})
}
