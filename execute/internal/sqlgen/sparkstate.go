package sqlgen

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// This file makes the states of a partial phase, for the local runner to merge.

// sparkStates has each of the catalogue's aggregates. It gives the fields of the call's State.
var sparkStates = map[string]func(c sparkCall) []string{
	"count":                 sparkCall.resultState,
	"sum":                   sparkCall.totalState,
	"avg":                   sparkCall.totalState,
	"min":                   sparkCall.resultState,
	"max":                   sparkCall.resultState,
	"min_by":                func(c sparkCall) []string { return []string{c.leastBy() + ".k", c.leastBy() + ".v"} },
	"max_by":                func(c sparkCall) []string { return []string{c.greatestBy() + ".k", c.greatestBy() + ".v"} },
	"var_samp":              sparkCall.varianceState,
	"stddev_samp":           sparkCall.varianceState,
	"var_pop":               sparkCall.varianceState,
	"stddev_pop":            sparkCall.varianceState,
	"corr":                  sparkCall.correlationState,
	"median":                sparkCall.noState,
	"quantile_cont":         sparkCall.noState,
	"string_agg":            sparkCall.noState,
	"approx_count_distinct": sparkCall.noState,
	"approx_quantile":       sparkCall.noState,
}

func (c sparkCall) resultState() []string { return []string{c.result()} }

func (c sparkCall) noState() []string {
	c.refuse("make the partial state of %s", c.Func)
	return nil
}

func (c sparkCall) totalState() []string {
	x, t := c.args[0], c.Args[0].Type
	count := c.of("count(%s)", x)
	if !t.Exact() {
		return []string{count, "coalesce(" + c.of("sum(%s)", x) + ", 0D)", "0D"}
	}
	total := "coalesce(" + unscaled(c.totalAs(value.DecimalOf(widestDecimal, t.Scale())), "DECIMAL(38, 0)") + ", 0)"
	high, low := words(total)
	if t.Wide() {
		return []string{count, "IF(" + total + " < 0, -1L, 0L)", high, low}
	}
	return []string{count, high, low}
}

// words returns the two halves of a whole number's 128 bits.
func words(n string) (high, low string) {
	const word, half = "18446744073709551616BD", "9223372036854775808BD"
	high = fmt.Sprintf("(%[1]s DIV %[2]s - IF(%[1]s %% %[2]s < 0, 1, 0))", n, word)
	low = fmt.Sprintf("CAST(pmod(%[1]s %% %[3]s + %[2]s, %[3]s) - %[2]s AS BIGINT)", n, half, word)
	return high, low
}

// moments returns the origin of some values, their mean from there and their squared deviations.
func (c sparkCall) moments(x string) []string {
	return []string{c.of("min(%s)", x), c.of("avg(%s)", c.centred(x)), c.products(x, x)}
}

func (c sparkCall) varianceState() []string {
	return append([]string{c.of("count(%s)", c.args[0])}, c.moments(c.args[0])...)
}

func (c sparkCall) correlationState() []string {
	x, y := c.paired()
	return slices.Concat([]string{c.of("count(%s)", x)}, c.moments(x), c.moments(y), []string{c.products(x, y)})
}

// stateFields returns what a group needs for the call's state. That of a distinct call is an array of the values.
func (c sparkCall) stateFields() []string {
	if c.Distinct {
		return []string{c.values()}
	}
	if fields, ok := lookup(&c.generator, sparkStates, c.Func); ok {
		return fields(c)
	}
	return nil
}

// stateText returns the text of the call's state.
func (c sparkCall) stateText() string {
	fields := c.stateFields()
	encoded := make([]string, len(fields))
	for i, field := range fields {
		if c.Distinct {
			values := fmt.Sprintf("unhex(array_join(transform(%s, v -> %s), ''))", field, encodeValue("v", c.Args[0].Type))
			encoded[i] = encodeValue(values, value.Of(value.String))
		} else {
			encoded[i] = encodeValue(field, c.State[i].Type)
		}
	}
	return c.let([]string{"concat(" + list(encoded) + ")"}, func(digits []string) string {
		bytes := fmt.Sprintf("unhex(%s || %s)", digits[0], littleEndian("crc32(unhex("+digits[0]+"))", 4))
		return fmt.Sprintf("%s || translate(base64(%s), %s, '-_')", sparkText(expr.StateVersion+c.Signature()+":"), bytes, sparkText("+/=\r\n"))
	})
}

// encodeValue returns, in hexadecimal digits, what a vector's EncodeRow does.
func encodeValue(x string, t value.Type) string {
	var digits string
	switch layout := t.Layout(); {
	case t.Wide():
		high, low := words(unscaled(x, "DECIMAL(38, 0)"))
		digits = fmt.Sprintf("'10' || lpad(hex(%s ^ shiftleft(1L, 63)), 16, '0') || lpad(hex(%s), 16, '0')", high, low)
	case layout == value.Texts:
		digits = varint("CAST(octet_length("+x+") AS BIGINT)") + " || hex(" + x + ")"
	case layout == value.Floats:
		digits = littleEndian("CAST(reflect('java.lang.Double', 'doubleToLongBits', "+x+") AS BIGINT)", 8)
	default:
		digits = varint(fmt.Sprintf("(shiftleft(%[1]s, 1) ^ shiftright(%[1]s, 63))", asInteger(x, t)))
	}
	return fmt.Sprintf("IF(%s IS NULL, '00', '01' || %s)", x, digits)
}

// asInteger returns the number by which a vector holds a value.
func asInteger(x string, t value.Type) string {
	switch t.Kind() {
	case value.Decimal:
		return unscaled(x, "BIGINT")
	case value.Date:
		x = "unix_date(" + x + ")"
	case value.Timestamp:
		x = "unix_micros(" + x + ")"
	}
	return "CAST(" + x + " AS BIGINT)"
}

// unscaled returns a number's digits without its point. Multiplying could round.
func unscaled(x, as string) string {
	return "CAST(replace(CAST(" + x + " AS STRING), '.', '') AS " + as + ")"
}

func varint(n string) string {
	rests := fmt.Sprintf("transform(sequence(0, 63, 7), s -> shiftrightunsigned(%s, s))", n)
	needed := fmt.Sprintf("filter(%s, (r, i) -> i = 0 OR r <> 0)", rests)
	return fmt.Sprintf("array_join(transform(%s, r -> lpad(hex(IF(r BETWEEN 0 AND 127, r, r & 127 | 128)), 2, '0')), '')", needed)
}

func littleEndian(n string, bytes int) string {
	return reverseBytes(fmt.Sprintf("lpad(hex(%s), %d, '0')", n, 2*bytes))
}
