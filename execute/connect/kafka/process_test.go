package kafka_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/internal/testseed"
)

const (
	childVariable = "PIPEPLAN_KAFKA_TEST_BROKERS"
	childID       = "the-child"
)

func TestMain(m *testing.M) {
	var err error
	switch brokers, partitions := os.Getenv(childVariable), os.Getenv(serveVariable); {
	case brokers != "":
		err = runChild(brokers, os.Args[1], os.Args[2], os.Args[3])
	case partitions != "":
		err = serve(partitions)
	default:
		testseed.Main(m)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runChild runs a pipeline until its standard input is closed.
func runChild(brokers, root, state, document string) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	c, err := kafka.New(kafka.Config{Brokers: strings.Split(brokers, ","), Client: []kgo.Opt{
		kgo.ClientID(childID), kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }),
	}})
	if err == nil {
		_, err = build(ctx, document, runner(c, local.Config{Root: root, State: state}), execute.Options{Restarts: 1000, Backoff: time.Microsecond})
	}
	return err
}

// child is a process that runs a pipeline.
type child struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.Closer
	stderr bytes.Buffer
	exited chan struct{}
}

func (b *broker) start(state, document string) *child {
	self, err := os.Executable()
	harness.OK(b.t, err)
	c := &child{t: b.t, cmd: exec.Command(self, b.root, state, document), exited: make(chan struct{})}
	c.cmd.Env, c.cmd.Stderr = append(os.Environ(), childVariable+"="+strings.Join(b.ListenAddrs(), ",")), &c.stderr
	c.cmd.Env = append(c.cmd.Env, "GORACE=atexit_sleep_ms=0") // The race detector would wait a second at each exit.
	c.stdin, err = c.cmd.StdinPipe()
	harness.OK(b.t, err)
	harness.OK(b.t, c.cmd.Start())
	go func() {
		_ = c.cmd.Wait()
		close(c.exited)
	}()
	b.t.Cleanup(func() {
		if c.kill(); b.t.Failed() && c.stderr.Len() > 0 {
			b.t.Log(&c.stderr)
		}
	})
	return c
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill()
	<-c.exited
}

// wait fails the test if the child does not end, so that its errors are shown.
func (c *child) wait() {
	c.t.Helper()
	select {
	case <-c.exited:
	case <-time.After(time.Minute):
		c.t.Fatal("the child did not end")
	}
}

func (c *child) stop() {
	c.t.Helper()
	c.stdin.Close()
	c.wait()
	if !c.cmd.ProcessState.Success() {
		c.t.Fatalf("the child failed: %s", &c.stderr)
	}
}

// clicks feeds the topic "clicks", whose four partitions each get every page, and knows the right answers.
type clicks struct {
	*broker
	rounds int
	copies []string
	totals map[[2]int][2]int // clicks and their sum, by minute and page
}

const clicksInput = `{"id": "clicks", "op": "input", "uri": "kafka://main/clicks", "time": {"column": "at", "delay": "0s"},
	"schema": [{"name": "at", "type": "timestamp"}, {"name": "page", "type": "int64"}, {"name": "n", "type": "int64"}]}`

const perMinute = `"by": ["page"], "columns": ["count(*) AS clicks", "avg(n) AS mean"]`

func stamp(seconds int) string { return time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339) }

// round sends a click to each partition, 25 seconds after the last.
func (c *clicks) round() {
	if c.totals == nil {
		c.totals = map[[2]int][2]int{}
	}
	var records []*kgo.Record
	for p := range 4 {
		n := len(c.copies)
		value, key := fmt.Sprintf(`{"at":"%s","page":%d,"n":%d}`, stamp(25*c.rounds), n%3, n), [2]int{25 * c.rounds / 60, n % 3}
		c.copies, c.totals[key] = append(c.copies, value), [2]int{c.totals[key][0] + 1, c.totals[key][1] + n}
		records = append(records, &kgo.Record{Topic: "clicks", Partition: int32(p), Value: []byte(value)})
	}
	c.rounds++
	c.produce(records...)
}

