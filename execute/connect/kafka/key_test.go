package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/plan"
)

// countByKey returns a pipeline that counts the records of "t" for each key and minute, where its four partitions are.
func countByKey(mode, partitionerName string) string {
	return fmt.Sprintf(`{"version": 1, "mode": %q, "profiles": {"default": "medium"}, "nodes": [
		{"id": "in", "op": "input", "uri": "kafka://main/t", "options": {"key_column": "k"}, "time": {"column": "at", "delay": "0s"},
		 "schema": [{"name": "k", "type": "string"}, {"name": "at", "type": "timestamp"}]},
		{"id": "counts", "op": "aggregate", "from": ["in"], "by": ["k"], "columns": ["count(*) AS n"],
		 "window": {"column": "at", "size": "1m"}},
		{"id": "first", "op": "filter", "from": ["counts"], "where": "minute(window_start) = 0"},
		{"id": "short", "op": "select", "from": ["first"], "columns": ["k", "n"]},
		{"id": "out", "op": "output", "from": ["short"], "uri": "kafka://main/u", "write": "append"}],
		"sources": {"in": {"partitions": 4, "key": ["k"], "partitioner": %q}}}`, mode, partitionerName)
}

func keyed(partition int, key []byte, second int) *kgo.Record {
	return &kgo.Record{Topic: "t", Partition: int32(partition), Key: key, Value: fmt.Appendf(nil, `{"at": %q}`, stamp(second))}
}

func TestScatteredEmptyKeysStayOneGroup(t *testing.T) {
	for name, mode := range map[string]string{"crc32": "batch", "fnv1a": "stream", "murmur2": "batch"} {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t, kfake.SeedTopics(4, "t", "u"))
			home := partitioner.Named(name)([]byte("a"), 4)
			records := []*kgo.Record{keyed(home, []byte("a"), 0)}
			for p := range 4 {
				records = append(records, keyed(p, nil, 1), keyed(p, []byte{}, 2), keyed(p, nil, 3), keyed(p, nil, 60))
				if mode == "stream" {
					records = append(records, keyed(p, nil, 4)) // late
				}
			}
			b.produce(records...)
			r := runner(b.connect(kafka.Config{}), local.Config{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			done := make(chan error, 1)
			go func() {
				_, err := build(ctx, countByKey(mode, name), r, execute.Options{})
				done <- err
			}()
			b.await("u", 3)
			cancel()
			if err := <-done; !errors.Is(err, context.Canceled) {
				harness.OK(t, err)
			}
			harness.Equal(t, b.values("u"), []string{`{"k":"","n":4}`, `{"k":"a","n":1}`, `{"k":null,"n":8}`})

			b.produce(keyed((home+1)%4, []byte("a"), 61))
			_, err := build(t.Context(), countByKey("batch", name), r, execute.Options{})
			harness.Refused(t, err, `the declared key of "in" is false`)
		})
	}
}

func TestScatteredEmptyKeyFailsTheNodeThatLacksItsGroup(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(4, "t", "u"))
	b.produce(keyed(1, nil, 0), keyed(3, nil, 0)) // By crc32, their group is with partition 0.
	nodes, _ := federate(t, countByKey("batch", "crc32"), plan.FederateOptions{Nodes: 2, Via: "via/"}, "1")
	r := runner(b.connect(kafka.Config{}), local.Config{Root: t.TempDir()})
	_, err := build(t.Context(), nodes[0], r, execute.Options{})
	harness.OK(t, err)
	_, err = build(t.Context(), nodes[1], r, execute.Options{})
	permanent(t, err, "partition 3", "NULL or empty key", "another node")
}
