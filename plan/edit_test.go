package plan_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

// apply makes an edit that is written as pipectl takes it.
func apply(s plan.Spec, edit string) (plan.Spec, error) {
	words := append(strings.Fields(edit), "")
	switch words[0] {
	case "assign":
		return s.Assign(words[1], words[2])
	case "ungroup":
		return s.Ungroup(words[1])
	case "profile":
		return s.SetProfile(words[1], words[2])
	case "color":
		return s.SetColor(words[1], words[2])
	case "rename":
		return s.Rename(words[1], words[2])
	}
	return s.Remove(words[1])
}

// settingsOf returns a spec's document on one line, without its nodes and its quotes.
func settingsOf(t fataler, s plan.Spec) string {
	s.Graph = nil
	document, err := s.Document()
	var line bytes.Buffer
	if err == nil {
		err = json.Compact(&line, document)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	_, text, _ := strings.Cut(strings.ReplaceAll(line.String(), `"`, ""), "nodes:[]")
	return strings.TrimSuffix(strings.TrimPrefix(text, ","), "}")
}

func TestEditsKeepTheSettingsConsistent(t *testing.T) {
	const (
		alone   = `"profiles": {"groups": {"x": "large"}}`
		grouped = `"groups": {"g": ["x"]}, "colors": {"g": "#112233"}, "profiles": {"groups": {"g": "large"}}`
		stream  = `"mode": "stream", `
	)
	for _, c := range []struct{ settings, edit, want, refusal string }{
		{settings: alone, edit: "assign x g", want: "groups:{g:[x]},profiles:{groups:{g:large}}"},
		{settings: alone, edit: "assign x x", want: "groups:{x:[x]},profiles:{groups:{x:large}}"},
		{settings: alone + `, "groups": {"g": ["y"]}`, edit: "assign x g", want: "groups:{g:[y,x]}"},
		{settings: alone, edit: "assign y x", want: "groups:{x:[x,y]},profiles:{groups:{x:large}}"},
		{settings: grouped, edit: "assign x h", want: "groups:{h:[x]},profiles:{groups:{h:large}}"},
		{settings: grouped, edit: "assign x g", want: "groups:{g:[x]},colors:{g:#112233},profiles:{groups:{g:large}}"},
		{settings: grouped, edit: "ungroup x", want: ""},
		{settings: alone + `, "groups": {"x": ["x", "y"]}`, edit: "ungroup x", want: "groups:{x_2:[y]},profiles:{groups:{x_2:large}}"},
		{settings: stream + grouped, edit: "assign x default", want: ""},
		{settings: stream + `"groups": {"default": ["y", "z"], "g": ["x"]}`, edit: "ungroup x", want: "groups:{default:[y,z,x]}"},
		{
			settings: stream + `"groups": {"g": ["y", "z"]}, "profiles": {"groups": {"default": "large"}}`,
			edit:     "assign x g", want: "groups:{g:[y,z,x]}",
		},
		{edit: "profile x medium", want: "profiles:{groups:{x:medium}}"},
		{settings: alone, edit: "profile x", want: ""},
		{settings: grouped, edit: "color g #AABBCC", want: "groups:{g:[x]},colors:{g:#AABBCC},profiles:{groups:{g:large}}"},
		{settings: alone, edit: "rename x w", want: "profiles:{groups:{w:large}}"},
		{settings: alone + `, "groups": {"w": ["y"]}`, edit: "rename x w", want: "groups:{w_2:[y]},profiles:{groups:{w:large}}"},
		{settings: grouped + `, "markings": {"ceilings": {"x": {}}}`, edit: "remove x", want: ""},
		{settings: `"markings": {"labels": {"f": {"markings": ["a"]}}}`, edit: "remove f", want: "markings:{labels:{x:{markings:[a]}}}"},
		{
			settings: `"markings": {"labels": {"twin": {"markings": ["a"]}}, "columns": {"twin": {"k": {"markings": ["b"]}}}}`,
			edit:     "remove twin", want: "markings:{labels:{in:{markings:[a]}},columns:{in:{k:{markings:[b]}}}}",
		},

		{edit: "assign f g", refusal: "not-an-output"},
		{edit: "assign x", refusal: "bad-group"},
		{edit: "assign z x", refusal: "job-cycle"},
		{edit: "profile x huge", refusal: "unknown-profile"},
		{settings: grouped, edit: "profile x small", refusal: "unknown-job"},
		{edit: "color x #112233", refusal: "bad-group"},
		{settings: grouped, edit: "color g red", refusal: "bad-group"},
		{edit: "rename x y", refusal: "duplicate-id"},
		{edit: "rename x", refusal: "bad-id"},
		{edit: "remove in", refusal: "wrong-parents"},
		{edit: "remove nothing", refusal: "unknown-node"},
	} {
		spec, err := plan.ParseDocument(documentOf(c.settings, `in input - "uri": "a.csv"`, `twin input - "uri": "a.csv"`,
			`f filter in "where": "v > 0"`, "x output f", "y output x", "z output y"))
		if err != nil {
			t.Fatal(err)
		}
		edited, err := apply(spec, c.edit)
		if err == nil {
			_, err = plan.Compile(edited)
		} else if slices.ContainsFunc(graph.Diagnostics(err), func(d graph.Diagnostic) bool { return d.Code == c.refusal }) {
			continue
		}
		if got := settingsOf(t, edited); err != nil || got != c.want || c.refusal != "" {
			t.Errorf("%s, with %s: got %s, %v", c.edit, c.settings, got, err)
		}
	}
}

func TestAnEditIsPureAndLeavesNoSettingDangling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		options := plantest.Options{Mode: draw.From(t, graph.Batch, graph.Stream)}
		spec := draw.From(t, plantest.Outlines, plantest.Pipelines)(options).Draw(t, "spec")
		for range 6 {
			var ids []string
			for i := range spec.Graph.Len() {
				ids = append(ids, spec.Graph.Node(i).ID)
			}
			names := slices.Concat(ids, slices.Sorted(maps.Keys(spec.Groups)), []string{"default", "new", "new"})
			if len(ids) == 0 {
				return
			}
			id, name := draw.From(t, ids...), draw.From(t, names...)
			edit := draw.From(t, "assign "+id+" "+name, "ungroup "+id, "profile "+name+" large", "color "+name+" #123456",
				"rename "+id+" "+name, "remove "+id)
			before, _ := spec.Document()
			edited, err := apply(spec, edit)
			if after, _ := spec.Document(); !bytes.Equal(before, after) {
				t.Fatalf("%s has changed its spec:\n%s\n%s", edit, before, after)
			}
			if err != nil {
				continue
			}
			_, err = plan.Compile(edited)
			for _, d := range graph.Diagnostics(err) {
				if slices.Contains([]string{"unknown-node", "unknown-job", "bad-group", "not-an-output", "job-cycle"}, d.Code) {
					t.Fatalf("after %s: %v\n%s", edit, d, before)
				}
			}
			spec = edited
		}
	})
}

func TestRenamingChangesNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := plantest.Pipelines(plantest.Options{Mode: graph.Batch}).Draw(t, "spec")
		old, err := plan.Compile(spec)
		for i := 0; err == nil && i < spec.Graph.Len(); i++ {
			spec, err = spec.Rename(spec.Graph.Node(i).ID, fmt.Sprint("renamed", i))
		}
		if err != nil {
			t.Fatal(err)
		}
		next, err := plan.Compile(spec)
		if err != nil {
			t.Fatal(err)
		}
		changes := plan.Diff(old, next)
		for _, o := range changes.Outputs {
			if o.Logic || o.Profile.Old != o.Profile.New || !o.Narrowed.IsZero() || len(o.Voided) > 0 || changes.WidensAccess() {
				t.Fatalf("%s", changes)
			}
		}
	})
}

func ExampleSpec_Assign() {
	spec, _ := plan.ParseDocument([]byte(`{"version": 1, "markings": {"labels": {"staff": {"markings": ["pii"]}}}, "nodes": [
		{"id": "staff", "op": "input"}, {"id": "payroll", "op": "output", "from": ["staff"]},
		{"id": "dishes", "op": "input"}, {"id": "menu", "op": "output", "from": ["dishes"]}]}`))
	edited, _ := spec.Assign("menu", "payroll")
	before, _ := plan.Compile(spec)
	after, _ := plan.Compile(edited)
	for _, o := range plan.Diff(before, after).Outputs {
		fmt.Println(o.ID.New, "would gain", o.Narrowed)
	}
	// Output: menu would gain pii
}
