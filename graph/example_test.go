package graph_test

import (
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/graph"
)

func Example() {
	var b graph.Builder
	orders := b.Add("orders", graph.Input{URI: "orders/*.csv", Schema: graph.Schema{
		{Name: "customer", Type: graph.String()},
		{Name: "amount", Type: graph.Decimal(9, 2)},
	}})
	totals := b.Add("totals", graph.Aggregate{By: []string{"customer"}, Columns: []string{"sum(amount) AS total"}}, orders)
	b.Add("report", graph.Output{URI: "out/report.csv"}, totals)
	g, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	report, _ := g.Index("report")
	fmt.Println(g.Schema(report))

	b.Add("paid", graph.Filter{Where: "amounts > 0"}, orders)
	_, err = b.Build()
	fmt.Println(err)
	// Output:
	// customer string, total decimal(18,2)
	// error [unknown-column]: filter "paid": unknown column "amounts", in `amounts > 0`
	//   fix: did you mean "amount"?
}
