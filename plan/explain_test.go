package plan_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func wantGolden(t *testing.T, name, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(filepath.Join("testdata", name), []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(readTestdata(t, name)), "\r\n", "\n"), got); diff != "" {
		t.Errorf("%s differs; if that is meant, run with -update:\n%s", name, diff)
	}
}

// manyJobs has too many jobs and warnings to explain in full.
func manyJobs() []byte {
	nodes := []string{"in input", "shared union in", "base output shared", "next output base"}
	for i := range 12 {
		nodes = append(nodes, fmt.Sprintf("out%d output %s", i, []string{"shared", "base", "next"}[i%3]), fmt.Sprintf("idle%d union in", i))
	}
	return documentOf(`"groups": {"pair": ["out0", "out3"]}, "profiles": {"groups": {"base": "large"}},
		"markings": {"labels": {"next": {"markings": ["pii"]}}}`, nodes...)
}

func TestExplain(t *testing.T) {
	for _, name := range sampleNames() {
		p := mustCompile(t, readTestdata(t, name+".json"))
		text := p.Explain() + "\n---\n" + p.ExplainJob(p.Jobs[len(p.Jobs)/2])
		wantPrintable(t, text)
		wantGolden(t, name+".explain.txt", text)
	}
	wantGolden(t, "many-jobs.explain.txt", mustCompile(t, manyJobs()).Explain())
}
