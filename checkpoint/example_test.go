package checkpoint_test

import (
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
)

func Example() {
	var b graph.Builder
	clean := b.Add("clean", graph.Custom{Kind: "clean"}, b.Add("raw", graph.Input{}))
	for _, id := range []string{"daily", "weekly", "audit"} {
		b.Add(id, graph.Output{}, clean)
	}
	g, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	jobs, err := grouping.Cut(g, grouping.Settings{Groups: map[string][]string{"reports": {"daily", "weekly"}}})
	if err != nil {
		log.Fatal(err)
	}
	shared, err := checkpoint.Find(g, jobs, checkpoint.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	for j, job := range shared.Jobs {
		for _, c := range shared.Checkpoints[j] {
			fmt.Println("job", job.Name, "keeps", c.Node, "for", c.Readers)
		}
	}
	for _, r := range shared.Repeats {
		fmt.Println(len(r.Jobs), "jobs each compute", r.Nodes)
	}
	// Output:
	// job reports keeps clean for [daily weekly]
	// 2 jobs each compute [raw clean]
}
