package markings_test

import (
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/markings"
)

func Example() {
	var b graph.Builder
	b.Add("payroll", graph.Output{}, b.Add("staff", graph.Input{}))
	b.Add("menu", graph.Output{}, b.Add("dishes", graph.Input{}))
	g, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	jobs, err := grouping.Cut(g, grouping.Settings{Groups: map[string][]string{"nightly": {"payroll", "menu"}}})
	if err != nil {
		log.Fatal(err)
	}
	labels, err := markings.Propagate(g, jobs, markings.Policy{Labels: map[string]markings.Label{"staff": {Markings: []string{"pii"}}}})
	if err != nil {
		log.Fatal(err)
	}
	why, err := labels.Why("menu", "pii")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(why[0])
	// Output:
	// Output "menu" carries pii, from 1 origin.
	//
	//   staff declares it
	//     -> menu (shared job "nightly")
	//
	//   To be rid of it, do one of these:
	//     - move "menu" to another group
	//     - add 1 removal: {"output":"menu","marking":"pii","scope":"group"}
}
