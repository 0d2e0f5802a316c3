package main

import (
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/pprof"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/execute/spark"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

const tightMemory = 128 * profiles.MiB

// onPipeplan times compiling and building. A batch ends in memory, and a stream in CSV files.
func (t trial) onPipeplan(ctx context.Context, w workload) (m measurement, err error) {
	scratch, err := filepath.Rel(t.Data, t.Scratch)
	if err != nil {
		return m, err
	}
	folder := func(name, format string) graph.Output {
		return graph.Output{URI: filepath.ToSlash(scratch) + "/" + name + "/", Options: map[string]string{"format": format}}
	}
	var b graph.Builder
	var inputs []string
	for _, d := range w.inputs {
		inputs = append(inputs, b.Add(d.name, d.input()))
	}
	var names []string
	for i, result := range w.build(&b, inputs) {
		names = append(names, resultName(i))
		output := graph.Output{URI: "memory://" + names[i]}
		if w.stream != nil {
			output = folder(names[i], "csv")
			output.Options["header"] = "false"
		} else if t.ToFiles {
			output = folder(names[i], "parquet")
		}
		b.Add(names[i], output, result)
	}
	spec, config := plan.Spec{Profiles: onThreads(t.Threads)}, withStore(&memory.Store{})
	config.Root = t.Data
	if t.Tight {
		spec.Profiles.Define["bench"] = profiles.Profile{Parallelism: t.Threads, Memory: tightMemory}
		debug.SetMemoryLimit(int64(tightMemory + 64*profiles.MiB)) // as pipectl does
	}
	if w.stream != nil {
		spec.Mode, config.State, config.SnapshotEvery = graph.Stream, filepath.Join(t.Scratch, "state"), snapshotEvery
	} else if !t.Apart {
		spec.Groups = map[string][]string{"all": names}
	}
	if spec.Graph, err = b.Build(); err == nil && t.Reversed {
		spec.Graph, err = reversed(spec.Graph)
	}
	if err != nil {
		return m, err
	}
	var executor execute.Executor = local.New(config)
	if t.Engine == viaSpark {
		executor = spark.New(spark.Config{Endpoint: t.Spark, Root: t.Data})
	}
	err = profiled(t.Profile, func() (err error) {
		m, err = measure(func() error { return build(ctx, spec, executor) })
		return err
	})
	if err != nil || !t.Keep || w.stream != nil || t.ToFiles {
		return m, err
	}

	compiled, err := plan.Compile(spec)
	if err != nil {
		return m, err
	}
	var copies graph.Builder
	for _, job := range compiled.Jobs {
		for _, step := range job.Steps {
			if output, ok := step.Op.(graph.Output); ok {
				copies.Add(step.ID, folder(step.ID, "parquet"), copies.Add("held_"+step.ID, graph.Input{URI: output.URI, Schema: step.Schema}))
			}
		}
	}
	g, err := copies.Build()
	if err != nil {
		return m, err
	}
	return m, build(ctx, plan.Spec{Graph: g}, executor)
}

func onThreads(n int) profiles.Settings {
	return profiles.Settings{Default: "bench", Define: map[string]profiles.Profile{"bench": {Parallelism: n, Memory: 16 * profiles.GiB}}}
}

func withStore(store *memory.Store) local.Config {
	return local.Config{Sources: map[string]connect.Source{"memory": store}, Sinks: map[string]connect.Sink{"memory": store}}
}

// build runs one job at a time, so that no more threads compute than the profile has.
func build(ctx context.Context, spec plan.Spec, executor execute.Executor) error {
	p, err := plan.Compile(spec)
	if err == nil {
		_, err = execute.Build(ctx, p, executor, execute.Options{Concurrency: 1, Restarts: -1})
	}
	return err
}

func profiled(path string, work func() error) error {
	if path == "" {
		return work()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return work()
}
