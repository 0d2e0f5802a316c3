package local_test

import (
	"context"
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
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
