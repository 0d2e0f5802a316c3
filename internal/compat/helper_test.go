package compat

import (
	"context"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

var record = flag.Bool("record", false, "record what the API has gained, and the fixtures that the present edition lacks")

// edition names the folder for a new fixture: that of the highest version among its formats. Older folders stay as they are.
func edition(fixture string) string {
	switch fixture {
	case "commit", "snapshot", "flink", "federation", "nightly", "lake", "database":
		return "v2"
	}
	return "v1"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func refused(t *testing.T, err error, says string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want an error that says %q", err, says)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(text), 0o666))
}

func copyOf(t *testing.T, folder string) string {
	t.Helper()
	root := t.TempDir()
	must(t, os.CopyFS(root, os.DirFS(folder)))
	return root
}

// fixture calls open with each edition's folder of a name, which it must not change. To record one, store
// gets a copy of a folder in testdata/given, or else an empty one, and returns the folder to keep.
func fixture(t *testing.T, name, from string, store func(root string) string, open func(t *testing.T, stored string)) {
	t.Helper()
	latest := filepath.Join("testdata", edition(name), name)
	if _, err := os.Stat(latest); err != nil && *record {
		root := t.TempDir()
		if from != "" {
			root = copyOf(t, given(from))
		}
		must(t, os.CopyFS(latest, os.DirFS(store(root))))
	} else {
		must(t, err)
	}
	folders, err := filepath.Glob(filepath.Join("testdata", "v*", name))
	must(t, err)
	for _, folder := range folders {
		t.Run(filepath.Base(filepath.Dir(folder)), func(t *testing.T) { open(t, folder) })
	}
}

func given(path ...string) string {
	return filepath.Join(append([]string{"testdata", "given"}, path...)...)
}

func compile(t *testing.T, path ...string) *plan.Plan {
	t.Helper()
	spec, err := plan.ParseDocument([]byte(read(t, path...)))
	must(t, err)
	p, err := plan.Compile(spec)
	must(t, err)
	return p
}

// run builds a document that lies in the root.
func run(t *testing.T, root, document, build string, g *gate) (*execute.Report, error) {
	t.Helper()
	return execute.Build(t.Context(), compile(t, root, document), local.New(local.Config{Root: root, Sinks: g.registered()}), execute.Options{Build: build})
}

// rows returns the sorted lines, but for the headers, of the CSV files that match a pattern.
func rows(t *testing.T, pattern ...string) (lines []string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(pattern...))
	must(t, err)
	for _, file := range files {
		lines = append(lines, strings.Split(strings.TrimSpace(read(t, file)), "\n")[1:]...)
	}
	if len(lines) == 0 {
		t.Errorf("no rows are in %s", filepath.Join(pattern...))
	}
	slices.Sort(lines)
	return lines
}

// edited returns some stored text with a change made in each record, whose checksum it mends.
func edited(text, pattern, replacement string) string {
	return regexp.MustCompile(`(?m)^pipeplan .* [0-9a-f]{8}$`).ReplaceAllStringFunc(text, func(line string) string {
		line = regexp.MustCompile(pattern).ReplaceAllString(line[:len(line)-9], replacement)
		return fmt.Sprintf("%s %08x", line, crc32.ChecksumIEEE([]byte(line)))
	})
}

func newer(text string) string { return edited(text, `^(pipeplan \S+) \d+ `, "$1 999 ") }

// fromTheFuture returns a copy of a folder, in which the records that match a pattern have a later version.
func fromTheFuture(t *testing.T, stored, pattern string) string {
	t.Helper()
	root := copyOf(t, stored)
	files, err := filepath.Glob(filepath.Join(root, pattern))
	must(t, err)
	for _, file := range files {
		write(t, file, newer(read(t, file)))
	}
	return root
}

// gate is the sink "gate". It keeps nothing, and tells a test how far a job has come.
type gate struct {
	onWrite  func(*column.Batch)
	onCommit func()
}

func (g *gate) registered() map[string]connect.Sink { return map[string]connect.Sink{"gate": g} }

func (g *gate) Create(context.Context, connect.WriteRequest) (connect.Output, error) { return g, nil }
func (*gate) Abort(context.Context) error                                            { return nil }
func (*gate) Close() error                                                           { return nil }

func (*gate) Prepare(context.Context, connect.PrepareRequest) (connect.Token, error) {
	return connect.Token("token"), nil
}

func (g *gate) Write(_ context.Context, _ int, b *column.Batch) error {
	if g.onWrite != nil {
		g.onWrite(b)
	}
	return nil
}

func (g *gate) Commit(context.Context, connect.Token) error {
	if g.onCommit != nil {
		g.onCommit()
	}
	return nil
}
