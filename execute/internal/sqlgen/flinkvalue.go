package sqlgen

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// longestSQL bounds an expression that repeats its operands.
const longestSQL = 1 << 17

// flinkType holds decimals and times as package value does. Flink's arithmetic wraps
// around or gives NULL, so the entry point's functions do it all.
func flinkType(t value.Type) string {
	if t.Kind() == value.Decimal || t.Temporal() {
		return "BIGINT"
	}
	return sparkType(t)
}

func flinkText(text string) string {
	escaped := escape(text, func(r rune) string {
		return strings.Join(each(utf16.AppendRune(nil, r), func(unit uint16) string { return fmt.Sprintf(`\%04X`, unit) }), "")
	})
	if escaped == text {
		return "'" + text + "'"
	}
	return "U&'" + escaped + "'"
}

func (g *flink) literal(v value.Scalar, t value.Type) string {
	text := strconv.FormatInt(v.Int, 10)
	switch {
	case v.Null:
		text = "NULL"
	case t.Kind() == value.Bool:
		return value.Format(v, t)
	case t.Kind() == value.String:
		text = flinkText(v.Text)
	case isFloat(t): // A literal would pass through a decimal, which has no -0 or NaN.
		return fmt.Sprintf("pipeplan_float_bits(CAST(%d AS BIGINT))", int64(math.Float64bits(v.Float)))
	}
	return "CAST(" + text + " AS " + flinkType(t) + ")"
}

// key makes a float an integer of the same rank.
func (g *flink) key(sql string, t value.Type) string {
	if isFloat(t) {
		return "pipeplan_rank(" + sql + ")"
	}
	return sql
}

func unkey(sql string, t value.Type) string {
	if isFloat(t) {
		return "pipeplan_ranked(" + sql + ")"
	}
	return sql
}

func (g *flink) guard(sql string) string { return "pipeplan_guard(" + sql + ")" }

// call writes a call of a function that can fail, and so is told the step.
func (g *flink) call(name string, args ...any) string {
	return fmt.Sprintf("pipeplan_%s(%d, %s)", name, g.s, list(each(args, func(a any) string { return fmt.Sprint(a) })))
}

func (g *flink) shift(micros string, by int64) string {
	return g.call("calendar", "'shift'", "''", "'UTC'", micros, g.integer(by))
}

func (g *flink) integer(n int64) string {
	return g.literal(value.Scalar{Int: n}, value.Of(value.Int64))
}

func (g *flink) apply(e *expr.Expr, args []string) string {
	name, last := operation(e), len(args)-1
	a, b := e.Args[0].Type, e.Args[last].Type
	switch name {
	case "=", "<>", "<", "<=", ">", ">=":
		if a.Scale() != b.Scale() {
			return fmt.Sprintf("(%s %s 0)", g.call("exact", "'compare'", args[0], a.Scale(), args[1], b.Scale(), 0, 0), name)
		}
		if a.Kind() == value.String && name != "=" && name != "<>" { // The planner would order literals by UTF-16.
			return fmt.Sprintf("(pipeplan_order(%s) %s 0)", list(args), name)
		}
		return "(" + g.key(args[0], a) + " " + name + " " + g.key(args[1], b) + ")"
	case "coalesce": // Flink's own evaluates every operand.
		whens := each(args[:last], func(a string) string { return "WHEN " + a + " IS NOT NULL THEN " + a + " " })
		if last == 0 {
			return args[0]
		} else if len(list(whens)) > longestSQL {
			return g.refuse("nest coalesce so deeply")
		}
		return "(CASE " + strings.Join(whens, "") + "ELSE " + args[last] + " END)"
	case "neg", "abs", "+", "-", "*", "/", "%", "floor", "ceil", "round", "sqrt":
		if last == 0 { // The operand is not repeated, or nested calls would double in size.
			args, b = append(args, g.literal(value.Scalar{}, a)), a
		} else if name == "round" {
			args[1] = g.literal(value.Scalar{Float: float64(e.Args[1].Value.Int)}, a)
		}
		if isFloat(e.Type) {
			return g.call("inexact", "'"+name+"'", args[0], args[1])
		}
		return g.call("exact", "'"+name+"'", args[0], a.Scale(), args[1], b.Scale(), e.Type.Precision(), e.Type.Scale())
	case "CAST", "TRY_CAST":
		return g.cast(args[0], a, e.Type, e.Op == expr.TryCast)
	case "shift":
		return g.shift(args[0], e.Value.Int)
	case "year", "month", "day", "hour", "date", "date_trunc", "date_diff":
		unit, zone := "", e.Zone
		if a.Kind() == value.String {
			unit, args = strings.ToLower(constantText(e, 0)), args[1:]
		}
		if name != "date_diff" {
			args = []string{args[0], g.integer(0)}
		}
		return g.call("calendar", "'"+name+"'", flinkText(unit), flinkText(zone), args[0], args[1])
	}
	return g.text(e, args)
}

