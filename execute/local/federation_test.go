package local_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// federation is the plans of one round.
type federation struct {
	nodes []*plan.Plan
	merge *plan.Plan
}

// cut says how to federate a pipeline whose input is "in".
type cut struct {
	mode              graph.Mode
	partitions, nodes int
	via, round        string
}

func (c cut) of(t testing.TB, steps ...graph.Node) (f federation) {
	t.Helper()
	var b graph.Builder
	for _, n := range steps {
		b.AddNode(n)
	}
	g, err := b.Build()
	must(t, err)
	spec := plan.Spec{Mode: c.mode, Graph: g, Sources: map[string]partition.Source{"in": {Partitions: c.partitions}}}
	specs, err := plan.Federate(t.Context(), spec, plan.FederateOptions{Nodes: c.nodes, Via: c.via})
	must(t, err)
	for _, part := range append(specs.Nodes, specs.Merge) {
		part.Params["round"] = c.round
		p, err := plan.Compile(part)
		must(t, err)
		f.nodes = append(f.nodes, p)
	}
	f.nodes, f.merge = f.nodes[:c.nodes], f.nodes[c.nodes]
	return f
}

func (r *rig) runAll(plans ...*plan.Plan) {
	r.t.Helper()
	for _, p := range plans {
		r.run(p)
	}
}

// sales has three partitions, whose sums are 1, 20 and 300.
func sales(t *testing.T) *rig {
	r := newRig(t)
	for i, v := range []string{"1", "20", "300"} {
		r.write(fmt.Sprintf("in/%d.csv", i), "k,v", "a,"+v)
	}
	return r
}

func totalOfSales(t *testing.T, via, round, total string) federation {
	return cut{partitions: 3, nodes: 3, via: via, round: round}.of(t,
		input("in", "in/", "k string, v int64"), group("sum", "in", "k", total+" AS v"), output("out", "out.csv", "sum"))
}

func TestAMergeTakesEachNodeOnceOrFailsByItsName(t *testing.T) {
	second := func(r *rig) string { return filepath.Join(r.Root, "via", "sum-node-1") }
	partOf := func(r *rig) string {
		parts, err := filepath.Glob(filepath.Join(second(r), "part-*"))
		must(r.t, err)
		return parts[0]
	}
	for says, spoil := range map[string]func(*testing.T, *rig){
		"node-1 is missing": func(t *testing.T, r *rig) { must(t, os.RemoveAll(second(r))) },
		`node-1 is stale: what is there has round = "monday", and the merge has "tuesday"`: func(t *testing.T, r *rig) {
			r.run(totalOfSales(t, "via/", "monday", "sum(v)").nodes[1])
		},
		"node-1 is stale: what is there was written with other logic": func(t *testing.T, r *rig) {
			r.run(totalOfSales(t, "via/", "tuesday", "sum(v + 1)").nodes[1])
		},
		"node-1 is stale: what is there is from node-0": func(t *testing.T, r *rig) {
			must(t, os.RemoveAll(second(r)))
			must(t, os.CopyFS(second(r), os.DirFS(filepath.Join(r.Root, "via", "sum-node-0"))))
		},
		"node-1 is repeated": func(t *testing.T, r *rig) {
			data, err := os.ReadFile(partOf(r))
			must(t, err)
			must(t, os.WriteFile(filepath.Join(second(r), "copy.parquet"), data, 0o666))
		},
		"it has a row that no node wrote": func(t *testing.T, r *rig) {
			r.write("forged.csv", "k,v,_pipeplan", "a,x,")
			r.run(compile(t, plan.Spec{}, input("in", "forged.csv", "k string, v string, _pipeplan string"),
				node("out", graph.Output{URI: "via/sum-node-1/", Write: graph.Append, Options: map[string]string{"format": "parquet"}}, "in")))
		},
	} {
		t.Run(says, func(t *testing.T) {
			r, f := sales(t), totalOfSales(t, "via/", "tuesday", "sum(v)")
			r.runAll(f.nodes...)
			spoil(t, r)
			_ = r.fails(f.merge, says, "node-1")
			r.holds("out.csv")
		})
	}
}

func TestAContributionThatLostAPartIsIncomplete(t *testing.T) {
	r := sales(t)
	f := cut{partitions: 3, nodes: 1, via: "via/"}.of(t, input("in", "in/", "k string, v int64"), output("out", "out.csv", "in"))
	r.runAll(f.nodes...)
	parts, err := filepath.Glob(filepath.Join(r.Root, "via", "*", "part-*"))
	must(t, err)
	equal(t, "parts", len(parts), 2)
	must(t, os.Remove(parts[1]))
	_ = r.fails(f.merge, "node-0 is incomplete: a segment has 2 of its 3 rows")
}

