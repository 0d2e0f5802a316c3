package local_test

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

const nightColumns = "id int64, shop int64, day int64, seq int64, note string, amount decimal(9,2)"

// writeOrders writes a file with a row for each of n IDs.
func (r *rig) writeOrders(name string, n, seq int, idOf func(i int) int) {
	path := filepath.Join(r.Root, name)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o777))
	f, err := os.Create(path)
	must(r.t, err)
	w, random := bufio.NewWriter(f), rand.New(rand.NewPCG(1, uint64(seq)))
	fmt.Fprintln(w, "id,shop,day,seq,note,amount")
	for i := range n {
		id := idOf(i)
		fmt.Fprintf(w, "%d,%d,%d,%d,note %d,%d.%02d\n", id, random.IntN(10_000), id/100_000, seq, random.IntN(1000),
			random.IntN(1000), i%100)
	}
	must(r.t, errors.Join(w.Flush(), f.Sync(), f.Close()))
}

func (r *rig) timed(p *plan.Plan) float64 {
	start := time.Now()
	r.run(p)
	return float64(time.Since(start)) / float64(time.Millisecond)
}

func middle(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkThirtyNights gives the medians over its iterations, each of which is a month of nights with a million rows.
func BenchmarkThirtyNights(b *testing.B) {
	for name, step := range map[string]graph.Node{
		"filter":   node("step", graph.Filter{Where: "amount > 500"}, "in"),
		"lookup":   join("step", graph.LeftJoin, "in", "shops", "shop"),
		"group-by": group("step", "in", "shop", "sum(amount) AS total", "avg(amount) AS mean", "count(*) AS n"),
	} {
		b.Run(name, func(b *testing.B) {
			p := compile(b, plan.Spec{}, growing("in", "in/*.csv", nightColumns), input("shops", "shops.csv", "shop int64, name string"),
				step, output("x", "x.parquet/", "step"))
			shops := []string{"shop,name"}
			for shop := range 10_000 {
				shops = append(shops, fmt.Sprintf("%d,shop %d", shop, shop))
			}
			template := newRig(b)
			template.writeOrders("night.csv", 1_000_000, 1, func(i int) int { return i })
			data, err := os.ReadFile(filepath.Join(template.Root, "night.csv"))
			must(b, err)
			var second, last, full []float64
			for b.Loop() {
				r := newRig(b).remembering()
				r.write("shops.csv", shops...)
				var took []float64
				for night := range 30 {
					r.writeDurably(fmt.Sprint("in/", night, ".csv"), data)
					took = append(took, r.timed(p))
				}
				r.Force = true
				second, last, full = append(second, took[1]), append(last, took[29]), append(full, r.timed(p))
				must(b, os.RemoveAll(r.Root))
			}
			b.ReportMetric(middle(second), "ms/second-night")
			b.ReportMetric(middle(last), "ms/30th-night")
			b.ReportMetric(middle(last)/middle(second), "ratio")
			b.ReportMetric(middle(full), "ms/full-build")
		})
	}
}

// writeDurably leaves no writing for the build's own syncs to wait for.
func (r *rig) writeDurably(name string, data []byte) {
	path := filepath.Join(r.Root, name)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o777))
	f, err := os.Create(path)
	must(r.t, err)
	_, err = f.Write(data)
	must(r.t, errors.Join(err, f.Sync(), f.Close()))
}

// BenchmarkUpsert changes 10,000 of 10 million rows, which lie in 3 of 100 partitions.
func BenchmarkUpsert(b *testing.B) {
	for name, key := range map[string][]string{"by id": {"id"}, "by day and id": {"day", "id"}} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b)
			op := graph.Output{URI: "x.parquet/", Write: graph.Upsert, Key: key, LatestBy: []string{"seq"}, PartitionBy: []string{"day"}}
			p := compile(b, plan.Spec{}, growing("in", "in/*.csv", nightColumns), node("x", op, "in"))
			parts := func() []string {
				names, err := filepath.Glob(filepath.Join(r.Root, "x.parquet/*/part-*"))
				must(b, err)
				return names
			}
			r.writeOrders("in/0.csv", 10_000_000, 0, func(i int) int { return i })
			load := r.timed(p)
			var took []float64
			rewritten := map[string]bool{}
			for b.Loop() {
				seq, before := len(took)+1, parts()
				r.writeOrders(fmt.Sprint("in/", seq, ".csv"), 10_000, seq, func(i int) int { return 9_700_000 + 30*i })
				took = append(took, r.timed(p))
				for _, name := range parts() {
					if !slices.Contains(before, name) {
						rewritten[filepath.Dir(name)] = true
					}
				}
			}
			b.ReportMetric(load, "ms/first-load")
			b.ReportMetric(middle(took), "ms/upsert")
			b.ReportMetric(float64(len(rewritten)), "partitions-rewritten")
		})
	}
}

// BenchmarkANightAmongManyFiles adds a file to a folder of 100,000.
func BenchmarkANightAmongManyFiles(b *testing.B) {
	const files = 100_000
	r := newRig(b).remembering()
	must(b, os.Mkdir(filepath.Join(r.Root, "in"), 0o777))
	add := func(i int) {
		must(b, os.WriteFile(filepath.Join(r.Root, "in", fmt.Sprint(i, ".csv")), fmt.Appendf(nil, "k,v\nk%d,%d\n", i%100, i), 0o666))
	}
	for i := range files {
		add(i)
	}
	p := nightly(b, group("g", "in", "k", "sum(v) AS v"), output("x", "x.csv", "g"))
	first := r.timed(p)
	var took []float64
	for b.Loop() {
		add(files + len(took))
		took = append(took, r.timed(p))
	}
	b.ReportMetric(first, "ms/first-build")
	b.ReportMetric(middle(took), "ms/night")
}