func (g *flink) text(e *expr.Expr, args []string) string {
	texts, numbers := []string{}, []string{}
	for i, a := range e.Args {
		if a.Type.Kind() == value.String {
			texts = append(texts, args[i])
		} else {
			numbers = append(numbers, args[i])
		}
	}
	name := operation(e)
	if strings.HasPrefix(name, "regexp_") {
		texts[1] = flinkText(g.pattern(e))
	} else if name == "substring" && len(numbers) == 1 {
		name = "suffix"
	}
	texts, numbers = append(texts, "''", "''"), append(numbers, g.integer(0), g.integer(0))
	switch e.Type.Kind() {
	case value.Bool:
		return g.call("matches", "'"+name+"'", texts[0], texts[1])
	case value.Int64:
		return "pipeplan_length(" + texts[0] + ")"
	}
	return g.call("text", "'"+name+"'", list(texts[:3]), list(numbers[:2]))
}

func (g *flink) cast(x string, from, to value.Type, try bool) string {
	step := g.s
	if try {
		step = -1 // The functions then give NULL in place of a failure.
	}
	switch source, target := from.Kind(), to.Kind(); {
	case source == value.Bool:
		x = "CAST(" + x + " AS BIGINT)"
		if target == value.Int64 {
			return x
		}
		fallthrough
	case target == value.String && !isFloat(from):
		return fmt.Sprintf("pipeplan_format('%s', %s, %d)", source, x, from.Scale())
	case target == value.String:
		return "pipeplan_format_float(" + x + ")"
	case isFloat(from) && target == value.Decimal:
		return g.cast("pipeplan_format_float("+x+")", value.Of(value.String), to, try)
	case isFloat(from):
		return fmt.Sprintf("pipeplan_cut(%d, %s)", step, x)
	case source == value.String && isFloat(to):
		return fmt.Sprintf("pipeplan_parse_float(%d, %s, %s)", step, flinkText(numberForm+"|("+nonFiniteForm+")"), x)
	case source == value.String:
		form := map[value.Kind]string{
			value.Bool: `(?iu:true|false)`, value.Int64: integerForm, value.Decimal: numberForm, value.Date: dateForm, value.Timestamp: timestampForm,
		}[target]
		x = fmt.Sprintf("pipeplan_parse(%d, '%s', %s, %s, %d, %d)", step, target, flinkText(form), x, to.Precision(), to.Scale())
		if target != value.Bool {
			return x
		}
		fallthrough
	case target == value.Bool:
		return "(" + x + " <> 0)"
	case target == value.Date:
		return g.call("calendar", "'date'", "''", "''", x, g.integer(0))
	case target == value.Timestamp:
		return "(" + x + " * " + g.integer(value.MicrosPerDay) + ")"
	case isFloat(to):
		return fmt.Sprintf("pipeplan_mean(CAST(%s AS DECIMAL(38, 0)), %d, %s)", x, from.Scale(), g.integer(1))
	case target == value.Int64:
		return fmt.Sprintf("pipeplan_exact(%d, 'cut', %s, %d, %s, 0, 0, 0)", step, x, from.Scale(), g.integer(0))
	}
	return fmt.Sprintf("pipeplan_exact(%d, 'round', %s, %d, %s, 0, %d, %d)", step, x, from.Scale(), g.integer(0), to.Precision(), to.Scale())
}
