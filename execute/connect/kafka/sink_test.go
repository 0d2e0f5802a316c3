package kafka_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/graph"
)

func create(t *testing.T, c *kafka.Cluster, req connect.WriteRequest) connect.Output {
	t.Helper()
	req.URI, req.Append = uri, true
	out, err := harness.Create(c, req)
	harness.OK(t, err)
	t.Cleanup(func() { out.Close() })
	return out
}

func prepare(t *testing.T, out connect.Output, rows ...int64) connect.Token {
	t.Helper()
	token, err := harness.Prepare(out, connect.PrepareRequest{}, rows)
	harness.OK(t, err)
	return token
}

func (b *broker) holds(ns ...int) {
	b.t.Helper()
	var want []string
	for _, n := range ns {
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
	}
	harness.Equal(b.t, b.values("t"), want)
}

func (b *broker) forgetReceipt() {
	answer, err := kadm.NewClient(b.client).DeleteGroup(b.t.Context(), "pipeplan:t")
	harness.OK(b.t, err)
	harness.OK(b.t, answer.Err)
}

func TestCommitIsIdempotentAcrossProcesses(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(2, "t"))
	first := b.connect(kafka.Config{})
	out := create(t, first, connect.WriteRequest{})
	_, err := harness.Create(first, connect.WriteRequest{URI: uri, Append: true})
	harness.Refused(t, err, "another job is writing")
	prepare(t, out, 9)
	harness.OK(t, out.Abort(t.Context()))
	token := prepare(t, out, 1, 2)
	b.holds()
	out.Close()

	for range 2 { // with no output open
		harness.OK(t, b.connect(kafka.Config{}).Commit(t.Context(), token))
		b.holds(1, 2)
	}
	next := b.connect(kafka.Config{})
	out = create(t, next, connect.WriteRequest{})
	harness.OK(t, next.Commit(t.Context(), token))
	// Finding that a commit is done does not fence the writer.
	harness.OK(t, b.connect(kafka.Config{}).Commit(t.Context(), token))
	for _, rows := range [][]int64{{}, {3}, {4}} {
		token = prepare(t, out, rows...)
		harness.OK(t, next.Commit(t.Context(), token))
		harness.OK(t, next.Commit(t.Context(), token))
	}
	b.holds(1, 2, 3, 4)

	token[len(token)-1]++
	permanent(t, next.Commit(t.Context(), token), "is damaged")
}

func TestFailedCommitShowsNothing(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(2, "t"))
	c := b.connect(kafka.Config{})
	out := create(t, c, connect.WriteRequest{})
	token := prepare(t, out, 1, 2)
	b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "t", Partitions: []int32{1}, Err: kerr.InvalidRecord})
	for range 2 {
		err := c.Commit(t.Context(), token)
		if harness.Refused(t, err, "INVALID_RECORD"); execute.IsPermanent(err) {
			t.Error("the error is permanent")
		}
	}
	b.holds()
	out.Close()
	create(t, c, connect.WriteRequest{})
	harness.OK(t, c.Commit(t.Context(), token))
	b.holds(1, 2)
}

func TestFencedWriterStaysFenced(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	first, second := b.connect(kafka.Config{}), b.connect(kafka.Config{})
	old := create(t, first, connect.WriteRequest{})
	stale := prepare(t, old, 1)

	// Neither another writer nor an output that is refused fences it.
	harness.OK(t, harness.Write(second, connect.WriteRequest{URI: uri, Append: true, Options: options{"writer": "other"}}, []int64{0}))
	_, err := harness.Create(second, connect.WriteRequest{URI: uri, Append: true, Partitioned: true, Writers: 2})
	permanent(t, err, "has 1 partitions, but 2 are declared")
	harness.OK(t, first.Commit(t.Context(), stale))

	stale = prepare(t, old, 2)
	out := create(t, second, connect.WriteRequest{})
	permanent(t, first.Commit(t.Context(), stale), "fenced")
	old.Close()
	permanent(t, first.Commit(t.Context(), stale), "fenced")
	harness.OK(t, second.Commit(t.Context(), prepare(t, out, 3)))
	permanent(t, b.connect(kafka.Config{}).Commit(t.Context(), stale), "another copy of this job has written")
	harness.OK(t, second.Commit(t.Context(), prepare(t, out, 4)))
	b.holds(0, 1, 3, 4)
}

func TestRestartDoesNotFenceBack(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	first, second := b.connect(kafka.Config{}), b.connect(kafka.Config{})
	req := connect.WriteRequest{URI: uri, Append: true, Stream: true, Build: "one"}
	harness.OK(t, harness.Write(first, req, []int64{1}))
	harness.OK(t, harness.Write(first, req, []int64{2}))

	out := create(t, second, req)
	harness.OK(t, second.Commit(t.Context(), prepare(t, out, 3)))
	_, err := harness.Create(first, req)
	permanent(t, err, "fenced")
	harness.OK(t, second.Commit(t.Context(), prepare(t, out, 4)))
	b.holds(1, 2, 3, 4)
}

