package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// The latency test counts events by key in windows of a second of their own time.
const (
	sendEvents    = 1000
	sendsInWindow = 10
	latencyKeys   = 100
	commitEvery   = 10 * time.Millisecond
)

func eventSchema() graph.Schema {
	return graph.Schema{{Name: "auction", Type: graph.Int64()}, {Name: "ts", Type: graph.Timestamp()}}
}

func reportLatency(ctx context.Context, s settings, out io.Writer) error {
	sends := make([]*column.Batch, max(s.rows/sendEvents, 2*sendsInWindow))
	for n := range sends {
		sends[n] = column.NewBatch(eventSchema())
		for i := n * sendEvents; i < (n+1)*sendEvents; i++ {
			if err := sends[n].AppendRow(i*37%latencyKeys, time.UnixMicro(int64(i)*1e6/(sendEvents*sendsInWindow))); err != nil {
				return err
			}
		}
	}
	var times []time.Duration
	for range s.repeats {
		start := time.Now()
		if _, err := stream(ctx, s.threads, sends, 0); err != nil {
			return err
		}
		times = append(times, time.Since(start))
	}
	full := quantile(times, 0.5)
	var written, committed []time.Duration
	for range s.repeats {
		log, err := stream(ctx, s.threads, sends, 2*full/time.Duration(len(sends)))
		if err != nil {
			return err
		}
		written, committed = append(written, log.delays(log.written)...), append(committed, log.delays(log.committed)...)
	}
	fmt.Fprintf(out, "\nFrom the event that closes a window to its last row, at half of %.1f million events a second, over %d windows\n",
		float64(len(sends)*sendEvents)/full.Seconds()/1e6, len(written))
	fmt.Fprintf(out, "written to the sink: median %v, 99th percentile %v\n", quantile(written, 0.5), quantile(written, 0.99))
	fmt.Fprintf(out, "seen by its reader, with a commit every %v: median %v, 99th percentile %v\n", commitEvery, quantile(committed, 0.5), quantile(committed, 0.99))
	return nil
}

// timeline is when each send began, and when each window's last row arrived.
type timeline struct {
	sent               []time.Time
	mu                 sync.Mutex
	written, committed map[int64]time.Time // by the window's end, in seconds
	counted            int64
}

func (l *timeline) note(times map[int64]time.Time, b *column.Batch) {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	for row := range b.Len() {
		times[b.Column(1).Time(row).Unix()] = now
	}
}

func (l *timeline) delays(arrived map[int64]time.Time) (delays []time.Duration) {
	for send := sendsInWindow; send < len(l.sent); send += sendsInWindow {
		delays = append(delays, arrived[int64(send/sendsInWindow)].Sub(l.sent[send]))
	}
	return delays
}

// stream runs the job, and makes a send at each interval. Its backlog has no limit, so a send never waits for the job.
func stream(ctx context.Context, threads int, sends []*column.Batch, interval time.Duration) (*timeline, error) {
	var b graph.Builder
	events := b.Add("events", graph.Input{URI: "memory://events", Schema: eventSchema(), Time: &graph.EventTime{Column: "ts"}})
	counts := b.Add("counts", graph.Aggregate{By: []string{"auction"}, Columns: []string{"count(*) AS n"}, Window: &graph.Window{Column: "ts", Size: time.Second}}, events)
	b.Add("out", graph.Output{URI: "memory://counts"}, counts)
	g, err := b.Build()
	store := &memory.Store{}
	in, inErr := store.NewStream("events", memory.StreamConfig{Partitions: 1, Retain: sendEvents})
	results, outErr := store.NewStream("counts", memory.StreamConfig{})
	if err := errors.Join(err, inErr, outErr); err != nil {
		return nil, err
	}
	log := &timeline{written: map[int64]time.Time{}, committed: map[int64]time.Time{}}
	config := withStore(store)
	config.Sinks["memory"], config.SnapshotEvery = watchedSink{store, log}, commitEvery

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	running.Go(func() {
		if err := build(ctx, plan.Spec{Graph: g, Mode: graph.Stream, Profiles: onThreads(threads)}, local.New(config)); err != nil {
			fail(err)
		}
	})
	running.Go(func() {
		for rows, err := range results.Follow(ctx) {
			if err != nil {
				fail(err)
				return
			}
			log.note(log.committed, rows)
			for row := range rows.Len() {
				log.counted += rows.Column(3).Int64(row)
			}
		}
	})
	for n, start := 0, time.Now(); n < len(sends) && ctx.Err() == nil; n++ {
		time.Sleep(time.Until(start.Add(time.Duration(n) * interval)))
		log.sent = append(log.sent, time.Now())
		if err := in.SendBatch(ctx, 0, sends[n]); err != nil {
			fail(err)
		}
	}
	in.Close()
	running.Wait()
	if ctx.Err() == nil && log.counted != int64(len(sends)*sendEvents) {
		fail(fmt.Errorf("the windows count %d of %d events", log.counted, len(sends)*sendEvents))
	}
	return log, context.Cause(ctx)
}

// watchedSink notes when rows are written to it.
type watchedSink struct {
	connect.Sink
	log *timeline
}

func (s watchedSink) Create(ctx context.Context, req connect.WriteRequest) (connect.Output, error) {
	output, err := s.Sink.Create(ctx, req)
	return watchedOutput{output, s.log}, err
}

type watchedOutput struct {
	connect.Output
	log *timeline
}

func (o watchedOutput) Write(ctx context.Context, writer int, b *column.Batch) error {
	defer o.log.note(o.log.written, b)
	return o.Output.Write(ctx, writer, b)
}
