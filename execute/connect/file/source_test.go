package file_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
)

func TestFilesGlobsAndFolders(t *testing.T) {
	r := newRoot(t)
	r.put("in/p10.csv", 10)
	r.put("in/p2.csv", 2)
	r.put("in/p01.CSV", 1)
	r.put("in/_p3.csv", 3)
	r.put("in/.p4.csv", 4)
	r.put("in/_temporary/p5.csv", 5)
	r.put("day/9/a[1].csv", 9)
	r.put("day/11/a.csv", 11)
	r.put("day/notes.md", 7)
	for _, uri := range []string{"in", "in/", "./in/*", "i?/", "day/../in/"} {
		r.holds(uri, rows{1}, rows{2}, rows{10})
	}
	r.holds("in/*.csv", rows{2}, rows{10})
	r.holds("in/_*.csv", rows{3})
	r.holds("day/*/*.csv", rows{9}, rows{11})
	r.holds(`day/9/a\[1].csv`, rows{9})
	harness.Holds(t, r, reading{URI: "day/notes.md", Options: options{"format": "csv"}}, rows{7})
	harness.Holds(t, r, reading{URI: "in/", Partitions: 3}, rows{1}, rows{2}, rows{10})

	r.refuses(reading{URI: "in/", Partitions: 2}, "has 3 files, but 2 partitions")
	r.refuses(reading{URI: "day/"}, `the folder "day/9"`, "use a glob")
	r.refuses(reading{URI: "day/*.md"}, `"day/notes.md" does not tell its format`)
	r.refuses(reading{URI: "day/**/*.csv"}, "write */ for each level")
	r.refuses(reading{URI: "in/[a.csv"}, "not a well-formed glob")
	for _, uri := range []string{"none.csv", "none/", "in/*.tsv", "in/p2.csv/", "in/p2.csv/x.csv"} {
		r.refuses(reading{URI: uri}, `no file matches "`+uri+`"`)
	}
	r.symlink("gone.csv", "in/p6.csv")
	r.refuses(reading{URI: "in/"}, `"in/p6.csv" is a link`)
}

func TestChecksNeedNoData(t *testing.T) {
	c := file.New("")
	harness.OK(t, c.CheckRead(reading{URI: "in/", Options: options{"separator": ";", "follow": "true"}}))
	harness.OK(t, c.CheckRead(reading{URI: "x.parquet", Options: options{"compression": "zstd"}, Stored: true}))
	harness.Refused(t, c.CheckRead(reading{URI: "in/", Options: options{"colour": "red"}}), "colour")
	harness.Refused(t, c.CheckRead(reading{URI: "in/", Options: options{"follow": "yes"}}), `follow is "yes"`)
	for _, format := range []string{"xml", "", "gz", "x.csv"} {
		harness.Refused(t, c.CheckRead(reading{URI: "x.csv", Options: options{"format": format}}), `the option "format" is`)
	}
	for says, req := range map[string]writing{
		`set the option "format"`: {URI: "out/x/"},
		"appending needs":         {URI: "x.csv", Append: true},
		"partitions need":         {URI: "x.csv", Partitioned: true, Writers: 2},
		"could not be read":       {URI: "x*.csv"},
		"the root itself":         {URI: "./"},
		"compressed inside":       {URI: "x.parquet.gz"},
		"colour":                  {URI: "x.csv", Options: options{"colour": "red"}},
	} {
		harness.Refused(t, c.CheckWrite(req), says)
	}
	_, err := harness.Open(c, reading{URI: "x.csv"})
	harness.Refused(t, err, "without a root folder")
}

