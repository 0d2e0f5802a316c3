package local_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// Streams are tested on a false clock, where sleeping takes no time and ends only once all else is blocked.

type event struct {
	At time.Time `pipeplan:"at"`
	K  string    `pipeplan:"k"`
	V  int64     `pipeplan:"v"`
}

const eventColumns = "at timestamp, k string, v int64"

func at(second int64, k string, v int64) event { return event{time.Unix(second, 0), k, v} }

func timed(id, uri string, clock graph.EventTime) graph.Node {
	clock.Column = "at"
	return node(id, graph.Input{URI: uri, Schema: schema(eventColumns), Time: &clock})
}

// events is the input of the stream with its name, with no delay.
func events(id string) graph.Node { return timed(id, "memory://"+id, graph.EventTime{}) }

func windowed(id, from string, w graph.Window, columns ...string) graph.Node {
	return node(id, graph.Aggregate{By: []string{"k"}, Columns: columns, Window: &w}, from)
}

// sums adds up v by k, in windows of 10 s.
func sums(id, from string) graph.Node {
	return windowed(id, from, graph.Window{Column: "at", Size: 10 * time.Second}, "sum(v) AS v")
}

func streaming(n int) plan.Spec { return plan.Spec{Mode: graph.Stream, Profiles: shards(n)} }

// live runs a test on the false clock, with a runner that takes a snapshot each second.
func live(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).remembering()
		r.SnapshotEvery = time.Second
		test(t, r)
	})
}

// settle returns once the running jobs have read all that there is, and committed it.
func settle() {
	time.Sleep(3 * time.Second)
	synctest.Wait()
}

type feed struct {
	*memory.Stream
	t testing.TB
}

func (r *rig) feed(name string, partitions int) feed {
	s, err := r.store.NewStream(name, memory.StreamConfig{Partitions: partitions})
	must(r.t, err)
	return feed{s, r.t}
}

func (f feed) send(partition int, rows ...event) {
	must(f.t, memory.Send(f.t.Context(), f.Stream, partition, rows...))
}

// running is a build that goes on beside the test.
type running struct {
	t      testing.TB
	cancel func()
	done   chan struct{}
	status chan execute.Progress // holds the latest
	report *execute.Report
	err    error
}

// start begins a build, and lets it settle.
func (r *rig) start(p *plan.Plan) *running {
	ctx, cancel := context.WithCancel(r.t.Context())
	b, own := &running{t: r.t, cancel: cancel, done: make(chan struct{}), status: make(chan execute.Progress, 1)}, *r
	own.Events = func(e execute.Event) {
		if e.Progress != nil {
			select {
			case <-b.status:
			default:
			}
			b.status <- *e.Progress
		}
	}
	go func() {
		defer close(b.done)
		b.report, b.err = own.try(ctx, p)
	}()
	r.t.Cleanup(func() { <-b.done })
	settle()
	return b
}

// stop cancels the build, which must still be running, and returns the report of its last job.
func (b *running) stop() execute.JobReport {
	b.t.Helper()
	b.cancel()
	<-b.done
	job := b.report.Jobs[len(b.report.Jobs)-1]
	if _, failed := errors.AsType[*execute.JobError](b.err); failed || job.Status != execute.Cancelled {
		b.t.Fatalf("the job is %s, and not cancelled: %v", job.Status, b.err)
	}
	return job
}

// end waits for the build to succeed, and returns the report of its last job.
func (b *running) end() execute.JobReport {
	b.t.Helper()
	<-b.done
	must(b.t, b.err)
	return b.report.Jobs[len(b.report.Jobs)-1]
}

// resuming returns a rig whose builds resume the job "default" in some way.
func (r *rig) resuming(how execute.Resume) *rig {
	other := *r
	other.Resume = map[string]execute.Resume{"default": how}
	return &other
}
