package flink_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/flink"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func job(where string) plan.Job {
	var b graph.Builder
	orders := b.Add("orders", graph.Input{URI: "orders.csv", Schema: graph.Schema{{Name: "amount", Type: graph.Int64()}}})
	b.Add("report", graph.Output{URI: "report.csv/"}, b.Add("paid", graph.Filter{Where: where}, orders))
	g, _ := b.Build()
	p, _ := plan.Compile(plan.Spec{Graph: g, Mode: graph.Stream})
	return p.Jobs[0]
}

func ExampleSQL() {
	statements, _ := flink.SQL(job("amount > 0"))
	fmt.Println(statements[1])
	fmt.Println(statements[len(statements)-1])
	// Output:
	// CREATE TEMPORARY VIEW s1 AS SELECT c0 AS c0 FROM s0 WHERE pipeplan_guard((c0 > CAST(0 AS BIGINT))) IS TRUE
	// EXECUTE STATEMENT SET BEGIN INSERT INTO out_s2 SELECT c0 AS c0 FROM s2; END
}

// rowsIn returns the lines of an output's files, without their headers.
func rowsIn(root, output string) (rows []string) {
	parts, _ := filepath.Glob(filepath.Join(root, output, "part-*"))
	for _, part := range parts {
		text, _ := os.ReadFile(part)
		rows = append(rows, strings.Fields(string(text))[1:]...)
	}
	return rows
}

func TestChangedJobNeedsAReplay(t *testing.T) {
	root := t.TempDir()
	executor := flink.New(flink.Config{Endpoint: endpoint(t), Root: root})
	if err := os.WriteFile(filepath.Join(root, "orders.csv"), []byte("amount\n1\n2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		where   string
		resume  execute.Resume
		refused bool
		want    string
	}{
		{"amount > 0", "", false, "1 2"},
		{"amount > 0", "", false, "1 2"},
		{"amount > 1", "", true, "1 2"},
		{"amount > 1", execute.Replay, false, "2"},
		{"amount > 0", execute.Replay, true, "2"}, // This build has had its replay.
	} {
		_, err := executor.Run(t.Context(), execute.Request{Job: job(c.where), Build: "only", Resume: c.resume})
		rows := rowsIn(root, "report.csv")
		if (err != nil) != c.refused || execute.IsPermanent(err) != c.refused || strings.Join(rows, " ") != c.want {
			t.Fatalf("%+v: got the rows %q and the error %v", c, rows, err)
		}
	}
}
