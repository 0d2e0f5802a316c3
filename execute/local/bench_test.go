package local_test

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

const benchRows = 10_000_000

// writeGroupByTable writes a table in the shape of the H2O group-by benchmark's.
func writeGroupByTable(b *testing.B, path string) {
	f, err := os.Create(path)
	must(b, err)
	w, random := bufio.NewWriter(f), rand.New(rand.NewPCG(1, 2))
	upTo := func(n int) int { return 1 + random.IntN(n) }
	fmt.Fprintln(w, "id1,id2,id3,id4,id5,id6,v1,v2,v3")
	for range benchRows {
		fmt.Fprintf(w, "id%03d,id%03d,id%010d,%d,%d,%d,%d,%d,%d.%06d\n", upTo(100), upTo(100), upTo(benchRows/100),
			upTo(100), upTo(100), upTo(benchRows/100), upTo(5), upTo(15), random.IntN(100), random.IntN(1e6))
	}
	must(b, errors.Join(w.Flush(), f.Close()))
}

type plainTotal struct {
	v1, rows int64
	v3       float64
}

// plainLoop is the group-by that one would write with encoding/csv and a map.
func plainLoop(b *testing.B, path string, key int, averages bool) map[string]*plainTotal {
	f, err := os.Open(path)
	must(b, err)
	defer f.Close()
	r, groups := csv.NewReader(bufio.NewReaderSize(f, 1<<20)), map[string]*plainTotal{}
	r.ReuseRecord = true
	for _, err = r.Read(); err == nil; {
		var cells []string
		if cells, err = r.Read(); errors.Is(err, io.EOF) {
			return groups
		} else if err != nil {
			break
		}
		total := groups[cells[key]]
		if total == nil {
			total = &plainTotal{}
			groups[strings.Clone(cells[key])] = total
		}
		var v1 int64
		var v3 float64
		if v1, err = strconv.ParseInt(cells[6], 10, 64); err == nil && averages {
			v3, err = strconv.ParseFloat(cells[8], 64)
		}
		total.v1, total.v3, total.rows = total.v1+v1, total.v3+v3, total.rows+1
	}
	b.Fatal(err)
	return nil
}

func metric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// BenchmarkGroupByCSV times H2O's q1 and q3 from a file to a file, beside a plain loop that writes nothing.
func BenchmarkGroupByCSV(b *testing.B) {
	r := newRig(b)
	path := filepath.Join(r.Root, "table.csv")
	writeGroupByTable(b, path)
	table := input("table", "table.csv", "id1 string, id2 string, id3 string, id4 int64, id5 int64, id6 int64, v1 int64, v2 int64, v3 float64")
	for _, q := range []struct {
		name string
		key  int
		step graph.Node
	}{
		{"q1", 0, group("totals", "table", "id1", "sum(v1) AS v1")},
		{"q3", 2, group("totals", "table", "id3", "sum(v1) AS v1", "avg(v3) AS v3")},
	} {
		b.Run(q.name, func(b *testing.B) {
			r := *r
			r.t = b
			p := compile(b, plan.Spec{Profiles: shards(runtime.GOMAXPROCS(0))}, table, q.step, output("out", "out.csv", "totals"))
			start := time.Now()
			want := plainLoop(b, path, q.key, q.name == "q3")
			plain, allocations := time.Since(start), metric("/gc/heap/allocs:objects")
			for b.Loop() {
				r.run(p)
			}
			b.ReportMetric(float64(metric("/gc/heap/allocs:objects")-allocations)/float64(b.N*benchRows), "allocs/row")
			b.ReportMetric(plain.Seconds(), "plain-s")
			b.ReportMetric(plain.Seconds()/b.Elapsed().Seconds()*float64(b.N), "times-faster")
			rows := r.lines("out.csv")
			equal(b, "groups", len(rows), len(want))
			for _, row := range rows {
				if cells := strings.Split(row, ","); cells[1] != fmt.Sprint(want[cells[0]].v1) {
					b.Fatalf("got %s, and the plain loop %+v", row, want[cells[0]])
				}
			}
		})
	}
}

