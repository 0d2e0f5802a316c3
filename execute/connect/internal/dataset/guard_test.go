package dataset

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/markings"
)

// The file connector's tests cover the rest of this package.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// publish replaces x.csv, staging it as another process would.
func publish(t *testing.T, root, text string, label markings.Label) {
	dir, err := disk.Root{Path: root}.Open()
	must(t, err)
	defer dir.Close()
	claim, err := Take(dir, "x.csv")
	must(t, err)
	defer claim.Release()
	stage, err := claim.Stage(label)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(root, stage.Folder(), "rows"), []byte(text), 0o666))
	token, err := stage.Seal(Commit{Clear: true, Writers: 1}, Record{}, []Staged{{Name: "rows"}})
	must(t, err)
	must(t, Publish(t.Context(), dir, token))
}

func TestOldFileNeverGetsItsSuccessorsLabel(t *testing.T) {
	root := t.TempDir()
	publish(t, root, "secret", markings.Label{Markings: []string{"pii"}})
	dir, err := disk.Root{Path: root, Before: func(op, name string) error {
		if op == "read" && name == ".pipeplan.x.csv.state" { // the old file is open by now
			publish(t, root, "public", markings.Label{})
		}
		return nil
	}}.Open()
	must(t, err)
	defer dir.Close()
	noTables := func(string) (markings.Label, error) { return markings.Label{}, nil }
	if f, err := NewGuard(dir, noTables).Open("x.csv"); err == nil || err.Error() != Changed("x.csv").Error() {
		t.Errorf("got the label %q and the error %v", f.Label, err)
	}
}

func TestNamesThatWindowsTakesForOthers(t *testing.T) {
	for name, want := range map[string]bool{
		"REPORT~1.CSV": true, "PIPEPL~1": true, "x.csv.": true, "x.csv ": true, "x.csv::$DATA": true, `a\b`: true,
		"x.csv": false, "..": false, "x~.csv": false, "2026-01~02.csv": false,
	} {
		if alias(name, "windows") != want || alias(name, "linux") {
			t.Errorf("%q: want %v on Windows only", name, want)
		}
	}
}