func TestLostReceiptIsNeverGuessed(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	c := b.connect(kafka.Config{})
	out := create(t, c, connect.WriteRequest{})
	token := prepare(t, out, 1)
	harness.OK(t, c.Commit(t.Context(), token))
	b.forgetReceipt()
	kafka.Renew(out)
	out.Close()
	harness.OK(t, c.Commit(t.Context(), token))

	for _, step := range []struct {
		option string
		want   []int
	}{{"assume_sent", []int{1}}, {"assume_unsent", []int{1, 1}}} {
		b.forgetReceipt()
		err := c.Commit(t.Context(), token)
		permanent(t, err, "has forgotten", step.option)
		id := regexp.MustCompile(`[0-9a-f]{16}`).FindString(fmt.Sprint(err))
		out = create(t, c, connect.WriteRequest{Options: options{step.option: id}})
		harness.OK(t, c.Commit(t.Context(), token))
		harness.OK(t, c.Commit(t.Context(), token))
		out.Close()
		b.holds(step.want...)
	}
}

func TestWhereRowsGo(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(5, "t"))
	c := b.connect(kafka.Config{})
	req := connect.WriteRequest{URI: uri, Append: true}
	harness.OK(t, harness.Write(c, req, []int64{1, 2, 3, 4}, []int64{5, 6}))
	req.Options = options{"partitions": "3-4"}
	harness.OK(t, harness.Write(c, req, []int64{7}, []int64{8}, []int64{9}))
	harness.Holds(t, c, connect.ReadRequest{URI: uri}, []int64{3}, []int64{6}, []int64{1, 4}, []int64{5, 7, 9}, []int64{2, 8})
}

func TestStoredStreamEndsWithItsWriter(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(2, "t"))
	c := b.connect(kafka.Config{})
	req := connect.WriteRequest{URI: uri, Append: true, Partitioned: true, Writers: 2, Build: "earlier"}
	harness.OK(t, harness.Write(c, req, []int64{1}, nil))

	s := follow(t, c, connect.ReadRequest{Stored: true, Build: "this"})
	busy, empty := s.read("0", nil), s.read("1", nil)
	s.gives(busy, 1)
	req.Build = "this"
	out := create(t, c, req)
	harness.OK(t, c.Commit(t.Context(), prepare(t, out, 2)))
	s.gives(busy, 2)
	harness.Lists(t, s, true, "0", "1")
	harness.OK(t, harness.Commit(c, out, connect.PrepareRequest{Final: true}))
	for _, r := range []connect.Reader{busy, empty} {
		s.until(func() bool {
			more, ended, err := harness.Drain(r)
			harness.OK(t, err)
			harness.Equal(t, more, nil)
			return ended
		})
	}
	harness.Lists(t, s, false, "0", "1")
}

func TestStoredRowsComeBackExactly(t *testing.T) {
	b := newBroker(t)
	c := b.connect(kafka.Config{})
	schema := graph.Schema{
		{Name: "s", Type: graph.String()}, {Name: "f", Type: graph.Float64()}, {Name: "i", Type: graph.Int64()}, {Name: "b", Type: graph.Bool()},
		{Name: "odd \"name\"", Type: graph.Decimal(18, 4)}, {Name: "day", Type: graph.Date()}, {Name: "at", Type: graph.Timestamp()},
		{Name: "wide", Type: graph.Decimal(38, 4)},
	}
	times := rapid.Map(rapid.Int64Range(-62135596800e6, 253402300799e6), func(us int64) any { return time.UnixMicro(us).UTC() })
	values := []*rapid.Generator[any]{
		rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", "null", "NA", "\r\n\t", " "})).AsAny(),
		rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1)})).AsAny(),
		rapid.Int64().AsAny(), rapid.Bool().AsAny(),
		rapid.Map(rapid.Int64Range(-1e18+1, 1e18-1), func(n int64) any { return column.Decimal{Units: n, Scale: 4} }), times, times,
		rapid.StringMatching(`-?[0-9]{1,34}\.[0-9]{4}`).AsAny(),
	}
	topics := 0
	rapid.Check(t, func(rt *rapid.T) {
		batch := column.NewBatch(schema)
		var want [][]any
		for i := range rapid.IntRange(0, 12).Draw(rt, "rows") {
			row := make([]any, len(values))
			for c, v := range values {
				row[c] = rapid.OneOf(v, v, rapid.Just[any](nil)).Draw(rt, schema[c].Name)
			}
			harness.OK(t, batch.AppendRow(row...))
			want = append(want, batch.Row(i))
		}
		topics++
		harness.OK(t, b.CreateTopic(fmt.Sprint(topics), 1, nil))
		uri := fmt.Sprint("kafka://main/", topics)
		write(t, c, connect.WriteRequest{URI: uri}, batch)
		got, err := rows(c, t, connect.ReadRequest{URI: uri, Schema: schema, Stored: true})
		harness.OK(t, err)
		bits := cmp.Comparer(func(a, b float64) bool { return fmt.Sprint(a) == fmt.Sprint(b) })
		if diff := cmp.Diff(want, got, bits, cmpopts.EquateEmpty()); diff != "" {
			rt.Fatal(diff)
		}
	})
}

