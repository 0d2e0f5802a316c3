package main

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
)

// workload is some results to compute from files, put to pipeplan and to a peer.
type workload struct {
	name   string
	inputs []dataset // each is a table of its name in SQL
	// build adds the steps, and returns the node of each result.
	build func(b *graph.Builder, inputs []string) []string
	// queries give the same results in SQL, after setup, if there is any.
	setup   string
	queries []string
	// tpchQuery, unless zero, is the number of DuckDB's own text for the one query. Its result is compared as columns.
	tpchQuery int
	columns   graph.Schema
	// stream, unless nil, makes this a stream that is put to Flink, and is the columns of its one result.
	stream *dataset
}

func workloads() []workload {
	single := []workload{reports(), copying(), wideCharges()}
	return slices.Concat(groupBys("csv"), groupBys("parquet"), joins(), single, tpch(), ordinary(), large(), analytics(), nexmark())
}

// repeated returns the workload over so many copies of its first input.
func (w workload) repeated(copies int) workload {
	w.inputs = slices.Clone(w.inputs)
	w.inputs[0].copies = copies
	return w
}

// chain is the build of a workload that has one input and one result.
func chain(steps ...graph.Op) func(*graph.Builder, []string) []string {
	return func(b *graph.Builder, inputs []string) []string {
		last := inputs[0]
		for i, step := range steps {
			last = b.Add(fmt.Sprint(step.Name(), i), step, last)
		}
		return []string{last}
	}
}

func resultName(i int) string { return fmt.Sprint("result", i) }
