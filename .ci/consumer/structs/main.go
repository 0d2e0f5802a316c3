// Structs runs Go values into a pipeline, and out of it.
package main

import (
	"context"
	"log"
	"slices"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

type order struct {
	Customer string
	Amount   string `pipeplan:"Amount,decimal(10,2)"`
	Coupon   *string
}

type total struct {
	Customer string
	Spent    string `pipeplan:"Spent,decimal(18,2)"`
	Coupons  int
}

func main() {
	var store memory.Store
	must(memory.Put(&store, "orders",
		[]order{{"ada", "0.10", nil}, {"bob", "7.00", nil}},
		[]order{{"ada", "0.20", new("spring")}},
	))
	schema, err := memory.SchemaOf[order]()
	must(err)

	var b graph.Builder
	orders := b.Add("orders", graph.Input{URI: "memory://orders", Schema: schema})
	sums := b.Add("sums", graph.Aggregate{By: []string{"Customer"}, Columns: []string{"sum(Amount) AS Spent", "count(Coupon) AS Coupons"}}, orders)
	b.Add("totals", graph.Output{URI: "memory://totals"}, b.Add("sorted", graph.Sort{Order: []string{"Customer"}}, sums))
	g, err := b.Build()
	must(err)
	p, err := plan.Compile(plan.Spec{Graph: g})
	must(err)
	_, err = execute.Build(context.Background(), p, local.New(local.Config{
		Sources: map[string]connect.Source{"memory": &store},
		Sinks:   map[string]connect.Sink{"memory": &store},
	}), execute.Options{})
	must(err)

	got, err := memory.Get[total](&store, "totals")
	must(err)
	if want := []total{{"ada", "0.30", 1}, {"bob", "7.00", 0}}; !slices.Equal(got, want) {
		log.Fatalf("got %v, want %v", got, want)
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
