package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"text/tabwriter"
	"time"
)

// comparison is a ratio of two variants' times, over some workloads.
type comparison struct {
	table       string // its name for -tables
	title       string
	workloads   string // a pattern
	ours, other variant
	target      float64 // for the geometric mean, unless zero
}

func comparisons() []comparison {
	ours, duck := variant{Engine: pipeplan}, variant{Engine: duckDB}
	roomy, tight := variant{Engine: pipeplan, ToFiles: true}, variant{Engine: pipeplan, ToFiles: true, Tight: true}
	tenfold := variant{Engine: pipeplan, ToFiles: true, Tight: true, Tenfold: true}
	onSpark := variant{Engine: viaSpark, ToFiles: true}
	return []comparison{
		{"peers", "H2O group-by from CSV, against DuckDB", "csv/.*", ours, duck, 0.8},
		{"peers", "H2O group-by from Parquet, against DuckDB", "parquet/.*", ours, duck, 0.65},
		{"peers", "H2O joins from Parquet, against DuckDB", "join/.*", ours, duck, 1.25},
		{"peers", "Six reports as one job, against DuckDB with a temporary table", "reports", ours, duck, 1},
		{"peers", "TPC-H from Parquet, against DuckDB", "tpch/.*", ours, duck, 0.9},
		{"peers", "Ordinary pipelines on TPC-H's tables, against DuckDB", "ordinary/.*", ours, duck, 0.9},
		{"peers", "Nexmark from CSV, against Flink", "nexmark/.*", ours, variant{Engine: flink}, 0.2},
		{"analytics", "Window functions and an as-of join, against DuckDB", "analytics/.*", ours, duck, 1},
		{"analytics", "A moving maximum of a short frame and of a long one, against DuckDB", "frame/.*", ours, duck, 0},
		{"analytics", "A sum of wide decimals, against DuckDB", "wide/.*", ours, duck, 0},
		{"jobs", "Six reports as one job, against six jobs", "reports", ours, variant{Engine: pipeplan, Apart: true}, 0.33},
		{"order", "TPC-H with its joins in reverse order, against as written", "tpch/q(0[235789]|1[0124-9]|2[012])", variant{Engine: pipeplan, Reversed: true}, ours, 1.2},
		{"shards", "All shards against one", "csv/.*|parquet/.*", ours, variant{Engine: pipeplan, Single: true}, 0.6},
		{"scaling", "Ten times the rows, against once", "(csv|parquet)/q[15]", variant{Engine: pipeplan, Copies: 10}, ours, 11},
		{"memory", "Under 128 MiB, against with room", "tpch/.*|large/.*|analytics/.*", tight, roomy, 3},
		// At scale 10, a sum in q01 overflows its type, so the wide one stands in.
		{"memory-scaling", "Under 128 MiB, ten times the data against once", "tpch/q(0[2-9]|[12].)|large/.*|wide/.*", tenfold, tight, 20},
		{"spark", "TPC-H on Spark, against its own text there", "tpch/.*", onSpark, variant{Engine: sparkSQL}, 1.3},
		{"spark-host", "A copy on Spark, against a local one; the CPU is the host's", "copy", onSpark, roomy, 0},
		{"spark-host", "A copy on Spark, ten times the rows against once", "copy",
			variant{Engine: viaSpark, ToFiles: true, Tenfold: true}, onSpark, 0},
	}
}

func (c comparison) covers(workload string) bool {
	return regexp.MustCompile("^(" + c.workloads + ")$").MatchString(workload)
}

func (c comparison) print(out io.Writer, measured map[string]map[variant][]measurement) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	var lines, ratios int
	var logs, worst float64
	for _, w := range workloads() {
		if !c.covers(w.name) || measured[w.name][c.ours] == nil {
			continue
		}
		lines++
		if lines == 1 {
			fmt.Fprintf(out, "\n%s\n", c.title)
			fmt.Fprintln(table, "\tseconds\tagainst\tratio\tCPU s\tagainst\tpeak MiB\tagainst\tratio\t")
		}
		a, b := medians(measured[w.name][c.ours]), medians(measured[w.name][c.other])
		ratio := a.Wall.Seconds() / b.Wall.Seconds()
		if b.Wall > 0 {
			ratios, logs, worst = ratios+1, logs+math.Log(ratio), max(worst, ratio)
		}
		fmt.Fprintf(table, "%s\t%s%s%s%s%s%s%s%s\n", w.name, cell(a.Wall.Seconds(), 3), cell(b.Wall.Seconds(), 3), cell(ratio, 2),
			cell(a.CPU.Seconds(), 3), cell(b.CPU.Seconds(), 3), cell(float64(a.Peak>>20), 0), cell(float64(b.Peak>>20), 0), cell(float64(a.Peak)/float64(b.Peak), 2))
	}
	table.Flush()
	if ratios > 0 && c.target > 0 {
		fmt.Fprintf(out, "geometric mean %.2f (target %g), worst %.2f\n", math.Exp(logs/float64(ratios)), c.target, worst)
	}
}

// cell shows a dash for what was not measured.
func cell(x float64, decimals int) string {
	if !(x > 0) || math.IsInf(x, 0) {
		return "-\t"
	}
	return fmt.Sprintf("%.*f\t", decimals, x)
}

func medians(runs []measurement) measurement {
	var wall, cpu []time.Duration
	var peak []int64
	for _, m := range runs {
		wall, cpu, peak = append(wall, m.Wall), append(cpu, m.CPU), append(peak, m.Peak)
	}
	return measurement{quantile(wall, 0.5), quantile(cpu, 0.5), quantile(peak, 0.5)}
}

func quantile[T cmp.Ordered](values []T, q float64) (at T) {
	if len(values) == 0 {
		return at
	}
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}
