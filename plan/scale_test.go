package plan_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// scaleGraph has 100 layers. The first is inputs and every tenth is outputs. A step reads
// the node above it, and half of them a neighbour of that too, so a job has some 30 steps.
func scaleGraph(b *testing.B, nodes int) *graph.Graph {
	var builder graph.Builder
	r, width := rand.New(rand.NewPCG(1, 1)), nodes/100
	for layer := range 100 {
		for i := range width {
			id, above := fmt.Sprint(layer, "/", i), fmt.Sprint(layer-1, "/", i)
			switch from := []string{above}; {
			case layer == 0:
				builder.Add(id, graph.Input{URI: "in/" + id})
			case layer%10 == 9:
				builder.Add(id, graph.Output{URI: "out/" + id}, above)
			default:
				if r.IntN(2) == 0 {
					from = append(from, fmt.Sprint(layer-1, "/", (i+1)%width))
				}
				builder.Add(id, graph.Custom{Kind: id}, from...)
			}
		}
	}
	g, err := builder.Build()
	if err != nil {
		b.Fatal(err)
	}
	return g
}

// scaleCost returns the seconds that f takes, and the bytes that it allocates.
func scaleCost(b *testing.B, f func() error) (seconds, bytes float64) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	if err := f(); err != nil {
		b.Fatal(err)
	}
	seconds = time.Since(start).Seconds()
	runtime.ReadMemStats(&after)
	return seconds, float64(after.TotalAlloc - before.TotalAlloc)
}

// BenchmarkScale compares, in one run, Compile with building and sorting the same graph
// in gonum, Advise with Compile, and 100,000 nodes with 10,000.
func BenchmarkScale(b *testing.B) {
	type totals struct{ gonum, compile, advise, compileBytes, adviseBytes float64 }
	var sizes [2]totals
	steps := 0.0
	for b.Loop() {
		for i, nodes := range []int{10_000, 100_000} {
			g, sum := scaleGraph(b, nodes), &sizes[i]
			seconds, _ := scaleCost(b, func() error {
				copied := simple.NewDirectedGraph()
				for n := range g.Len() {
					copied.AddNode(simple.Node(n))
					for _, p := range g.Parents(n) {
						copied.SetEdge(simple.Edge{F: simple.Node(p), T: simple.Node(n)})
					}
				}
				_, err := topo.SortStabilized(copied, nil)
				return err
			})
			sum.gonum += seconds
			seconds, bytes := scaleCost(b, func() error {
				p, err := plan.Compile(plan.Spec{Graph: g})
				for j := 0; err == nil && j < len(p.Jobs); j++ {
					steps += float64(i*len(p.Jobs[j].Steps)) / float64(len(p.Jobs))
				}
				return err
			})
			sum.compile, sum.compileBytes = sum.compile+seconds, sum.compileBytes+bytes
			seconds, bytes = scaleCost(b, func() error {
				_, err := plan.Advise(plan.Spec{Graph: g}, plan.AdviceOptions{})
				return err
			})
			sum.advise, sum.adviseBytes = sum.advise+seconds, sum.adviseBytes+bytes
		}
	}
	small, large := sizes[0], sizes[1]
	for unit, figure := range map[string]float64{
		"steps/job": steps / float64(b.N), "compile-s": large.compile / float64(b.N),
		"compile/gonum": large.compile / large.gonum, "advise/compile": large.advise / large.compile,
		"compile-time-10x": large.compile / small.compile, "compile-bytes-10x": large.compileBytes / small.compileBytes,
		"advise-time-10x": large.advise / small.advise, "advise-bytes-10x": large.adviseBytes / small.adviseBytes,
	} {
		b.ReportMetric(figure, unit)
	}
}
