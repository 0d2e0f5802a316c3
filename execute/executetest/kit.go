// Package executetest checks an [execute.Executor], and has a [Scripted] one for a
// host's own tests.
//
// The kit builds pipelines on Parquet files in temporary folders. It holds the executor
// to the rules on values and time, by comparing its rows with those of a plain evaluator,
// and to all-or-nothing publication, single commits, cancellation and stored labels.
// Later releases may add cases.
package executetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
)

// caseLimit is how long one case may take.
const caseLimit = 3 * time.Minute

// Kit describes an executor to be checked.
type Kit struct {
	// New returns an executor for the files under root. It may be called again for one
	// root, and a stream job must then resume.
	New func(root string) execute.Executor
	// Mode is that of the jobs. The zero value is batch.
	Mode graph.Mode
	// Random is how many generated pipelines to add. They are the same on each run.
	Random int
	// Differences says, by the name of a case, why the executor is known to fail it.
	// It is a failure if such a case passes.
	Differences map[string]string
}

// Verdict is how an executor did in a case.
type Verdict string

// The verdicts.
const (
	Passed Verdict = "passed"
	Failed Verdict = "failed"
	// Refused means that the executor is an [execute.Checker], and named a node that it cannot run, or that it
	// does not claim a newer feature. The cases of publication, cancellation and labels cannot be refused.
	Refused Verdict = "refused"
	// Differs means that it failed as declared.
	Differs Verdict = "differs"
)

// Outcome is the result of a case.
type Outcome struct {
	Verdict Verdict
	// Reason is empty if it passed.
	Reason string
}

type testCase struct {
	name string
	run  func(*bench) error
}

func (k Kit) cases() []testCase {
	all := slices.Concat(valueCases(), catalogueCases(), functionCases(), faultCases(k.Mode), timeCases(), analyticsCases(k.Mode),
		conductCases())
	if k.Mode == graph.Stream {
		all = append(all, streamCases()...)
	} else {
		all = append(all, batchCases()...)
	}
	for seed := range k.Random {
		all = append(all, testCase{fmt.Sprintf("random/%d", seed), func(b *bench) error { return b.random(seed) }})
	}
	return all
}

// Cases returns the names of the cases, such as "values/text".
func (k Kit) Cases() (names []string) {
	for _, c := range k.cases() {
		names = append(names, c.name)
	}
	return names
}

// Run runs one case.
func (k Kit) Run(ctx context.Context, name string) Outcome {
	all := k.cases()
	i := slices.IndexFunc(all, func(c testCase) bool { return c.name == name })
	if i < 0 || k.New == nil {
		return Outcome{Failed, fmt.Sprintf("there is no case %q, or the kit has no New", name)}
	}
	root, err := os.MkdirTemp("", "executetest")
	if err != nil {
		return Outcome{Failed, err.Error()}
	}
	defer os.RemoveAll(root)
	ctx, stop := context.WithTimeout(ctx, caseLimit)
	defer stop()
	err = all[i].run(&bench{k, ctx, root})
	_, refused := errors.AsType[refusal](err)
	switch why, declared := k.Differences[name]; {
	case declared && (err == nil || refused):
		return Outcome{Failed, "it is declared as a difference, but did not fail: remove the declaration"}
	case declared:
		return Outcome{Differs, why}
	case refused:
		return Outcome{Refused, err.Error()}
	case err != nil:
		return Outcome{Failed, err.Error()}
	}
	return Outcome{Verdict: Passed}
}

// Test runs each case as a subtest, and returns the outcomes of those that ran. What is
// refused, or differs as declared, is shown as skipped, with the reason.
func (k Kit) Test(t *testing.T) map[string]Outcome {
	t.Helper()
	names, outcomes := k.Cases(), map[string]Outcome{}
	for _, name := range slices.Sorted(maps.Keys(k.Differences)) {
		if !slices.Contains(names, name) {
			t.Errorf("a difference is declared for %q, which is not a case", name)
		}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			o := k.Run(t.Context(), name)
			outcomes[name] = o
			if o.Verdict == Failed {
				t.Error(o.Reason)
			} else if o.Verdict != Passed {
				t.Skipf("%s: %s", o.Verdict, o.Reason)
			}
		})
	}
	return outcomes
}