func TestRoundsShareAPlaceThatIsAppendedTo(t *testing.T) {
	r := sales(t)
	monday, tuesday := totalOfSales(t, "memory://via/", "monday", "sum(v)"), totalOfSales(t, "memory://via/", "tuesday", "sum(v)")
	r.runAll(monday.nodes...)
	r.write("in/0.csv", "k,v", "a,4")
	r.runAll(tuesday.nodes[:2]...)
	_ = r.fails(tuesday.merge, "node-2 is stale")
	r.runAll(tuesday.nodes[2], tuesday.merge)
	r.holds("out.csv", "a,324")
	r.run(monday.merge)
	r.holds("out.csv", "a,321")
	r.run(tuesday.nodes[0])
	_ = r.fails(tuesday.merge, "node-0 is repeated", "a new round")
}

func TestANewRoundIsNeverSkippedAsUnchanged(t *testing.T) {
	r := sales(t).remembering()
	monday, tuesday := totalOfSales(t, "via/", "monday", "sum(v)"), totalOfSales(t, "via/", "tuesday", "sum(v)")
	r.runAll(append(monday.nodes, monday.merge)...)
	equal(t, "the same round is unchanged", r.run(monday.merge).Status, execute.Unchanged)
	_ = r.fails(tuesday.merge, "is stale")
	r.runAll(append(tuesday.nodes, tuesday.merge)...)
	r.holds("out.csv", "a,321")
}

func windowedSums(t *testing.T, nodes int, round string, clock graph.EventTime) federation {
	return cut{mode: graph.Stream, partitions: 3, nodes: nodes, via: "via/", round: round}.of(t,
		timed("in", "memory://in", clock), node("kept", graph.Filter{Where: "v > 0"}, "in"), sums("sum", "kept"), output("out", "out.csv/", "sum"))
}

// trouble returns what the merge's progress says of the node that holds an input back.
func (b *running) trouble(input string) string {
	for _, bound := range (<-b.status).Bounds {
		if bound.Node == input {
			return bound.HeldBy + ": " + bound.Trouble
		}
	}
	return "it holds nothing back"
}

func TestASlowNodeMakesNoRowLateAndAQuietOneHoldsNothingBack(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		f, in := windowedSums(t, 3, "1", graph.EventTime{}), r.feed("in", 3)
		in.send(0, at(1, "a", 1), at(95, "a", 2))
		in.send(1, at(2, "a", 0), at(10, "a", 0)) // Its rows are all filtered out.
		in.send(2, at(3, "a", 30), at(50, "a", 40))
		merge := r.start(f.merge)
		first, second := r.start(f.nodes[0]), r.start(f.nodes[1])
		r.holds("out.csv/")
		equal(t, "the trouble", merge.trouble("sum.node-2"), "node-2: the contribution of node-2 is missing")

		third := r.start(f.nodes[2])
		settle()
		r.holds("out.csv/", "00:00,00:10,a,31")
		in.Close()
		first.end()
		second.end()
		third.end()
		equal(t, "late rows", merge.end().Late, map[string]int64{"sum.node-0": 0, "sum.node-1": 0, "sum.node-2": 0})
		r.holds("out.csv/", "00:00,00:10,a,31", "00:50,01:00,a,40", "01:30,01:40,a,2")
	})
}

func TestAMergeDoesNotHoldAllOfALargeCommit(t *testing.T) {
	const rows = 6_000_000
	r := newRig(t).remembering()
	r.SnapshotEvery = time.Hour
	r.Sources["ticks"] = ticker{partitions: 4, rows: rows / 4, keys: 10}
	medians := windowed("usual", "in", graph.Window{Column: "at", Size: time.Second}, "median(v) AS v", "count(*) AS n")
	in := node("in", graph.Input{URI: "ticks://all", Schema: schema(tickColumns), Time: &graph.EventTime{Column: "at"}})
	f := cut{mode: graph.Stream, partitions: 4, nodes: 2, via: "via/"}.of(t, in, medians, output("out", "memory://out", "usual"))
	r.runAll(f.nodes...)
	f.merge.Jobs[0].Profile.Memory = 56 << 20 // It needs about 14 MiB, and 72 if watermarks come only with commits.
	r.run(f.merge)
	windows := r.lines("memory://out")
	equal(t, "windows", len(windows), rows/400)
	for _, window := range windows {
		if !strings.HasSuffix(window, ",1.0,400") {
			t.Fatalf("got the window %s", window)
		}
	}
}

