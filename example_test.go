package pipeplan_test

import (
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// Two outputs share a job, so the one that never reads a customer is restricted too.
func Example() {
	var b graph.Builder
	b.Add("mailing", graph.Output{}, b.Add("customers", graph.Input{}))
	b.Add("catalogue", graph.Output{}, b.Add("products", graph.Input{}))
	g, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(plan.Spec{
		Graph:    g,
		Groups:   map[string][]string{"nightly": {"mailing", "catalogue"}},
		Markings: markings.Policy{Labels: map[string]markings.Label{"customers": {Markings: []string{"pii"}}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Outputs["catalogue"].Label, p.Diagnostics[0].Code)
	// Output: pii inherited-marking
}