// windows returns the rows of those that end by a minute, sorted.
func (c *clicks) windows(until int) (want []string) {
	for key, total := range c.totals {
		if mean := fmt.Sprint(float64(total[1]) / float64(total[0])); key[0] < until {
			if !strings.Contains(mean, ".") {
				mean += ".0"
			}
			want = append(want, fmt.Sprintf(`{"window_start":"%s","window_end":"%s","page":%d,"clicks":%d,"mean":%s}`,
				stamp(60*key[0]), stamp(60*key[0]+60), key[1], total[0], mean))
		}
	}
	slices.Sort(want)
	return want
}

// minute returns that of the last round.
func (c *clicks) minute() int { return 25 * (c.rounds - 1) / 60 }

const rollUp = `{"version": 1, "mode": "stream", "nodes": [` + clicksInput + `,
	{"id": "minutes", "op": "aggregate", "from": ["clicks"], "window": {"column": "at", "size": "1m"}, ` + perMinute + `},
	{"id": "totals", "op": "output", "from": ["minutes"], "uri": "kafka://main/totals"},
	{"id": "copy", "op": "output", "from": ["clicks"], "uri": "kafka://main/copy"}],
	"sources": {"clicks": {"partitions": 4}, "totals": {"partitions": 4, "key": ["page"], "partitioner": "murmur2"}}}`

// lossy cuts the child's connections at random: before the broker gets a request, or after it has acted on one.
type lossy struct {
	mu                sync.Mutex
	random            *rand.Rand
	requests, answers int // lost
}

func (l *lossy) loses(count *int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	lost := l.random.IntN(60) == 0
	if lost {
		*count++
	}
	return lost
}

type lossyListener struct {
	net.Listener
	*lossy
}

func (l lossyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &lossyConn{Conn: conn, lossy: l.lossy}, err
}

type lossyConn struct {
	net.Conn
	*lossy
	childs atomic.Bool
}

func (c *lossyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if bytes.Contains(p[:n], []byte(childID)) {
		if c.childs.Store(true); c.loses(&c.requests) {
			c.Close()
			return 0, net.ErrClosed
		}
	}
	return n, err
}

func (c *lossyConn) Write(p []byte) (int, error) {
	if c.childs.Load() && c.loses(&c.answers) {
		c.Close()
	}
	return c.Conn.Write(p)
}

func TestExactlyOnceThroughKillsAndLostRequests(t *testing.T) {
	losses := &lossy{random: rand.New(rand.NewPCG(1, 1))}
	b := newBroker(t, kfake.SeedTopics(4, "clicks", "totals", "copy"), kfake.ListenFn(func(network, address string) (net.Listener, error) {
		l, err := net.Listen(network, address)
		return lossyListener{l, losses}, err
	}))
	// The child dies at about its n'th request of a transaction, so that most kills fall within a commit.
	var fuse atomic.Int64
	burnt := make(chan struct{}, 1)
	b.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		switch kmsg.Key(req.Key()) {
		case kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.AddPartitionsToTxn, kmsg.EndTxn:
			if fuse.Add(-1) == 0 {
				burnt <- struct{}{}
			}
		}
		return nil, nil, false
	})
	c, state, random := &clicks{broker: b}, t.TempDir(), rand.New(rand.NewPCG(2, 2))
	for range 20 {
		fuse.Store(1 + random.Int64N(24))
		job := b.start(state, rollUp)
		for alive := true; alive; {
			select {
			case <-burnt:
				job.kill()
				alive = false
			case <-job.exited:
				t.Fatalf("the child ended by itself: %s", &job.stderr)
			case <-time.After(20 * time.Millisecond):
				c.round()
			}
		}
	}
	early := len(b.committed("copy"))
	job, want := b.start(state, rollUp), c.windows(c.minute())
	b.await("copy", len(c.copies))
	b.await("totals", len(want))
	job.kill()

	harness.Equal(t, b.values("totals"), want)
	harness.Equal(t, b.values("copy"), slices.Sorted(slices.Values(c.copies)))
	java := kgo.StickyKeyPartitioner(nil).ForTopic("totals")
	for _, r := range b.committed("totals") {
		if int(r.Partition) != java.Partition(r, 4) || !bytes.Contains(r.Value, []byte(`"page":`+string(r.Key)+",")) {
			t.Fatalf("the record %s has the key %q, in partition %d", r.Value, r.Key, r.Partition)
		}
	}
	losses.mu.Lock()
	defer losses.mu.Unlock()
	t.Logf("%d rows, %d before the last start; %d windows; %d requests and %d answers lost", len(c.copies), early, len(want), losses.requests, losses.answers)
	if early == 0 || losses.requests == 0 || losses.answers == 0 {
		t.Error("the faults did not happen")
	}
}

