package executetest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/executetest"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

func config(root string) local.Config {
	return local.Config{Root: root, State: root + "/state", SnapshotEvery: 50 * time.Millisecond}
}

func runner(root string) execute.Executor { return local.New(config(root)) }

func TestLocalRunner(t *testing.T) {
	for _, mode := range []graph.Mode{graph.Batch, graph.Stream} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			for name, o := range (executetest.Kit{New: runner, Mode: mode, Random: 10}).Test(t) {
				if o.Verdict == executetest.Refused {
					t.Errorf("%s: %s", name, o.Reason)
				}
			}
		})
	}
}

type executorFunc func(context.Context, execute.Request) (execute.Result, error)

func (f executorFunc) Run(ctx context.Context, req execute.Request) (execute.Result, error) {
	return f(ctx, req)
}

// tampering is the local runner, given an altered copy of each request.
func tampering(alter func(req *execute.Request, step *plan.Step)) func(string) execute.Executor {
	return func(root string) execute.Executor {
		return executorFunc(func(ctx context.Context, req execute.Request) (execute.Result, error) {
			req.Job.Steps = slices.Clone(req.Job.Steps)
			for s := range req.Job.Steps {
				step := &req.Job.Steps[s]
				if step.Dataset != nil {
					step.Dataset = new(*step.Dataset)
				}
				alter(&req, step)
			}
			return runner(root).Run(ctx, req)
		})
	}
}

func rewriting(old, text string) func(string) execute.Executor {
	return tampering(func(_ *execute.Request, step *plan.Step) {
		if op, ok := step.Op.(graph.Select); ok {
			step.Op = graph.Select{Columns: strings.Split(strings.ReplaceAll(strings.Join(op.Columns, "\n"), old, text), "\n")}
		}
	})
}

func TestCatchesBrokenExecutors(t *testing.T) {
	for _, c := range []struct {
		flaw, caughtBy, says string
		mode                 graph.Mode
		executor             func(string) execute.Executor
	}{
		{"does nothing", "values/copy", "got 0 rows", graph.Batch, func(string) execute.Executor { return new(executetest.Scripted) }},
		{"rounds down", "values/floats", "unwanted", graph.Batch, rewriting("ceil(", "floor(")},
		{"hides a failed cast", "faults/cast", "must fail", graph.Batch, rewriting("CAST(", "TRY_CAST(")},
		{"forgets its build", "conduct/replace-and-append", "has 4 rows", graph.Batch, tampering(func(req *execute.Request, _ *plan.Step) { req.Build = "" })},
		{"drops labels", "conduct/labels", "without its label", graph.Batch, tampering(func(_ *execute.Request, step *plan.Step) {
			if step.IsSink() {
				step.Dataset.Label = markings.Label{}
			}
		})},
		{"ignores stored labels", "conduct/labels", "succeeded", graph.Batch, tampering(func(_ *execute.Request, step *plan.Step) {
			if step.IsSource() {
				step.Dataset.Label = markings.Label{Markings: []string{"secret"}}
			}
		})},
		{"quotes marked data", "conduct/marked-errors", "quotes", graph.Batch, func(root string) execute.Executor {
			return local.New(local.Config{Root: root, ShowMarkedValues: true})
		}},
		{"publishes and then fails", "conduct/all-or-nothing", "has 1 rows", graph.Batch, func(root string) execute.Executor {
			return executorFunc(func(ctx context.Context, req execute.Request) (execute.Result, error) {
				_, err := rewriting("/ n", "/ 1")(root).Run(ctx, req)
				return execute.Result{}, execute.Permanent(errors.Join(err, errors.New("division by zero")))
			})
		}},
		{"succeeds when cancelled", "conduct/cancel", "context's error", graph.Batch, func(string) execute.Executor {
			return executorFunc(func(ctx context.Context, _ execute.Request) (execute.Result, error) {
				<-ctx.Done()
				return execute.Result{}, nil
			})
		}},
		{"keeps late rows", "time/late-rows", "unwanted", graph.Stream, tampering(func(_ *execute.Request, step *plan.Step) {
			if op, ok := step.Op.(graph.Input); ok {
				op.Time = &graph.EventTime{Column: op.Time.Column, Delay: time.Hour}
				step.Op = op
			}
		})},
	} {
		t.Run(c.flaw, func(t *testing.T) {
			t.Parallel()
			o := executetest.Kit{New: c.executor, Mode: c.mode}.Run(t.Context(), c.caughtBy)
			if o.Verdict != executetest.Failed || !strings.Contains(o.Reason, c.says) {
				t.Errorf("got %+v, want a failure that says %q", o, c.says)
			}
		})
	}
}

func TestDifferences(t *testing.T) {
	kit := executetest.Kit{New: rewriting("ceil(", "floor("), Differences: map[string]string{"values/floats": "no ceiling", "values/copy": "stale"}}
	if o := kit.Run(t.Context(), "values/floats"); o != (executetest.Outcome{Verdict: executetest.Differs, Reason: "no ceiling"}) {
		t.Errorf("a declared difference gave %+v", o)
	}
	if o := kit.Run(t.Context(), "values/copy"); o.Verdict != executetest.Failed {
		t.Errorf("a stale declaration gave %+v", o)
	}
}

func ExampleKit() {
	kit := executetest.Kit{New: func(root string) execute.Executor { return local.New(local.Config{Root: root}) }}
	// In a test, kit.Test(t) runs every case.
	fmt.Println(kit.Run(context.Background(), "conduct/all-or-nothing").Verdict)
	// Output: passed
}

func ExampleScripted() {
	var b graph.Builder
	b.Add("report", graph.Output{}, b.Add("orders", graph.Input{}))
	g, _ := b.Build()
	p, _ := plan.Compile(plan.Spec{Graph: g})

	flaky := &executetest.Scripted{Jobs: map[string][]executetest.Attempt{"report": {{Err: errors.New("the worker died")}}}}
	report, _ := execute.Build(context.Background(), p, flaky, execute.Options{Retries: 1, Backoff: time.Nanosecond})
	fmt.Println(report.Jobs[0].Status, "after", len(flaky.Requests()), "attempts")
	// Output: succeeded after 2 attempts
}

// So each is held to the reference evaluator, on every executor.
func TestEveryOperatorIsInSomeCase(t *testing.T) {
	seen := map[graph.Mode]map[string]bool{graph.Batch: {}, graph.Stream: {}}
	untested := map[graph.Mode][]string{graph.Batch: {"custom"}, graph.Stream: {"custom"}} // It runs the host's own code.
	var mu sync.Mutex
	noting := executorFunc(func(_ context.Context, req execute.Request) (execute.Result, error) {
		mu.Lock()
		defer mu.Unlock()
		for _, step := range req.Job.Steps {
			seen[req.Job.Mode][step.Op.Name()] = true
		}
		return execute.Result{}, execute.Permanent(errors.New("it only looks"))
	})
	for _, mode := range []graph.Mode{graph.Batch, graph.Stream} {
		kit := executetest.Kit{Mode: mode, New: func(string) execute.Executor { return claiming{noting} }}
		for _, name := range kit.Cases() {
			if !strings.HasPrefix(name, "conduct/") {
				kit.Run(t.Context(), name)
			}
		}
	}
	for _, op := range graph.Operators().All() {
		for mode, names := range seen {
			if !names[op.Name()] && !slices.Contains(untested[mode], op.Name()) {
				t.Errorf("no %s case of the kit has the operator %q: add one or, if planning refuses it there, list it as untested", mode, op.Name())
			}
		}
	}
}

type claiming struct{ execute.Executor }

func (claiming) Claims(string) bool { return true }
