package plantest

import (
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
)

// expressions generates those over some columns.
type expressions struct {
	*pipeline
	columns graph.Schema
}

func (p *pipeline) over(columns graph.Schema) expressions { return expressions{p, columns} }

func (e expressions) condition(depth int) string { return e.of(graph.KindBool, depth) }

// of returns an expression of a kind, nested at most so deep.
func (e expressions) of(kind graph.Kind, depth int) string {
	if depth == 0 || draw.OneIn(e.t, 6) {
		return e.leaf(kind)
	}
	choices := forms(kind)
	switch roll := draw.Below(e.t, 32); {
	case roll == 31:
		choices = riskyForms(kind)
	case roll > 25:
		choices = []string{
			"CASE WHEN {b} THEN {.} ELSE {.} END", "CASE WHEN {b} THEN {.} WHEN {b} THEN {.} END", "CASE {=} WHEN {=} THEN {.} ELSE {.} END",
			"coalesce({.}, {.})", "coalesce({.}, NULL, {.})", "nullif({.}, {.})", "greatest({.}, {.})", "least({.}, {.}, {.})",
		}
	case roll > 23 && e.HostCode && kind == graph.KindString:
		choices = []string{"reverse({s})"}
	}
	form := strings.ReplaceAll(draw.From(e.t, choices...), "{.}", "{"+letters[kind:kind+1]+"}")
	if text := "(" + e.fill(form, depth-1) + ")"; e.kindOf(text) == kind {
		return text
	}
	return e.leaf(kind) // A product of decimals can have too many digits.
}

// letters has each kind's letter in forms, at the kind's own position.
const letters = "?bifdsDT"

// fill replaces each {letter} with an expression of that kind: n is any number, x an
// exact one, * anything, and = one kind throughout. {u} is a unit of time, {z} a
// zone or nothing, {o} a comparison, {r} a regular expression and {D:} a decimal type.
func (e expressions) fill(form string, depth int) string {
	anyKind := func() graph.Kind {
		if len(e.columns) == 0 || draw.OneIn(e.t, 8) {
			return e.anyType().Kind()
		}
		return draw.From(e.t, e.columns...).Type.Kind()
	}
	same := anyKind()
	var s strings.Builder
	for {
		before, rest, found := strings.Cut(form, "{")
		s.WriteString(before)
		if !found {
			return s.String()
		}
		var hole string
		hole, form, _ = strings.Cut(rest, "}")
		switch hole {
		case "n":
			s.WriteString(e.of(draw.From(e.t, graph.KindInt64, graph.KindFloat64, graph.KindDecimal), depth))
		case "x":
			s.WriteString(e.of(draw.From(e.t, graph.KindInt64, graph.KindDecimal), depth))
		case "*":
			s.WriteString(e.of(anyKind(), depth))
		case "=":
			s.WriteString(e.of(same, depth))
		case "u":
			s.WriteString(draw.From(e.t, "'day'", "'second'", "'minute'", "'hour'", "'week'", "'MONTH'", "'quarter'", "'year'"))
		case "z":
			s.WriteString(draw.From(e.t, "", ", '"+draw.From(e.t, zones()...)+"'"))
		case "o":
			s.WriteString(draw.From(e.t, "=", "<>", "<", "<=", ">", ">="))
		case "r":
			s.WriteString(draw.From(e.t, "'(a+)'", "'^(.)b?'", "'([0-9]+)|b'", "'(?i)(É|B)$'"))
		case "D:":
			s.WriteString(e.decimalType())
		default:
			s.WriteString(e.of(graph.Kind(strings.Index(letters, hole)), depth))
		}
	}
}

func (e expressions) decimalType() string {
	if e.wide && draw.OneIn(e.t, 2) {
		return draw.From(e.t, "decimal(38,2)", "decimal(19,0)", "decimal(25,6)", "decimal(38,30)")
	}
	return draw.From(e.t, "decimal(18,2)", "decimal(12,1)", "decimal(18,0)", "decimal(18,6)", "decimal(3,2)")
}

func zones() []string {
	return []string{"Europe/Berlin", "America/New_York", "Asia/Kolkata", "America/Sao_Paulo", "UTC"}
}

