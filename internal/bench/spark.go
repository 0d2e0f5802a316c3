package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/sparkconnect"
)

// onSparkSQL times a session that runs the text of a TPC-H query, and writes its result as Parquet.
// Like ours, it is told the columns of the files, and has a shuffle partition for each thread. Its other settings are Spark's.
func (t trial) onSparkSQL(ctx context.Context, w workload) (measurement, error) {
	db, err := openDuckDB("")
	if err != nil {
		return measurement{}, err
	}
	defer db.Close()
	query, err := tpchText(ctx, db, w.tpchQuery)
	if err != nil {
		return measurement{}, err
	}
	script := sparkconnect.Script{Settings: map[string]string{"spark.sql.shuffle.partitions": strconv.Itoa(t.Threads)}}
	for _, d := range w.inputs {
		read := sparkconnect.Read{View: d.name, Format: d.format, Paths: []string{"file:" + filepath.Join(t.Data, d.folder())}}
		for _, f := range d.fields {
			read.Fields = append(read.Fields, sparkconnect.Field{Name: f.name, Type: sparkType(f.typ), As: f.name})
		}
		script.Commands = append(script.Commands, read)
	}
	var casts []string
	for _, c := range w.columns {
		casts = append(casts, fmt.Sprintf("CAST(%s AS %s)", c.Name, sparkType(c.Type)))
	}
	names := w.columns.Names()
	query = fmt.Sprintf("SELECT %s FROM (%s) AS t(%s)", strings.Join(casts, ", "), strings.TrimRight(query, ";\n "), strings.Join(names, ", "))
	script.Commands = append(script.Commands, sparkconnect.Write{
		Query: sparkconnect.SQL(query), Names: names, Format: "parquet", Folder: "file:" + filepath.Join(t.Scratch, resultName(0)),
	})
	server := sparkconnect.Server{URL: strings.Replace(t.Spark, "sc://", "http://", 1)}
	return measure(func() error { return server.Run(ctx, script) })
}

func sparkType(t graph.Type) string {
	return strings.NewReplacer("int64", "long", "float64", "double", "bool", "boolean").Replace(t.String())
}

// copying returns a job that only reads and writes. On Spark, the host's share of it is all that it costs the host.
func copying() workload {
	build := func(_ *graph.Builder, inputs []string) []string { return inputs }
	return workload{name: "copy", inputs: tpchTables("lineitem"), build: build, queries: []string{"FROM lineitem"}}
}
