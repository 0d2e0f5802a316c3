package plan_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/plan"
)

const (
	growingInput = `in input - "uri": "in/*.csv", "incremental": true`
	otherInput   = `other input - "uri": "other.csv"`
	folderOfN    = `out output n "uri": "out/"`
	namesByKey   = `names select other "columns": ["k", "v AS w"]`
)

func TestThePlanSaysHowEachOutputIsBuilt(t *testing.T) {
	const sum = `n aggregate in "by": ["k"], "columns": ["sum(v) AS s"]`
	for _, c := range []struct {
		nodes                []string
		method, lookups, why string
	}{
		{[]string{`n filter in "where": "v > 0"`, folderOfN}, "parts", "", "add parts"},
		{[]string{`n filter in "where": "v > 0"`, `out output n "uri": "out.csv"`}, "full", "", "one file cannot gain parts"},
		{[]string{otherInput, "n union in,other", folderOfN}, "parts", "other", "add parts"},
		{[]string{otherInput, namesByKey, `n join in,names "type": "anti", "on": [["k", "k"]]`, folderOfN}, "parts", "other", "add parts"},
		{[]string{otherInput, namesByKey, `n join names,in "on": [["k", "k"]]`, folderOfN}, "parts", "other", "add parts"},
		{[]string{otherInput, namesByKey, `n join names,in "type": "left", "on": [["k", "k"]]`, folderOfN}, "full", "",
			`join "n" needs all`},
		{[]string{otherInput, namesByKey, `n join in,names "type": "full", "on": [["k", "k"]]`, folderOfN}, "full", "",
			`join "n" needs all`},
		{[]string{`n join in,in "type": "semi", "on": [["k", "k"]]`, folderOfN}, "full", "", "a new row may change"},
		{[]string{sum, folderOfN}, "states", "", `saved states of "n"`},
		{[]string{sum, otherInput, namesByKey, `j join n,names "on": [["k", "k"]]`, "out output j"}, "states", "", `saved states of "n"`},
		{[]string{sum, `j join in,n "on": [["k", "k"]]`, "out output j"}, "full", "", "both the rows and"},
		{[]string{sum, `m aggregate n "columns": ["median(s) AS m"]`, "out output m"}, "states", "", `saved states of "n"`},
		{[]string{`n aggregate in "columns": ["median(v) AS m"]`, folderOfN}, "full", "", "median cannot be computed in parts"},
		{[]string{`n sort in "order": ["v"], "limit": 3`, folderOfN}, "states", "", `saved states of "n"`},
		{[]string{`n sort in "order": ["v"]`, folderOfN}, "full", "", `sort "n" needs all`},
		{[]string{`n output in "uri": "n/"`, `out output n "uri": "out/", "write": "append"`}, "new", "", `what is new in "n"`},
		{[]string{`n output in "uri": "n/", "write": "append"`, folderOfN}, "parts", "", `rows of "n"`},
		{[]string{`n output in "uri": "n/", "write": "upsert", "key": ["k"]`, folderOfN}, "", "", ""},
	} {
		p := mustCompile(t, documentOf("", append(c.nodes, growingInput)...))
		job, _ := p.Job("out")
		var got plan.Incremental
		if how := job.Steps[len(job.Steps)-1].Dataset.Incremental; how != nil {
			got = *how
		}
		if string(got.Method) != c.method || strings.Join(got.Lookups, " ") != c.lookups || !strings.Contains(got.Reason, c.why) {
			t.Errorf("%q is built by %+v, want %q with the lookups %q because %q", c.nodes, got, c.method, c.lookups, c.why)
		}
		if text := p.Explain(); !strings.Contains(text, got.Reason) {
			t.Errorf("the explanation lacks %q:\n%s", got.Reason, text)
		}
	}
}

func TestAnAppendThatChoosesItsNightIsNotWarnedOf(t *testing.T) {
	const day, appended = `"params": {"day": {"type": "string", "value": "a"}}`, `out output n "uri": "out/", "write": "append"`
	for _, nodes := range [][]string{
		{`in input - "uri": "in/${day}/*.csv"`, "n union in"},
		{`in input - "uri": "in/*.csv"`, `n filter in "where": "k = :day"`},
		{`in input - "uri": "in.csv"`, "n union in"},
		{`in input - "uri": "in.csv"`, `other input - "uri": "names/"`, namesByKey, `n join in,names "on": [["k", "k"]]`},
		{growingInput, "n union in"},
	} {
		if p := mustCompile(t, documentOf(day, append(nodes, appended)...)); len(p.Diagnostics) > 0 {
			t.Errorf("%q: %v", nodes, p.Diagnostics)
		}
	}
}

func TestDiffSaysWhatADeployRebuilds(t *testing.T) {
	before := string(documentOf(`"markings": {"labels": {"in": {"markings": ["a"]}}}`, growingInput,
		`n filter in "where": "v > 0"`, `parts output n "uri": "parts/"`,
		`g aggregate parts "by": ["k"], "columns": ["sum(v) AS s"]`, `totals output g "uri": "totals.csv"`,
		`copy output parts "uri": "copy/", "write": "append"`,
		`log output in "uri": "log/", "write": "append"`,
		`table output in "uri": "table/", "write": "upsert", "key": ["k"], "latest_by": ["v"]`))
	for _, c := range []struct{ old, next, want string }{
		{`"version"`, `"version"`, ""},
		{"sum(v)", "max(v)", "totals: full"},
		{"v > 0", "v > 1", "copy: replay, parts: full, totals: full"},
		{`["a"]`, `["b"]`, "copy: replay, parts: full, totals: full"},
		{`"latest_by": ["v"]`, `"latest_by": ["v"], "partition_by": ["k"]`, "table: replay"},
		{`"latest_by": ["v"]`, `"latest_by": ["t"]`, "table: replay"},
	} {
		changes := plan.Diff(mustCompile(t, []byte(before)), mustCompile(t, []byte(strings.Replace(before, c.old, c.next, 1))))
		var got []string
		for _, o := range changes.Outputs {
			if o.FullBuild != "" && strings.Contains(changes.String(), o.FullBuild) {
				got = append(got, o.ID.New+": full")
			}
			if o.MustReplay != "" && strings.Contains(changes.String(), o.MustReplay) {
				got = append(got, o.ID.New+": replay")
			}
		}
		if diff := cmp.Diff(c.want, strings.Join(got, ", ")); diff != "" || changes.LosesState() != strings.Contains(c.want, "replay") {
			t.Errorf("with %s (-want +got):\n%s%s", c.next, diff, changes)
		}
	}
	plain := mustCompile(t, []byte(strings.Replace(before, `"incremental": true`, `"incremental": false`, 1)))
	if text := plan.Diff(plain, mustCompile(t, []byte(before))).String(); !strings.Contains(text, "it fails until job log is replayed") {
		t.Errorf("making an append incremental:\n%s", text)
	}
}

func TestWhatTakesOnlyNewRowsIsNotFederated(t *testing.T) {
	document := documentOf(`"sources": {"in": {"partitions": 2}}`, growingInput, `out output in "uri": "out/", "write": "append"`)
	if _, err := tryFederate(t, document, 2, "via/"); err == nil || !strings.Contains(err.Error(), "takes only what is new") {
		t.Errorf("got %v", err)
	}
}
