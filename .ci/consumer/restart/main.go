// Restart runs a stream over a followed folder, stops it with a window open, and restarts it.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func main() {
	var b graph.Builder
	events := b.Add("events", graph.Input{
		URI: "in/", Options: map[string]string{"follow": "true"},
		Schema: graph.Schema{{Name: "at", Type: graph.Timestamp()}},
		Time:   &graph.EventTime{Column: "at"},
	})
	hourly := b.Add("hourly", graph.Aggregate{Columns: []string{"count(*) AS n"}, Window: &graph.Window{Column: "at", Size: time.Hour}}, events)
	b.Add("counts", graph.Output{URI: "counts.csv/"}, b.Add("short", graph.Select{Columns: []string{"hour(window_start) AS h", "n"}}, hourly))
	g, err := b.Build()
	must(err)
	p, err := plan.Compile(plan.Spec{Mode: graph.Stream, Graph: g})
	must(err)

	must(os.Mkdir("in", 0o700))
	must(os.WriteFile("in/1.csv", []byte("at\n2026-03-14 09:10:00\n2026-03-14 10:10:00\n2026-03-14 10:20:00\n"), 0o600))
	runUntil(p, "9,1")
	must(os.WriteFile("in/2.csv", []byte("at\n2026-03-14 10:30:00\n2026-03-14 11:10:00\n"), 0o600))
	runUntil(p, "9,1", "10,3")
}

// runUntil stops the stream once it has published as many rows as it should, and checks them.
func runUntil(p *plan.Plan, want ...string) {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	go func() {
		for ctx.Err() == nil && len(published()) < len(want) {
			time.Sleep(10 * time.Millisecond)
		}
		stop()
	}()
	runner := local.New(local.Config{Root: ".", State: "state", SnapshotEvery: 20 * time.Millisecond})
	if _, err := execute.Build(ctx, p, runner, execute.Options{Restarts: -1}); !errors.Is(err, context.Canceled) {
		log.Fatalf("the stream ended with %v, having published %q", err, published())
	}
	slices.Sort(want)
	if got := published(); !slices.Equal(got, want) {
		log.Fatalf("got %q, want %q", got, want)
	}
}

func published() (rows []string) {
	parts, err := filepath.Glob("counts.csv/part-*")
	must(err)
	for _, part := range parts {
		data, err := os.ReadFile(part)
		must(err)
		rows = append(rows, strings.Fields(string(data))[1:]...)
	}
	slices.Sort(rows)
	return rows
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
