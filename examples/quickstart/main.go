// Quickstart describes a small pipeline, prints its plan, runs it and shows the results.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

const ordersCSV = `customer,amount
ada,30
bob,25
ada,12
cy,-5
bob,70
`

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func build(ctx context.Context, dir string, w io.Writer) error {
	var b graph.Builder
	orders := b.Add("orders", graph.Input{URI: "orders.csv", Schema: graph.Schema{
		{Name: "customer", Type: graph.String()},
		{Name: "amount", Type: graph.Int64()},
	}})
	paid := b.Add("paid", graph.Filter{Where: "amount > 0"}, orders)
	sums := b.Add("sums", graph.Aggregate{By: []string{"customer"}, Columns: []string{"sum(amount) AS total"}}, paid)
	ranked := b.Add("ranked", graph.Sort{Order: []string{"total DESC"}}, sums)
	b.Add("totals", graph.Output{URI: "totals.csv"}, ranked)
	b.Add("ledger", graph.Output{URI: "ledger.parquet"}, paid)
	g, err := b.Build()
	if err != nil {
		return err
	}

	// One group is one job, so "paid" is computed once for both outputs.
	p, err := plan.Compile(plan.Spec{Graph: g, Groups: map[string][]string{"sales": {"totals", "ledger"}}})
	if err != nil {
		return err
	}
	fmt.Fprintln(w, p.Explain())

	report, err := execute.Build(ctx, p, local.New(local.Config{Root: dir}), execute.Options{})
	if err != nil {
		return err
	}
	fmt.Fprintln(w, report)
	return nil
}

func run(ctx context.Context, w io.Writer) error {
	dir, err := os.MkdirTemp("", "quickstart")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "orders.csv"), []byte(ordersCSV), 0o600); err != nil {
		return err
	}
	if err := build(ctx, dir, w); err != nil {
		return err
	}
	totals, err := os.ReadFile(filepath.Join(dir, "totals.csv"))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "totals.csv:\n%s", totals)
	return err
}
