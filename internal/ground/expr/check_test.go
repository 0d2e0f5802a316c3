package expr_test

import (
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func scope() expr.Scope {
	integer, text := value.Of(value.Int64), value.Of(value.String)
	return expr.Scope{
		Columns: []value.Field{
			{Name: "b", Type: value.Of(value.Bool)}, {Name: "i", Type: integer}, {Name: "f", Type: value.Of(value.Float64)},
			{Name: "d", Type: value.DecimalOf(7, 2)}, {Name: "rate", Type: value.DecimalOf(12, 10)}, {Name: "s", Type: text},
			{Name: "day", Type: value.Of(value.Date)}, {Name: "t", Type: value.Of(value.Timestamp)},
		},
		Params: map[string]value.Type{"n": integer},
		Functions: map[string]expr.Function{
			"mask": {Args: []value.Type{text}, Result: text},
			"dice": {Result: integer, Volatile: true},
			"mode": {Args: []value.Type{integer}, Result: integer, Aggregate: true},
		},
	}
}

func parse(t *testing.T, text string) *expr.Expr {
	t.Helper()
	e, err := expr.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

func TestTypes(t *testing.T) {
	for want, texts := range map[string][]string{
		"bool":          {"i < d", "t > '2026-01-31'", "day <= t", "NULL = NULL", "s IN ('a', NULL)", "regexp_like(s, 'a')", "CAST(i AS bool)"},
		"int64":         {"i % 2", "-i", ":n + NULL", "round(i)", "length(s)", "year(day)", "date_diff('week', t, t, 'Asia/Tokyo')", "CAST(d AS int64)"},
		"float64":       {"i / 2", "d / d", "i * 1.5", "d + f", "sqrt(d)", "d * CAST(1.5 AS float64)", "coalesce(i, f)", "round(f, 2)"},
		"decimal(7,2)":  {"-d", "abs(d)", "round(d, 5)", "coalesce(d, 0)", "CASE WHEN b THEN 0.5 ELSE d END", "nullif(d, 0)"},
		"decimal(8,2)":  {"d + d", "d - 1", "d + 0.5"},
		"decimal(10,4)": {"d * 1.19"},
		"decimal(14,4)": {"d * d"},
		"decimal(18,2)": {"d * i", "d + i"},
		"decimal(7,1)":  {"round(d, 1)"},
		"decimal(6,0)":  {"floor(d)", "round(d)"},
		"string":        {"s || 'x'", "substring(s, 2)", "mask(NULL)", "CAST(t AS string)"},
		"date":          {"date(t, 'Europe/Berlin')", "date_trunc('month', day)", "coalesce(day, '2026-01-31')"},
		"timestamp":     {"day + INTERVAL '1d'", "INTERVAL '1h' + t", "date_trunc('HOUR', t)", "coalesce(day, t)"},
	} {
		for _, text := range texts {
			if e, err := scope().Check(parse(t, text)); err != nil {
				t.Errorf("%s: %v", text, err)
			} else if e.Type.String() != want {
				t.Errorf("%s is %s, want %s", text, e.Type, want)
			}
		}
	}
}

func TestTypeFaults(t *testing.T) {
	for text, want := range map[string]string{
		"rat":                          `did you mean "rate"?`,
		"uper(s)":                      `did you mean "upper"?`,
		":m":                           "declare it",
		"NULL":                         "CAST(NULL AS type)",
		"s + 1":                        "join text with ||",
		"t - t":                        "date_diff",
		"s || i":                       "CAST(... AS string)",
		"s = 1":                        "mixes string and int64",
		"t > 'soon'":                   "mixes timestamp and string",
		"i AND b":                      "compare it with something",
		"rate * rate":                  "round one of them first",
		"CAST(t AS int64)":             "cannot be cast",
		"INTERVAL '1d'":                "not a value",
		"sum(i) + 1":                   "cannot be used here",
		"round(d, i)":                  "must be a literal",
		"substring(s)":                 "2 or 3 arguments",
		"regexp_like(s, s)":            "the same for every row",
		"regexp_like(s, '(')":          "RE2",
		"regexp_extract(s, 'a', 1)":    "no group 1",
		"hour(t, '../etc')":            "not a time zone",
		"hour(t, 'Local')":             "not a time zone",
		"year(day, 'UTC')":             "leave the zone out",
		"date_trunc('days', t)":        `did you mean "day"?`,
		"mask(i)":                      "argument 1 must be string",
		"dice() BETWEEN 1 AND 3":       "volatile",
		nested("nullif(", "i", ", 0)"): "more than 200000 terms",
	} {
		if _, err := scope().Check(parse(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func nested(before, inner, after string) string {
	return strings.Repeat(before, 60) + inner + strings.Repeat(after, 60)
}

func TestAggregates(t *testing.T) {
	for _, c := range []struct {
		text, typ, state string
		mergeable        bool
	}{
		{"count(*)", "int64", "count", true},
		{"count(DISTINCT s)", "int64", "values", true},
		{"sum(d)", "decimal(18,2)", "count high low", true},
		{"sum(f)", "float64", "count sum error", true},
		{"avg(i)", "float64", "count high low", true},
		{"max(t)", "timestamp", "value", true},
		{"min_by(s, t)", "string", "by value", true},
		{"var_samp(d)", "float64", "count origin mean squares", true},
		{"approx_quantile(i, 0.9)", "float64", "sketch", true},
		{"median(i)", "float64", "values", false},
		{"mode(i)", "int64", "state", false},
	} {
		call, err := scope().CheckAggregate(parse(t, c.text))
		if err != nil {
			t.Fatalf("%s: %v", c.text, err)
		}
		var state []string
		for _, field := range call.State {
			state = append(state, field.Name)
		}
		if call.Type.String() != c.typ || strings.Join(state, " ") != c.state || call.Mergeable != c.mergeable {
			t.Errorf("%s is %s with the state %v, mergeable %v", c.text, call.Type, state, call.Mergeable)
		}
	}
	for _, text := range []string{"i", "sum(i) + 1", "sum(s)", "sum(*)", "sum(max(i))", "avg(DISTINCT i)", "count()", "approx_quantile(f, 2)", "approx_quantile(f, f)"} {
		if _, err := scope().CheckAggregate(parse(t, text)); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

// No host may declare these names, but they stand here for built-ins that are yet to come.
func TestHostsFunctionHidesABuiltIn(t *testing.T) {
	s, date := scope(), value.Of(value.Date)
	for _, b := range expr.Catalogue() {
		s.Functions = map[string]expr.Function{b.Name: {Result: date}}
		if e, err := s.Check(parse(t, b.Name+"()")); err != nil || e.Op != expr.Host || e.Type != date {
			t.Errorf("as a scalar function, %s gives %v, %v", b.Name, e, err)
		}
		s.Functions = map[string]expr.Function{b.Name: {Result: date, Aggregate: true}}
		if a, err := s.CheckAggregate(parse(t, b.Name+"()")); err != nil || !a.Host || a.Type != date {
			t.Errorf("as an aggregate, %s gives %v, %v", b.Name, a, err)
		}
	}
}

func TestCanFail(t *testing.T) {
	for want, texts := range map[bool][]string{
		false: {
			"i < d AND NOT b", "s LIKE 'a%'", "d + d", "d * 1.19", "1 + 2", "i / 2", "f + 1", "f * 0.5", "i % 2", "abs(d)", "year(t)", "date(t)",
			"CAST(d AS decimal(9,4))", "CAST(d AS decimal(7,1))", "CAST(f AS string)", "TRY_CAST(s AS int64)", "substring(s, i, 2)",
			"split_part(s, ',', 1)", "TIMESTAMP '2026-01-31T00:00:00Z' + INTERVAL '1d'",
		},
		true: {
			"i + 1", "-i", "d * i", "f * 2", "f / 0.5", "1 / i", "0 / 0", "i % 0", "2 % i", "abs(i)", "sqrt(f)", "s || s", "mask(s)",
			"CAST(d AS decimal(6,2))", "CAST(d AS decimal(6,1))", "CAST(s AS int64)", "CAST(f AS int64)", "TRY_CAST(i + 1 AS string)",
			"substring(s, 1, i)", "substring(s, 1, -1)", "split_part(s, ',', 0)", "date(t, 'Asia/Tokyo')", "t + INTERVAL '1d'",
			"TIMESTAMP '9999-12-31T00:00:00Z' + INTERVAL '1d'",
			// No row fails these, but that is not proved.
			"i <> 0 AND 2 % i = 0", "length(s) + 1", "split_part(s, ',', -1)",
		},
	} {
		for _, text := range texts {
			if e, err := scope().Check(parse(t, text)); err != nil {
				t.Errorf("%s: %v", text, err)
			} else if e.CanFail() != want {
				t.Errorf("%s: CanFail is %t", text, !want)
			}
		}
	}
}
