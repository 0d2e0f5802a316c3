package sqldb_test

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
)

func replacing() connect.WriteRequest { return connect.WriteRequest{URI: tableURI} }
func appending() connect.WriteRequest { return connect.WriteRequest{URI: tableURI, Append: true} }

func TestReplaceAppendAndClear(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		harness.OK(t, harness.Write(r, replacing(), []int64{1, 2}, []int64{3}))
		harness.OK(t, harness.Write(r, appending(), []int64{3}))
		harness.Holds(t, r, connect.ReadRequest{URI: tableURI}, []int64{1, 2, 3, 3})
		harness.OK(t, harness.Write(r, replacing(), nil))
		r.holds("SELECT n FROM t")

		out := r.create(connect.WriteRequest{Append: true, Stream: true})
		harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{}, []int64{4}))
		harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{Clear: true}, []int64{5}))
		harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{}, []int64{6}))
		r.holds("SELECT n FROM t", "5", "6")
		harness.Equal(t, r.stagingTables(), 0)
	})
}

func TestATokenCommitsOnceFromAnywhere(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		harness.OK(t, harness.Write(r, appending(), []int64{1}))
		out := r.create(appending())
		token := r.prepare(out, 2)
		harness.OK(t, out.Close())
		r.holds("SELECT n FROM t", "1")

		next := r.elsewhere().create(appending())
		var racers errgroup.Group
		for range 4 {
			other := r.elsewhere()
			racers.Go(func() error { return other.Commit(t.Context(), token) })
		}
		harness.OK(t, racers.Wait())
		harness.OK(t, next.Abort(t.Context()))
		harness.OK(t, r.Commit(t.Context(), token))
		r.holds("SELECT n FROM t", "1", "2")

		harness.Refused(t, r.Commit(t.Context(), token[:len(token)-2]), "is damaged")
		harness.Refused(t, offer(t, r.db, sqldb.Config{Tables: []string{"t"}}).Commit(t.Context(), token), "does not allow writing")
	})
}

func TestAbortClearsWhatDeadWritersStaged(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		neighbour, err := harness.Create(r, connect.WriteRequest{URI: "sql://db/u"})
		harness.OK(t, err)
		defer neighbour.Close()
		kept := r.prepare(neighbour, 9)
		dead := r.create(appending())
		lost := r.prepare(dead, 1)
		harness.OK(t, dead.Close())

		out := r.create(appending())
		harness.OK(t, out.Write(t.Context(), 0, harness.Batch(2)))
		harness.Equal(t, r.stagingTables(), 2)
		harness.OK(t, out.Abort(t.Context()))
		harness.Equal(t, r.stagingTables(), 1)
		harness.Refused(t, r.Commit(t.Context(), lost), "neither staged rows nor a receipt")
		harness.OK(t, errors.Join(r.Commit(t.Context(), r.prepare(out, 3)), r.Commit(t.Context(), kept)))
		r.holds("SELECT n FROM t UNION ALL SELECT n FROM u", "3", "9")
	})
}

func TestOneWriterAtATime(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		alias := "main.T"
		if r.isPostgres() {
			alias = schemaOf(t) + ".T"
		}
		other := offer(t, r.elsewhere().db, sqldb.Config{Writable: []string{alias}})
		second := connect.WriteRequest{URI: "sql://db/" + alias, Append: true}
		first := r.create(appending())
		harness.Refused(t, harness.Write(r, appending(), nil), "another job is writing")
		harness.Refused(t, harness.Write(other, second, nil), "another job is writing")
		harness.OK(t, r.Commit(t.Context(), r.prepare(first, 1)))
		harness.OK(t, first.Close())
		harness.OK(t, harness.Write(other, second, []int64{2}))
		r.holds("SELECT n FROM t", "1", "2")
		harness.Refused(t, first.Write(t.Context(), 0, harness.Batch(3)), "closed")
	})
}

func TestAWriterThatHasLostItsLockIsFenced(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		first := r.create(appending())
		if r.isPostgres() {
			r.run(`SELECT pg_terminate_backend(pid, 5000) FROM pg_locks JOIN pg_stat_activity USING (pid)
				WHERE locktype = 'advisory' AND application_name = current_schema`)
		} else {
			locks, err := filepath.Glob(filepath.Join(filepath.Dir(r.source), ".pipeplan.*.lock"))
			harness.OK(t, err)
			if err := os.Remove(locks[0]); err != nil {
				t.Skip("this system does not let a lock be lost")
			}
		}
		token := r.prepare(r.elsewhere().create(appending()), 2)
		_, err := harness.Prepare(first, connect.PrepareRequest{}, []int64{1})
		harness.Refused(t, err, "has been fenced")
		harness.Equal(t, execute.IsPermanent(err), true)
		harness.Refused(t, first.Abort(t.Context()), "has been fenced")
		harness.OK(t, r.Commit(t.Context(), token))
		r.holds("SELECT n FROM t", "2")
	})
}

