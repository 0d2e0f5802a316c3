package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
)

// dataset is a folder of generated files. Its rows depend only on the size asked for.
type dataset struct {
	name, format string
	fields       []field
	// count is how many values i takes, in SQL in which $n is the size, and where picks among them.
	count, where string
	// events are dealt in turn among some files with no header, each a partition.
	events bool
	// tpch means that it is the table of its name in TPC-H.
	tpch bool
	// copies, unless zero, is how many times the folder holds the file.
	copies int
}

// field is a column, and the SQL that gives its value in row i.
type field struct {
	name  string
	typ   graph.Type
	value string
}

const eventPartitions = 2

// macros are what the fields' values may call. Draw is uniform from 1 to m, and
// shuffle is a permutation of those numbers, since its multiplier is a large prime.
const macros = `
	CREATE OR REPLACE MACRO draw(i, salt, m) AS (hash(hash(i) // 64 + salt) % m::UBIGINT)::BIGINT + 1;
	CREATE OR REPLACE MACRO shuffle(i, m) AS (i * 2654435761) % m + 1;
	CREATE OR REPLACE MACRO measure(i, salt) AS (draw(i, salt, 100000000) - 1) / 1e6;`

func (d dataset) folder() string {
	if d.copies > 0 {
		return fmt.Sprintf("%s-%s-x%d", d.name, d.format, d.copies)
	}
	return d.name + "-" + d.format
}

func (d dataset) input() graph.Input {
	in := graph.Input{URI: d.folder() + "/*." + d.format}
	for _, f := range d.fields {
		in.Schema = append(in.Schema, graph.Column{Name: f.name, Type: f.typ})
	}
	if d.events {
		in.Options, in.Time = map[string]string{"header": "false"}, &graph.EventTime{Column: "ts", Delay: eventDelay}
	}
	return in
}

// columns lists the fields for a peer, each by a layout that takes its name and type.
func (d dataset) columns(layout string) string {
	names := map[graph.Type]string{graph.Int64(): "BIGINT", graph.Float64(): "DOUBLE", graph.String(): "STRING", graph.Timestamp(): "TIMESTAMP(3)"}
	var list []string
	for _, f := range d.fields {
		list = append(list, fmt.Sprintf(layout, f.name, names[f.typ]))
	}
	return strings.Join(list, ", ")
}

// generate writes the dataset under root, unless it is there.
func (d dataset) generate(ctx context.Context, db *sql.DB, root string, size int) error {
	final := filepath.Join(root, d.folder())
	if _, err := os.Stat(final); err == nil {
		return nil
	}
	draft, err := os.MkdirTemp(root, "draft")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	switch {
	case d.copies > 0:
		err = d.link(ctx, db, root, size, draft)
	case d.tpch:
		err = d.writeTPCH(ctx, db, size, draft)
	default:
		err = d.write(ctx, db, size, draft)
	}
	if err != nil {
		return fmt.Errorf("generating %s: %w", d.folder(), err)
	}
	return os.Rename(draft, final)
}

func (d dataset) file(folder string, number int) string {
	return filepath.Join(folder, fmt.Sprintf("part-%d.%s", number, d.format))
}

func (d dataset) write(ctx context.Context, db *sql.DB, size int, folder string) error {
	var values []string
	for _, f := range d.fields {
		values = append(values, f.value+" AS "+f.name)
	}
	files, options := 1, ""
	if d.events {
		files, options = eventPartitions, "(HEADER false, TIMESTAMPFORMAT '%Y-%m-%d %H:%M:%S.%g')"
	}
	for file := range files {
		rows := fmt.Sprintf("SELECT %s FROM range(%s) t(i) WHERE (%s) AND (i // 50) %% %d = %d", strings.Join(values, ", "), d.count, d.where, files, file)
		rows = strings.ReplaceAll(rows, "$n", fmt.Sprint(size))
		if _, err := db.ExecContext(ctx, fmt.Sprintf("%s COPY (%s) TO %s %s", macros, rows, quote(d.file(folder, file)), options)); err != nil {
			return err
		}
	}
	return nil
}

func (d dataset) link(ctx context.Context, db *sql.DB, root string, size int, folder string) error {
	one := d
	one.copies = 0
	err := one.generate(ctx, db, root, size)
	for i := 0; err == nil && i < d.copies; i++ {
		err = os.Link(one.file(filepath.Join(root, one.folder()), 0), d.file(folder, i))
	}
	return err
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