func TestNodesWithManyRowsBeforeTheirFirstWatermarksDoNotWaitForEachOther(t *testing.T) {
	const keys = 150_000
	r := newRig(t)
	r.Sources["ticks"] = ticker{partitions: 2, rows: keys, keys: keys}
	in := node("in", graph.Input{URI: "ticks://all", Schema: schema(tickColumns), Time: &graph.EventTime{Column: "at", Delay: time.Hour}})
	hourly := windowed("sum", "in", graph.Window{Column: "at", Size: time.Hour}, "sum(v) AS v")
	f := cut{mode: graph.Stream, partitions: 2, nodes: 2, via: "via/"}.of(t, in, hourly, output("out", "memory://out", "sum"))
	r.runAll(f.nodes...)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	report, err := r.try(ctx, f.merge)
	must(t, err)
	equal(t, "rows", report.Jobs[0].Rows["out"], keys)
}

func TestANodeWhosePartitionsAreIdleHoldsNothingBack(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		f, in := windowedSums(t, 3, "1", graph.EventTime{Idle: 20 * time.Second}), r.feed("in", 3)
		in.send(1, at(1, "a", 20)) // The last partition never has a row.
		for _, p := range f.nodes {
			defer r.start(p).stop()
		}
		merge := r.start(f.merge)
		for second := int64(2); second < 60; second += 3 {
			in.send(0, at(second, "b", 1))
			settle()
		}
		r.holds("out.csv/", "00:00,00:10,a,20", "00:00,00:10,b,3", "00:10,00:20,b,3", "00:20,00:30,b,4", "00:30,00:40,b,3", "00:40,00:50,b,3")

		in.send(1, at(12, "a", 5), at(70, "a", 6))
		settle()
		settle()
		equal(t, "rows that are late after it wakes", merge.stop().Late["sum.node-1"], 1)
	})
}

func TestANodeThatWakesDoesNotWaitForItsSnapshot(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		f, in := windowedSums(t, 2, "1", graph.EventTime{Idle: 5 * time.Second}), r.feed("in", 3)
		slow := *r
		slow.SnapshotEvery = time.Minute
		defer slow.start(f.nodes[1]).stop()
		defer r.start(f.nodes[0]).stop()
		defer r.start(f.merge).stop()
		time.Sleep(time.Minute)
		in.send(2, at(1, "a", 20))
		settle()
		in.send(0, at(2, "a", 1), at(11, "a", 1))
		time.Sleep(2 * time.Minute)
		r.holds("out.csv/", "00:00,00:10,a,21")
	})
}

func TestAStaleOrRepeatedNodeHoldsAStreamBack(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		f, in := windowedSums(t, 2, "new", graph.EventTime{}), r.feed("in", 3)
		for p := range 3 {
			in.send(p, at(1, "a", 1), at(11, "a", 1))
		}
		r.start(windowedSums(t, 2, "old", graph.EventTime{}).nodes[1]).stop()
		r.start(f.nodes[0]).stop()
		merge := r.start(f.merge)
		defer merge.stop()
		r.holds("out.csv/")
		says(t, fmt.Errorf("%s", merge.trouble("sum.node-1")), `node-1 is stale: what is there has round = "old"`)

		forgetful := *r
		forgetful.remembering().start(f.nodes[1]).stop()
		r.holds("out.csv/", "00:00,00:10,a,3")
		for p := range 3 {
			in.send(p, at(21, "a", 1))
		}
		r.start(f.nodes[0]).stop()
		forgetful.remembering().start(f.nodes[1]).stop()
		r.holds("out.csv/", "00:00,00:10,a,3")
		says(t, fmt.Errorf("%s", merge.trouble("sum.node-1")), "node-1 is repeated")
	})
}

func TestOtherNodesUnderARunningStreamNeedAReplay(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		in := r.feed("in", 3)
		copying := func(nodes int, round string) federation {
			return cut{mode: graph.Stream, partitions: 3, nodes: nodes, via: "via/", round: round}.of(t, events("in"), output("out", "out.csv/", "in"))
		}
		for p := range 3 {
			in.send(p, at(1, "a", int64(p)))
		}
		two, three := copying(2, "1"), copying(3, "2")
		for _, p := range append(two.nodes, two.merge) {
			r.start(p).stop()
		}
		for _, p := range []*plan.Plan{three.nodes[0], three.nodes[1], three.merge} {
			_ = r.fails(p, "another number of nodes", "replay each with a new round")
			_ = r.resuming(execute.Reset).fails(p, "replay each with a new round")
		}
		for _, p := range append(three.nodes, three.merge) {
			r.resuming(execute.Replay).start(p).stop()
		}
		in.send(2, at(2, "b", 9))
		in.Close()
		r.runAll(append(three.nodes, three.merge)...)
		r.holds("out.csv/", "00:01,a,0", "00:01,a,1", "00:01,a,2", "00:02,b,9")
	})
}

func TestContributionsAreAFeatureToClaim(t *testing.T) {
	f := totalOfSales(t, "via/", "1", "sum(v)")
	for _, p := range []*plan.Plan{f.nodes[0], f.merge} {
		equal(t, "features", strings.Join(p.Jobs[0].Features, ","), "contribution")
	}
}
