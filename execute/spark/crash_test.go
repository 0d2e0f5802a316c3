package spark_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/execute/spark"
	"github.com/pipeplan/pipeplan/plan"
)

// trap is a sink that keeps nothing, and kills its process at one moment of a commit.
type trap struct{ moment string }

func (t trap) spring(moment string) {
	if self, err := os.FindProcess(os.Getpid()); err == nil && moment == t.moment {
		_ = self.Kill()
		select {}
	}
}

func (t trap) Create(context.Context, connect.WriteRequest) (connect.Output, error) { return t, nil }
func (trap) Write(context.Context, int, *column.Batch) error                        { return nil }
func (trap) Abort(context.Context) error                                            { return nil }
func (trap) Close() error                                                           { return nil }

func (t trap) Prepare(context.Context, connect.PrepareRequest) (connect.Token, error) {
	t.spring("before the commit")
	return connect.Token("token"), nil
}

func (t trap) Commit(context.Context, connect.Token) error {
	t.spring("during the commit")
	return nil
}

func (t trap) sinks() map[string]connect.Sink { return map[string]connect.Sink{"trap": t} }

// nightly replaces "a" and appends to "c", with the trap between them. Its new rows are marked, and its old ones are not.
func (s site) nightly(version string) *plan.Plan {
	fields := []string{oneJob("job", "a", "b", "c")}
	if version == "new" {
		fields = append(fields, `"markings": {"labels": {"in": {"markings": ["secret"]}}}`)
	}
	return s.compile(s.spec(nodes(input("in", version+".parquet", "v string; n int64"),
		output("a", "in", "a.parquet/", ""), output("b", "in", "trap://b", ""),
		`{"id": "c", "op": "output", "from": ["in"], "uri": "c.csv/", "write": "append"}`), fields...))
}

func (s site) buildNightly(version string, t trap) {
	on := spark.New(spark.Config{Endpoint: endpoint(s.T), Root: s.root, Sinks: t.sinks()})
	_, err := execute.Build(s.Context(), s.nightly(version), on, execute.Options{Build: version})
	s.must(err)
}

// staging reports whether one of Spark's tasks has begun a part of an output.
func (s site) staging(output string) (found bool) {
	_ = filepath.WalkDir(s.path(output), func(name string, _ fs.DirEntry, _ error) error {
		found = found || strings.Contains(name, "_temporary") && strings.HasPrefix(filepath.Base(name), "part-")
		return nil
	})
	return found
}

// await returns false if the context ends first.
func await(ctx context.Context, condition func() bool) bool {
	for !condition() && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return ctx.Err() == nil
}

// versions returns what the next job finds in the nightly outputs, or the error of reading them without the label.
func (s site) versions(label string) ([]string, error) {
	p := s.compile(s.spec(nodes(input("a", "a.parquet/", "v string"), input("c", "c.csv/", "v string"),
		`{"id": "in-a", "op": "select", "from": ["a"], "columns": ["'a:' || v AS v"]}`,
		`{"id": "in-c", "op": "select", "from": ["c"], "columns": ["'c:' || v AS v"]}`,
		`{"id": "both", "op": "union", "from": ["in-a", "in-c"]}`, output("out", "both", "seen.csv", "")),
		fmt.Sprintf(`"markings": {"labels": {"a": {"markings": [%s]}, "c": {"markings": [%[1]s]}}}`, label)))
	if _, err := s.try(local.New(local.Config{Root: s.root, Sinks: trap{}.sinks()}), p); err != nil {
		return nil, err
	}
	return s.outputs(p)["out"], nil
}

const (
	hostRoot = "PIPEPLAN_TEST_HOST_ROOT"
	killedAt = "PIPEPLAN_TEST_KILLED_AT"
)

// runDoomedHost is the child process of TestKillingTheHost.
func runDoomedHost(s site, t trap) {
	go func() {
		if await(s.Context(), func() bool { return s.staging("a.parquet") || s.staging("c.csv") }) {
			t.spring("while Spark writes")
		}
	}()
	s.buildNightly("new", t)
	t.spring("after the commit")
}

