package spark_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/executetest"
	"github.com/pipeplan/pipeplan/execute/spark"
	"github.com/pipeplan/pipeplan/plan"
)

var random = flag.Int("random", 15, "how many generated pipelines to run on Spark")

func endpoint(t *testing.T) string {
	t.Helper()
	address := os.Getenv("PIPEPLAN_SPARK")
	if address == "" {
		const how = "this needs Spark: in bash, source .ci/engines and call spark_start, or set PIPEPLAN_SPARK to a server that sees this machine's files"
		if os.Getenv("CI") == "true" {
			t.Fatal(how)
		}
		t.Skip(how)
	}
	return address
}

func TestKit(t *testing.T) {
	address := endpoint(t)
	kit := executetest.Kit{Random: *random, New: func(root string) execute.Executor { return spark.New(spark.Config{Endpoint: address, Root: root}) }}
	refused := []string{"values/float-text"}
	for name, o := range kit.Test(t) {
		if (o.Verdict == executetest.Refused) != slices.Contains(refused, name) {
			t.Errorf("%s is %s, which is not what the manual says", name, o.Verdict)
		}
	}
}

func TestANodeAndAMergeOfGatheredRows(t *testing.T) {
	address, root := endpoint(t), t.TempDir()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, rows := range map[string]string{"in-0.csv": "k,v\na,1\na,5\n", "in-1.csv": "k,v\na,2\nb,-1\n"} {
		check(os.WriteFile(filepath.Join(root, name), []byte(rows), 0o600))
	}
	spec, err := plan.ParseDocument([]byte(`{"version": 1, "sources": {"in": {"partitions": 2}}, "nodes": [
		{"id": "in", "op": "input", "uri": "in-*.csv", "schema": [{"name": "k", "type": "string"}, {"name": "v", "type": "int64"}]},
		{"id": "kept", "op": "filter", "from": ["in"], "where": "v > 0"},
		{"id": "usual", "op": "aggregate", "from": ["kept"], "columns": ["median(v) AS v"]},
		{"id": "out", "op": "output", "from": ["usual"], "uri": "out.csv"}]}`))
	check(err)
	f, err := plan.Federate(t.Context(), spec, plan.FederateOptions{Nodes: 2, Via: "via/"})
	check(err)
	run := func(part plan.Spec) error {
		p, err := plan.Compile(part)
		check(err)
		_, err = execute.Build(t.Context(), p, spark.New(spark.Config{Endpoint: address, Root: root}), execute.Options{})
		return err
	}
	check(run(f.Nodes[0]))
	if err := run(f.Merge); err == nil || !strings.Contains(err.Error(), "node-1 is missing") {
		t.Errorf("without a node, the merge gave %v", err)
	}
	check(run(f.Nodes[1]))
	check(run(f.Merge))
	rows, err := os.ReadFile(filepath.Join(root, "out.csv"))
	check(err)
	if string(rows) != "v\n2.0\n" {
		t.Errorf("got %q", rows)
	}
}
