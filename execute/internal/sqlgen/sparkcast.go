package sqlgen

import (
	"fmt"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func (g *spark) cast(e *expr.Expr, args []string) string {
	return g.let(args, func(a []string) string {
		attempt := g.tryCast(a[0], e.Args[0].Type, e.Type)
		if !e.FailsItself() {
			return attempt
		}
		return g.sure("a value cannot be cast to "+e.Type.Kind().String(), attempt, a[0])
	})
}

// asText returns the text that CSV would hold.
func (g *spark) asText(x string, t value.Type) string {
	if t.Kind() == value.String {
		return x
	}
	return g.tryCast(x, t, value.Of(value.String))
}

// tryCast gives NULL where our cast fails.
func (g *spark) tryCast(x string, from, to value.Type) string {
	plain := func(x string) string { return "TRY_CAST(" + x + " AS " + sparkType(to) + ")" }
	switch {
	case from.Kind() == value.String:
		return g.parse("trim("+x+")", to, plain)
	case to.Kind() == value.String && isFloat(from):
		return g.refuse("cast a float64 to a string with our digits")
	case to.Kind() == value.String && from.Kind() == value.Timestamp:
		return fmt.Sprintf(`(regexp_replace(date_format(%s, %s), %s, '') || 'Z')`, x, sparkText("yyyy-MM-dd'T'HH:mm:ss.SSSSSS"), sparkText(`\.?0*\z`))
	case to.Kind() == value.String && from.Kind() == value.Decimal:
		return "CAST(" + x + " AS STRING)" // TRY_CAST would write an exponent.
	case isFloat(from) && to.Kind() == value.Int64:
		return fmt.Sprintf("IF(%s < 9223372036854775808D, %s, NULL)", x, plain(x))
	}
	return plain(x)
}

// parse reads only our forms of text, which are fewer than Spark's.
func (g *spark) parse(x string, to value.Type, plain func(string) string) string {
	whole := func(form string) string { return sparkText(`\A(?:` + form + `)\z`) }
	when := func(form, then string) string { return fmt.Sprintf("IF(%s RLIKE %s, %s, NULL)", x, whole(form), then) }
	switch to.Kind() {
	case value.Bool:
		return when(`(?iu:true|false)`, "length("+x+") = 4")
	case value.Int64:
		return when(integerForm, plain(x))
	case value.Decimal:
		return when(numberForm, plain(x))
	case value.Float64:
		return fmt.Sprintf("IF(%s, %s, %s)", isFinite(plain(x)), when(numberForm, plain(x)), when(nonFiniteForm, plain(x)))
	case value.Date:
		return when(dateForm, plain(x))
	}
	group := func(i int) string { return fmt.Sprintf("regexp_extract(%s, %s, %d)", x, whole(timestampForm), i) }
	number := func(i int) string { return "CAST('0' || " + group(i) + " AS BIGINT)" }
	seconds := fmt.Sprintf("unix_date(TRY_CAST(%s AS DATE)) * 86400L + %s * 3600 + %s * 60 + %s - IF(%s = '-', -60, 60) * (%s * 60 + %s)",
		group(1), number(2), number(3), number(4), group(6), number(7), number(8))
	micros := fmt.Sprintf("((%s) * 1000000 + CAST(rpad(%s, 6, '0') AS BIGINT))", seconds, group(5))
	return g.tryInstant(micros)
}
