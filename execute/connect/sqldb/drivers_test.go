package sqldb_test

import (
	"database/sql"
	"errors"
	"os"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
)

// mariadb returns a database whose driver has some settings.
func mariadb(t *testing.T, settings string) *sql.DB {
	t.Helper()
	source := os.Getenv("PIPEPLAN_MARIADB")
	if source == "" && os.Getenv("CI") == "true" {
		t.Fatal("PIPEPLAN_MARIADB is not set, and CI must test against MariaDB")
	} else if source == "" {
		t.Skip(`needs MariaDB: bash -c 'source .ci/mariadb; trap mariadb_stop EXIT; mariadb_start && go test ./execute/connect/sqldb'`)
	}
	return open(t, "mysql", source+"?"+settings)
}

// reading is a value in a column of a database's type, and its text in one of ours. That starts with "!" for a bad row.
type reading struct{ declared, literal, kind, want string }

// checkReadings reads each value from its table, and through a query.
func checkReadings(t *testing.T, db *sql.DB, readings []reading) {
	t.Helper()
	d := offer(t, db, sqldb.Config{Tables: []string{"t"}, Queries: map[string]sqldb.Query{"q": {SQL: "SELECT v FROM t"}}})
	for _, c := range readings {
		run(t, db, "DROP TABLE IF EXISTS t")
		run(t, db, "CREATE TABLE t (v "+c.declared+")")
		run(t, db, "INSERT INTO t VALUES ("+c.literal+")")
		for _, name := range []string{"t", "q"} {
			if got := readOne(t, d, name, c.kind); got != c.want && (c.want[0] != '!' || !strings.HasPrefix(got, c.want)) {
				t.Errorf("the %s %s of %s, as %s: got %s, want %s", c.declared, c.literal, name, c.kind, got, c.want)
			}
		}
	}
}

func readOne(t *testing.T, d *sqldb.Database, name, kind string) string {
	t.Helper()
	b, err := readAll(t.Context(), d, connect.ReadRequest{URI: "sql://db/" + name, Schema: schema("v " + kind)})
	if fault, bad := errors.AsType[*connect.RowError](err); bad {
		return "!" + fault.Cause
	}
	harness.OK(t, err)
	return b.Column(0).Text(0)
}

const (
	notMidnight = "!a time that is not midnight"
	inexact     = "!a whole number with more digits"
)

func TestSQLiteValues(t *testing.T) {
	checkReadings(t, onSQLite(t).db, []reading{
		{"DATE", "'2026-04-05'", "date", "2026-04-05"},
		{"DATE", "'2026-04-05'", "string", "2026-04-05"},
		{"DATE", "'2026-04-05'", "timestamp", "2026-04-05T00:00:00Z"},
		{"DATE", "'2026-04-05 10:30:00'", "date", notMidnight},
		{"DATE", "'2026-04-05 00:00:00.0000001'", "date", notMidnight},
		{"DATE", "'2026-04-05 10:30:00'", "timestamp", "2026-04-05T10:30:00Z"},
		{"DATE", "'2026-04-05 10:30:00'", "string", "2026-04-05T10:30:00Z"},
		{"DATE", "'2026-04-05 10:30:00+02:00'", "timestamp", "2026-04-05T08:30:00Z"},
		{"DATE", "'2026-04-05 00:00:00+13:00'", "date", "2026-04-05"},
		{"DATE", "'2026-04-05 00:00:00+13:00'", "timestamp", "2026-04-04T11:00:00Z"},
		{"TEXT", "'2026-04-05 00:00:00'", "date", "2026-04-05"},
		{"TEXT", "'2026-04-05 00:00:01'", "date", notMidnight},
		{"FLOAT4", "123456792", "float64", "123456792.0"},
		{"BIGINT", "9007199254740993", "float64", inexact},
		{"BOOLEAN", "TRUE", "bool", "true"},
	})
}

func TestPostgresValues(t *testing.T) {
	checkReadings(t, postgres(t, ""), []reading{
		{"real", "19.99", "float64", "19.99"},
		{"real", "19.99", "decimal(9,2)", "19.99"},
		{"real", "19.99", "string", "19.99"},
		{"real", "123456792", "int64", "123456792"},
		{"real", "'-Infinity'", "float64", "-Infinity"},
		{"real", "'NaN'", "float64", "NaN"},
		{"float8", "19.99::real", "float64", "19.989999771118164"},
		{"bit(3)", "B'101'", "string", "101"},
		{"date", "'2026-04-05'", "timestamp", "2026-04-05T00:00:00Z"},
	})
}

