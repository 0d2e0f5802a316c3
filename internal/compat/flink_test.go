package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/flink"
)

func onFlink(endpoint string) newExecutor {
	return func(root string, sinks map[string]connect.Sink) execute.Executor {
		return flink.New(flink.Config{Endpoint: endpoint, Root: root, Sinks: sinks, SnapshotEvery: 100 * time.Millisecond})
	}
}

// A savepoint is Flink's to read, so the fixture leaves it out. In version 1 the job's own record holds
// a hash of its SQL, which the migration must still be able to compute. Later ones hold a hash of its logic.
func TestFlinkState(t *testing.T) {
	fixture(t, "flink", "stream", func(root string) string {
		must(t, follow(t, onFlink(os.Getenv("PIPEPLAN_FLINK")), root, "early"))
		must(t, os.RemoveAll(filepath.Join(root, ".pipeplan", "engines")))
		return root
	}, func(t *testing.T, stored string) {
		jobManager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var submitted struct{ SavepointPath string }
			if json.NewDecoder(r.Body).Decode(&submitted) != nil {
				fmt.Fprint(w, `{"files": [{"id": "jar", "name": "pipeplan-entry-1.jar"}]}`)
				return
			}
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"errors": ["from a savepoint: %t"]}`, strings.Contains(submitted.SavepointPath, "/state/savepoint-"))
		}))
		defer jobManager.Close()
		for _, job := range compile(t, stored, "stream.json").Jobs {
			start := func(root string) error {
				_, err := onFlink(jobManager.URL)(root, new(gate).registered()).Run(t.Context(), execute.Request{Job: job})
				return err
			}
			refused(t, start(copyOf(t, stored)), "from a savepoint: true")
			refused(t, start(fromTheFuture(t, stored, ".pipeplan/builds/*")), "newer version")
		}
	})
}

// The stream of the fixtures must really resume there.
func TestFlinkResumes(t *testing.T) {
	endpoint := os.Getenv("PIPEPLAN_FLINK")
	if endpoint == "" {
		t.Skip("this needs Flink: in bash, source .ci/engines and call flink_start")
	}
	root := copyOf(t, given("stream"))
	must(t, follow(t, onFlink(endpoint), root, "early"))
	resume(t, onFlink(endpoint), root)
}
