package local_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
)

func TestWindowClosesWhenEveryPartitionHasPassedIt(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		in := r.feed("in", 2)
		in.send(0, at(1, "a", 1), at(35, "a", 2))
		in.send(1, at(2, "a", 10))
		b := r.start(compile(t, streaming(2), events("in"), sums("s", "in"), output("out", "memory://out", "s")))
		r.holds("memory://out")
		status := <-b.status
		if len(status.Bounds) != 1 || status.StateBytes == 0 || status.Bounds[0].Lag < 29*365*24*time.Hour {
			t.Fatalf("the status is %+v, want one bound, 30 years behind, and some state", status)
		}
		status.Bounds[0].Lag = 0
		equal(t, "bound", status.Bounds[0], execute.Bound{Node: "in", Time: time.Unix(2, 0), HeldBy: "1"})
		equal(t, "rows so far", status.Rows, map[string]int64{"in": 3, "s": 0, "out": 0})

		in.send(1, at(9, "a", 100), at(10, "b", 5))
		settle()
		r.holds("memory://out", "00:00,00:10,a,111")
		in.Close()
		equal(t, "late", b.end().Late, map[string]int64{"in": 0})
		r.holds("memory://out", "00:00,00:10,a,111", "00:10,00:20,b,5", "00:30,00:40,a,2")
	})
}

// keepLate has the runner list the rows that it leaves out of a stream with one partition.
func keepLate(r *rig) *[]string {
	var left []string
	r.Late = func(_ context.Context, late local.LateRows) error {
		for _, row := range brief(linesOf(late.Rows)) {
			left = append(left, fmt.Sprintf("%s/%s/%s ahead=%t %s", late.Job, late.Node, late.Partition, late.Ahead, row))
		}
		return nil
	}
	return &left
}

func TestLateRowsDependOnTheDataAlone(t *testing.T) {
	for _, batchRows := range []int{1, 2, 2048} {
		live(t, func(t *testing.T, r *rig) {
			in, left := r.feed("in", 1), keepLate(r)
			in.send(0, at(20, "a", 1), at(15, "a", 2), at(14, "late", 4), at(20, "a", 8), at(21, "a", 16), at(15, "late", 32))
			in.Close()
			r.BatchRows = batchRows
			source := timed("in", "memory://in", graph.EventTime{Delay: 5 * time.Second})
			report := r.run(compile(t, streaming(2), source, windowed("s", "in", graph.Window{Column: "at", Size: time.Minute}, "count(*) AS n"),
				output("out", "memory://out", "s")))
			r.holds("memory://out", "00:00,01:00,a,4")
			equal(t, "late", report.Late["in"], 2)
			equal(t, "handed over", *left, []string{"default/in/0 ahead=false 00:14,late,4", "default/in/0 ahead=false 00:15,late,32"})

			// It is the same when nothing needs the time, and nothing takes the late rows.
			r.Late = nil
			r.remembering().run(compile(t, streaming(2), source, project("v", "in", "v"), output("out", "memory://values", "v")))
			r.holds("memory://values", "1", "2", "8", "16")
		})
	}
}

func TestLateHandlerFailsTheJob(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		r.feed("in", 1).send(0, at(20, "a", 1), at(1, "a", 2))
		r.Late = func(context.Context, local.LateRows) error { return errors.New("no room") }
		_ = r.fails(compile(t, streaming(1), events("in"), output("out", "memory://out", "in")), `input "in"`, "no room")
		r.holds("memory://out")
	})
}

