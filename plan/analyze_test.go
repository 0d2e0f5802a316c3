package plan_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

type fataler interface{ Fatalf(string, ...any) }

func analyze(t fataler, document []byte) *plan.Analysis {
	a, err := plan.AnalyzeDocument(context.Background(), document, plan.AnalyzeOptions{})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return a
}

// pointedAt returns the text between a diagnostic's columns.
func pointedAt(document []byte, d graph.Diagnostic) string {
	if d.Line == 0 {
		return ""
	}
	line := []rune(strings.Split(string(document), "\n")[d.Line-1])
	return string(line[d.Column-1 : min(d.EndColumn-1, len(line))])
}

func TestAFaultHasItsPlace(t *testing.T) {
	for _, c := range []struct{ node, settings, place, text string }{
		{node: `n filter in "where": "v > 0 AND vv < 9"`, place: "where 0 10 12", text: "vv"},
		{node: `n filter in "where": "k = 'é\u00e9\ud83d\ude00\"' OR \"a b\" = 1"`, place: "where 0 19 24", text: `\"a b\"`},
		{node: `n filter in "where": "NOT (k + 1 > 2)"`, place: "where 0 5 10", text: "k + 1"},
		{node: `n filter in "where": "v"`, place: "where 0 0 1", text: "v"},
		{node: `n filter in "where": "v >"`, place: "where 0 3 3", text: `"`},
		{node: `n filter in "where": "v > 0 amd v < 9"`, place: "where 0 6 9", text: "amd"},
		{node: `n select in "columns": ["v +", "k", "1 + lenxth(k) AS n"]`, place: "columns 2 4 13", text: "lenxth(k)"},
		{node: `n select in "columns": ["k", "v AS k"]`, place: "columns 1 0 6", text: "v AS k"},
		{node: `n aggregate in "by": ["k", "kk"]`, place: "by 1 0 2", text: "kk"},
		{node: `n aggregate in "columns": ["count(*) AS n", "sum(k) AS s"]`, place: "columns 1 0 6", text: "sum(k)"},
		{node: `n aggregate in "columns": ["count(*) FILTER (WHERE w) AS n"]`, place: "columns 0 23 24", text: "w"},
		{node: `n aggregate in "window": {"column": "tt", "size": "1h"}`, place: "window.column 0 0 2", text: "tt"},
		{node: `n over in "columns": ["lag(w) AS l"]`, place: "columns 0 4 5", text: "w"},
		{node: `n sort in "order": ["k", " w DESC"]`, place: "order 1 1 2", text: "w"},
		{node: `n sort in`, place: "order 0 0 0", text: `"id": "n"`},
		{node: `n join in,in "type": "semi", "on": [["k", "k"], ["v", "w"]]`, place: "on 1 0 0", text: "["},
		{node: `n union in,inn`, place: "from 1 0 3", text: "inn"},
		{node: `n output in "expect": {"checks": ["v > 0", "w"]}`, place: "expect.checks 1 0 1", text: "w"},
		{node: `n output in "write": "apend"`, place: "write 0 0 0", text: `"write": "apend"`},
		{node: `n filter in "wher": "true"`, place: "wher 0 0 0", text: `"wher"`},
		{node: `n filtre in`, place: "op 0 0 0", text: `"filtre"`},
		{node: `n input - "time": {"column": "t", "delay": 5}`, place: "time.delay 0 0 0", text: "5"},
		{settings: `"groups": {"a.b": ["out", "ot"]}`, place: "groups.a.b 1 0 0", text: `"ot"`},
		{settings: `"profiles": {"default": "tiny"}`, place: "profiles.default 0 0 0", text: `"default": "tiny"`},
		{settings: `"markings": {"columns": {"in": {"kk": {}}}}`, place: "markings.columns.in.kk 0 0 0", text: `"kk": {`},
		{settings: `"colors": {"g": "red"}, "groups": {"g": ["out"]}`, place: "colors.g 0 0 0", text: `"g": "red"`},
		{settings: `"params": {"p": {"type": "date"}}`, place: "params.p.value 0 0 0", text: `"p": {`},
		{ // Once it is bound, its text is another.
			node: `n filter in "where": "regexp_like(k,:p)"`, settings: `"params": {"p": {"type": "string", "value": "("}}`,
			place: "where 0 0 0", text: `"where": "regexp_like(k,:p)"`,
		},
	} {
		if c.node == "" {
			c.node = "n union in"
		}
		document := documentOf(c.settings, "in input", c.node, "out output n")
		_, err := tryDocument(document)
		for _, faults := range [][]graph.Diagnostic{analyze(t, document).Diagnostics, plan.Locate(document, graph.Diagnostics(err))} {
			d := faults[len(faults)-1]
			got := []string{fmt.Sprint(d.At.Field, " ", d.At.Index, d.At.Start, d.At.End), pointedAt(document, d)}
			if diff := cmp.Diff([]string{c.place, c.text}, got); diff != "" {
				t.Errorf("%s%s: %v\n%s", c.node, c.settings, faults, diff)
			}
		}
	}
}

