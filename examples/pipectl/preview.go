package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
)

func previewCommand(c *call) func(context.Context, []string) error {
	var config local.Config
	var opts local.PreviewOptions
	c.jsonFlag("the schema, the label and the rows")
	c.documentFlags()
	c.IntVar(&opts.Rows, "n", 20, "the most rows to show")
	c.StringVar(&config.Root, "root", "", "the `folder` that URIs lie under (default: the document's)")
	c.BoolVar(&config.ShowMarkedValues, "show-marked", false, "show marked rows too")
	places := connectionFlags(c)
	return func(ctx context.Context, operands []string) (err error) {
		if opts.Rows < 1 {
			return wrongCall("-n must be at least 1")
		}
		spec, err := c.load(ctx, operands[0])
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, places.close()) }()
		if err := places.open(c.log); err != nil {
			return err
		}
		config.Root, config.Sources = cmp.Or(config.Root, filepath.Dir(operands[0])), places.sources
		opts.Allows = func(markings.Label) bool { return config.ShowMarkedValues }
		p, err := local.New(config).Preview(ctx, spec, operands[1], opts)
		for _, note := range p.Notes {
			fmt.Fprintln(c.log, "note:", printable(note))
		}
		switch {
		case errors.Is(err, local.ErrNotAllowed):
			return fmt.Errorf("%w without -show-marked", err)
		case err != nil:
			return err
		case c.asJSON:
			return c.printJSON(previewJSON{Schema: p.Schema, Label: p.Label, Rows: jsonRows(p.Rows)})
		}
		return c.printRows(p)
	}
}

type previewJSON struct {
	Schema graph.Schema   `json:"schema"`
	Label  markings.Label `json:"label"`
	Rows   [][]any        `json:"rows"`
}

func jsonRows(b *column.Batch) [][]any {
	rows := make([][]any, b.Len())
	for row := range rows {
		for i := range b.Schema() {
			rows[row] = append(rows[row], jsonValue(b.Column(i), row))
		}
	}
	return rows
}

// jsonValue returns a value as an output in JSON Lines has it.
func jsonValue(c column.Column, row int) any {
	switch v := c.Value(row).(type) {
	case nil, bool, int64:
		return v
	case column.Decimal, column.WideDecimal:
		return json.Number(c.Text(row))
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return v
		}
	}
	return c.Text(row)
}

func (c *call) printRows(p local.Preview) error {
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	line := func(cell func(i int) string) {
		cells := make([]string, len(p.Schema))
		for i := range cells {
			cells[i] = strings.ReplaceAll(printable(cell(i)), "\n", `\n`)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	line(func(i int) string { return p.Schema[i].Name })
	line(func(i int) string { return p.Schema[i].Type.String() })
	for row := range p.Rows.Len() {
		line(func(i int) string {
			if p.Rows.Column(i).IsNull(row) {
				return "NULL"
			}
			return p.Rows.Column(i).Text(row)
		})
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return c.print(printable(fmt.Sprintf("Rows shown: %d (%s).\n", p.Rows.Len(), p.Label)))
}
