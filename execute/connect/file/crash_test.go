package file_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// The job under test writes one file, replaces a folder and appends to another. The
// build "old" writes the rows 1 and 2, and "new" writes 3 and 4. Each labels its
// rows with its own name, so neither label covers the other.
func jobURIs() []string { return []string{"out/file.csv", "out/replaced.csv/", "appended.csv/"} }

func buildOf(row int64) string { return map[bool]string{true: "old", false: "new"}[row <= 2] }

// runJob takes a runner's steps. The build "" only starts, as one that then fails would.
func runJob(on disk.Root, build string) (decided bool, err error) {
	ctx, files, log := context.Background(), file.On(on), commit.On(on)
	sinks := func(string) (connect.Sink, error) { return files, nil }
	var outputs []connect.Output
	for _, uri := range jobURIs() {
		out, err := harness.Create(files, writing{URI: uri, Append: uri == "appended.csv/", Writers: 2, Label: harness.Label(build), Build: build})
		if err != nil {
			return false, err
		}
		defer out.Close()
		outputs = append(outputs, out)
	}
	if err := log.Recover(ctx, sinks, jobURIs()); err != nil {
		return false, err
	}
	if _, done, err := log.Done("job", build); done || err != nil {
		return done, err
	}
	abort := func() (err error) {
		for _, out := range outputs {
			err = errors.Join(err, out.Abort(ctx))
		}
		return err
	}
	if err := abort(); err != nil || build == "" {
		return false, err
	}
	first := map[string]int64{"old": 1, "new": 3}[build]
	var entries []commit.Entry
	for i, out := range outputs {
		token, err := harness.Prepare(out, connect.PrepareRequest{Final: true}, rows{first}, rows{first + 1})
		if err != nil {
			return false, errors.Join(err, abort())
		}
		entries = append(entries, commit.Entry{URI: jobURIs()[i], Token: token})
	}
	if decided, err = log.Commit(ctx, sinks, "job", build, entries, commit.Receipt{}); !decided {
		err = errors.Join(err, abort())
	}
	return decided, err
}

func (r root) run(build string) {
	r.t.Helper()
	_, err := runJob(disk.Root{Path: r.dir}, build)
	harness.OK(r.t, err)
}

// oldRoots returns a function that makes a root in which the build "old" has run.
func oldRoots(t *testing.T) func(*testing.T) root {
	model := newRoot(t)
	model.run("old")
	return func(t *testing.T) root {
		r := newRoot(t)
		harness.OK(t, os.CopyFS(r.dir, os.DirFS(model.dir)))
		return r
	}
}

// checkVisible looks at the files as another program would, and then as a job that lacks a marking.
func (r root) checkVisible() {
	r.t.Helper()
	for _, pattern := range []string{"out/file.csv", "out/replaced.csv/*.csv", "appended.csv/*.csv"} {
		builds := map[string]bool{}
		for _, name := range r.glob(pattern) {
			text, err := os.ReadFile(r.path(name))
			harness.OK(r.t, err)
			whole := []string{"n\n1\n", "n\n2\n", "n\n3\n", "n\n4\n"}
			if pattern == name {
				whole = []string{"n\n1\n2\n", "n\n2\n1\n", "n\n3\n4\n", "n\n4\n3\n"}
			}
			i := slices.Index(whole, string(text))
			if i < 0 {
				r.t.Fatalf("%s holds %q", name, text)
			}
			build := buildOf(int64(i + 1))
			builds[build] = true
			other := map[string]string{"old": "new", "new": "old"}[build]
			_, err = harness.Read(r, reading{URI: name, Label: harness.Label(other)})
			if err == nil {
				r.t.Errorf("%s can be read without the marking %q", name, build)
			}
			if _, err := file.InferSchema(r.path(name), nil); err == nil || !strings.Contains(err.Error(), build) {
				r.t.Errorf("the stored label of %s lacks %q: %v", name, build, err)
			}
		}
		if len(builds) > 1 && pattern != "appended.csv/*.csv" {
			r.t.Errorf("%s shows old and new rows", pattern)
		}
	}
}

// checkAll fails unless every output is as one build left it, label too, with no litter.
func (r root) checkAll(build string) {
	r.t.Helper()
	for _, uri := range jobURIs() {
		want, label := map[string]rows{"old": {1, 2}, "new": {3, 4}}[build], harness.Label(build)
		if uri == "appended.csv/" && build == "new" {
			want, label = rows{1, 2, 3, 4}, harness.Label("old", "new")
		}
		got, err := harness.Read(r, reading{URI: uri, Label: label, Stored: true})
		harness.OK(r.t, err)
		harness.Equal(r.t, slices.Sorted(slices.Values(slices.Concat(got...))), want)
	}
	harness.Equal(r.t, r.litter(), nil)
}

// checkRecovery returns the build that the next run finds, and then retries "new".
func (r root) checkRecovery() (found string) {
	r.t.Helper()
	r.checkVisible()
	r.run("")
	_, done, err := commit.New(r.dir).Done("job", "new")
	harness.OK(r.t, err)
	found = map[bool]string{true: "new", false: "old"}[done]
	r.checkAll(found)
	r.run("new")
	r.checkAll("new")
	return found
}

// failing fails the operation of some number, and if it lasts, all that follow.
func failing(dir string, at int, lasts bool) disk.Root {
	n := -1
	return hooked(dir, func(string, string) error {
		if n++; n == at || lasts && n > at {
			return syscall.ENOSPC
		}
		return nil
	})
}

func stepsOfJob(r root) (steps []string) {
	_, err := runJob(hooked(r.dir, func(op, name string) error {
		steps = append(steps, op+" "+name)
		return nil
	}), "new")
	harness.OK(r.t, err)
	return steps
}

