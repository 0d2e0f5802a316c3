package local_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

func TestCancellingTakesASnapshotAndClosesNoWindow(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		r.SnapshotEvery = time.Hour
		p := summing(t, streaming(2), "v")
		midway(r, p)
		r.holds("memory://out", "00:00,00:10,a,1")
		equal(t, "rows read after the restart", r.run(p).Rows["in"], 2)
		r.holds("memory://out", "00:00,00:10,a,1", "00:10,00:20,a,6", "00:20,00:30,a,8")
	})
}

func TestRestartWithOtherShardsAndStrategies(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		r.Steps = map[string]local.Step{"tally": tallyStep()}
		in, other := r.feed("in", 3), r.feed("other", 1)
		var p *plan.Plan
		for i, strategy := range []partition.Strategy{partition.Rollup, partition.Gather, partition.Shuffle, partition.Rollup} {
			spec := streaming([]int{2, 1, 5, 3}[i])
			spec.Strategies = map[string]partition.Strategy{"s": strategy, "visits": strategy}
			p = compile(t, spec, events("in"), events("other"), sums("s", "in"), output("sums", "memory://sums", "s"),
				windowed("visits", "in", graph.Window{Column: "at", Gap: 2 * time.Second}, "sum(v) AS v"), output("sessions", "memory://sessions", "visits"),
				tallyNode("tally", "in", graph.Keyed), output("tallies", "memory://tallies", "tally"),
				project("right", "other", "k", "at AS seen"),
				node("near", graph.Join{On: [][2]string{{"k", "k"}}, Within: &graph.Within{Left: "at", Right: "seen", Span: time.Minute}}, "in", "right"),
				project("pair", "near", "k", "v"), output("pairs", "memory://pairs", "pair"))
			for k := range 8 {
				in.send((i+k)%3, at(int64(i), fmt.Sprint(k), 1<<i))
			}
			r.start(p).stop()
		}
		var windows, sessions, tallies, pairs []string
		for k := range 8 {
			other.send(0, at(5, fmt.Sprint(k), 0))
			windows, sessions = append(windows, fmt.Sprintf("00:00,00:10,%d,15", k)), append(sessions, fmt.Sprintf("00:00,00:05,%d,15", k))
			tallies = append(tallies, fmt.Sprintf("%d,15", k))
			for i := range 4 {
				pairs = append(pairs, fmt.Sprintf("%d,%d", k, 1<<i))
			}
		}
		in.Close()
		other.Close()
		for range 2 { // A job that has ended gives nothing again.
			r.run(p)
			r.holds("memory://sums", windows...)
			r.holds("memory://sessions", sessions...)
			r.holds("memory://tallies", tallies...)
			r.holds("memory://pairs", pairs...)
		}
	})
}

func TestRestartOnAnOpaqueKey(t *testing.T) {
	for _, after := range []int{1, 2} {
		live(t, func(t *testing.T, r *rig) {
			keyed := func(n int) *plan.Plan {
				spec := streaming(n)
				spec.Sources = map[string]partition.Source{"in": {Partitions: 2, Key: []string{"k"}, Partitioner: "ours"}}
				return summing(t, spec, "v")
			}
			in := r.feed("in", 2)
			in.send(0, at(1, "a", 1))
			in.send(1, at(1, "b", 2))
			r.start(keyed(2)).stop()
			in.send(1, at(2, "b", 4))
			in.Close()
			r.run(keyed(after))
			r.holds("memory://out", "00:00,00:10,a,1", "00:00,00:10,b,6")
		})
	}
}

