package plantest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

const shop = `{"version": 1, "nodes": [
	{"id": "orders", "op": "input", "uri": "orders/", "schema": [{"name": "k", "type": "int64"}, {"name": "v", "type": "int64"}, {"name": "note", "type": "string"}]},
	{"id": "paid", "op": "filter", "from": ["orders"], "where": "v > 0"},
	{"id": "twin", "op": "filter", "from": ["orders"], "where": "v > 0"},
	{"id": "by_k", "op": "aggregate", "from": ["paid"], "by": ["k"], "columns": ["sum(v) AS total"]},
	{"id": "by_v", "op": "aggregate", "from": ["twin"], "by": ["v"], "columns": ["median(k) AS middle"]},
	{"id": "both", "op": "join", "from": ["by_k", "by_v"], "type": "full", "on": [["k", "v"]]},
	{"id": "first", "op": "output", "from": ["both"], "uri": "first.csv"},
	{"id": "second", "op": "output", "from": ["first"], "uri": "second.csv"}],
	"sources": {"orders": {"partitions": 3, "key": ["k"], "partitioner": "crc32"}},
	"markings": {"labels": {"orders": {"markings": ["pii"]}}}}`

func task(p *plan.Plan, node string) *partition.Task {
	for _, stage := range p.Jobs[0].Stages {
		if i := slices.IndexFunc(stage.Tasks, func(t partition.Task) bool { return t.Node == node }); i >= 0 {
			return &stage.Tasks[i]
		}
	}
	return nil
}

func step(p *plan.Plan, node string) *plan.Step { return &p.Jobs[0].Steps[task(p, node).Step] }

func TestCheckFindsEachKindOfFault(t *testing.T) {
	for want, spoil := range map[string]func(*plan.Spec, *plan.Plan){
		"should be map[first:all":    func(s *plan.Spec, _ *plan.Plan) { s.Groups = map[string][]string{"all": {"first", "second"}} },
		"is not listed after":        func(_ *plan.Spec, p *plan.Plan) { slices.Reverse(p.Jobs) },
		"wait for each other":        func(_ *plan.Spec, p *plan.Plan) { p.Jobs[0].After = []string{"second"} },
		"not the jobs that it reads": func(_ *plan.Spec, p *plan.Plan) { p.Jobs[1].After = nil },
		"is damaged":                 func(_ *plan.Spec, p *plan.Plan) { p.Jobs[0].Stages = nil },
		"it has the steps":           func(_ *plan.Spec, p *plan.Plan) { step(p, "paid").Merged = nil },
		"is not the logic of":        func(_ *plan.Spec, p *plan.Plan) { step(p, "paid").Op = graph.Filter{Where: "v > 1"} },
		`"both" does not read`:       func(_ *plan.Spec, p *plan.Plan) { slices.Reverse(step(p, "both").From) },
		"it has the profile":         func(s *plan.Spec, _ *plan.Plan) { s.Profiles.Default = "large" },
		"must not be one step": func(s *plan.Spec, _ *plan.Plan) {
			s.Checkpoints = map[string]checkpoint.Storage{"twin": checkpoint.Disk}
		},
		"has 2 readers":          func(_ *plan.Spec, p *plan.Plan) { p.Jobs[0].Checkpoints = nil },
		`"paid" gives ["k"]`:     func(_ *plan.Spec, p *plan.Plan) { step(p, "paid").Schema = step(p, "paid").Schema[:1] },
		`gives ["k" "v" "note"]`: func(_ *plan.Spec, p *plan.Plan) { step(p, "paid").Schema = step(p, "orders").Dataset.Schema },
		"has the assignment":     func(_ *plan.Spec, p *plan.Plan) { task(p, "orders").Assignment[0].End = 1 },
		`"by_k" needs together`:  func(_ *plan.Spec, p *plan.Plan) { task(p, "orders").CheckKey = false },
		`"by_v" needs together`:  func(_ *plan.Spec, p *plan.Plan) { task(p, "by_v").From[0].Exchange.Key = []string{"k"} },
		`"both" needs together`:  func(_ *plan.Spec, p *plan.Plan) { task(p, "both").From[0].Exchange.Route = partition.Straight },
		"cannot broadcast":       func(_ *plan.Spec, p *plan.Plan) { task(p, "both").From[1].Exchange.Route = partition.ToAll },
		`"by_k" has the strategy`: func(s *plan.Spec, _ *plan.Plan) {
			s.Strategies = map[string]partition.Strategy{"by_k": partition.Gather}
		},
		"over its ceiling":         func(s *plan.Spec, _ *plan.Plan) { s.Markings.Ceilings = map[string]markings.Label{"second": {}} },
		`job "second" is labelled`: func(_ *plan.Spec, p *plan.Plan) { p.Jobs[1].Label = markings.Label{} },
		`output "second" is labelled`: func(_ *plan.Spec, p *plan.Plan) {
			p.Outputs["second"] = plan.Output{Job: "second"}
		},
	} {
		spec, err := plan.ParseDocument([]byte(shop))
		if err != nil {
			t.Fatal(err)
		}
		p, err := plan.Compile(spec)
		if err != nil {
			t.Fatal(err)
		}
		if err := plantest.Check(spec, p); err != nil {
			t.Fatal(err)
		}
		spoil(&spec, p)
		if err := plantest.Check(spec, p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with: %s", err, want)
		}
	}
}
