package plan_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// faultCase is a pipeline with just one thing wrong.
type faultCase struct {
	severity         graph.Severity
	code, nodes, fix string
	document         []byte
}

func faultCases() []faultCase {
	const (
		in, other = `in input - "uri": "in.csv"`, `other input - "uri": "other.csv"`
		out, last = "out output in", "out output n"
		timed     = `in input - "time": {"column": "t", "delay": "1s"}`
		sum       = `n aggregate in "by": ["k"], "columns": ["sum(v) AS s"]`
		hourly    = ` "window": {"column": "t", "size": "1h"}`
		stream    = `"mode": "stream"`
		pii       = `"markings": {"labels": {"in": {"markings": ["pii"]}}`
		taken     = `"sources": {"in": {"partitions": 4, "take": {"shard": 0, "of": 2}`
	)
	var all []faultCase
	severity := graph.Error
	add := func(code, nodes, fix, settings string, document ...string) {
		all = append(all, faultCase{severity, code, nodes, fix, documentOf(settings, document...)})
	}
	all = append(all, faultCase{severity, "bad-version", "", "upgrade", []byte(`{"version": 2, "vertices": []}`)})
	add("bad-json", "n", `did you mean "where"?`, "", in, `n filter in "were": "v > 0"`, last)
	const growing, appended = `in input - "uri": "in/*.csv", "incremental": true`, `out output n "uri": "out/", "write": "append"`
	add("needs-all-rows", "n out", "replace the output", "", growing, sum, appended)
	add("mixed-inputs", "other out", "incremental too", "", growing, other, "n union in,other", appended)
	add("bad-write", "out in", "upsert or append", "", growing, `out output in "write": "replace_partitions", "partition_by": ["k"]`)
	add("bad-write", "out", "name a folder", "", in, `out output in "uri": "x.csv", "partition_by": ["k"]`)
	add("bad-write", "out", "remove its write mode", stream, in, `out output in "write": "upsert", "key": ["k"]`)
	add("bad-field", "out", "identify a row", "", in, `out output in "write": "upsert"`)
	add("bad-field", "out", `set write to "upsert"`, "", in, `out output in "latest_by": ["v"]`)
	add("bad-field", "out", "partition_by", "", in, `out output in "write": "replace_partitions"`)
	add("bad-source", "out", "remove one", `"sources": {"out": {"partitions": 2}}`, in, `out output in "partition_by": ["k"]`)
	all = append(all, faultCase{graph.Warning, "append-repeats", "out in", "incremental",
		documentOf("", `in input - "uri": "in/*.csv"`, "n union in", appended)})
	all = append(all, faultCase{graph.Warning, "append-repeats", "out n", "replace the output",
		documentOf("", in, `n output in "uri": "n/", "write": "upsert", "key": ["k"]`, appended)})
	all = append(all, faultCase{graph.Warning, "shared-prefix", "in out", `read its node "out"`,
		documentOf("", `in input - "uri": "s3://lake/*.csv"`, out+` "uri": "s3://lake/out.csv"`)})
	add("bad-id", "", "give every node an ID", "", in, out, " output in")
	add("duplicate-id", "out", "rename", "", in, out, out)
	add("unknown-node", "out", `did you mean "in"?`, "", in, "out output inn")
	add("cycle", "n", "remove one", "", in, "n union in,n", last)
	add("cycle", "a b c", "remove one", "", in, "c union b", "b union a", "a union in,c", "out output c")
	add("wrong-parents", "n", "make it read 2 nodes", "", in, `n join in "on": [["k", "k"]]`, last)
	add("bad-field", "n", `did you mean "left"?`, "", in, `n join in,in "type": "lefty", "on": [["k", "k"]]`, last)
	add("bad-uri", "in", "under the runner's root", "", `in input - "uri": "../in.csv"`, out)
	add("bad-expression", "n", "write a value", "", in, `n filter in "where": "v >"`, last)
	add("unknown-column", "n", `did you mean "v"?`, "", in, `n filter in "where": "vv > 0"`, last)
	add("unknown-name", "n", `did you mean "length"?`, "", in, `n filter in "where": "len_gth(k) > 0"`, last)
	add("type-mismatch", "n", "CAST", "", in, `n filter in "where": "k > 0"`, last)
	add("duplicate-column", "n", "rename", "", in, `n join in,in "on": [["k", "k"], ["t", "t"]]`, last)
	add("bad-window", "n", "at most the size", "", in, `n aggregate in "window": {"column": "t", "size": "1m", "slide": "1h"}`, last)
	add("not-mergeable", "n", "approx_quantile", "", in, `n aggregate in "phase": "partial", "columns": ["median(v) AS m"]`, last)
	add("bad-param", "", "give it one", `"params": {"day": {"type": "date"}}`, in, out)
	add("bad-param", "in", "none of /", `"params": {"p": {"type": "string", "value": "a/b"}}`, `in input - "uri": "${p}.csv"`, out)
	add("bad-function", "", "not built in", `"functions": [{"name": "sum", "result": "int64"}]`, in, out)

	add("no-output", "", "add an output", "", in)
	add("bad-setting", "", `did you mean "stream"?`, `"mode": "streams"`, in, out)
	add("bad-group", "out", "keep it in one", `"groups": {"a": ["out"], "b": ["out"]}`, in, out)
	add("not-an-output", "in", "name an output", `"groups": {"a": ["out", "in"]}`, in, out)
	add("same-place", "b a", "a place of its own", "", in, `a output in "uri": "out/"`, `b output in "uri": "./out/b.csv"`)
	add("input-is-output", "in out", `read the node "out"`, "", `in input - "uri": "*.csv"`, out+` "uri": "out.csv"`)
	add("bad-write", "out", "name a folder", "", in, out+` "uri": "out.csv", "write": "append"`)
	add("bad-write", "out", "remove its write mode", stream, in, out+` "write": "replace"`)
	add("job-cycle", "a b c", `split "ends"`, `"groups": {"ends": ["a", "c"]}`, in, "a output in", "b output a", "c output b")
	add("reads-own-append", "b a", "another job", `"groups": {"g": ["a", "b"]}`, in, `a output in "write": "append"`, "b output a")
	add("read-twice", "in", "one group", `"sources": {"in": {"rewindable": false}}`, in, out, "again output in")
	add("unknown-profile", "", `did you mean "large"?`, `"profiles": {"default": "lage"}`, in, out)
	add("unknown-job", "", `did you mean "out"?`, `"profiles": {"groups": {"outs": "large"}}`, in, out)
	add("bad-profile", "", "1 to 4096", `"profiles": {"define": {"huge": {"parallelism": 5000}}}`, in, out)

	add("unknown-node", "inn", `did you mean "in"?`, `"markings": {"labels": {"inn": {"markings": ["pii"]}}}`, in, out)
	add("unknown-node", "our", `did you mean "out"?`, pii+`, "ceilings": {"our": {}}}`, in, out)
	add("unknown-node", "our", `did you mean "out"?`, pii+`, "removals": [{"output": "our", "marking": "pii", "scope": "group"}]}`, in, out)
	add("bad-label", "in", "fill it in", `"markings": {"labels": {"in": {"organizations": [[]]}}}`, in, out)
	add("bad-removal", "out", "exactly one", pii+`, "removals": [{"output": "out", "scope": "data"}]}`, in, out)
	add("over-ceiling", "out", "data removal", pii+`, "ceilings": {"out": {}}}`, in, out)
	add("bad-checkpoint", "out", "memory or disk", `"checkpoints": {"out": "never"}`, in, out)
	add("bad-source", "in", "give both", `"sources": {"in": {"partitions": 2, "key": ["k"]}}`, in, out)
	add("bad-strategy", "in", "remove the setting", `"strategies": {"in": "gather"}`, in, out)
	add("unsafe-strategy", "n", "rollup, shuffle and gather", `"strategies": {"n": "local"}`, in, sum, last)
	add("sees-part", "n", "partial phase", taken+"}}", in, sum, last)
	add("endless-state", "n", "give it a window", stream, timed, sum, last)
	add("no-bound", "n", "time column of its input", stream+`, "sources": {"in": {"partitions": 2}}`, in, "n aggregate in"+hourly, last)
	add("two-orders", "mid", "an output for each order", stream+`, "groups": {"first": ["mid"]}`,
		timed, "w aggregate in"+hourly, "mid output w", `a sort mid "order": ["window_start"]`, `b sort mid "order": ["window_end"]`, "n union a,b", last)

	severity = graph.Warning
	add("unused-node", "other", "remove it", "", in, other, out)
	add("assumed-type", "n", `in "of"`, "", in, `n aggregate in "phase": "merge", "columns": ["sum(x) AS k"]`, last)
	add("inherited-marking", "b", `scope "group"`, pii+`}, "groups": {"g": ["out", "b"]}`, in, other, out, "b output other")
	add("removal-lapsed", "out", "approved for the seal", pii+`, "removals": [{"output": "out", "marking": "pii", "scope": "group"}]}`, in, out)
	add("idle-removal", "out", "spelling", pii+`, "removals": [{"output": "out", "marking": "PII", "scope": "group"}]}`, in, out)
	add("idle-checkpoint", "in", "one group", `"checkpoints": {"in": "disk"}`, in, out, "again output in")
	add("volatile-repeated", "n", "one group", "", in, `n custom in "kind": "sample", "volatile": true`, last, "again output n")
	add("duplicated-rows", "n", "a take too", taken+"}}", in, other, "n union in,other", last)
	add("partial-expectation", "out", "combined rows", taken+"}}", in, out+` "expect": {"unique": ["k"]}`)
	add("unchecked-key", "n", "murmur2", taken+`, "key": ["k"], "partitioner": "ours"}}`, in, sum, last)
	add("timing-dependent", "in", "remove idle", stream, `in input - "time": {"column": "t", "delay": "1s", "idle": "1m"}`, out)
	add("unbuffered-state", "n in", "", stream+`, "sources": {"in": {"rewindable": false}}`, timed, "n aggregate in"+hourly, last)
	return all
}

