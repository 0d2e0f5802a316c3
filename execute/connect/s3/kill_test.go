package s3_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/internal/laketest"
)

const childVariable = "PIPEPLAN_S3_TEST_ENDPOINT"

func TestMain(m *testing.M) {
	endpoint := os.Getenv(childVariable)
	if endpoint == "" {
		m.Run()
	} else if err := runChild(endpoint, os.Args[1], os.Args[2], os.Args[3], os.Args[4], os.Args[5]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runChild(endpoint, prefix, root, state, build, document string) error {
	lake, err := connectTo(endpoint, prefix)
	if err == nil {
		options := execute.Options{Build: build, Restarts: 1000, Backoff: time.Microsecond}
		_, err = laketest.Build(context.Background(), document, laketest.Config(root, state, lake), options)
	}
	return err
}

// killer runs pipelines in processes of their own, through a proxy that fails their requests.
type killer struct {
	*laketest.Lake
	server *server
	proxy  *flaky
	// kills is how many each test is to make. They take longer than plain tests may, so those make fewer.
	kills, made int
}

func newKiller(t *testing.T) *killer {
	t.Parallel()
	s := newServer(t)
	k := &killer{Lake: s.lake(), server: s, proxy: s.flaky(), kills: 4}
	if s.real {
		k.kills = 20
	}
	return k
}

// start runs a document until the process ends, or is killed by stop.
func (k *killer) start(build, document string) (stop func(), ended <-chan error) {
	self, err := os.Executable()
	harness.OK(k.T, err)
	ctx, kill := context.WithCancel(k.T.Context())
	cmd := exec.CommandContext(ctx, self, k.server.prefix, k.Config.Root, k.Config.State, build, k.URI(document))
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+k.proxy.URL), &stderr
	harness.OK(k.T, cmd.Start())
	result, gone := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(gone)
		if err := cmd.Wait(); err != nil {
			result <- cmp.Or(ctx.Err(), fmt.Errorf("%w: %s", err, &stderr))
		}
		close(result)
	}()
	return func() {
		kill()
		<-gone
	}, result
}

// killAt runs a document until one of its next so many requests that write, and reports whether it had come to that.
func (k *killer) killAt(most int, build, document string) bool {
	reached, killed := make(chan struct{}), make(chan struct{})
	defer close(killed)
	k.proxy.after(most, func() {
		close(reached)
		<-killed
	})
	stop, ended := k.start(build, document)
	defer stop()
	select {
	case <-reached:
		k.made++
		return true
	case err := <-ended:
		harness.OK(k.T, err)
		k.proxy.after(1, func() {})
		return false
	}
}

// numbers puts an object with some, and returns them.
func (k *killer) numbers(object, first, count int) (lines []string) {
	for n := first; n < first+count; n++ {
		lines = append(lines, fmt.Sprint(n))
	}
	harness.OK(k.T, k.server.put(fmt.Sprintf("in/%d.csv", object), "n\n"+strings.Join(lines, "\n")))
	return lines
}

func (k *killer) checkTrouble() {
	k.T.Logf("%d kills, and %d failed requests", k.made, k.proxy.failures.Load())
	if k.made < k.kills || k.proxy.failures.Load() == 0 {
		k.T.Error("those are too few")
	}
}

func TestAStreamThatIsKilledLosesAndRepeatsNothing(t *testing.T) {
	k := newKiller(t)
	const stream = `{"version": 1, "mode": "stream", "nodes": [
		{"id": "in", "op": "input", "uri": "@/in/", "options": {"follow": "true", "chunk_bytes": "500"}, "schema": [{"name": "n", "type": "int64"}]},
		{"id": "all", "op": "output", "from": ["in"], "uri": "@/all/", "options": {"format": "delta"}},
		{"id": "parity", "op": "select", "from": ["in"], "columns": ["n", "n % 2 AS odd"]},
		{"id": "split", "op": "output", "from": ["parity"], "uri": "@/split/", "options": {"format": "delta"}, "partition_by": ["odd"]}],
		"groups": {"one": ["all", "split"]}}`
	var want []string
	for kill := range k.kills {
		want = append(want, k.numbers(kill, 1000*kill, 1000)...)
		const leastWrites = 5 // that new rows take: three files and two commits
		k.killAt(leastWrites, "stream", stream)
	}
	stop, ended := k.start("stream", stream)
	defer stop()
	want = append(want, k.numbers(k.kills, -1, 1)...)
	for _, uri := range []string{"@/all/", "@/split/"} {
		laketest.Await(t, "the last row", func() bool {
			rows, _ := k.Read(uri, "n int64", laketest.Delta())
			return len(ended) > 0 || len(rows) >= len(want)
		})
	}
	stop()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatalf("the stream ended by itself: %v", err)
	}
	k.Holds("@/all/", "n int64", laketest.Delta(), want...)
	k.Holds("@/split/", "n int64", laketest.Delta(), want...)
	k.checkTrouble()
}

func TestABatchThatIsKilledLosesAndRepeatsNothing(t *testing.T) {
	k := newKiller(t)
	const night = `{"version": 1, "nodes": [
		{"id": "in", "op": "input", "uri": "@/in/", "incremental": true, "schema": [{"name": "n", "type": "int64"}]},
		{"id": "log", "op": "output", "from": ["in"], "uri": "@/log/", "options": {"format": "delta"}, "write": "append"},
		{"id": "count", "op": "aggregate", "from": ["in"], "columns": ["count(*) AS n"]},
		{"id": "total", "op": "output", "from": ["count"], "uri": "@/total.csv"}],
		"groups": {"one": ["log", "total"]}}`
	var want []string
	for nights := 0; k.made < k.kills; nights++ {
		want = append(want, k.numbers(nights, 100*nights, 100)...)
		const mostWrites = 9 // Six commit a night, and others finish or clear what a killed one left.
		for killed := true; killed; {
			killed = k.killAt(mostWrites, fmt.Sprint("night-", nights), night)
		}
		k.Holds("@/log/", "n int64", laketest.Delta(), want...)
		k.Holds("@/total.csv", "n int64", nil, fmt.Sprint(len(want)))
	}
	k.checkTrouble()
}
