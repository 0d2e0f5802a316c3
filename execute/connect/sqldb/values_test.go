package sqldb_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
)

func instant(text string) time.Time {
	at, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		panic(err)
	}
	return at
}

func minusZero() float64 { return math.Copysign(0, -1) }

// extremes has values of each type that are all different as keys.
func extremes() map[string][]any {
	nines := strings.Repeat("9", 38)
	return map[string][]any{
		"bool":           {true, false},
		"int64":          {0, math.MinInt64, math.MaxInt64},
		"float64":        {minusZero(), 0.1, 3.0, 1e21, 5e-324, -math.MaxFloat64, math.NaN(), math.Inf(1), math.Inf(-1)},
		"decimal(18,2)":  {"0", "-0.01", "10", "9999999999999999.99"},
		"decimal(38,0)":  {"0", "-5", nines, "-" + nines},
		"decimal(38,38)": {"0." + nines, "-0." + strings.Repeat("0", 37) + "1"},
		"string":         {"", " ", "NULL", "007", "1e3", "a", "A", "a ", `{"\", '}`, "Zoë\n😀", "2026-01-01", "'); DROP TABLE t; --"},
		"date":           {instant("0001-01-01T00:00:00Z"), instant("1582-10-10T00:00:00Z"), instant("9999-12-31T00:00:00Z")},
		"timestamp": {instant("0001-01-01T00:00:00Z"),
			instant("1969-12-31T23:59:59.999999Z"), instant("9999-12-31T23:59:59.999999Z")},
	}
}

func TestEveryTypeComesBackAndIsAKey(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, r *rig) {
		for kind, values := range extremes() {
			s := schema("v "+kind, "round int64")
			for round := range 2 {
				rows := batch(t, s, []any{nil, round})
				for _, v := range values {
					harness.OK(t, rows.AppendRow(v, round))
				}
				harness.OK(t, r.write(connect.WriteRequest{UpsertKey: []string{"v"}}, rows))
				r.givesBack(rows)
			}
			r.run("DROP TABLE t")
		}
	}
	onBoth(t, test)
	t.Run("sqlite_in_a_zone", func(t *testing.T) { test(t, onSQLite(t, "_timezone=Etc/GMT%2B5", "_texttotime=0")) })
}

func TestRandomFloatsComeBack(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		random := rand.New(rand.NewPCG(1, 1))
		rows := batch(t, schema("f float64"))
		for range 2000 {
			harness.OK(t, rows.AppendRow(math.Float64frombits(random.Uint64())))
		}
		harness.OK(t, r.write(replacing(), rows))
		r.givesBack(rows)
	})
}

func TestNamesAreNeverSQL(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		names := []string{`a"b`, "x); DROP TABLE u; --", "$1 ? %s @ #", "`", "select", "rowid", "ordinal", "c0", "Ä", "ä"}
		names = append(names, strings.Repeat("é", 31))
		var columns []string
		var row []any
		for i, name := range names {
			columns = append(columns, name+" int64")
			row = append(row, i)
		}
		rows := batch(t, schema(columns...), row)
		for range 2 {
			harness.OK(t, r.write(connect.WriteRequest{UpsertKey: names[:4]}, rows))
			r.givesBack(rows)
		}
		r.run("DROP TABLE t")

		long := batch(t, schema(strings.Repeat("é", 32)+" int64"), []any{1})
		cased := batch(t, schema("n int64", "N int64"), []any{1, 2})
		harness.Refused(t, r.write(replacing(), batch(t, schema("a\x00b int64"))), "has a NUL")
		if r.isPostgres() {
			harness.Refused(t, r.write(replacing(), long), "to 63 bytes")
			harness.OK(t, r.write(replacing(), cased))
			r.givesBack(cased)
			return
		}
		harness.Refused(t, r.write(replacing(), cased), `takes the columns "n" and "N" for one`)
		r.run("CREATE TABLE t (N INTEGER)")
		harness.OK(t, harness.Write(r, replacing(), []int64{1}))
		r.givesBack(harness.Batch(1))
	})
}

