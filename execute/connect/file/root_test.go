package file_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m) }

var _ interface {
	connect.Source
	connect.Sink
	connect.Versioner
	connect.ReadChecker
	connect.WriteChecker
} = (*file.Connector)(nil)

type (
	reading = connect.ReadRequest
	writing = connect.WriteRequest
	options = map[string]string
	rows    = []int64
)

// root is a folder under test, and its connector.
type root struct {
	*file.Connector
	t   *testing.T
	dir string
}

func newRoot(t *testing.T) root {
	dir := filepath.Join(t.TempDir(), "root")
	harness.OK(t, os.Mkdir(dir, 0o777))
	return root{file.New(dir), t, dir}
}

func (r root) path(name string) string { return filepath.Join(r.dir, name) }

// put writes a CSV file, as another program would.
func (r root) put(name string, values ...int64) {
	r.t.Helper()
	text := "n\n"
	for _, n := range values {
		text += fmt.Sprintln(n)
	}
	harness.OK(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o777))
	harness.OK(r.t, os.WriteFile(r.path(name), []byte(text), 0o666))
}

func (r root) symlink(target, name string) {
	r.t.Helper()
	if err := os.Symlink(target, r.path(name)); err != nil {
		r.t.Skip(err)
	}
}

func (r root) glob(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(r.dir), pattern)
	return names
}

func (r root) remove(pattern string) {
	r.t.Helper()
	if len(r.glob(pattern)) == 0 {
		r.t.Fatalf("nothing matches %s", pattern)
	}
	for _, name := range r.glob(pattern) {
		harness.OK(r.t, os.RemoveAll(r.path(name)))
	}
}

func (r root) write(req writing, partitions ...rows) {
	r.t.Helper()
	harness.OK(r.t, harness.Write(r, req, partitions...))
}

func (r root) holds(uri string, partitions ...rows) {
	r.t.Helper()
	harness.Holds(r.t, r, reading{URI: uri}, partitions...)
}

func (r root) refuses(req reading, says ...string) {
	r.t.Helper()
	got, err := harness.Read(r, req)
	harness.Refused(r.t, err, says...)
	harness.Equal(r.t, slices.Concat(got...), nil)
}

func (r root) open(req reading) connect.Input {
	r.t.Helper()
	in, err := harness.Open(r, req)
	harness.OK(r.t, err)
	r.t.Cleanup(func() { in.Close() })
	return in
}

func (r root) create(req writing) connect.Output {
	r.t.Helper()
	out, err := harness.Create(r, req)
	harness.OK(r.t, err)
	r.t.Cleanup(func() { out.Close() })
	return out
}

// litter lists our own files, other than states and lists of builds.
func (r root) litter() (names []string) {
	harness.OK(r.t, fs.WalkDir(os.DirFS(r.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		kept := slices.Contains([]string{".pipeplan", ".pipeplan/commits", ".pipeplan/builds"}, name) ||
			path.Ext(name) == ".state" || path.Dir(name) == ".pipeplan/builds" && path.Ext(name) == ""
		if strings.Contains(name, ".pipeplan") && !kept {
			names = append(names, name)
		}
		return err
	}))
	return names
}
