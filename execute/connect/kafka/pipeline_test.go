package kafka_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/local"
)

// copying returns a pipeline from the topic "t" to "u", whose input has more fields.
func copying(mode, more string) string {
	return fmt.Sprintf(`{"version": 1, "mode": %q, "nodes": [
		{"id": "in", "op": "input", "uri": "kafka://main/t", "schema": [{"name": "n", "type": "int64"}] %s},
		{"id": "out", "op": "output", "from": ["in"], "uri": "kafka://main/u", "write": "append"}]}`, mode, more)
}

func TestMalformedRecordFailsTheJobOrIsSetAside(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(2, "t", "u"))
	b.produce(append(numbers(1, 1, 2), &kgo.Record{Topic: "t", Partition: 1, Value: []byte(`{"n": `)})...)
	var aside []string
	r := runner(b.connect(kafka.Config{}), local.Config{SetAside: func(_ context.Context, bad local.BadRow) error {
		aside = append(aside, bad.Fault.Row)
		return nil
	}})
	_, err := build(t.Context(), copying("batch", ""), r, execute.Options{})
	harness.Refused(t, err, `topic "t", partition 1, offset 2: not a valid JSON object`)
	harness.Equal(t, b.values("u"), nil)

	for range 2 { // One build appends once.
		_, err = build(t.Context(), copying("batch", `, "max_bad_rows": 1`), r, execute.Options{Build: "one"})
		harness.OK(t, err)
	}
	harness.Equal(t, b.values("u"), []string{`{"n":1}`, `{"n":2}`})
	harness.Equal(t, aside, []string{`{"n": `})
}

func TestPartitionAddedWhileTheJobIsDown(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t", "u"))
	b.produce(numbers(0, 1)...)
	r, document := runner(b.connect(kafka.Config{}), local.Config{State: t.TempDir()}), copying("stream", `, "options": {"start": "latest"}`)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := build(ctx, document, r, execute.Options{Events: func(e execute.Event) {
		if e.Progress != nil {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}

	b.grow("t", 1)
	b.produce(append(numbers(0, 2), numbers(1, 3)...)...)
	ctx, cancel = context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := build(ctx, document, r, execute.Options{})
		done <- err
	}()
	b.await("u", 2)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	harness.Equal(t, b.values("u"), []string{`{"n":2}`, `{"n":3}`})
}

func TestBatchCommitIsFinishedByTheNextRun(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(4, "u"))
	root := t.TempDir()
	harness.OK(t, os.WriteFile(filepath.Join(root, "in.csv"), []byte("k\nk2\n"), 0o600))
	for partitioner, want := range map[string]int32{"murmur2": 1, "crc32": 3, "fnv1a": 0} {
		document := fmt.Sprintf(`{"version": 1, "nodes": [
			{"id": "in", "op": "input", "uri": "in.csv", "schema": [{"name": "k", "type": "string"}]},
			{"id": "named", "op": "select", "from": ["in"], "columns": ["k", "'%s' AS partitioner"]},
			{"id": "out", "op": "output", "from": ["named"], "uri": "kafka://main/u", "write": "append"}],
			"sources": {"out": {"partitions": 4, "key": ["k"], "partitioner": %[1]q}}}`, partitioner)
		b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}})
		_, err := build(t.Context(), document, runner(b.connect(kafka.Config{}), local.Config{Root: root}), execute.Options{Build: partitioner})
		harness.Refused(t, err, "the commit is decided")
		_, err = build(t.Context(), document, runner(b.connect(kafka.Config{}), local.Config{Root: root}), execute.Options{Build: partitioner})
		harness.OK(t, err)
		var got []int32
		for _, r := range b.committed("u") {
			if strings.Contains(string(r.Value), partitioner) {
				got = append(got, r.Partition)
			}
		}
		harness.Equal(t, got, []int32{want})
	}
}

func TestNoSecretInAPlanReportOrError(t *testing.T) {
	const user, password = "user-7f3a", "password-91bc"
	b := newBroker(t, kfake.SeedTopics(1, "t", "u"), kfake.EnableSASL(), kfake.Superuser("PLAIN", user, password))
	login := func(password string) kgo.Opt { return kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism()) }
	b.client = b.dial(login(password))
	b.produce(numbers(0, 1)...)
	p, err := compile(copying("batch", ""))
	harness.OK(t, err)
	leaky := kgo.Dialer(func(_ context.Context, _, address string) (net.Conn, error) {
		return nil, fmt.Errorf("no route for %s:%s@%s", user, password, address)
	})
	for name, option := range map[string]kgo.Opt{"right": login(password), "wrong": login(password + "!"), "leaky": leaky} {
		c := b.connect(kafka.Config{Client: []kgo.Opt{option, kgo.RequestRetries(0)}, Timeout: 5 * time.Second})
		report, err := execute.Build(t.Context(), p, runner(c, local.Config{}), execute.Options{})
		if (err == nil) != (name == "right") {
			t.Errorf("%s: the error is %v", name, err)
		}
		shown, _ := json.Marshal([]any{p, p.Explain(), report, report.String(), fmt.Sprintf("%+v", err)})
		for _, secret := range []string{user, password, "127.0.0.1"} {
			if strings.Contains(string(shown), secret) {
				t.Errorf("%s: %q is in %s", name, secret, shown)
			}
		}
	}
}

func TestATopicIsAnIncrementalInput(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t", "u"))
	root := t.TempDir()
	executor := runner(b.connect(kafka.Config{}), local.Config{Root: root})
	appending := copying("batch", `, "incremental": true`)
	const summing = `{"version": 1, "nodes": [
		{"id": "in", "op": "input", "uri": "kafka://main/t", "schema": [{"name": "n", "type": "int64"}], "incremental": true},
		{"id": "sum", "op": "aggregate", "from": ["in"], "columns": ["sum(n) AS n"]},
		{"id": "out", "op": "output", "from": ["sum"], "uri": "sum.csv"}]}`
	night := func(read int64, sum string) {
		t.Helper()
		report, err := build(t.Context(), summing, executor, execute.Options{})
		harness.OK(t, err)
		got, err := os.ReadFile(filepath.Join(root, "sum.csv"))
		harness.OK(t, err)
		harness.Equal(t, []any{report.Jobs[0].Rows["in"], string(got)}, []any{read, "n\n" + sum + "\n"})
		_, err = build(t.Context(), appending, executor, execute.Options{})
		harness.OK(t, err)
	}
	b.produce(numbers(0, 1, 2)...)
	night(2, "3")
	b.produce(numbers(0, 4)...)
	night(1, "7")
	night(0, "7")
	harness.OK(t, b.DeleteRecords("t", 0, 1))
	night(2, "6")
	b.grow("t", 1)
	b.produce(numbers(1, 8)...)
	night(1, "14")
	harness.Equal(t, b.values("u"), []string{`{"n":1}`, `{"n":2}`, `{"n":4}`, `{"n":8}`})

	b.produce(numbers(0, 16, 32)...)
	harness.OK(t, b.DeleteRecords("t", 0, 4))
	_, err := build(t.Context(), appending, executor, execute.Options{})
	permanent(t, err, "expired before they were read")
}
