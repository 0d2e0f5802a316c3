// Package doctest holds the manual to the code.
package doctest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/plan"
)

const root = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// pages returns the text of each page, by its path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(root + "/docs/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatal("no pages:", err)
	}
	texts := map[string]string{}
	for _, path := range append(paths, root+"/README.md", root+"/CONTRIBUTING.md") {
		texts[path] = read(t, path)
	}
	return texts
}

func blocks(text, language string) (found []string) {
	for _, m := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// Go in the manual is a whole program, which is built, or an excerpt of a file that is.
func TestGoCompiles(t *testing.T) {
	var sources strings.Builder
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") {
			code := regexp.MustCompile(`(?m)^\s*//\t.*$`).ReplaceAllString(read(t, path), "") // Code in a comment is not compiled.
			sources.WriteString(squeeze(code) + "\n")
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for page, text := range pages(t) {
		for _, code := range blocks(text, "go") {
			if !strings.HasPrefix(code, "package ") {
				if !strings.Contains(sources.String(), squeeze(code)) {
					t.Errorf("%s has Go that is in no source file:\n%s", page, code)
				}
				continue
			}
			file := filepath.Join(t.TempDir(), "main.go")
			if err := os.WriteFile(file, []byte(code), 0o600); err != nil {
				t.Fatal(err)
			}
			if out, err := exec.Command("go", "vet", file).CombinedOutput(); err != nil {
				t.Errorf("%s has a program that does not build:\n%s", page, out)
			}
		}
	}
}

func TestDocumentsCompile(t *testing.T) {
	for page, text := range pages(t) {
		for _, document := range blocks(text, "json") {
			if !strings.Contains(document, `"version"`) || !strings.Contains(document, `"nodes"`) {
				continue
			}
			spec, err := plan.ParseDocument([]byte(document))
			if err == nil {
				_, err = plan.Compile(spec)
			}
			if err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for page, text := range all {
		for _, m := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]*)?\)`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), m[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, m[1])
			}
		}
		if name := filepath.Base(page); strings.Contains(page, "/docs/") && !strings.Contains(all[root+"/README.md"], "(docs/"+name+")") {
			t.Errorf("the README does not list docs/%s", name)
		}
	}
}

func TestREADMEShowsWhatQuickstartPrints(t *testing.T) {
	out, err := exec.Command("go", "run", root+"/examples/quickstart").Output()
	if err != nil {
		t.Fatal(err)
	}
	if shown := blocks(read(t, root+"/README.md"), "text"); len(shown) == 0 || !strings.Contains(squeeze(string(out)), squeeze(shown[0])) {
		t.Errorf("the README's plan is not in:\n%s", out)
	}
}

func TestManualHasEveryFunctionAndOperator(t *testing.T) {
	for _, b := range expr.Catalogue() {
		if !strings.Contains(read(t, root+"/docs/expressions.md"), "`"+b.Name+"(") {
			t.Errorf("docs/expressions.md lacks a row such as: | `%s(%s)` | %s |", b.Name, b.Args, b.Help)
		}
	}
	for _, op := range graph.Operators().All() {
		if !regexp.MustCompile(`(?m)^### .*\b` + op.Name() + `\b`).MatchString(read(t, root+"/docs/document.md")) {
			t.Errorf("docs/document.md lacks a heading for the operator %s", op.Name())
		}
	}
}
