package compat

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/plan"
)

// runPart runs a federation's document until it ends or, if it is to wait, until it has committed the rows of its first node.
func runPart(t *testing.T, root, document string, waits bool) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, err := execute.Build(ctx, compile(t, root, document), runner(root, nil), execute.Options{Restarts: -1, Events: func(e execute.Event) {
		if waits && e.Progress != nil && e.Progress.Rows["sums.node-0"] > 0 {
			stop()
		}
	}})
	if !waits || !errors.Is(err, context.Canceled) {
		must(t, err)
	}
}

// The fixture has a federation's documents, the contribution and the snapshot of its first node, and the snapshot of a merge that has taken that.
func TestFederation(t *testing.T) {
	fixture(t, "federation", "federation", func(root string) string {
		spec, err := plan.ParseDocument([]byte(read(t, root, "whole.json")))
		must(t, err)
		f, err := plan.Federate(t.Context(), spec, plan.FederateOptions{Nodes: 2, Via: "via/"})
		must(t, err)
		for i, part := range append(f.Nodes, f.Merge) {
			document, err := part.Document()
			must(t, err)
			write(t, filepath.Join(root, fmt.Sprint(i, ".json")), string(document))
		}
		runPart(t, root, "0.json", false)
		runPart(t, root, "2.json", true)
		return root
	}, func(t *testing.T, stored string) {
		for _, forgets := range []bool{false, true} {
			root := copyOf(t, stored)
			runPart(t, root, "0.json", false)
			runPart(t, root, "1.json", false)
			if forgets {
				must(t, os.RemoveAll(filepath.Join(root, "state")))
			}
			runPart(t, root, "2.json", false)
			equal(t, "rows", rows(t, root, "out.csv", "part-*"), []string{
				"2026-01-31T09:00:00Z,2026-01-31T09:01:00Z,a,11", "2026-01-31T09:01:00Z,2026-01-31T09:02:00Z,a,2", "2026-01-31T09:02:00Z,2026-01-31T09:03:00Z,b,20",
			})
		}
	})
}
