package main

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"text/tabwriter"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/docschema"
)

func checkCommand(c *call) func(context.Context, []string) error {
	c.jsonFlag("each node's schema, and the diagnostics,")
	c.documentFlags()
	return func(ctx context.Context, operands []string) error {
		if err := c.read(operands[0]); err != nil {
			return err
		}
		giveParams := func(spec *plan.Spec) { maps.Copy(spec.Params, c.params) }
		a, err := plan.AnalyzeDocument(ctx, c.document.data, plan.AnalyzeOptions{Limits: graph.Limits(c.limits), Complete: giveParams})
		if err != nil {
			return err
		}
		counts := map[graph.Severity]int{}
		for _, d := range a.Diagnostics {
			counts[d.Severity]++
		}
		if c.asJSON {
			err = c.printJSON(a)
		} else {
			totals := fmt.Sprintf("Errors: %d. Warnings: %d.\n", counts[graph.Error], counts[graph.Warning])
			err = c.print(c.document.describe(a.Diagnostics) + totals)
		}
		if err == nil && counts[graph.Error] > 0 {
			return errReported
		}
		return err
	}
}

func lineageCommand(c *call) func(context.Context, []string) error {
	c.jsonFlag("the inputs' columns")
	c.documentFlags()
	return func(ctx context.Context, operands []string) error {
		spec, err := c.load(ctx, operands[0])
		if err != nil {
			return err
		}
		lineage, err := spec.Graph.Lineage(operands[1], operands[2])
		if err != nil {
			return err
		}
		if c.asJSON {
			return c.printJSON(lineage)
		}
		return c.print(fmt.Sprintf("The column %q of %q is computed from:\n%sIts rows are picked, grouped or ordered by:\n%s",
			operands[2], operands[1], listColumns(lineage.Direct), listColumns(lineage.Indirect)))
	}
}

func listColumns(columns []graph.InputColumn) string {
	var text strings.Builder
	for _, c := range columns {
		if c.Column == "" {
			fmt.Fprintf(&text, "  any column of %q\n", c.Node)
		} else {
			fmt.Fprintf(&text, "  %q of %q\n", c.Column, c.Node)
		}
	}
	if len(columns) == 0 {
		return "  no column\n"
	}
	return text.String()
}

func functionsCommand(c *call) func(context.Context, []string) error {
	c.jsonFlag("the list")
	return func(context.Context, []string) error {
		all := graph.Builtins()
		if c.asJSON {
			return c.printJSON(all)
		}
		table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
		for _, f := range all {
			kind := "function"
			if f.Aggregate {
				kind = "aggregate"
			} else if f.OverOnly {
				kind = "over only"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\n", f.Signatures[0], kind, f.Help)
			for _, other := range f.Signatures[1:] {
				fmt.Fprintf(table, "%s\t\t\n", other)
			}
		}
		return table.Flush()
	}
}

func documentSchemaCommand(c *call) func(context.Context, []string) error {
	return func(context.Context, []string) error { return c.print(docschema.JSON()) }
}
