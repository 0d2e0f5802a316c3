package sqldb_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
)

func upserting(key ...string) connect.WriteRequest { return connect.WriteRequest{UpsertKey: key} }

func TestUpsertsAgreeWithAMap(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		s, keySchema := schema("v int64", "b string", "a int64"), schema("a int64", "b string")
		random := rand.New(rand.NewPCG(1, 1))
		model := map[[2]any][]any{}
		for round := range 12 {
			rows, deleted := batch(t, s), batch(t, keySchema)
			for _, a := range []any{nil, 0, 1} {
				for _, b := range []any{nil, "", "x"} {
					switch key := [2]any{a, b}; random.IntN(4) {
					case 0:
						model[key] = []any{round, b, a}
						harness.OK(t, rows.AppendRow(model[key]...))
					case 1:
						delete(model, key)
						harness.OK(t, deleted.AppendRow(a, b))
					}
				}
			}
			harness.OK(t, r.write(upserting("a", "b"), rows, deleted))
			r.givesBack(batch(t, s, slices.Collect(maps.Values(model))...))
		}
	})
}

func TestAnUpsertKeepsOtherColumnsAndEndsDuplicates(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		collation := "NOCASE"
		if r.isPostgres() {
			r.run("CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
		}
		r.run(`CREATE TABLE t (k text COLLATE ` + collation + `, v bigint NOT NULL, note text);
			INSERT INTO t VALUES ('a', 0, 'kept'), ('A', 0, ''), ('b', 0, ''), ('b', 1, ''), ('c', 0, ''), ('c', 0, ''), (NULL, 0, 'too')`)
		rows := batch(t, schema("k string", "v int64"), []any{"a", 5}, []any{"b", 6}, []any{nil, 7})
		harness.OK(t, r.write(upserting("k"), rows, batch(t, schema("k string"), []any{"c"}, []any{"d"})))
		r.holds("SELECT * FROM t", ",7,too", "A,0,", "a,5,kept", "b,6,")
	})
}

func TestSQLiteRefusesKeysInAnotherForm(t *testing.T) {
	r := onSQLite(t)
	for _, c := range []struct{ declared, stored, kind string }{
		{"DATETIME", "'2026-01-01 10:00:00'", "timestamp"},
		{"DATE", "'2026-01-01T00:00:00Z'", "date"},
		{"TEXT", "'1.5'", "decimal(9,2)"},
		{"TEXT", "'01.50'", "decimal(9,2)"},
		{"TEXT", "'1.0'", "decimal(9,0)"},
		{"BLOB", "'1'", "int64"},
		{"TEXT", "x'61'", "string"},
		{"BOOLEAN", "'true'", "bool"},
	} {
		r.run(fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t (k %s); INSERT INTO t VALUES (%s)", c.declared, c.stored))
		harness.Refused(t, r.write(upserting("k"), batch(t, schema("k "+c.kind), []any{nil})), "not stored as the sink stores")
	}
}

// A quadratic merge of these would compare about a billion pairs. The index is one that tempts the database to it.
func TestALargeUpsertIsNotQuadratic(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, r *rig) {
		const size = 40_000
		r.run(fmt.Sprintf(`CREATE TABLE t (a bigint, b bigint, v bigint); CREATE INDEX by_a ON t (a);
			INSERT INTO t WITH RECURSIVE i(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM i WHERE n + 1 < %d) SELECT NULL, n, 0 FROM i`, size))
		rows := batch(t, schema("a int64", "b int64", "v int64"), []any{nil, nil, 1})
		deleted := batch(t, schema("a int64", "b int64"))
		for n := range size / 4 {
			harness.OK(t, deleted.AppendRow(nil, n))
			harness.OK(t, rows.AppendRow(nil, size/2+n, 1))
			harness.OK(t, rows.AppendRow(nil, size+n, 1))
		}
		harness.OK(t, r.write(upserting("a", "b"), rows, deleted))
		r.holds("SELECT v, count(*) FROM t GROUP BY v", "0,20000", "1,20001")
	})
}
