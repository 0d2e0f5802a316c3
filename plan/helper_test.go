package plan_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/internal/testseed"
	"github.com/pipeplan/pipeplan/plan"
)

func TestMain(m *testing.M) { testseed.Main(m) }

const inputSchema = `"schema": [{"name": "k", "type": "string"}, {"name": "v", "type": "int64"}, {"name": "t", "type": "timestamp"}]`

// documentOf writes a document. Each node is "id op parent,parent fields", with
// "-" for no parents. An input has the columns k, v and t.
func documentOf(settings string, nodes ...string) []byte {
	var objects []string
	for _, node := range nodes {
		parts := append(strings.SplitN(node, " ", 4), "-", "")
		fields := []string{fmt.Sprintf(`"id": %q, "op": %q`, parts[0], parts[1])}
		if parts[2] != "-" {
			fields = append(fields, `"from": ["`+strings.ReplaceAll(parts[2], ",", `", "`)+`"]`)
		}
		if parts[1] == "input" {
			fields = append(fields, inputSchema)
		}
		if len(parts) == 6 {
			fields = append(fields, parts[3])
		}
		objects = append(objects, "{"+strings.Join(fields, ", ")+"}")
	}
	if settings != "" {
		settings = ",\n" + settings
	}
	return []byte(`{"version": 1, "nodes": [` + "\n" + strings.Join(objects, ",\n") + "]" + settings + "}")
}

func tryDocument(document []byte) (*plan.Plan, error) {
	spec, err := plan.ParseDocument(document)
	if err != nil {
		return nil, err
	}
	return plan.Compile(spec)
}

func mustCompile(t testing.TB, document []byte) *plan.Plan {
	t.Helper()
	p, err := tryDocument(document)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func readTestdata(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func mustJSON(t testing.TB, v any) []byte {
	t.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// sampleNames names the documents in testdata that compile.
func sampleNames() []string { return []string{"shop", "clicks", "duplicate", "odd-names"} }