func TestAnExistingTableStaysItself(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.run("CREATE TABLE t (note text DEFAULT 'new', n bigint); CREATE INDEX by_n ON t (n); INSERT INTO t VALUES ('old', 1)")
		identity := "SELECT name, rootpage FROM sqlite_master WHERE tbl_name = 't'"
		if r.isPostgres() {
			r.run("GRANT SELECT ON t TO PUBLIC")
			identity = "SELECT oid, relacl::text FROM pg_class WHERE oid IN ('t'::regclass, 'by_n'::regclass)"
		}
		before := r.query(identity)
		harness.OK(t, harness.Write(r, replacing(), []int64{2}))
		r.holds("SELECT * FROM t", "new,2")
		r.holds(identity, before...)
		harness.Refused(t, r.write(replacing(), batch(t, schema("m int64"))), `no column "m"`)
	})
}

func TestATableOfTheSinksOwnGainsColumns(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		wider := schema("s string", "n int64")
		harness.OK(t, harness.Write(r, replacing(), []int64{1}))
		_, err := readAll(t.Context(), r.Database, connect.ReadRequest{URI: tableURI, Schema: wider, Stored: true})
		harness.Refused(t, err, "no such column")
		harness.OK(t, harness.Write(r, appending(), nil))
		r.givesBack(batch(t, wider, []any{nil, 1}))
		harness.OK(t, r.write(appending(), batch(t, wider, []any{"x", 2})))
		harness.OK(t, harness.Write(r, appending(), []int64{3}))
		r.givesBack(batch(t, wider, []any{nil, 1}, []any{"x", 2}, []any{nil, 3}))
	})
}

func TestACommitRefusesATableThatWasRetyped(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		token := r.prepare(r.create(replacing()), 1<<53+1)
		r.run("CREATE TABLE t (n numeric(30,-1))")
		harness.Refused(t, r.Commit(t.Context(), token), "types of its columns have changed")
		r.run("DROP TABLE t")
		harness.OK(t, r.Commit(t.Context(), token))
		r.holds("SELECT n FROM t", "9007199254740993")
	})
}

func TestRowsBeyondMemoryLeaveNoFile(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		temporary := t.TempDir()
		t.Setenv("TMPDIR", temporary)
		s := schema("n int64", "s string")
		out, err := r.Create(t.Context(), connect.WriteRequest{URI: tableURI, Schema: s, Writers: 3})
		harness.OK(t, err)
		all := batch(t, s)
		var writers errgroup.Group
		for writer := range 3 {
			for n := range 3 {
				row := []any{3*writer + n, strings.Repeat(fmt.Sprint(writer, n), 350_000)}
				harness.OK(t, all.AppendRow(row...))
				b := batch(t, s, row)
				writers.Go(func() error { return out.Write(t.Context(), writer, b) })
			}
		}
		harness.OK(t, writers.Wait())
		token, err := out.Prepare(t.Context(), connect.PrepareRequest{})
		harness.OK(t, errors.Join(err, out.Close(), r.Commit(t.Context(), token)))
		r.givesBack(all)
		harness.OK(t, os.Remove(temporary))

		out, err = r.Create(t.Context(), connect.WriteRequest{URI: tableURI, Schema: s})
		harness.OK(t, err)
		defer out.Close()
		harness.Refused(t, out.Write(t.Context(), 0, all), "temporary file")
		_, err = out.Prepare(t.Context(), connect.PrepareRequest{})
		harness.Refused(t, err, "temporary file")
	})
}

func TestWhatCannotBeWritten(t *testing.T) {
	r := onSQLite(t)
	for says, req := range map[string]connect.WriteRequest{
		`does not allow writing "t; DROP TABLE u"`: {URI: "sql://db/t; DROP TABLE u"},
		"remove partition_by":                      {URI: tableURI, PartitionBy: []string{"n"}},
		"remove its count under sources":           {URI: tableURI, Partitioned: true},
		`"format" is not an option`:                {URI: tableURI, Options: map[string]string{"format": "csv"}},
		"names a column that the output lacks":     {URI: tableURI, UpsertKey: []string{"m"}},
	} {
		harness.Refused(t, harness.Write(r, req, nil), says)
	}
	r.run("CREATE VIEW t AS SELECT 1 AS n")
	harness.Refused(t, harness.Write(r, replacing(), nil), "not an ordinary table")

	other := sql.OpenDB(canned{end: io.EOF})
	defer other.Close()
	harness.Refused(t, harness.Write(offer(t, other, rigConfig()), replacing(), nil), "only SQLite, and PostgreSQL")
	for says, config := range map[string]sqldb.Config{
		"at most 63":                  {Writable: []string{strings.Repeat("t", 64)}},
		"letters, digits":             {Writable: []string{`t"`}},
		"both a query and a writable": {Writable: []string{"t"}, Queries: map[string]sqldb.Query{"t": {SQL: "SELECT"}}},
	} {
		_, err := sqldb.New(other, config)
		harness.Refused(t, err, says)
	}
}