func TestUnreadableSnapshotIsNeverStartedOver(t *testing.T) {
	newer, err := disk.Format{Kind: "snapshot", Version: 999}.Encode(struct{}{})
	must(t, err)
	for _, c := range []struct {
		says  string
		spoil func([]byte) []byte
	}{
		{"is damaged", func(b []byte) []byte { return bytes.Replace(b, []byte(`"newest":12`), []byte(`"newest":13`), 1) }},
		{"is damaged", func(b []byte) []byte { return b[:len(b)/2] }},
		{"is damaged", func(b []byte) []byte { return b[:bytes.IndexByte(b, '\n')+1] }},
		{"is damaged", func(b []byte) []byte { b[len(b)-13]++; return b }}, // among the rows
		{"is damaged", func([]byte) []byte { return nil }},
		{"newer version", func([]byte) []byte { return newer }},
	} {
		live(t, func(t *testing.T, r *rig) {
			p := summing(t, streaming(2), "v")
			midway(r, p)
			files, err := filepath.Glob(filepath.Join(r.State, "*", "default_*.snapshot"))
			must(t, err)
			whole, err := os.ReadFile(files[0])
			must(t, errors.Join(err, os.WriteFile(files[0], c.spoil(whole), 0o600)))
			_ = r.fails(p, c.says, filepath.Base(files[0]), "replay the job")
			_ = r.resuming(execute.Reset).fails(p, c.says)
			r.holds("memory://out", "00:00,00:10,a,1")
			r.resuming(execute.Replay).run(p)
			r.holds("memory://out", "00:00,00:10,a,1", "00:10,00:20,a,6", "00:20,00:30,a,8")
		})
	}
}

// flaky is a sink whose Commit fails, before it does anything, as often as faults says.
type flaky struct {
	connect.Sink
	faults atomic.Int64
}

func (f *flaky) Commit(ctx context.Context, token connect.Token) error {
	if f.faults.Add(-1) >= 0 {
		return errors.New("the line is down")
	}
	return f.Sink.Commit(ctx, token)
}

func TestFailedStreamRestartsFromItsSnapshot(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		slow, fast, sink := r.feed("slow", 1), r.feed("fast", 1), &flaky{Sink: r.store}
		r.Sinks["memory"], r.Restarts = sink, 5
		// A reset is for the first attempt: the restart must not take the source that has ended since for one to reopen.
		b := r.resuming(execute.Reset).start(compile(t, streaming(2), events("slow"), events("fast"), node("both", graph.Union{}, "slow", "fast"),
			sums("s", "both"), output("out", "memory://out", "s")))
		slow.send(0, at(1, "a", 1))
		slow.Close()
		settle()
		sink.faults.Store(2)
		fast.send(0, at(2, "a", 2), at(12, "a", 4))
		settle()
		fast.send(0, at(13, "a", 8))
		fast.Close()
		equal(t, "attempts", b.end().Attempts, 3)
		r.holds("memory://out", "00:00,00:10,a,3", "00:10,00:20,a,12")
	})
}

func TestStreamWithNoStateIsNotRestarted(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		r.feed("in", 1)
		sink := &flaky{Sink: r.store}
		sink.faults.Store(1)
		r.Sinks["memory"], r.Restarts, r.State = sink, 5, ""
		b := r.start(summing(t, streaming(1), "v"))
		<-b.done
		says(t, b.err, "the line is down")
		equal(t, "attempts", b.report.Jobs[0].Attempts, 1)
	})
}

func TestSecondCopyOfAStreamIsRefused(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		r.feed("in", 1)
		p := summing(t, streaming(1), "v")
		b := r.start(p)
		_ = r.fails(p, "running already")
		b.stop()
	})
}

// receipts is a drain that knows how many of its rows were prepared.
type receipts struct {
	drain
	prepared atomic.Int64
}

func (s *receipts) Create(context.Context, connect.WriteRequest) (connect.Output, error) {
	return s, nil
}

func (s *receipts) Prepare(context.Context, connect.PrepareRequest) (connect.Token, error) {
	s.prepared.Store(s.rows.Load())
	return nil, nil
}

func TestNothingIsReadAfterTheLastSnapshot(t *testing.T) {
	for range 5 {
		r, sink := newRig(t), &receipts{}
		ctx, cancel := context.WithCancel(t.Context())
		r.Sinks["drain"], r.Sources["ticks"] = sink, ticker{partitions: 2, rows: 1 << 40, keys: 1, limit: func(int) int64 {
			cancel()
			return 1 << 40
		}}
		report, _ := r.try(ctx, compile(t, streaming(2), input("in", "ticks://all", tickColumns), output("out", "drain://out", "in")))
		equal(t, "status", report.Jobs[0].Status, execute.Cancelled)
		equal(t, "rows read", report.Jobs[0].Rows["in"], sink.prepared.Load())
	}
}
