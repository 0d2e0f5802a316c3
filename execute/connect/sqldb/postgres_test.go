package sqldb_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

func address(t *testing.T) *url.URL {
	t.Helper()
	text := os.Getenv("PIPEPLAN_POSTGRES")
	if text == "" && os.Getenv("CI") == "true" {
		t.Fatal("PIPEPLAN_POSTGRES is not set, and CI must test against PostgreSQL")
	} else if text == "" {
		t.Skip(`needs PostgreSQL: bash -c 'source .ci/postgres; trap postgres_stop EXIT; postgres_start && go test ./execute/connect/sqldb'`)
	}
	u, err := url.Parse(text)
	harness.OK(t, err)
	return u
}

// postgres returns a database with a schema of the test's own, whose sessions are far from UTC.
func postgres(t *testing.T, setUp string) *sql.DB {
	t.Helper()
	db := open(t, "pgx", postgresURL(t).String())
	run(t, db, fmt.Sprintf("DROP SCHEMA IF EXISTS %s CASCADE; CREATE SCHEMA %[1]s; %s", schemaOf(t), setUp))
	return db
}

// schemaOf returns the end of the test's name, which is what tells subtests apart.
func schemaOf(t *testing.T) string {
	name := strings.ToLower(strings.ReplaceAll(t.Name(), "/", "_"))
	return name[max(0, len(name)-60):]
}

func postgresURL(t *testing.T) *url.URL {
	t.Helper()
	u, schema := address(t), schemaOf(t)
	query := u.Query()
	query.Set("search_path", schema)
	query.Set("timezone", "Pacific/Auckland")
	query.Set("application_name", schema)
	u.RawQuery = query.Encode()
	return u
}

func offer(t *testing.T, db *sql.DB, config sqldb.Config) *sqldb.Database {
	t.Helper()
	d, err := sqldb.New(db, config)
	harness.OK(t, err)
	return d
}

// input returns the node "in", with columns such as "n int64".
func input(name, more string, columns ...string) string {
	for i, c := range columns {
		name, kind, _ := strings.Cut(c, " ")
		columns[i] = fmt.Sprintf(`{"name": %q, "type": %q}`, name, kind)
	}
	return fmt.Sprintf(`{"id": "in", "op": "input", "uri": "sql://db/%s", "schema": [%s] %s}`, name, strings.Join(columns, ", "), more)
}

// job runs pipelines that end in out.csv.
type job struct {
	t      *testing.T
	config local.Config
	plan   *plan.Plan
	report *execute.Report
}

func newJob(t *testing.T, d *sqldb.Database) *job {
	return &job{t: t, config: local.Config{Root: t.TempDir(), Sources: map[string]connect.Source{"sql://db": d}}}
}

func (j *job) run(document string) (err error) {
	j.t.Helper()
	j.plan, err = compile(document)
	harness.OK(j.t, err)
	j.report, err = execute.Build(j.t.Context(), j.plan, local.New(j.config), execute.Options{})
	return err
}

func (j *job) copy(input string) error {
	j.t.Helper()
	return j.run(`{"version": 1, "profiles": {"default": "xsmall"}, "nodes": [` + input + `, {"id": "out", "op": "output", "from": ["in"], "uri": "out.csv"}]}`)
}

func (j *job) wrote(pattern string, lines ...string) {
	j.t.Helper()
	harness.Equal(j.t, j.lines(pattern), lines)
}

func (j *job) sorted(pattern string) []string { return slices.Sorted(slices.Values(j.lines(pattern))) }

// lines returns those of some CSV files, but for their headers.
func (j *job) lines(pattern string) (got []string) {
	j.t.Helper()
	names, err := filepath.Glob(filepath.Join(j.config.Root, pattern))
	harness.OK(j.t, err)
	for _, name := range names {
		text, err := os.ReadFile(name)
		harness.OK(j.t, err)
		got = append(got, strings.Split(strings.TrimSpace(string(text)), "\n")[1:]...)
	}
	return got
}

func TestTypes(t *testing.T) {
	db := postgres(t, `
		CREATE TABLE things (unused point, b boolean, small smallint, big bigint, f float8, price numeric(18,4), whole numeric,
			s text, id uuid, doc jsonb, day date, zoned timestamptz, plain timestamp);
		INSERT INTO things VALUES
			('(1,2)', true, -7, 9223372036854775807, 0.1, 99999999999999.9999, 12.000, 'Zoë, "z"', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
				'[1]', '2026-04-05', '2026-04-05 02:30:00.123456+13', '2026-04-05 02:30:00'),
			(NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
			(NULL, false, 0, -9223372036854775808, 'NaN', -0.5, -3, '', NULL, 'null', '0001-01-01', '2026-01-01 09:00:00', '1969-12-31 23:59:59.999999')`)
	j := newJob(t, offer(t, db, sqldb.Config{Tables: []string{"testtypes.things"}}))
	harness.OK(t, j.copy(input("testtypes.things", "", "s string", "b bool", "small int64", "big int64", "f float64", "price decimal(18,4)",
		"whole int64", "id string", "doc string", "day date", "zoned timestamp", "plain timestamp")))
	j.wrote("out.csv",
		`"Zoë, ""z""",true,-7,9223372036854775807,0.1,99999999999999.9999,12,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,[1],2026-04-05,2026-04-04T13:30:00.123456Z,2026-04-05T02:30:00Z`,
		`,,,,,,,,,,,`,
		`"",false,0,-9223372036854775808,NaN,-0.5000,-3,,null,0001-01-01,2025-12-31T20:00:00Z,1969-12-31T23:59:59.999999Z`)
}

