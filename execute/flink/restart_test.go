package flink_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
)

func TestRowsOfRestartedTasksAreNotCommitted(t *testing.T) {
	// In the last two, the savepoint is complete before the new tasks look for a file.
	for _, at := range []string{"GET execution-result", "POST savepoints", "GET request"} {
		onStandIn(t, at, func(_ *testing.T, s *standIn) {
			s.intercept = func(call string, _ http.ResponseWriter, _ *http.Request) bool {
				if call == at && s.next["in-0"] > 1 {
					s.restartTasks()
				}
				return false
			}
			s.mustFail("the cluster restarted the job's tasks")
		})
	}
}

// A task that restarted within file 0 would read it again, unnoticed.
func TestFirstFileIsEmpty(t *testing.T) {
	onStandIn(t, "at submission", func(t *testing.T, s *standIn) {
		var firsts []string
		s.intercept = func(call string, _ http.ResponseWriter, _ *http.Request) bool {
			if call == "POST run" {
				names, _ := filepath.Glob(filepath.Join(s.config.Root, ".pipeplan/engines/*/*/rows/in-*/0"))
				for _, name := range names {
					text, err := os.ReadFile(name)
					must(t, err)
					firsts = append(firsts, string(text))
				}
			}
			return false
		}
		must(t, s.run(t.Context()))
		must(t, s.run(t.Context())) // This one has watermarks to send.
		if len(firsts) != 4 || strings.Join(firsts, "") != "" {
			t.Errorf("got %q, want an empty file for each source and run", firsts)
		}
	})
}

func TestJobManagerThatRestartsFailsOnlyTheAttempt(t *testing.T) {
	const (
		unknown  = `{"errors": ["org.apache.flink.runtime.rest.handler.RestHandlerException: Could not find Flink job"]}`
		unfenced = `{"errors": ["org.apache.flink.table.api.TableException: Failed to execute sql\n` +
			`Caused by: org.apache.flink.runtime.rpc.exceptions.FencingTokenException: Fencing token not set"]}`
	)
	for text, fault := range map[string]func(*standIn){
		"web.upload.dir":          func(s *standIn) { s.jar = "" },
		"no longer knows the job": func(s *standIn) { s.answerWhile("GET execution-result", http.StatusNotFound, unknown, always) },
		"FencingTokenException":   func(s *standIn) { s.answerWhile("POST run", http.StatusBadRequest, unfenced, always) },
		"503":                     func(s *standIn) { s.answerWhile("GET jars", http.StatusServiceUnavailable, "", always) },
		"uploading Config.Jar": func(s *standIn) {
			s.jar = ""
			s.config.Jar = filepath.Join(s.config.Root, "none.jar")
		},
	} {
		onStandIn(t, text, func(_ *testing.T, s *standIn) {
			fault(s)
			s.mustFail(text)
		})
	}
}

func TestJarIsUploadedOnlyIfItIsMissing(t *testing.T) {
	for held, want := range map[string]string{"": "pipeplan-entry-1.jar: ours", "released": "released"} {
		onStandIn(t, want, func(t *testing.T, s *standIn) {
			s.jar = held
			s.config.Jar = filepath.Join(t.TempDir(), "renamed.jar")
			must(t, os.WriteFile(s.config.Jar, []byte("ours"), 0o600))
			if err := s.run(t.Context()); err != nil || s.jar != want {
				t.Errorf("got %v, and the cluster holds %q", err, s.jar)
			}
		})
	}
}

func TestOnlyTheCommittedSnapshotIsKept(t *testing.T) {
	onStandIn(t, "over two runs", func(t *testing.T, s *standIn) {
		s.config.SnapshotEvery = time.Millisecond
		must(t, s.run(t.Context()))
		must(t, s.run(t.Context()))
		kept, _ := filepath.Glob(filepath.Join(s.config.Root, ".pipeplan/engines/*/*/state/*"))
		if s.savepoints < 3 || len(kept) != 1 || kept[0] != filepath.Clean(s.savepoint()) {
			t.Fatalf("of %d savepoints, %q are kept", s.savepoints, kept)
		}

		must(t, os.RemoveAll(kept[0]))
		s.answerWhile("POST run", http.StatusBadRequest, `{"errors": ["java.io.FileNotFoundException"]}`, always)
		if err := s.run(t.Context()); !execute.IsPermanent(err) || !strings.Contains(err.Error(), "restore it or replay") {
			t.Errorf("without it, got %v", err)
		}
	})
}
