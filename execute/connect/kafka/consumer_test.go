package kafka_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
)

func TestPartitionsShareTheirConnections(t *testing.T) {
	const partitions = 50
	b := newBroker(t, kfake.SeedTopics(partitions, "t"))
	var records []*kgo.Record
	for p := range partitions {
		records = append(records, numbers(int32(p), p)...)
	}
	b.produce(records...)
	var dialled atomic.Int64
	c := b.connect(kafka.Config{Client: []kgo.Opt{kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		dialled.Add(1)
		return new(net.Dialer).DialContext(ctx, network, address)
	})}})
	s := follow(t, c, connect.ReadRequest{})
	var readers []connect.Reader
	for p := range partitions {
		readers = append(readers, s.read(strconv.Itoa(p), nil))
	}
	for p, r := range readers {
		s.gives(r, int64(p))
	}
	_, err := harness.Read(c, connect.ReadRequest{URI: uri})
	harness.OK(t, err)
	if n := dialled.Load(); n > 12 {
		t.Errorf("a stream and a batch made %d connections to two brokers", n)
	}
}

// bulky returns a record of so many bytes, which do not compress.
func bulky(partition int32, n, size int) *kgo.Record {
	key := make([]byte, size)
	rand.Read(key)
	return &kgo.Record{Topic: "t", Partition: partition, Key: key, Value: fmt.Appendf(nil, `{"n": %d}`, n)}
}

func TestHeldPartitionsNeitherFillTheMemoryNorStallTheOthers(t *testing.T) {
	const held, size = 40, 900_000
	b := newBroker(t, kfake.SeedTopics(held+1, "t"))
	for p := range held {
		b.produce(bulky(int32(p), p, size))
	}
	s := follow(t, b.connect(kafka.Config{}), connect.ReadRequest{})
	var readers []connect.Reader
	for p := range held + 1 {
		readers = append(readers, s.read(strconv.Itoa(p), nil))
	}
	free := readers[held]
	for n := range 12 { // Each round gives the consumer a fetch in which to take more for the others.
		b.produce(bulky(held, n, []int{1, size}[n%2]))
		s.gives(free, int64(n))
	}
	if waiting := kafka.Buffered(s.Input); waiting < size || waiting > held*size/2 {
		t.Errorf("%d bytes of %d have been read ahead", waiting, held*size)
	}
	for p, r := range readers[:held] { // One that said that it had nothing could be taken for idle.
		got, _, err := harness.Drain(r)
		harness.OK(t, err)
		harness.Equal(t, got, []int64{int64(p)})
	}
	harness.Equal(t, kafka.Buffered(s.Input), 0)
}

func TestReaderFollowsItsLeader(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	c := b.connect(kafka.Config{Client: []kgo.Opt{kgo.FetchMaxWait(10 * time.Millisecond)}})
	s := follow(t, c, connect.ReadRequest{})
	r := s.read("0", nil)
	for n := range 3 {
		b.produce(numbers(0, n)...)
		s.gives(r, int64(n))
		harness.OK(t, b.MoveTopicPartition("t", 0, 1-b.LeaderFor("t", 0)))
	}
	b.produce(numbers(0, 3)...)
	again := follow(t, c, connect.ReadRequest{})
	again.gives(again.read("0", r.Position()), 3)
}

func TestReaderWithARackUsesAFollowerUntilThatFails(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	follower := 1 - b.LeaderFor("t", 0)
	b.SetFollowers("t", 0, []int32{follower})
	b.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		resp := req.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{{PreferredReadReplica: follower}}}}
		return resp, nil, req.(*kmsg.FetchRequest).Rack == "east" && b.CurrentNode() != follower
	})
	ofFollower := kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Nodes: []int32{follower}, Count: -1, Observe: true}
	asked := b.Fault(ofFollower)
	b.produce(numbers(0, 1)...)
	c := b.connect(kafka.Config{Client: []kgo.Opt{kgo.Rack("east")}})
	harness.Holds(t, c, connect.ReadRequest{URI: uri}, []int64{1})
	harness.Equal(t, asked.Hits(), 1)

	ofFollower.Observe, ofFollower.Err = false, kerr.OffsetOutOfRange
	b.Fault(ofFollower)
	harness.Holds(t, c, connect.ReadRequest{URI: uri}, []int64{1})
}

