package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

const (
	// concurrency is how many batch jobs run at once.
	concurrency = 4
	// garbageRoom is for what the runner has freed and the collector has not.
	garbageRoom = 64 * profiles.MiB
)

// limitMemory tells Go's collector how much the jobs that may run at once can hold, unless the user has. By
// default it would let garbage grow as large again. The library leaves this to its host. It returns what undoes it.
func limitMemory(p *plan.Plan) (undo func()) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	var sizes []profiles.Size
	for _, job := range p.Jobs {
		sizes = append(sizes, job.Profile.Memory)
	}
	slices.Sort(sizes)
	if p.Mode != graph.Stream {
		sizes = sizes[max(len(sizes)-concurrency, 0):]
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	limit := profiles.Size(stats.HeapAlloc) + garbageRoom
	for _, size := range sizes {
		limit += min(size, profiles.TiB)
	}
	before := debug.SetMemoryLimit(int64(limit))
	return func() { debug.SetMemoryLimit(before) }
}