func TestWideNumerics(t *testing.T) {
	const most = "9999999999999999999999999999999999.9999"
	db := postgres(t, `CREATE TABLE sums (total numeric(38,4), free numeric, big bigint);
		INSERT INTO sums VALUES (-`+most+`, 1e20, -9223372036854775808), (NULL, 0.500, NULL)`)
	j := newJob(t, offer(t, db, sqldb.Config{Tables: []string{"sums"}}))
	harness.OK(t, j.copy(input("sums", "", "total decimal(38,4)", "free decimal(22,1)", "big decimal(19,0)")))
	j.wrote("out.csv", "-"+most+",100000000000000000000.0,-9223372036854775808", ",0.5,")
}

func TestValuesThatWouldChangeAreBad(t *testing.T) {
	db := postgres(t, "")
	for _, c := range []struct{ value, kind, says string }{
		{"1.005::numeric", "decimal(9,2)", "more digits after the point"},
		{"1e20::numeric", "decimal(18,0)", "too large"},
		{"1e20::numeric", "int64", "such as decimal(38,0)"},
		{"1e38::numeric", "decimal(38,0)", "too large"},
		{"1.005::numeric", "decimal(38,2)", "more digits after the point"},
		{"'NaN'::numeric", "decimal(9,2)", "not written as"},
		{"1.5::numeric", "int64", "not written as"},
		{"1.5::float8", "int64", "not written as"},
		{"1e19::float8", "int64", "too large"},
		{fmt.Sprint(int64(math.MaxInt64)), "float64", "more digits than"},
		{"2", "bool", "not written as"},
		{"'2026-01-01 00:00+13'::timestamptz", "date", "not midnight in UTC"},
		{"'infinity'::timestamptz", "timestamp", "not written as"},
		{"1.5::real", "int64", "not written as"},
		{"'10000-01-01'::date", "date", "too large"},
	} {
		j := newJob(t, offer(t, db, sqldb.Config{Queries: map[string]sqldb.Query{"q": {SQL: "SELECT 1 AS n, NULL AS v UNION ALL SELECT 2, " + c.value}}}))
		harness.Refused(t, j.copy(input("q", "", "n int64", "v "+c.kind)), `"q", row 2, column "v"`, c.says)
		harness.OK(t, j.copy(input("q", `, "max_bad_rows": 1`, "n int64", "v "+c.kind)))
		j.wrote("out.csv", "1,")
	}
}

func TestParametersAreValues(t *testing.T) {
	db := postgres(t, `CREATE TABLE people (n int, name text); INSERT INTO people VALUES (1, 'ann'), (2, 'x'' OR ''1''=''1'), (3, 'ann')`)
	j := newJob(t, offer(t, db, sqldb.Config{Queries: map[string]sqldb.Query{
		"named": {SQL: "SELECT n FROM people WHERE name = $1 AND n < $2", Params: []string{"name", "below"}},
		"twice": {SQL: "SELECT 1 AS n, 2 AS n"},
	}}))
	harness.OK(t, j.copy(input("named", `, "options": {"name": "x' OR '1'='1", "below": 9}`, "n int64")))
	j.wrote("out.csv", "2")
	harness.Refused(t, j.copy(input("named", `, "options": {"name": "ann", "below": 9}`, "name string")), `column "name": there is no such column`)
	harness.Refused(t, j.copy(input("twice", "", "n int64")), "two columns")
}

func TestLostConnectionIsNeverTheEnd(t *testing.T) {
	db := postgres(t, "")
	// The result is far larger than any buffer, so getting its first rows shows that it is streamed.
	d := offer(t, db, sqldb.Config{Queries: map[string]sqldb.Query{"endless": {SQL: "SELECT generate_series(1, 1e15::bigint) AS n"}}})
	in, err := harness.Open(d, connect.ReadRequest{URI: "sql://db/endless"})
	harness.OK(t, err)
	start := func() connect.Reader {
		r, err := in.Read(t.Context(), "0", nil)
		harness.OK(t, err)
		split, err := r.Next(t.Context())
		harness.OK(t, err)
		rows, err := harness.Rows(split)
		harness.OK(t, err)
		harness.Equal(t, rows[:3], []int64{1, 2, 3})
		return r
	}
	harness.OK(t, start().Close()) // without fetching the rest

	r := start()
	defer r.Close()
	_, err = db.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = current_schema AND pid <> pg_backend_pid()")
	harness.OK(t, err)
	_, ended, err := harness.Drain(r)
	if harness.Refused(t, err, "connection was lost"); ended || execute.IsPermanent(err) {
		t.Errorf("ended is %v, and the error %v must be worth another attempt", ended, err)
	}
}

