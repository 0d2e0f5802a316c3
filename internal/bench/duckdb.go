package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2"
	"github.com/pipeplan/pipeplan/graph"
)

func openDuckDB(settings string) (*sql.DB, error) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false"+settings)
	if err == nil {
		db.SetMaxOpenConns(1) // Temporary tables belong to a connection.
	}
	return db, err
}

// scan returns the SQL that reads some files. Like pipeplan, DuckDB is told a CSV file's types.
func (d dataset) scan(pattern string, header bool) string {
	if d.format == "parquet" {
		return "read_parquet(" + quote(pattern) + ")"
	}
	return fmt.Sprintf("read_csv(%s, auto_detect = false, header = %t, columns = {%s})", quote(pattern), header, d.columns("'%s': '%s'"))
}

// onDuckDB times the statements that put each result in a table in memory. Like pipeplan, it need keep no order.
func (t trial) onDuckDB(ctx context.Context, w workload) (m measurement, err error) {
	db, err := openDuckDB(fmt.Sprintf("&threads=%d&preserve_insertion_order=false", t.Threads))
	if err != nil {
		return m, err
	}
	defer db.Close()
	do := func(statements []string) error {
		_, err := db.ExecContext(ctx, strings.Join(statements, ";"))
		return err
	}
	var views, copies []string
	for _, d := range w.inputs {
		views = append(views, fmt.Sprintf("CREATE VIEW %s AS FROM %s", d.name, d.scan(filepath.Join(t.Data, d.input().URI), true)))
	}
	work := []string{w.setup}
	for i, query := range w.queries {
		if w.tpchQuery > 0 {
			if query, err = tpchText(ctx, db, w.tpchQuery); err != nil {
				return m, err
			}
		}
		work = append(work, fmt.Sprintf("CREATE TEMP TABLE %s AS %s", resultName(i), query))
		folder := quote(filepath.Join(t.Scratch, resultName(i)))
		copies = append(copies, fmt.Sprintf("COPY (SELECT %s FROM %s) TO %s (FORMAT parquet, PER_THREAD_OUTPUT)", castTo(w.columns), resultName(i), folder))
	}
	if err := do(views); err != nil {
		return m, err
	}
	if m, err = measure(func() error { return do(work) }); err != nil || !t.Keep {
		return m, err
	}
	return m, do(copies)
}

// castTo returns the SQL that gives a table's columns, by their positions, the names and types of a schema, if there is one.
func castTo(schema graph.Schema) string {
	if schema == nil {
		return "*"
	}
	var list []string
	for i, c := range schema {
		list = append(list, fmt.Sprintf("#%d::%s AS %s", i+1, duckType(c.Type), c.Name))
	}
	return strings.Join(list, ", ")
}

func duckType(t graph.Type) string { return strings.Replace(t.String(), "float64", "double", 1) }
