package main

import (
	"context"
	"io"
	"os"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
)

type statuses map[string]execute.Status

// build runs with -json, and returns what became of each job.
func build(t *testing.T, status int, operands string) statuses {
	t.Helper()
	out, _ := pipectl(t, status, "run -json "+operands)
	got := statuses{}
	for _, job := range decode[execute.Report](t, out).Jobs {
		got[job.Name] = job.Status
	}
	return got
}

func all(s execute.Status) statuses { return statuses{"totals": s, "large": s, "copy": s} }

func TestRun(t *testing.T) {
	enter(t)
	out, log := pipectl(t, 0, "run shop.json")
	contains(t, out, "wrote 2 rows to totals", "3 succeeded")
	contains(t, log, "totals: running", "totals: succeeded")
	equal(t, "customer,total\nada,42\nbob,5\n", read(t, "totals.csv"))
	equal(t, "customer,amount\nada,30\n", read(t, "large.csv"))

	equal(t, all(execute.Succeeded), build(t, 0, "shop.json -param least=20"))
	equal(t, `{"customer":"ada","total":30}`+"\n", read(t, "copy.jsonl"))
}

func TestRootIsTheDocumentsFolder(t *testing.T) {
	enter(t)
	write(t, "east/shop.json", shop)
	write(t, "east/orders.csv", "customer,amount\neve,9\n")
	pipectl(t, 0, "run east/shop.json")
	pipectl(t, 0, "run east/shop.json -root .")
	equal(t, "customer,total\neve,9\n", read(t, "east/totals.csv"))
	equal(t, "customer,total\nada,42\nbob,5\n", read(t, "totals.csv"))
}

func TestChosenOutputs(t *testing.T) {
	enter(t)
	equal(t, statuses{"copy": execute.Failed}, build(t, 1, "shop.json -output copy"))
	equal(t, statuses{"totals": execute.Succeeded, "copy": execute.Succeeded}, build(t, 0, "shop.json -output copy -upstream"))
	if _, err := os.Stat("large.csv"); err == nil {
		t.Error("an output that was not chosen was built")
	}
}

func TestFailedJobLeavesOutputsAlone(t *testing.T) {
	enter(t)
	pipectl(t, 0, "run shop.json")
	write(t, "orders.csv", "customer,amount\nada,1\nbob,lots\n")
	equal(t, statuses{"totals": execute.Failed, "large": execute.Failed, "copy": execute.Skipped}, build(t, 1, "shop.json"))
	equal(t, "customer,total\nada,42\nbob,5\n", read(t, "totals.csv"))
	out, _ := pipectl(t, 1, "run shop.json")
	contains(t, out, "orders.csv, line 3", "lots")

	write(t, "shop.json", shopWith(markedOrders))
	for _, line := range []string{"run shop.json", "run shop.json -json"} {
		out, log := pipectl(t, 1, line)
		contains(t, out, "orders.csv, line 3")
		lacks(t, out+log, "lots")
	}
	out, _ = pipectl(t, 1, "run shop.json -show-marked")
	contains(t, out, "lots")
}

func TestStateSkipsUnchangedJobs(t *testing.T) {
	enter(t)
	const line = "shop.json -state state"
	equal(t, all(execute.Succeeded), build(t, 0, line))
	equal(t, all(execute.Unchanged), build(t, 0, line))
	equal(t, all(execute.Succeeded), build(t, 0, line+" -force"))

	check(t, os.Remove("large.csv"))
	equal(t, statuses{"totals": execute.Unchanged, "large": execute.Succeeded, "copy": execute.Unchanged}, build(t, 0, line))
	write(t, "orders.csv", "customer,amount\neve,9\n")
	equal(t, all(execute.Succeeded), build(t, 0, line))
	equal(t, "customer,total\neve,9\n", read(t, "totals.csv"))
	equal(t, all(execute.Succeeded), build(t, 0, line+" -param least=10"))
	equal(t, "customer,total\n", read(t, "totals.csv"))
}

func TestInterruptedBatchFails(t *testing.T) {
	enter(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, 1, run(ctx, []string{"run", "shop.json"}, io.Discard, io.Discard))
}

func TestProgressOfAMarkedJobQuotesNoFolder(t *testing.T) {
	p := execute.Progress{Bounds: []execute.Bound{{Node: "in", HeldBy: "in/email=ada/day=1/a.csv"}}}
	contains(t, describeProgress(p, false), "held by in/email=…/day=…/a.csv")
	contains(t, describeProgress(p, true), "email=ada")
}
