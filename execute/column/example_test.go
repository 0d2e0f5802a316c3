package column_test

import (
	"fmt"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/graph"
)

func Example() {
	b := column.NewBatch(graph.Schema{{Name: "customer", Type: graph.String()}, {Name: "orders", Type: graph.Int64()}})
	for _, row := range [][]any{{"ada", 3}, {"bob", nil}, {"eve", 4.5}} {
		if err := b.AppendRow(row...); err != nil {
			fmt.Println(err)
		}
	}
	customers, orders := b.Column(0), b.Column(1)
	for row := range b.Len() {
		if !orders.IsNull(row) {
			fmt.Println(customers.Text(row), orders.Int64(row))
		}
	}
	// Output:
	// column "orders": a Go float64 is not a value of int64
	// ada 3
}
