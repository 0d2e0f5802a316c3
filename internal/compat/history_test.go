package compat

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// appending adds a column to a folder, and publishes that under an approval.
const appending = `{"version": 1, "nodes": [
	{"id": "in", "op": "input", "uri": "in.csv", "schema": [{"name": "n", "type": "int64"}]},
	{"id": "more", "op": "select", "from": ["in"], "columns": ["n * 10 AS tens", "n"]},
	{"id": "all", "op": "output", "from": ["more"], "uri": "FOLDER", "write": "append"},
	{"id": "x", "op": "output", "from": ["all"], "uri": "x.csv"}],
	"markings": {"labels": {"in": {"markings": ["pii"], "organizations": [["acme", "globex"]]}},
		"removals": [{"output": "x", "marking": "pii", "scope": "data", "approval": {"by": "privacy", "seal": "SEAL"}}]}}`

// appendColumn runs that on a folder with no history, whose rows have the one column n.
func appendColumn(t *testing.T, root, folder string, before []string) {
	write(t, filepath.Join(root, "in.csv"), "n\n3\n")
	document := strings.Replace(appending, "FOLDER", folder, 1)
	write(t, filepath.Join(root, "append.json"), document)
	write(t, filepath.Join(root, "append.json"), strings.Replace(document, "SEAL", compile(t, root, "append.json").Outputs["x"].Seal, 1))
	report, err := run(t, root, "append.json", "", &gate{})
	must(t, err)
	equal(t, "the approved rows", rows(t, root, "x.csv"), append(each(",%s", before), "30,3"))
	refused(t, errors.New(fmt.Sprint(report.Jobs[1].Notes)), `the data removal on "x" rests on rows of "all" that have no recorded history`)

	write(t, filepath.Join(root, "both.json"), `{"version": 1, "nodes": [
		{"id": "in", "op": "input", "uri": "`+folder+`", "schema": [{"name": "n", "type": "int64"}, {"name": "tens", "type": "int64"}]},
		{"id": "both", "op": "output", "from": ["in"], "uri": "both.csv"}],
		"markings": {"labels": {"in": {"markings": ["pii"], "organizations": [["acme"]]}}}}`)
	_, err = run(t, root, "both.json", "", &gate{})
	must(t, err)
	equal(t, "the rows", rows(t, root, "both.csv"), append(each("%s,", before), "3,30"))
}

func each(format string, values []string) (texts []string) {
	for _, v := range values {
		texts = append(texts, fmt.Sprintf(format, v))
	}
	return texts
}

func TestItsPartsAreNotTakenForNULLsUnderOtherOptions(t *testing.T) {
	root := copyOf(t, "testdata/v1/commit")
	write(t, filepath.Join(root, "out/all.csv/part-00000-000000-63b2baf8faa630de.csv"), "tens;n\n10;1\n")
	write(t, filepath.Join(root, "in.csv"), "n\n3\n")
	write(t, filepath.Join(root, "append.json"), strings.Replace(appending, "FOLDER", "out/all.csv/", 1))
	_, err := run(t, root, "append.json", "", &gate{})
	refused(t, err, "the header has no column")
}

func TestAFolderOfTheFirstReleaseGainsAColumn(t *testing.T) {
	appendColumn(t, copyOf(t, "testdata/v1/commit"), "out/all.csv/", []string{"1", "2"})
}

// The first release wrote the same files, under a state that lacked the history and the layouts.
func TestSoDoesOneInAnotherFormat(t *testing.T) {
	for _, folder := range []string{"all.jsonl/", "all.parquet/"} {
		root := t.TempDir()
		write(t, filepath.Join(root, "in.csv"), "n\n1\n")
		write(t, filepath.Join(root, "first.json"), strings.NewReplacer("FOLDER", folder, `"n * 10 AS tens", `, "").Replace(appending))
		_, err := run(t, root, "first.json", "", &gate{})
		must(t, err)
		state := filepath.Join(root, folder, ".pipeplan.state")
		write(t, state, edited(read(t, state), `^pipeplan state 2 (.*?),"history":.*`, "pipeplan state 1 $1}"))
		appendColumn(t, root, folder, []string{"1"})
	}
}
