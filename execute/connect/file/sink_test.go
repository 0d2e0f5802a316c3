package file_test

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
)

func TestReplaceAppendAndClear(t *testing.T) {
	r := newRoot(t)
	req := writing{URI: "a/b/", Options: options{"format": "csv"}}
	r.write(req, rows{1}, nil, rows{2})
	r.put("a/b/_SUCCESS")
	r.write(req, rows{3}, rows{4})
	req.Append = true
	r.write(req, rows{5})
	r.holds("a/b/*.csv", rows{3}, rows{5}, rows{4})
	harness.Equal(t, len(r.glob("a/b/_SUCCESS")), 1)
	harness.Refused(t, harness.Write(r, writing{URI: "a/b/", Append: true, Options: options{"format": "jsonl"}}, nil), "holds .csv files")

	req.Stream = true
	out := r.create(req)
	harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{Clear: true}))
	r.holds("a/b/")
	r.holds("a/b/*.csv")
	harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{}, rows{6}))
	harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{}, nil))
	r.holds("a/b/", rows{6})
	harness.OK(t, out.Close())

	for _, uri := range []string{"empty.csv", "empty/x.csv/"} {
		r.write(writing{URI: uri}, nil, nil)
		r.holds(uri, nil)
	}
	harness.Equal(t, r.litter(), nil)
}

func TestPartitionsSurviveAppends(t *testing.T) {
	r := newRoot(t)
	req := writing{URI: "x.csv/", Partitioned: true}
	r.write(req, nil, rows{1}, nil)
	req.Append = true
	r.write(req, rows{2}, rows{3}, nil)
	for _, uri := range []string{"x.csv/", "x.csv/*.csv"} {
		harness.Holds(t, r, reading{URI: uri, Partitions: 3}, rows{2}, rows{1, 3}, nil)
	}
	r.refuses(reading{URI: "x.csv/", Partitions: 2}, "written with 3 partitions, but 2")
	harness.Refused(t, harness.Write(r, req, nil, nil), "has 3 partitions, so rows with 2")
	harness.Refused(t, harness.Write(r, writing{URI: "x.csv/", Append: true}, nil, nil, nil), "no declared partitions")
	r.put("x.csv/more.csv", 9)
	r.refuses(reading{URI: "x.csv/", Partitions: 3}, "none of the partitions")
}

func TestOtherPeoplesFilesAreNeverDeleted(t *testing.T) {
	r := newRoot(t)
	req := writing{URI: "x.csv/", Label: harness.Label("pii")}
	r.write(req, rows{1}, rows{2})
	r.put("x.csv/mine.csv", 9)
	harness.Refused(t, harness.Write(r, req, rows{3}), `holds "mine.csv"`)
	r.refuses(reading{URI: "x.csv/", Stored: true, Label: req.Label}, "have been added")
	r.remove("x.csv/mine.csv")

	token, err := harness.Prepare(r.create(writing{URI: "x.csv/"}), connect.PrepareRequest{}, rows{3})
	harness.OK(t, err)
	harness.OK(t, os.Rename(r.path(r.glob("x.csv/part*")[0]), r.path("x.csv/saved.csv")))
	harness.OK(t, r.Commit(t.Context(), token))
	r.refuses(reading{URI: "x.csv/saved.csv"}, `label "pii"`)
	harness.Holds(t, r, reading{URI: "x.csv/", Label: req.Label}, rows{3}, rows{1})

	harness.Refused(t, harness.Write(r, writing{URI: "x.csv"}, nil), "not a plain file")
	r.put("y.csv")
	harness.Refused(t, harness.Write(r, writing{URI: "y.csv/"}, nil), "is a file, not a folder")
}