// forms lists expressions that seldom fail.
func forms(kind graph.Kind) []string {
	switch kind {
	case graph.KindBool:
		return []string{
			"{=} {o} {=}", "{=} {o} {=}", "{n} {o} {n}", "{x} {o} {d}", "{D} {o} {T}", "{b} AND {b}", "{b} OR {b}", "{b} OR {b} AND {b} OR {b}", "NOT {b}",
			"{*} IS NULL", "{*} IS NOT NULL", "{=} BETWEEN {=} AND {=}", "{=} NOT IN ({=}, {=})", "{i} IN (0, 1, 3)", "{i} IN (1, NULL)",
			"{s} IN ('a', '', 'ab')", "{f} IN (0.0, 1.5, CAST('NaN' AS float64))", "{d} IN (1, 1.5, -2.25)",
			"{s} LIKE {s}", "{s} LIKE 'a%'", "{s} NOT LIKE '%b'", "{s} LIKE '%a%'", "{s} LIKE '_'", "{s} LIKE '%_b%_'", "regexp_like({s}, {r})",
			"CAST({i} AS bool)", "TRY_CAST({s} AS bool)", "{T} {o} '2026-03-29 01:00:00'",
			"{=} IS DISTINCT FROM {=}", "{=} IS NOT DISTINCT FROM {=}", "{s} ILIKE '%A_'", "{s} LIKE '%!%%' ESCAPE '!'",
			"starts_with({s}, {s})", "ends_with({s}, {s})",
		}
	case graph.KindInt64:
		return []string{
			"{i} + {i}", "{i} - {i}", "{i} * {i}", "{i} % 3", "{i} % nullif({i}, 0)", "- {i}", "abs({i})", "round({i})", "length({s})",
			"year({T}{z})", "month({T}{z})", "day({T}{z})", "hour({T}{z})", "day({D})", "date_diff({u}, {T}, {T}{z})", "date_diff({u}, {D}, {D})",
			"TRY_CAST({s} AS int64)", "TRY_CAST({f} AS int64)", "CAST({d} AS int64)", "CAST({b} AS int64)",
			"sign({n})", "strpos({s}, {s})", "minute({T}{z})", "second({T})", "quarter({T}{z})", "week({T}{z})", "isodow({D})",
			"to_epoch({T}, 'ms')",
		}
	case graph.KindFloat64:
		return []string{
			"{f} + {n}", "{n} - {f}", "{f} * {n}", "{n} / 4", "{n} / nullif({n}, 0)", "{f} % 1.5", "- {f}", "abs({f})", "floor({f})", "ceil({f})",
			"round({f})", "round({f}, 1)", "sqrt(abs({f}))", "CAST({x} AS float64)", "TRY_CAST({s} AS float64)", "{i} * 0.1",
			"trunc({f})", "power(sign({n}), 3)",
		}
	case graph.KindDecimal:
		return []string{
			"{d} + {x}", "{x} - {d}", "{d} * {x}", "{d} * 1.5", "{d} + 0.005", "{d} % 0.4", "{x} % nullif({d}, 0)", "- {d}", "abs({d})", "floor({d})", "ceil({d})",
			"round({d})", "round({d}, 1)", "TRY_CAST({n} AS {D:})", "TRY_CAST({f} AS {D:})", "TRY_CAST({s} AS {D:})", "coalesce({d}, {i})",
			"trunc({d})", "divide({x}, 3, 2)", "divide({d}, nullif({x}, 0), 1)",
		}
	case graph.KindString:
		return []string{
			"{s} || {s}", "lower({s})", "upper({s})", "trim({s})", "sha256({s})", "substring({s}, {i})", "substring({s}, {i}, 2)", "substring({s}, 2, abs({i} % 5))",
			"replace({s}, 'a', {s})", "replace({s}, {s}, 'x')", "split_part({s}, ',', 2)", "split_part({s}, {s}, nullif({i}, 0))",
			"regexp_extract({s}, {r})", "regexp_extract({s}, {r}, 1)", "CAST({*} AS string)", "CAST({n} AS string)",
			"concat({s}, {i})", "concat_ws({s}, {s}, {s})", "left({s}, {i} % 4)", "right({s}, {i} % 4)", "lpad({s}, {i} % 6, 'xé')",
			"rpad({s}, 3, '-')",
			"ltrim({s})", "rtrim({s}, {s})", `regexp_replace({s}, {r}, '<\1>', 'g')`, "strftime({T}, '%Y-%m-%d %H:%M'{z})",
			"json_extract_string('[1, ' || CAST({i} AS string) || ']', '$[1]')",
		}
	case graph.KindDate:
		return []string{"date({T}{z})", "CAST({T} AS date)", "date_trunc({u}, {D})", "TRY_CAST({s} AS date)", "date_add('month', {i} % 30, {D})"}
	}
	return []string{
		"{T} + INTERVAL '90s'", "{T} - INTERVAL '1d'", "INTERVAL '36h' + {D}", "date_trunc({u}, {T}{z})", "CAST({D} AS timestamp)",
		"TRY_CAST({s} AS timestamp)",
		"date_add({u}, {i} % 30, {T}{z})", "from_epoch({i} % 100000, 's')", "try_strptime(CAST({i} AS string) || ' feb 2024', '%d %b %Y')",
	}
}

