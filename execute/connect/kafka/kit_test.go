package kafka_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/connecttest"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/graph"
)

func TestKit(t *testing.T) {
	b := newBroker(t)
	topics := 0
	passed := connecttest.Kit{New: func(t *testing.T, _ graph.Schema) connecttest.Place {
		topics++
		topic := fmt.Sprint("kit-", topics)
		_, err := kadm.NewClient(b.client).CreateTopic(t.Context(), 2, 1, nil, topic)
		harness.OK(t, err)
		return connecttest.Place{URI: "kafka://main/" + topic, Connect: func() (connect.Source, connect.Sink) {
			cluster := b.connect(kafka.Config{})
			return cluster, cluster
		}}
	}}.Test(t)
	harness.Equal(t, len(passed), 20)
}