func TestEveryKindOfFaultIsFoundAndLocated(t *testing.T) {
	for _, c := range faultCases() {
		faults := analyze(t, c.document).Diagnostics
		i := slices.IndexFunc(faults, func(d graph.Diagnostic) bool { return d.Code == c.code })
		if i < 0 || faults[i].Line == 0 || faults[i].At.Field == "" {
			t.Errorf("%s: got %#v", c.code, faults)
		}
	}
}

func TestLinesAreCountedAsAnEditorDoes(t *testing.T) {
	text := string(documentOf("", "in input", `é filter in "where": "w"`))
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), string(wide)} {
		if d := analyze(t, []byte(saved)).Diagnostics[0]; d.Line != 3 || d.Column != 55 || d.EndColumn != 56 {
			t.Errorf("%q: got %d:%d-%d", saved, d.Line, d.Column, d.EndColumn)
		}
	}
}

func TestAFaultHidesOnlyWhatDependsOnIt(t *testing.T) {
	for _, c := range []struct{ node, settings, known string }{
		{node: `n filter in "where": "vv > 0"`, known: "in n next"},
		{node: `n filter in "wher": "v > 0"`, known: "in n next"},
		{node: `n input - "uri": "../x.csv", "option": {}`, known: "in n next"},
		{node: `n custom nothing "kind": "k", ` + inputSchema, known: "in n next"},
		{node: `n select in "columns": ["k", "vv"]`, known: "in"},
		{node: `n join in,in "on": [["k", "k"], ["v", "v"], ["t", "t"]], "right_prefx": "r_"`, known: "in"},
		{node: `n select in "columns": ["k"], "estimate": {"rows": "x"}`, known: "in n next"},
		{node: `n select in "columns": ["k"], "estimate": {"rows": -1}`, known: "in n next"},
		{node: `n join in,in "type": "semi", "where": "w"`, known: "in n next"},
		{node: `n filtre in`, known: "in"},
		{node: `n union in,next`, known: "in"},
		{node: `n select in "columns": ["k", "coalesce(:p, 1) AS v"]`, settings: `"params": {"p": {"type": "flaot64"}}`, known: "in"},
		{node: `n union in`, settings: `"group": {}`, known: "in n next"},
	} {
		a := analyze(t, documentOf(c.settings, "in input", c.node, `next select n "columns": ["k"]`))
		known := slices.DeleteFunc([]string{"in", "n", "next"}, func(id string) bool { return a.Nodes[id].Schema == nil })
		if strings.Join(known, " ") != c.known || len(a.Diagnostics) != 1 || len(a.Nodes) != 3 || a.Graph != nil || a.Spec.Graph != nil {
			t.Errorf("%s: the schemas of %q are known, with %v", c.node, known, a.Diagnostics)
		}
	}
	twice := analyze(t, documentOf("", "in input", `in custom - "kind": "k"`, `n union in`))
	if twice.Nodes["n"].Schema != nil {
		t.Error("a schema is taken from one of two nodes with an ID")
	}
	if a := analyze(t, []byte(`{"version": 1,}`)); len(a.Nodes) != 0 || a.Diagnostics[0].Column != 15 {
		t.Errorf("got %+v", a)
	}
}

func TestTheHostCompletesWhatIsAnalysed(t *testing.T) {
	document := documentOf(`"params": {"p": {"type": "date"}}`, "in input", "out output in")
	opts := plan.AnalyzeOptions{Complete: func(s *plan.Spec) { s.Params["p"] = "2026-01-31" }}
	if a, err := plan.AnalyzeDocument(t.Context(), document, opts); err != nil || len(a.Diagnostics) > 0 || a.Spec.Graph == nil {
		t.Errorf("got %+v, %v", a, err)
	}
	opts.Limits.Steps = 1
	if _, err := plan.AnalyzeDocument(t.Context(), document, opts); err == nil || graph.Diagnostics(err)[0].Code != "over-limit" {
		t.Errorf("past a limit: %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := plan.AnalyzeDocument(ended, document, plan.AnalyzeOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after its context: %v", err)
	}
}

