package main

import (
	"cmp"
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

var seed = flag.Uint64("seed", 1, "that of the rows which are put to both DuckDB and pipeplan")

// domain is the values of a column, in DuckDB's SQL. A third of the rows have an awkward one, or NULL.
type domain struct {
	names   string // of the columns that have it
	typ     graph.Type
	awkward string // between bars
	usual   func(r *rand.Rand) string
}

func domains() []domain {
	below := func(n int, format string) func(*rand.Rand) string {
		return func(r *rand.Rand) string { return fmt.Sprintf(format, r.IntN(n)) }
	}
	word := func(r *rand.Rand) string {
		letters, word := []rune("aab,_%! Aéİß😀"), ""
		for range r.IntN(7) {
			word += string(letters[r.IntN(len(letters))])
		}
		return quote(word)
	}
	return []domain{
		{"k", graph.Int64(), "0", below(12, "%d")},
		{"n", graph.Int64(), "0|1|-1", below(15, "%d - 7")},
		{"i j", graph.Int64(), "0|1|-1|9223372036854775807|-9223372036854775807", below(2000, "%d - 1000")},
		{"f g", graph.Float64(), "0|'-0.0'|0.5|-2.5|1|-1|1e300|-1e300|5e-324|'nan'|'inf'|'-inf'", below(2e6, "%d / 1000 - 1000")},
		{"x y", graph.Float64(), "0|1|1e6", below(2000, "%d / 8")},
		{"d e", graph.Decimal(9, 2), "0|0.5|-0.5|9999999.99|-9999999.99", below(2e5, "%d * 0.01 - 1000")},
		{"w", graph.Decimal(30, 4), "0|0.5|99999999999999999999999999.9999|-18446744073709551616", below(2e9, "%d::HUGEINT * 98765432109.8765")},
		{"b", graph.Bool(), "true", below(2, "%d")},
		{"s u", graph.String(), "''|'a'|' a '|'ΟΔΟΣ'|'%'|'a_'|chr(10) + 'a'|chr(160) + 'a' + chr(12288)|'～'", word},
		{"t", graph.Timestamp(), "'1970-01-01'", below(300, "TIMESTAMP '2026-03-29' + INTERVAL (%d) MINUTE")},
		{"early late", graph.Timestamp(), "'0001-01-01'|'9999-12-31 23:59:59.999999'|'1969-12-31 23:59:59.5'|'2021-01-03'|'2024-02-29'",
			below(1e9, "make_timestamp(%d * 4000003::BIGINT - 1000000000000000)")},
		{"doc", graph.String(), `'null'|' 7 '|'"a"'|'[]'|'{"a": null}'|'{"a": 1, "a": 2}'|'[[1.50, 1E2, -0.0, true], {"a": "b"}]'|` +
			`'{"\u0061": [{}, ["\u00e9\/\"\\\u001f\u2028\b\ud83d\ude00"]]}'`, below(1000, `'{"a": [0, %d.25], "b c": "x"}'`)},
		{"written", graph.String(), "''|'2024-2-29'|' 2026-03-14 '|'2026-02-29'|'20260314'|'68 366'|'12:05 am'|'12:05 PM'|'13:05 pm'|" +
			"'23:59:59.5+01'|'1:2:3.000004-0730'|'24:00:00.0Z'|'mon, 3 FEB'|'Friday may'", below(33, "'2026-3-%d'")},
	}
}

// duel puts work on the tables "one" and "two" to both engines. They have the same columns, and a unique id.
type duel struct {
	db     *sql.DB
	root   string
	schema graph.Schema
}

func newDuel(t *testing.T) duel {
	db, err := openDuckDB("")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	d := duel{db: db, root: t.TempDir(), schema: graph.Schema{{Name: "id", Type: graph.Int64()}}}
	var columns []domain
	for _, values := range domains() {
		for name := range strings.FieldsSeq(values.names) {
			d.schema = append(d.schema, graph.Column{Name: name, Type: values.typ})
			columns = append(columns, values)
		}
	}
	r := rand.New(rand.NewPCG(*seed, 0))
	for _, table := range []string{"one", "two"} {
		rows := make([]string, 3000) // more than a batch
		for id := range rows {
			rows[id] = fmt.Sprint("(", id, "::BIGINT")
			for _, c := range columns {
				rows[id] += ", " + c.draw(r)
			}
			rows[id] += ")"
		}
		d.exec(t, "CREATE TABLE %s AS FROM (VALUES %s) t(%s)", table, strings.Join(rows, ", "), strings.Join(d.schema.Names(), ", "))
		d.exec(t, "COPY %s TO %s", table, quote(filepath.Join(d.root, table+".parquet")))
	}
	return d
}

func (c domain) draw(r *rand.Rand) string {
	value := c.usual(r)
	if r.IntN(3) == 0 {
		awkward := strings.Split(c.awkward+"|NULL", "|")
		value = awkward[r.IntN(len(awkward))]
		if c.typ == graph.String() {
			value = strings.ReplaceAll(value, " + ", " || ")
		}
	}
	return "(" + value + ")::" + duckType(c.typ)
}

func (d duel) exec(t *testing.T, format string, args ...any) {
	t.Helper()
	if _, err := d.db.ExecContext(t.Context(), fmt.Sprintf(format, args...)); err != nil {
		t.Fatal(err)
	}
}

// compare runs an operator, and a query of two columns. Each row must have the query's second value
// in its column v, by the first in its column key.
func (d duel) compare(t *testing.T, op graph.Op, key, query string) {
	t.Helper()
	var b graph.Builder
	from := []string{b.Add("one", graph.Input{URI: "one.parquet", Schema: d.schema})}
	if _, isJoin := op.(graph.Join); isJoin {
		from = append(from, b.Add("two", graph.Input{URI: "two.parquet", Schema: d.schema}))
	}
	result := b.Add("result", op, from...)
	name := "v"
	if len(from) > 1 {
		name = "r_id"
	}
	b.Add("out", graph.Output{URI: "ours.parquet"}, b.Add("pair", graph.Select{Columns: []string{key + " AS key", name + " AS v"}}, result))
	g, err := b.Build()
	if err == nil {
		err = build(t.Context(), plan.Spec{Graph: g, Profiles: onThreads(2)}, local.New(local.Config{Root: d.root}))
	}
	if err != nil {
		t.Fatal(err)
	}
	pair, _ := g.Index("pair")
	typ := g.Schema(pair)[1].Type
	d.exec(t, "CREATE OR REPLACE TABLE ours AS SELECT key, v::%s AS v FROM %s", duckType(typ), quote(filepath.Join(d.root, "ours.parquet")))
	d.exec(t, "CREATE OR REPLACE TABLE theirs AS FROM (%s) t(key, v)", query)
	d.agree(t, typ)
}

// agree compares the tables "ours" and "theirs". Floats may differ in their last bits.
func (d duel) agree(t *testing.T, typ graph.Type) {
	t.Helper()
	same := "ours.v IS NOT DISTINCT FROM theirs.v"
	if typ == graph.Float64() {
		same += " OR isfinite(ours.v) AND isfinite(theirs.v) AND abs(ours.v / 2 - theirs.v / 2) <= 1e-10 * greatest(abs(theirs.v), 1e-300)"
	}
	var ours, theirs, values int
	var differences sql.NullString
	query := `SELECT (SELECT count(*) FROM ours), (SELECT count(*) FROM theirs), (SELECT count(v) FROM theirs), string_agg(line, e'\n') FROM (
		SELECT concat('ours ', ours, ', theirs ', theirs, ', for ', one) AS line
		FROM ours FULL JOIN theirs ON ours.key IS NOT DISTINCT FROM theirs.key LEFT JOIN one ON ours.key = id
		WHERE (` + same + `) IS NOT TRUE LIMIT 3)`
	if err := d.db.QueryRowContext(t.Context(), query).Scan(&ours, &theirs, &values, &differences); err != nil {
		t.Fatal(err)
	}
	if ours != theirs || values == 0 || differences.Valid {
		t.Errorf("we give %d rows, and DuckDB %d, of which %d have values\n%s", ours, theirs, values, differences.String)
	}
}

// spellings returns our text and DuckDB's, which follows an arrow if it differs.
func spellings(text string) (ours, theirs string) {
	ours, theirs, _ = strings.Cut(text, " => ")
	return ours, cmp.Or(theirs, ours)
}
