package eval

import (
	"math"
	"unicode"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// function returns the kernel of a call, whose result is NULL if any argument is.
type function func(s *scratch, e *expr.Expr) (kernel, error)

// functions has each of the catalogue's.
var functions = map[string]function{
	"coalesce": nil, // It does not compute all its arguments, and so has no kernel.

	"abs":   numeric(math.Abs, func(x, _ int64) (int64, bool) { return max(x, -x), x != math.MinInt64 }),
	"floor": numeric(math.Floor, func(x, unit int64) (int64, bool) { return value.FloorDiv(x, unit), true }),
	"ceil":  numeric(math.Ceil, func(x, unit int64) (int64, bool) { return -value.FloorDiv(-x, unit), true }),
	"round": round,
	"sqrt":  plain(squareRoot),

	"length":         plain(perRow(length)),
	"lower":          plain(recased(unicode.ToLower)),
	"upper":          plain(recased(unicode.ToUpper)),
	"trim":           plain(mapped(trim)),
	"sha256":         plain(mapped(digest)),
	"substring":      plain(perRow(substring)),
	"replace":        plain(perRow(replace)),
	"split_part":     plain(perRow(splitPart)),
	"regexp_like":    regexpLike,
	"regexp_extract": regexpExtract,

	"year":       civil(func(year, _, _ int) int { return year }),
	"month":      civil(func(_, month, _ int) int { return month }),
	"day":        civil(func(_, _, day int) int { return day }),
	"hour":       temporal(func(u unit, in []*vec.Vector, i int) int64 { return u.hour(in[0].Ints[i]) }),
	"date":       temporal(func(u unit, in []*vec.Vector, i int) int64 { return u.zone.Day(in[0].Ints[i]) }),
	"date_trunc": temporal(func(u unit, in []*vec.Vector, i int) int64 { return u.truncate(in[1].Ints[i]) }),
	"date_diff":  temporal(func(u unit, in []*vec.Vector, i int) int64 { return u.between(in[1].Ints[i], in[2].Ints[i]) }),
}

// plain is a function whose calls all share a kernel, which so must keep nothing.
func plain(k kernel) function {
	return func(*scratch, *expr.Expr) (kernel, error) { return k, nil }
}