// broken returns a document with a fault in one node.
func broken(t *rapid.T, document string, n graph.Node) string {
	start := strings.Index(document, fmt.Sprintf(`"id": %q`, n.ID))
	end := start + strings.Index(document[start:], "\n    }")
	text, op := document[start:end], fmt.Sprintf(`"op": %q`, n.Op.Name())
	typos := []string{
		text + `, "unheard_of": 1`,
		strings.Replace(text, op, `"op": "unheard_of"`, 1),
		strings.Replace(text, op+",", "", 1),
		strings.Replace(text, `"from": [`, `"from": ["unheard_of",`, 1),
		strings.Replace(text, `"from": [`, fmt.Sprintf(`"from": [%q,`, n.ID), 1),
		strings.Replace(text, `"columns": [`, `"columns": ["1 +",`, 1),
		strings.Replace(text, `"columns": [`, `"columns": ["unheard_of AS x",`, 1),
		strings.Replace(text, `"where": "`, `"where": "unheard_of AND `, 1),
		strings.Replace(text, `"type": "`, `"type": "un`, 1),
		strings.Replace(text, `"uri": "memory://`, `"uri": "../`, 1),
	}
	typos = slices.DeleteFunc(typos, func(typo string) bool { return typo == text })
	return document[:start] + draw.From(t, typos...) + document[end:]
}

func TestAnyOneNodeBrokenLeavesTheOtherSchemas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := plantest.Pipelines(plantest.Options{Mode: draw.From(t, graph.Batch, graph.Stream), HostCode: true}).Draw(t, "spec")
		document, err := spec.Document()
		if err != nil {
			t.Fatal(err)
		}
		g := spec.Graph
		for at := range g.Len() {
			text := broken(t, string(document), g.Node(at))
			a := analyze(t, []byte(text))
			blamesAnother := func(d graph.Diagnostic) bool { return d.Severity == graph.Error && d.Nodes[0] != g.Node(at).ID }
			if graph.Refusal(a.Diagnostics) == nil || slices.ContainsFunc(a.Diagnostics, blamesAnother) {
				t.Fatalf("with %q broken: %v\n%s", g.Node(at).ID, a.Diagnostics, text)
			}
			for i := range g.Len() {
				got, depends := a.Nodes[g.Node(i).ID].Schema, slices.Contains(dag.Upstream(i, g.Parents), at)
				if !slices.Equal(got, g.Schema(i)) && (!depends || got != nil) {
					t.Fatalf("with %q broken, %q has (%s), want (%s)\n%s", g.Node(at).ID, g.Node(i).ID, got, g.Schema(i), text)
				}
			}
		}
	})
}

var analyzed = flag.String("document", "testdata/shop.json", "the pipeline that BenchmarkAnalyze reads")

// BenchmarkAnalyze compares, in one run, analysing with compiling: both from a document, and both from declarations that have been read.
func BenchmarkAnalyze(b *testing.B) {
	document, err := os.ReadFile(*analyzed)
	if err != nil {
		b.Fatal(err)
	}
	var spec plan.Spec
	var builder graph.Builder
	for _, n := range analyze(b, document).Nodes {
		builder.AddNode(n.Node)
	}
	spent := map[string]time.Duration{}
	timed := func(name string, f func() error) {
		seconds, _ := scaleCost(b, f)
		spent[name] += time.Duration(seconds * float64(time.Second))
	}
	for b.Loop() {
		timed("ParseDocument", func() error { spec, err = plan.ParseDocument(document); return err })
		timed("Compile", func() error { _, err := plan.Compile(spec); return err })
		timed("Analyze", func() error { _, err := builder.Analyze(b.Context(), graph.Limits{}); return err })
		timed("AnalyzeDocument", func() error { analyze(b, document); return nil })
	}
	for name, d := range spent {
		b.ReportMetric(d.Seconds()*1000/float64(b.N), name+"-ms")
	}
	b.ReportMetric(float64(spent["Analyze"])/float64(spent["Compile"]), "Analyze/Compile")
	b.ReportMetric(float64(spent["AnalyzeDocument"])/float64(spent["ParseDocument"]+spent["Compile"]), "AnalyzeDocument/both")
}
