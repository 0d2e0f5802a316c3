package local_test

import (
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

func inThree() map[string]partition.Source { return map[string]partition.Source{"in": {Partitions: 3}} }

func byK(partitions int, partitioner string) partition.Source {
	return partition.Source{Partitions: partitions, Key: []string{"k"}, Partitioner: partitioner}
}

func TestFalseKeyFailsTheJobUnlessTrusted(t *testing.T) {
	for partitioner, want := range map[string]string{"murmur2": "murmur2 puts in partition", "ours": "in more than one partition"} {
		r := newRig(t)
		p := compile(t, plan.Spec{Profiles: shards(3), Sources: map[string]partition.Source{"in": byK(3, partitioner)}},
			scattered(r), group("s", "in", "k", "sum(v) AS v"), output("out", "memory://out", "s"))
		if err := r.fails(p, `the declared key of "in" is false`, want); !execute.IsPermanent(err) {
			t.Error("a false key would be tried again")
		}
		r.holds("memory://out")
		r.TrustKeys = true
		r.run(p)
		r.holds("memory://out", "a,1", "a,2", "a,4", "b,10", "b,20", "b,40")
	}
}

func TestOpaqueKeyIsCheckedAcrossAJoin(t *testing.T) {
	r := newRig(t)
	r.write("l/p0.csv", "k,v", "a,1")
	r.write("l/p1.csv", "k,v", "b,2")
	r.write("r/p0.csv", "k,w", "a,3")
	r.write("r/p1.csv", "k,w", "b,4")
	p := compile(t, plan.Spec{Sources: map[string]partition.Source{"l": byK(2, "ours"), "r": byK(2, "ours")}}, input("l", "l/*.csv", "k string, v int64"),
		input("r", "r/*.csv", "k string, w int64"), join("j", graph.InnerJoin, "l", "r", "k"), output("out", "memory://out", "j"))
	equal(t, "crossed", r.run(p).Crossed, nil)
	r.write("r/p0.csv", "k,w", "b,4") // Each side is true to itself.
	r.write("r/p1.csv", "k,w", "a,3")
	_ = r.fails(p, `join "j"`, "in more than one partition")
	r.holds("memory://out", "a,1,3", "b,2,4")
}

func TestFalseKeyInAStreamIsFoundAcrossARestart(t *testing.T) {
	for _, partitioner := range []string{"murmur2", "ours"} {
		live(t, func(t *testing.T, r *rig) {
			in, spec := r.feed("in", 2), streaming(2)
			spec.Sources = map[string]partition.Source{"in": byK(2, partitioner)}
			p := summing(t, spec, "v")
			in.send(0, at(1, "a", 1)) // where murmur2 puts it
			r.start(p).stop()
			in.send(1, at(2, "a", 2))
			in.Close()
			_ = r.fails(p, `the declared key of "in" is false`)
			r.holds("memory://out")
		})
	}
}

func TestOutputWrittenByKeyIsAggregatedInPlace(t *testing.T) {
	r := newRig(t)
	report := r.run(compile(t, plan.Spec{Profiles: shards(3), Sources: map[string]partition.Source{"keyed": byK(4, "crc32")}},
		scattered(r), folder("keyed", "in"), group("s", "keyed", "k", "sum(v) AS v"), output("out", "memory://out", "s")))
	equal(t, "crossed", report.Crossed, nil)
	r.holds("memory://out", "a,7", "b,70")
}

func TestWrongCountOfPartitions(t *testing.T) {
	r := newRig(t)
	r.Sources["ticks"] = ticker{partitions: 2, rows: 1, keys: 1}
	_ = r.fails(compile(t, plan.Spec{Sources: inThree()}, input("in", "ticks://all", tickColumns), output("out", "memory://out", "in")), "2 partitions where 3 are declared")
}
