package compat

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/connect/file"
)

const nights = `{"version": 1, "nodes": [
	{"id": "in", "op": "input", "uri": "in/*.csv", "incremental": true,
	 "schema": [{"name": "k", "type": "string"}, {"name": "seq", "type": "int64"}, {"name": "v", "type": "int64"}]},
	{"id": "sums", "op": "aggregate", "from": ["in"], "by": ["k"], "columns": ["sum(v) AS v"]},
	{"id": "totals", "op": "output", "from": ["sums"], "uri": "totals.csv"},
	{"id": "log", "op": "output", "from": ["in"], "uri": "log.csv/", "write": "append"},
	{"id": "table", "op": "output", "from": ["in"], "uri": "table.csv/", "partition_by": ["v"],
	 "write": "upsert", "key": ["k"], "latest_by": ["seq"], "delete_where": "v = 0"}],
	"groups": {"night": ["totals", "log", "table"]}, "profiles": {"default": "xsmall"},
	"markings": {"labels": {"in": {"markings": ["pii"]}}}}`

func TestNightlyBuildsGoOn(t *testing.T) {
	fixture(t, "nightly", "", func(root string) string {
		write(t, filepath.Join(root, "nights.json"), nights)
		for i, row := range []string{"a,1,1", "b,5,0", "c,1,2"} {
			write(t, filepath.Join(root, "in", fmt.Sprint(i, ".csv")), "k,seq,v\n"+row+"\n")
			_, err := run(t, root, "nights.json", "", &gate{})
			must(t, err)
		}
		_, err := file.New(root).Compact(t.Context(), "log.csv/", file.CompactOptions{Keep: time.Hour})
		must(t, errors.Join(err, os.RemoveAll(filepath.Join(root, ".pipeplan/builds"))))
		return root
	}, func(t *testing.T, stored string) {
		root := copyOf(t, stored)
		write(t, filepath.Join(root, "in/3.csv"), "k,seq,v\na,2,2\nb,4,7\n")
		report, err := run(t, root, "nights.json", "", &gate{})
		must(t, err)
		equal(t, "the totals", rows(t, root, "totals.csv"), []string{"a,3", "b,7", "c,2"})
		equal(t, "the log", rows(t, root, "log.csv/part-*"), []string{"a,1,1", "a,2,2", "b,4,7", "b,5,0", "c,1,2"})
		equal(t, "the table", rows(t, root, "table.csv/*/part-*"), []string{"a,2", "c,1"})
		equal(t, "the rows that were read", report.Jobs[0].Rows["in"], 2)

		_, err = run(t, fromTheFuture(t, stored, ".pipeplan/nightly/*/record"), "nights.json", "", &gate{})
		refused(t, err, "newer version")
	})
}
