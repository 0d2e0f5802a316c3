package execute_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

var errDown = errors.New("the cluster is down")

func TestJobStartsOnceWhatItReadsIsBuilt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScript(map[string]action{"b": after(5*time.Second, nil)})
		report, err := execute.Build(t.Context(), jobs(t, graph.Batch, "a", "b<a", "c<a", "d<b,c", "e<c"), s, execute.Options{})
		equal(t, "error", err, nil)
		s.started(t, "a@0s", "b@1s", "c@1s", "e@2s", "d@6s")
		equal(t, "seconds", [2]float64{report.Jobs[0].Elapsed.Seconds(), report.Elapsed.Seconds()}, [2]float64{1, 7})
	})
}

func TestConcurrencyIsBounded(t *testing.T) {
	for concurrency, seconds := range map[int]float64{0: 2, 1: 5, 2: 3, 5: 1} {
		synctest.Test(t, func(t *testing.T) {
			report, _ := execute.Build(t.Context(), jobs(t, graph.Batch, "a", "b", "c", "d", "e"), newScript(nil), execute.Options{Concurrency: concurrency})
			equal(t, fmt.Sprint("seconds at ", concurrency), report.Elapsed.Seconds(), seconds)
		})
	}
}

func TestFailureSkipsOnlyWhatIsDownstream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScript(map[string]action{"a": after(0, errDown)})
		report, err := execute.Build(t.Context(), jobs(t, graph.Batch, "a", "b", "c<a,b", "d<c", "e<b"), s, execute.Options{})
		ended(t, report, "a failed, b succeeded, c skipped, d skipped, e succeeded")
		s.started(t, "a@0s", "b@0s", "e@1s")
		if failed, ok := errors.AsType[*execute.JobError](err); !ok || failed.Job != "a" || !errors.Is(err, errDown) {
			t.Errorf("got the error %v, want that of job a", err)
		}
	})
}

func TestRetriesBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScript(map[string]action{
			"a": after(0, errDown), "b": inTurn(after(0, errDown), after(0, nil)),
			"c": after(0, fmt.Errorf("wrapped: %w", execute.Permanent(errDown))),
			"d": func(context.Context, execute.Request) error { panic("oops") },
		})
		report, err := execute.Build(t.Context(), jobs(t, graph.Batch, "a", "b", "c", "d"), s, execute.Options{Retries: 4, Backoff: 20 * time.Second})
		s.started(t, "a@0s", "a@20s", "a@1m0s", "a@2m0s", "a@3m0s", "b@0s", "b@20s", "c@0s", "d@0s")
		ended(t, report, "a failed, b succeeded, c failed, d failed")
		says(t, err, `job "d": panic: oops`)
	})
	equal(t, "Permanent(nil)", execute.Permanent(nil), nil)
}

func TestEveryAttemptHasTheBuildsID(t *testing.T) {
	var seen []string
	note := func(_ context.Context, req execute.Request) error {
		seen = append(seen, fmt.Sprint(req.Build, req.Attempt, req.Force))
		return errDown
	}
	s, p := newScript(map[string]action{"a": note}), jobs(t, graph.Batch, "a")
	first, _ := execute.Build(t.Context(), p, s, execute.Options{Retries: 1, Backoff: 1})
	second, _ := execute.Build(t.Context(), p, s, execute.Options{})
	_, _ = execute.Build(t.Context(), p, s, execute.Options{Build: "monday", Force: true})
	equal(t, "requests", seen, []string{first.Build + "1 false", first.Build + "2 false", second.Build + "1 false", "monday1 true"})
	equal(t, "two builds share an ID", first.Build == second.Build, false)
}

func TestCancellingWaitsForTheRunningJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(2*time.Second, func() { cancel(errors.New("shutting down")) })
		s := newScript(map[string]action{"b": after(time.Hour, nil), "d": after(0, errDown), "e": func(context.Context, execute.Request) error {
			time.Sleep(5 * time.Second) // It is committing, and cannot stop.
			return nil
		}})
		report, err := execute.Build(ctx, jobs(t, graph.Batch, "a", "b", "c<b", "d", "e"), s, execute.Options{Retries: 1, Backoff: time.Hour})
		ended(t, report, "a succeeded, b cancelled, c cancelled, d cancelled, e succeeded")
		s.started(t, "a@0s", "b@0s", "d@0s", "e@0s")
		equal(t, "error", fmt.Sprint(err), "context canceled")
		equal(t, "seconds", report.Elapsed.Seconds(), 5)
	})
}

