package kafka_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

// broker is a kfake cluster on the loopback interface, and a client that is not the connector's.
type broker struct {
	*kfake.Cluster
	t      *testing.T
	client *kgo.Client
	root   string // of the files of child processes, if they have any
}

func newBroker(t *testing.T, opts ...kfake.Opt) *broker {
	t.Helper()
	t.Parallel()
	cluster, err := kfake.NewCluster(append(opts, kfake.NumBrokers(2))...)
	harness.OK(t, err)
	t.Cleanup(cluster.Close)
	b := &broker{Cluster: cluster, t: t}
	b.client = b.dial()
	return b
}

func (b *broker) dial(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(b.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10 * time.Millisecond), kgo.ProducerLinger(0),
	}, opts...)...)
	harness.OK(b.t, err)
	b.t.Cleanup(client.Close)
	return client
}

// connect returns a connector, as a process of its own would have.
func (b *broker) connect(config kafka.Config) *kafka.Cluster {
	config.Brokers = b.ListenAddrs()
	c, err := kafka.New(config)
	harness.OK(b.t, err)
	return c
}

func (b *broker) produce(records ...*kgo.Record) {
	b.t.Helper()
	harness.OK(b.t, b.client.ProduceSync(b.t.Context(), records...).FirstErr())
}

// numbers returns records for the topic "t".
func numbers(partition int32, ns ...int) (records []*kgo.Record) {
	for _, n := range ns {
		records = append(records, &kgo.Record{Topic: "t", Partition: partition, Value: fmt.Appendf(nil, `{"n": %d}`, n)})
	}
	return records
}

func (b *broker) grow(topic string, more int) {
	answers, err := kadm.NewClient(b.client).CreatePartitions(b.t.Context(), more, topic)
	harness.OK(b.t, err)
	harness.OK(b.t, answers.Error())
	b.client = b.dial()
}

// consume reads a topic from its start with read_committed, until enough says so.
func (b *broker) consume(topic string, enough func(data []*kgo.Record, next map[int32]int64) bool) (data []*kgo.Record) {
	b.t.Helper()
	client := b.dial(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
	defer cancel()
	for next := map[int32]int64{}; !enough(data, next); {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			b.t.Fatalf("after %d records of %q: %v", len(data), topic, err)
		}
		for r := range fetches.RecordsAll() {
			if next[r.Partition] = r.Offset + 1; !r.Attrs.IsControl() {
				data = append(data, r)
			}
		}
	}
	return data
}

// await returns once a topic has at least so many committed records.
func (b *broker) await(topic string, count int) {
	b.t.Helper()
	b.consume(topic, func(data []*kgo.Record, _ map[int32]int64) bool { return len(data) >= count })
}

// committed returns all that a read_committed consumer can get now.
func (b *broker) committed(topic string) []*kgo.Record {
	b.t.Helper()
	ends := b.PartitionInfos(topic)
	return b.consume(topic, func(_ []*kgo.Record, next map[int32]int64) bool {
		return !slices.ContainsFunc(ends, func(p *kfake.PartitionInfo) bool {
			return max(next[p.Partition], p.LogStartOffset) < p.LastStableOffset
		})
	})
}

// values returns those of the committed records, sorted.
func (b *broker) values(topic string) (values []string) {
	b.t.Helper()
	for _, r := range b.committed(topic) {
		values = append(values, string(r.Value))
	}
	slices.Sort(values)
	return values
}

func runner(c *kafka.Cluster, config local.Config) *local.Executor {
	config.Sources, config.Sinks = map[string]connect.Source{"kafka://main": c}, map[string]connect.Sink{"kafka://main": c}
	config.SnapshotEvery = 20 * time.Millisecond
	return local.New(config)
}

func compile(document string) (*plan.Plan, error) {
	spec, err := plan.ParseDocument([]byte(document))
	if err != nil {
		return nil, err
	}
	return plan.Compile(spec)
}

func build(ctx context.Context, document string, executor execute.Executor, options execute.Options) (*execute.Report, error) {
	p, err := compile(document)
	if err != nil {
		return nil, err
	}
	return execute.Build(ctx, p, executor, options)
}

func permanent(t *testing.T, err error, says ...string) {
	t.Helper()
	if harness.Refused(t, err, says...); !execute.IsPermanent(err) {
		t.Errorf("the error %v is not permanent", err)
	}
}