func TestMaxAheadKeepsABadClockFromMakingRowsLate(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		in, left := r.feed("in", 1), keepLate(r)
		in.send(0, at(1, "a", 1), event{time.Now().Add(2 * time.Hour), "a", 2}, at(2, "a", 4))
		in.Close()
		report := r.run(compile(t, streaming(1), timed("in", "memory://in", graph.EventTime{MaxAhead: time.Hour}), sums("s", "in"), output("out", "memory://out", "s")))
		r.holds("memory://out", "00:00,00:10,a,5")
		equal(t, "late and set aside", [2]int64{report.Late["in"], report.SetAside["in"]}, [2]int64{0, 1})
		equal(t, "handed over", *left, []string{"default/in/0 ahead=true 2000-01-01T02:00:00Z,a,2"})
	})
}

func TestIdlePartitionStopsHoldingBack(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		in := r.feed("in", 2)
		b := r.start(compile(t, streaming(2), timed("in", "memory://in", graph.EventTime{Idle: 8 * time.Second}), sums("s", "in"), output("out", "memory://out", "s")))
		in.send(0, at(1, "a", 1), at(12, "a", 2))
		settle()
		r.holds("memory://out")
		settle()
		settle()
		r.holds("memory://out", "00:00,00:10,a,1")
		in.send(1, at(3, "a", 4), at(13, "a", 8)) // It wakes behind the bound.
		in.Close()
		equal(t, "late", b.end().Late["in"], 1)
		r.holds("memory://out", "00:00,00:10,a,1", "00:10,00:20,a,10")
	})
}

func TestPartitionFarAheadIsPaused(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		const rows = 400_000
		var slow atomic.Int64
		slow.Store(1)
		r.Sources["ticks"] = ticker{partitions: 2, rows: rows, keys: 1, limit: func(p int) int64 { return [...]int64{rows, slow.Load()}[p] }}
		b := r.start(compile(t, streaming(2),
			node("in", graph.Input{URI: "ticks://all", Schema: schema(tickColumns), Time: &graph.EventTime{Column: "at"}}),
			windowed("s", "in", graph.Window{Column: "at", Size: 200 * time.Second}, "sum(v) AS v"), output("out", "memory://out", "s")))
		status := <-b.status
		equal(t, "paused", status.Bounds[0].Paused, []string{"0"})
		equal(t, "rows read", status.Rows["in"], 33*2048+1)
		slow.Store(rows)
		b.end()
		r.holds("memory://out", "00:00,03:20,0,400000", "03:20,06:40,0,400000")
	})
}

func TestWindowsClosedByOneSourceEndingAreCommitted(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		slow := r.feed("slow", 1)
		slow.send(0, at(1, "a", 1))
		r.feed("fast", 1).send(0, at(2, "a", 2), at(15, "a", 4))
		b := r.start(compile(t, streaming(2), events("slow"), events("fast"), node("both", graph.Union{}, "slow", "fast"),
			sums("s", "both"), output("out", "memory://out", "s")))
		slow.Close()
		settle()
		r.holds("memory://out", "00:00,00:10,a,3")
		b.stop()
	})
}

func TestFollowingAFolder(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		p := compile(t, streaming(2), node("in", graph.Input{
			URI: "in/*.csv", Schema: schema(eventColumns), Options: map[string]string{"follow": "true"}, Time: &graph.EventTime{Column: "at"},
		}), sums("s", "in"), node("out", graph.Output{URI: "out/", Options: map[string]string{"format": "csv"}}, "s"))
		b := r.start(p)
		r.write("in/1.csv", "at,k,v", "1970-01-01T00:00:01Z,a,1")
		settle()
		r.holds("out/")
		r.write("in/2.csv", "at,k,v", "1970-01-01T00:00:02Z,a,2", "1970-01-01T00:00:11Z,a,4")
		settle()
		r.holds("out/", "00:00,00:10,a,3")
		b.stop()
		r.write("in/3.csv", "at,k,v", "1970-01-01T00:00:03Z,a,8", "1970-01-01T00:00:12Z,a,16", "1970-01-01T00:00:20Z,a,32")
		equal(t, "late", r.start(p).stop().Late["in"], 1)
		r.holds("out/", "00:00,00:10,a,3", "00:10,00:20,a,20")
	})
}
