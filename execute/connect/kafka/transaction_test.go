package kafka_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/graph"
)

// observe calls see with each request of a kind, on the brokers' goroutine, before they act on it.
func observe[R kmsg.Request](b *broker, key kmsg.Key, see func(R)) {
	b.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Observe: true, Count: -1, When: func(req kmsg.Request) bool {
		see(req.(R))
		return false
	}})
}

// before runs an action, which may make requests of its own, when the next request of a kind comes.
// It then fails that with err, unless nil.
func (b *broker) before(key kmsg.Key, action func(), err error) {
	var done atomic.Bool
	b.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if done.Swap(true) {
			return nil, nil, false
		}
		b.SleepControl(action)
		return nil, err, err != nil
	})
}

func TestDelayedEndDoesNotEndTheNextTransaction(t *testing.T) {
	for _, at := range []kmsg.Key{kmsg.TxnOffsetCommit, kmsg.AddPartitionsToTxn, kmsg.Produce} {
		t.Run(at.Name(), func(t *testing.T) {
			b := newBroker(t, kfake.SeedTopics(1, "t"))
			versions := kversion.Stable()
			versions.SetMaxKeyVersion(kmsg.EndTxn.Int16(), 4)
			network := b.dial(kgo.MaxVersions(versions))
			var lastEnd atomic.Pointer[kmsg.EndTxnRequest]
			observe(b, kmsg.EndTxn, func(req *kmsg.EndTxnRequest) { lastEnd.Store(new(*req)) })

			c := b.connect(kafka.Config{})
			out := create(t, c, connect.WriteRequest{})
			harness.OK(t, c.Commit(t.Context(), prepare(t, out, 1)))
			delayed, answer := lastEnd.Load(), make(chan error, 1)
			b.before(at, func() {
				resp, err := delayed.RequestWith(t.Context(), network)
				if err == nil {
					err = kerr.ErrorForCode(resp.ErrorCode)
				}
				answer <- err
			}, errors.New("cut"))

			token := prepare(t, out, 2)
			_ = c.Commit(t.Context(), token) // Whatever came of it, the next process must finish it.
			out.Close()
			harness.OK(t, b.connect(kafka.Config{}).Commit(t.Context(), token))
			b.holds(1, 2)
			if err := <-answer; !errors.Is(err, kerr.ProducerFenced) {
				t.Errorf("the delayed request got %v", err)
			}
		})
	}
}

func TestWriterThatIsFencedBetweenCommits(t *testing.T) {
	for name, refuses := range map[string]bool{"a broker that refuses a stale epoch": true, "one that takes it": false} {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t, kfake.SeedTopics(1, "t"))
			first, second := b.connect(kafka.Config{}), b.connect(kafka.Config{})
			out := create(t, first, connect.WriteRequest{})
			token := prepare(t, out, 1)
			rival := make(chan error, 1)
			b.before(kmsg.InitProducerID, func() {
				rival <- harness.Write(second, connect.WriteRequest{URI: uri, Append: true}, []int64{2})
				if refuses {
					b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.ProducerFenced})
				}
			}, nil)
			harness.OK(t, first.Commit(t.Context(), token))
			harness.OK(t, <-rival)
			permanent(t, first.Commit(t.Context(), prepare(t, out, 3)), "fenced")
			b.holds(1, 2)
		})
	}
}

// showReceipt has the brokers give an earlier receipt to whoever does not ask for a stable one, as they do until the markers are written.
func (b *broker) showReceipt(earlier string) {
	b.ControlKey(kmsg.OffsetFetch.Int16(), func(asked kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		req := asked.(*kmsg.OffsetFetchRequest)
		resp := req.ResponseKind().(*kmsg.OffsetFetchResponse)
		resp.Groups = []kmsg.OffsetFetchResponseGroup{{Group: "pipeplan:t", Topics: []kmsg.OffsetFetchResponseGroupTopic{{
			Topic: "t", Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{Metadata: &earlier}},
		}}}}
		return resp, nil, !req.RequireStable
	})
}

func TestReceiptThatIsNotYetShownIsWaitedFor(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	c, req := b.connect(kafka.Config{}), connect.WriteRequest{Stream: true, Build: "one"}
	out := create(t, c, req)
	harness.OK(t, c.Commit(t.Context(), prepare(t, out, 1)))
	offsets, err := kadm.NewClient(b.client).FetchOffsets(t.Context(), "pipeplan:t")
	harness.OK(t, err)
	harness.OK(t, c.Commit(t.Context(), prepare(t, out, 2)))
	out.Close()
	b.showReceipt(offsets["t"][0].Metadata)
	b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Topic: "t", Err: kerr.UnstableOffsetCommit})

	out = create(t, c, req) // as the job restarts
	token := prepare(t, out, 3)
	out.Close()
	harness.OK(t, b.connect(kafka.Config{}).Commit(t.Context(), token)) // as another process recovers
	b.holds(1, 2, 3)
}

func TestRecoveryDoesNotWaitForADeadWritersTransaction(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	c := b.connect(kafka.Config{})
	out := create(t, c, connect.WriteRequest{})
	token := prepare(t, out, 1)
	b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Count: 2}) // the commit and the abort
	harness.Refused(t, c.Commit(t.Context(), token), "UNKNOWN_SERVER_ERROR")
	harness.OK(t, b.connect(kafka.Config{}).Commit(t.Context(), token))
	b.holds(1)
}

func TestCommitOfManyBatchesFollowsItsLeaders(t *testing.T) {
	codecs := map[string]kgo.CompressionCodec{"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "zstd": kgo.ZstdCompression()}
	for name, codec := range codecs {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t)
			harness.OK(t, b.CreateTopic("t", 3, options{"max.message.bytes": "4000"}))
			batch := column.NewBatch(graph.Schema{{Name: "s", Type: graph.String()}})
			var want []string
			for n := range 900 {
				text := fmt.Sprintf("%04d", n) + strings.Repeat(rand.Text()[:1], n%7*n%300)
				harness.OK(t, batch.AppendRow(text))
				want = append(want, `{"s":"`+text+`"}`)
			}
			b.before(kmsg.Produce, b.ShufflePartitionLeaders, nil)
			b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, Count: 3}) // These are stored all the same.
			weak := []kgo.Opt{kgo.ProducerBatchCompression(codec), kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck())}
			write(t, b.connect(kafka.Config{Client: weak}), connect.WriteRequest{URI: uri}, batch)

			harness.Equal(t, b.values("t"), want)
			byPartition := map[int32][]string{}
			for _, r := range b.committed("t") {
				byPartition[r.Partition] = append(byPartition[r.Partition], string(r.Value))
			}
			for partition, values := range byPartition {
				if !slices.IsSorted(values) {
					t.Errorf("partition %d is out of order", partition)
				}
			}
		})
	}
}