func TestNoSecretInAPlanReportOrError(t *testing.T) {
	wrong := address(t)
	password, _ := wrong.User.Password()
	wrong.User = url.UserPassword("user-7f3a", password)
	stranger, err := sql.Open("pgx", wrong.String())
	harness.OK(t, err)
	defer stranger.Close()
	queries := sqldb.Config{Queries: map[string]sqldb.Query{"q": {SQL: "SELECT secret::int AS n FROM (VALUES ('salary-91bc')) AS v(secret)"}}}
	for says, db := range map[string]*sql.DB{"SQLSTATE 28P01": stranger, "SQLSTATE 22P02": postgres(t, "")} {
		j := newJob(t, offer(t, db, queries))
		err := j.copy(input("q", "", "n int64"))
		harness.Refused(t, err, says)
		shown, _ := json.Marshal([]any{j.plan, j.plan.Explain(), j.report, j.report.String(), fmt.Sprintf("%+v", err)})
		for _, secret := range []string{password, "user-7f3a", "salary-91bc", wrong.Hostname()} {
			if strings.Contains(string(shown), secret) {
				t.Errorf("%q is in %s", secret, shown)
			}
		}
	}
}

func TestVersionSkipsAnUnchangedJob(t *testing.T) {
	db := postgres(t, "CREATE TABLE log (n int); INSERT INTO log VALUES (1)")
	j := newJob(t, offer(t, db, sqldb.Config{Queries: map[string]sqldb.Query{"log": {SQL: "SELECT n FROM log ORDER BY n", Version: "SELECT max(n) FROM log"}}}))
	j.config.State = t.TempDir()
	for _, step := range []struct {
		change string
		want   execute.Status
	}{{"SELECT", execute.Succeeded}, {"SELECT", execute.Unchanged}, {"INSERT INTO log VALUES (2)", execute.Succeeded}} {
		_, err := db.Exec(step.change)
		harness.OK(t, err)
		harness.OK(t, j.copy(input("log", "", "n int64")))
		harness.Equal(t, j.report.Jobs[0].Status, step.want)
	}
	j.wrote("out.csv", "1", "2")
}

func TestStaticTableOfAStream(t *testing.T) {
	db := postgres(t, "CREATE TABLE names (n int, name text); INSERT INTO names VALUES (1, 'one'), (2, 'two')")
	j := newJob(t, offer(t, db, sqldb.Config{Tables: []string{"names"}}))
	harness.OK(t, os.WriteFile(filepath.Join(j.config.Root, "events.csv"), []byte("n\n2\n3\n"), 0o600))
	harness.OK(t, j.run(`{"version": 1, "mode": "stream", "nodes": [`+input("names", `, "static": true`, "n int64", "name string")+`,
		{"id": "events", "op": "input", "uri": "events.csv", "schema": [{"name": "n", "type": "int64"}]},
		{"id": "named", "op": "join", "from": ["events", "in"], "on": [["n", "n"]]},
		{"id": "out", "op": "output", "from": ["named"], "uri": "out/", "options": {"format": "csv"}}]}`))
	j.wrote("out/*.csv", "2,two")
}

func TestTableReachesATopic(t *testing.T) {
	db := postgres(t, "CREATE TABLE orders AS SELECT n, n * 1e20 AS wide FROM generate_series(1, 10000) AS n")
	broker, err := kfake.NewCluster(kfake.SeedTopics(4, "orders"))
	harness.OK(t, err)
	defer broker.Close()
	cluster, err := kafka.New(kafka.Config{Brokers: broker.ListenAddrs()})
	harness.OK(t, err)
	j := newJob(t, offer(t, db, sqldb.Config{Tables: []string{"orders"}}))
	j.config.Sources["kafka://main"], j.config.Sinks = cluster, map[string]connect.Sink{"kafka://main": cluster}
	harness.OK(t, j.run(`{"version": 1, "nodes": [`+input("orders", "", "n int64", "wide decimal(30,1)")+`,
		{"id": "topic", "op": "output", "from": ["in"], "uri": "kafka://main/orders", "write": "append"},
		{"id": "all", "op": "aggregate", "from": ["topic"],
			"columns": ["count(*) AS records", "count(DISTINCT n) AS orders", "sum(n) AS total", "sum(wide) AS wide"]},
		{"id": "out", "op": "output", "from": ["all"], "uri": "out.csv"}],
		"sources": {"topic": {"partitions": 4, "key": ["n"], "partitioner": "murmur2"}}}`))
	j.wrote("out.csv", "10000,10000,50005000,5000500000000000000000000000.0")
}
