package sqlgen

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/plan"
)

// flinkType holds decimals and times as package value does. Flink's arithmetic wraps
// around or gives NULL, so the entry point's functions do it all.
func flinkType(t value.Type) string {
	switch {
	case t.Wide():
		return "STRING"
	case t.Kind() == value.Decimal || t.Temporal():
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
	case t.Wide():
		text = fmt.Sprintf("'%x'", v.Units(t).AppendHeld(nil))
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

func (g *flink) cast(x string, from, to value.Type, try bool) string {
	step := g.s
	if try {
		step = -1 // The functions then give NULL in place of a failure.
	}
	zero := typed{sql: g.integer(0), Type: value.Of(value.Int64)}
	switch source, target := from.Kind(), to.Kind(); {
	case from.Wide() && target == value.String:
		return fmt.Sprintf("pipeplan_format_wide(%s, %d)", x, from.Scale())
	case from.Wide() && isFloat(to):
		return fmt.Sprintf("pipeplan_wide_float(%s, %d)", x, from.Scale())
	case source == value.String && to.Wide():
		return fmt.Sprintf("pipeplan_parse_wide(%d, %s, %s, %d, %d)", step, flinkText(numberForm), x, to.Precision(), to.Scale())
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
		return exact(step, "cut", typed{sql: x, Type: from}, zero, to)
	}
	return exact(step, "round", typed{sql: x, Type: from}, zero, to)
}

// pin leaves it to guard, which keeps filters where they stand.
func (g *flink) pin(sql string) string { return sql }

// filter tests its condition whole, since Flink reorders the terms of a bare AND, and one may guard another.
func (g *flink) filter(step plan.Step, extra string) string {
	return g.copies(step, extra) + " WHERE " + g.guard(g.condition(g.op().Parsed().Conditions[0], g.parent(0))) + " IS TRUE"
}
