package spark_test

import (
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/executetest"
	"github.com/pipeplan/pipeplan/execute/spark"
)

var random = flag.Int("random", 15, "how many generated pipelines to run on Spark")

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

func TestKit(t *testing.T) {
	address := endpoint(t)
	kit := executetest.Kit{Random: *random, New: func(root string) execute.Executor { return spark.New(spark.Config{Endpoint: address, Root: root}) }}
	refused := []string{"values/float-text"}
	for name, o := range kit.Test(t) {
		if (o.Verdict == executetest.Refused) != slices.Contains(refused, name) {
			t.Errorf("%s is %s, which is not what the manual says", name, o.Verdict)
		}
	}
}
