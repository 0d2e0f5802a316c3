package partition_test

import (
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/partition"
)

func Example() {
	var b graph.Builder
	sales := b.Add("sales", graph.Input{Schema: graph.Schema{{Name: "shop", Type: graph.String()}, {Name: "amount", Type: graph.Float64()}}})
	mean := b.Add("mean", graph.Aggregate{By: []string{"shop"}, Columns: []string{"avg(amount) AS usual"}}, sales)
	b.Add("report", graph.Output{}, mean)
	g, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	jobs, err := grouping.Cut(g, grouping.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	cut, err := partition.Cut(g, jobs, []int{3}, partition.Settings{Sources: map[string]partition.Source{"sales": {Partitions: 10}}})
	if err != nil {
		log.Fatal(err)
	}
	layout := cut.Layouts[0]
	fmt.Println("strategy:", layout.Placements[0].Strategy)
	fmt.Println("partitions:", layout.Stages[0].Tasks[0].Assignment)
	fmt.Println("crossing:", layout.Stages[1].Tasks[0].From[0].Exchange.Schema)
	// Output:
	// strategy: rollup
	// partitions: [{0 4} {4 7} {7 10}]
	// crossing: shop string, usual.count int64, usual.sum float64, usual.error float64
}
