package main

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// The 22 queries of TPC-H are written as people write them, with each WHERE after its joins.
//
//go:embed tpch/*.json
var tpchDocuments embed.FS

// rowsPerScale is the size at which TPC-H has its scale factor of 1.
const rowsPerScale = 10_000_000

// tpch returns the queries, which DuckDB is given in its own SQL.
func tpch() (list []workload) {
	for q := 1; q <= 22; q++ {
		w := fromDocument(fmt.Sprintf("tpch/q%02d", q))
		w.tpchQuery = q
		list = append(list, w)
	}
	return list
}

// fromDocument makes a workload of a document with one output, whose inputs are tables of TPC-H.
func fromDocument(name string) workload {
	g := document(name)
	w := workload{name: name, queries: []string{""}}
	var steps []graph.Node
	var result string
	for i := range g.Len() {
		switch n := g.Node(i); n.Op.(type) {
		case graph.Input:
			w.inputs = append(w.inputs, tpchTable(n.ID, g.Schema(i)))
		case graph.Output:
			result, w.columns = n.From[0], g.Schema(i)
		default:
			steps = append(steps, n)
		}
	}
	w.build = func(b *graph.Builder, _ []string) []string {
		for _, n := range steps {
			b.AddNode(n)
		}
		return []string{result}
	}
	return w
}

func document(name string) *graph.Graph {
	text, err := tpchDocuments.ReadFile(name + ".json")
	if err != nil {
		panic(err)
	}
	spec, err := plan.ParseDocument(text)
	if err != nil {
		panic(err)
	}
	return spec.Graph
}

func tpchTable(name string, schema graph.Schema) dataset {
	d := dataset{name: name, format: "parquet", tpch: true}
	for _, c := range schema {
		d.fields = append(d.fields, field{name: c.Name, typ: c.Type})
	}
	return d
}

// writeTPCH has DuckDB's generator make all the tables, once for each connection and size, and writes one of them.
func (d dataset) writeTPCH(ctx context.Context, db *sql.DB, size int, folder string) error {
	schema := fmt.Sprint("tpch", size)
	var made bool
	if err := db.QueryRowContext(ctx, "SELECT count(*) > 0 FROM duckdb_tables() WHERE schema_name = ?", schema).Scan(&made); err != nil {
		return err
	}
	if !made {
		generate := fmt.Sprintf("CREATE SCHEMA %s; CALL dbgen(sf = %g, schema = '%[1]s')", schema, float64(size)/rowsPerScale)
		if _, err := db.ExecContext(ctx, generate); err != nil {
			return err
		}
	}
	_, err := db.ExecContext(ctx, fmt.Sprintf("COPY %s.%s TO %s", schema, d.name, quote(d.file(folder, 0))))
	return err
}

// tpchTables returns the named tables, as the documents declare them.
func tpchTables(names ...string) (tables []dataset) {
	var all []dataset
	for _, name := range []string{"tpch/q08", "tpch/q09"} {
		all = append(all, fromDocument(name).inputs...)
	}
	for _, name := range names {
		tables = append(tables, all[slices.IndexFunc(all, func(d dataset) bool { return d.name == name })])
	}
	return tables
}

// tpchText returns a query as the benchmark's authors wrote it.
func tpchText(ctx context.Context, db *sql.DB, number int) (query string, err error) {
	err = db.QueryRowContext(ctx, "SELECT query FROM tpch_queries() WHERE query_nr = ?", number).Scan(&query)
	return query, err
}
