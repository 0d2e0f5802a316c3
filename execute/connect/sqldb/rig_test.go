package sqldb_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

const tableURI = "sql://db/t"

func open(t testing.TB, driver, source string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, source)
	harness.OK(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func run(t *testing.T, db *sql.DB, statements string) {
	t.Helper()
	_, err := db.Exec(statements)
	harness.OK(t, err)
}

// rig is an empty database, whose tables t and u may be read and written.
type rig struct {
	*sqldb.Database
	t              *testing.T
	db             *sql.DB
	driver, source string
}

func rigConfig() sqldb.Config {
	return sqldb.Config{Tables: []string{"t", "u"}, Writable: []string{"t", "u"}}
}

func newRig(t *testing.T, driver, source string) *rig {
	db := open(t, driver, source)
	return &rig{Database: offer(t, db, rigConfig()), t: t, db: db, driver: driver, source: source}
}

// onSQLite does not sync, which no test could tell.
func onSQLite(t *testing.T, settings ...string) *rig {
	source := filepath.Join(t.TempDir(), "test.db") + "?_pragma=synchronous(off)&_pragma=foreign_keys(on)"
	return newRig(t, "sqlite", strings.Join(append([]string{source}, settings...), "&"))
}

func onPostgres(t *testing.T) *rig {
	postgres(t, "").Close()
	return newRig(t, "pgx", postgresURL(t).String())
}

func onBoth(t *testing.T, test func(*testing.T, *rig)) {
	t.Run("sqlite", func(t *testing.T) { test(t, onSQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, onPostgres(t)) })
}

func (r *rig) isPostgres() bool { return r.driver == "pgx" }

// elsewhere returns the same database, as another process has it.
func (r *rig) elsewhere() *rig { return newRig(r.t, r.driver, r.source) }

func (r *rig) run(statements string) {
	r.t.Helper()
	run(r.t, r.db, statements)
}

// query returns the sorted rows of some SQL, with commas between their values.
func (r *rig) query(query string) (lines []string) {
	r.t.Helper()
	rows, err := r.db.Query(query)
	harness.OK(r.t, err)
	defer rows.Close()
	names, err := rows.Columns()
	harness.OK(r.t, err)
	for rows.Next() {
		texts, targets := make([]string, len(names)), make([]any, len(names))
		for i := range targets {
			targets[i] = new(sql.NullString)
		}
		harness.OK(r.t, rows.Scan(targets...))
		for i, target := range targets {
			texts[i] = target.(*sql.NullString).String
		}
		lines = append(lines, strings.Join(texts, ","))
	}
	harness.OK(r.t, rows.Err())
	slices.Sort(lines)
	return lines
}

func (r *rig) holds(query string, want ...string) {
	r.t.Helper()
	harness.Equal(r.t, r.query(query), want)
}

func (r *rig) stagingTables() int {
	if r.isPostgres() {
		return len(r.query("SELECT 1 FROM pg_tables WHERE schemaname = current_schema AND tablename LIKE '_pipeplan_stage%'"))
	}
	return len(r.query("SELECT 1 FROM sqlite_master WHERE name LIKE '_pipeplan_stage%'"))
}

// create opens t as a runner would.
func (r *rig) create(req connect.WriteRequest) connect.Output {
	r.t.Helper()
	req.URI = tableURI
	out, err := harness.Create(r, req)
	harness.OK(r.t, err)
	r.t.Cleanup(func() { out.Close() })
	return out
}

func (r *rig) prepare(out connect.Output, rows ...int64) connect.Token {
	r.t.Helper()
	token, err := harness.Prepare(out, connect.PrepareRequest{}, rows)
	harness.OK(r.t, err)
	return token
}

// schema parses columns such as "n int64".
func schema(columns ...string) (s graph.Schema) {
	for _, c := range columns {
		at := strings.LastIndex(c, " ")
		t, err := value.ParseType(c[at+1:])
		if err != nil {
			panic(err)
		}
		s = append(s, graph.Column{Name: c[:at], Type: graph.Type(t)})
	}
	return s
}

func batch(t *testing.T, s graph.Schema, rows ...[]any) *column.Batch {
	t.Helper()
	b := column.NewBatch(s)
	for _, row := range rows {
		harness.OK(t, b.AppendRow(row...))
	}
	return b
}

// write commits some rows to t, and deletes some keys. It returns an error only if that came before the commit.
func (r *rig) write(req connect.WriteRequest, rows *column.Batch, deleted ...*column.Batch) error {
	r.t.Helper()
	ctx := r.t.Context()
	req.URI, req.Schema, req.Writers = tableURI, rows.Schema(), 1
	out, err := r.Create(ctx, req)
	if err != nil {
		return err
	}
	defer out.Close()
	harness.OK(r.t, out.Write(ctx, 0, rows))
	for _, keys := range deleted {
		harness.OK(r.t, out.(connect.Upserter).Delete(ctx, keys))
	}
	token, err := out.Prepare(ctx, connect.PrepareRequest{Final: true})
	if err == nil {
		harness.OK(r.t, r.Commit(ctx, token))
	}
	return err
}

// readAll returns the rows of an input.
func readAll(ctx context.Context, d *sqldb.Database, req connect.ReadRequest) (*column.Batch, error) {
	req.Columns, req.BatchRows = req.Schema, 1000
	in, err := d.Open(ctx, req)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	reader, err := in.Read(ctx, "0", nil)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	all := column.NewBatch(req.Schema)
	for {
		split, err := reader.Next(ctx)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		b := column.NewBatch(req.Schema)
		if err == nil {
			err = split.Read(ctx, b)
		}
		for row := 0; err == nil && row < b.Len(); row++ {
			err = all.AppendFrom(b, row)
		}
		if err != nil {
			return nil, err
		}
	}
}

// lines returns a batch's rows as sorted texts, which tell apart any two values of a type.
func lines(b *column.Batch) (all []string) {
	for row := range b.Len() {
		var line []string
		for c := range b.Schema() {
			text := "NULL"
			if !b.Column(c).IsNull(row) {
				text = fmt.Sprintf("%q", b.Column(c).Text(row))
			}
			line = append(line, text)
		}
		all = append(all, strings.Join(line, " "))
	}
	slices.Sort(all)
	return all
}

// givesBack fails the test unless a later job would read these rows in t.
func (r *rig) givesBack(want *column.Batch) {
	r.t.Helper()
	got, err := readAll(r.t.Context(), r.Database, connect.ReadRequest{URI: tableURI, Schema: want.Schema(), Stored: true})
	harness.OK(r.t, err)
	harness.Equal(r.t, lines(got), lines(want))
}
