package local_test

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
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

func newPool(t testing.TB, cores int, memory profiles.Size) *local.Pool {
	pool, err := local.NewPool(cores, memory)
	must(t, err)
	return pool
}

// tenant is a build of its own in a pool.
type tenant struct {
	*rig
	plan *plan.Plan
}

// newTenant counts some rows on four shards. It calls look as it writes them.
func newTenant(t testing.TB, pool *local.Pool, memory profiles.Size, rows int64, look func()) tenant {
	r := newRig(t)
	r.Pool, r.Sources["ticks"], r.Sinks["watched"] = pool, ticker{partitions: 4, rows: rows, keys: 10}, &watcher{look: look}
	spec := plan.Spec{Profiles: sized(4, memory), Groups: map[string][]string{"all": {"out", "seen"}}}
	return tenant{rig: r, plan: compile(t, spec, ticks(), project("s", "in", "sha256(CAST(at AS string)) AS s"), output("seen", "watched://all", "s"),
		group("n", "s", "", "count(*) AS n"), output("out", "memory://out", "n"))}
}

// occupy starts a job that never ends, and returns once that is running. Stop cancels it, and waits.
func occupy(t testing.TB, pool *local.Pool, memory profiles.Size, look func()) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	running := make(chan struct{})
	started := sync.OnceFunc(func() { close(running) })
	large := newTenant(t, pool, memory, 1<<40, func() {
		started()
		look()
	})
	var build sync.WaitGroup
	build.Go(func() { _, _ = large.try(ctx, large.plan) })
	<-running
	return func() {
		cancel()
		build.Wait()
	}
}

func TestASmallJobRunsBesideOneThatWantsTheWholePool(t *testing.T) {
	pool := newPool(t, 1, profiles.GiB)
	defer occupy(t, pool, 4*profiles.GiB, func() {})()
	small := newTenant(t, pool, 256*profiles.MiB, 10_000, func() {})
	equal(t, "its notes", small.run(small.plan).Notes, nil)
	small.holds("memory://out", "40000")
}

func TestAJobThatWaitsInAConnectorKeepsNoOtherFromTheCores(t *testing.T) {
	pool, blocked := newPool(t, 1, profiles.GiB), make(chan struct{})
	defer occupy(t, pool, profiles.MiB, func() { <-blocked })()
	defer close(blocked)
	small := newTenant(t, pool, profiles.MiB, 1, func() {})
	small.run(small.plan)
	small.holds("memory://out", "4")
}

func TestAJobWaitsForMemoryUntilThereIsSomeOrItIsCancelled(t *testing.T) {
	pool := newPool(t, 2, profiles.GiB)
	stop := occupy(t, pool, 512*profiles.MiB, func() {})
	second := newTenant(t, pool, 2*profiles.GiB, 10, func() {})

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if report, err := second.try(ctx, second.plan); !errors.Is(err, context.DeadlineExceeded) || report.Jobs[0].Rows != nil {
		t.Fatalf("it did not wait: %v", err)
	}

	second.Events = func(e execute.Event) {
		if e.Status == execute.Running {
			time.AfterFunc(20*time.Millisecond, stop)
		}
	}
	notes := second.run(second.plan).Notes
	second.holds("memory://out", "40")
	if !slices.ContainsFunc(notes, func(note string) bool { return strings.HasPrefix(note, "it had 768MiB of its profile's 2GiB") }) {
		t.Errorf("got the notes %q", notes)
	}
}

func TestAStreamLargerThanThePoolIsRefused(t *testing.T) {
	r := withTicks(t)
	r.Pool = newPool(t, 1, profiles.GiB)
	_ = r.fails(compile(t, plan.Spec{Mode: graph.Stream}, ticks(), output("out", "memory://out", "in")), "the whole pool has 1GiB")
	if _, err := local.NewPool(0, profiles.GiB); err == nil {
		t.Error("a pool can have no core")
	}
}

// BenchmarkSmallJobInAPool times a job on one core, alone and beside some that never end.
func BenchmarkSmallJobInAPool(b *testing.B) {
	for _, others := range []int{0, 1, 3} {
		b.Run(fmt.Sprint("beside ", others), func(b *testing.B) {
			pool := newPool(b, 1, 4*profiles.GiB)
			for range others {
				defer occupy(b, pool, profiles.GiB, func() {})()
			}
			small := newTenant(b, pool, 256*profiles.MiB, 100_000, func() {})
			for b.Loop() {
				small.run(small.plan)
			}
		})
	}
}
