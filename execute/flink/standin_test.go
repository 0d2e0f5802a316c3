package flink_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/flink"
)

// standIn is a cluster for tests on a fake clock. It is the client's transport, and has no goroutine: each time that
// the host asks whether the job has ended, each task reads a file, by the rules of the first release's jar.
type standIn struct {
	t      *testing.T
	config flink.Config
	a, b   *ticker
	// intercept, unless nil, sees each call first, as in "POST savepoints", and reports whether it has answered it.
	intercept func(call string, w http.ResponseWriter, r *http.Request) bool

	jar        string // the contents of the one that it holds
	state      string // the job's folder for snapshots
	next       map[string]int
	savepoints int
	cancelled  bool
}

func newStandIn(t *testing.T) *standIn {
	s := &standIn{t: t, a: &ticker{splits: 8, rows: 1}, b: &ticker{splits: 8, rows: 1}, jar: "released"}
	s.config = flink.Config{
		Endpoint:     "http://127.0.0.1",
		Client:       &http.Client{Transport: s},
		Root:         t.TempDir(),
		Sources:      map[string]connect.Source{"a": s.a, "b": s.b},
		StallTimeout: 5 * time.Second,
	}
	return s
}

func (s *standIn) run(ctx context.Context) error {
	_, err := flink.New(s.config).Run(ctx, execute.Request{Job: counting(s.t, "")})
	return err
}

// mustFail runs an attempt, which must fail with some text, commit no rows, and be worth retrying.
func (s *standIn) mustFail(text string) {
	s.t.Helper()
	err := s.run(s.t.Context())
	if err == nil || execute.IsPermanent(err) || !strings.Contains(err.Error(), text) {
		s.t.Errorf("got %v, want a passing failure with %q", err, text)
	}
	if strings.Trim(s.a.acknowledged, "0") != "" {
		s.t.Errorf("%s splits were committed", s.a.acknowledged)
	}
}

func (s *standIn) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	resource := filepath.Base(r.URL.Path)
	if filepath.Dir(r.URL.Path) == filepath.FromSlash("/jobs") {
		resource = "job"
	}
	call := r.Method + " " + resource
	if s.intercept == nil || !s.intercept(call, w, r) {
		s.answer(call, w, r)
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func (s *standIn) answer(call string, w http.ResponseWriter, r *http.Request) {
	reply := "{}"
	switch call {
	case "GET jars":
		if s.jar != "" {
			reply = `{"files": [{"id": "1_entry.jar", "name": "pipeplan-entry-1.jar"}]}`
		}
	case "POST upload":
		file, header, err := r.FormFile("jarfile")
		must(s.t, err)
		jar, err := io.ReadAll(file)
		must(s.t, err)
		s.jar = header.Filename + ": " + string(jar)
		reply = `{"filename": "/uploads/1_entry.jar"}`
	case "POST run":
		var job struct{ FlinkConfiguration map[string]string }
		must(s.t, json.NewDecoder(r.Body).Decode(&job))
		s.state = strings.TrimPrefix(job.FlinkConfiguration["execution.checkpointing.dir"], "file://")
		s.cancelled = false
		s.restartTasks()
	case "GET execution-result":
		if s.cancelled {
			reply = `{"job-execution-result": {"application-status": "CANCELED"}}`
		}
		s.readFiles()
	case "POST savepoints":
		s.savepoints++
		reply = `{"request-id": "request"}`
	case "GET request":
		s.grow("_metadata")
		reply = fmt.Sprintf(`{"operation": {"location": "file:%s"}}`, s.savepoint())
	case "PATCH job":
		s.cancelled = true
	}
	fmt.Fprint(w, reply)
}

func (s *standIn) restartTasks() { s.next = map[string]int{} }

func (s *standIn) readFiles() {
	folders, _ := filepath.Glob(filepath.Join(s.state, "../rows/in-*"))
	for _, folder := range folders {
		if os.Remove(filepath.Join(folder, strconv.Itoa(s.next[filepath.Base(folder)]))) == nil {
			s.next[filepath.Base(folder)]++
		}
	}
}

func (s *standIn) savepoint() string { return fmt.Sprintf("%s/savepoint-%d", s.state, s.savepoints) }

// grow adds a byte to a file of the latest savepoint.
func (s *standIn) grow(name string) {
	must(s.t, os.MkdirAll(s.savepoint(), 0o700))
	text, _ := os.ReadFile(filepath.Join(s.savepoint(), name))
	must(s.t, os.WriteFile(filepath.Join(s.savepoint(), name), append(text, 0), 0o600))
}

// answerWhile gives one kind of call a fixed reply, for as long as a condition holds.
func (s *standIn) answerWhile(which string, status int, reply string, holds func() bool) {
	s.intercept = func(call string, w http.ResponseWriter, _ *http.Request) bool {
		if call != which || !holds() {
			return false
		}
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
		return true
	}
}

func always() bool { return true }
