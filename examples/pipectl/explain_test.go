package main

import (
	"os"
	"testing"

	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

const regulars = `{"version": 1, "nodes": [
	{"id": "orders", "op": "input", "uri": "orders.csv", "schema": [{"name": "customer", "type": "string"}, {"name": "amount", "type": "int64"}]},
	{"id": "sums", "op": "aggregate", "from": ["orders"], "by": ["customer"], "columns": ["sum(amount) AS total"]},
	{"id": "one", "op": "filter", "from": ["sums"], "where": "customer = 'ada'"},
	{"id": "totals", "op": "output", "from": ["one"], "uri": "totals.csv"}]`

func TestExplainShowsTheJobAsItWillRunAndWritesNothing(t *testing.T) {
	enter(t)
	write(t, "on.json", regulars+"}")
	write(t, "off.json", regulars+`, "rewrite": false}`)
	out, _ := pipectl(t, 0, "explain on.json")
	contains(t, out, "orders.filter [for one]: orders where `customer = 'ada'`", "about 5 rows", "1 rewrite.")
	out, _ = pipectl(t, 0, "explain off.json -job totals")
	contains(t, out, "one: sums where", "Rewriting is turned off.")
	out, _ = pipectl(t, 0, "explain on.json -json")
	jobs := decode[[]struct {
		Job      plan.Job
		Rewrites []rewrite.Change
	}](t, out)
	equal(t, []string{"one"}, jobs[0].Job.Steps[1].For)
	equal(t, rewrite.MoveFilter, jobs[0].Rewrites[0].Rule)
	_, log := pipectl(t, 1, "explain on.json -job total")
	contains(t, log, `no job "total"`)
	files, err := os.ReadDir(".")
	check(t, err)
	equal(t, 4, len(files))

	out, _ = pipectl(t, 0, "diff on.json off.json")
	contains(t, out, "rewrite: none -> false")
	out, _ = pipectl(t, 0, "advise off.json -json")
	contains(t, out, `"rewrite": false`)
	out, _ = pipectl(t, 0, "run on.json")
	contains(t, out, "rewrite: `customer = 'ada'` moves down")
	equal(t, "customer,total\nada,42\n", read(t, "totals.csv"))
}