// riskyForms lists expressions that fail for some rows, unless something guards them.
func riskyForms(kind graph.Kind) []string {
	switch kind {
	case graph.KindBool:
		return []string{"{b} AND 1 / {i} > 0", "{b} OR CAST({s} AS bool)"}
	case graph.KindInt64:
		return []string{"{i} % {i}", "CAST({f} AS int64)", "coalesce({i}, CAST({s} AS int64))", "CASE WHEN {b} THEN {i} ELSE 1 % 0 END"}
	case graph.KindFloat64:
		return []string{"{n} / {n}", "{f} % {f}", "sqrt({n})"}
	case graph.KindDecimal:
		return []string{"CAST({n} AS {D:})", "{d} % {x}", "divide({x}, {x}, 2)"}
	case graph.KindString:
		return []string{"substring({s}, {i}, {i})", "split_part({s}, {s}, {i})"}
	case graph.KindDate:
		return []string{"coalesce({D}, CAST({s} AS date))"}
	}
	return []string{"coalesce({T}, CAST({s} AS timestamp))"}
}

func (e expressions) leaf(kind graph.Kind) string {
	other := func(c graph.Column) bool { return c.Type.Kind() != kind }
	columns, roll := slices.DeleteFunc(slices.Clone(e.columns), other), draw.Below(e.t, 16)
	switch {
	case roll == 15:
		return "CAST(NULL AS " + strings.Replace(value.Kind(kind).String(), "decimal", "decimal(4,1)", 1) + ")"
	case roll > 12 && len(e.params) > 0 && !other(e.params[0]):
		return ":p"
	case roll < 12 && len(columns) > 0:
		return expr.Quote(draw.From(e.t, columns...).Name)
	case roll < 10 && slices.Contains(e.columns, graph.Column{Name: "k", Type: graph.Int64()}):
		if derived, ok := map[graph.Kind]string{graph.KindBool: "(k < 2)", graph.KindFloat64: "(k / 2)", graph.KindDecimal: "TRY_CAST(k / 4 AS decimal(9,2))"}[kind]; ok {
			return derived
		}
	}
	switch kind {
	case graph.KindBool:
		return draw.From(e.t, "true", "FALSE")
	case graph.KindInt64:
		return draw.From(e.t, "1", "0", "2", "-1", "3", "10")
	case graph.KindFloat64:
		return "CAST(" + draw.From(e.t, "1.5", "0.0", "-0.25", "2", "1e3", "0.1") + " AS float64)"
	case graph.KindDecimal:
		if e.wide && draw.OneIn(e.t, 3) {
			return draw.From(e.t, "CAST(1.5 AS decimal(22,2))", "CAST('-18446744073709551616.5' AS decimal(24,1))")
		}
		return draw.From(e.t, "CAST(1.5 AS decimal(4,2))", "CAST(-0.125 AS decimal(5,3))", "CAST(2 AS decimal(3,0))")
	case graph.KindString:
		return draw.From(e.t, "'a'", "''", "'b'", "','", "'é'", "'it''s'", "'%'", "' 12 '")
	case graph.KindDate:
		return draw.From(e.t, "DATE '2026-03-29'", "DATE '1969-12-31'", "DATE '2024-02-29'")
	}
	return draw.From(e.t, "TIMESTAMP '2026-03-29T00:59:59.5Z'", "TIMESTAMP '1970-01-01 00:00:00'", "TIMESTAMP '2025-12-31T23:30:00Z'")
}

// kindOf returns 0 for an expression whose types do not fit.
func (e expressions) kindOf(text string) graph.Kind {
	parsed, err := expr.Parse(text)
	if err != nil {
		e.t.Fatalf("plantest generated %q: %v", text, err)
	}
	scope := logic.Scope(e.columns, []graph.Function{{Name: "reverse", Args: []graph.Type{graph.String()}, Result: graph.String()}})
	for _, p := range e.params {
		scope.Params = map[string]value.Type{p.Name: value.Type(p.Type)}
	}
	if checked, err := scope.Check(parsed); err == nil {
		return graph.Kind(checked.Type.Kind())
	}
	return 0
}
