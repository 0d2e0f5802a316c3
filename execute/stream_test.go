package execute_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
)

func TestStreamJobsRunSideBySideAndStopWithWhatTheyRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScript(map[string]action{"a": after(time.Second, errDown), "b": after(time.Hour, nil), "c": after(time.Minute, nil)})
		report, _ := execute.Build(t.Context(), jobs(t, graph.Stream, "a", "b<a", "c"), s, execute.Options{Concurrency: 1, Restarts: 1})
		s.started(t, "a@0s", "a@2s", "b@0s", "c@0s")
		ended(t, report, "a failed, b skipped, c succeeded")
		equal(t, "seconds", report.Elapsed.Seconds(), 60)
	})
}

func TestRestarts(t *testing.T) {
	for restarts, attempts := range map[int]int{0: 11, -1: 1, 2: 3} {
		synctest.Test(t, func(t *testing.T) {
			report, _ := execute.Build(t.Context(), jobs(t, graph.Stream, "a"), newScript(map[string]action{"a": after(0, errDown)}), execute.Options{Restarts: restarts})
			equal(t, "attempts", report.Jobs[0].Attempts, attempts)
		})
	}
}

func TestRestartsAreCountedAfreshAfterAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quick := after(0, errDown)
		s := newScript(map[string]action{"a": inTurn(quick, quick, after(time.Minute, errDown), quick, quick)})
		_, _ = execute.Build(t.Context(), jobs(t, graph.Stream, "a"), s, execute.Options{Restarts: 2})
		s.started(t, "a@0s", "a@1s", "a@3s", "a@1m4s", "a@1m6s")
	})
}

func TestReplayWaitsForTheOutputsUpstreamToBeCleared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScript(map[string]action{"b": progressing(after(time.Minute, nil)), "c": progressing(after(time.Minute, nil)), "x": after(time.Second, errDown)})
		report, _ := execute.Build(t.Context(), jobs(t, graph.Stream, "a", "b<a", "c<b", "d<c", "x", "y<x"), s,
			execute.Options{Restarts: -1, Resume: map[string]execute.Resume{"b": execute.Replay, "x": execute.Replay}})
		s.started(t, "a@0s", "b@0s replay", "c@1s replay", "d@2s replay", "x@0s replay")
		ended(t, report, "a succeeded, b succeeded, c succeeded, d succeeded, x failed, y skipped")
	})
}

func TestOtherProgressDoesNotEndAReplay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScript(map[string]action{"a": func(_ context.Context, req execute.Request) error {
			req.Progress(execute.Progress{StateBytes: 1})
			return errDown
		}})
		_, _ = execute.Build(t.Context(), jobs(t, graph.Stream, "a", "b<a"), s, execute.Options{Restarts: 1, Resume: map[string]execute.Resume{"a": execute.Replay}})
		s.started(t, "a@0s replay", "a@1s replay")
	})
}

func TestPanicOfAMarkedJobIsWithheld(t *testing.T) {
	p := jobs(t, graph.Batch, "a", "b")
	p.Jobs[0].Label = markings.Label{Markings: []string{"pii"}}
	blab := func(context.Context, execute.Request) error { panic("a secret") }
	report, _ := execute.Build(t.Context(), p, newScript(map[string]action{"a": blab, "b": blab}), execute.Options{})
	equal(t, "quoted", []bool{strings.Contains(report.Jobs[0].Error, "secret"), strings.Contains(report.Jobs[1].Error, "secret")}, []bool{false, true})
}

func TestResetOrReplayIsAskedForUntilItIsDone(t *testing.T) {
	for _, how := range []execute.Resume{execute.Reset, execute.Replay} {
		synctest.Test(t, func(t *testing.T) {
			s := newScript(map[string]action{"a": inTurn(after(0, errDown), progressing(after(0, errDown)), after(0, nil))})
			_, _ = execute.Build(t.Context(), jobs(t, graph.Stream, "a"), s, execute.Options{Resume: map[string]execute.Resume{"a": how}})
			s.started(t, "a@0s "+string(how), "a@1s "+string(how), "a@4s")
		})
	}
}