func TestOneWriterForEachPlace(t *testing.T) {
	r := newRoot(t)
	r.symlink("out", "link")
	csv := options{"format": "csv"}
	for _, uris := range [][2]string{
		{"out/x.csv", "out/x.csv"}, {"out/x.csv", "link/./x.csv"}, {"out/", "link/"}, {"out/", "out/x.csv"}, {"out/x.csv", "out/"},
	} {
		first := r.create(writing{URI: uris[0], Options: csv})
		_, err := harness.Create(r, writing{URI: uris[1], Options: csv})
		harness.Refused(t, err, "another job is writing")
		harness.OK(t, first.Close())
		harness.OK(t, r.create(writing{URI: uris[1], Options: csv}).Close())
	}
	var group sync.WaitGroup
	for n := range int64(8) { // neighbours do not get in each other's way
		group.Go(func() {
			if err := harness.Write(r, writing{URI: fmt.Sprintf("out/%d.csv", n)}, rows{n}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	harness.Equal(t, r.litter(), nil)
}

func TestWritersAtOnce(t *testing.T) {
	r := newRoot(t)
	for _, uri := range []string{"x.csv", "x.parquet", "x.jsonl/"} {
		out := r.create(writing{URI: uri, Writers: 4})
		var group sync.WaitGroup
		want := make([]rows, 4)
		for writer := range want {
			group.Go(func() {
				for n := int64(writer); n < 400; n += 4 {
					want[writer] = append(want[writer], n)
					if err := out.Write(t.Context(), writer, harness.Batch(n)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{Final: true}))
		parts, err := harness.Read(r, reading{URI: uri, Stored: true})
		harness.OK(t, err)
		got := make([]rows, 4)
		for _, n := range slices.Concat(parts...) {
			got[n%4] = append(got[n%4], n)
		}
		harness.Equal(t, got, want)
	}
}

func TestCommittingAgain(t *testing.T) {
	r := newRoot(t)
	req := writing{URI: "x.csv/", Append: true}
	prepare := func(values ...int64) connect.Token {
		out := r.create(req)
		defer out.Close()
		token, err := harness.Prepare(out, connect.PrepareRequest{}, values)
		harness.OK(t, err)
		return token
	}
	first := prepare(1)
	r.refuses(reading{URI: "x.csv/"}, "no file matches")
	harness.OK(t, r.Commit(t.Context(), first))
	harness.OK(t, r.Commit(t.Context(), prepare(2)))
	harness.OK(t, r.Commit(t.Context(), first))
	r.holds("x.csv/", rows{1}, rows{2})
	r.remove("x.csv/part*")
	harness.OK(t, r.Commit(t.Context(), first))
	r.holds("x.csv/")

	for _, lose := range []func(){
		func() { r.remove("x.csv/.pipeplan.staged-*/0") },
		func() { harness.OK(t, os.Truncate(r.path(r.glob("x.csv/.pipeplan.staged-*/0")[0]), 2)) },
		func() { harness.OK(t, harness.Write(r, req, nil)) }, // which aborts first
		func() { r.remove("x.csv") },
	} {
		r.write(req, nil)
		token := prepare(3)
		lose()
		harness.Refused(t, r.Commit(t.Context(), token), "were lost")
		harness.Equal(t, r.glob("x.csv/part*"), nil)
	}
}

func TestTokensAreChecked(t *testing.T) {
	r := newRoot(t)
	const id = "0123456789abcdef"
	r.put("../outside.csv", 1)
	r.put("secret.csv", 1)
	r.put("x/.pipeplan.staged-"+id+"/0", 1)
	token := func(version int, key string, value any) connect.Token {
		body := map[string]any{"id": id, "place": options{"folder": "x"}, "writers": 1, "extension": ".csv",
			"files": []any{map[string]any{"name": "0", "size": 4}}}
		body[key] = value
		record, _ := disk.Format{Kind: "files", Version: version}.Encode(body)
		return record
	}
	for _, bad := range []connect.Token{
		nil,
		token(1, "id", "../.."),
		token(1, "place", options{"folder": ".."}),
		token(1, "place", options{"folder": ".pipeplan/commits"}),
		token(1, "place", options{"folder": "x", "file": "../../outside.csv"}),
		token(1, "extension", "/../../secret.csv"),
		token(1, "writers", -1),
		token(1, "files", []any{map[string]any{"name": "../../secret.csv", "size": 4}}),
		token(1, "files", []any{map[string]any{"name": "0", "size": 4, "writer": 1}}),
	} {
		harness.Refused(t, r.Commit(t.Context(), bad), "is damaged")
	}
	harness.Refused(t, r.Commit(t.Context(), token(999, "id", id)), "newer version")
	harness.OK(t, r.Commit(t.Context(), token(1, "id", id))) // as if another process had staged it
	r.holds("x/", rows{1})
}

func TestExtensionsOfOutputs(t *testing.T) {
	r := newRoot(t)
	schema := graph.Schema{{Name: "a", Type: graph.Int64()}, {Name: "b", Type: graph.Int64()}}
	for _, c := range []struct{ uri, format, written, starts string }{
		{"a.tsv", "", "a.tsv", "a\tb\n"},
		{"b.tsv", "csv", "b.tsv", "a\tb\n"},
		{"c/", "tsv", "c/part*.tsv", "a\tb\n"},
		{"d.dat", "csv", "d.dat", "a,b\n"},
		{"e/", "csv.gz", "e/part*.csv.gz", "\x1f\x8b"},
		{"f.parquet/", "", "f.parquet/part*.parquet", "PAR1"},
	} {
		req := writing{URI: c.uri, Schema: schema, Writers: 1}
		if c.format != "" {
			req.Options = options{"format": c.format}
		}
		out, err := r.Create(t.Context(), req)
		harness.OK(t, err)
		harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{Final: true}))
		harness.OK(t, out.Close())
		data, err := os.ReadFile(r.path(r.glob(c.written)[0]))
		harness.OK(t, err)
		harness.Equal(t, string(data[:len(c.starts)]), c.starts)
	}
}