func TestNothingLeadsOutOfTheRootOrToSideFiles(t *testing.T) {
	r := newRoot(t)
	r.put("../outside/x.csv", 1)
	r.write(writing{URI: "kept/x.csv"}, rows{1})
	r.put(".pipeplan/commits/x.csv", 1)
	outside := filepath.ToSlash(r.path("../outside"))
	r.symlink("../outside", "up")
	r.symlink(outside, "absolute")
	r.symlink("../outside/x.csv", "up.csv")
	r.symlink("../outside/new.csv", "dangling.csv")
	r.symlink("..", "kept/parent")
	r.symlink("kept/parent/../outside", "indirect")
	r.symlink("loop.csv", "loop.csv")
	r.symlink(".pipeplan/commits", "log")
	r.symlink("kept/.pipeplan.x.csv.state", "state.csv")
	for says, uris := range map[string][]string{
		"out of the root": {"../outside/x.csv", "kept/../../outside/", "/x.csv", "up/x.csv", "up/", "up/new/x.csv",
			"absolute/x.csv", "up.csv", "dangling.csv", "indirect/x.csv"},
		"pipeplan's own": {".pipeplan/commits/x.csv", ".PIPEPLAN/", "kept/.pipeplan.x.csv.state", "log/x.csv", "log/", "state.csv"},
		"loop":           {"loop.csv"},
		"not a path":     {"", "a\x00.csv"},
	} {
		for _, uri := range uris {
			r.refuses(reading{URI: uri, Options: options{"format": "csv"}}, says)
			harness.Refused(t, harness.Write(r, writing{URI: uri, Options: options{"format": "csv"}}, rows{2}), says)
		}
	}
	r.refuses(reading{URI: "u*/*.csv"}, "out of the root")
	r.refuses(reading{URI: "kept/.*"}, "no file matches")
	r.refuses(reading{URI: ".p*/*/*.csv"}, "no file matches")
	harness.OK(t, os.Link(r.path("kept/.pipeplan.x.csv.state"), r.path("twin.csv")))
	r.refuses(reading{URI: "twin.csv"}, "pipeplan's own")

	harness.Holds(t, file.New(r.path("../outside")), reading{URI: "./"}, rows{1})
	names, _ := os.ReadDir(r.path("../outside"))
	harness.Equal(t, len(names), 1)
	r.holds("kept/parent/kept/x.csv", rows{1})
}

func TestVersion(t *testing.T) {
	r := newRoot(t)
	var seen []string
	changes := func(uri string) {
		t.Helper()
		v, err := r.Version(t.Context(), reading{URI: uri})
		again, _ := r.Version(t.Context(), reading{URI: uri})
		if err != nil || v != again || slices.Contains(seen, v) || (v == "") != (len(seen) == 0) {
			t.Errorf("the version is %q, then %q, after %q; error %v", v, again, seen, err)
		}
		seen = append(seen, v)
	}
	stamp := func(name string) { harness.OK(t, os.Chtimes(r.path(name), time.Unix(1, 0), time.Unix(1, 0))) }
	changes("in/")
	r.put("in/a.csv", 1)
	changes("in/")
	stamp("in/a.csv")
	changes("in/")
	r.put("in/_a.csv", 2)
	stamp("in/_a.csv")
	harness.OK(t, os.Rename(r.path("in/_a.csv"), r.path("in/a.csv")))
	changes("in/")
	r.put("in/b.csv")
	changes("in/")
	req := writing{URI: "x.csv/", Append: true}
	r.write(req, nil)
	changes("x.csv/")
	req.Label = harness.Label("pii")
	r.write(req, nil)
	changes("x.csv/")
}

func TestSplitsOutliveTheirReadersNextFile(t *testing.T) {
	r := newRoot(t)
	for n := range int64(3) {
		r.write(writing{URI: "x.csv/", Append: true, Partitioned: true}, rows{n})
	}
	reader, err := r.open(reading{URI: "x.csv/", Partitions: 1}).Read(t.Context(), "writer-0", nil)
	harness.OK(t, err)
	defer reader.Close()
	var splits []connect.Split
	for s, _ := reader.Next(t.Context()); s != nil; s, _ = reader.Next(t.Context()) {
		splits = append(splits, s)
	}
	var got rows
	for _, s := range slices.Backward(splits) {
		some, err := harness.Rows(s)
		harness.OK(t, err)
		got = append(got, some...)
	}
	harness.Equal(t, got, rows{2, 1, 0})
}
