package flink_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/flink"
	"github.com/pipeplan/pipeplan/execute/internal/jobtest"
	"github.com/pipeplan/pipeplan/plan"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The topic's second partition stays empty, so no window closes unless it goes idle.
func TestTopicToTopicAcrossARestart(t *testing.T) {
	address := endpoint(t)
	spec, err := plan.ParseDocument([]byte(`{"version": 1, "mode": "stream", "nodes": [
		{"id": "in", "op": "input", "uri": "kafka://main/in", "schema": [{"name": "at", "type": "timestamp"}], "time": {"column": "at", "delay": "0s", "idle": "1s"}},
		{"id": "hourly", "op": "aggregate", "from": ["in"], "columns": ["count(*) AS n"], "window": {"column": "at", "size": "1h"}},
		{"id": "short", "op": "select", "from": ["hourly"], "columns": ["hour(window_start) AS h", "n"]},
		{"id": "out", "op": "output", "from": ["short"], "uri": "kafka://main/out"}]}`))
	must(t, err)
	p, err := plan.Compile(spec)
	must(t, err)
	broker, err := kfake.NewCluster(kfake.SeedTopics(2, "in"), kfake.SeedTopics(1, "out"))
	must(t, err)
	defer broker.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ConsumeTopics("out"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	must(t, err)
	defer client.Close()
	topics, err := kafka.New(kafka.Config{Brokers: broker.ListenAddrs()})
	must(t, err)
	executor := flink.New(flink.Config{
		Endpoint: address, Root: t.TempDir(), SnapshotEvery: 100 * time.Millisecond,
		Sources: map[string]connect.Source{"kafka://main": topics}, Sinks: map[string]connect.Sink{"kafka://main": topics},
	})

	for _, round := range []struct {
		hours []int
		want  string
	}{{[]int{9, 9, 10}, `{"h":9,"n":2}`}, {[]int{10, 10, 11}, `{"h":10,"n":3}`}} {
		for _, hour := range round.hours {
			must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "in", Value: fmt.Appendf(nil, `{"at": "2026-03-14T%02d:30:00Z"}`, hour)}).FirstErr())
		}
		ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
		ended := make(chan error)
		go func() {
			_, err := execute.Build(ctx, p, executor, execute.Options{Restarts: -1})
			stop()
			ended <- err
		}()
		var got []string
		for len(got) == 0 && ctx.Err() == nil {
			client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
		}
		stop()
		if err := <-ended; !errors.Is(err, context.Canceled) || !slices.Equal(got, []string{round.want}) {
			t.Fatalf("got %q and %v, want %s", got, err, round.want)
		}
	}
}

// With no saved position, the first partition would give its old record, and the second would fail for its expired one.
func TestQuietPartitionsOfATopicKeepTheirStart(t *testing.T) {
	broker, err := kfake.NewCluster(kfake.SeedTopics(3, "in"))
	must(t, err)
	defer broker.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, err)
	defer client.Close()
	send := func(partition int32) {
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "in", Partition: partition, Value: []byte(`{"n": 1}`)}).FirstErr())
	}
	send(0)
	send(1)
	topics, err := kafka.New(kafka.Config{Brokers: broker.ListenAddrs()})
	must(t, err)
	cluster := newStandIn(t)
	cluster.intercept = func(call string, _ http.ResponseWriter, _ *http.Request) bool {
		if call == "POST run" { // The sources are open by now.
			send(2)
		}
		return false
	}
	config := cluster.config
	config.Sources, config.SnapshotEvery = map[string]connect.Source{"kafka://main": topics}, 10*time.Millisecond
	job := jobtest.First(t, `{"version": 1, "mode": "stream", "nodes": [
		{"id": "in", "op": "input", "uri": "kafka://main/in", "options": {"start": "latest"}, "schema": [{"name": "n", "type": "int64"}]},
		{"id": "out", "op": "output", "from": ["in"], "uri": "out.csv/"}]}`)

	for range 2 {
		ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
		var read int64
		_, err := flink.New(config).Run(ctx, execute.Request{Job: job, Progress: func(p execute.Progress) {
			read = p.Rows["in"]
			if read > 0 {
				stop()
			}
		}})
		stop()
		if !errors.Is(err, context.Canceled) || read != 1 {
			t.Fatalf("got %d rows and %v, want the one new row", read, err)
		}
		must(t, broker.DeleteRecords("in", 1, 1))
	}
}
