package local_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

func Example() {
	type order struct {
		Customer string `pipeplan:"customer"`
		Amount   int64  `pipeplan:"amount"`
	}
	var store memory.Store
	if err := memory.Put(&store, "orders", []order{{"ada", 5}, {"bob", 9}, {"ada", 7}}); err != nil {
		log.Fatal(err)
	}

	var b graph.Builder
	orders := b.Add("orders", graph.Input{URI: "memory://orders", Schema: graph.Schema{{Name: "customer", Type: graph.String()}, {Name: "amount", Type: graph.Int64()}}})
	totals := b.Add("totals", graph.Aggregate{By: []string{"customer"}, Columns: []string{"sum(amount) AS amount"}}, orders)
	b.Add("report", graph.Output{URI: "memory://report"}, b.Add("ranked", graph.Sort{Order: []string{"amount DESC"}}, totals))
	g, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(plan.Spec{Graph: g})
	if err != nil {
		log.Fatal(err)
	}

	runner := local.New(local.Config{Sources: map[string]connect.Source{"memory": &store}, Sinks: map[string]connect.Sink{"memory": &store}})
	if _, err := execute.Build(context.Background(), p, runner, execute.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(memory.Get[order](&store, "report"))
	// Output: [{ada 12} {bob 9}] <nil>
}

// The job asks for more memory than the pool gives to one, and runs in what it gets.
func ExamplePool() {
	dir, err := os.MkdirTemp("", "pool")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "in.csv"), []byte("n\n1\n2\n"), 0o666); err != nil {
		log.Fatal(err)
	}
	var b graph.Builder
	b.Add("copy", graph.Output{URI: "copy.csv"}, b.Add("in", graph.Input{URI: "in.csv", Schema: graph.Schema{{Name: "n", Type: graph.Int64()}}}))
	g, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(plan.Spec{Graph: g, Profiles: profiles.Settings{Default: "xlarge"}})
	if err != nil {
		log.Fatal(err)
	}

	pool, err := local.NewPool(8, 16*profiles.GiB)
	if err != nil {
		log.Fatal(err)
	}
	runner := local.New(local.Config{Root: dir, Pool: pool})
	report, err := execute.Build(context.Background(), p, runner, execute.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Jobs[0].Notes[0])
	// Output: it had 12GiB of its profile's 32GiB, which is the most that the pool gives a batch job
}

func ExampleExecutor_Preview() {
	dir, err := os.MkdirTemp("", "preview")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	spec, errSpec := plan.ParseDocument([]byte(`{"version": 1, "markings": {"labels": {"orders": {"markings": ["sales"]}}}, "nodes": [
		{"id": "orders", "op": "input", "uri": "orders.csv", "schema": [{"name": "amount", "type": "int64"}]},
		{"id": "paid", "op": "filter", "from": ["orders"], "where": "amount > 0"}]}`))
	if err := errors.Join(errSpec, os.WriteFile(filepath.Join(dir, "orders.csv"), []byte("amount\n5\n-1\n7\n9\n"), 0o600)); err != nil {
		fmt.Println(err)
		return
	}
	ctx, viewer := context.Background(), markings.Reader{Markings: []string{"sales"}}

	p, err := local.New(local.Config{Root: dir}).Preview(ctx, spec, "paid", local.PreviewOptions{
		Rows:   2,
		Allows: func(l markings.Label) bool { return l.Allows(viewer) },
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(p.Schema, p.Label, p.Rows.Row(0), p.Rows.Row(1))
	// Output: amount int64 sales [5] [7]
}
