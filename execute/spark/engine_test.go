package spark_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/executetest"
	"github.com/pipeplan/pipeplan/execute/spark"
	"github.com/pipeplan/pipeplan/internal/ground/sparkconnect"
)

var random = flag.Int("random", 8, "how many generated pipelines to run on Spark")

func endpoint(t *testing.T) string {
	t.Helper()
	address := os.Getenv("PIPEPLAN_SPARK")
	if address == "" {
		const how = "this needs Spark: in bash, source .ci/engines and call spark_start, or set PIPEPLAN_SPARK to a server that sees this machine's files"
		if os.Getenv("CI") == "true" {
			t.Fatal(how)
		}
		t.Skip(how)
	}
	return address
}

func plainURL(t *testing.T) string { return strings.Replace(endpoint(t), "sc://", "http://", 1) }

func TestKit(t *testing.T) {
	address := endpoint(t)
	t.Parallel()
	newExecutor := func(root string) execute.Executor { return spark.New(spark.Config{Endpoint: address, Root: root}) }
	kit := executetest.Kit{Random: *random, New: newExecutor}
	refused := []string{"values/float-text"}
	for name, o := range kit.Test(t) {
		if (o.Verdict == executetest.Refused) != slices.Contains(refused, name) {
			t.Errorf("%s is %s, which is not what the manual says", name, o.Verdict)
		}
	}
}

// The server of spark_start drops a session that has made no call for 40 s. The statement sleeps on its driver, beside the kit.
func TestAStatementOutlivesTheSessionTimeOut(t *testing.T) {
	server := sparkconnect.Server{URL: plainURL(t)}
	t.Parallel()
	const statement = "INSERT OVERWRITE DIRECTORY 'file:%s' USING parquet " +
		"SELECT reflect('java.lang.Thread', 'sleep', ms) AS c FROM VALUES (50000L) t(ms)"
	folder := t.TempDir()
	script := sparkconnect.Script{Commands: []sparkconnect.Command{sparkconnect.SQL(fmt.Sprintf(statement, folder))}}
	if err := server.Run(t.Context(), script); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(folder, "_SUCCESS")); err != nil {
		t.Error(err)
	}
}
