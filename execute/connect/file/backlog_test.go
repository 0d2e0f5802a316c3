package file_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// descriptors counts those that the process has open, or gives 0 if the system does not show them.
func descriptors() int {
	open, _ := os.ReadDir("/proc/self/fd")
	return len(open)
}

// openAll opens a reader for each partition, as a stream does.
func openAll(t *testing.T, in connect.Input, positions map[string][]byte) (names []string, readers []connect.Reader) {
	list, err := in.Partitions(t.Context())
	harness.OK(t, err)
	for _, name := range list.Names {
		reader, err := in.Read(t.Context(), name, positions[name])
		harness.OK(t, err)
		t.Cleanup(func() { reader.Close() })
		readers = append(readers, reader)
	}
	return list.Names, readers
}

func nextRows(t *testing.T, reader connect.Reader) (some rows, ended bool) {
	s, err := reader.Next(t.Context())
	if errors.Is(err, io.EOF) {
		return nil, true
	}
	harness.OK(t, err)
	some, err = harness.Rows(s)
	harness.OK(t, err)
	return some, false
}

func TestManyFilesAreReadInTurnWithFewOpen(t *testing.T) {
	const files = 2 * file.MostOpen
	for _, extension := range []string{".csv", ".jsonl.gz", ".parquet"} {
		t.Run(extension, func(t *testing.T) {
			r := newRoot(t)
			var want rows
			for n := range int64(40) {
				want = append(want, 1000+n)
			}
			r.write(writing{URI: "model" + extension}, want)
			content, err := os.ReadFile(r.path("model" + extension))
			harness.OK(t, err)
			for i := range files {
				harness.OK(t, os.WriteFile(r.path(fmt.Sprint("p", i, extension)), content, 0o666))
			}
			req := reading{URI: "p*", Stream: true}
			if extension != ".parquet" {
				req.Options = options{"chunk_bytes": "24"}
			}

			got, positions := make([]rows, files), map[string][]byte{}
			for _, rounds := range []int{3, len(want) + 1} { // with a restart in between
				before := descriptors()
				names, readers := openAll(t, r.open(req), positions)
				for range rounds {
					for i, reader := range readers {
						some, _ := nextRows(t, reader)
						got[i] = append(got[i], some...)
						positions[names[i]] = reader.Position()
					}
					open := descriptors() - before
					if open > file.MostOpen+1 { // The root is one.
						t.Fatalf("%d descriptors are open", open)
					}
				}
			}
			for _, all := range got {
				harness.Equal(t, all, want)
			}
		})
	}
}

func TestASuspendedFileMayGoOnlyOnceItIsRead(t *testing.T) {
	const files = 3 * file.MostOpen
	many := rows{1, 2, 3, 4, 5, 6, 7, 8, 9}
	for name, c := range map[string]struct {
		values rows
		first  int // of them, in the first split
		change func(r root, name string)
		fails  bool
	}{
		"read and removed": {values: rows{1}, first: 1, change: root.remove},
		"removed":          {values: many, first: 3, change: root.remove, fails: true},
		"written over":     {values: many, first: 3, change: func(r root, name string) { r.put(name, 4, 5, 6, 7) }, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRoot(t)
			for i := range files {
				r.put(fmt.Sprintf("in/%d.csv", i), c.values...)
			}
			names, readers := openAll(t, r.open(reading{URI: "in/", Stream: true, Options: options{"chunk_bytes": "2"}}), nil)
			for _, reader := range readers {
				some, _ := nextRows(t, reader)
				harness.Equal(t, some, c.values[:c.first])
			}
			failures := 0
			for i, reader := range readers {
				c.change(r, names[i])
				rest, _, err := harness.Drain(reader)
				if err == nil {
					harness.Equal(t, rest, c.values[c.first:])
					continue
				}
				harness.Refused(t, err, names[i], "changed")
				harness.Equal(t, execute.IsPermanent(err), true)
				failures++
			}
			harness.Equal(t, failures > 0, c.fails)
		})
	}
}

// poll lists an input as a runner would, until it has so many partitions, fails, or has had its time.
func poll(t *testing.T, in connect.Input, partitions int, most time.Duration) (found int, err error) {
	for start := time.Now(); time.Since(start) < most && err == nil && found != partitions; {
		time.Sleep(100 * time.Millisecond)
		var list connect.Listing
		list, err = in.Partitions(t.Context())
		found = len(list.Names)
	}
	return found, err
}

func TestALargeFolderIsListedSeldomAndNothingIsMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const files, all = 600, -1
		r, operations := newRoot(t), 0
		r.Connector = file.On(disk.Root{Path: r.dir, Before: func(string, string) error {
			operations++
			return nil
		}})
		for i := range files {
			r.put(fmt.Sprintf("in/a/%d.csv", i), 1)
		}
		past := time.Unix(1, 0)
		harness.OK(t, errors.Join(os.Chtimes(r.path("in"), past, past), os.Chtimes(r.path("in/a"), past, past)))
		in := r.open(following("in/*/*.csv"))
		finds := func(want int, within time.Duration) {
			t.Helper()
			found, err := poll(t, in, want, within)
			harness.OK(t, err)
			harness.Equal(t, found, want)
		}
		rest := func() {
			_, err := poll(t, in, all, time.Second)
			harness.OK(t, err)
		}
		rest()
		operations = 0
		rest()
		if operations > 3*files {
			t.Errorf("an idle second took %d operations", operations)
		}

		r.put("in/a/new.csv", 2)
		finds(files+1, 100*time.Millisecond)
		rest()
		r.put("in/b/new.csv", 3)
		finds(files+2, 100*time.Millisecond)

		harness.OK(t, os.Chtimes(r.path("in/a"), past, past))
		rest()
		r.put("in/a/unannounced.csv", 4)
		harness.OK(t, os.Chtimes(r.path("in/a"), past, past))
		finds(files+3, time.Second)

		harness.Gives(t, in, "in/a/0.csv", new([]byte), true, 1)
		r.put("in/a/0.csv", 1, 2)
		_, err := poll(t, in, all, time.Second)
		harness.Refused(t, err, `"in/a/0.csv" has changed`)
	})
}

// BenchmarkIdleFolder gives the share of a core that goes to following a folder in which nothing happens.
func BenchmarkIdleFolder(b *testing.B) {
	for _, files := range []int{100, 2000, 10_000} {
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) {
			dir := b.TempDir()
			harness.OK(b, os.Mkdir(dir+"/in", 0o777))
			for i := range files {
				harness.OK(b, os.WriteFile(fmt.Sprintf("%s/in/p%d.csv", dir, i), []byte("n\n1\n"), 0o666))
			}
			in, err := harness.Open(file.New(dir), following("in/"))
			harness.OK(b, err)
			defer in.Close()
			share := func(period time.Duration) float64 {
				start, busy := time.Now(), time.Duration(0)
				for time.Since(start) < period {
					time.Sleep(100 * time.Millisecond)
					asked := time.Now()
					_, err := in.Partitions(b.Context())
					harness.OK(b, err)
					busy += time.Since(asked)
				}
				return 100 * busy.Seconds() / time.Since(start).Seconds()
			}
			share(3 * time.Second) // The first listings follow each other closely.
			for b.Loop() {
				b.ReportMetric(share(11*time.Second), "%core")
			}
		})
	}
}
