package compat

import (
	"os"
	"path/filepath"
	"testing"
)

// The fixture is a root in which one build has committed, and the process of a second died just after deciding to.
func TestLabelsAndCommits(t *testing.T) {
	fixture(t, "commit", "commit", func(root string) (kept string) {
		_, err := run(t, root, "write.json", "first", &gate{})
		must(t, err)
		write(t, filepath.Join(root, "in.csv"), "n\n2\n")
		_, err = run(t, root, "write.json", "second", &gate{onCommit: func() { kept = copyOf(t, root) }})
		must(t, err)
		must(t, os.Remove(filepath.Join(kept, "in.csv")))
		return kept
	}, func(t *testing.T, stored string) {
		root := copyOf(t, stored)
		equal(t, "the rows before", rows(t, root, "out/all.csv/part-*"), []string{"1"})
		for _, build := range []string{"second", "first"} { // With no input, neither can run again.
			report, err := run(t, root, "write.json", build, &gate{})
			must(t, err)
			equal(t, "the count that was recorded", report.Jobs[0].Rows["in"], 1)
		}
		equal(t, "the replaced rows", rows(t, root, "out/last.csv"), []string{"2"})
		equal(t, "the appended rows", rows(t, root, "out/all.csv/part-*"), []string{"1", "2"})

		_, err := run(t, root, "read.json", "", &gate{})
		must(t, err)
		equal(t, "the rows read back", rows(t, root, "copy.csv"), []string{"1", "2", "2"})
		_, err = run(t, root, "launder.json", "", &gate{})
		refused(t, err, "pii")
		refused(t, err, "acme")

		for _, pattern := range []string{".pipeplan/commits/*", ".pipeplan/builds/*", "out/.pipeplan.last.csv.state", "out/all.csv/.pipeplan.state"} {
			_, err := run(t, fromTheFuture(t, stored, pattern), "write.json", "second", &gate{})
			refused(t, err, "newer version")
		}
	})
}
