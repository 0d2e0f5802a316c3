package feed_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/feed"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

// By the time that a request is answered, its rows are in the job's output.
func Example() {
	clicks, err := feed.New(feed.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer clicks.Close()
	address, err := clicks.ListenHTTP(":0")
	if err != nil {
		log.Fatal(err)
	}
	spec, err := plan.ParseDocument([]byte(`{"version": 1, "mode": "stream", "nodes": [
		{"id": "clicks", "op": "input", "uri": "feed://clicks", "schema": [{"name": "Page", "type": "string"}]},
		{"id": "kept", "op": "output", "from": ["clicks"], "uri": "memory://kept"}],
		"sources": {"clicks": {"rewindable": false}}}`))
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(spec)
	if err != nil {
		log.Fatal(err)
	}
	var store memory.Store
	runner := local.New(local.Config{
		Sources:       map[string]connect.Source{"feed://clicks": clicks},
		Sinks:         map[string]connect.Sink{"memory": &store},
		SnapshotEvery: 50 * time.Millisecond,
	})

	go func() {
		defer clicks.End()
		answer, err := http.Post("http://"+address.String(), "application/jsonl", strings.NewReader(`{"Page": "home"}`))
		if err != nil {
			log.Fatal(err)
		}
		defer answer.Body.Close()
		fmt.Println(answer.Status)
		fmt.Println(memory.Get[struct{ Page string }](&store, "kept"))
	}()
	if _, err := execute.Build(context.Background(), p, runner, execute.Options{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 204 No Content
	// [{home}] <nil>
}
