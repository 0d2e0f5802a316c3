// Package connecttest checks that a [connect.Source] or a [connect.Sink] keeps the contract that runners rely on.
//
// The kit calls a connector as a runner would, and as one would that had crashed: it commits a token twice and from
// another process, leaves staged rows behind, and resumes from every position. It also checks each optional interface
// that the connector implements, and each feature that it claims. Later releases may add cases.
package connecttest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/graph"
)

// caseLimit is how long one case may take.
const caseLimit = time.Minute

// Kit describes a connector to be checked.
type Kit struct {
	// New returns an empty place for rows of a schema, such as a new table or topic. If it must have a count
	// of partitions, give it two. The first column is always an int64 named id. Clean up by t.Cleanup.
	New func(t *testing.T, schema graph.Schema) Place
	// Differences says, by the name of a case, why the connector is known to fail it. It is a failure if such a case passes.
	Differences map[string]string
}

// Place is somewhere that the connector reads or writes.
type Place struct {
	URI     string
	Options map[string]string
	// Connect returns the source and the sink, of which one may be nil. Each call stands for a new process, so
	// it should make them anew, unless the rows live in them.
	Connect func() (connect.Source, connect.Sink)

	// Add adds rows by other means. It is needed if there is no sink, and if it is set, the cases of the source use it.
	Add func(rows *column.Batch) error
	// Rows returns those that are visible, in any order. It is needed if there is no source.
	Rows func() (*column.Batch, error)
	// ReadOnce means that the source cannot be rewound.
	ReadOnce bool
}

type testCase struct {
	name   string
	schema graph.Schema
	run    func(*bench) error
}

func cases() []testCase { return slices.Concat(sourceCases(), sinkCases(), featureCases()) }

// errSkipped is in the error of a case that does not apply.
var errSkipped = errors.New("skipped")

func skip(reason string) error { return fmt.Errorf("%w: %s", errSkipped, reason) }

// Test runs each case as a subtest, such as "sink/commit_twice", and returns the names of those that passed. A case is skipped if
// it needs what the connector lacks, or refuses as a [connect.ReadChecker] or a [connect.WriteChecker], or if it differs as declared.
func (k Kit) Test(t *testing.T) (passed []string) {
	t.Helper()
	all := cases()
	for _, name := range slices.Sorted(maps.Keys(k.Differences)) {
		if !slices.ContainsFunc(all, func(c testCase) bool { return c.name == name }) {
			t.Errorf("a difference is declared for %q, which is not a case", name)
		}
	}
	for _, c := range all {
		t.Run(c.name, func(t *testing.T) {
			err := k.run(t, c)
			switch why, declared := k.Differences[c.name]; {
			case declared && (err == nil || errors.Is(err, errSkipped)):
				t.Error("it is declared as a difference, but did not fail: remove the declaration")
			case declared:
				t.Skipf("differs: %s", why)
			case errors.Is(err, errSkipped):
				t.Skip(err)
			case err != nil:
				t.Error(err)
			default:
				passed = append(passed, c.name)
			}
		})
	}
	if len(passed) == 0 && !t.Failed() {
		t.Log("no case has passed, since all were skipped or left out")
	}
	return passed
}

func (k Kit) run(t *testing.T, c testCase) error {
	if k.New == nil {
		return errors.New("the kit has no New")
	}
	ctx, stop := context.WithTimeout(t.Context(), caseLimit)
	defer stop()
	b := &bench{ctx: ctx, Place: k.New(t, c.schema), schema: c.schema}
	if b.Connect == nil {
		return errors.New("the place has no Connect")
	}
	b.restart()
	switch {
	case b.sink == nil && (b.source == nil || b.Add == nil):
		return errors.New("a place with no sink needs a source, and Add")
	case b.source == nil && b.Rows == nil:
		return errors.New("a place with no source needs Rows")
	}
	defer b.closeOutputs()
	return c.run(b)
}
