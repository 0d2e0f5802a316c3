package file_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

func hooked(dir string, before func(op, name string) error) disk.Root {
	return disk.Root{Path: dir, Before: before}
}

func TestReaderNeverMixesCommits(t *testing.T) {
	r := newRoot(t)
	for _, uri := range []string{"x.csv", "x/"} {
		req := writing{URI: uri, Options: options{"format": "csv"}}
		r.write(req, rows{1}, rows{1})
		in := r.open(reading{URI: uri})
		r.write(req, rows{2}, rows{2})
		_, err := harness.Partitions(in)
		harness.Refused(t, err, "while it was being read")
	}
}

// A commit is stopped at each of its operations, and a reader tries its luck.
func TestReaderDuringEachStepOfACommit(t *testing.T) { synctest.Test(t, readDuringCommit) }

func readDuringCommit(t *testing.T) {
	for _, c := range []struct {
		req      writing
		old, new rows
	}{
		{writing{URI: "x.csv"}, rows{1, 2}, rows{3, 4}},
		{writing{URI: "x.csv/"}, rows{1, 2}, rows{3, 4}},
		{writing{URI: "x.csv/", Append: true}, rows{1, 2}, rows{1, 2, 3, 4}},
	} {
		r := newRoot(t)
		r.write(c.req, rows{1}, rows{2})
		seen := map[string]int{}
		watched := file.On(hooked(r.dir, func(op, name string) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second) // of the test's own clock
			defer cancel()
			in, err := r.Open(ctx, reading{URI: c.req.URI, Schema: harness.Schema(), Columns: harness.Schema(), BatchRows: 9})
			if errors.Is(err, context.DeadlineExceeded) && c.req.URI == "x.csv/" && !c.req.Append {
				return nil // it waits while a folder is replaced
			}
			harness.OK(t, err)
			defer in.Close()
			parts, err := harness.Partitions(in)
			harness.OK(t, err)
			switch got := slices.Sorted(slices.Values(slices.Concat(parts...))); {
			case slices.Equal(got, c.old) && seen["new"] == 0:
				seen["old"]++
			case slices.Equal(got, c.new):
				seen["new"]++
			default:
				t.Errorf("%+v: before %s %s, a reader got %v", c.req, op, name, got)
			}
			return nil
		}))
		harness.OK(t, harness.Write(watched, c.req, rows{3}, rows{4}))
		harness.Equal(t, len(seen), 2)
	}
}

// The other way round: a whole commit, with a stricter label, runs between each two operations of a reader.
func TestCommitDuringEachStepOfAReader(t *testing.T) {
	for _, req := range []writing{{URI: "x.csv"}, {URI: "x.csv/"}, {URI: "x.csv/", Append: true}} {
		for _, labels := range [][2][]string{{nil, nil}, {nil, {"pii"}}, {{"pii"}, nil}} {
			for at, reached := 0, true; reached; at++ {
				r, steps := newRoot(t), 0
				req.Label = harness.Label(labels[0]...)
				r.write(req, rows{1}, rows{2})
				racing := file.On(hooked(r.dir, func(string, string) error {
					if steps++; steps == at+1 {
						req.Label = harness.Label(labels[1]...)
						r.write(req, rows{3}, rows{4})
					}
					return nil
				}))
				parts, err := harness.Read(racing, reading{URI: req.URI})
				got := slices.Sorted(slices.Values(slices.Concat(parts...)))
				whole := slices.Equal(got, rows{1, 2}) || slices.Equal(got, rows{3, 4}) && !req.Append || slices.Equal(got, rows{1, 2, 3, 4}) && req.Append
				leaked := slices.ContainsFunc(got, func(n int64) bool { return labels[(n-1)/2] != nil })
				if leaked || err == nil && !whole {
					t.Errorf("%+v, labels %v, step %d: got %v, %v", req, labels, at, got, err)
				}
				reached = steps > at
			}
		}
	}
}
