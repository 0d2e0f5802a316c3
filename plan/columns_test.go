package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// people returns a pipeline that counts the rows of an input by one column. The input "users" has its email labelled.
func people(input, by, settings string) []byte {
	var columns []string
	for _, name := range []string{"email", "country", "E-mail", "file", "user", "user.phone", "user.city"} {
		columns = append(columns, fmt.Sprintf(`{"name": %q, "type": "string"}`, name))
	}
	schema := `"schema": [` + strings.Join(columns, ", ") + `, {"name": "born", "type": "timestamp"}]`
	const pii = `{"markings": ["pii"]}`
	return fmt.Appendf(nil, `{"version": 1, %s
		"markings": {"columns": {"users": {"email": %s, "user.phone": %[2]s, "born": %[2]s}}}, "nodes": [
		%s,
		{"id": "counts", "op": "aggregate", "from": ["read"], "by": [%q], "columns": ["count(*) AS n"]},
		{"id": "x", "op": "output", "from": ["counts"]}]}`, settings, pii, strings.ReplaceAll(input, "SCHEMA", schema), by)
}

func TestEveryDoubtAboutAColumnResolvesTowardItsLabel(t *testing.T) {
	own := func(fields string) string {
		return `{"id": "users", "op": "input", SCHEMA, ` + fields + `}, {"id": "read", "op": "union", "from": ["users"]}`
	}
	twin := func(fields string) string {
		return `{"id": "users", "op": "input", "uri": "u/", SCHEMA}, {"id": "read", "op": "input", ` + fields + "}"
	}
	const plain, keyed = `"uri": "u/"`, `"sources": {"users": {"partitions": 2, "key": ["email"], "partitioner": "crc32"`
	for _, c := range []struct{ input, by, settings, cause string }{
		{input: own(plain), by: "country"},
		{input: own(plain), by: "user.city"},
		{input: own(plain), by: "email", cause: `users declares it on the column "email"`},
		{input: own(plain), by: "E-mail", cause: `the column "E-mail" may hold the same values`},
		{input: own(plain), by: "user", cause: `on the column "user.phone"; the column "user" may hold`},
		{input: own(`"options": {"file_column": "file"}`), by: "country"},
		{input: own(`"options": {"file_column": "file"}`), by: "file", cause: `the column "file" may hold`},
		{input: own(`"max_bad_rows": 1`), by: "country", cause: `on the column "email"`},
		{input: own(`"options": {"total_row": "skip"}`), by: "country", cause: `on the column "email"`},
		{input: own(`"time": {"column": "born", "delay": "1s"}`), by: "country", cause: `on the column "born"`},
		{input: own(`"uri": "u/country=de/email=*/*/2026-*/*.csv"`), by: "country"},
		{input: own(`"uri": "u/EMAIL=ada/"`), by: "country", cause: `on the column "email"`},
		{input: own(`"uri": "u/em*=a*/*.csv"`), by: "country", cause: `on the column "email"`},
		{input: own(`"uri": "u/*example.com"`), by: "country", cause: `on the column "email"`},
		{input: own(plain), by: "country", settings: keyed + "}},"},
		{
			input: strings.Replace(own(plain), `"op": "union"`, `"op": "custom", "kind": "k", SCHEMA`, 1), by: "country",
			cause: `on the column "email"`,
		},
		{input: twin(`"uri": "u/a.csv", SCHEMA`), by: "country"},
		{input: twin(`"uri": "u/a.csv", SCHEMA`), by: "email", cause: "its URI overlaps that of users"},
		{input: twin(`"uri": "u/", SCHEMA, "options": {"header": false}`), by: "country", cause: "read has it whole"},
		{input: twin(`"uri": "u/", "schema": [{"name": "country", "type": "string"}]`), by: "country", cause: "read has it whole"},
		{input: twin(`"uri": "v/", SCHEMA`), by: "email"},
		{input: own(plain), by: "country", settings: keyed + `, "take": {"shard": 0, "of": 2}}},`, cause: `on the column "email"`},
	} {
		spec, err := plan.ParseDocument(people(c.input, c.by, c.settings))
		if err != nil {
			t.Fatal(err)
		}
		labels, err := plan.Labels(spec)
		if err != nil {
			t.Fatal(err)
		}
		outcome, _ := labels.Output("x")
		why, err := labels.Why("x", "pii")
		if err != nil || outcome.Label.IsZero() != (c.cause == "") || !strings.Contains(why[0].String(), c.cause) {
			t.Errorf("%s by %s: it is %s, %v:\n%s", c.input, c.by, outcome.Label, err, why)
		}
	}
}

