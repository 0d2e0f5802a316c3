package plan_test

import (
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func TestFaultsInADocumentSayWhere(t *testing.T) {
	const node = `{"version": 1, "nodes": [` + "\n" + ` {"id": "é", "op": `
	for document, want := range map[string][]string{
		node + `"filter", "were": "x"}]}`:                     {`line 2, column 30: node "é": unknown field "were"`, `did you mean "where"?`},
		node + `"filter", "uri": "x"}]}`:                      {`unknown field "uri"`, `"where"`},
		node + `"input", "uri": "a", "uri": "b"}]}`:           {`line 2, column 41: node "é": "uri" is given twice`},
		node + `"input", "op": "output"}]}`:                   {`"op" is given twice`},
		node + `"input", "options": {"a": 1, "a": 2}}]}`:      {`line 2, column 49: node "é": "a" is given twice`},
		node + `"inptu"}]}`:                                   {"line 2, column 20", `did you mean "input"?`},
		node + `"input", "time": {"column": "t"}}]}`:          {`the field "delay" is missing`},
		node + `"input", "time": {"delay": 5}}]}`:             {`a duration such as "90s"`, `the field "column" is missing`},
		node + `"input", "schema": [{"type": "int"}]}]}`:      {`"int" is not a type`},
		node + `"sort", "limit": 0, "order": "v"}]}`:          {"above zero", "write an array here"},
		node + `"sort", "limit": 1.5}]}`:                      {"a whole number"},
		node + `"join", "on": [["a"]]}]}`:                     {"give exactly 2"},
		node + `"union",}]}`:                                  {"line 2, column 28", "remove the comma"},
		node + `“union”}]}`:                                   {"straight double quotes"},
		node + `"union"} // why`:                              {"no comments"},
		node + "\"\xff\"}]}":                                  {"line 2, column 21", "not UTF-8"},
		"{\r\n\"version\": 1,\r\n\"Nodes\": []}":              {"line 3, column 1", `did you mean "nodes"?`},
		`{"version": 1, "nodes": [], "sources": {"a": null}}`: {"leave the entry out"},
		`{"nodes": []}`:                                       {`the field "version" is missing`},
		`{"version": 2.0, "nodes": []}`:                       {"upgrade pipeplan"},
		`{"version": 0, "nodes": []}`:                         {`write "version": 1`},
		`{"version": 1, "nodes": []} {}`:                      {"line 1, column 29"},
		"```json\n{}\n```":                                    {"line 1, column 1", "Markdown fence"},
		"[]":                                                  {"write an object here"},
		" ":                                                   {"the text is empty"},
		strings.Repeat("[", 100_000):                          {"depth"},
	} {
		_, err := plan.ParseDocument([]byte(document))
		for _, part := range want {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%.90s: got %v, want %q", document, err, part)
			}
		}
	}
}

func TestLimitsOfADocument(t *testing.T) {
	if _, err := plan.ParseDocument(make([]byte, plan.MaxDocumentSize+1)); err == nil || !strings.Contains(err.Error(), "larger than 256 MiB") {
		t.Error(err)
	}
	_, err := plan.ParseDocument([]byte(`{"version": 1, "nodes": [` + strings.Repeat("{},", 10_000) + "{}]}"))
	if n := len(graph.Diagnostics(err)); n != 100 {
		t.Errorf("%d faults are reported", n)
	}
}

func TestADocumentComesBackAsItWas(t *testing.T) {
	for _, name := range sampleNames() {
		document := readTestdata(t, name+".json")
		spec, err := plan.ParseDocument(document)
		if err != nil {
			t.Fatal(err)
		}
		written, err := spec.Document()
		if err != nil {
			t.Fatal(err)
		}
		again, err := plan.ParseDocument(written)
		if err != nil {
			t.Fatal(err)
		}
		nodes := cmp.Transformer("declarations", func(g *graph.Graph) []any {
			all := []any{g.Params(), g.Functions()}
			for i := range g.Len() {
				all = append(all, g.Node(i))
			}
			return all
		})
		if diff := cmp.Diff(spec, again, nodes); diff != "" {
			t.Error(name, diff)
		}
	}
}

func TestADocumentMayBeSavedByAnyEditor(t *testing.T) {
	text := strings.ReplaceAll(string(readTestdata(t, "odd-names.json")), "\n", "\r\n")
	var little, big []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
	}
	want := mustCompile(t, []byte(text))
	for _, document := range [][]byte{[]byte("\ufeff" + text), little, big, little[2:]} {
		if diff := cmp.Diff(want, mustCompile(t, document)); diff != "" {
			t.Error(diff)
		}
	}
}
