package flink_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/flink"
	"github.com/pipeplan/pipeplan/plan"
)

const sumsDocument = `{"version": 1, "mode": "stream", "profiles": {"default": "pair", "define": {"pair": {"parallelism": 2}}}, "nodes": [
	{"id": "in", "op": "input", "uri": "memory://in", "time": {"column": "t", "delay": "0s"},
		"schema": [{"name": "k", "type": "int64"}, {"name": "v", "type": "int64"}, {"name": "t", "type": "timestamp"}]},
	{"id": "sums", "op": "aggregate", "from": ["in"], "by": ["k"], "columns": ["min(v) AS least", "sum(v) AS total"],
		"window": {"column": "t", "size": "5m", "slide": "1m"}},
	{"id": "short", "op": "select", "from": ["sums"], "columns": ["k", "least", "total"]},
	{"id": "out", "op": "output", "from": ["short"], "uri": "out.csv/"}]}`

const (
	sumsKeys   = 4
	sumsWindow = 5 // minutes
)

// sums is a build, under way, of a stream with a row for each key and minute. Its windows
// slide, so that whenever it is interrupted, some are open and some have just closed.
type sums struct {
	root    string
	in      *memory.Stream
	minutes int // that have been sent
	done    chan struct{}
	err     error // once done is closed

	mu       sync.Mutex
	failures []string // of the attempts
	written  int64    // rows that the present attempt has committed
}

func startSums(t *testing.T, config flink.Config) *sums {
	t.Helper()
	store := new(memory.Store)
	in, err := store.NewStream("in", memory.StreamConfig{Partitions: 1})
	must(t, err)
	spec, err := plan.ParseDocument([]byte(sumsDocument))
	must(t, err)
	p, err := plan.Compile(spec)
	must(t, err)

	s := &sums{root: t.TempDir(), in: in, done: make(chan struct{})}
	config.Root = s.root
	config.Sources = map[string]connect.Source{"memory": store}
	config.SnapshotEvery = 300 * time.Millisecond
	go func() {
		defer close(s.done)
		_, s.err = execute.Build(t.Context(), p, flink.New(config), execute.Options{Backoff: 100 * time.Millisecond, Events: s.record})
	}()
	t.Cleanup(func() { <-s.done })
	return s
}

func (s *sums) record(e execute.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case e.Status == execute.Retrying:
		s.failures = append(s.failures, e.Err.Error())
		s.written = 0
	case e.Progress != nil:
		s.written = e.Progress.Rows["out"]
	}
}

// sendUntil sends a minute's rows at a time, until a condition on the build's events holds.
func (s *sums) sendUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	type row struct {
		K int64     `pipeplan:"k"`
		V int64     `pipeplan:"v"`
		T time.Time `pipeplan:"t"`
	}
	eventually(t, what, func() bool {
		select {
		case <-s.done:
			t.Fatalf("before %s, the build ended with %v, after %q", what, s.err, s.failures)
		default:
		}
		for k := range int64(sumsKeys) {
			must(t, memory.Send(t.Context(), s.in, 0, row{K: k, V: int64(s.minutes), T: time.Unix(60*int64(s.minutes), 0)}))
		}
		s.minutes++
		s.mu.Lock()
		defer s.mu.Unlock()
		return holds()
	})
}

// awaitWindows returns once the present attempt has committed some, and forgets the failures so far.
func (s *sums) awaitWindows(t *testing.T) {
	t.Helper()
	s.sendUntil(t, "windows are committed", func() bool {
		if s.written > 0 {
			t.Logf("windows are committed, after the failures %q", s.failures)
			s.failures = nil
		}
		return s.written > 0
	})
}

// awaitFailure returns once an attempt has failed with some text, and is to be retried.
func (s *sums) awaitFailure(t *testing.T, text string) {
	t.Helper()
	s.sendUntil(t, fmt.Sprintf("an attempt fails with %q", text), func() bool {
		return slices.ContainsFunc(s.failures, func(failure string) bool { return strings.Contains(failure, text) })
	})
}

// finish ends the input, and checks that each window was written once, and rightly.
func (s *sums) finish(t *testing.T) {
	t.Helper()
	s.in.Close()
	<-s.done
	must(t, s.err)
	var want []string
	for start := 1 - sumsWindow; start < s.minutes; start++ {
		least, total := max(start, 0), 0
		for minute := least; minute < min(start+sumsWindow, s.minutes); minute++ {
			total += minute
		}
		for k := range sumsKeys {
			want = append(want, fmt.Sprintf("%d,%d,%d", k, least, total))
		}
	}
	got := rowsIn(s.root, "out.csv")
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got %d rows, want %d:\n%q\n%q", len(got), len(want), got, want)
	}
}

// eventually waits for a condition. Its limit only keeps a broken test from hanging.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for !holds() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
