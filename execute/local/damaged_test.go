package local_test

import (
	"testing"

	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func TestDamagedJobIsRefused(t *testing.T) {
	spec, err := plan.ParseDocument([]byte(`{"version": 1, "mode": "stream", "nodes": [
		{"id": "in", "op": "input", "uri": "in/", "time": {"column": "t", "delay": "5s"}, "schema": [{"name": "t", "type": "timestamp"}]},
		{"id": "sorted", "op": "sort", "from": ["in"], "order": ["t"]},
		{"id": "out", "op": "output", "from": ["sorted"], "uri": "out.csv/"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for name, damage := range map[string]func(plan.Job){
		"a state of no step":        func(job plan.Job) { job.State[1].Step = 99 },
		"a state of no node":        func(job plan.Job) { job.State[1].Nodes = nil },
		"a state that is not saved": func(job plan.Job) { job.State[1].Kind = plan.OutputState },
		"a sort with no order":      func(job plan.Job) { job.Steps[1].Op = graph.Sort{} },
	} {
		p, err := plan.Compile(spec)
		if err != nil {
			t.Fatal(err)
		}
		damage(p.Jobs[0])
		if local.New(local.Config{Root: t.TempDir()}).Check(p.Jobs[0]) == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}
