package execute_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// cluster stands for a host's own engine, which is busy at first.
type cluster struct{}

func (cluster) Run(_ context.Context, req execute.Request) (execute.Result, error) {
	if req.Job.Name == "clean" && req.Attempt == 1 {
		return execute.Result{}, errors.New("no free worker")
	}
	return execute.Result{}, nil
}

func ExampleBuild() {
	var b graph.Builder
	clean := b.Add("clean", graph.Output{}, b.Add("orders", graph.Input{}))
	b.Add("report", graph.Output{}, clean)
	g, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(plan.Spec{Graph: g})
	if err != nil {
		log.Fatal(err)
	}
	_, err = execute.Build(context.Background(), p, cluster{}, execute.Options{
		Retries: 1, Backoff: 1,
		Events: func(e execute.Event) { fmt.Println(e.Job, e.Attempt, e.Status) },
	})
	fmt.Println(err)
	// Output:
	// clean 1 running
	// clean 1 retrying
	// clean 2 running
	// clean 2 succeeded
	// report 1 running
	// report 1 succeeded
	// <nil>
}
