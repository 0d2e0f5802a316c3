package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

func TestAStreamPastItsMemoryNamesTheNodeAndItsRemedy(t *testing.T) {
	ticks := node("in", graph.Input{URI: "ticks://all", Schema: schema(tickColumns), Time: &graph.EventTime{Column: "at", Delay: 1e6 * time.Hour}})
	window, span := &graph.Window{Column: "at", Size: time.Millisecond}, &graph.Within{Left: "at", Right: "at", Span: time.Second}
	for remedy, step := range map[string]graph.Node{
		"shorten its windows":  node("big", graph.Aggregate{Window: window, Columns: []string{"sum(v) AS v"}}, "in"),
		"give its inputs less": node("big", graph.Sort{Order: []string{"at"}}, "in"),
		"shorten its span":     node("big", graph.Join{Type: graph.SemiJoin, On: [][2]string{{"k", "k"}}, Within: span}, "in", "in"),
	} {
		r := newRig(t)
		r.Sources["ticks"], r.Sinks["drain"] = ticker{partitions: 1, rows: 1 << 30, keys: 1 << 30}, &drain{}
		p := compile(t, plan.Spec{Mode: graph.Stream, Profiles: sized(1, 1<<20)}, ticks, step, output("out", "drain://out", "big"))
		err := r.fails(p, step.Op.Name()+` "big"`, `profile "test"`, `give the job a profile with more or, for "big", which holds most`, remedy)
		if !execute.IsPermanent(err) {
			t.Error("the job would be tried again")
		}
	}
}

// diamond joins each row with the total of its key, so all the rows must wait for the totals.
func diamond(t *testing.T, spec plan.Spec, storage checkpoint.Storage) *plan.Plan {
	spec.Checkpoints = map[string]checkpoint.Storage{"in": storage}
	return compile(t, spec, input("in", "ticks://all", tickColumns), group("totals", "in", "k", "sum(v) AS total"), join("j", graph.InnerJoin, "in", "totals", "k"),
		group("all", "j", "", "count(*) AS n", "sum(total) AS s", "count(DISTINCT k) AS keys"), output("out", "memory://out", "all"))
}

func TestDiamondEndsAtQueueSizeOne(t *testing.T) {
	for _, storage := range []checkpoint.Storage{checkpoint.Memory, checkpoint.Disk} {
		for _, strategy := range []partition.Strategy{partition.Broadcast, partition.Shuffle, partition.Gather} {
			t.Run(fmt.Sprint(storage, " ", strategy), func(t *testing.T) {
				r := newRig(t)
				r.Sources["ticks"], r.QueueSize, r.BatchRows = ticker{partitions: 4, rows: 1000, keys: 10}, 1, 8
				r.run(diamond(t, plan.Spec{Profiles: shards(4), Strategies: map[string]partition.Strategy{"j": strategy}}, storage))
				r.holds("memory://out", "4000,1600000,10")
			})
		}
	}
}

func TestCheckpointOnDiskNeedsLittleMemory(t *testing.T) {
	r := newRig(t)
	r.Sources["ticks"] = ticker{partitions: 1, rows: 300_000, keys: 10}
	spec := plan.Spec{Profiles: sized(2, 1<<20)}
	_ = r.fails(diamond(t, spec, checkpoint.Memory), `for "j", which holds most`, "keep its checkpoint on disk")
	for _, storage := range []checkpoint.Storage{checkpoint.Disk, checkpoint.Auto} {
		r.run(diamond(t, spec, storage))
		r.holds("memory://out", "300000,9000000000,10")
	}
	entries, err := os.ReadDir(filepath.Join(r.Root, ".pipeplan"))
	must(t, err)
	for _, e := range entries {
		if !e.IsDir() {
			t.Errorf("%s is left behind", e.Name())
		}
	}
}

func TestKeyRepeatedAMillionTimesKeepsBatchesBounded(t *testing.T) {
	r, out := newRig(t), &drain{}
	r.Sources["ticks"], r.Sinks["drain"] = ticker{partitions: 1, rows: 1_000_000, keys: 1}, out
	r.write("few.csv", "k", "0", "0", "1")
	r.run(compile(t, plan.Spec{}, input("few", "few.csv", "k int64"), input("many", "ticks://all", "k int64"), join("j", graph.LeftJoin, "few", "many", "k"), output("out", "drain://out", "j")))
	equal(t, "rows", out.rows.Load(), 2_000_001)
	equal(t, "the largest batch", out.largest.Load(), 2048)
}
