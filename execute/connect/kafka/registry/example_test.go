package registry_test

import (
	"context"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/connect/kafka/registry"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

// A job reads a topic of Avro.
func Example() {
	brokers, address, stop := standIns()
	defer stop()
	schemas, err := registry.New(registry.Config{URLs: []string{address}})
	if err != nil {
		log.Fatal(err)
	}
	cluster, err := kafka.New(kafka.Config{Brokers: brokers, Registry: schemas})
	if err != nil {
		log.Fatal(err)
	}
	spec, err := plan.ParseDocument([]byte(`{"version": 1, "nodes": [
		{"id": "clicks", "op": "input", "uri": "kafka://main/clicks", "options": {"format": "registry"},
		 "schema": [{"name": "page", "type": "string"}]},
		{"id": "out", "op": "output", "from": ["clicks"], "uri": "memory://pages"}]}`))
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(spec)
	if err != nil {
		log.Fatal(err)
	}
	var store memory.Store
	runner := local.New(local.Config{
		Sources: map[string]connect.Source{"kafka://main": cluster},
		Sinks:   map[string]connect.Sink{"memory": &store},
	})
	if _, err := execute.Build(context.Background(), p, runner, execute.Options{}); err != nil {
		log.Fatal(err)
	}
	type click struct {
		Page string `pipeplan:"page"`
	}
	fmt.Println(memory.Get[click](&store, "pages"))
	// Output: [{home}] <nil>
}

// standIns starts a broker with one record, and a registry with its schema.
func standIns() (brokers []string, address string, stop func()) {
	broker, schemas := kfake.MustCluster(kfake.SeedTopics(1, "clicks")), srfake.New()
	schemas.SeedSchema("clicks-value", 1, 7, sr.Schema{Schema: record("Click", `{"name": "page", "type": "string"}`)})
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	click := &kgo.Record{Topic: "clicks", Value: framed(7, sized("home"))}
	if err := client.ProduceSync(context.Background(), click).FirstErr(); err != nil {
		log.Fatal(err)
	}
	return broker.ListenAddrs(), schemas.URL(), func() {
		broker.Close()
		schemas.Close()
	}
}