func TestKillingTheHost(t *testing.T) {
	endpoint(t)
	if root := os.Getenv(hostRoot); root != "" {
		runDoomedHost(site{T: t, root: root}, trap{moment: os.Getenv(killedAt)})
		return
	}
	old, fresh := []string{`"a:old"`, `"c:old"`}, []string{`"a:new"`, `"c:new"`, `"c:old"`}
	for moment, want := range map[string][]string{
		"while Spark writes": old, "before the commit": old, "during the commit": fresh, "after the commit": fresh,
	} {
		t.Run(moment, func(t *testing.T) {
			s := newSite(t)
			for _, version := range []string{"old", "new"} {
				s.store(version+".parquet", "v string; n int64", []string{fmt.Sprintf(`{"v": %q}`, version)})
			}
			s.build(local.New(local.Config{Root: s.root, Sinks: trap{}.sinks()}), s.nightly("old"))
			host := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKillingTheHost$")
			host.Env = append(os.Environ(), hostRoot+"="+s.root, killedAt+"="+moment)
			if said, err := host.CombinedOutput(); err == nil || len(said) > 0 {
				t.Fatalf("the host was not killed: %v\n%s", err, said)
			}
			if moment == "during the commit" && len(s.partitions(s.nightly("new").Outputs["c"], nil, 0)) != 1 {
				t.Fatal("the host was killed only after both outputs were published")
			}
			s.wantVersions(want)
			s.buildNightly("new", trap{})
			s.wantVersions(fresh)
		})
	}
}

// wantVersions also holds the new rows to their label.
func (s site) wantVersions(want []string) {
	s.Helper()
	got, err := s.versions(`"secret"`)
	s.must(err)
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("the outputs differ (-want +got):\n%s", diff)
	}
	_, err = s.versions("")
	refused := err != nil && strings.Contains(err.Error(), "is stored with the label")
	if marked := slices.Contains(want, `"a:new"`); refused != marked {
		s.Errorf("reading %q without the label gave %v", got, err)
	}
}

// executors returns the processes of Spark's.
func executors(t *testing.T) (all []*os.Process) {
	server := os.Getenv("PIPEPLAN_SPARK_PID")
	if server == "" && os.Getenv("CI") != "true" {
		t.Skip("this kills an executor, so it needs the Spark that spark_start runs")
	}
	listed, _ := exec.CommandContext(t.Context(), "pgrep", "-P", server, "-f", "CoarseGrainedExecutorBackend").Output()
	for id := range strings.FieldsSeq(string(listed)) {
		pid, _ := strconv.Atoi(id)
		if p, err := os.FindProcess(pid); err == nil && pid > 0 {
			all = append(all, p)
		}
	}
	return all
}

// Both executors are killed, so one dies with half a part. Spark runs its task again, and that half must not be published.
func TestKillingTheExecutors(t *testing.T) {
	s := newSite(t)
	on := s.onSpark()
	doomed := executors(t)
	if len(doomed) != 2 {
		t.Fatalf("Spark has %d executors, want 2", len(doomed))
	}
	const side = 1500
	lines := make([]string, side)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"k": 1, "n": %d}`, i)
	}
	s.store("in.parquet", "k int64; n int64", lines)
	s.store("pairs.parquet/", "k int64; n int64", lines[:1])
	p := s.compile(s.spec(nodes(input("in", "in.parquet", "k int64; n int64"), input("keys", "in.parquet", "k int64"),
		`{"id": "joined", "op": "join", "from": ["in", "keys"], "on": [["k", "k"]]}`, output("out", "joined", "pairs.parquet/", ""))))
	killed := make(chan int)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		count := 0
		if await(ctx, func() bool { return s.staging("pairs.parquet") }) {
			for _, executor := range doomed {
				if executor.Kill() == nil {
					count++
				}
			}
		}
		killed <- count
	}()
	report, err := execute.Build(t.Context(), p, on, execute.Options{Retries: 1, Backoff: time.Millisecond})
	stop()
	if count := <-killed; count != len(doomed) {
		t.Fatalf("%d executors were killed in the job", count)
	}
	s.must(err)
	counts := s.compile(s.spec(nodes(input("in", "pairs.parquet/", "n int64"),
		`{"id": "sum", "op": "aggregate", "from": ["in"], "columns": ["count(*) AS rows", "sum(n) AS n"]}`, output("out", "sum", "sum.csv", ""))))
	s.build(s.locally(), counts)
	want := fmt.Sprintf(`"%d" "%d"`, side*side, side*side*(side-1)/2)
	if got := s.outputs(counts)["out"]; !slices.Equal(got, []string{want}) || report.Jobs[0].Rows["out"] != side*side {
		t.Errorf("got %q, and the report counts %d; want %s", got, report.Jobs[0].Rows["out"], want)
	}
}
