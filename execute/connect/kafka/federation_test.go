package kafka_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

// federate returns the documents of some nodes and their merge.
func federate(t *testing.T, document string, opts plan.FederateOptions, round string) (nodes []string, merge string) {
	spec, err := plan.ParseDocument([]byte(document))
	harness.OK(t, err)
	f, err := plan.Federate(t.Context(), spec, opts)
	harness.OK(t, err)
	for _, part := range append(f.Nodes, f.Merge) {
		part.Params["round"] = round
		text, err := part.Document()
		harness.OK(t, err)
		nodes = append(nodes, string(text))
	}
	return nodes[:len(f.Nodes)], nodes[len(f.Nodes)]
}

func TestNightlyRoundsOverTopicsKeepEveryValue(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(3, "via-in-node-0", "via-in-node-1"))
	root := t.TempDir()
	write := func(name, rows string) {
		harness.OK(t, os.WriteFile(filepath.Join(root, name), []byte("s,S,f,d,t\n"+rows), 0o600))
	}
	const document = `{"version": 1, "sources": {"in": {"partitions": 2}}, "nodes": [
		{"id": "in", "op": "input", "uri": "in-*.csv", "options": {"strict": true}, "schema": [
			{"name": "s", "type": "string"}, {"name": "S", "type": "string"}, {"name": "f", "type": "float64"},
			{"name": "d", "type": "decimal(18,4)"}, {"name": "t", "type": "timestamp"}]},
		{"id": "sorted", "op": "sort", "from": ["in"], "order": ["f"]},
		{"id": "out", "op": "output", "from": ["sorted"], "uri": "out.csv"}]}`
	run := func(document string) (string, error) {
		_, err := build(t.Context(), document, runner(b.connect(kafka.Config{}), local.Config{Root: root}), execute.Options{})
		rows, _ := os.ReadFile(filepath.Join(root, "out.csv"))
		return string(rows), err
	}
	write("in-0.csv", "\"\",null,NaN,99999999999999.9999,0001-01-01T00:00:00Z\n,\" NA \",-Inf,-0.0001,9999-12-31T23:59:59.999999Z\n,,,,\n")
	for round, rows := range []string{"é,\"\"\"\",-0.0,,\n", "1e3,true,5e-324,0,1969-12-31T23:59:59.000001Z\n"} {
		write("in-1.csv", rows)
		want, err := run(document)
		harness.OK(t, err)
		harness.OK(t, os.Remove(filepath.Join(root, "out.csv")))
		nodes, merge := federate(t, document, plan.FederateOptions{Nodes: 2, Via: "kafka://main/via-"}, []string{"monday", "tuesday"}[round])
		_, err = run(nodes[0])
		harness.OK(t, err)
		_, err = run(merge)
		harness.Refused(t, err, "the contribution of node-1 is "+[]string{"missing", "stale"}[round])
		_, err = run(nodes[1])
		harness.OK(t, err)
		got, err := run(merge)
		harness.OK(t, err)
		harness.Equal(t, got, want)
	}
}