const labelledKey = `"markings": {"columns": {"in": {"k": {"markings": ["pii"]}}}`

func TestAColumnsPathIsTheWayThatItGoes(t *testing.T) {
	spec, err := plan.ParseDocument(documentOf(labelledKey+"}", "in input",
		`short select in "columns": ["v"]`, `long select in "columns": ["length(k) AS w"]`, `longer select long "columns": ["w AS v"]`,
		"both union short,longer", "x output both", `total aggregate x "columns": ["count(*) AS n"]`, "y output total", "z output short"))
	if err != nil {
		t.Fatal(err)
	}
	labels, _ := plan.Labels(spec)
	why, _ := labels.Why("y", "pii")
	if got := fmt.Sprint(why[0].Origins[0].Path); got != "[{long } {longer } {both } {x } {total } {y }]" {
		t.Errorf("the path is %s", got)
	}
	if reached, _ := labels.Reach("in"); fmt.Sprint(reached) != "[{x pii k false} {y pii k false}]" {
		t.Errorf("it reaches %v", reached)
	}
}

func TestASealKnowsWhichColumnsAreLabelled(t *testing.T) {
	seal := func(columns string) string {
		settings := `"markings": {"columns": {"in": {` + strings.ReplaceAll(columns, "PII", `{"markings": ["pii"]}`) + `}}}`
		return mustCompile(t, documentOf(settings, "in input", `s select in "columns": ["k", "v"]`, "x output s")).Outputs["x"].Seal
	}
	if seal(`"k": PII`) == seal(`"v": PII`) || seal(`"k": PII`) == seal(`"k": PII, "v": PII`) || seal(`"k": PII`) == seal("") {
		t.Error("an approval outlives a change of what is labelled")
	}
	if seal(`"k": PII`) != seal(`"k": PII, "t": PII`) || seal("") != seal(`"t": PII`) {
		t.Error("a label on a column that is not read voids an approval")
	}
}

func TestLevels(t *testing.T) {
	const levels = `"groups": {"g": ["x", "y"]}, "markings": {"levels": [["a", "b"], ["b", "c"]], "labels": {"in": {"markings": ["c"]}}, `
	nodes := []string{"in input", "other input", "x output other", "y output in"}
	left := map[string]string{"": "a, b, c", "c": "a, b", "a": "a, b, c", "a c": "a, b", "b c": "a", "a b c": "unmarked"}
	for removed, want := range left {
		var removals []string
		for name := range strings.FieldsSeq(removed) {
			removals = append(removals, fmt.Sprintf(`{"output": "x", "marking": %q, "scope": "group"}`, name))
		}
		p := mustCompile(t, documentOf(levels+`"removals": [`+strings.Join(removals, ",")+"]}", nodes...))
		if got := p.Outputs["x"].Label.String(); got != want {
			t.Errorf("without %q it is %s, want %s", removed, got, want)
		}
		if removed == "a c" && !strings.Contains(p.Explain(), "the higher level b stays") {
			t.Errorf("nothing says why a removal does not hold:\n%s", p.Explain())
		}
	}
	_, err := tryDocument(documentOf(levels+`"ceilings": {"y": {"markings": ["c"]}}}`, nodes...))
	if err == nil || !strings.Contains(err.Error(), "levels never widen one") {
		t.Errorf("a ceiling of the highest level alone: %v", err)
	}
	for _, wrong := range []string{
		`"levels": [["a", "b"], ["b", "a"]]`, `"levels": [["a", "a"]]`, `"levels": [[""]]`, `"columns": {"x": {}}`,
	} {
		_, err := tryDocument(documentOf(`"markings": {`+wrong+"}", nodes...))
		if err == nil || graph.Diagnostics(err)[0].Code != "bad-label" {
			t.Errorf("%s: %v", wrong, err)
		}
	}
}

