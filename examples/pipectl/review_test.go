package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// outputsByJob plans a document, and gives each job's outputs as one text.
func outputsByJob(t *testing.T, path string) (jobs []string) {
	out, _ := pipectl(t, 0, "plan -json "+path)
	for _, job := range decode[plan.Plan](t, out).Jobs {
		jobs = append(jobs, strings.Join(job.Outputs, " "))
	}
	return slices.Sorted(slices.Values(jobs))
}

func TestPlan(t *testing.T) {
	enter(t)
	out, _ := pipectl(t, 0, "plan shop.json")
	contains(t, out, "Job totals", "Job large", "rollup", "3 jobs")
	equal(t, []string{"copy", "large", "totals"}, outputsByJob(t, "shop.json"))

	out, _ = pipectl(t, 0, "plan shop.json -job totals")
	contains(t, out, "Job totals")
	lacks(t, out, "Job large")
	out, _ = pipectl(t, 0, "plan shop.json -job copy -json")
	equal(t, []string{"totals"}, decode[plan.Job](t, out).After)
}

func TestPictures(t *testing.T) {
	enter(t)
	for flag, keyword := range map[string]string{"-dot": "digraph", "-mermaid": "flowchart"} {
		out, _ := pipectl(t, 0, "plan shop.json "+flag)
		contains(t, out, keyword, "large", "sums")
		out, _ = pipectl(t, 0, "plan shop.json -around copy "+flag)
		contains(t, out, "sums")
		lacks(t, out, "large")
		out, _ = pipectl(t, 0, "plan shop.json -around copy -hops 0 "+flag)
		lacks(t, out, "sums")
	}
}

func TestWhy(t *testing.T) {
	enter(t)
	out, _ := pipectl(t, 0, "why shop.json totals")
	contains(t, out, "unmarked")

	write(t, "shop.json", shopWith(`"groups": {"nightly": ["totals", "large"]}, "markings": {
		"labels": {"over_20": {"markings": ["vip"], "organizations": [["acme"]]}}, "ceilings": {"totals": {}}}`))
	pipectl(t, 1, "plan shop.json") // Why explains even what a ceiling refuses.
	out, _ = pipectl(t, 0, "why shop.json totals")
	contains(t, out, "vip", "acme", "over_20", `shared job "nightly"`, `"scope":"group"`)
	out, _ = pipectl(t, 0, "why shop.json totals vip")
	lacks(t, out, "acme")
	out, _ = pipectl(t, 0, "why shop.json over_20 vip")
	contains(t, out, "large: vip, by data flow", "totals: vip, only through a shared job")
	lacks(t, out, "large: one of")

	write(t, "shop.json", shopWith(markedOrders))
	out, _ = pipectl(t, 0, "why shop.json paid") // Marked rows pass through it.
	contains(t, out, "declares no label")
	lacks(t, out, "unmarked")
}

func TestAdvise(t *testing.T) {
	enter(t)
	out, _ := pipectl(t, 0, "advise shop.json")
	contains(t, out, "Merge", "paid")

	out, _ = pipectl(t, 0, "advise shop.json -json -max-outputs 2")
	write(t, "advised.json", out)
	equal(t, []string{"copy", "large totals"}, outputsByJob(t, "advised.json"))
	out, _ = pipectl(t, 0, "advise shop.json -json -max-outputs 1")
	write(t, "advised.json", out)
	equal(t, []string{"copy", "large", "totals"}, outputsByJob(t, "advised.json"))

	write(t, "report.json", `{"jobs": [{"status": "succeeded", "seconds": {"paid": 700}}]}`)
	out, _ = pipectl(t, 0, "advise shop.json -report report.json -startup 0 -max-outputs 2")
	contains(t, out, "save 701") // "paid", and "orders" at 1
}

func TestDiff(t *testing.T) {
	enter(t)
	write(t, "marked.json", shopWith(markedOrders))
	for line, widens := range map[string]bool{"diff -json shop.json marked.json": false, "diff marked.json -json shop.json": true} {
		out, _ := pipectl(t, 0, line)
		changes := decode[*plan.Changes](t, out)
		equal(t, 3, len(changes.Outputs))
		equal(t, widens, changes.WidensAccess())
	}

	write(t, "edited.json", strings.Replace(shop, "amount > 20", "amount > 25", 1))
	out, _ := pipectl(t, 0, "diff shop.json edited.json")
	contains(t, out, "large")
	lacks(t, out, "totals")
}

func TestDiffTakesAParameterThatOnlyOneSideDeclares(t *testing.T) {
	enter(t)
	write(t, "new.json", strings.NewReplacer(`"params": {`, `"params": {"big": {"type": "int64"}, `, "> 20", "> :big").Replace(shop))
	out, _ := pipectl(t, 0, "diff shop.json new.json -param big=25")
	contains(t, out, "large")
	_, log := pipectl(t, 1, "diff shop.json new.json -param big=25 -param small=1")
	contains(t, log, `"small"`)
}

func TestSchema(t *testing.T) {
	enter(t)
	write(t, "sales.csv", "zip;sold;price\n01234;03/04/2026;1,5\n")
	out, _ := pipectl(t, 0, "schema sales.csv")
	equal(t, "zip string, sold string, price float64", decode[graph.Schema](t, out).String())
	out, _ = pipectl(t, 0, "schema sales.csv -option date_order=dmy")
	equal(t, "zip string, sold date, price float64", decode[graph.Schema](t, out).String())

	write(t, "shop.json", shopWith(markedOrders))
	pipectl(t, 0, "run shop.json")
	_, log := pipectl(t, 1, "schema totals.csv")
	contains(t, log, "pii")
}
