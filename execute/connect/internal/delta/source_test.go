package delta_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/internal/laketest"
)

const nightly = `{"version": 1, "nodes": [
	{"id": "in", "op": "input", "uri": "t/", "options": {"format": "delta"}, "incremental": true, "schema": [{"name": "id", "type": "int64"}]},
	{"id": "log", "op": "output", "from": ["in"], "uri": "log.csv/", "write": "append"}]}`

func TestNightsTakeEachCommitOnce(t *testing.T) {
	l := newLake(t)
	l.write(byDay+appending, "1,2026-01-01,a")
	l.Run(nightly)
	l.write(byDay+appending, "2,2026-01-02,b")
	l.write(byDay+appending, "3,2026-01-03,c")
	l.write(replacingDay, "4,2026-01-03,d") // of rows that were never taken
	harness.Equal(t, l.Run(nightly).Jobs[0].Rows["in"], 2)

	l.commit(fmt.Sprintf(`{"remove": {"path": %q, "dataChange": true}}`, strings.TrimPrefix(l.glob("t/day=2026-01-01/*")[0], "t/")))
	l.Run(nightly)
	l.Holds("log.csv/", "id int64", nil, "1", "2", "4")

	l.write(replacingDay, "5,2026-01-02,e")
	_, err := l.Try(nightly)
	harness.Refused(t, err, `"t/ at version 5" of "in" changed`)
}

func TestATableThatIsMadeAgainHasChanged(t *testing.T) {
	l := newLake(t)
	l.write(appending, "1,2026-01-01,a")
	l.Run(nightly)
	l.holds("1,2026-01-01,a")
	harness.OK(t, os.RemoveAll(filepath.Join(l.Config.Root, "t")))
	l.write(appending, "2,2026-01-01,b")
	l.holds("2,2026-01-01,b")
	_, err := l.Try(nightly)
	harness.Refused(t, err, "changed")
}

func TestAStreamsJobsMeetInATable(t *testing.T) {
	l := newLake(t)
	const files, each = 4, 3000
	for f := range files {
		text := "at\n"
		for second := range int64(each) {
			text += time.Unix(second, 0).UTC().Format(time.RFC3339) + "\n"
		}
		l.Put(fmt.Sprintf("in/%d.csv", f), text)
	}
	report := l.Run(`{"version": 1, "mode": "stream", "nodes": [
		{"id": "in", "op": "input", "uri": "in/", "options": {"chunk_bytes": "2000"}, "time": {"column": "at", "delay": "0s"},
		 "schema": [{"name": "at", "type": "timestamp"}]},
		{"id": "copy", "op": "output", "from": ["in"], "uri": "t/", "options": {"format": "delta"}},
		{"id": "count", "op": "aggregate", "from": ["copy"], "window": {"column": "at", "size": "1000s"}, "columns": ["count(*) AS n"]},
		{"id": "counts", "op": "output", "from": ["count"], "uri": "counts/", "options": {"format": "delta"}}],
		"groups": {"first": ["copy"], "second": ["counts"]}}`)
	harness.Equal(t, len(report.Jobs), 2)
	l.Holds("counts/", "n int64", laketest.Delta(), "4000", "4000", "4000")
}

func TestAStreamFailsIfItsTableIsRewritten(t *testing.T) {
	for name, streamed := range map[string]bool{"by files": false, "by writers": true} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			add := request(func(req *connect.WriteRequest) { req.Append, req.Stream = true, streamed })
			harness.OK(t, harness.Write(l.Sink, add, []int64{1}))
			req := connect.ReadRequest{URI: "t/", Options: laketest.Delta(), Stream: true, Saved: map[string][]byte{}}
			readOn := func() (rows []int64, _ error) {
				in, err := harness.Open(l.Source, req)
				if err != nil {
					return nil, err
				}
				defer in.Close()
				list, err := in.Partitions(t.Context())
				for i := 0; err == nil && i < len(list.Names); i++ {
					var more []int64
					position := req.Saved[list.Names[i]]
					more, _, err = harness.Resume(in, list.Names[i], &position)
					rows, req.Saved[list.Names[i]] = append(rows, more...), position
				}
				return rows, err
			}
			for n := range int64(2) {
				rows, err := readOn()
				harness.OK(t, err)
				harness.Equal(t, rows, []int64{n + 1})
				harness.OK(t, harness.Write(l.Sink, add, []int64{n + 2}))
			}
			harness.Equal(t, req.Saved["writer-0"] != nil, streamed)
			harness.OK(t, harness.Write(l.Sink, request(nil), []int64{1, 2, 3}))
			_, err := readOn()
			harness.Refused(t, err, "replay the job")
		})
	}
}

func TestAStreamWhoseTableIsGoneCanBeReplayed(t *testing.T) {
	l := newLake(t)
	l.Put("in.csv", "id,day,name\n1,2026-01-01,a")
	stream := strings.Replace(writing(columns, ""), `"version": 1,`, `"version": 1, "mode": "stream",`, 1)
	l.Config.SnapshotEvery = time.Hour // So its last commit has the row.
	l.Run(stream)
	harness.OK(t, os.RemoveAll(filepath.Join(l.Config.Root, "t")))
	_, err := l.Try(stream)
	harness.Refused(t, err, "have been removed")
	_, err = laketest.Build(t.Context(), stream, l.Config, execute.Options{Resume: map[string]execute.Resume{"default": execute.Replay}})
	harness.OK(t, err)
	l.holds("1,2026-01-01,a")
}
