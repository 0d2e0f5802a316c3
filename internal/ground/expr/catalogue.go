package expr

import (
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Builtin is a function or an aggregate of the language. The runner, the reference evaluator and each
// SQL dialect have a table by its name, and a test of each fails until it has an entry there.
type Builtin struct {
	Name, Args, Help string
	// Example calls it on the columns s (a string), i (an int64), f (a float64), d (a decimal) and t (a timestamp).
	// The tests of every implementation run it.
	Example string
	// CanFail means that some arguments fail the job.
	CanFail bool
	// Strict means that a scalar function gives NULL whenever an argument is NULL.
	Strict bool
	// Shorthand means that checking writes it out as something else, so that nothing implements it.
	Shorthand bool
	// check types a call.
	check func(*call) (*Expr, error)

	// costly means that it takes many times as long as a comparison.
	costly bool
	// safe, unless nil, reports whether a checked call cannot fail, though others can.
	safe func(*Expr) bool
	// state gives the columns of an aggregate's state. It is nil for a scalar function.
	state func(*Aggregate) []value.Field
	// holistic means that its states hold every value, and so are not worth merging.
	holistic bool
	// distinct means that it takes DISTINCT, and constant that its last argument is one value for all rows.
	distinct, constant bool
	// standIn is the kind of an aggregate's argument where nothing says. It is an int64 by default.
	standIn value.Kind
	// TypedByArgument means that the type of an aggregate's result depends on its argument's.
	TypedByArgument bool
}

// IsAggregate reports whether it summarizes many rows.
func (b Builtin) IsAggregate() bool { return b.state != nil }

// Signatures returns a call for each choice that its Args leave.
func (b Builtin) Signatures() (calls []string) {
	for args := range strings.SplitSeq(b.Args, " or ") {
		before, rest, hasOption := strings.Cut(args, "[")
		option, after, _ := strings.Cut(rest, "]")
		calls = append(calls, b.Name+"("+before+strings.TrimSpace(after)+")")
		if hasOption {
			calls = append(calls, b.Name+"("+before+option+after+")")
		}
	}
	return calls
}

// Catalogue lists the built-in functions, and then the aggregates.
func Catalogue() []Builtin { return append(scalars(), aggregates()...) }

func scalars() []Builtin {
	const text, integer, float, instant = value.String, value.Int64, value.Float64, value.Timestamp
	return []Builtin{
		{Name: "coalesce", Args: "a, ...", Help: "the first that is not NULL", Example: "coalesce(f, i, 7)", check: choosing},
		{Name: "nullif", Args: "a, b", Help: "NULL if they are equal, or else a", Example: "nullif(i, 1)", Shorthand: true, check: nullIf},
		{Name: "greatest", Args: "a, ...", Help: "the greatest that is not NULL", Example: "greatest(d, 2, NULL)", check: choosing},
		{Name: "least", Args: "a, ...", Help: "the least that is not NULL", Example: "least(s, 'b')", check: choosing},

		{Name: "abs", Args: "x", Help: "x without its sign", Example: "abs(i)",
			Strict: true, CanFail: true, safe: notInt64, check: sameNumber},
		{Name: "floor", Args: "x", Help: "x rounded down", Example: "floor(d)", Strict: true, check: rounding(1)},
		{Name: "ceil", Args: "x", Help: "x rounded up", Example: "ceil(d)", Strict: true, check: rounding(1)},
		{Name: "round", Args: "x[, digits]", Help: "x rounded, with halves away from zero", Example: "round(f, 1)", Strict: true, check: rounding(2)},
		{Name: "sqrt", Args: "x", Help: "the square root", Example: "sqrt(f)", Strict: true, CanFail: true, check: gives(float, 0, float)},
		{Name: "trunc", Args: "x", Help: "x rounded toward zero", Example: "trunc(d)", Strict: true, check: rounding(1)},
		{Name: "sign", Args: "x", Help: "-1, 0 or 1", Example: "sign(d)", Strict: true, check: sign},
		{Name: "power", Args: "x, y", Help: "x to the power y", Example: "power(f, 2)", Strict: true, check: gives(float, 0, float, float)},
		{Name: "exp", Args: "x", Help: "e to the power x", Example: "exp(f * 0)", Strict: true, check: gives(float, 0, float)},
		{Name: "ln", Args: "x", Help: "the natural logarithm", Example: "ln(sign(i))", Strict: true, CanFail: true,
			check: gives(float, 0, float)},
		{Name: "log10", Args: "x", Help: "the logarithm to base 10", Example: "log10(sign(i) * 1000)",
			Strict: true, CanFail: true, check: gives(float, 0, float)},
		{Name: "divide", Args: "a, b, scale", Help: "a decimal quotient, rounded once", Example: "divide(d, i, 1)",
			Strict: true, CanFail: true, check: divide},

		{Name: "length", Args: "s", Help: "the count of characters", Example: "length(s)", Strict: true, check: gives(integer, 0, text)},
		{Name: "lower", Args: "s", Help: "s in lower case", Example: "lower(s)", Strict: true, check: gives(text, 0, text)},
		{Name: "upper", Args: "s", Help: "s in upper case", Example: "upper(s)", Strict: true, check: gives(text, 0, text)},
		{Name: "trim", Args: "s", Help: "s without spaces at its ends", Example: "trim(s)", Strict: true, check: gives(text, 0, text)},
		{Name: "sha256", Args: "s", Help: "the hash, in hexadecimal", Example: "sha256(s)", Strict: true, costly: true, check: gives(text, 0, text)},
		{Name: "substring", Args: "s, start[, length]", Help: "some characters, counted from 1", Example: "substring(s, 2, i)",
			Strict: true, CanFail: true, safe: literalFrom(2, 0), check: gives(text, 1, text, integer, integer)},
		{Name: "replace", Args: "s, old, new", Help: "s with each old replaced", Example: "replace(s, 'a', s)",
			Strict: true, CanFail: true, check: gives(text, 0, text, text, text)},
		{Name: "split_part", Args: "s, separator, n", Help: "part n, from the end if negative", Example: "split_part(s, 'a', i)",
			Strict: true, CanFail: true, safe: literalFrom(2, 1), check: gives(text, 0, text, text, integer)},
		{Name: "regexp_like", Args: "s, pattern", Help: "whether the pattern matches anywhere", Example: "regexp_like(s, '^a+')",
			Strict: true, costly: true, check: patterned(gives(value.Bool, 0, text, text))},
		{Name: "regexp_extract", Args: "s, pattern[, group]", Help: "the first match, or a group of it", Example: "regexp_extract(s, 'a(.)', 1)",
			Strict: true, costly: true, check: patterned(gives(text, 1, text, text, integer))},
		{Name: "regexp_replace", Args: "s, pattern, replacement[, 'g']", Help: "s with the first match replaced, or with 'g' all",
			Example: `regexp_replace(s, 'a(.)', '<\1>', 'g')`, Strict: true, CanFail: true, costly: true, check: regexpReplace},
		{Name: "like_escape", Args: "s, pattern, escape", Help: "s LIKE pattern ESCAPE escape", Example: "like_escape(s, '%!a_a%', '!')",
			Strict: true, CanFail: true, safe: hasWholePattern, check: likeEscape},
		{Name: "concat", Args: "a, ...", Help: "those that are not NULL, joined", Example: "concat(s, '-', i)", Shorthand: true, check: concat},
		{Name: "concat_ws", Args: "separator, a, ...", Help: "those that are not NULL, with a separator between",
			Example: "concat_ws(', ', s, i, d)", CanFail: true, check: concatWith},
		{Name: "strpos", Args: "s, part", Help: "where the part first starts, from 1, or 0", Example: "strpos(s, 'b')",
			Strict: true, check: gives(integer, 0, text, text)},
		{Name: "starts_with", Args: "s, prefix", Help: "whether s starts so", Example: "starts_with(s, 'ba')",
			Strict: true, check: gives(value.Bool, 0, text, text)},
		{Name: "ends_with", Args: "s, suffix", Help: "whether s ends so", Example: "ends_with(s, 'na')",
			Strict: true, check: gives(value.Bool, 0, text, text)},
		{Name: "left", Args: "s, n", Help: "the first n characters, or all but the last -n", Example: "left(s, i - 2)",
			Strict: true, check: gives(text, 0, text, integer)},
		{Name: "right", Args: "s, n", Help: "the last n characters, or all but the first -n", Example: "right(s, 2 - i * i)",
			Strict: true, check: gives(text, 0, text, integer)},
		{Name: "lpad", Args: "s, n, fill", Help: "s filled on the left, or cut, to n characters", Example: "lpad(s, i * 3, 'xé')",
			Strict: true, CanFail: true, check: gives(text, 0, text, integer, text)},
		{Name: "rpad", Args: "s, n, fill", Help: "s filled on the right, or cut, to n characters", Example: "rpad(s, i * 3, 'xé')",
			Strict: true, CanFail: true, check: gives(text, 0, text, integer, text)},
		{Name: "ltrim", Args: "s[, characters]", Help: "s without spaces, or those characters, at its start", Example: "ltrim(s, 'ab')",
			Strict: true, check: gives(text, 1, text, text)},
		{Name: "rtrim", Args: "s[, characters]", Help: "s without spaces, or those characters, at its end", Example: "rtrim(s)",
			Strict: true, check: gives(text, 1, text, text)},
		{Name: "json_extract_string", Args: "json, path", Help: "the value at a path, as text",
			Example: `json_extract_string('{"a": [1, "' || s || '"]}', '$.a[1]')`, Strict: true, CanFail: true, costly: true, check: jsonExtract},

		{Name: "year", Args: "t[, zone]", Help: "the year", Example: "year(t)", Strict: true, check: calendar(integer, instant)},
		{Name: "month", Args: "t[, zone]", Help: "the month, from 1", Example: "month(t)", Strict: true, check: calendar(integer, instant)},
		{Name: "day", Args: "t[, zone]", Help: "the day of the month", Example: "day(t)", Strict: true, check: calendar(integer, instant)},
		{Name: "hour", Args: "t[, zone]", Help: "the hour of the day", Example: "hour(t, 'Europe/Berlin')", Strict: true, check: calendar(integer, instant)},
		{Name: "minute", Args: "t[, zone]", Help: "the minute of the hour", Example: "minute(t, 'Asia/Kolkata')",
			Strict: true, check: calendar(integer, instant)},
		{Name: "second", Args: "t[, zone]", Help: "the whole second of the minute", Example: "second(t)", Strict: true,
			check: calendar(integer, instant)},
		{Name: "quarter", Args: "t[, zone]", Help: "the quarter, from 1", Example: "quarter(t)", Strict: true, check: calendar(integer, instant)},
		{Name: "week", Args: "t[, zone]", Help: "the week of the year, by ISO 8601", Example: "week(t)", Strict: true,
			check: calendar(integer, instant)},
		{Name: "isodow", Args: "t[, zone]", Help: "the day of the week, from 1 on Monday", Example: "isodow(t)",
			Strict: true, check: calendar(integer, instant)},
		{Name: "date", Args: "t[, zone]", Help: "the day that holds t", Example: "date(t, 'Asia/Tokyo')",
			Strict: true, CanFail: true, safe: inUTC, check: calendar(value.Date, instant)},
		{Name: "date_trunc", Args: "unit, t[, zone]", Help: "the start of the unit that holds t", Example: "date_trunc('week', t)",
			Strict: true, CanFail: true, safe: inUTC, check: calendar(instant, text, instant)},
		{Name: "date_diff", Args: "unit, from, to[, zone]", Help: "how many starts of the unit are crossed",
			Example: "date_diff('month', TIMESTAMP '2026-01-31T00:00:00Z', t)", Strict: true, check: calendar(integer, text, instant, instant)},
		{Name: "date_add", Args: "unit, n, t[, zone]", Help: "t moved by n units, stopping at a month's last day",
			Example: "date_add('month', i, t, 'Europe/Berlin')", Strict: true, CanFail: true, check: dateAdd},
		{Name: "strftime", Args: "t, format[, zone]", Help: "t as text", Example: "strftime(t, '%a %-d %b %Y, %I:%M:%S.%g %p')",
			Strict: true, CanFail: true, safe: inUTC, check: strftime},
		{Name: "strptime", Args: "s, format", Help: "the timestamp that s writes",
			Example: "strptime(CAST(i AS string) || '/2/26 7', '%d/%m/%y %H')",
			Strict:  true, CanFail: true, check: strptime},
		{Name: "try_strptime", Args: "s, format", Help: "the timestamp that s writes, or NULL",
			Example: "try_strptime(concat(i * 14, ' feb'), '%d %b')",
			Strict:  true, check: strptime},
		{Name: "from_epoch", Args: "n, unit", Help: "the time n units from 1970", Example: "from_epoch(-i, 'ms')",
			Strict: true, CanFail: true, check: epoch(instant, integer)},
		{Name: "to_epoch", Args: "t, unit", Help: "the whole units from 1970 to t", Example: "to_epoch(t, 's')",
			Strict: true, CanFail: true, safe: coarserThanNanoseconds, check: epoch(integer, instant)},
	}
}

func aggregates() []Builtin {
	const float = value.Float64
	return []Builtin{
		{Name: "count", Args: "* or [DISTINCT] x", Help: "how many rows, or values", Example: "count(s)",
			check: counting, state: counted(float), distinct: true},
		{Name: "sum", Args: "[DISTINCT] x", Help: "the total", Example: "sum(d)",
			CanFail: true, check: sum, state: totalState, distinct: true, TypedByArgument: true},
		{Name: "avg", Args: "x", Help: "the mean", Example: "avg(i)", check: mean, state: totalState},
		{Name: "min", Args: "x", Help: "the least", Example: "min(f)", check: picking(1), state: pickedState, TypedByArgument: true},
		{Name: "max", Args: "x", Help: "the greatest", Example: "max(s)", check: picking(1), state: pickedState, TypedByArgument: true},
		{Name: "min_by", Args: "x, y", Help: "the x of the row with the least y", Example: "min_by(s, t)",
			check: picking(2), state: pickedState, TypedByArgument: true},
		{Name: "max_by", Args: "x, y", Help: "the x of the row with the greatest y", Example: "max_by(d, s)",
			check: picking(2), state: pickedState, TypedByArgument: true},
		{Name: "var_samp", Args: "x", Help: "the sample variance", Example: "var_samp(d)",
			check: gives(float, 0, float), state: counted(float, "origin", "mean", "squares")},
		{Name: "stddev_samp", Args: "x", Help: "the sample standard deviation", Example: "stddev_samp(d)",
			check: gives(float, 0, float), state: counted(float, "origin", "mean", "squares")},
		{Name: "var_pop", Args: "x", Help: "the population variance", Example: "var_pop(d)",
			check: gives(float, 0, float), state: counted(float, "origin", "mean", "squares")},
		{Name: "stddev_pop", Args: "x", Help: "the population standard deviation", Example: "stddev_pop(d)",
			check: gives(float, 0, float), state: counted(float, "origin", "mean", "squares")},
		{Name: "bool_and", Args: "condition", Help: "whether all are true", Example: "bool_and(i > 1)",
			Shorthand: true, check: ofConditions("min"), state: pickedState, standIn: value.Bool},
		{Name: "bool_or", Args: "condition", Help: "whether any is true", Example: "bool_or(i > 1)",
			Shorthand: true, check: ofConditions("max"), state: pickedState, standIn: value.Bool},
		{Name: "corr", Args: "x, y", Help: "the correlation", Example: "corr(d, f)", check: gives(float, 0, float, float),
			state: counted(float, "x_origin", "x_mean", "x_squares", "y_origin", "y_mean", "y_squares", "products")},
		{Name: "median", Args: "x", Help: "the middle value, or the mean of two", Example: "median(d)",
			check: gives(float, 0, float), state: encoded("values"), holistic: true},
		{Name: "quantile_cont", Args: "x, q", Help: "the value at the rank q, from 0 to 1, interpolated", Example: "quantile_cont(d, 0.25)",
			check: quantile, state: encoded("values"), holistic: true, constant: true},
		{Name: "string_agg", Args: "[DISTINCT] s, separator", Help: "the values in order, with a separator between",
			Example: "string_agg(s, '+')",
			CanFail: true, check: listing, state: encoded("values"), holistic: true, distinct: true, constant: true, standIn: value.String},
		{Name: "approx_count_distinct", Args: "x", Help: "about how many different values", Example: "approx_count_distinct(s)",
			check: counting, state: encoded("sketch")},
		{Name: "approx_quantile", Args: "x, q", Help: "about the value at the rank q, from 0 to 1", Example: "approx_quantile(f, 0.25)",
			CanFail: true, check: quantile, state: encoded("sketch"), constant: true},
	}
}

func find(list []Builtin, name string) (Builtin, bool) {
	if i := slices.IndexFunc(list, func(b Builtin) bool { return b.Name == name }); i >= 0 {
		return list[i], true
	}
	return Builtin{}, false
}

func names(list []Builtin) (all []string) {
	for _, b := range list {
		all = append(all, b.Name)
	}
	return all
}

// IsTaken reports whether a name is that of a built-in of the first release, which no host may declare.
// The list never grows: a host's function hides any later built-in of its name.
func IsTaken(name string) bool {
	const taken = ` abs approx_count_distinct approx_quantile avg cast ceil coalesce corr count date date_diff date_trunc day floor hour` +
		` length lower max max_by median min min_by month nullif regexp_extract regexp_like replace round sha256 split_part sqrt` +
		` stddev_samp substring sum trim try_cast upper var_samp year `
	return strings.Contains(taken, " "+name+" ")
}
