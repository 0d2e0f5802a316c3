// Executor plans a graph of its own steps, and builds it on its own executor.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// worker gets each request as JSON, as one on another machine would. Its first call fails.
type worker struct{ calls []string }

func (w *worker) Run(_ context.Context, sent execute.Request) (execute.Result, error) {
	wire, err := json.Marshal(sent)
	must(err)
	var req execute.Request
	must(json.Unmarshal(wire, &req))
	var models []string
	for _, step := range req.Job.Steps {
		if _, ok := step.Op.(graph.Custom); ok {
			models = append(models, step.ID)
		}
	}
	w.calls = append(w.calls, fmt.Sprint(req.Job.Name, " ", req.Attempt, " ", models))
	if len(w.calls) == 1 {
		return execute.Result{}, errors.New("the worker is not ready")
	}
	return execute.Result{}, nil
}

func main() {
	var b graph.Builder
	staged := b.Add("staged", graph.Output{}, b.Add("clean", graph.Custom{Kind: "clean"}, b.Add("raw", graph.Input{})))
	b.Add("mart", graph.Output{}, b.Add("summarise", graph.Custom{Kind: "summarise"}, staged))
	g, err := b.Build()
	must(err)
	p, err := plan.Compile(plan.Spec{Graph: g})
	must(err)

	var w worker
	_, err = execute.Build(context.Background(), p, &w, execute.Options{Retries: 1, Backoff: time.Millisecond})
	must(err)
	if want := []string{"staged 1 [clean]", "staged 2 [clean]", "mart 1 [summarise]"}; !slices.Equal(w.calls, want) {
		log.Fatalf("got %q, want %q", w.calls, want)
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
