package compat

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/local"
)

type newExecutor func(root string, sinks map[string]connect.Sink) execute.Executor

// follow runs the stream in a root, and stops it once the gate has been committed a row of some key.
// The gate is in a second job, which reads the first by time.
func follow(t *testing.T, executor newExecutor, root, key string) error {
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	var seen atomic.Bool
	g := &gate{
		onWrite: func(b *column.Batch) {
			for row := range b.Len() {
				seen.CompareAndSwap(false, b.Column(b.Schema().Index("k")).Text(row) == key)
			}
		},
		onCommit: func() {
			if seen.Load() {
				stop()
			}
		},
	}
	_, err := execute.Build(ctx, compile(t, root, "stream.json"), executor(root, g.registered()), execute.Options{Restarts: -1})
	if errors.Is(err, context.Canceled) && seen.Load() {
		return nil
	}
	return errors.Join(errors.New("the stream did not run until it was stopped"), err)
}

func runner(root string, sinks map[string]connect.Sink) execute.Executor {
	return local.New(local.Config{Root: root, Sinks: sinks, State: filepath.Join(root, "state"), SnapshotEvery: 10 * time.Millisecond})
}

// resume takes a root in which the stream stopped with every kind of state open. Given more rows,
// it must publish what the local runner does from the start.
func resume(t *testing.T, executor newExecutor, root string) {
	undisturbed := t.TempDir()
	write(t, filepath.Join(root, "in", "2.csv"), read(t, root, "later.csv"))
	for _, file := range []string{"stream.json", "names.csv", "in/1.csv", "in/2.csv"} {
		write(t, filepath.Join(undisturbed, file), read(t, root, file))
	}
	must(t, follow(t, executor, root, "late"))
	must(t, follow(t, runner, undisturbed, "late"))
	for _, output := range []string{"ordered", "sliding", "sessions", "top", "pairs", "chained"} {
		parts := filepath.Join("out", output+".csv", "part-*")
		equal(t, output, rows(t, root, parts), rows(t, undisturbed, parts))
	}
}

func TestSnapshots(t *testing.T) {
	fixture(t, "snapshot", "stream", func(root string) string {
		must(t, follow(t, runner, root, "early"))
		return root
	}, func(t *testing.T, stored string) {
		resume(t, runner, copyOf(t, stored))
		for _, pattern := range []string{"state/*/*.snapshot", "state/*/*.owner"} {
			refused(t, follow(t, runner, fromTheFuture(t, stored, pattern), "late"), "newer version")
		}
	})
}
