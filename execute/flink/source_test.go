package flink_test

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/flink"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/jobtest"
	"github.com/pipeplan/pipeplan/plan"
)

// ticker is a source of one partition, whose split i has some rows at minute i.
type ticker struct {
	splits, rows int
	// wait, unless nil, keeps the partition quiet while it returns true.
	wait func(next int) bool

	next         int
	ended        bool
	openedAt     []byte
	acknowledged string
}

func (s *ticker) Open(context.Context, connect.ReadRequest) (connect.Input, error) { return s, nil }
func (s *ticker) Position() []byte                                                 { return []byte(strconv.Itoa(s.next)) }
func (s *ticker) Acknowledge(position []byte)                                      { s.acknowledged = string(position) }
func (*ticker) Close() error                                                       { return nil }

func (*ticker) Partitions(context.Context) (connect.Listing, error) {
	return connect.Listing{Names: []string{"only"}}, nil
}

func (s *ticker) Read(_ context.Context, _ string, position []byte) (connect.Reader, error) {
	s.openedAt = position
	return s, nil
}

func (s *ticker) Next(context.Context) (connect.Split, error) {
	switch {
	case s.wait != nil && s.wait(s.next):
		return nil, nil
	case s.next == s.splits:
		s.ended = true
		return nil, io.EOF
	}
	s.next++
	return minute{at: time.Unix(int64(60*s.next), 0), rows: s.rows}, nil
}

type minute struct {
	at   time.Time
	rows int
}

func (m minute) Read(_ context.Context, b *column.Batch) error {
	for range m.rows {
		if err := b.AppendRow(m.at); err != nil {
			return err
		}
	}
	return io.EOF
}

// counting returns a job that counts the rows of the sources a and b by the hour.
func counting(t *testing.T, labels string) plan.Job {
	const input = `"op": "input", "schema": [{"name": "t", "type": "timestamp"}], "time": {"column": "t", "delay": "0s"}`
	return jobtest.First(t, `{"version": 1, "mode": "stream", "markings": {"labels": {`+labels+`}}, "nodes": [
		{"id": "a", "uri": "a://rows", `+input+`}, {"id": "b", "uri": "b://rows", `+input+`},
		{"id": "both", "op": "union", "from": ["a", "b"]},
		{"id": "hours", "op": "aggregate", "from": ["both"], "columns": ["count(*) AS n"], "window": {"column": "t", "size": "1h"}},
		{"id": "out", "op": "output", "from": ["hours"], "uri": "out.csv/"}]}`)
}

func runOver(ctx context.Context, t *testing.T, root string, job plan.Job, a, b *ticker) error {
	config := flink.Config{Endpoint: endpoint(t), Root: root, Sources: map[string]connect.Source{"a": a, "b": b}}
	_, err := flink.New(config).Run(ctx, execute.Request{Job: job})
	return err
}

func TestQuietPartitionIsSavedAndFinishedOneAcknowledged(t *testing.T) {
	root := t.TempDir()
	finished, quiet := &ticker{splits: 2, rows: 1}, &ticker{next: 7}
	for range 2 {
		ctx, stop := context.WithCancel(t.Context())
		quiet.wait = func(int) bool {
			if finished.ended {
				stop()
			}
			return true
		}
		if err := runOver(ctx, t, root, counting(t, ""), finished, quiet); err != nil && !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		stop()
	}
	if string(quiet.openedAt) != "7" || finished.acknowledged != "2" {
		t.Errorf("the quiet partition resumed at %q, want 7; the finished one was acknowledged at %q, want 2", quiet.openedAt, finished.acknowledged)
	}
}

func TestFastSourceWaitsForASlowOne(t *testing.T) {
	const lead = 33 // batches
	fast := &ticker{splits: 2 * lead, rows: enginehost.BatchRows}
	asked, furthest := 0, 0
	slow := &ticker{splits: 1, rows: 1, wait: func(next int) bool {
		if fast.next >= lead {
			asked++
		}
		furthest = fast.next
		return next > 0 && asked < 20
	}}
	if err := runOver(t.Context(), t, t.TempDir(), counting(t, ""), fast, slow); err != nil {
		t.Fatal(err)
	}
	if furthest > lead+2 || fast.next != fast.splits {
		t.Errorf("the fast source gave %d batches while the slow one stood still, and %d in all", furthest, fast.next)
	}
}

// The job's label stays the same, since b still has the marking.
func TestStateDoesNotResumeIntoALooserFlow(t *testing.T) {
	root, marked := t.TempDir(), `"b": {"markings": ["pii"]}`
	run := func(labels string) error {
		return runOver(t.Context(), t, root, counting(t, labels), &ticker{splits: 1, rows: 1}, &ticker{splits: 1, rows: 1})
	}
	if err := run(`"a": {"markings": ["pii"]}, ` + marked); err != nil {
		t.Fatal(err)
	}
	if err := run(marked); !execute.IsPermanent(err) || !strings.Contains(err.Error(), `what "hours" holds from "a://rows" is marked`) {
		t.Errorf("got %v, want a refusal", err)
	}
}
