package compat

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
)

const module = "github.com/pipeplan/pipeplan"

// build is the module as it compiles now.
type build struct {
	types.Importer
	files  *token.FileSet
	public []string
}

func load(t *testing.T) build {
	listing, err := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Name}} {{.Export}}", module+"/...").Output()
	must(t, err)
	b, exports := build{files: token.NewFileSet()}, map[string]string{}
	for line := range strings.Lines(string(listing)) {
		fields := strings.SplitN(strings.TrimSpace(line)+" ", " ", 3)
		path := fields[0]
		if exports[path] = strings.TrimSpace(fields[2]); strings.HasPrefix(path, module+"/") && !strings.Contains(path, "/internal/") && fields[1] != "main" {
			b.public = append(b.public, path)
		}
	}
	b.Importer = importer.ForCompiler(b.files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	return b
}

// breaks lists what a program written against a record of a package would miss now.
func (b build) breaks(path, record string) (found []string) {
	now, err := b.Import(path)
	if err != nil {
		return []string{"the package is gone"}
	}
	file, err := parser.ParseFile(b.files, path, record, 0)
	if err != nil {
		return []string{err.Error()}
	}
	then, err := (&types.Config{Importer: b, IgnoreFuncBodies: true}).Check(path, b.files, []*ast.File{file}, nil)
	if err != nil {
		return []string{err.Error()}
	}
	for _, change := range apidiff.Changes(then, now).Changes {
		if !change.Compatible {
			found = append(found, change.Message)
		}
	}
	return found
}

func recordOf(path string) string {
	return filepath.Join("testdata", "api", strings.ReplaceAll(strings.TrimPrefix(path, module+"/"), "/", ".")+".txt")
}

func TestAPI(t *testing.T) {
	b := load(t)
	records, err := filepath.Glob("testdata/api/*.txt")
	must(t, err)
	for _, name := range records {
		path := module + "/" + strings.ReplaceAll(strings.TrimSuffix(filepath.Base(name), ".txt"), ".", "/")
		for _, broken := range b.breaks(path, read(t, name)) {
			t.Errorf("%s breaks its promise: %s", path, broken)
		}
	}
	if t.Failed() {
		return
	}
	for _, path := range b.public {
		p, err := b.Import(path)
		must(t, err)
		if *record {
			write(t, recordOf(path), declarations(p))
		} else if recorded, _ := os.ReadFile(recordOf(path)); string(recorded) != declarations(p) {
			t.Errorf("%s has API that is not recorded; if it is to stay for ever, run: go test ./internal/compat -run API -record", path)
		}
	}
}

func TestBreaksAreFound(t *testing.T) {
	const path = module + "/execute"
	b, recorded := load(t), read(t, recordOf(path))
	for says, edit := range map[string][2]string{
		"Gone: removed":       {"\nfunc Build(", "\nfunc Gone() {}\nfunc Build("},
		"Retries: changed":    {"Retries int", "Retries uint"},
		"Run: added":          {"type Executor interface {\n", "type Executor interface {}\ntype _ interface {\n"},
		"Reset: value change": {`"reset"`, `"again"`},
	} {
		if got := fmt.Sprint(b.breaks(path, strings.Replace(recorded, edit[0], edit[1], 1))); !strings.Contains(got, says) {
			t.Errorf("got %s, want %q", got, says)
		}
	}
}

func TestDiagnosticCodesStay(t *testing.T) {
	var codes strings.Builder // A test in package plan holds the page to the code.
	for _, m := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|").FindAllStringSubmatch(read(t, "../../docs/diagnostics.md"), -1) {
		codes.WriteString(m[1] + "\n")
	}
	for code := range strings.Lines(read(t, "testdata/codes.txt")) {
		if !strings.Contains("\n"+codes.String(), "\n"+code) {
			t.Errorf("the code %q is gone", strings.TrimSpace(code))
		}
	}
}
