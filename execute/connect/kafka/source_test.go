package kafka_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/graph"
)

const uri = "kafka://main/t"

type options = map[string]string

// stream is an open input, and its news.
type stream struct {
	connect.Input
	t    *testing.T
	news chan struct{}
}

func follow(t *testing.T, c *kafka.Cluster, req connect.ReadRequest) stream {
	t.Helper()
	s := stream{t: t, news: make(chan struct{}, 1)}
	req.URI, req.Stream, req.Wake = uri, true, func() {
		select {
		case s.news <- struct{}{}:
		default:
		}
	}
	var err error
	s.Input, err = harness.Open(c, req)
	harness.OK(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// until asks again at each piece of news.
func (s stream) until(done func() bool) {
	s.t.Helper()
	for !done() {
		select {
		case <-s.news:
		case <-time.After(time.Minute):
			s.t.Fatal("the input never woke its runner")
		}
	}
}

func (s stream) read(partition string, position []byte) connect.Reader {
	s.t.Helper()
	r, err := s.Read(s.t.Context(), partition, position)
	harness.OK(s.t, err)
	s.t.Cleanup(func() { r.Close() })
	return r
}

func (s stream) gives(r connect.Reader, want ...int64) {
	s.t.Helper()
	var got []int64
	s.until(func() bool {
		more, _, err := harness.Drain(r)
		harness.OK(s.t, err)
		got = append(got, more...)
		return len(got) >= len(want)
	})
	harness.Equal(s.t, got, want)
}

func (s stream) fails(r connect.Reader) (err error) {
	s.t.Helper()
	s.until(func() bool {
		_, _, err = harness.Drain(r)
		return err != nil
	})
	return err
}

// rows reads a whole topic in a batch job.
func rows(c *kafka.Cluster, t *testing.T, req connect.ReadRequest) (all [][]any, err error) {
	req.BatchRows = 3
	if req.Columns == nil {
		req.Columns = req.Schema
	}
	in, err := c.Open(t.Context(), req)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	r, err := in.Read(t.Context(), "0", nil)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for b := column.NewBatch(req.Columns); ; {
		split, err := r.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		for err == nil {
			b.Reset()
			if err = split.Read(t.Context(), b); b.Len() > req.BatchRows {
				t.Errorf("a batch of %d rows", b.Len())
			}
			for i := range b.Len() {
				all = append(all, b.Row(i))
			}
		}
		if !errors.Is(err, io.EOF) {
			return all, err
		}
	}
}

func TestBatchReadsWhatWasCommittedAtItsStart(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(3, "t"))
	other := b.dial(kgo.TransactionalID("other"))
	send := func(records []*kgo.Record) {
		harness.OK(t, other.BeginTransaction())
		harness.OK(t, other.ProduceSync(t.Context(), records...).FirstErr())
	}
	send(numbers(0, 1, 2))
	harness.OK(t, other.EndTransaction(t.Context(), kgo.TryCommit))
	send(append(numbers(0, -1), numbers(1, -2)...))
	harness.OK(t, other.EndTransaction(t.Context(), kgo.TryAbort))
	b.produce(numbers(0, 3)...)
	send(numbers(0, 4))

	in, err := harness.Open(b.connect(kafka.Config{}), connect.ReadRequest{URI: uri, Partitions: 3})
	harness.OK(t, err)
	defer in.Close()
	harness.OK(t, other.EndTransaction(t.Context(), kgo.TryCommit))
	b.produce(append(numbers(0, 5), numbers(2, 6)...)...)
	harness.Lists(t, in, false, "0", "1", "2")
	got, err := harness.Partitions(in)
	harness.OK(t, err)
	harness.Equal(t, got, [][]int64{{1, 2, 3}, {}, {}})
}

func TestStart(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	c, records := b.connect(kafka.Config{}), numbers(0, 1, 2, 3)
	for i, r := range records {
		r.Timestamp = time.Date(2026, 1, 1, i, 0, 0, 0, time.UTC)
	}
	b.produce(records...)
	for start, want := range map[string][]int64{
		"earliest": {1, 2, 3}, "2026-01-01T01:00:00Z": {2, 3}, "2026-01-01T01:00:00.0001Z": {3}, "2026-01-02": {},
	} {
		harness.Holds(t, c, connect.ReadRequest{URI: uri, Options: options{"start": start}}, want)
	}

	// The position is fixed before any record has come, and a later run goes on from it.
	latest := connect.ReadRequest{Options: options{"start": "latest"}}
	position := follow(t, c, latest).read("0", nil).Position()
	b.produce(numbers(0, 4)...)
	again := follow(t, c, latest)
	r := again.read("0", position)
	again.gives(r, 4)
	b.produce(numbers(0, 5)...)
	again.gives(again.read("0", r.Position()), 5)
}

func TestPartitionsThatAreAdded(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	c, latest := b.connect(kafka.Config{}), options{"start": "latest"}
	free, declared := follow(t, c, connect.ReadRequest{Options: latest}), follow(t, c, connect.ReadRequest{Partitions: 1})
	harness.Lists(t, free, true, "0")
	harness.Lists(t, declared, false, "0")
	r := declared.read("0", nil)

	b.grow("t", 1)
	b.produce(numbers(1, 7, 8)...)
	free.until(func() bool {
		list, err := free.Partitions(t.Context())
		harness.OK(t, err)
		return len(list.Names) == 2
	})
	free.gives(free.read("1", nil), 7, 8)
	permanent(t, declared.fails(r), "has 2 partitions, but 1 are declared")
	_, err := harness.Open(c, connect.ReadRequest{URI: uri, Partitions: 3})
	permanent(t, err, "has 2 partitions, but 3 are declared")
}

func TestRecordsThatAreGone(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	c := b.connect(kafka.Config{})
	b.produce(numbers(0, 1)...)
	s := follow(t, c, connect.ReadRequest{})
	r := s.read("0", nil)
	s.gives(r, 1)
	position := r.Position()
	b.produce(numbers(0, 2, 3, 4)...)
	harness.OK(t, b.DeleteRecords("t", 0, 3))

	permanent(t, s.fails(s.read("0", position)), `topic "t", partition 0, offset 1`, "deleted before they were read")
	_, err := follow(t, c, connect.ReadRequest{}).Read(t.Context(), "0", position)
	permanent(t, err, "from offset 1 to 2 were deleted before they were read")

	harness.Holds(t, c, connect.ReadRequest{URI: uri}, []int64{4})
	_, err = harness.Read(c, connect.ReadRequest{URI: uri, Stored: true})
	permanent(t, err, "from offset 0 to 2", "trimmed")
	harness.Holds(t, c, connect.ReadRequest{URI: uri, Stored: true, Options: options{"trimmed": "true"}}, []int64{4})

	harness.OK(t, b.DeleteTopic("t"))
	harness.OK(t, b.CreateTopic("t", 1, options{"cleanup.policy": "compact"}))
	_, err = follow(t, c, connect.ReadRequest{}).Read(t.Context(), "0", position)
	permanent(t, err, "deleted and made again")
	_, err = harness.Read(c, connect.ReadRequest{URI: uri, Stored: true})
	permanent(t, err, "is compacted")
}

func TestEnvelopeAndBadRecords(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	at := time.Date(2026, 3, 1, 12, 0, 0, 5e6, time.UTC)
	record := func(key, value []byte) *kgo.Record {
		return &kgo.Record{Topic: "t", Key: key, Value: value, Timestamp: at}
	}
	b.produce(
		record([]byte("7"), []byte("{\r\n  \"n\": 1,\n  \"k\": \"not the key\"\n}\n")),
		record([]byte("x"), []byte(`{"n": 2}`)),
		record(nil, nil),
		record(nil, []byte("{\"n\": 3}\n{\"n\": 4}")),
		record(nil, []byte(`{"n": "five"}`)),
		record(nil, []byte("{\"n\": 6, \"other\": \"a\nb\"}")),
		record(nil, []byte(`{"n": 7}`)),
	)
	req := connect.ReadRequest{
		URI:     uri,
		Options: options{"key_column": "k", "timestamp_column": "at", "partition_column": "p", "offset_column": "o"},
		Schema: graph.Schema{
			{Name: "k", Type: graph.Int64()}, {Name: "n", Type: graph.Int64()}, {Name: "at", Type: graph.Timestamp()},
			{Name: "p", Type: graph.Int64()}, {Name: "o", Type: graph.Int64()},
		},
	}
	c := b.connect(kafka.Config{})
	_, err := rows(c, t, req)
	harness.Refused(t, err, `topic "t", partition 0, offset 1, column "k"`)

	var bad []string
	req.Reject = func(fault *connect.RowError) error {
		bad = append(bad, strings.TrimPrefix(fault.Place, `topic "t", partition 0, `)+": "+fault.Cause)
		return nil
	}
	got, err := rows(c, t, req)
	harness.OK(t, err)
	harness.Equal(t, got, [][]any{{int64(7), int64(1), at, int64(0), int64(0)}, {nil, int64(7), at, int64(0), int64(6)}})
	harness.Equal(t, bad, []string{
		"offset 1: the key is not written as a value of this type",
		"offset 2: the value is empty, and so no JSON object",
		"offset 3: text follows the object",
		"offset 4: not an int64",
		"offset 5: not a valid JSON object",
	})

	// The same records are bad when the job needs none of the columns at fault.
	req.Columns = req.Schema[4:]
	got, err = rows(c, t, req)
	harness.OK(t, err)
	harness.Equal(t, got, [][]any{{int64(0)}, {int64(6)}})
}

func TestOtherFormats(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	for _, value := range [][]byte{[]byte("1"), nil, []byte("secret"), []byte("2")} {
		b.produce(&kgo.Record{Topic: "t", Value: value})
	}
	c := b.connect(kafka.Config{Decoders: map[string]kafka.Decoder{"digits": func(value []byte, columns graph.Schema) ([]any, error) {
		var n int64
		if value == nil {
			return nil, nil
		} else if _, err := fmt.Sscan(string(value), &n); err != nil {
			return nil, fmt.Errorf("%s is no %s", value, columns[0].Name)
		}
		return []any{n}, nil
	}}})
	var bad []connect.RowError
	got, err := rows(c, t, connect.ReadRequest{URI: uri, Options: options{"format": "digits"}, Schema: harness.Schema(), Reject: func(fault *connect.RowError) error {
		bad = append(bad, *fault)
		return nil
	}})
	harness.OK(t, err)
	harness.Equal(t, got, [][]any{{int64(1)}, {int64(2)}})
	harness.Equal(t, bad, []connect.RowError{{
		Place: `topic "t", partition 0, offset 2`, Cause: "the host's decoder refused the value", Value: "secret is no n", Row: "secret",
	}})

	got, err = rows(c, t, connect.ReadRequest{URI: uri, Options: options{"format": "text"}, Schema: graph.Schema{{Name: "s", Type: graph.String()}}})
	harness.OK(t, err)
	harness.Equal(t, got, [][]any{{"1"}, {nil}, {"secret"}, {"2"}})
}

func TestClusterThatGoesDownFailsItsStream(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	s := follow(t, b.connect(kafka.Config{Timeout: time.Second}), connect.ReadRequest{})
	r := s.read("0", nil)
	b.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		return nil, errors.New("down"), true
	})
	if err := s.fails(r); execute.IsPermanent(err) || strings.Contains(err.Error(), "127.0.0.1") {
		t.Errorf("the error %v is permanent, or has an address", err)
	}
}

func TestReadsThatAreRefused(t *testing.T) {
	c, err := kafka.New(kafka.Config{Brokers: []string{"never-dialled.invalid:9092"}})
	harness.OK(t, err)
	for says, req := range map[string]connect.ReadRequest{
		"names no topic":       {URI: "kafka://main/a/b"},
		"does not allow":       {URI: "kafka://main/__consumer_offsets"},
		`did you mean "start"`: {URI: uri, Options: options{"starts": "latest"}},
		`start is "latest"`:    {URI: uri, Options: options{"start": "latest"}},
		"a declared column":    {URI: uri, Options: options{"key_column": "k"}},
		"the type timestamp":   {URI: uri, Options: options{"timestamp_column": "n"}},
		"one string column":    {URI: uri, Options: options{"format": "text"}},
		`format is "avro"`:     {URI: uri, Options: options{"format": "avro"}},
	} {
		req.Schema = harness.Schema()
		harness.Refused(t, c.CheckRead(req), says)
	}
}