func TestEachFaultGivesItsOneDiagnostic(t *testing.T) {
	for _, c := range faultCases() {
		t.Run(c.code, func(t *testing.T) {
			p, err := tryDocument(c.document)
			got := graph.Diagnostics(err)
			if err == nil {
				got = p.Diagnostics
			}
			if len(got) != 1 {
				t.Fatalf("got %d diagnostics: %v", len(got), got)
			}
			if d := got[0]; d.Severity != c.severity || d.Code != c.code || strings.Join(d.Nodes, " ") != c.nodes || !strings.Contains(d.Fix, c.fix) {
				t.Errorf("got %v, on %q; want it on %q with %q in the fix", d, d.Nodes, c.nodes, c.fix)
			}
		})
	}
}

func TestFaultsOfAllThePassesComeTogether(t *testing.T) {
	_, err := tryDocument(documentOf(`"groups": {"g": ["nowhere"]}, "profiles": {"default": "vast"}, "checkpoints": {"in": "tape"},
		"strategies": {"out": "local"}, "markings": {"ceilings": {"in": {}}}`, "in input", "out output in"))
	var got []string
	for _, d := range graph.Diagnostics(err) {
		got = append(got, d.Code)
	}
	if diff := cmp.Diff([]string{"unknown-profile", "bad-checkpoint", "not-an-output", "unknown-node", "bad-strategy"}, got); diff != "" {
		t.Error(diff)
	}
	if first, ok := errors.AsType[graph.Diagnostic](err); !ok || !strings.Contains(string(mustJSON(t, first)), `"nodes":[]`) {
		t.Errorf("errors.As gives %#v", first)
	}
}