func TestLeaderThatLacksWhatWasReadFailsTheJob(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	c := b.connect(kafka.Config{})
	b.produce(numbers(0, 1, 2)...)
	s := follow(t, c, connect.ReadRequest{})
	r := s.read("0", nil)
	s.gives(r, 1, 2)
	b.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		resp.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{
			Topic: "t", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 1}},
		}}
		return resp, nil, true
	})
	harness.OK(t, b.MoveTopicPartition("t", 0, 1-b.LeaderFor("t", 0)))
	permanent(t, s.fails(r), "offset 2: the broker has lost records")
	again := follow(t, c, connect.ReadRequest{})
	permanent(t, again.fails(again.read("0", r.Position())), "offset 2: the broker has lost records")
}

func TestPartitionThatCannotBeFetched(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(3, "t"))
	b.produce(slices.Concat(numbers(0, 0), numbers(1, 1), numbers(2, 2))...)
	b.Fault(
		kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "t", Partitions: []int32{0}, Err: kerr.KafkaStorageError, Count: -1},
		kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "t", Partitions: []int32{1}, Err: kerr.TopicAuthorizationFailed, Count: -1},
	)
	s := follow(t, b.connect(kafka.Config{Timeout: time.Second}), connect.ReadRequest{})
	broken, denied, sound := s.read("0", nil), s.read("1", nil), s.read("2", nil)
	s.gives(sound, 2)
	permanent(t, s.fails(denied), "partition 1", "TOPIC_AUTHORIZATION_FAILED")
	err := s.fails(broken)
	if harness.Refused(t, err, "partition 0", "KAFKA_STORAGE_ERROR"); execute.IsPermanent(err) {
		t.Error("the error is permanent")
	}
}

func TestTopicThatIsMadeAgainWhileABatchReadsIt(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	b.produce(numbers(0, 1)...)
	in, err := harness.Open(b.connect(kafka.Config{}), connect.ReadRequest{URI: uri})
	harness.OK(t, err)
	defer in.Close()
	harness.OK(t, b.DeleteTopic("t"))
	harness.OK(t, b.CreateTopic("t", 1, nil))
	b.client = b.dial()
	b.produce(numbers(0, 2)...)
	_, err = harness.Partitions(in)
	permanent(t, err, "deleted and made again")
}

func TestBatchesThatAreCutShortOrDamaged(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	c := b.connect(kafka.Config{})
	b.produce(numbers(0, 1)...)
	b.produce(numbers(0, 2)...)
	req := kmsg.NewPtrFetchRequest()
	req.Topics = []kmsg.FetchRequestTopic{{TopicID: b.TopicInfo("t").TopicID, Partitions: []kmsg.FetchRequestTopicPartition{
		{CurrentLeaderEpoch: -1, PartitionMaxBytes: 1 << 20},
	}}}
	whole, err := req.RequestWith(t.Context(), b.client.Broker(int(b.LeaderFor("t", 0))))
	harness.OK(t, err)
	batches := whole.Topics[0].Partitions[0].RecordBatches
	readAfter := func(first []byte) ([][]int64, error) {
		b.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			resp := *whole
			resp.Topics = []kmsg.FetchResponseTopic{{
				Partitions: []kmsg.FetchResponseTopicPartition{{LastStableOffset: 2, PreferredReadReplica: -1, RecordBatches: first}},
			}}
			return &resp, nil, true
		})
		return harness.Read(c, connect.ReadRequest{URI: uri})
	}
	for _, length := range []int{10, 30, len(batches)/2 + 10, len(batches) - 1} {
		got, err := readAfter(batches[:length])
		harness.OK(t, err)
		harness.Equal(t, got, [][]int64{{1, 2}})
	}
	damaged := slices.Clone(batches)
	damaged[len(damaged)-3]++
	_, err = readAfter(damaged)
	harness.Refused(t, err, "partition 0, offset 0", "damaged")
}