func TestMariaDBValues(t *testing.T) {
	const most = "18446744073709551615"
	for _, settings := range []string{"parseTime=false", "parseTime=true"} {
		checkReadings(t, mariadb(t, settings), []reading{
			{"FLOAT", "19.99", "float64", "19.99"},
			{"FLOAT", "19.99", "decimal(9,2)", "19.99"},
			{"FLOAT", "1.2345678", "float64", "1.2345678"},
			{"FLOAT", "16777216", "int64", "16777216"},
			{"FLOAT", "1e10", "string", "10000000000.0"},
			{"DOUBLE", "0.30000000000000004", "float64", "0.30000000000000004"},
			{"BIGINT UNSIGNED", "9007199254740993", "float64", inexact},
			{"BIGINT UNSIGNED", "9007199254740993", "int64", "9007199254740993"},
			{"BIGINT UNSIGNED", most, "float64", inexact},
			{"BIGINT UNSIGNED", "9223372036854775808", "float64", "9223372036854776000.0"},
			{"BIGINT UNSIGNED", most, "int64", "!too large"},
			{"BIGINT UNSIGNED", most, "decimal(20,0)", most},
			{"BIT(1)", "1", "bool", "true"},
			{"BIT(1)", "0", "bool", "false"},
			{"BIT(1)", "1", "int64", "1"},
			{"BIT(8)", "2", "bool", "!not written as"},
			{"BIT(16)", "258", "int64", "258"},
			{"BIT(64)", most, "string", most},
			{"BOOLEAN", "TRUE", "bool", "true"},
			{"DECIMAL(38,2)", "'-" + most + ".5'", "decimal(38,2)", "-" + most + ".50"},
			{"TEXT", "'Zoë😀'", "string", "Zoë😀"},
			{"DATE", "'2026-04-05'", "date", "2026-04-05"},
			{"DATE", "'0000-00-00'", "date", "!"},
			{"DATETIME", "'0000-00-00'", "timestamp", "!"},
			{"DATETIME", "'2026-04-05'", "date", "2026-04-05"},
			{"DATETIME", "'2026-04-05 10:30:00'", "date", notMidnight},
			{"DATETIME(6)", "'2026-04-05 10:30:00.000001'", "timestamp", "2026-04-05T10:30:00.000001Z"},
		})
	}
	checkReadings(t, mariadb(t, "parseTime=true&loc=Pacific%2FAuckland"), []reading{
		{"DATE", "'2026-04-05'", "date", "2026-04-05"},
		{"DATE", "'2026-04-05'", "timestamp", "2026-04-05T00:00:00Z"},
	})
}

// The bits of 49 are the digit 1.
func TestMariaDBBitsAreNotTakenForDigits(t *testing.T) {
	db := mariadb(t, "multiStatements=true")
	run(t, db, `DROP TABLE IF EXISTS bits; CREATE TABLE bits (v BIT(8), flag BIT(1)); INSERT INTO bits VALUES (49, 1);
		CREATE OR REPLACE VIEW computed AS SELECT coalesce(v, v) AS v FROM bits`)
	d := offer(t, db, sqldb.Config{Tables: []string{"bits", "computed"}, Queries: map[string]sqldb.Query{
		"plain": {SQL: "SELECT v FROM bits"},
		"most":  {SQL: "SELECT max(v) AS v FROM bits"},
		"any":   {SQL: "SELECT max(flag) AS v FROM bits"},
	}})
	const unclear = "!a BIT that may have been sent as bits or as digits (int64)"
	for name, want := range map[string]string{"bits": "49", "computed": "49", "plain": unclear, "most": unclear} {
		harness.Equal(t, readOne(t, d, name, "int64"), want)
	}
	harness.Equal(t, readOne(t, d, "any", "bool"), "true")
}

func TestMariaDBErrors(t *testing.T) {
	d := offer(t, mariadb(t, ""), sqldb.Config{Writable: []string{"t"}, Queries: map[string]sqldb.Query{"q": {SQL: "SELECT salary_91bc"}}})
	_, err := harness.Read(d, connect.ReadRequest{URI: "sql://db/q"})
	harness.Refused(t, err, "SQLSTATE 42S22")
	if !execute.IsPermanent(err) || strings.Contains(err.Error(), "91bc") {
		t.Errorf("the error %v must be permanent, and not quote the server", err)
	}
	harness.Refused(t, harness.Write(d, replacing(), nil), "only SQLite, and PostgreSQL")
}
