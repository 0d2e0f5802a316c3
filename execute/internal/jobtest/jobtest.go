// Package jobtest plans jobs for the tests of executors.
package jobtest

import (
	"testing"

	"github.com/pipeplan/pipeplan/plan"
)

// First returns the first job of a document's plan, or fails the test.
func First(t testing.TB, document string) plan.Job {
	t.Helper()
	spec, err := plan.ParseDocument([]byte(document))
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	return p.Jobs[0]
}