func TestChosenOutputs(t *testing.T) {
	for upstream, want := range map[bool]string{false: "c succeeded", true: "a succeeded, b succeeded, c succeeded"} {
		synctest.Test(t, func(t *testing.T) {
			report, _ := execute.Build(t.Context(), jobs(t, graph.Batch, "a", "b<a", "c<b", "d<c", "e<a"), newScript(nil), execute.Options{Outputs: []string{"c"}, Upstream: upstream})
			ended(t, report, want)
		})
	}
}

func TestFailureOfAChosenJobPointsUpstream(t *testing.T) {
	fails := map[string]action{"b": func(context.Context, execute.Request) error { return errDown }}
	for _, upstream := range []bool{false, true} {
		report, _ := execute.Build(t.Context(), jobs(t, graph.Batch, "a", "b<a"), newScript(fails), execute.Options{Outputs: []string{"b"}, Upstream: upstream})
		equal(t, fmt.Sprint("a note, with Upstream ", upstream), strings.Contains(report.String(), "jobs that were not chosen"), !upstream)
	}
}

type choosy struct{ *script }

func (choosy) Check(job plan.Job) error {
	switch job.Name {
	case "b":
		return errors.New("too large")
	case "c":
		panic("oops")
	}
	return nil
}

func TestNothingStartsIfSomethingIsWrong(t *testing.T) {
	s, p := newScript(nil), jobs(t, graph.Stream, "a", "b", "c")
	for want, opts := range map[string]execute.Options{
		`job "b": too large`:        {},
		`job "c": panic: oops`:      {},
		`no output "z"`:             {Outputs: []string{"a", "z"}},
		"cannot be negative":        {Outputs: []string{"a"}, Concurrency: -1},
		`no stream job "z"`:         {Outputs: []string{"a"}, Resume: map[string]execute.Resume{"z": execute.Reset}},
		`cannot resume by "rewind"`: {Outputs: []string{"a"}, Resume: map[string]execute.Resume{"a": "rewind"}},
	} {
		report, err := execute.Build(t.Context(), p, choosy{s}, opts)
		says(t, err, want)
		equal(t, "report", report, nil)
	}
	_, err := execute.Build(t.Context(), nil, s, execute.Options{})
	says(t, err, "needs a plan")
	s.started(t)
}

func progressing(then action) action {
	return func(ctx context.Context, req execute.Request) error {
		time.Sleep(time.Second)
		req.Progress(execute.Progress{Resumed: true, StateBytes: 7})
		return then(ctx, req)
	}
}

func TestEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []string
		s := newScript(map[string]action{"a": progressing(after(0, errDown))})
		_, _ = execute.Build(t.Context(), jobs(t, graph.Batch, "a", "b<a"), s, execute.Options{Retries: 1, Events: func(e execute.Event) {
			got = append(got, fmt.Sprintf("%s %d %s %t %v", e.Job, e.Attempt, e.Status, e.Progress != nil && e.Progress.StateBytes == 7, e.Err))
		}})
		equal(t, "events", got, []string{
			"a 1 running false <nil>", "a 1 running true <nil>", "a 1 retrying false the cluster is down",
			"a 2 running false <nil>", "a 2 running true <nil>", "a 2 failed false the cluster is down",
			`b 0 skipped false job "a", which it reads, did not succeed`,
		})
	})
}

func TestPanicOfTheHandlerFailsOnlyItsJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		report, err := execute.Build(t.Context(), jobs(t, graph.Batch, "a", "b"), newScript(nil), execute.Options{Events: func(e execute.Event) {
			if e.Job == "a" {
				panic("oops")
			}
		}})
		ended(t, report, "a failed, b succeeded")
		says(t, err, "the handler of events: panic: oops")
	})
}

type claiming struct{ *script }

func (claiming) Claims(feature string) bool { return feature == "join where" }

func TestNewerFeatureNeedsAClaim(t *testing.T) {
	s, p := newScript(nil), jobs(t, graph.Batch, "a", "b")
	p.Jobs[1].Features = []string{"join where", "upsert"}
	_, err := execute.Build(t.Context(), p, s, execute.Options{})
	says(t, err, `job "b": a newer feature is not claimed: it uses "join where"`)
	_, err = execute.Build(t.Context(), p, claiming{s}, execute.Options{})
	says(t, err, `it uses "upsert"`)
	s.started(t)

	p.Jobs[1].Features = []string{"join where"}
	report, _ := execute.Build(t.Context(), p, claiming{s}, execute.Options{})
	ended(t, report, "a succeeded, b succeeded")
}
