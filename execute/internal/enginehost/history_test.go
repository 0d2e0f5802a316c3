package enginehost_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/flink"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/execute/spark"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// Neither engine is reached, so none is needed.
func TestEnginesHoldApprovalsToTheStoredRows(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the engine was called") }))
	defer server.Close()
	compile := func(mode graph.Mode, column, seal string) *plan.Plan {
		spec, err := plan.ParseDocument(fmt.Appendf(nil, `{"version": 1, "mode": %q, "groups": {"x": ["x"]}, "nodes": [
			{"id": "in", "op": "input", "uri": "in.csv", "schema": [{"name": "k", "type": "string"}]},
			{"id": "mask", "op": "select", "from": ["in"], "columns": [%q]},
			{"id": "mid", "op": "output", "from": ["mask"], "uri": "mid.csv/"},
			{"id": "x", "op": "output", "from": ["mid"], "uri": "x.csv/"}],
			"markings": {"labels": {"in": {"markings": ["pii"]}},
				"removals": [{"output": "x", "marking": "pii", "scope": "data", "approval": {"by": "privacy", "seal": %q}}]}}`, mode, column, seal))
		if err != nil {
			t.Fatal(err)
		}
		p, err := plan.Compile(spec)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	for _, mode := range []graph.Mode{graph.Batch, graph.Stream} {
		root := t.TempDir()
		if err := os.WriteFile(filepath.Join(root, "in.csv"), []byte("k\nsecret\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := execute.Build(t.Context(), compile(mode, "k", ""), local.New(local.Config{Root: root}), execute.Options{Outputs: []string{"mid"}}); err != nil {
			t.Fatal(err)
		}
		var engine execute.Executor = flink.New(flink.Config{Endpoint: server.URL, Root: root})
		if mode == graph.Batch {
			engine = spark.New(spark.Config{Endpoint: strings.Replace(server.URL, "http", "sc", 1), Root: root})
		}
		const mask = "'*' AS k"
		approved := compile(mode, mask, compile(mode, mask, "").Outputs["x"].Seal)
		_, err := execute.Build(t.Context(), approved, engine, execute.Options{Outputs: []string{"x"}})
		if !execute.IsPermanent(err) || !strings.Contains(err.Error(), `rows in "mid" came from other logic`) {
			t.Errorf("%s: %v", mode, err)
		}
	}
}
