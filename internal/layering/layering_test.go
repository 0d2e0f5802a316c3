// Package layering_test holds the module to its layers: imports run one way, and
// planning is pure.
package layering_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

const module = "github.com/pipeplan/pipeplan/"

// layers has the planning packages from left to right. A package may import those of earlier layers.
func layers() [][]string {
	return [][]string{{"graph"}, {"grouping"}, {"profiles", "markings", "checkpoint", "partition"}, {"plan"}, {"rewrite"}}
}

// layerOf returns -1 for an internal package, which is held to the layer of whatever imports it.
func layerOf(dir string) int {
	if i := slices.IndexFunc(layers(), func(layer []string) bool { return slices.Contains(layer, dir) }); i >= 0 {
		return i
	}
	if strings.HasPrefix(dir, "internal/") {
		return -1
	}
	return len(layers())
}

// pureImport lists what is allowed, so that a new import must be thought about.
func pureImport(name string) bool {
	standard := strings.Fields(`bytes cmp container/heap context crypto/sha256 encoding encoding/binary encoding/hex encoding/json
		errors fmt hash/crc32 hash/fnv iter maps math math/big math/bits path reflect regexp regexp/syntax slices sort strconv
		strings time unicode unicode/utf16 unicode/utf8`)
	modules := []string{"gonum.org/v1/gonum/", "github.com/hashicorp/go-multierror/", "github.com/hashicorp/errwrap/", "golang.org/x/exp/"}
	return slices.Contains(standard, name) ||
		!strings.Contains(name, "/rand") && slices.ContainsFunc(modules, func(prefix string) bool { return strings.HasPrefix(name+"/", prefix) })
}

// impureName reports the parts of allowed packages that reach the clock, files or the terminal.
func impureName(pkg, name string) bool {
	switch pkg {
	case "time":
		return slices.Contains(strings.Fields("Now Since Until Sleep After AfterFunc Tick NewTimer NewTicker LoadLocation Local"), name)
	case "context":
		return name != "Context" && name != "Background"
	case "fmt":
		return strings.HasPrefix(name, "Print") || strings.HasPrefix(name, "Scan")
	}
	return false
}

// isSentinel reports whether a declaration is like var ErrX = errors.New("...").
func isSentinel(v *ast.ValueSpec) bool {
	if len(v.Values) != 1 || !strings.HasPrefix(strings.ToLower(v.Names[0].Name), "err") {
		return false
	}
	call, ok := v.Values[0].(*ast.CallExpr)
	if !ok {
		return false
	}
	called, ok := call.Fun.(*ast.SelectorExpr)
	return ok && fmt.Sprint(called.X, ".", called.Sel) == "errors.New"
}

// inspect returns the module's own packages that a file imports, and what is impure in it.
func inspect(file *ast.File) (own, impure []string) {
	imported := map[string]string{}
	for _, spec := range file.Imports {
		name, _ := strconv.Unquote(spec.Path.Value)
		if dir, ours := strings.CutPrefix(name, module); ours {
			own = append(own, dir)
		} else if !pureImport(name) {
			impure = append(impure, "imports "+name)
		}
		if imported[path.Base(name)] = name; spec.Name != nil {
			imported[spec.Name.Name] = name
		}
	}
	for _, decl := range file.Decls {
		if vars, ok := decl.(*ast.GenDecl); ok && vars.Tok == token.VAR {
			for _, spec := range vars.Specs {
				if v := spec.(*ast.ValueSpec); v.Names[0].Name != "_" && !isSentinel(v) {
					impure = append(impure, "has the variable "+v.Names[0].Name)
				}
			}
		}
	}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.GoStmt:
			impure = append(impure, "starts a goroutine")
		case *ast.SelectorExpr:
			if pkg, ok := n.X.(*ast.Ident); ok && impureName(imported[pkg.Name], n.Sel.Name) {
				impure = append(impure, "uses "+imported[pkg.Name]+"."+n.Sel.Name)
			}
		}
		return true
	})
	return own, impure
}

// breaches follows the imports of a planning package through the internal ones.
func breaches(t *testing.T, root fs.FS, start string) (all []string) {
	dirs := []string{start}
	for i := 0; i < len(dirs); i++ {
		names, _ := fs.Glob(root, dirs[i]+"/*.go")
		if len(names) == 0 {
			t.Fatalf("%s has no source", dirs[i])
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			text, err := fs.ReadFile(root, name)
			if err != nil {
				t.Fatal(err)
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			own, faults := inspect(file)
			for _, dir := range own {
				if layerOf(dir) >= layerOf(start) {
					faults = append(faults, "imports "+dir+", which is not left of "+start)
				} else if layerOf(dir) < 0 && !slices.Contains(dirs, dir) {
					dirs = append(dirs, dir)
				}
			}
			for _, fault := range faults {
				all = append(all, name+" "+fault)
			}
		}
	}
	return all
}

func TestPlanningIsPureAndImportsRunOneWay(t *testing.T) {
	for _, dir := range slices.Concat(layers()...) {
		for _, breach := range breaches(t, os.DirFS("../.."), dir) {
			t.Error(breach)
		}
	}
}

func TestEachKindOfBreachIsFound(t *testing.T) {
	root := fstest.MapFS{
		"markings/a.go": {Data: []byte(`package markings
			import ("os"; clock "time"; "` + module + `grouping"; "` + module + `partition"; "` + module + `internal/x")
			var ErrFine = errors.New("")
			var cache = map[int]int{}
			func f() { go clock.Now() }`)},
		"internal/x/x.go": {Data: []byte(`package x; import ("example.com/lib"; "math/rand/v2"; "` + module + `execute")`)},
	}
	want := []string{
		"markings/a.go imports os", "markings/a.go has the variable cache", "markings/a.go starts a goroutine", "markings/a.go uses time.Now",
		"markings/a.go imports partition, which is not left of markings", "internal/x/x.go imports example.com/lib",
		"internal/x/x.go imports math/rand/v2", "internal/x/x.go imports execute, which is not left of markings",
	}
	if diff := cmp.Diff(want, breaches(t, root, "markings")); diff != "" {
		t.Error(diff)
	}
}

// floors has the folders from the lowest up. A package is on that of the longest prefix, and imports none from above.
func floors() [][]string {
	return [][]string{
		{"internal/ground/"},
		{"graph/", "internal/planning/", "grouping/", "profiles/", "markings/", "checkpoint/", "partition/", "plan/", "rewrite/"},
		{"execute/", "execute/internal/ground/"},
		{"execute/connect/"},
		{"execute/internal/"},
		{"execute/local/", "execute/spark/", "execute/flink/"},
		{"", "execute/executetest/", "plan/plantest/", "execute/connect/connecttest/", "execute/connect/internal/harness/",
			"execute/connect/internal/laketest/"}, // what tests or uses the rest
	}
}

func floorOf(dir string) (floor int) {
	longest := -1
	for i, prefixes := range floors() {
		for _, prefix := range prefixes {
			if strings.HasPrefix(dir+"/", prefix) && len(prefix) > longest {
				floor, longest = i, len(prefix)
			}
		}
	}
	return floor
}

func TestFoldersImportOnlyDownward(t *testing.T) {
	err := fs.WalkDir(os.DirFS("../.."), ".", func(name string, _ fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		own, _ := inspect(file)
		for _, dir := range own {
			if floorOf(dir) > floorOf(path.Dir(name)) {
				t.Errorf("%s imports %s, which is on a higher floor", name, dir)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
