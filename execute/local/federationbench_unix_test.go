//go:build unix

package local_test

import (
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// cpu returns the milliseconds of it that the process takes to build a plan.
func (r *rig) cpu(p *plan.Plan) float64 {
	used := func() time.Duration {
		var usage syscall.Rusage
		must(r.t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before := used()
	r.run(p)
	return (used() - before).Seconds() * 1000
}

// BenchmarkFederation sums twelve partitions of CSV by key, and gives the CPU time of the busiest node and of the merge.
func BenchmarkFederation(b *testing.B) {
	const partitions = 12
	for _, size := range []struct{ rows, groups int }{{1_200_000, 1_000}, {12_000_000, 1_000}, {12_000_000, 10_000}, {12_000_000, 100_000}} {
		r := newRig(b)
		lines := []string{"k,v"}
		for i := range size.rows / partitions {
			lines = append(lines, fmt.Sprintf("key%d,%d", i*7919%size.groups, i%1000))
		}
		for p := range partitions {
			r.write(fmt.Sprintf("in/%d.csv", p), lines...)
		}
		steps := []graph.Node{input("in", "in/", "k string, v int64"), group("sum", "in", "k", "sum(v) AS v", "count(*) AS n"), output("out", "out.csv", "sum")}
		for _, nodes := range []int{1, 2, 3, 6, 12} {
			f := cut{partitions: partitions, nodes: nodes, via: "via/"}.of(b, steps...)
			b.Run(fmt.Sprintf("rows=%d/groups=%d/nodes=%d", size.rows, size.groups, nodes), func(b *testing.B) {
				var busiest, merge []float64
				for b.Loop() {
					most := 0.0
					for _, node := range f.nodes {
						most = max(most, r.cpu(node))
					}
					busiest, merge = append(busiest, most), append(merge, r.cpu(f.merge))
					equal(b, "groups", len(r.lines("out.csv")), size.groups)
				}
				b.ReportMetric(median(busiest), "node-cpu-ms")
				b.ReportMetric(median(merge), "merge-cpu-ms")
			})
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
