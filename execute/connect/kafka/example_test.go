package kafka_test

import (
	"context"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

// One job writes a table to a topic, and another reads it from there.
func Example() {
	broker := kfake.MustCluster(kfake.SeedTopics(2, "clicks")) // stands in for a real one
	defer broker.Close()
	cluster, err := kafka.New(kafka.Config{Brokers: broker.ListenAddrs()})
	if err != nil {
		log.Fatal(err)
	}
	type click struct {
		Page string `pipeplan:"page"`
	}
	var store memory.Store
	if err := memory.Put(&store, "clicks", []click{{"home"}, {"cart"}, {"home"}}); err != nil {
		log.Fatal(err)
	}
	spec, err := plan.ParseDocument([]byte(`{"version": 1, "nodes": [
		{"id": "clicks", "op": "input", "uri": "memory://clicks", "schema": [{"name": "page", "type": "string"}]},
		{"id": "topic", "op": "output", "from": ["clicks"], "uri": "kafka://main/clicks", "write": "append"},
		{"id": "sorted", "op": "sort", "from": ["topic"], "order": ["page"]},
		{"id": "back", "op": "output", "from": ["sorted"], "uri": "memory://back"}],
		"sources": {"topic": {"partitions": 2, "key": ["page"], "partitioner": "murmur2"}}}`))
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(spec)
	if err != nil {
		log.Fatal(err)
	}
	runner := local.New(local.Config{
		Sources: map[string]connect.Source{"kafka://main": cluster, "memory": &store},
		Sinks:   map[string]connect.Sink{"kafka://main": cluster, "memory": &store},
	})
	if _, err := execute.Build(context.Background(), p, runner, execute.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(memory.Get[click](&store, "back"))
	// Output: [{cart} {home} {home}] <nil>
}
