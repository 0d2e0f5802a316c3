package kafka_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
)

// begin sends records in another program's transaction, and returns what ends it.
func (b *broker) begin(id string, records []*kgo.Record) (end func(kgo.TransactionEndTry)) {
	client := b.dial(kgo.TransactionalID(id))
	harness.OK(b.t, client.BeginTransaction())
	harness.OK(b.t, client.ProduceSync(b.t.Context(), records...).FirstErr())
	return func(how kgo.TransactionEndTry) { harness.OK(b.t, client.EndTransaction(b.t.Context(), how)) }
}

// at stamps records with an hour of the first day of 2026.
func at(hour int, records []*kgo.Record) []*kgo.Record {
	for _, r := range records {
		r.Timestamp = time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC)
	}
	return records
}

func TestAbortedRecordJustUnderTheStableOffset(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	c := b.connect(kafka.Config{Timeout: 10 * time.Second})
	b.produce(numbers(0, 1)...)
	aborted := b.begin("aborted", numbers(0, -1))
	open := b.begin("open", numbers(0, 2))
	aborted(kgo.TryAbort)
	harness.Holds(t, c, connect.ReadRequest{URI: uri}, []int64{1})

	// A stream's position passes it too, so nothing is missed when it expires.
	s := follow(t, c, connect.ReadRequest{})
	r := s.read("0", nil)
	s.gives(r, 1)
	position := r.Position()
	open(kgo.TryCommit)
	harness.OK(t, b.DeleteRecords("t", 0, 2))
	again := follow(t, c, connect.ReadRequest{})
	again.gives(again.read("0", position), 2)
}

func TestOpenTransactionDoesNotPullTheStartBack(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	c := b.connect(kafka.Config{})
	open := b.begin("open", at(1, numbers(0, 1)))
	b.produce(at(2, numbers(0, 2))...)
	b.produce(at(3, numbers(0, 3))...)
	req := connect.ReadRequest{URI: uri, Schema: harness.Schema(), Options: options{"start": "2026-01-01T03:00:00Z"}}
	s := follow(t, c, req)
	r := s.read("0", nil)
	harness.Holds(t, c, req, nil)

	var cursor []byte
	night := func() (rows [][]int64) {
		t.Helper()
		inc, err := c.Since(t.Context(), req, cursor)
		harness.OK(t, err)
		harness.Equal(t, inc.Changed, nil)
		cursor = inc.Cursor
		if inc.Source != nil {
			rows, err = harness.Read(inc.Source, req)
			harness.OK(t, err)
		}
		return rows
	}
	harness.Equal(t, night(), nil)
	harness.Equal(t, night(), nil)
	open(kgo.TryCommit)
	harness.Equal(t, night(), [][]int64{{3}})
	s.gives(r, 3)
}