// fit is a column of the host's, with a value that it holds exactly, and those that it does not.
type fit struct {
	declared, kind string
	good           any
	bad            []any
}

func (r *rig) checkFits(fits []fit) {
	for _, c := range fits {
		r.run("DROP TABLE IF EXISTS t; CREATE TABLE t (v " + c.declared + ")")
		rows := func(v any) *column.Batch { return batch(r.t, schema("v "+c.kind), []any{v}) }
		for range 2 {
			harness.OK(r.t, r.write(connect.WriteRequest{UpsertKey: []string{"v"}}, rows(c.good)))
		}
		for _, v := range c.bad {
			err := r.write(replacing(), rows(v))
			if fault, ok := errors.AsType[*connect.RowError](err); !ok || fault.Column != "v" || !execute.IsPermanent(err) {
				r.t.Errorf("the %s %v in a column of %s: got %v, want a RowError", c.kind, v, c.declared, err)
			}
		}
		r.givesBack(rows(c.good))
	}
}

func TestPostgresChangesNoValue(t *testing.T) {
	t.Parallel()
	r := onPostgres(t)
	r.run("CREATE DOMAIN cents AS numeric(9,2) CHECK (VALUE > 0); CREATE TYPE mood AS ENUM ('glad')")
	const id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	r.checkFits([]fit{
		{"smallint NOT NULL", "int64", 7, []any{1 << 15, nil}},
		{"integer", "decimal(9,2)", "7", []any{"7.5"}},
		{"numeric(5,1)", "decimal(9,2)", "1.5", []any{"1.55", "10000"}},
		{"numeric(5,-2)", "int64", 1200, []any{1250}},
		{"cents", "decimal(9,3)", "1.5", []any{"1.555", "-1"}},
		{"real", "float64", 19.99, []any{0.123456789, 1e300, 1e-300}},
		{"text", "string", "x", []any{"a\x00", "\xff"}},
		{"varchar(2)", "string", "éé", []any{"abc", "ab "}},
		{"char(2)", "string", "a ", []any{"a", "abc"}},
		{"name", "string", "a", []any{strings.Repeat("a", 64)}},
		{"uuid", "string", id, []any{strings.ToUpper(id), "x"}},
		{"json", "string", `{"a":1}`, []any{"{"}},
		{"jsonb", "string", `{"a": 1}`, []any{`{"a":1}`}},
		{"inet", "string", "10.0.0.1", []any{"10.0.0.1/32"}},
		{"mood", "string", "glad", []any{"sad"}},
		{"timestamp", "timestamp", instant("2026-09-26T14:30:00.000001Z"), nil},
		{"timestamp(0)", "timestamp", instant("2026-09-27T02:30:00Z"), []any{instant("2026-01-01T00:00:00.5Z")}},
		{"timestamptz(3)", "timestamp", instant("2026-04-04T13:30:00.001Z"), []any{instant("2026-01-01T00:00:00.0001Z")}},
	})
	r.checkRefused(map[string]string{"date": "timestamp", "money": "int64", "bytea": "string", "float8": "int64", "bigint": "float64"})
}