// BenchmarkRowsMoved counts what crosses between four shards to sum 10 million rows by 1,000 keys.
func BenchmarkRowsMoved(b *testing.B) {
	r := newRig(b)
	r.Sources["ticks"] = ticker{partitions: 4, rows: benchRows / 4, keys: 1000}
	moved := func(strategy partition.Strategy) float64 {
		spec := plan.Spec{
			Profiles: shards(4), Sources: map[string]partition.Source{"in": {Partitions: 4}},
			Strategies: map[string]partition.Strategy{"totals": strategy},
		}
		report := r.run(compile(b, spec, input("in", "ticks://all", tickColumns), group("totals", "in", "k", "sum(v) AS n"), output("out", "memory://out", "totals")))
		equal(b, "groups", report.Rows["totals"], 1000)
		return float64(report.Crossed["totals"])
	}
	for b.Loop() {
		rollup, gather := moved(partition.Rollup), moved(partition.Gather)
		b.ReportMetric(rollup, "rollup-rows")
		b.ReportMetric(gather, "gather-rows")
		b.ReportMetric(100*rollup/gather, "rollup-%")
	}
}

// heapDuring returns the median and the most MiB that the heap's objects, garbage included, took while f ran.
// The collector lets garbage grow to some percentage of what is live.
func heapDuring(percent int, f func()) (median, peak float64) {
	defer debug.SetGCPercent(debug.SetGCPercent(percent))
	runtime.GC()
	done, sampled := make(chan struct{}), make(chan []uint64)
	go func() {
		samples := make([]uint64, 0, 1<<17) // Growing would add to the longer run's heap.
		for tick := time.Tick(2 * time.Millisecond); ; {
			select {
			case <-tick:
				samples = append(samples, metric("/memory/classes/heap/objects:bytes"))
			case <-done:
				sampled <- samples
				return
			}
		}
	}()
	f()
	close(done)
	samples := <-sampled
	slices.Sort(samples)
	return float64(samples[len(samples)/2]) / (1 << 20), float64(samples[len(samples)-1]) / (1 << 20)
}

// BenchmarkStreamMemory compares the peak heap of a windowed count, with snapshots, over 10 and 100 million events.
// One partition stalls now and then, so that both runs meet the most skew that the runner allows.
// With GOGC at 10 that is what the job needs. At Go's default of 100 it also shows how long garbage has had to pile up.
func BenchmarkStreamMemory(b *testing.B) {
	const partitions, keys, window = 4, 20_000, 100 * time.Second
	p := compile(b, plan.Spec{Mode: graph.Stream, Profiles: shards(2)},
		node("in", graph.Input{URI: "ticks://all", Schema: schema(tickColumns), Time: &graph.EventTime{Column: "at", Delay: time.Second}}),
		node("counts", graph.Aggregate{By: []string{"k"}, Columns: []string{"sum(v) AS n"}, Window: &graph.Window{Column: "at", Size: window}}, "in"),
		output("out", "drain://out", "counts"))
	for _, sink := range []struct {
		name   string
		perRow time.Duration
		gogc   int
	}{{"fast-sink/gogc=10", 0, 10}, {"slow-sink/gogc=10", 4 * time.Microsecond, 10}, {"fast-sink/gogc=100", 0, 100}, {"slow-sink/gogc=100", 4 * time.Microsecond, 100}} {
		b.Run(sink.name, func(b *testing.B) {
			compareMemory(b, sink.gogc, func(r *rig, events int64) {
				out := &drain{perRow: sink.perRow}
				r.Sources["ticks"] = ticker{partitions: partitions, rows: events / partitions, keys: keys, stall: 10 * time.Millisecond}
				r.Sinks["drain"] = out
				r.run(p)
				equal(b, "rows", out.rows.Load(), events/partitions/window.Milliseconds()*keys)
			})
		})
	}
}

// compareMemory reports the heaps of a stream with snapshots, over 10 and 100 million events.
func compareMemory(b *testing.B, gogc int, run func(r *rig, events int64)) {
	for b.Loop() {
		for _, millions := range []int64{10, 100} {
			r := newRig(b).remembering()
			r.SnapshotEvery = 20 * time.Millisecond // so that the short run has its share of snapshots
			median, peak := heapDuring(gogc, func() { run(r, millions*1_000_000) })
			b.ReportMetric(median, fmt.Sprintf("median-MiB-at-%dM", millions))
			b.ReportMetric(peak, fmt.Sprintf("peak-MiB-at-%dM", millions))
		}
	}
}
