package compat

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
	"github.com/pipeplan/pipeplan/markings"
)

const tableURI = "sql://db/t"

// newDatabase returns a SQLite database that some statements have filled.
func newDatabase(t *testing.T, statements string) (*sqldb.Database, *sql.DB) {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "db")+"?_pragma=synchronous(off)")
	must(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(statements)
	must(t, err)
	d, err := sqldb.New(db, sqldb.Config{Tables: []string{"t"}, Writable: []string{"t"}})
	must(t, err)
	return d, db
}

func texts(t *testing.T, db *sql.DB, query string) (all []string) {
	t.Helper()
	rows, err := db.Query(query)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var text string
		must(t, rows.Scan(&text))
		all = append(all, text)
	}
	must(t, rows.Err())
	return all
}

// dump returns the statements that make a database again.
func dump(t *testing.T, db *sql.DB) string {
	statements := texts(t, db, "SELECT sql FROM sqlite_master WHERE type = 'table' ORDER BY name")
	for _, name := range texts(t, db, "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name") {
		values := texts(t, db, fmt.Sprintf("SELECT 'quote(' || name || ')' FROM pragma_table_info('%s')", name))
		for _, row := range texts(t, db, fmt.Sprintf("SELECT %s FROM %s", strings.Join(values, " || ', ' || "), name)) {
			statements = append(statements, fmt.Sprintf("INSERT INTO %s VALUES (%s)", name, row))
		}
	}
	return strings.Join(statements, ";\n") + ";\n"
}

// The fixture is a database with a marked row in its table and another one staged, and the token of that.
func TestDatabaseRecords(t *testing.T) {
	pii := markings.Label{Markings: []string{"pii"}}
	fixture(t, "database", "", func(root string) string {
		d, db := newDatabase(t, "")
		committed := prepare(t, d, connect.WriteRequest{URI: tableURI, Label: pii, Build: "first"}, 7)
		must(t, d.Commit(t.Context(), committed))
		staged := prepare(t, d, connect.WriteRequest{URI: tableURI, UpsertKey: []string{"n"}, Build: "second"}, 8)
		write(t, filepath.Join(root, "committed"), string(committed))
		write(t, filepath.Join(root, "staged"), string(staged))
		write(t, filepath.Join(root, "dump.sql"), dump(t, db))
		return root
	}, func(t *testing.T, stored string) {
		committed, staged := connect.Token(read(t, stored, "committed")), connect.Token(read(t, stored, "staged"))
		d, db := newDatabase(t, read(t, stored, "dump.sql"))
		_, err := d.Open(t.Context(), connect.ReadRequest{URI: tableURI, Schema: numbers()})
		refused(t, err, "pii")
		refused(t, d.Commit(t.Context(), connect.Token(newer(string(staged)))), "newer version")
		for _, token := range []connect.Token{committed, staged, staged} {
			must(t, d.Commit(t.Context(), token))
		}
		equal(t, "the rows", texts(t, db, "SELECT n FROM t"), []string{"7", "8"})
		h, _, err := d.History(t.Context(), tableURI)
		must(t, err)
		builds := []connect.Build{{ID: "first"}, {ID: "second"}}
		equal(t, "the history", []any{h.Label.Markings, h.Builds, h.Schema.String()}, []any{pii.Markings, builds, numbers().String()})

		d, db = newDatabase(t, read(t, stored, "dump.sql"))
		_, err = db.Exec("UPDATE _pipeplan_outputs SET record = ?", newer(texts(t, db, "SELECT record FROM _pipeplan_outputs")[0]))
		must(t, err)
		refused(t, d.Commit(t.Context(), staged), "newer version")
		_, err = d.Open(t.Context(), connect.ReadRequest{URI: tableURI, Schema: numbers(), Label: pii})
		refused(t, err, "newer version")
	})
}
