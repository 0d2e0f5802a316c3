package grouping_test

import (
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
)

func Example() {
	var b graph.Builder
	raw := b.Add("raw", graph.Input{})
	clean := b.Add("clean", graph.Output{}, raw)
	b.Add("daily", graph.Output{}, clean)
	b.Add("weekly", graph.Output{}, clean)
	g, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	jobs, err := grouping.Cut(g, grouping.Settings{Groups: map[string][]string{"reports": {"daily", "weekly"}}})
	if err != nil {
		log.Fatal(err)
	}
	for _, job := range jobs {
		fmt.Println(job.Name, "writes", job.Outputs, "after", job.After)
	}
	// Output:
	// clean writes [clean] after []
	// reports writes [daily weekly] after [clean]
}
