package sqlgen_test

import (
	"bytes"
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/pipeplan/pipeplan/execute/internal/jobtest"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/execute/spark"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/plan"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// withExamples compiles a document in which SCALARS and AGGREGATES stand for some built-ins' examples.
func withExamples(t *testing.T, name string, builtins []expr.Builtin) plan.Job {
	document, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	columns := map[bool][]string{}
	for _, b := range builtins {
		columns[b.IsAggregate()] = append(columns[b.IsAggregate()], strconv.Quote(b.Example+" AS of_"+b.Name))
	}
	aggregates := cmp.Or(strings.Join(columns[true], ","), `"count(*) AS none"`)
	examples := strings.NewReplacer(`"SCALARS"`, strings.Join(columns[false], ","), `"AGGREGATES"`, aggregates)
	return jobtest.First(t, examples.Replace(string(document)))
}

// The SQL is not promised, but a change to it should be seen. One to Flink's may also need a new [sqlgen.FlinkLayout].
func TestGoldenSQL(t *testing.T) {
	for name, generate := range map[string]func([]expr.Builtin) ([]string, error){
		"spark.sql": func(builtins []expr.Builtin) ([]string, error) {
			return spark.SQL(withExamples(t, "batch.json", builtins))
		},
		"flink.sql": func(builtins []expr.Builtin) ([]string, error) {
			script, err := sqlgen.Flink(withExamples(t, "stream.json", builtins), "/job")
			return script.Statements, err
		},
	} {
		var builtins []expr.Builtin
		var refused []string
		for _, b := range expr.Catalogue() {
			if _, err := generate(append(builtins, b)); err != nil {
				refused = append(refused, "-- "+b.Name+" is refused")
				if manual, _ := os.ReadFile("../../../docs/engines.md"); !bytes.Contains(manual, []byte("`"+b.Name+"`")) {
					t.Errorf("docs/engines.md does not say that `%s` is refused: %v", b.Name, err)
				}
			} else {
				builtins = append(builtins, b)
			}
		}
		statements, err := generate(builtins)
		if err != nil {
			t.Fatal(err)
		}
		statements = append(statements, refused...)
		path := filepath.Join("testdata", name)
		got := regexp.MustCompile(`( AS c\d+,) `).ReplaceAllString(strings.Join(statements, ";\n")+";\n", "$1\n  ")
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := gocmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got); err != nil || diff != "" {
			t.Errorf("%s differs; if that is meant, run with -update: %v\n%s", name, err, diff)
		}
	}
}
