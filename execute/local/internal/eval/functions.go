package eval

import (
	"math"
	"unicode"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// function compiles a call, given its compiled arguments.
type function func(e *expr.Expr, args []Func) (Func, error)

// functions has each of the catalogue's.
var functions = map[string]function{
	"coalesce": func(e *expr.Expr, args []Func) (Func, error) { return coalesce(e.Type, args), nil },

	"abs":   numeric(math.Abs, func(x, _ int64) (int64, bool) { return max(x, -x), x != math.MinInt64 }),
	"floor": numeric(math.Floor, func(x, unit int64) (int64, bool) { return value.FloorDiv(x, unit), true }),
	"ceil":  numeric(math.Ceil, func(x, unit int64) (int64, bool) { return -value.FloorDiv(-x, unit), true }),
	"round": prepared(round),
	"sqrt":  plain(squareRoot),

	"length":         plain(perRow(length)),
	"lower":          plain(recased(unicode.ToLower)),
	"upper":          plain(recased(unicode.ToUpper)),
	"trim":           plain(mapped(trim)),
	"sha256":         plain(mapped(digest)),
	"substring":      plain(perRow(substring)),
	"replace":        plain(perRow(replace)),
	"split_part":     plain(perRow(splitPart)),
	"regexp_like":    prepared(regexpLike),
	"regexp_extract": prepared(regexpExtract),

	"year":       civil(func(year, _, _ int) int { return year }),
	"month":      civil(func(_, month, _ int) int { return month }),
	"day":        civil(func(_, _, day int) int { return day }),
	"hour":       temporal(func(u unit, in []*vec.Vector, i int) int64 { return u.hour(in[0].Ints[i]) }),
	"date":       temporal(func(u unit, in []*vec.Vector, i int) int64 { return u.zone.Day(in[0].Ints[i]) }),
	"date_trunc": temporal(func(u unit, in []*vec.Vector, i int) int64 { return u.truncate(in[1].Ints[i]) }),
	"date_diff":  temporal(func(u unit, in []*vec.Vector, i int) int64 { return u.between(in[1].Ints[i], in[2].Ints[i]) }),
}

// prepared is a function whose result is NULL if any argument is, and whose kernel depends on the call.
func prepared(kernelOf func(*expr.Expr) (kernel, error)) function {
	return func(e *expr.Expr, args []Func) (Func, error) {
		k, err := kernelOf(e)
		return strict(e.Type, args, k), err
	}
}

// plain is one whose calls all share a kernel, which so must keep nothing.
func plain(k kernel) function {
	return prepared(func(*expr.Expr) (kernel, error) { return k, nil })
}
