package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// bytesRead returns how many the process has asked the system for.
func bytesRead(b *testing.B) (n float64) {
	counts, err := os.ReadFile("/proc/self/io")
	must(b, err)
	_, err = fmt.Sscanf(string(counts), "rchar: %g", &n)
	must(b, err)
	return n
}

// BenchmarkPreview shows 20 rows from behind a filter that keeps one in a hundred of 10 million, and measures how much of the file is read.
func BenchmarkPreview(b *testing.B) {
	const rows, columns = 10_000_000, "id int64, name string, v int64"
	r := newRig(b)
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, "\n%d,name %d,%d", i, i%1000, i*7919%100)
	}
	r.write("in.csv", "id,name,v"+text.String())
	r.run(compile(b, plan.Spec{}, input("in", "in.csv", columns), output("out", "in.parquet", "in")))
	for _, name := range []string{"in.csv", "in.parquet"} {
		b.Run(name, func(b *testing.B) {
			info, err := os.Stat(filepath.Join(r.Root, name))
			must(b, err)
			spec := withNodes(b, plan.Spec{}, input("in", name, columns), node("some", graph.Filter{Where: "v = 7"}, "in"))
			before := bytesRead(b)
			for b.Loop() {
				if p, err := r.preview(spec, "some", 20); err != nil || p.Rows.Len() != 20 {
					b.Fatal(p, err)
				}
			}
			b.ReportMetric(100*(bytesRead(b)-before)/float64(b.N)/float64(info.Size()), "%read")
		})
	}
}
