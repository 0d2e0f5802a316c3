package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"
)

type engine string

const (
	pipeplan engine = "pipeplan"
	duckDB   engine = "DuckDB"
	flink    engine = "Flink"
	viaSpark engine = "pipeplan on Spark"
	sparkSQL engine = "Spark"
)

// variant is a way to run a workload.
type variant struct {
	Engine   engine
	Single   bool // on one thread
	Apart    bool // with a job for each result
	Reversed bool // with each chain of joins in the opposite order
	Copies   int  // of the first input, unless zero
	ToFiles  bool // with its results in Parquet files, so that they take no memory
	Tight    bool // under a profile of 128 MiB
	Tenfold  bool // on data of ten times the size
}

// oracle is DuckDB on the same data.
func (v variant) oracle() variant {
	return variant{Engine: duckDB, Copies: v.Copies, Tenfold: v.Tenfold}
}

// tolerance is by how much its floats may differ, as a share of them.
func (v variant) tolerance() float64 {
	if v.Engine == sparkSQL { // It divides decimals as decimals, to six places or so.
		return 1e-4
	}
	return 1e-11
}

// trial is one run. All but Flink's are child processes, so that each has its own peak memory.
type trial struct {
	variant
	Workload      string
	Data, Scratch string
	Threads       int
	Spark         string // the endpoint
	// Keep asks for each result in a folder of its name under Scratch, once the clock has stopped.
	Keep    bool
	Profile string
}

type measurement struct {
	Wall, CPU time.Duration
	Peak      int64 // resident bytes, or 0 if that is not known
}

// childVariable holds the trial that a child process is to run.
const childVariable = "PIPEPLAN_BENCH_TRIAL"

func (t trial) spawn(ctx context.Context) (m measurement, err error) {
	self, err := os.Executable()
	if err != nil {
		return m, err
	}
	request, err := json.Marshal(t)
	if err != nil {
		return m, err
	}
	child := exec.CommandContext(ctx, self)
	child.Env, child.Stderr = append(os.Environ(), childVariable+"="+string(request)), os.Stderr
	reply, err := child.Output()
	if err != nil {
		return m, err
	}
	return m, json.Unmarshal(reply, &m)
}

func serve(ctx context.Context, request string, out io.Writer) (err error) {
	var t trial
	if err := json.Unmarshal([]byte(request), &t); err != nil {
		return err
	}
	all := workloads()
	w := all[slices.IndexFunc(all, func(w workload) bool { return w.name == t.Workload })].repeated(t.Copies)
	var m measurement
	switch t.Engine {
	case duckDB:
		m, err = t.onDuckDB(ctx, w)
	case sparkSQL:
		m, err = t.onSparkSQL(ctx, w)
	default:
		m, err = t.onPipeplan(ctx, w)
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(m)
}

func measure(work func() error) (measurement, error) {
	cpu, start := cpuTime(), time.Now()
	err := work()
	return measurement{time.Since(start), cpuTime() - cpu, peakMemory()}, err
}

// peakMemory asks Linux. The figure of getrusage would not do, since a child starts with its parent's.
func peakMemory() (peak int64) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	_, _ = fmt.Sscan(string(rest), &peak) // Elsewhere it stays 0.
	return peak << 10
}
