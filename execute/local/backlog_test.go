package local_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// backlog is a folder of files of events, each with a row a second.
type backlog struct {
	files, rows int
	apart       int // seconds, between the starts of two files
	chunkBytes  int
	compressed  bool
	timed       bool
}

func (l backlog) write(r *rig) {
	must(r.t, os.Mkdir(filepath.Join(r.Root, "in"), 0o777))
	for i := range l.files {
		name, text := fmt.Sprintf("p%d.csv", i), []byte("at,k,v\n")
		for row := range l.rows {
			text = time.Unix(int64(i*l.apart+row), 0).UTC().AppendFormat(text, time.RFC3339)
			text = append(text, ",a,1\n"...)
		}
		if l.compressed {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			_, err := w.Write(text)
			must(r.t, err)
			must(r.t, w.Close())
			name, text = name+".gz", packed.Bytes()
		}
		must(r.t, os.WriteFile(filepath.Join(r.Root, "in", name), text, 0o666))
	}
}

// plan adds the rows up in windows if they are timed, and otherwise copies them.
func (l backlog) plan(t testing.TB, in, out string) *plan.Plan {
	source := graph.Input{URI: in, Schema: schema(eventColumns), Options: map[string]string{"chunk_bytes": fmt.Sprint(l.chunkBytes)}}
	if !l.timed {
		return compile(t, streaming(2), node("in", source), output("out", out, "in"))
	}
	source.Time = &graph.EventTime{Column: "at"}
	return compile(t, streaming(2), node("in", source), sums("s", "in"), output("out", out, "s"))
}

// watchedFiles is the folder "in" as a source, which calls a function before each split is taken.
type watchedFiles struct {
	connect.Input
	root   string
	before func()
}

func (w watchedFiles) Open(ctx context.Context, req connect.ReadRequest) (_ connect.Input, err error) {
	req.URI = "in/"
	w.Input, err = file.New(w.root).Open(ctx, req)
	return w, err
}

func (w watchedFiles) Read(ctx context.Context, partition string, position []byte) (connect.Reader, error) {
	reader, err := w.Input.Read(ctx, partition, position)
	return watchedReader{Reader: reader, before: w.before}, err
}

type watchedReader struct {
	connect.Reader
	before func()
}

func (w watchedReader) Next(ctx context.Context) (connect.Split, error) {
	w.before()
	return w.Reader.Next(ctx)
}

func TestABacklogOfFilesIsStoppedAndResumed(t *testing.T) {
	for _, apart := range []int{0, 20} {
		l := backlog{files: 100, rows: 20, apart: apart, chunkBytes: 100, timed: true}
		r := newRig(t).remembering()
		l.write(r)
		ctx, cancel := context.WithCancel(t.Context())
		var splits atomic.Int64
		r.Sources["files"] = watchedFiles{root: r.Root, before: func() {
			if splits.Add(1) == 250 {
				cancel()
			}
		}}
		p := l.plan(t, "files://in", "out.csv/")
		_, _ = r.try(ctx, p) // It may even end before it notices.
		cancel()
		equal(t, "late rows", r.run(p).Late["in"], 0)

		totals := map[int]int{}
		for i := range l.files * l.rows {
			totals[(i/l.rows*l.apart+i%l.rows)/10*10]++
		}
		var want []string
		for start, total := range totals {
			want = append(want, fmt.Sprintf("%02d:%02d,%02d:%02d,a,%d", start/60, start%60, (start+10)/60, (start+10)%60, total))
		}
		r.holds("out.csv/", want...)
	}
}

// BenchmarkBacklog reads folders as streams. The time of a file should not grow with their number.
func BenchmarkBacklog(b *testing.B) {
	const chunk = 1 << 18
	for _, c := range []struct {
		name string
		backlog
		counts []int
	}{
		{"small", backlog{rows: 1}, []int{1000, 4000, 16_000}},
		{"small-timed", backlog{rows: 10, apart: 10, timed: true}, []int{1000, 4000, 16_000}},
		{"large-gzip", backlog{rows: 200_000, compressed: true}, []int{25, 100}},
		{"large-overlapping", backlog{rows: 200_000, timed: true}, []int{25, 100}},
		{"large-overlapping-gzip", backlog{rows: 200_000, timed: true, compressed: true}, []int{25, 100}},
	} {
		for _, files := range c.counts {
			b.Run(fmt.Sprintf("%s/files=%d", c.name, files), func(b *testing.B) {
				l, r := c.backlog, newRig(b)
				l.files, l.chunkBytes = files, chunk
				l.write(r)
				r.Sinks["drain"] = &drain{}
				p := l.plan(b, "in/", "drain://out")
				for b.Loop() {
					r.run(p)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*files), "µs/file")
			})
		}
	}
}
