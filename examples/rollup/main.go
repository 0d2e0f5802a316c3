// Rollup runs one aggregate over a partitioned source in three ways. All give the same
// rows, and they differ in how much crosses between shards.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

const files, sensors, readings = 4, 8, 100_000

func main() {
	if _, err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// outcome is what one way of planning gave.
type outcome struct {
	Strategy partition.Strategy
	Crossed  int64
	CSV      string
}

func run(ctx context.Context, w io.Writer) ([]outcome, error) {
	dir, err := os.MkdirTemp("", "rollup")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := writeReadings(dir); err != nil {
		return nil, err
	}
	g, err := pipeline()
	if err != nil {
		return nil, err
	}

	// The partitioner's name is ours, so the planner knows only that a sensor stays in one
	// file. The runner checks that as it reads.
	keyed := map[string]partition.Source{"readings": {Partitions: files, Key: []string{"sensor"}, Partitioner: "by-sensor"}}
	unkeyed := map[string]partition.Source{"readings": {Partitions: files}}
	gather := map[string]partition.Strategy{"stats": partition.Gather}
	var outcomes []outcome
	for _, spec := range []plan.Spec{{Sources: keyed}, {Sources: unkeyed}, {Sources: unkeyed, Strategies: gather}} {
		spec.Graph, spec.Profiles = g, profiles.Settings{Default: "medium"}
		o, err := build(ctx, dir, spec, w)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, o)
		if o.CSV != outcomes[0].CSV {
			return nil, fmt.Errorf("%s gave other rows than %s", o.Strategy, outcomes[0].Strategy)
		}
	}
	fmt.Fprintf(w, "Each gave these rows from %d readings:\n%s", readings, outcomes[0].CSV)

	// With no key declared, a sensor might be on any shard.
	_, err = plan.Compile(plan.Spec{Graph: g, Sources: unkeyed, Strategies: map[string]partition.Strategy{"stats": partition.Local}})
	if err == nil {
		return nil, errors.New("an unsafe strategy was accepted")
	}
	fmt.Fprintf(w, "\nForcing a strategy that is not safe:\n%v\n", err)
	return outcomes, nil
}

func pipeline() (*graph.Graph, error) {
	var b graph.Builder
	in := b.Add("readings", graph.Input{URI: "p*.csv", Schema: graph.Schema{
		{Name: "sensor", Type: graph.Int64()},
		{Name: "level", Type: graph.Int64()},
	}})
	stats := b.Add("stats", graph.Aggregate{By: []string{"sensor"}, Columns: []string{
		"count(*) AS readings", "avg(level) AS mean", "max(level) AS peak",
	}}, in)
	b.Add("report", graph.Output{URI: "report.csv"}, b.Add("sorted", graph.Sort{Order: []string{"sensor"}}, stats))
	return b.Build()
}

func build(ctx context.Context, dir string, spec plan.Spec, w io.Writer) (outcome, error) {
	p, err := plan.Compile(spec)
	if err != nil {
		return outcome{}, err
	}
	report, err := execute.Build(ctx, p, local.New(local.Config{Root: dir}), execute.Options{})
	if err != nil {
		return outcome{}, err
	}
	rows, err := os.ReadFile(filepath.Join(dir, "report.csv"))
	if err != nil {
		return outcome{}, err
	}
	o := outcome{Crossed: report.Jobs[0].Crossed["stats"], CSV: string(rows)}
	for _, placement := range p.Jobs[0].Placements {
		if placement.Node == "stats" {
			o.Strategy = placement.Strategy
			fmt.Fprintf(w, "%s: %d rows crossed\n  %s\n\n", o.Strategy, o.Crossed, placement.Reason)
		}
	}
	return o, nil
}

// writeReadings puts all of a sensor's readings in one file.
func writeReadings(dir string) error {
	var data [files][]byte
	for i := range readings {
		sensor := i % sensors
		data[sensor%files] = fmt.Appendf(data[sensor%files], "%d,%d\n", sensor, i%1000)
	}
	for i, rows := range data {
		path := filepath.Join(dir, fmt.Sprintf("p%d.csv", i))
		if err := os.WriteFile(path, append([]byte("sensor,level\n"), rows...), 0o600); err != nil {
			return err
		}
	}
	return nil
}
