package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// onlyFile returns the one file that a pattern matches, as a path under the root.
func onlyFile(r *rig, pattern string) string {
	r.t.Helper()
	found, err := filepath.Glob(filepath.Join(r.Root, pattern))
	if err != nil || len(found) != 1 {
		r.t.Fatalf("%s matches %v (%v)", pattern, found, err)
	}
	under, err := filepath.Rel(r.Root, found[0])
	must(r.t, err)
	return filepath.ToSlash(under)
}

// unreadable checks that a pipeline cannot take a file as its input.
func unreadable(r *rig, uri string) {
	r.t.Helper()
	thief := graph.Input{URI: uri, Schema: schema("row string"), Options: map[string]string{"format": "jsonl"}}
	_ = r.fails(compile(r.t, plan.Spec{}, node("in", thief), output("loot", "loot.csv", "in")), "pipeplan's own")
}

func TestRowsSetAsideAreKeptWithTheirLabel(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "k,v", "a,1", "b,secret")
	spec := plan.Spec{Markings: markings.Policy{Labels: map[string]markings.Label{"in": {Markings: []string{"pii"}}}}}
	p := compile(t, spec, node("in", graph.Input{URI: "in.csv", Schema: schema("k string, v int64"), MaxBadRows: 1}), output("out", "out.csv", "in"))
	r.run(p)
	notes, kept := strings.Join(r.run(p).Notes, "\n"), onlyFile(r, ".pipeplan/set-aside/*")
	data, err := os.ReadFile(filepath.Join(r.Root, kept))
	must(t, err)
	text := string(data)
	if strings.Count(text, "\n") != 1 || !strings.HasPrefix(text, `{"label":{"markings":["pii"]},"node":"in","place":"in.csv, line 3"`) || !strings.Contains(text, `"row":"b,secret"`) {
		t.Errorf("after two runs it holds %s", text)
	}
	if !strings.Contains(notes, kept) || strings.Contains(notes, "secret") {
		t.Errorf("the notes are %s", notes)
	}
	unreadable(r, kept)
	r.write("in.csv", "k,v", "a,1")
	r.run(p)
	if _, err := os.Stat(filepath.Join(r.Root, kept)); err == nil {
		t.Error("a clean run left the last one's rows")
	}
}

func TestNoPipelineCanReadASnapshotUnderTheRoot(t *testing.T) {
	r := newRig(t)
	r.State = filepath.Join(r.Root, "state")
	r.write("in/1.csv", "at,k,v", "1970-01-01T00:00:01Z,a,1")
	r.run(compile(t, streaming(1), timed("in", "in/*.csv", graph.EventTime{}), folder("out", "in")))
	unreadable(r, onlyFile(r, "state/*/*.snapshot"))
}