func ExampleLabels_levels() {
	levels := markings.Levels{{"internal", "confidential", "secret"}}
	spec, _ := plan.ParseDocument([]byte(`{"version": 1, "nodes": [
		{"id": "a", "op": "input"}, {"id": "x", "op": "output", "from": ["a"]}]}`))
	spec.Markings = markings.Policy{Levels: levels, Labels: map[string]markings.Label{"a": {Markings: []string{"confidential"}}}}
	labels, _ := plan.Labels(spec)
	x, _ := labels.Output("x")
	fmt.Println(x.Label, x.Label.Allows(markings.Reader{Markings: levels.Expand("secret")}))
	why, _ := labels.Why("x", "internal")
	fmt.Println(why[0].Origins[0].Level)
	// Output:
	// confidential, internal true
	// confidential
}

func TestDiffSeesAColumnLoseItsLabel(t *testing.T) {
	const whole = `"markings": {"labels": {"in": {"markings": ["pii"]}}}`
	compiled := func(settings string) *plan.Plan {
		return mustCompile(t, documentOf(settings, `in input - "uri": "in.csv"`, `s select in "columns": ["v"]`, "x output s"))
	}
	byColumn := compiled(labelledKey + "}")
	if changes := plan.Diff(byColumn, compiled("")); !changes.WidensAccess() || changes.Inputs[0].Column != "k" {
		t.Errorf("a column's label goes unseen:\n%s", changes)
	}
	if !plan.Diff(compiled(whole), byColumn).WidensAccess() || plan.Diff(byColumn, compiled(whole)).WidensAccess() {
		t.Error("a whole label is not taken to be stricter than a column's")
	}
}

func TestAStreamsStateKeepsTheLabelsOfItsColumns(t *testing.T) {
	compiled := func(policy string) *plan.Plan {
		return mustCompile(t, documentOf(`"mode": "stream", `+policy+"}", `in input - "uri": "in/", "time": {"column": "t", "delay": "1s"}`,
			`n aggregate in "by": ["k"], "columns": ["sum(v) AS s"], "window": {"column": "t", "size": "1h"}`, "x output n"))
	}
	running := compiled(labelledKey)
	if !plan.Diff(running, compiled(strings.Replace(labelledKey, `"k"`, `"v"`, 1))).LosesState() {
		t.Error("its keys resume unlabelled")
	}
	if changes := plan.Diff(running, compiled(`"markings": {"labels": {"in": {"markings": ["pii"]}}`)); changes.LosesState() {
		t.Errorf("a stricter label loses it:\n%s", changes)
	}
}

func TestAdviceAndFederationKeepAColumnsLabelWhereItIs(t *testing.T) {
	spec, err := plan.ParseDocument(documentOf(labelledKey+`}, "sources": {"in": {"partitions": 2}}`, `in input - "uri": "in/"`,
		`f filter in "where": "v > 0"`, `total aggregate f "columns": ["sum(v) AS s"]`, "x output total", "y output f"))
	if err != nil {
		t.Fatal(err)
	}
	advice, err := plan.Advise(spec, plan.AdviceOptions{})
	if err != nil || len(advice.Merges) > 0 || !strings.Contains(advice.Refused[0].Reason, `"x" would inherit pii`) {
		t.Errorf("got %+v, %v", advice, err)
	}
	f, err := plan.Federate(t.Context(), spec, plan.FederateOptions{Nodes: 2, Via: "via/"})
	if err != nil {
		t.Fatal(err)
	}
	merge, err := plan.Compile(f.Merge)
	if err != nil || !merge.Outputs["x"].Label.IsZero() || merge.Outputs["y"].Label.String() != "pii" {
		t.Errorf("the merge has %+v, %v", merge, err)
	}
}
