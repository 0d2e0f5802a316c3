package local_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

// schema reads "k string, v int64".
func schema(text string) (s graph.Schema) {
	for field := range strings.SplitSeq(text, ", ") {
		name, kind, _ := strings.Cut(field, " ")
		c := graph.Column{Name: name}
		if err := c.Type.UnmarshalText([]byte(kind)); err != nil {
			panic(err)
		}
		s = append(s, c)
	}
	return s
}

func node(id string, op graph.Op, from ...string) graph.Node {
	return graph.Node{ID: id, Op: op, From: from}
}

func input(id, uri, columns string) graph.Node {
	return node(id, graph.Input{URI: uri, Schema: schema(columns)})
}

func output(id, uri, from string) graph.Node { return node(id, graph.Output{URI: uri}, from) }

func project(id, from string, columns ...string) graph.Node {
	return node(id, graph.Select{Columns: columns}, from)
}

// group is an aggregate by keys that are separated by spaces.
func group(id, from, by string, columns ...string) graph.Node {
	return node(id, graph.Aggregate{By: strings.Fields(by), Columns: columns}, from)
}

func join(id string, kind graph.JoinType, left, right, key string) graph.Node {
	return node(id, graph.Join{Type: kind, On: [][2]string{{key, key}}}, left, right)
}

// sized is a profile for every job.
func sized(parallelism int, memory profiles.Size) profiles.Settings {
	return profiles.Settings{Default: "test", Define: map[string]profiles.Profile{"test": {Parallelism: parallelism, Memory: memory}}}
}

func shards(n int) profiles.Settings { return sized(n, 4<<30) }

func compile(t testing.TB, spec plan.Spec, nodes ...graph.Node) *plan.Plan {
	t.Helper()
	return compileWith(t, &graph.Builder{}, spec, nodes...)
}

func compileWith(t testing.TB, b *graph.Builder, spec plan.Spec, nodes ...graph.Node) *plan.Plan {
	t.Helper()
	for _, n := range nodes {
		b.AddNode(n)
	}
	var err error
	spec.Graph, err = b.Build()
	must(t, err)
	p, err := plan.Compile(spec)
	must(t, err)
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// says requires an error that holds each of some phrases.
func says(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one that says %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error does not say %q: %v", phrase, err)
		}
	}
}

// rig is a root, a store under "memory", and the settings of the next build.
type rig struct {
	t testing.TB
	local.Config
	execute.Options
	store *memory.Store
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, store: &memory.Store{}}
	r.Root, r.Restarts = t.TempDir(), -1
	r.Sources, r.Sinks = map[string]connect.Source{"memory": r.store}, map[string]connect.Sink{"memory": r.store}
	return r
}

// remembering gives the runner a folder for state.
func (r *rig) remembering() *rig {
	r.State = r.t.TempDir()
	return r
}

// write puts a file under the root, all at once.
func (r *rig) write(name string, lines ...string) {
	r.t.Helper()
	path, draft := filepath.Join(r.Root, name), filepath.Join(r.Root, ".draft")
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(r.t, os.WriteFile(draft, []byte(strings.Join(lines, "\n")+"\n"), 0o666))
	must(r.t, os.Rename(draft, path))
}

func (r *rig) try(ctx context.Context, p *plan.Plan) (*execute.Report, error) {
	return execute.Build(ctx, p, local.New(r.Config), r.Options)
}

// run requires a build to succeed, and returns the report of its last job.
func (r *rig) run(p *plan.Plan) execute.JobReport {
	r.t.Helper()
	report, err := r.try(r.t.Context(), p)
	must(r.t, err)
	return report.Jobs[len(report.Jobs)-1]
}

// fails requires a build to fail with some phrases.
func (r *rig) fails(p *plan.Plan, phrases ...string) error {
	r.t.Helper()
	_, err := r.try(r.t.Context(), p)
	says(r.t, err, phrases...)
	return err
}

// lines returns the rows of an output as CSV with no header, in their order. One that is missing has none.
func (r *rig) lines(uri string) (rows []string) {
	r.t.Helper()
	if name, ok := strings.CutPrefix(uri, "memory://"); ok {
		b, err := r.store.GetBatch(name)
		if err != nil {
			return nil
		}
		return linesOf(b)
	}
	if strings.HasSuffix(uri, "/") {
		uri += "[^._]*.csv"
	}
	files, err := filepath.Glob(filepath.Join(r.Root, uri))
	must(r.t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(r.t, err)
		rows = append(rows, strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")[1:]...)
	}
	return rows
}

func linesOf(b *column.Batch) (rows []string) {
	cells := make([]string, len(b.Schema()))
	for row := range b.Len() {
		for c := range cells {
			cells[c] = b.Column(c).Text(row)
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	return rows
}

// holds requires an output to have just some rows, in any order, with their times as brief gives them.
func (r *rig) holds(uri string, want ...string) {
	r.t.Helper()
	equal(r.t, "the rows of "+uri, sorted(brief(r.lines(uri))), sorted(want))
}

// brief writes the times in the first hour of 1970 as minutes and seconds: 01:30.
func brief(rows []string) []string {
	early := regexp.MustCompile(`1970-01-01T00:(\d\d:\d\d)Z`)
	for i, row := range rows {
		rows[i] = early.ReplaceAllString(row, "$1")
	}
	return rows
}

func sorted(rows []string) []string { return slices.Sorted(slices.Values(rows)) }

func statuses(report *execute.Report) map[string]execute.Status {
	all := map[string]execute.Status{}
	for _, job := range report.Jobs {
		all[job.Name] = job.Status
	}
	return all
}
