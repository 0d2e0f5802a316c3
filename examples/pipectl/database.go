package main

import (
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver for -postgres
	_ "modernc.org/sqlite"             // the driver for -sqlite

	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
)

// databases are the flags that register sql://NAME.
type databases struct {
	postgres, sqlite, tables, writable pairs
}

func databaseFlags(c *call) databases {
	d := databases{postgres: pairs{}, sqlite: pairs{}, tables: pairs{}, writable: pairs{}}
	c.Var(d.postgres, "postgres", "register sql://NAME/table, as `NAME=VARIABLE`, the environment variable that holds its URL")
	c.Var(d.sqlite, "sqlite", "register sql://NAME/table, as `NAME=FILE`")
	c.Var(d.tables, "tables", "let inputs read these tables of a -postgres or -sqlite, as `NAME=table,table`")
	c.Var(d.writable, "writable", "let outputs write these tables of a -postgres or -sqlite, as `NAME=table,table`")
	return d
}

// check fails unless each database has one address, and some tables.
func (d databases) check() error {
	for flag, lists := range map[string]pairs{"tables": d.tables, "writable": d.writable} {
		for name := range lists {
			if d.postgres[name] == "" && d.sqlite[name] == "" {
				return wrongCall(fmt.Sprintf("-%s %s needs -postgres %[2]s or -sqlite %[2]s", flag, name))
			}
		}
	}
	for flag, addresses := range map[string]pairs{"postgres": d.postgres, "sqlite": d.sqlite} {
		for name := range addresses {
			if d.postgres[name] != "" && d.sqlite[name] != "" {
				return wrongCall(fmt.Sprintf("-postgres and -sqlite both register %s: rename one", name))
			}
			if d.tables[name] == "" && d.writable[name] == "" {
				return wrongCall(fmt.Sprintf("-%s %s needs -tables %[2]s or -writable %[2]s", flag, name))
			}
		}
	}
	return nil
}

func (f *connections) openDatabases() error {
	d := f.databases
	if err := d.check(); err != nil {
		return err
	}
	for name, variable := range d.postgres {
		if os.Getenv(variable) == "" { // The variable is not quoted, in case a URL was given in its place.
			return wrongCall(fmt.Sprintf("-postgres %s needs the name of an environment variable that is set", name))
		}
		db, err := sql.Open("pgx", os.Getenv(variable))
		if err != nil {
			return fmt.Errorf("-postgres %s: its variable does not hold a connection URL", name)
		}
		if err := f.registerDatabase(name, db); err != nil {
			return err
		}
	}
	for name, file := range d.sqlite {
		db, err := openSQLite(file, d.writable[name] != "")
		if err != nil {
			return fmt.Errorf("-sqlite %s: %w", name, err)
		}
		if err := f.registerDatabase(name, db); err != nil {
			return err
		}
	}
	return nil
}

// openSQLite names the file by a URI, so that no part of its name is taken for a setting.
func openSQLite(file string, mayCreate bool) (*sql.DB, error) {
	path, err := filepath.Abs(file)
	if err == nil && !mayCreate {
		_, err = os.Stat(file)
	}
	if err != nil {
		return nil, err
	}
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/") // before a drive's letter too
	uri := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=foreign_keys(on)"}
	return sql.Open("sqlite", uri.String())
}

func (f *connections) registerDatabase(name string, db *sql.DB) error {
	f.opened = append(f.opened, db)
	split := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) }
	config := sqldb.Config{Tables: split(f.databases.tables[name]), Writable: split(f.databases.writable[name])}
	database, err := sqldb.New(db, config)
	if err != nil {
		return fmt.Errorf("the tables of %s: %w", name, err)
	}
	f.sources["sql://"+name], f.sinks["sql://"+name] = database, database
	return nil
}
