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

var random = flag.Int("random", 16, "how many generated pipelines to run on Flink")

func endpoint(t *testing.T) string {
	t.Helper()
	address := os.Getenv("PIPEPLAN_FLINK")
	if address == "" {
		const how = "this needs Flink: in bash, source .ci/engines and call flink_start, or set PIPEPLAN_FLINK to a cluster that sees this machine's files"
		if os.Getenv("CI") == "true" {
			t.Fatal(how)
		}
		t.Skip(how)
	}
	return address
}

func TestKit(t *testing.T) {
	address := endpoint(t)
	kit := executetest.Kit{Mode: "stream", Random: *random, New: func(root string) execute.Executor {
		return flink.New(flink.Config{Endpoint: address, Root: root, SnapshotEvery: 100 * time.Millisecond})
	}}
	refused := []string{"time/local-days", "time/within-semi"}
	for name, o := range kit.Test(t) {
		if (o.Verdict == executetest.Refused) != slices.Contains(refused, name) {
			t.Errorf("%s is %s, which is not what the manual says", name, o.Verdict)
		}
	}
}
