package file_test

import (
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
)

func following(uri string) reading {
	return reading{URI: uri, Stream: true, Options: options{"follow": "true"}}
}

func TestFollowingAFolder(t *testing.T) {
	r := newRoot(t)
	in := r.open(following("in/"))
	harness.Lists(t, in, true)
	r.put("in/b.csv", 1, 2)
	harness.Lists(t, in, true, "in/b.csv")
	var at []byte
	harness.Gives(t, in, "in/b.csv", &at, true, 1, 2)
	r.put("in/a.csv", 3)
	harness.Lists(t, in, true, "in/a.csv", "in/b.csv")
	harness.Gives(t, in, "in/a.csv", new([]byte), true, 3)
	harness.Gives(t, r.open(following("in/")), "in/b.csv", &at, true)
	harness.Lists(t, r.open(reading{URI: "in/", Stream: true}), false, "in/a.csv", "in/b.csv")

	r.put("in/b.csv", 1, 2, 4)
	_, err := in.Partitions(t.Context())
	harness.Refused(t, err, `"in/b.csv" has changed`)
	r.put("in/b.csv", 1, 5)
	_, _, err = harness.Resume(r.open(following("in/")), "in/b.csv", &at)
	harness.Refused(t, err, `"in/b.csv" has changed`)
	_, err = in.Read(t.Context(), "in/a.csv", []byte(`{"version":2}`))
	harness.Refused(t, err, "newer version")

	declared := following("in/")
	declared.Partitions = 2
	r.refuses(declared, "cannot both")
}

func TestStoredStream(t *testing.T) {
	r := newRoot(t)
	in := r.open(reading{URI: "x.csv/", Stream: true, Stored: true, Build: "second"})
	follower := r.open(following("x.csv/"))
	harness.Lists(t, in, true)
	harness.Lists(t, follower, true)
	req := writing{URI: "x.csv/", Append: true, Stream: true, Build: "first"}
	r.write(req, rows{1}, rows{2})
	harness.Lists(t, in, true, "writer-0", "writer-1")
	harness.Lists(t, follower, true, "writer-0", "writer-1")
	var first, second []byte
	harness.Gives(t, in, "writer-0", &first, false, 1)
	harness.Gives(t, in, "writer-1", &second, false, 2)
	bounded := r.open(reading{URI: "x.csv/", Stream: true})

	req.Build = "second"
	out := r.create(req)
	harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{}, rows{3}))
	harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{}, rows{4}))
	harness.Gives(t, in, "writer-0", &first, false, 3, 4)
	harness.Gives(t, in, "writer-1", &second, true) // it has no writer any more
	harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{Final: true}, rows{5}))
	harness.Lists(t, in, false, "writer-0", "writer-1")
	behind := slices.Clone(first)
	harness.Gives(t, in, "writer-0", &first, true, 5)
	harness.Gives(t, follower, "writer-0", new([]byte), false, 1, 3, 4, 5)
	harness.Gives(t, bounded, "writer-0", new([]byte), true, 1)

	r.remove("x.csv/part-00000-000000-*")
	harness.Gives(t, in, "writer-0", new([]byte), true, 3, 4, 5)
	r.remove("x.csv/part-00000-000003-*")
	_, _, err := harness.Resume(in, "writer-0", &behind)
	harness.Refused(t, err, "removed before the stream had read it")

	r.put("x.csv/more.csv", 9)
	_, err = in.Partitions(t.Context())
	harness.Refused(t, err, `also holds "more.csv"`)
	r.remove("x.csv/more.csv")
	harness.OK(t, harness.Commit(r, out, connect.PrepareRequest{Clear: true}, rows{6}))
	_, _, err = harness.Resume(in, "writer-0", &first)
	harness.Refused(t, err, "has been replaced")
}

func TestDeclaredPartitionsOfAStoredStream(t *testing.T) {
	r := newRoot(t)
	in := r.open(reading{URI: "x.csv/", Stream: true, Stored: true, Partitions: 2})
	harness.Lists(t, in, false, "writer-0", "writer-1")
	var at []byte
	harness.Gives(t, in, "writer-1", &at, false)
	r.write(writing{URI: "x.csv/", Append: true, Stream: true, Partitioned: true}, nil, rows{1})
	harness.Gives(t, in, "writer-1", &at, true, 1)
	r.refuses(reading{URI: "x.csv/", Stream: true, Partitions: 3}, "written with 2 partitions, but 3")
}

func TestResumingAfterEverySplit(t *testing.T) {
	for _, uri := range []string{"x.csv/", "x.jsonl.gz/", "x.parquet/"} {
		r := newRoot(t)
		var want, got rows
		for _, size := range []int{2, 150_000, 1} {
			part := make(rows, size)
			for i := range part {
				part[i] = 1e15 + int64(len(want)+i)
			}
			r.write(writing{URI: uri, Append: true, Stream: true}, part)
			want = append(want, part...)
		}
		var at []byte
		for more := true; more; {
			reader, err := r.open(reading{URI: uri, Stream: true, Stored: true}).Read(t.Context(), "writer-0", at)
			harness.OK(t, err)
			s, _ := reader.Next(t.Context())
			if more = s != nil; more {
				some, err := harness.Rows(s)
				harness.OK(t, err)
				got, at = append(got, some...), reader.Position()
			}
			harness.OK(t, reader.Close())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %d rows, want %d; or the wrong ones", uri, len(got), len(want))
		}
	}
}
