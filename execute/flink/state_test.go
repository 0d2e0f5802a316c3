package flink

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/jobtest"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func streamOf(t *testing.T, edits ...string) plan.Job {
	t.Helper()
	const document = `{"version": 1, "mode": "stream", "nodes": [
		{"id": "in", "op": "input", "uri": "in/", "time": {"column": "t", "delay": "5s"},
			"schema": [{"name": "k", "type": "int64"}, {"name": "t", "type": "timestamp"}]},
		{"id": "wide", "op": "select", "from": ["in"], "columns": ["*", "k + 1 AS v"]},
		{"id": "some", "op": "filter", "from": ["wide"], "where": "v > 0"},
		{"id": "sums", "op": "aggregate", "from": ["some"], "columns": ["sum(v) AS n"], "window": {"column": "t", "size": "1m"}},
		{"id": "out", "op": "output", "from": ["sums"], "uri": "out.csv/"}]}`
	return jobtest.First(t, strings.NewReplacer(edits...).Replace(document))
}

func TestStateIsKeyedByWhatTheJobComputes(t *testing.T) {
	for _, c := range []struct {
		old, new string
		keeps    bool
	}{
		{"k + 1", "(k+1)", true},
		{`"wide"`, `"renamed"`, true},
		{`"5s"`, `"1h"`, true},
		{`"*", `, `"*", "1 AS unused", `, true},
		{`"size": "1m"`, `"size": "1m", "slide": "60s"`, true},
		{"k + 1", "k + 2", false},
		{"v > 0", "v > 1", false},
		{"sum(v)", "max(v)", false},
		{`"1m"`, `"2m"`, false},
		{"in/", "other/", false},
		{`"uri": "out.csv/"`, `"uri": "out.csv/", "expect": {"checks": ["n > 0"]}`, false},
	} {
		if keeps := logicOf(streamOf(t, c.old, c.new)) == logicOf(streamOf(t)); keeps != c.keeps {
			t.Errorf("with %s for %s, keeping the state is %t", c.new, c.old, keeps)
		}
	}
}

// Without the newest time, the watermark could not rise when a partition goes idle.
func TestMigrationFindsTheNewestTime(t *testing.T) {
	job := streamOf(t)
	first := fmt.Sprintf(`{"logic": %q, "sources": {"0": {"bound": 10, "partitions": {"a": {"bound": 100}, "b": {"bound": 10}}}}}`, sqlHash(job))
	record, err := disk.Format{Kind: "flink", Version: 1}.Encode(json.RawMessage(first))
	if err != nil {
		t.Fatal(err)
	}
	saved, err := decodeState(record, job)
	if from := saved.Sources[0]; err != nil || saved.Logic != logicOf(job) || from.Watermark != 10 || from.Newest != 5_000_100 {
		t.Errorf("got %+v, %v", saved, err)
	}
}

func TestDamagedJobIsRefused(t *testing.T) {
	noStep, noKeys := streamOf(t), streamOf(t)
	noStep.State[1].Step = 99
	noKeys.Steps[3].Op = graph.Aggregate{By: []string{"none"}, Window: &graph.Window{}}
	for _, job := range []plan.Job{noStep, noKeys} {
		if _, err := SQL(job); err == nil {
			t.Error("it is accepted")
		}
	}
}