func TestFaultAtEveryOperation(t *testing.T) {
	oldRoot := oldRoots(t)
	steps := stepsOfJob(oldRoot(t))
	t.Logf("%d operations", len(steps))
	for at, step := range steps {
		for _, crash := range []bool{false, true} {
			t.Run(fmt.Sprintf("%d,crash=%v", at, crash), func(t *testing.T) {
				t.Parallel()
				r := oldRoot(t)
				decided, err := runJob(failing(r.dir, at, crash), "new")
				if err != nil && !errors.Is(err, syscall.ENOSPC) {
					t.Errorf("at %s, the error hides its cause: %v", step, err)
				}
				if found := r.checkRecovery(); err == nil && found != "new" || !decided && found != "old" {
					t.Errorf("at %s: decided is %v and the error %v, but the next run found %s", step, decided, err, found)
				}
			})
		}
	}
}

// A killed process loses no write, but a power cut loses what was not synced. So no
// step may be taken while one that it relies on could still be lost.
func TestSyncsPrecedeWhatReliesOnThem(t *testing.T) {
	unsynced := map[string]string{} // a file or a folder, and what changed it
	for _, step := range stepsOfJob(oldRoots(t)(t)) {
		op, name, _ := strings.Cut(step, " ")
		record := path.Dir(name) == ".pipeplan/commits" && path.Ext(name) == ""
		data := strings.HasSuffix(name, ".csv")
		switch {
		case op == "sync":
			delete(unsynced, name)
		case op == "write":
			unsynced[name] = step
		case op == "mkdir", op == "create" && path.Ext(name) != ".new":
			unsynced[path.Dir(name)] = step
		case op == "rename", op == "remove" && (record || data):
			for _, earlier := range unsynced {
				if alike := data && strings.HasPrefix(earlier, op) && strings.HasSuffix(earlier, ".csv"); !alike {
					t.Errorf("%s comes before %s is durable", step, earlier)
				}
			}
			unsynced[path.Dir(name)] = step
		}
	}
	harness.Equal(t, unsynced, nil)
}

func stepThat(t *testing.T, steps []string, starts string) int {
	i := slices.IndexFunc(steps, func(s string) bool { return strings.HasPrefix(s, starts) })
	if i < 0 {
		t.Fatalf("no step starts with %q", starts)
	}
	return i
}

func TestCrashDuringRecovery(t *testing.T) {
	oldRoot := oldRoots(t)
	decision := stepThat(t, stepsOfJob(oldRoot(t)), "rename .pipeplan/commits/")
	r := oldRoot(t)
	_, err := runJob(failing(r.dir, decision+1, true), "new")
	for at := 0; err != nil && at < 1000; at++ {
		r.checkVisible()
		_, err = runJob(failing(r.dir, at, true), "new")
	}
	harness.Equal(t, r.checkRecovery(), "new")
}

func TestInterruptedCommitWithoutItsRecord(t *testing.T) {
	oldRoot := oldRoots(t)
	steps := stepsOfJob(oldRoot(t))
	r := oldRoot(t)
	_, err := runJob(failing(r.dir, stepThat(t, steps, "rename out/replaced.csv/part-00001"), true), "new")
	harness.Refused(t, err, "the commit is decided")
	r.remove(".pipeplan")
	r.refuses(reading{URI: "out/replaced.csv/", Label: harness.Label("old", "new")}, "was interrupted")
	r.run("")
	harness.Holds(t, r, reading{URI: "out/replaced.csv/", Label: harness.Label("new")}, rows{3}, rows{4})

	// The old file, though of the same size, must not pass for the lost one and take its label.
	r = oldRoot(t)
	_, err = runJob(failing(r.dir, stepThat(t, steps, "rename out/file.csv"), true), "new")
	harness.Refused(t, err, "the commit is decided")
	r.remove("out/.pipeplan.file.csv.staged-*/0")
	_, err = runJob(disk.Root{Path: r.dir}, "new")
	harness.Refused(t, err, "cannot be finished", "were lost")
	r.checkVisible()
}

// TestKilledProcess starts itself again. The child stops before a step, and is killed there.
func TestKilledProcess(t *testing.T) {
	if dir := os.Getenv("KILLED_IN"); dir != "" {
		left, _ := strconv.Atoi(os.Getenv("KILLED_AT"))
		_, err := runJob(hooked(dir, func(string, string) error {
			if left--; left < 0 {
				fmt.Println("stopped")
				_, _ = io.Copy(io.Discard, os.Stdin)
				os.Exit(1) // the parent is gone
			}
			return nil
		}), "new")
		t.Fatalf("the job ended, with the error %v", err)
	}
	oldRoot := oldRoots(t)
	steps := stepsOfJob(oldRoot(t))
	for step, want := range map[string]string{
		"rename .pipeplan/commits/":          "old",
		"rename out/file.csv":                "new",
		"remove out/replaced.csv/part-00001": "new",
		"rename appended.csv/part-00001":     "new",
		"rename .pipeplan/builds/":           "new",
	} {
		r := oldRoot(t)
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledProcess$")
		child.Env = append(os.Environ(), "KILLED_IN="+r.dir, fmt.Sprint("KILLED_AT=", stepThat(t, steps, step)))
		_, err := child.StdinPipe()
		harness.OK(t, err)
		stdout, err := child.StdoutPipe()
		harness.OK(t, err)
		harness.OK(t, child.Start())
		line, _ := bufio.NewReader(stdout).ReadString('\n')
		harness.Equal(t, line, "stopped\n")
		_, err = runJob(disk.Root{Path: r.dir}, "new")
		harness.Refused(t, err, "another job is writing")
		harness.OK(t, child.Process.Kill())
		_ = child.Wait() // it was killed
		harness.Equal(t, r.checkRecovery(), want)
	}
}
