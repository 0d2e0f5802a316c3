package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
)

const hourly = `{"version": 1, "mode": "stream", "nodes": [
	{"id": "events", "op": "input", "uri": "in/",
	 "schema": [{"name": "at", "type": "timestamp"}], "time": {"column": "at", "delay": "0s"}},
	{"id": "counts", "op": "aggregate", "from": ["events"], "columns": ["count(*) AS n"], "window": {"column": "at", "size": "1h"}},
	{"id": "short", "op": "select", "from": ["counts"], "columns": ["hour(window_start) AS h", "n"]},
	{"id": "out", "op": "output", "from": ["short"], "uri": "out.csv/"}
]}`

const morning = "at\n2026-03-14 07:10:00\n2026-03-14 08:10:00\n2026-03-14 08:20:00\n"

// published returns the rows that the stream has committed.
func published(t *testing.T) (rows []string) {
	parts, err := filepath.Glob("out.csv/part-*")
	check(t, err)
	for _, part := range parts {
		rows = append(rows, strings.Fields(read(t, part))[1:]...)
	}
	return slices.Sorted(slices.Values(rows))
}

// process is pipectl, running a stream.
type process struct {
	*exec.Cmd
	deadline context.Context
	out      strings.Builder
	log      *bufio.Reader
}

func start(t *testing.T, operands string) *process {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	self, err := os.Executable()
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, self, strings.Fields("run -json -snapshot-every 20ms "+operands)...), deadline: ctx}
	p.Env, p.Stdout = append(os.Environ(), asCommand+"=1"), &p.out
	log, err := p.StderrPipe()
	check(t, err)
	p.log = bufio.NewReader(log)
	check(t, p.Start())
	return p
}

// interruptAt presses Ctrl-C once so many rows are published, and expects a clean stop with just those.
func (p *process) interruptAt(t *testing.T, want ...string) {
	t.Helper()
	for poll := time.Tick(5 * time.Millisecond); len(published(t)) < len(want) && p.deadline.Err() == nil; {
		<-poll
	}
	signalErr := p.Process.Signal(os.Interrupt)
	log, _ := io.ReadAll(p.log)
	if err := p.Wait(); err != nil || signalErr != nil {
		t.Fatalf("signal: %v, exit: %v\n%s%s", signalErr, err, log, &p.out)
	}
	equal(t, execute.Cancelled, decode[execute.Report](t, p.out.String()).Jobs[0].Status)
	equal(t, want, published(t))
}

func TestInterruptAndResume(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "hourly.json", strings.Replace(hourly, `"in/"`, `"in/", "options": {"follow": "true"}`, 1))
	write(t, "in/1.csv", morning)
	start(t, "hourly.json -state state").interruptAt(t, "7,1")
	write(t, "in/2.csv", "at\n2026-03-14 08:30:00\n2026-03-14 09:10:00\n")
	start(t, "hourly.json -state state").interruptAt(t, "7,1", "8,3")
}

func TestFeedOverHTTP(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "hourly.json", strings.NewReplacer(
		`"in/"`, `"feed://events"`, `"nodes"`, `"sources": {"events": {"rewindable": false}}, "nodes"`,
	).Replace(hourly))
	p := start(t, "hourly.json -state state -feed-http events=:0")
	var address string
	for found := false; !found; {
		line, err := p.log.ReadString('\n')
		check(t, err)
		_, address, found = strings.Cut(strings.TrimSpace(line), "listens for HTTP at ")
	}
	rows := `{"at": "2026-03-14T07:10:00Z"}` + "\n" + `{"at": "2026-03-14T08:10:00Z"}` + "\n"
	req, err := http.NewRequestWithContext(p.deadline, http.MethodPost, "http://"+address, strings.NewReader(rows))
	check(t, err)
	reply, err := http.DefaultClient.Do(req)
	check(t, err)
	check(t, reply.Body.Close())
	if reply.StatusCode/100 != 2 {
		t.Fatal(reply.Status)
	}
	p.interruptAt(t, "7,1")
}

func TestEditedStreamNeedsAChoice(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "hourly.json", hourly)
	write(t, "in/1.csv", morning)
	for range 2 {
		pipectl(t, 0, "run hourly.json -state state")
		equal(t, []string{"7,1", "8,2"}, published(t))
	}
	write(t, "hourly.json", strings.Replace(hourly, `"1h"`, `"3h"`, 1))
	out, _ := pipectl(t, 1, "run hourly.json -state state")
	contains(t, out, `"counts"`, "Reset", "replay")
	equal(t, []string{"7,1", "8,2"}, published(t))
	pipectl(t, 0, "run hourly.json -state state -replay default")
	equal(t, []string{"6,3"}, published(t))
}

func TestStreamWithoutStateSaysSo(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "hourly.json", hourly)
	write(t, "in/1.csv", morning)
	_, log := pipectl(t, 0, "run hourly.json")
	contains(t, log, "with no -state")
}

func TestProgressWithholdsTheTimesOfAMarkedJob(t *testing.T) {
	t.Chdir(t.TempDir())
	followed := strings.Replace(hourly, `"uri": "in/",`, `"uri": "in/", "options": {"follow": true},`, 1)
	write(t, "marked.json", strings.TrimSuffix(followed, "}")+`, "markings": {"labels": {"events": {"markings": ["pii"]}}}}`)
	write(t, "in/1.csv", morning)
	for flags, want := range map[string]string{"": "events is at a time that is withheld", " -show-marked": "events is at 2026-03-14T08:20:00Z"} {
		p := start(t, "marked.json"+flags)
		line := ""
		for !strings.Contains(line, "events is at") {
			var err error
			line, err = p.log.ReadString('\n')
			check(t, err)
		}
		contains(t, line, want)
		check(t, p.Process.Kill())
		_ = p.Wait() // It was killed.
	}
}