func TestASpecThatCannotBeStoredIsRefused(t *testing.T) {
	spec, err := plan.ParseDocument(documentOf("", "in input", "out output in"))
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range []plan.Spec{{}, {Graph: spec.Graph, Name: "\xff"}} {
		if _, err := plan.Compile(spec); err == nil || graph.Diagnostics(err)[0].Code != "bad-setting" {
			t.Errorf("%+v: %v", spec, err)
		}
	}
}

func TestThePageAndTheSourceHaveTheSameCodes(t *testing.T) {
	const code = `([a-z]+(?:-[a-z]+)*)`
	inSource, root := map[string]string{}, os.DirFS("..")
	raised := regexp.MustCompile(`(\.Errorf\(|\.Warnf\(|n\.fail\(.*?, |\tfail\(\w+, |\(Error, .*?, |\(Warning, .*?, )"` + code + `",`)
	for _, dir := range strings.Fields("graph grouping profiles markings checkpoint partition plan internal/diag") {
		names, _ := fs.Glob(root, dir+"/*.go")
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			text, err := fs.ReadFile(root, name)
			if err != nil {
				t.Fatal(err)
			}
			for _, m := range raised.FindAllStringSubmatch(string(text), -1) {
				if inSource[m[2]] = "error"; strings.Contains(m[1], "Warn") {
					inSource[m[2]] = "warning"
				}
			}
		}
	}
	page, err := fs.ReadFile(root, "docs/diagnostics.md")
	if err != nil {
		t.Fatal(err)
	}
	onPage := map[string]string{}
	refusals, warnings, _ := strings.Cut(string(page), "## Warnings")
	row := regexp.MustCompile("(?m)^\\| `" + code + "` \\| \\S.* \\| \\S.* \\|\r?$")
	for severity, text := range map[string]string{"error": refusals, "warning": warnings} {
		for _, m := range row.FindAllStringSubmatch(text, -1) {
			onPage[m[1]] = severity
		}
	}
	if diff := cmp.Diff(inSource, onPage); diff != "" {
		t.Errorf("-source +page:\n%s", diff)
	}
	provoked := map[string]string{"bad-operator": "error", "too-many-columns": "error"} // Package graph's tests have these.
	provoked["over-limit"] = "error"                                                    // limits_test.go has this.
	maps.Copy(provoked, map[string]string{                                              // federate_test.go has these.
		"bad-federation": "error", "omitted-column": "error", "bad-rows-per-node": "warning", "merge-over-ceiling": "warning",
	})
	for _, c := range faultCases() {
		provoked[c.code] = string(c.severity)
	}
	if !maps.Equal(inSource, provoked) {
		t.Errorf("-source +tests:\n%s", cmp.Diff(inSource, provoked))
	}
}
