package local_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
)

func folder(id, from string) graph.Node {
	return node(id, graph.Output{URI: id + "/", Options: map[string]string{"format": "csv"}}, from)
}

func TestJobReadsAnothersStreamInOrder(t *testing.T) {
	for _, between := range []graph.Node{folder("clean", "in"), output("clean", "memory://clean", "in")} {
		live(t, func(t *testing.T, r *rig) {
			in, spec := r.feed("in", 2), streaming(2)
			spec.Groups = map[string][]string{"first": {"clean"}, "second": {"out"}}
			p := compile(t, spec, timed("in", "memory://in", graph.EventTime{Delay: 5 * time.Second}), between, sums("s", "clean"), folder("out", "s"))
			in.send(0, at(12, "a", 1), at(8, "a", 2), at(21, "a", 4))
			in.send(1, at(3, "a", 8), at(19, "a", 16))
			b := r.start(p)
			r.holds("out/", "00:00,00:10,a,10")
			b.stop()
			in.send(1, at(15, "a", 32))
			in.Close()
			equal(t, "late", r.run(p).Late, map[string]int64{"clean": 0})
			r.holds("out/", "00:00,00:10,a,10", "00:10,00:20,a,49", "00:20,00:30,a,4")

			r.Resume = map[string]execute.Resume{"first": execute.Replay}
			equal(t, "rows replayed downstream", r.run(p).Rows["out"], 3)
			r.holds("out/", "00:00,00:10,a,10", "00:10,00:20,a,49", "00:20,00:30,a,4")
		})
	}
}

func TestPipelinesRollUpThroughAMemoryStream(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		in := r.feed("in", 2)
		_, err := r.store.NewStream("states", memory.StreamConfig{Writers: []string{"0", "1"}})
		must(t, err)
		mean := graph.Aggregate{By: []string{"k"}, Columns: []string{"avg(v) AS mean"}, Window: &graph.Window{Column: "at", Size: 10 * time.Second}, Phase: graph.Partial}
		var builds []*running
		for shard := range 2 {
			spec := streaming(1)
			spec.Name, spec.Sources = fmt.Sprint(shard), map[string]partition.Source{"in": {Partitions: 2, Take: &partition.Take{Shard: shard, Of: 2}}}
			builds = append(builds, r.start(compile(t, spec, events("in"), node("part", mean, "in"),
				node("states", graph.Output{URI: "memory://states", Options: map[string]string{"writer": spec.Name}}, "part"))))
		}
		mean.Phase = graph.Merge
		builds = append(builds, r.start(compile(t, streaming(2), node("states", graph.Input{
			URI: "memory://states", Schema: schema("window_start timestamp, window_end timestamp, k string, mean string"), Time: &graph.EventTime{Column: "window_end"},
		}), node("merged", mean, "states"), output("out", "memory://out", "merged"))))

		in.send(0, at(1, "a", 1), at(2, "a", 2), at(11, "a", 7), at(25, "b", 1))
		in.send(1, at(3, "a", 9), at(12, "a", 8), at(26, "b", 2))
		settle()
		r.holds("memory://out", "00:00,00:10,a,4.0")
		in.Close()
		for _, b := range builds {
			b.end()
		}
		r.holds("memory://out", "00:00,00:10,a,4.0", "00:10,00:20,a,7.5", "00:20,00:30,b,1.5")
	})
}

func TestStreamJobsFailApart(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		in, spec := r.feed("in", 1), streaming(1)
		spec.Groups = map[string][]string{"broken": {"copy", "ratios"}}
		b := r.start(compile(t, spec, events("in"), project("ratio", "in", "1 / v AS r"),
			output("copy", "memory://copy", "in"), output("ratios", "memory://ratios", "ratio"), output("other", "memory://other", "in")))
		for second, v := range []int64{2, 0, 4} {
			in.send(0, at(int64(second), "a", v))
			settle()
		}
		in.Close()
		<-b.done
		equal(t, "statuses", statuses(b.report), map[string]execute.Status{"broken": execute.Failed, "default": execute.Succeeded})
		r.holds("memory://copy", "00:00,a,2")
		r.holds("memory://ratios", "0.5")
		r.holds("memory://other", "00:00,a,2", "00:01,a,0", "00:02,a,4")
	})
}
