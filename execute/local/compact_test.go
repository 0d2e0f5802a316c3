package local_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// appendNights appends a row on each of some more nights, with one writer.
func (r *rig) appendNights(first, last int) (rows []string) {
	p := compile(r.t, plan.Spec{Profiles: shards(1)}, growing("in", "in/*.csv", "k string, v int64"), appended("log", "in"))
	for night := range last + 1 {
		rows = append(rows, fmt.Sprint("a,", night))
		if night >= first {
			r.write(fmt.Sprint("in/", night, ".csv"), "k,v", rows[night])
			r.run(p)
		}
	}
	return rows
}

func TestCompactionRepeatsNoRowForAnyReader(t *testing.T) {
	const columns = "k string, v int64"
	for name, p := range map[string]*plan.Plan{
		"incremental": compile(t, plan.Spec{}, growing("in", "log.csv/", columns), appended("x", "in")),
		"by files":    compile(t, streaming(1), input("in", "log.csv/*.csv", columns), output("x", "x.csv/", "in")),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).remembering()
			r.appendNights(0, 1)
			r.run(p)
			r.appendNights(2, 4)
			equal(t, "the parts", r.compact("log.csv/", time.Hour), file.Compacted{Before: 5, After: 2})
			r.appendNights(5, 5)
			r.compact("log.csv/", time.Hour)
			r.run(p)
			r.compact("log.csv/", -time.Hour)
			rows := r.appendNights(6, 6)
			r.run(p)
			r.holds("x.csv/", rows...)
			equal(t, "the rows, in their order", r.lines("log.csv/"), rows)

			r.appendNights(7, 8)
			r.compact("log.csv/", -time.Hour)
			_ = r.fails(p, "replay")
		})
	}
}

func TestCompactionMakesNoJobRunAgain(t *testing.T) {
	r := newRig(t).remembering()
	p := compile(t, plan.Spec{}, input("in", "log.csv/", "k string, v int64"), appended("x", "in"))
	r.appendNights(0, 3)
	r.run(p)
	r.compact("log.csv/", -time.Hour)
	equal(t, "the status", r.run(p).Status, execute.Unchanged)
}

func TestAStreamGoesOnInTheCompactedOutputOfAnother(t *testing.T) {
	r := newRig(t).remembering()
	writer := compile(t, plan.Spec{Name: "w", Mode: graph.Stream, Profiles: shards(1)},
		input("in", "in/*.csv", "k string, v int64"), output("log", "log.csv/", "in"))
	reader := compile(t, streaming(1), input("in", "log.csv/", "k string, v int64"), output("x", "x.csv/", "in"))
	var rows []string
	for night := range 9 {
		rows = append(rows, fmt.Sprint("a,", night))
		r.write(fmt.Sprint("in/", night, ".csv"), "k,v", rows[night])
		r.run(writer)
		if night%4 == 0 {
			r.compact("log.csv/", time.Hour)
			r.run(reader)
			equal(t, "the rows", r.lines("x.csv/"), rows)
		}
	}
	equal(t, "the parts", r.compact("log.csv/", -time.Hour).After, 2)
	r.replay(reader, "default")
	equal(t, "the rows", r.lines("x.csv/"), rows)
}

func TestReadersSeeEachRowOnceWhilePartsAreMerged(t *testing.T) {
	r := newRig(t)
	whole := graph.Output{URI: "memory://x", Expect: &graph.Expect{Checks: []string{"n = last + 1", "n = different"}}}
	reader := compile(t, plan.Spec{}, input("in", "log.csv/", "v int64"),
		group("g", "in", "", "count(*) AS n", "count(DISTINCT v) AS different", "max(v) AS last"), node("x", whole, "g"))
	r.appendNights(0, 0)
	ctx, stop := context.WithCancel(t.Context())
	faults := make(chan error)
	go func() {
		var err error
		for err == nil && ctx.Err() == nil {
			_, err = r.try(t.Context(), reader)
		}
		faults <- err
	}()
	for night := 1; night < 25; night += 2 {
		r.appendNights(night, night+1)
		r.compact("log.csv/", time.Hour)
	}
	stop()
	must(t, <-faults)
}

func TestManySubfoldersAreListedWhileTheyAreCompacted(t *testing.T) {
	r := newRig(t)
	p := compile(t, plan.Spec{Profiles: shards(1)}, growing("in", "in/*.csv", "k int64, v int64"),
		node("parts", graph.Output{URI: "parts.csv/", PartitionBy: []string{"k"}}, "in"), appended("x", "parts"))
	for night := range 3 {
		lines := []string{"k,v"}
		for k := range 40 {
			lines = append(lines, fmt.Sprint(k, ",", night))
		}
		r.write(fmt.Sprint("in/", night, ".csv"), lines...)
		r.run(p)
	}
	done := make(chan error, 1)
	go func() {
		_, err := file.New(r.Root).Compact(t.Context(), "parts.csv/", file.CompactOptions{})
		done <- err
	}()
	for compacting := true; compacting; compacting = len(done) == 0 {
		report, err := r.try(t.Context(), p)
		must(t, err)
		equal(t, "the jobs", statuses(report), map[string]execute.Status{"parts": execute.Unchanged, "x": execute.Unchanged})
	}
	must(t, <-done)
}
