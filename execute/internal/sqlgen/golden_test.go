package sqlgen_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/plan"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// withExamples compiles a document in which SCALARS and AGGREGATES stand for the catalogue's examples.
func withExamples(t *testing.T, name string) plan.Job {
	document, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	columns := map[bool][]string{}
	for _, b := range expr.Catalogue() {
		columns[b.IsAggregate()] = append(columns[b.IsAggregate()], strconv.Quote(b.Example+" AS of_"+b.Name))
	}
	examples := strings.NewReplacer(`"SCALARS"`, strings.Join(columns[false], ","), `"AGGREGATES"`, strings.Join(columns[true], ","))
	spec, err := plan.ParseDocument([]byte(examples.Replace(string(document))))
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	return p.Jobs[0]
}

// The SQL is not promised, but a change to it should be seen. One to Flink's may also need a new [sqlgen.FlinkLayout].
func TestGoldenSQL(t *testing.T) {
	spark, errSpark := sqlgen.Spark(withExamples(t, "batch.json"), "/job")
	flink, errFlink := sqlgen.Flink(withExamples(t, "stream.json"), "/job")
	if err := errors.Join(errSpark, errFlink); err != nil {
		t.Fatal(err)
	}
	for name, statements := range map[string][]string{"spark.sql": append(spark.Statements, spark.Release...), "flink.sql": flink.Statements} {
		path := filepath.Join("testdata", name)
		got := regexp.MustCompile(`( AS c\d+,) `).ReplaceAllString(strings.Join(statements, ";\n")+";\n", "$1\n  ")
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got); err != nil || diff != "" {
			t.Errorf("%s differs; if that is meant, run with -update: %v\n%s", name, err, diff)
		}
	}
}
