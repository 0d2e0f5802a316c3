package local_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// oneSplit is a source of one partition, with no position. A nil read makes its one split nil.
type oneSplit struct {
	read  func(*column.Batch) error
	given bool
}

func (s *oneSplit) Open(context.Context, connect.ReadRequest) (connect.Input, error) { return s, nil }
func (s *oneSplit) Read(context.Context, string, []byte) (connect.Reader, error)     { return s, nil }
func (*oneSplit) Position() []byte                                                   { return nil }
func (*oneSplit) Close() error                                                       { return nil }

func (*oneSplit) Partitions(context.Context) (connect.Listing, error) {
	return connect.Listing{Names: []string{"all"}}, nil
}

func (s *oneSplit) Next(context.Context) (connect.Split, error) {
	switch {
	case s.given:
		return nil, io.EOF
	case s.read == nil:
		return nil, nil
	}
	s.given = true
	return splitFunc(s.read), nil
}

type splitFunc func(*column.Batch) error

func (f splitFunc) Read(_ context.Context, b *column.Batch) error { return f(b) }

func rowAnd(end error) *oneSplit {
	return &oneSplit{read: func(b *column.Batch) error {
		if err := b.AppendRow(7); err != nil {
			return err
		}
		return end
	}}
}

func copyingMine(t *testing.T, mode graph.Mode) *plan.Plan {
	return compile(t, plan.Spec{Mode: mode}, input("in", "mine://all", "n int64"), output("out", "memory://out", "in"))
}

func TestRowsThatComeWithTheEndCount(t *testing.T) {
	for _, mode := range []graph.Mode{graph.Batch, graph.Stream} {
		r := newRig(t)
		r.Sources["mine"] = rowAnd(io.EOF)
		r.run(copyingMine(t, mode))
		r.holds("memory://out", "7")
	}
}

func TestSourcesThatWouldLoseOrRepeatRowsFail(t *testing.T) {
	r := newRig(t)
	r.Sources["mine"] = rowAnd(fmt.Errorf("the connection was lost: %w", io.EOF))
	_ = r.fails(copyingMine(t, graph.Batch), "connection was lost")
	r.Sources["mine"] = &oneSplit{}
	_ = r.fails(copyingMine(t, graph.Batch), "no split and no error")
	r.Sources["mine"] = rowAnd(io.EOF)
	_ = r.remembering().fails(copyingMine(t, graph.Stream), "no position")
}

func TestSplitThatNeverEndsIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := newRig(t)
	r.Sources["mine"] = &oneSplit{read: func(*column.Batch) error {
		cancel()
		return nil
	}}
	_, err := execute.Build(ctx, copyingMine(t, graph.Batch), local.New(r.Config), execute.Options{})
	equal(t, "cancelled", errors.Is(err, context.Canceled), true)
}

func TestStateRemembersBuildsWhenThereIsNoRoot(t *testing.T) {
	r, out := newRig(t).remembering(), &drain{}
	r.Root, r.Sources["ticks"], r.Sinks["drain"] = "", ticker{partitions: 1, rows: 3, keys: 1}, out
	p := compile(t, plan.Spec{}, input("in", "ticks://all", tickColumns), output("out", "drain://out", "in"))
	for range 2 {
		_, err := execute.Build(t.Context(), p, local.New(r.Config), execute.Options{Build: "monday"})
		must(t, err)
	}
	equal(t, "rows written", out.rows.Load(), 3)
}

func TestABuildReplaysOnce(t *testing.T) {
	r, out := newRig(t).remembering(), &drain{}
	r.Sources["ticks"], r.Sinks["drain"], r.SnapshotEvery = ticker{partitions: 1, rows: 3, keys: 1}, out, time.Hour
	p := compile(t, streaming(1), input("in", "ticks://all", tickColumns), output("out", "drain://out", "in"))
	for i, build := range []string{"first", "first", "second"} {
		_, err := local.New(r.Config).Run(t.Context(), execute.Request{Job: p.Jobs[0], Build: build, Resume: execute.Replay})
		must(t, err)
		equal(t, "rows written", out.rows.Load(), []int64{3, 3, 6}[i])
	}
}
