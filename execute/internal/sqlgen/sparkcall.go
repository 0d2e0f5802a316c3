package sqlgen

import (
	"fmt"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// summarized is the rows that an aggregate sees: a group, or the frame of a row.
type summarized struct {
	// before has what is computed for each row first, and results the calls of Spark's aggregates.
	before, results *layer
	// over follows each of those calls. It is empty for a group.
	over string
	// origin is the format of a value that is among the rows', and the same for all of them. Where frames slide, none is.
	origin string
}

// sparkCall is a call of an aggregate, with the SQL of its arguments.
type sparkCall struct {
	*spark
	*expr.Aggregate
	args []string
	rows summarized
}

// sparkAggregates has each of the catalogue's.
var sparkAggregates = map[string]func(c sparkCall) string{
	"count":                 sparkCall.count,
	"approx_count_distinct": sparkCall.countDistinct,
	"sum":                   sparkCall.sum,
	"avg":                   sparkCall.mean,
	"min":                   sparkCall.same,
	"max":                   sparkCall.same,
	"min_by":                func(c sparkCall) string { return c.leastBy() + ".v" },
	"max_by":                func(c sparkCall) string { return c.greatestBy() + ".v" },
	"var_samp":              func(c sparkCall) string { return c.variance(1) },
	"var_pop":               func(c sparkCall) string { return c.variance(0) },
	"stddev_samp":           func(c sparkCall) string { return "sqrt(" + c.variance(1) + ")" },
	"stddev_pop":            func(c sparkCall) string { return "sqrt(" + c.variance(0) + ")" },
	"corr":                  sparkCall.correlation,
	"median":                func(c sparkCall) string { return c.of("percentile(%s, 0.5D)", c.keyed(0)) },
	"quantile_cont":         func(c sparkCall) string { return c.of("percentile(%s, %s)", c.keyed(0), c.constant()) },
	"approx_quantile":       sparkCall.quantile,
	"string_agg":            sparkCall.listing,
}

func (c sparkCall) result() string {
	if write, ok := lookup(&c.generator, sparkAggregates, c.Func); ok {
		return write(c)
	}
	return "NULL"
}

// of returns the name of what one of Spark's aggregates gives for the rows.
func (c sparkCall) of(format string, args ...any) string {
	return c.rows.results.add(fmt.Sprintf(format, args...) + c.rows.over)
}

func (c sparkCall) keyed(i int) string { return c.key(c.args[i], c.Args[i].Type) }
func (c sparkCall) constant() string   { return c.literal(c.Constant, c.Type) }

// same calls Spark's function of the same name.
func (c sparkCall) same() string { return c.of("%s(%s)", c.Func, c.args[0]) }

// values returns an array of the first argument's, in no order.
func (c sparkCall) values() string {
	if c.Distinct { // Spark's sets keep each NaN.
		return "array_distinct(" + c.of("collect_set(%s)", c.keyed(0)) + ")"
	}
	return c.of("collect_list(%s)", c.args[0])
}

// leastBy returns a struct of the least second argument, k, and the first that goes with it, v.
func (c sparkCall) leastBy() string {
	return c.of("min(IF(%[2]s IS NULL, NULL, named_struct('k', %[2]s, 'n', %[1]s IS NULL, 'v', %[1]s)))", c.args[0], c.keyed(1))
}

func (c sparkCall) greatestBy() string {
	return c.of("max(IF(%[2]s IS NULL, NULL, named_struct('k', %[2]s, 'v', %[1]s)))", c.args[0], c.keyed(1))
}

func (c sparkCall) count() string {
	switch {
	case len(c.args) == 0:
		return c.of("count(*)")
	case c.Distinct:
		return c.countDistinct()
	}
	return c.same()
}

func (c sparkCall) countDistinct() string {
	if c.rows.over == "" {
		return c.of("count(DISTINCT %s)", c.keyed(0))
	}
	return "CAST(size(array_distinct(" + c.of("collect_set(%s)", c.keyed(0)) + ")) AS BIGINT)" // A frame takes no DISTINCT.
}

// added returns the sum of a term, which is a format for each value, in a type that holds it.
func (c sparkCall) added(term, as string) string {
	if !c.Distinct {
		return c.of("sum("+term+")", c.args[0])
	}
	next := fmt.Sprintf("coalesce(s + %[1]s, %[1]s)", fmt.Sprintf("("+term+")", "v"))
	return fmt.Sprintf("aggregate(%s, CAST(NULL AS %s), (s, v) -> CAST(%s AS %[2]s))", c.values(), as, next)
}

// halves returns the sums of the values' multiples of some unit, and of what remains. Each has room for
// two billion of the greatest values, so that only their total can overflow.
func (c sparkCall) halves() (multiples, unit, rest string) {
	t := c.Args[0].Type
	if !t.Wide() { // Two sums of these are much faster than one of decimals.
		return "CAST(" + c.added("%s DIV 4294967296L", "BIGINT") + " AS DECIMAL(19, 0))", "4294967296BD", c.added("%s %% 4294967296L", "BIGINT")
	}
	unit = fmt.Sprintf("CAST(1E%dBD AS DECIMAL(%d, %d))", 20-t.Scale(), max(21-t.Scale(), t.Scale()-19), max(t.Scale()-20, 0))
	multiples = c.added("CAST(%s DIV "+unit+" AS DECIMAL(18, 0))", "DECIMAL(28, 0)")
	return multiples, unit, c.added("%s %% "+unit, sparkType(value.DecimalOf(widestDecimal, t.Scale())))
}

// total returns the sum of exact numbers, or NULL if that has over 38 digits.
func (c sparkCall) total() string {
	switch t := c.Args[0].Type; {
	case c.Distinct && c.rows.over == "" && !t.Wide(): // Spark can then spill the values.
		return c.of("sum(DISTINCT CAST(%s AS DECIMAL(19, %d)))", c.args[0], t.Scale())
	case t.Kind() == value.Decimal && !t.Wide(): // Spark adds ten digits.
		return c.added("%s", sparkType(value.DecimalOf(t.Precision()+10, t.Scale())))
	}
	multiples, unit, rest := c.halves()
	return fmt.Sprintf("try_add(try_multiply(%s, %s), %s)", multiples, unit, rest)
}

// totalAs fails unless the sum of exact numbers fits a type.
func (c sparkCall) totalAs(t value.Type) string {
	some := c.total()
	if c.Args[0].Type.Wide() {
		_, _, some = c.halves()
	}
	return c.sure("overflow", "TRY_CAST("+c.total()+" AS "+sparkType(t)+")", some)
}

func (c sparkCall) sum() string {
	if c.Type.Exact() {
		return c.totalAs(c.Type)
	}
	return c.added("%s", "DOUBLE")
}

func (c sparkCall) mean() string {
	if !c.Args[0].Type.Exact() {
		return c.same()
	}
	total := "CAST(" + c.total() + " AS DOUBLE)"
	if c.Args[0].Type.Wide() {
		multiples, unit, rest := c.halves()
		total = fmt.Sprintf("coalesce(%s, CAST(%s AS DOUBLE) * %s + %s)", total, multiples, unit, rest)
	}
	return "try_divide(" + total + ", " + c.of("count(%s)", c.args[0]) + ")"
}

// centred returns x less its origin. Spark's moments lose their digits far from zero.
func (c sparkCall) centred(x string) string {
	return c.rows.before.add(x + " - " + fmt.Sprintf(c.rows.origin, x))
}

// products returns the sum of the products of two values' distances from their means. Each is NULL where the other is.
func (c sparkCall) products(x, y string) string {
	count := c.of("count(%s)", x)
	if c.rows.origin != "" {
		return "(" + c.of("covar_pop(%s, %s)", c.centred(x), c.centred(y)) + " * " + count + ")"
	}
	// Spark goes through all of a sliding frame for each row anyway.
	pairs := c.of("collect_list(IF(%[1]s IS NULL, NULL, named_struct('x', %[1]s, 'y', %s)))", x, y)
	centred := fmt.Sprintf("transform(%[1]s, p -> named_struct('x', p.x - %[1]s[0].x, 'y', p.y - %[1]s[0].y))", pairs)
	const sums = "array(0D, 0D, 0D), (s, p) -> array(s[0] + p.x, s[1] + p.y, s[2] + p.x * p.y)"
	return fmt.Sprintf("aggregate(%s, %s, s -> s[2] - s[0] * try_divide(s[1], %s))", centred, sums, count)
}

// variance divides by the count less some degrees of freedom.
func (c sparkCall) variance(lost int) string {
	x := c.args[0]
	return fmt.Sprintf("try_divide(%s, %s - %d)", c.products(x, x), c.of("count(%s)", x), lost)
}

// paired returns the two arguments, each NULL where the other is.
func (c sparkCall) paired() (x, y string) {
	const unlessNull = "IF(%s IS NULL, NULL, %s)"
	return fmt.Sprintf(unlessNull, c.args[1], c.args[0]), fmt.Sprintf(unlessNull, c.args[0], c.args[1])
}

func (c sparkCall) correlation() string {
	x, y := c.paired()
	quotient := fmt.Sprintf("try_divide(%s, sqrt(%s) * sqrt(%s))", c.products(x, y), c.products(x, x), c.products(y, y))
	return fmt.Sprintf("IF(%s < 2, NULL, %s)", c.of("count(%s)", x), quotient)
}

// quantile is exact. Spark's own bounds the error in the rank, and ours that in the value.
func (c sparkCall) quantile() string {
	x := c.args[0]
	values := c.of("collect_list(IF(NOT %s, %s, %s))", isFinite(x), c.raise("a quantile of a number that is not finite"), x)
	return fmt.Sprintf("get(sort_array(%[1]s), CAST(%s * (size(%[1]s) - 1) AS INT))", values, c.constant())
}

func (c sparkCall) listing() string {
	return fmt.Sprintf("IF(size(%[1]s) = 0, NULL, array_join(sort_array(%[1]s), %s))", c.values(), c.constant())
}