func write(t *testing.T, c *kafka.Cluster, req connect.WriteRequest, batch *column.Batch) {
	t.Helper()
	req.Schema, req.Append, req.Writers = batch.Schema(), true, 1
	out, err := c.Create(t.Context(), req)
	harness.OK(t, err)
	defer out.Close()
	harness.OK(t, out.Write(t.Context(), 0, batch))
	harness.OK(t, harness.Commit(c, out, connect.PrepareRequest{Final: true}))
}

func TestKeyText(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t", "u"))
	c := b.connect(kafka.Config{})
	batch := column.NewBatch(graph.Schema{{Name: "f", Type: graph.Float64()}, {Name: "s", Type: graph.String()}})
	harness.OK(t, batch.AppendRow(math.Copysign(0, -1), `a,"b`))
	harness.OK(t, batch.AppendRow(1.5, nil))
	write(t, c, connect.WriteRequest{URI: uri, Partitioned: true, Key: []string{"s", "f"}}, batch)
	write(t, c, connect.WriteRequest{URI: "kafka://main/u", Partitioned: true, Key: []string{"s"}}, batch)
	var keys []string
	for _, r := range slices.Concat(b.committed("t"), b.committed("u")) {
		if keys = append(keys, string(r.Key)); r.Key == nil {
			t.Error("a record has no key, and other producers would put it anywhere")
		}
	}
	harness.Equal(t, keys, []string{"a,\"b\x1f0.0", "\x1f1.5", `a,"b`, ""})
}

func TestWhatCouldNotBeCommittedIsRefusedFirst(t *testing.T) {
	b := newBroker(t)
	harness.OK(t, b.CreateTopic("t", 1, options{"max.message.bytes": "2000"}))
	c := b.connect(kafka.Config{MaxPending: 5000})
	text := func(s string) *column.Batch {
		batch := column.NewBatch(graph.Schema{{Name: "s", Type: graph.String()}})
		harness.OK(t, batch.AppendRow(s))
		return batch
	}
	out, err := c.Create(t.Context(), connect.WriteRequest{URI: uri, Append: true, Writers: 1, Schema: text("").Schema()})
	harness.OK(t, err)
	defer out.Close()
	harness.Refused(t, out.Write(t.Context(), 0, text("\xff")), "not valid UTF-8")
	const longest = 2000 - 128 - len(`{"s":""}`)
	harness.Refused(t, out.Write(t.Context(), 0, text(strings.Repeat("x", longest+1))), "longer than the limit")
	for range 3 {
		harness.OK(t, out.Write(t.Context(), 0, text(strings.Repeat("x", longest))))
	}
	harness.OK(t, harness.Commit(c, out, connect.PrepareRequest{Clear: true}))
	harness.Equal(t, len(b.committed("t")), 3)
	permanent(t, harness.Commit(c, out, connect.PrepareRequest{Clear: true}), "a replay would repeat")

	for i := range 5000 {
		harness.OK(t, out.Write(t.Context(), 0, text(fmt.Sprint(i*i))))
	}
	permanent(t, harness.Commit(c, out, connect.PrepareRequest{}), "MaxPending")

	harness.OK(t, b.CreateTopic("latest", 1, options{"cleanup.policy": "compact"}))
	permanent(t, harness.Write(c, connect.WriteRequest{URI: "kafka://main/latest", Append: true}, nil), "need a key")
	harness.Refused(t, harness.Write(c, connect.WriteRequest{URI: "kafka://main/absent", Append: true}, nil), `"absent"`, "UNKNOWN_TOPIC")
}

func TestWritesThatAreRefused(t *testing.T) {
	c, err := kafka.New(kafka.Config{
		Brokers: []string{"never-dialled.invalid:9092"},
		Allow:   func(topic string, write bool) bool { return topic == "t" || !write },
	})
	harness.OK(t, err)
	for says, req := range map[string]connect.WriteRequest{
		"does not allow":         {URI: "kafka://main/theirs", Append: true},
		"cannot be replaced":     {URI: uri},
		"a name of letters":      {URI: uri, Append: true, Options: options{"writer": "a:b"}},
		"or a range":             {URI: uri, Append: true, Options: options{"partitions": "3-1"}},
		"remove the option":      {URI: uri, Append: true, Options: options{"partitions": "1"}, Partitioned: true},
		"would share partitions": {URI: uri, Append: true, Options: options{"partitions": "1"}, Stream: true, Writers: 2},
	} {
		harness.Refused(t, c.CheckWrite(req), says)
	}
	harness.Refused(t, c.CheckWrite(connect.WriteRequest{URI: uri, Append: true, Options: options{"writer": "a"}, ReadBack: true}), "shares its topic")
	harness.Refused(t, c.CheckWrite(connect.WriteRequest{URI: uri, Append: true, Stream: true, Writers: 2, ReadBack: true}), "declare the output's partitions")
}
