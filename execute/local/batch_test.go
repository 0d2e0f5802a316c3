package local_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func TestBadInputLeavesTheOutputsUntouched(t *testing.T) {
	r := newRig(t)
	r.Retries = 2
	nodes := []graph.Node{output("copy", "copy.csv", "in"), group("s", "in", "k", "sum(v) AS v"), folder("sums", "s"),
		output("later", "later.csv", "sums"), input("apart", "apart.csv", "k string"), output("other", "other.csv", "apart")}
	spec := plan.Spec{Groups: map[string][]string{"both": {"copy", "sums"}}}
	p := compile(t, spec, append(nodes, scattered(r))...)
	r.write("apart.csv", "k", "old")
	r.run(p)
	copied := r.lines("copy.csv")

	r.write("in/p1.csv", "k,v", "a,5", "b,five")
	r.write("apart.csv", "k", "new")
	report, err := r.try(t.Context(), p)
	says(t, err, `job "both": input "in"`, "p1.csv, line 3", `column "v"`, `"five"`)
	equal(t, "statuses", statuses(report), map[string]execute.Status{"both": execute.Failed, "later": execute.Skipped, "other": execute.Succeeded})
	for _, job := range report.Jobs {
		equal(t, "tried again", job.Attempts > 1, false)
	}
	r.holds("other.csv", "new")

	r.Retries = 0
	_ = r.fails(compile(t, spec, append(nodes, input("in", "gone/*.csv", "k string, v int64"))...), "gone/*.csv")
	r.holds("copy.csv", copied...)
	r.holds("sums/", "a,7", "b,70")
	r.holds("later.csv", "a,7", "b,70")
}

func appending(id, from string) graph.Node {
	return node(id, graph.Output{URI: id + "/", Write: graph.Append, Options: map[string]string{"format": "csv"}}, from)
}

func TestJobSentAsJSONCommitsOnceForABuild(t *testing.T) {
	r := newRig(t)
	p := compile(t, plan.Spec{}, scattered(r), group("s", "in", "k", "sum(v) AS v"), appending("log", "s"))
	send := func(build string) {
		wire, err := json.Marshal(execute.Request{Job: p.Jobs[0], Build: build, Attempt: 1})
		var req execute.Request
		must(t, errors.Join(err, json.Unmarshal(wire, &req)))
		result, err := local.New(r.Config).Run(t.Context(), req)
		must(t, err)
		equal(t, "rows", result.Rows, map[string]int64{"in": 6, "s": 2, "log": 2})
	}
	send("monday")
	send("monday")
	r.holds("log/", "a,7", "b,70")
	send("tuesday")
	send("monday")
	r.holds("log/", "a,7", "b,70", "a,7", "b,70")
}

func TestRetryFinishesADecidedCommit(t *testing.T) {
	r := newRig(t)
	sink := &flaky{Sink: r.store}
	sink.faults.Store(1)
	r.Sinks["memory"], r.Retries, r.Backoff = sink, 1, 1
	report := r.run(compile(t, plan.Spec{Groups: map[string][]string{"both": {"log", "out"}}}, scattered(r), group("s", "in", "k", "sum(v) AS v"),
		appending("log", "s"), node("out", graph.Output{URI: "memory://out", Write: graph.Append}, "s")))
	equal(t, "attempts", report.Attempts, 2)
	r.holds("log/", "a,7", "b,70")
	r.holds("memory://out", "a,7", "b,70")
}

func TestCancelledBatchPublishesNothing(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	r.Steps = hook{process: func(ctx context.Context, rows *column.Batch, emit emitter) error {
		err := emit(rows)
		cancel()
		<-ctx.Done()
		return err
	}}.steps()
	report, _ := r.try(ctx, compile(t, plan.Spec{}, scattered(r), hookNode("h", "k string, v int64", "in"), output("out", "out.csv", "h")))
	equal(t, "status", report.Jobs[0].Status, execute.Cancelled)
	r.holds("out.csv")
}

func TestBadRowsAreSetAsideUpToALimit(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "k,v", "a,1", "b,x", "c,3", "d,y")
	var aside []string
	r.SetAside = func(_ context.Context, bad local.BadRow) error {
		aside = append(aside, fmt.Sprint(bad.Job, " ", bad.Node, " ", bad.Fault.Place, " ", bad.Fault.Row))
		return nil
	}
	allowing := func(most int) *plan.Plan {
		return compile(t, plan.Spec{}, node("in", graph.Input{URI: "in.csv", Schema: schema("k string, v int64"), MaxBadRows: most}), output("out", "out.csv", "in"))
	}
	report := r.run(allowing(2))
	equal(t, "count", report.SetAside, map[string]int64{"in": 2})
	equal(t, "notes", len(report.Notes), 2)
	equal(t, "handed over", aside, []string{"out in in.csv, line 3 b,x", "out in in.csv, line 5 d,y"})
	_ = r.fails(allowing(1), "more than the 1 bad row that max_bad_rows allows", "line 5")
	r.SetAside = func(context.Context, local.BadRow) error { return errors.New("no room") }
	_ = r.fails(allowing(2), "no room")
	r.holds("out.csv", "a,1", "c,3")
}

func TestExpectationsAreCheckedAcrossShards(t *testing.T) {
	r := newRig(t)
	expecting := func(x graph.Expect) *plan.Plan {
		return compile(t, plan.Spec{Profiles: shards(3), Sources: inThree()}, scattered(r), node("out", graph.Output{URI: "out.csv", Expect: &x}, "in"))
	}
	for want, x := range map[string]graph.Expect{
		`6 of 6 rows are not unique in "k"`:       {Unique: []string{"k"}},
		"`v < 20` is not true for 2 of 6 rows":    {Checks: []string{"v > 0", "v < 20"}},
		"is not true for 1 of 6 rows":             {Checks: []string{"nullif(v, 4) > 0"}},
		"has 6 rows, and the least expected is 7": {Rows: &graph.RowRange{Min: 7}},
		"has 6 rows, and the most expected is 5":  {Rows: &graph.RowRange{Max: new(int64(5))}},
	} {
		_ = r.fails(expecting(x), `output "out"`, want)
		r.holds("out.csv")
	}
	report := r.run(expecting(graph.Expect{Unique: []string{"k", "v"}, Checks: []string{"v > 0"}, Rows: &graph.RowRange{Min: 6, Max: new(int64(6))}}))
	equal(t, "rows", report.Rows["out"], 6)
}

func TestSharedLogicRunsOnceInEachJob(t *testing.T) {
	for want, groups := range map[int64]map[string][]string{6: {"both": {"a", "b"}}, 12: nil} {
		r := newRig(t)
		report, err := r.try(t.Context(), compile(t, plan.Spec{Groups: groups}, scattered(r), project("shared", "in", "v + 1 AS v"),
			node("low", graph.Filter{Where: "v < 4"}, "shared"), node("high", graph.Filter{Where: "v > 20"}, "shared"), output("a", "a.csv", "low"), output("b", "b.csv", "high")))
		must(t, err)
		var computed int64
		for _, job := range report.Jobs {
			computed += job.Rows["shared"]
		}
		equal(t, "rows computed", computed, want)
		r.holds("a.csv", "2", "3")
		r.holds("b.csv", "21", "41")
	}
}
