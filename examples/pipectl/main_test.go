package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
)

// asCommand, in the environment, makes the test binary be pipectl.
const asCommand = "PIPECTL_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

// shop has the jobs large and totals, which both compute "paid", and copy, which reads totals.
const shop = `{"version": 1, "params": {"least": {"type": "int64", "value": "1"}}, "nodes": [
	{"id": "orders", "op": "input", "uri": "orders.csv",
	 "schema": [{"name": "customer", "type": "string"}, {"name": "amount", "type": "int64"}]},
	{"id": "paid", "op": "filter", "from": ["orders"], "where": "amount >= :least"},
	{"id": "sums", "op": "aggregate", "from": ["paid"], "by": ["customer"], "columns": ["sum(amount) AS total"]},
	{"id": "sorted", "op": "sort", "from": ["sums"], "order": ["customer"]},
	{"id": "totals", "op": "output", "from": ["sorted"], "uri": "totals.csv"},
	{"id": "over_20", "op": "filter", "from": ["paid"], "where": "amount > 20"},
	{"id": "large", "op": "output", "from": ["over_20"], "uri": "large.csv"},
	{"id": "copy", "op": "output", "from": ["totals"], "uri": "copy.jsonl"}
]}`

// shopWith adds settings to the shop.
func shopWith(settings string) string { return strings.TrimSuffix(shop, "}") + ", " + settings + "}" }

const markedOrders = `"markings": {"labels": {"orders": {"markings": ["pii"], "organizations": [["acme"]]}}}`

// enter moves to a new folder that holds the shop and its orders.
func enter(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "shop.json", shop)
	write(t, "orders.csv", "customer,amount\nada,30\nbob,5\nada,12\ncy,-5\n")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%q is in:\n%s", part, text)
	}
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &v))
	return v
}

// pipectl runs a command line, which must end with a status.
func pipectl(t *testing.T, status int, line string) (stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	if got := run(t.Context(), strings.Fields(line), &out, &log); got != status {
		t.Fatalf("pipectl %s: got status %d, want %d\n%s%s", line, got, status, &out, &log)
	}
	return out.String(), log.String()
}

func TestFailures(t *testing.T) {
	enter(t)
	for _, c := range []struct {
		status     int
		line, says string
	}{
		{2, "", "Usage"},
		{2, "plot shop.json", `unknown command "plot"`},
		{2, "plan", "it takes FILE"},
		{2, "plan shop.json shop.json", "it takes FILE"},
		{2, "plan shop.json -jsno", "-jsno"},
		{2, "plan shop.json -param least", "name=value"},
		{2, "plan shop.json -dot -json", "-dot"},
		{2, "plan shop.json -around totals", "-around goes with"},
		{2, "federate shop.json -via via/", "-nodes of at least 1"},
		{2, "federate shop.json -nodes 2 -via via/ -dot -json", "choose one"},
		{1, "federate shop.json -nodes 2 -via via/", "no input to divide"},
		{2, "why shop.json", "it takes FILE NODE"},
		{2, "diff shop.json", "it takes OLD NEW"},
		{2, "advise shop.json -max-outputs 0", "at least 1"},
		{2, "run shop.json -snapshot-every soon", "-snapshot-every"},
		{2, "run shop.json -snapshot-every -1s", "cannot be negative"},
		{2, "run shop.json -retries -1", "cannot be negative"},
		{2, "run shop.json -reset a -replay a", "both reset and replay"},
		{2, "run shop.json -executor hadoop", `"hadoop"`},
		{2, "run shop.json -executor spark", "-endpoint"},
		{2, "run shop.json -endpoint engine.invalid", "-endpoint"},
		{2, "run shop.json -executor flink -endpoint engine.invalid -state s", "-state is for the local"},
		{2, "run shop.json -tables main=orders", "needs -postgres main"},
		{2, "run shop.json -postgres main=user:hunter2 -tables main=orders", "environment variable"},
		{1, "plan absent.json", "absent.json"},
		{1, "plan orders.csv", "line 1, column 1"},
		{1, "plan -- -dashed.json", "-dashed.json"},
		{1, "diff -- shop.json -dashed.json", "open -dashed.json"},
		{1, "plan shop.json -job nightly", `no job "nightly"`},
		{1, "plan shop.json -param least=many", `"least"`},
		{1, "plan shop.json -param laest=1", `did you mean "least"`},
		{1, "why shop.json total", `"total"`},
		{1, "run shop.json -output total", `no output "total"`},
		{1, "advise shop.json -report shop.json", "is not the report"},
		{1, "schema absent.csv", "absent.csv"},
	} {
		t.Run(c.line, func(t *testing.T) {
			out, log := pipectl(t, c.status, c.line)
			equal(t, "", out)
			contains(t, log, c.says)
			lacks(t, log, "hunter2")
		})
	}
	entries, err := os.ReadDir(".")
	check(t, err)
	equal(t, 2, len(entries))
}

func TestHelp(t *testing.T) {
	out, _ := pipectl(t, 0, "help")
	for _, cmd := range commands() {
		contains(t, out, "pipectl "+cmd.name)
		_, log := pipectl(t, 0, cmd.name+" -h")
		contains(t, log, "Usage: pipectl "+cmd.name)
	}
}

func TestFlagsGoAnywhere(t *testing.T) {
	enter(t)
	want, _ := pipectl(t, 0, "plan -json -param least=7 shop.json")
	contains(t, want, `"least": "7"`)
	for _, line := range []string{"plan shop.json -json -param least=7", "plan -param=least=7 shop.json --json"} {
		got, _ := pipectl(t, 0, line)
		equal(t, want, got)
	}
}

func TestRefusedPipelineGivesEveryFault(t *testing.T) {
	enter(t)
	write(t, "bad.json", strings.NewReplacer("amount > 20", "amuont > 20", "sum(amount)", "sum(customer)").Replace(shop))
	for _, command := range []string{"plan", "run", "advise", "diff shop.json"} {
		out, log := pipectl(t, 1, command+" bad.json")
		equal(t, "", out)
		contains(t, log, `"over_20"`, `"sums"`, `did you mean "amount"`)

		out, _ = pipectl(t, 1, command+" bad.json -json")
		var nodes []string
		for _, d := range decode[map[string][]graph.Diagnostic](t, out)["diagnostics"] {
			equal(t, graph.Error, d.Severity)
			nodes = append(nodes, d.Nodes[0])
		}
		equal(t, []string{"over_20", "sums"}, slices.Sorted(slices.Values(nodes)))
	}
}

func TestNamesCannotDriveTheTerminal(t *testing.T) {
	enter(t)
	write(t, "odd.json", strings.ReplaceAll(shop, `"large"`, `"\u001b[2J"`))
	for line, status := range map[string]int{"plan odd.json": 0, "run odd.json": 0, "plan \x1b[2J.json": 1} {
		out, log := pipectl(t, status, line)
		contains(t, out+log, "[2J")
		lacks(t, out+log, "\x1b")
	}
}
