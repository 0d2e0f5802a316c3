package eval

import (
	"bytes"
	"math"
	"time"
	"unicode"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/calendar"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// function returns the kernel of a call. If that is strict, the kernel need not look for NULLs.
type function func(s *scratch, e *expr.Expr) (kernel, error)

// functions has each of the catalogue's.
var functions = map[string]function{
	"coalesce": nil, // It does not compute all its arguments, and so has no kernel.
	"greatest": extreme(1),
	"least":    extreme(-1),

	"abs":    absolute,
	"floor":  whole(math.Floor, value.FloorDiv, down),
	"ceil":   whole(math.Ceil, func(x, unit int64) int64 { return -value.FloorDiv(-x, unit) }, up),
	"trunc":  whole(math.Trunc, func(x, unit int64) int64 { return x / unit }, towardZero),
	"round":  round,
	"sign":   plain(perRow(sign)),
	"sqrt":   from(0, "the square root of a negative number", math.Sqrt),
	"power":  plain(perRow(power)),
	"exp":    plain(floatUnary(exp)),
	"ln":     logarithm(ln),
	"log10":  logarithm(log10),
	"divide": divide,

	"length":              plain(perRow(length)),
	"lower":               plain(recased(unicode.ToLower)),
	"upper":               plain(recased(unicode.ToUpper)),
	"trim":                plain(mapped(trim)),
	"ltrim":               trimming(bytes.TrimLeftFunc),
	"rtrim":               trimming(bytes.TrimRightFunc),
	"sha256":              plain(mapped(digest)),
	"substring":           plain(perRow(substring)),
	"left":                plain(perRow(left)),
	"right":               plain(perRow(right)),
	"lpad":                padding("lpad"),
	"rpad":                padding("rpad"),
	"concat_ws":           plain(perRow(concatWith)),
	"replace":             plain(perRow(replace)),
	"split_part":          plain(perRow(splitPart)),
	"strpos":              plain(perRow(position)),
	"starts_with":         affix(bytes.HasPrefix),
	"ends_with":           affix(bytes.HasSuffix),
	"like_escape":         plain(perRow(likeEscape)),
	"regexp_like":         regexpLike,
	"regexp_extract":      regexpExtract,
	"regexp_replace":      regexpReplace,
	"json_extract_string": jsonExtract,

	"year":    civil(time.Time.Year),
	"quarter": civil(func(day time.Time) int { return (int(day.Month()) + 2) / 3 }),
	"month":   civil(func(day time.Time) int { return int(day.Month()) }),
	"week":    civil(calendar.Week),
	"day":     civil(time.Time.Day),
	"isodow":  civil(calendar.Weekday),
	"hour":    ofClock(3600e6, 24),
	"minute":  ofClock(60e6, 60),
	"second":  ofClock(1e6, 60),

	"date":       temporal(func(u calendar.Unit, in []*vec.Vector, i int) int64 { return u.Day(in[0].Ints[i]) }),
	"date_trunc": temporal(func(u calendar.Unit, in []*vec.Vector, i int) int64 { return u.Truncate(in[1].Ints[i]) }),
	"date_diff":  temporal(func(u calendar.Unit, in []*vec.Vector, i int) int64 { return u.Between(in[1].Ints[i], in[2].Ints[i]) }),
	"date_add":   temporal(func(u calendar.Unit, in []*vec.Vector, i int) int64 { return u.Add(in[2].Ints[i], in[1].Ints[i]) }),

	"strftime":     strftime,
	"strptime":     strptime,
	"try_strptime": strptime,
	"from_epoch":   fromEpoch,
	"to_epoch":     toEpoch,
}

// plain is a function whose calls all share a kernel, which so must keep nothing.
func plain(k kernel) function {
	return func(*scratch, *expr.Expr) (kernel, error) { return k, nil }
}