func TestSecondCopyFencesTheFirst(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(4, "clicks", "totals", "copy"))
	c, state, copied := &clicks{broker: b}, t.TempDir(), t.TempDir()
	for range 6 {
		c.round()
	}
	first := b.start(state, rollUp)
	b.await("copy", len(c.copies))
	b.await("totals", len(c.windows(c.minute())))

	// As after a failover from a machine that only seemed dead, the second goes on from a copy of the first's state.
	harness.OK(t, os.CopyFS(copied, os.DirFS(state)))
	taken := make(chan string, 100)
	observe(b, kmsg.InitProducerID, func(req *kmsg.InitProducerIDRequest) {
		if req.ProducerID < 0 { // The first asks with its own, after each commit.
			taken <- *req.TransactionalID
		}
	})
	second := b.start(copied, rollUp)
	for outputs := map[string]bool{}; len(outputs) < 2; { // Until then the first could commit all that follows, and never be fenced.
		select {
		case id := <-taken:
			outputs[id] = true
		case <-second.exited:
			t.Fatalf("the second copy ended with %q", &second.stderr)
		}
	}
	for range 6 {
		c.round()
	}
	first.wait()
	if !strings.Contains(first.stderr.String(), "has been fenced") {
		t.Fatalf("the first copy ended with %q", &first.stderr)
	}
	c.round()
	b.await("copy", len(c.copies))
	second.stop()
	harness.Equal(t, b.values("copy"), slices.Sorted(slices.Values(c.copies)))
	harness.Equal(t, b.values("totals"), c.windows(c.minute()))
}

func TestDuplicatesWritePartialWindowsThatAThirdMerges(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(4, "clicks", "partials", "merged", "totals", "copy"))
	c := &clicks{broker: b}
	for range 30 {
		c.round()
	}
	var jobs []*child
	for half := range 2 {
		jobs = append(jobs, b.start(t.TempDir(), fmt.Sprintf(`{"version": 1, "mode": "stream", "nodes": [%s,
			{"id": "half", "op": "aggregate", "from": ["clicks"], "phase": "partial", "window": {"column": "at", "size": "1m"}, %s},
			{"id": "partials", "op": "output", "from": ["half"], "uri": "kafka://main/partials", "options": {"writer": "half-%d", "partitions": "%d-%d"}}],
			"profiles": {"default": "xsmall"}, "sources": {"clicks": {"partitions": 4, "take": {"shard": %[3]d, "of": 2}}}}`, clicksInput, perMinute, half, 2*half, 2*half+1)))
	}
	jobs = append(jobs, b.start(t.TempDir(), rollUp), b.start(t.TempDir(), `{"version": 1, "mode": "stream", "nodes": [
		{"id": "partials", "op": "input", "uri": "kafka://main/partials", "time": {"column": "window_start", "delay": "0s"}, "schema": [
			{"name": "window_start", "type": "timestamp"}, {"name": "window_end", "type": "timestamp"}, {"name": "page", "type": "int64"},
			{"name": "clicks", "type": "string"}, {"name": "mean", "type": "string"}]},
		{"id": "whole", "op": "aggregate", "from": ["partials"], "phase": "merge", "window": {"column": "at", "size": "1m"}, `+perMinute+`},
		{"id": "merged", "op": "output", "from": ["whole"], "uri": "kafka://main/merged"}]}`))

	// A window is merged once both halves have written a later one.
	want, alone := c.windows(c.minute()-1), c.windows(c.minute())
	b.await("merged", len(want))
	b.await("totals", len(alone))
	for _, job := range jobs {
		job.stop()
	}
	harness.Equal(t, b.values("totals"), alone)
	harness.Equal(t, b.values("merged"), want)
}
