package flink_test

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/executetest"
	"github.com/pipeplan/pipeplan/execute/flink"
)

var random = flag.Int("random", 10, "how many generated pipelines to run on Flink")

// needed returns a variable of the environment that says where Flink is.
func needed(t *testing.T, variable, how string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		reason := "this needs Flink, in " + variable + ": in bash, " + how
		if os.Getenv("CI") == "true" {
			t.Fatal(reason)
		}
		t.Skip(reason)
	}
	return value
}

func endpoint(t *testing.T) string {
	t.Helper()
	return needed(t, "PIPEPLAN_FLINK", "source .ci/engines and call flink_start, or name a cluster that sees this machine's files")
}

func TestKit(t *testing.T) {
	address := endpoint(t)
	kit := executetest.Kit{Mode: "stream", Random: *random, New: func(root string) execute.Executor {
		return flink.New(flink.Config{Endpoint: address, Root: root, SnapshotEvery: 100 * time.Millisecond})
	}}
	refused := []string{
		"time/local-days", "time/within-semi", "analytics/over-gap", "analytics/join-asof", "analytics/join-any-row", "analytics/uneven-units",
	}
	for name, o := range kit.Test(t) {
		if (o.Verdict == executetest.Refused) != slices.Contains(refused, name) {
			t.Errorf("%s is %s, which is not what the manual says", name, o.Verdict)
		}
	}
}