func TestSQLiteChangesNoValue(t *testing.T) {
	r := onSQLite(t)
	r.checkFits([]fit{
		{"INTEGER PRIMARY KEY", "int64", 7, []any{nil}},
		{"INTEGER NOT NULL ON CONFLICT REPLACE DEFAULT 1", "int64", 7, []any{nil}},
		{"REAL", "int64", 1 << 53, []any{1<<53 + 1}},
		{"REAL", "float64", math.NaN(), []any{minusZero()}},
		{"NUMERIC", "float64", float64(1 << 62), []any{minusZero()}},
		{"DECIMAL(20,2)", "decimal(20,2)", "19.99", []any{"123456789012345678.91"}},
		{"DECIMAL(20,2)", "decimal(20,2)", "123456789012345679", nil},
		{"NUMERIC", "decimal(38,0)", "100000000000000000000", []any{"100000000000000000001"}},
		{"STRING", "string", "12 Main St", []any{"007", " 1e3 ", "1.", "1e999"}},
		{"TEXT", "string", "a\x00\xffb", nil},
		{"DATETIME", "timestamp", instant("2026-01-01T10:00:00.000001Z"), nil},
		{"DATE", "timestamp", instant("2026-01-01T10:00:00Z"), nil},
		{"TEXT", "date", instant("2026-01-01T00:00:00Z"), nil},
	})
	r.checkRefused(map[string]string{"TEXT": "float64", "DATE": "string", "REAL": "bool"})
	onSQLite(t, "_pragma=encoding('UTF-16')").checkFits([]fit{{"TEXT", "string", "Zoë😀", []any{"\xff"}}})
}

// checkRefused takes the types of outputs by those of columns that take none of their values.
func (r *rig) checkRefused(kinds map[string]string) {
	for declared, kind := range kinds {
		r.run("DROP TABLE t; CREATE TABLE t (v " + declared + ")")
		harness.Refused(r.t, r.write(replacing(), batch(r.t, schema("v "+kind))), "does not give back")
	}
}

func TestConstraintsFailPrepare(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		const secret = 424242
		cases := map[string]string{
			"n bigint UNIQUE":                  "unique constraint",
			"n bigint CHECK (n < 9)":           "a constraint or a trigger",
			"n bigint, m bigint NOT NULL":      "NOT NULL",
			"n bigint REFERENCES u (n)":        "foreign key",
			"n bigint REFERENCES u (n) @LATER": "foreign key",
		}
		if r.isPostgres() {
			cases["n bigint UNIQUE @LATER"] = "unique constraint"
		} else {
			cases["n bigint UNIQUE ON CONFLICT IGNORE"] = "unique constraint"
			cases["n bigint UNIQUE ON CONFLICT REPLACE"] = "unique constraint"
		}
		r.run("CREATE TABLE u (n bigint PRIMARY KEY)")
		for columns, says := range cases {
			columns = strings.Replace(columns, "@LATER", "DEFERRABLE INITIALLY DEFERRED", 1)
			r.run("DROP TABLE IF EXISTS t; CREATE TABLE t (" + columns + ")")
			err := r.write(appending(), harness.Batch(secret, secret))
			harness.Refused(t, err, says)
			if !execute.IsPermanent(err) || strings.Contains(err.Error(), fmt.Sprint(secret)) {
				t.Errorf("%s: the error %v must be permanent, and quote no data", columns, err)
			}
			r.holds("SELECT n FROM t")
			harness.Equal(t, r.stagingTables(), 0)
		}
	})
}

func TestNoRowIsLostToATriggerOrACascade(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.run(`CREATE TABLE t (n bigint PRIMARY KEY); CREATE TABLE u (n bigint REFERENCES t (n) ON DELETE CASCADE);
			INSERT INTO t VALUES (1); INSERT INTO u VALUES (1)`)
		harness.Refused(t, r.write(replacing(), harness.Batch(1)), "would change another table")
		harness.OK(t, r.write(connect.WriteRequest{UpsertKey: []string{"n"}}, harness.Batch(1, 2)))
		r.holds("SELECT n FROM u", "1")

		r.run("DROP TABLE u")
		if r.isPostgres() {
			r.run(`CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
				CREATE TRIGGER skip BEFORE INSERT OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION skip()`)
		} else {
			r.run(`CREATE TRIGGER skip BEFORE INSERT ON t BEGIN SELECT RAISE(IGNORE); END;
				CREATE TRIGGER keep BEFORE DELETE ON t BEGIN SELECT RAISE(IGNORE); END`)
		}
		harness.Refused(t, r.write(appending(), harness.Batch(3)), "has not taken every change")
		harness.Refused(t, r.write(replacing(), harness.Batch()), "rows are left")
	})
}
