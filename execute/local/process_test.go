package local_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

const workerPlan = "PIPEPLAN_TEST_WORKER_PLAN"

// TestMain makes the test binary a worker, if it is given a plan.
func TestMain(m *testing.M) {
	if path := os.Getenv(workerPlan); path == "" {
		m.Run()
	} else if err := work(path, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

const ticksEach = 8400

// work runs a plan under its own folder, and prints a line once a stream is running.
// Its argument, if any, is how many rows of each partition of the ticker have come.
func work(path string, args []string) error {
	var p plan.Plan
	text, err := os.ReadFile(path)
	if err = errors.Join(err, p.UnmarshalJSON(text)); err != nil {
		return err
	}
	limit := int64(ticksEach)
	if len(args) > 0 {
		_, err = fmt.Sscan(args[0], &limit)
	}
	source := ticker{partitions: 3, rows: ticksEach, keys: 7, limit: func(int) int64 {
		time.Sleep(100 * time.Microsecond) // so that snapshots fall among the rows
		return limit
	}}
	root := filepath.Dir(path)
	runner := local.New(local.Config{
		Root: root, State: filepath.Join(root, "state"), SnapshotEvery: 2 * time.Millisecond, BatchRows: 64, Sources: map[string]connect.Source{"ticks": source},
	})
	_, failure := execute.Build(context.Background(), &p, runner, execute.Options{Restarts: -1, Events: func(e execute.Event) {
		if e.Progress != nil {
			fmt.Println("running")
		}
	}})
	return errors.Join(err, failure)
}

func (r *rig) worker(p *plan.Plan, args ...string) *exec.Cmd {
	text, err := p.MarshalJSON()
	must(r.t, err)
	r.write(p.Name+".plan", string(text))
	self, err := os.Executable()
	must(r.t, err)
	cmd := exec.CommandContext(r.t.Context(), self, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), workerPlan+"="+filepath.Join(r.Root, p.Name+".plan"), "GORACE=atexit_sleep_ms=0"), os.Stderr
	return cmd
}

func TestStreamKilledTwentyTimesGivesTheSameRows(t *testing.T) {
	t.Parallel()
	pipeline := func(n int) *plan.Plan {
		return compile(t, streaming(n), node("in", graph.Input{URI: "ticks://all", Schema: schema(tickColumns), Time: &graph.EventTime{Column: "at"}}),
			windowed("s", "in", graph.Window{Column: "at", Size: 700 * time.Millisecond, Slide: 350 * time.Millisecond}, "sum(v) AS v"),
			folder("sums", "s"), folder("copy", "in"))
	}
	calm, killed := newRig(t), newRig(t)
	must(t, calm.worker(pipeline(2)).Run())
	random := rand.New(rand.NewPCG(6, 20))
	for i := range 20 {
		cmd := killed.worker(pipeline(1+random.IntN(3)), fmt.Sprint((i+1)*ticksEach/21)) // It cannot end before it is killed.
		out, err := cmd.StdoutPipe()
		must(t, errors.Join(err, cmd.Start()))
		if i%5 != 4 { // Some die while they recover.
			_, err = bufio.NewReader(out).ReadString('\n')
		}
		time.Sleep(time.Duration(random.IntN(40_000)) * time.Microsecond)
		must(t, errors.Join(err, cmd.Process.Kill()))
		says(t, cmd.Wait())
	}
	if len(killed.lines("copy/")) == 0 {
		t.Error("the killed runs published nothing, so the last one resumes nothing")
	}
	must(t, killed.worker(pipeline(2)).Run())
	equal(t, "rows of the undisturbed run", [2]int{len(calm.lines("copy/")), len(calm.lines("sums/"))}, [2]int{3 * ticksEach, 25 * 7})
	for _, uri := range []string{"sums/", "copy/"} {
		equal(t, uri, strings.Join(sorted(killed.lines(uri)), "\n"), strings.Join(sorted(calm.lines(uri)), "\n"))
	}
}

func TestThreeDuplicatesMergeToTheOneProcessAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for p := range 10 {
		lines := []string{"k,v", fmt.Sprint("b,", p%4)}
		for range p + 1 {
			lines = append(lines, fmt.Sprint("a,", p))
		}
		r.write(fmt.Sprintf("in/p%d.csv", p+1), lines...)
	}
	in := input("in", "in/*.csv", "k string, v int64")
	totals := func(phase graph.Phase) graph.Node {
		return node("totals", graph.Aggregate{By: []string{"k"}, Columns: []string{"count(*) AS n", "avg(v) AS mean", "count(DISTINCT v) AS kinds"}, Phase: phase}, "in")
	}
	var duplicates []*exec.Cmd
	for shard := range 3 {
		spec := plan.Spec{Name: fmt.Sprint(shard), Sources: map[string]partition.Source{"in": {Partitions: 10, Take: &partition.Take{Shard: shard, Of: 3}}}}
		duplicates = append(duplicates, r.worker(compile(t, spec, in, totals(graph.Partial), output("out", fmt.Sprintf("states/%d.csv", shard), "totals"))))
		must(t, duplicates[shard].Start())
	}
	for _, cmd := range duplicates {
		must(t, cmd.Wait())
	}
	r.run(compile(t, plan.Spec{}, input("in", "states/*.csv", "k string, n string, mean string, kinds string"), totals(graph.Merge), output("out", "merged.csv", "totals")))
	r.run(compile(t, plan.Spec{}, in, totals(""), output("out", "alone.csv", "totals")))
	r.holds("merged.csv", "a,55,6.0,10", "b,10,1.3,4")
	r.holds("alone.csv", "a,55,6.0,10", "b,10,1.3,4")
}
