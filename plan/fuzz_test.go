package plan_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// FuzzDocument holds that a document is refused with diagnostics, or gives a plan
// that survives being stored, as does the document itself.
func FuzzDocument(f *testing.F) {
	for _, name := range sampleNames() {
		var compact bytes.Buffer
		if err := json.Compact(&compact, readTestdata(f, name+".json")); err != nil {
			f.Fatal(err)
		}
		f.Add(compact.Bytes())
	}
	for _, c := range faultCases() {
		f.Add(c.document)
	}
	f.Fuzz(func(t *testing.T, document []byte) {
		p, err := tryDocument(document)
		a, errAnalysis := plan.AnalyzeDocument(t.Context(), document, plan.AnalyzeOptions{})
		if errAnalysis == nil && (graph.Refusal(a.Diagnostics) == nil) != (err == nil) {
			t.Errorf("the analysis has %v, and compiling gives %v", a.Diagnostics, err)
		}
		if err != nil {
			faults := graph.Diagnostics(err)
			if len(faults) == 0 || faults[0].Severity != graph.Error || faults[0].Fix == "" {
				t.Fatalf("the refusal lacks an error with a fix: %v", err)
			}
			wantPrintable(t, err.Error())
			return
		}
		text := storedJSON(t, p)
		spec, _ := plan.ParseDocument(document)
		written, err := spec.Document()
		if err != nil {
			t.Fatal(err)
		}
		if again := mustJSON(t, mustCompile(t, written)); !bytes.Equal(again, text) {
			t.Errorf("the written document gives another plan:\n%s\n%s", text, again)
		}
		labels, err := plan.Labels(spec)
		if err != nil {
			t.Fatal(err)
		}
		for id := range p.Outputs {
			all, _ := labels.Why(id, "")
			for _, why := range all {
				if wantPrintable(t, why.String()); len(why.Origins) == 0 {
					t.Errorf("%q carries %s from nowhere", id, why.Part)
				}
			}
		}
	})
}

// FuzzPlanJSON holds that a damaged plan is refused, or can be used without a panic.
func FuzzPlanJSON(f *testing.F) {
	for _, name := range sampleNames() {
		f.Add(mustJSON(f, mustCompile(f, readTestdata(f, name+".json"))))
	}
	f.Add(mustJSON(f, mustCompile(f, manyJobs())))
	f.Fuzz(func(t *testing.T, text []byte) {
		var p plan.Plan
		if p.UnmarshalJSON(text) != nil {
			return
		}
		storedJSON(t, &p)
		for _, job := range p.Jobs {
			plan.CompareState(job.State, job.State)
		}
	})
}

// storedJSON returns a plan's JSON, having checked that it reads back and explains itself.
func storedJSON(t *testing.T, p *plan.Plan) []byte {
	text := mustJSON(t, p)
	var read plan.Plan
	if err := json.Unmarshal(text, &read); err != nil {
		t.Fatal(err)
	}
	if again := mustJSON(t, read); !bytes.Equal(again, text) {
		t.Errorf("the plan has changed:\n%s\n%s", text, again)
	}
	wantPrintable(t, read.Explain())
	for _, job := range read.Jobs {
		wantPrintable(t, read.ExplainJob(job))
	}
	return text
}

func wantPrintable(t *testing.T, text string) {
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Errorf("a terminal would obey some of %q", text)
	}
}
