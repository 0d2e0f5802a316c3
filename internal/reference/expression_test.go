package reference_test

import (
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference"
)

// expressionCases has an expression on each line, then "=>" and its value as text.
const expressionCases = `
-7 % 3 => -1
7 % -3 => 1
7 / 2 => 3.5
1 / 0 => error
NULL / 0 => NULL
9223372036854775807 + 1 => error
-9223372036854775808 % -1 => 0
abs(-9223372036854775808) => error
1e308 * 10 => error
sqrt(-1) => error
CAST('NaN' AS float64) > CAST('Inf' AS float64) => true
CAST('NaN' AS float64) = CAST('nan' AS float64) => true
CAST(1.25 AS decimal(4,2)) * CAST(-0.5 AS decimal(2,1)) => -0.625
CAST(7.5 AS decimal(4,1)) % CAST(-2 AS decimal(1,0)) => 1.5
CAST(0.1 AS decimal(2,1)) + 0.2 = 0.3 => true
round(CAST(-2.5 AS decimal(2,1))) => -3
round(CAST(9.95 AS decimal(3,2)), 1) => 10.0
floor(CAST(-2.5 AS decimal(2,1))) => -3
ceil(CAST(-2.5 AS decimal(2,1))) => -2
round(2.25, 1) => 2.3
CAST(CAST(-2.9 AS decimal(2,1)) AS int64) => -2
CAST(-2.9 AS int64) => -2
CAST(9223372036854775808.0 AS int64) => error
CAST(CAST(1.005 AS float64) AS decimal(4,2)) => 1.01
CAST(99.995 AS decimal(4,2)) => error
TRY_CAST(' 12 ' AS int64) => 12
TRY_CAST('1.5' AS int64) => NULL
TRY_CAST(1 / 0 AS int64) => error
CAST(TIMESTAMP '1969-12-31 23:59:59' AS date) => 1969-12-31
false AND 1 / 0 > 0 => false
NULL AND 1 / 0 > 0 => error
NULL AND false => false
NULL OR false => NULL
CASE WHEN NULL THEN 1 % 0 ELSE 2 END => 2
coalesce(NULL, 1, 1 % 0) => 1
2 IN (1, NULL) => NULL
2 IN (1, 2) => true
'héllo' LIKE 'h_l%o' => true
'hello' LIKE '%l_' => true
'hello' LIKE '%e' => false
length('héllo') => 5
substring('héllo', 0, 3) => hé
substring('héllo', 4, 9223372036854775807) => lo
substring('a', 1, -1) => error
replace('aba', '', 'x') => aba
split_part('a,b,c', ',', -1) => c
split_part('a,b', ',', 3) || '.' => .
split_part('a,b', '', 1) => a,b
split_part('a', ',', 0) => error
regexp_extract('ab12', '[a-z]([0-9]+)', 1) => 12
substring(sha256('abc'), 1, 8) => ba7816bf
TIMESTAMP '9999-12-31 23:00:00' + INTERVAL '1h' => error
hour(TIMESTAMP '2026-03-29 01:00:00', 'Europe/Berlin') => 3
date(TIMESTAMP '2026-01-01 03:00:00', 'America/New_York') => 2025-12-31
date_trunc('week', DATE '2026-03-29') => 2026-03-23
date_trunc('quarter', TIMESTAMP '2026-05-29 12:00:00', 'Europe/Berlin') => 2026-03-31T22:00:00Z
date_trunc('hour', TIMESTAMP '2026-01-01 00:10:00', 'Asia/Kolkata') => 2025-12-31T23:30:00Z
date_trunc('day', TIMESTAMP '2018-11-04 12:00:00', 'America/Sao_Paulo') => 2018-11-04T03:00:00Z
date_diff('year', DATE '2025-12-31', DATE '2026-01-01') => 1
date_diff('week', DATE '2026-03-30', DATE '2026-03-29') => -1
date_diff('hour', TIMESTAMP '2026-03-29 00:59:00', TIMESTAMP '2026-03-29 01:00:00', 'Europe/Berlin') => 1`

func TestExpressions(t *testing.T) {
	for line := range strings.Lines(strings.TrimSpace(expressionCases)) {
		text, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		result, got := evaluate(t, "k int64; 1", graph.Select{Columns: []string{text + " AS x"}}), "error"
		if result.Err == nil {
			got = render(result)
		}
		if got != want {
			t.Errorf("%s is %s (%v), want %s", text, got, result.Err, want)
		}
	}
}

// parse reads "name type, name type; value value; value value".
func parse(t *testing.T, text string) (schema graph.Schema, rows []reference.Row) {
	lines := strings.Split(text, "; ")
	for column := range strings.SplitSeq(lines[0], ", ") {
		name, typeName, _ := strings.Cut(column, " ")
		typ, err := value.ParseType(typeName)
		if err != nil {
			t.Fatal(err)
		}
		schema = append(schema, graph.Column{Name: name, Type: graph.Type(typ)})
	}
	for _, line := range lines[1:] {
		var row reference.Row
		for i, cell := range strings.Fields(line) {
			v, err := value.Parse([]byte(cell), value.Type(schema[i].Type))
			if cell == "NULL" {
				v = value.Scalar{Null: true}
			} else if err != nil {
				t.Fatal(cell, err)
			}
			row = append(row, v)
		}
		rows = append(rows, row)
	}
	return schema, rows
}

func render(r reference.Result) string {
	return strings.NewReplacer(`"`, "", "\n ", "; ").Replace(strings.TrimSpace(reference.Format(r.Schema, r.Rows())))
}

// evaluate runs a chain of operators. Tables are separated by " | ", and a join's right side is the second.
func evaluate(t *testing.T, tables string, ops ...graph.Op) reference.Result {
	t.Helper()
	var b graph.Builder
	var ids []string
	inputs := map[string][]reference.Row{}
	for i, table := range strings.Split(tables, " | ") {
		uri := strings.Repeat("in", i+1)
		schema, rows := parse(t, table)
		inputs[uri], ids = rows, append(ids, b.Add(uri, graph.Input{URI: uri, Schema: schema}))
	}
	last := ids[0]
	for _, op := range ops {
		from := []string{last}
		if _, ok := op.(graph.Join); ok {
			from = append(from, ids[1])
		}
		last = b.Add(last+"'", op, from...)
	}
	b.Add("out", graph.Output{}, last)
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return reference.Evaluate(g, inputs, reference.Host{})["out"]
}
