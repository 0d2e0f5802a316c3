// Command bench runs the local runner and its peers, DuckDB and Flink, in turn on the
// same files with the same number of threads. It checks that their results are equal,
// and prints medians, ratios and peak memory. docs/performance.md says what is timed.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type settings struct {
	data                   string
	rows, threads, repeats int
	only                   *regexp.Regexp
	tables                 []string
	flink, spark           string
	profiles               string
	alone                  bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	if request := os.Getenv(childVariable); request != "" {
		return serve(ctx, request, out)
	}
	s, err := parse(args)
	if err != nil {
		return err
	}
	b, err := newBench(s, out)
	if err != nil {
		return err
	}
	defer b.close()
	if err := b.compare(ctx); err != nil {
		return err
	}
	if slices.Contains(s.tables, "latency") && s.only.MatchString("latency") {
		return reportLatency(ctx, s, out)
	}
	return nil
}

func parse(args []string) (s settings, err error) {
	var known []string
	for _, c := range comparisons() {
		known = append(known, c.table)
	}
	known = append(slices.Compact(known), "latency")
	cache, _ := os.UserCacheDir() // With none, the data goes under the working folder.
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&s.data, "data", filepath.Join(cache, "pipeplan-bench"), "the `folder` in which generated data is kept")
	flags.IntVar(&s.rows, "rows", 10_000_000, "the rows of each large table, and the events of Nexmark")
	flags.IntVar(&s.threads, "threads", 2, "the threads of each engine")
	flags.IntVar(&s.repeats, "repeats", 3, "the runs of which the median is taken")
	flags.StringVar(&s.flink, "flink", "", "a `folder` whose lib holds Flink's jars")
	flags.StringVar(&s.spark, "spark", "", "the `endpoint` of a Spark Connect server that sees this machine's files")
	flags.StringVar(&s.profiles, "profiles", "", "a `folder` for CPU profiles of pipeplan's runs")
	flags.BoolVar(&s.alone, "alone", false, "run no peer, and check no result")
	only := flags.String("run", "", "a `pattern` for the names of the workloads, such as csv/q1$")
	tables := flags.String("tables", strings.Join(known, ","), "the comparisons to make")
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	s.tables = strings.Split(*tables, ",")
	for _, table := range s.tables {
		if !slices.Contains(known, table) {
			return s, fmt.Errorf("there is no table %q; choose among %s", table, strings.Join(known, ", "))
		}
	}
	if s.rows < 10_000 || s.threads < 1 || s.repeats < 1 {
		return s, fmt.Errorf("-rows must be at least 10000, and -threads and -repeats at least 1")
	}
	if s.only, err = regexp.Compile(*only); err == nil {
		s.data, err = filepath.Abs(filepath.Join(s.data, fmt.Sprint(s.rows)))
	}
	return s, err
}
