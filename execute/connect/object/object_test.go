package object_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/internal/laketest"
	"github.com/pipeplan/pipeplan/execute/connect/object"
)

// watched is a store that tells a test of each Get, which may then fail.
type watched struct {
	*mapStore
	onGet atomic.Pointer[func(ctx context.Context, name string, offset, length int64) error]
}

func (w *watched) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, string, error) {
	if hook := w.onGet.Load(); hook != nil {
		if err := (*hook)(ctx, name, offset, length); err != nil {
			return nil, "", err
		}
	}
	return w.mapStore.Get(ctx, name, offset, length)
}

type lake struct {
	*laketest.Lake
	store *watched
}

func newLake(t *testing.T, objects ...string) lake {
	store := &watched{mapStore: &mapStore{objects: map[string]stored{}}}
	l := lake{Lake: laketest.InStore(t, object.New(store)), store: store}
	for pair := range slices.Chunk(objects, 2) {
		l.put(pair[0], pair[1])
	}
	return l
}

func (l lake) put(name, text string) {
	body := io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
	harness.OK(l.T, l.store.Put(l.T.Context(), name, body, object.PutOptions{}))
}

func (l lake) onGet(hook func(ctx context.Context, name string, offset, length int64) error) {
	l.store.onGet.Store(&hook)
}

func (l lake) names() []string { return slices.Sorted(maps.Keys(l.store.objects)) }

// copying returns a pipeline from an input of the column n to an output. Each is given by its further fields.
func copying(input, output, settings string) string {
	return fmt.Sprintf(`{"version": 1, "nodes": [{"id": "in", "op": "input", "schema": %s, %s},
		{"id": "out", "op": "output", "from": ["in"], %s}]%s}`, laketest.Columns("n int64"), input, output, settings)
}

func TestURIsMeanWhatTheyDoInAFolder(t *testing.T) {
	l := newLake(t,
		"a/p2.csv", "n\n2\n", "a/p10.csv", "n\n10\n", "a/_SUCCESS", "", "a/.hidden.csv", "n\n0\n", "a/empty.csv", "", "a/", "", "a_$folder$", "",
		"ab/1.csv", "n\n1\n", "b[1].csv", "n\n7\n", "b1.csv", "n\n8\n", "top.jsonl", `{"n": 9}`,
		"t", "", "t/day=2026-01-01/k=a%2Fb/0.csv", "n\n1\n", "t/day=__HIVE_DEFAULT_PARTITION__/k=c/0.csv", "n\n2\n")
	for uri, want := range map[string][]string{
		"@/a/": {"2", "10"}, "@/a": {"2", "10"}, "@/a/p?.csv": {"2"}, "@/a*/[0-9].csv": {"1"}, "@/*/p10.csv": {"10"}, "@/a/p2.csv": {"2"},
		"@/b[1].csv": {"7"}, "@/b[12].csv": {"8"}, "@/*.jsonl": {"9"}, "@/a/../ab/": {"1"}, "@/a/.h*": {"0"}, "@/t": {"1", "2"},
	} {
		l.Holds(uri, "n int64", nil, want...)
	}
	l.Holds("@/t/", "n int64; day date; k string; f string", map[string]string{"file_column": "f"},
		"1,2026-01-01,a/b,t/day=2026-01-01/k=a%2Fb/0.csv", "2,NULL,c,t/day=__HIVE_DEFAULT_PARTITION__/k=c/0.csv")
}

func TestInputsThatAreRefused(t *testing.T) {
	l := newLake(t, "a/1.csv", "n\n1\n", "a/sub/2.csv", "n\n2\n", "odd/../x.csv", "n\n1\n", "d/_delta_log/x", "", "d/1.csv", "n\n1\n",
		"s/_spark_metadata/0", "", "s/k=1/1.csv", "n\n1\n", "i/data/1.csv", "n\n1\n", "i/metadata/v1.metadata.json", "{}")
	for uri, says := range map[string]string{
		"@/a/": `takes in the folder "a/sub"`, "@/none/": "no file matches", "@/a/none.csv": "no file matches", "@/../x.csv": "leads out",
		"@//etc/x.csv": "leads out", "@/odd/": "not a plain path", "@/a/.pipeplan.1.csv.staged-0": "pipeplan's own", "@/a/**": "**",
		"@/d/*.csv": `format to "delta"`, "@/s/k=1/": "Spark stream", "@/i/data/": "Iceberg",
	} {
		_, err := l.Read(uri, "n int64", nil)
		harness.Refused(t, err, says)
	}
}

func TestOutputsThatAreRefused(t *testing.T) {
	l := newLake(t, "in.csv", "n\n1\n")
	for output, says := range map[string]string{
		`"uri": "@/out.csv/"`:                                 "make it a Delta table",
		`"uri": "@/out.csv", "write": "append"`:               "can only be replaced",
		`"uri": "@/out.csv", "write": "upsert", "key": ["n"]`: "can only be replaced",
		`"uri": "@/../out.csv"`:                               "leads out",
		`"uri": "@/out*.csv"`:                                 "could not be read by that name",
		`"uri": "@/t/_delta_log/0.csv"`:                       "in the log of a Delta table",
		`"uri": "@/t", "options": {"format": "delta"}`:        "end the URI with /",
	} {
		_, err := l.Try(copying(`"uri": "@/in.csv"`, output, ""))
		harness.Refused(t, err, says)
	}
	_, err := l.Try(copying(`"uri": "@/out.csv"`, `"uri": "@/out.csv"`, ""))
	harness.Refused(t, err, "overlaps")
	harness.Equal(t, l.names(), []string{"in.csv"})
}

func TestALabelGoesWithItsObject(t *testing.T) {
	l := newLake(t, "in.csv", "n\n1\n")
	l.Run(copying(`"uri": "@/in.csv"`, `"uri": "@/out/x.csv"`, `, "markings": {"labels": {"in": {"markings": ["pii"]}}}`))
	harness.OK(t, l.store.Copy(t.Context(), "out/x.csv", "copy.csv"))
	for _, uri := range []string{"@/out/x.csv", "@/out/", "@/*/*.csv", "@/copy.csv"} {
		_, err := l.Read(uri, "n int64", nil)
		harness.Refused(t, err, `stored with the label "pii"`)
		rows, err := l.Read(uri, "n int64", nil, "pii")
		harness.OK(t, err)
		harness.Equal(t, rows, []string{"1"})
	}
	_, err := l.Try(copying(`"uri": "@/out/", "incremental": true`, `"uri": "log.csv/", "write": "append"`, ""))
	harness.Refused(t, err, `stored with the label "pii"`)

	l.Run(copying(`"uri": "@/in.csv"`, `"uri": "@/out/x.csv"`, ""))
	l.Holds("@/out/", "n int64", nil, "1")

	damaged := l.store.objects["copy.csv"]
	damaged.Metadata = damaged.Metadata[4:]
	l.store.objects["copy.csv"] = damaged
	_, err = l.Read("@/copy.csv", "n int64", nil, "pii")
	harness.Refused(t, err, "is damaged")
}

func TestSideObjectsAreSweptOnceTheyAreOld(t *testing.T) {
	l := newLake(t)
	req := connect.WriteRequest{URI: l.URI("@/x.csv")}
	harness.OK(t, harness.Write(l.Sink, req, []int64{1}))
	dead, err := harness.Create(l.Sink, req)
	harness.OK(t, err)
	token, err := harness.Prepare(dead, connect.PrepareRequest{}, []int64{2})
	harness.OK(t, errors.Join(err, dead.Close()))
	harness.OK(t, harness.Write(l.Sink, req, []int64{3}))
	harness.Equal(t, len(l.names()), 4) // with two histories, and the dead writer's rows

	for name, o := range l.store.objects {
		o.Modified = o.Modified.AddDate(0, 0, -8)
		l.store.objects[name] = o
	}
	out, err := harness.Create(l.Sink, req)
	harness.OK(t, err)
	harness.OK(t, errors.Join(out.Abort(t.Context()), out.Close()))
	harness.Equal(t, len(l.names()), 2)
	harness.Refused(t, l.Sink.Commit(t.Context(), token), "were lost")
	l.Holds("@/x.csv", "n int64", nil, "3")
}

func TestRowsThatAreLostAreNoCommit(t *testing.T) {
	l := newLake(t)
	req := connect.WriteRequest{URI: l.URI("@/x.csv")}
	harness.OK(t, harness.Write(l.Sink, req, []int64{1}))
	out, err := harness.Create(l.Sink, req)
	harness.OK(t, err)
	token, err := harness.Prepare(out, connect.PrepareRequest{}, []int64{2})
	harness.OK(t, errors.Join(err, out.Close()))
	maps.DeleteFunc(l.store.objects, func(name string, _ stored) bool { return strings.Contains(name, ".staged-") })
	harness.Refused(t, l.Sink.Commit(t.Context(), token), "were lost")
}

// A Delta table has no lock of its own.
func TestTwoRunsThatWouldWriteTheSameRowsDoNotOverlap(t *testing.T) {
	for name, c := range map[string]struct{ input, secondBuild string }{
		"two nights": {`, "incremental": true`, "second"}, "one build": {"", "first"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t, "in/1.csv", "n\n1\n")
			document := l.URI(copying(`"uri": "@/in/"`+c.input, `"uri": "@/t/", "options": {"format": "delta"}, "write": "append"`, ""))
			var begun atomic.Bool
			var errSecond error
			l.onGet(func(_ context.Context, name string, _, _ int64) error {
				if name == "in/1.csv" && begun.CompareAndSwap(false, true) {
					_, errSecond = laketest.Build(t.Context(), document, l.Config, execute.Options{Build: c.secondBuild, Backoff: time.Microsecond})
				}
				return nil
			})
			_, err := laketest.Build(t.Context(), document, l.Config, execute.Options{Build: "first"})
			harness.OK(t, err)
			harness.Refused(t, errSecond, "another job is writing")
			l.Holds("@/t/", "n int64", laketest.Delta(), "1")
		})
	}
}

func manyLines(rows int) string {
	var text strings.Builder
	text.WriteString("n\n")
	for n := range rows {
		fmt.Fprintf(&text, "%015d\n", n)
	}
	return text.String()
}

func TestAnObjectThatChangesUnderAReadFailsIt(t *testing.T) {
	text := manyLines(300_000)
	for name, change := range map[string]func(lake){
		"replaced": func(l lake) { l.put("in.csv", text) },
		"removed":  func(l lake) { _ = l.store.Delete(l.T.Context(), "in.csv") },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t, "in.csv", text)
			l.onGet(func(_ context.Context, _ string, offset, _ int64) error {
				if offset > 3<<20 {
					change(l)
				}
				return nil
			})
			_, err := l.Read("@/in.csv", "n int64", nil)
			harness.Refused(t, err, "in.csv", "changed, replaced or removed")
		})
	}
}

func TestRangesAreFetchedAtOnceAndAgainAfterAFailure(t *testing.T) {
	l := newLake(t, "in.csv", manyLines(300_000))
	var mu sync.Mutex
	asked, second := map[int64]int{}, make(chan struct{})
	l.onGet(func(_ context.Context, _ string, offset, _ int64) error {
		if offset == 0 {
			<-second // It would never come, were they fetched in turn.
		}
		mu.Lock()
		defer mu.Unlock()
		asked[offset]++
		if len(asked) == 1 && asked[offset] == 1 {
			close(second)
		}
		if asked[offset] == 1 {
			return io.EOF // which must not pass for the object's end
		}
		return nil
	})
	rows, err := l.Read("@/in.csv", "n int64", nil)
	harness.OK(t, err)
	harness.Equal(t, len(slices.Compact(rows)), 300_000)
}

func TestAStoreThatKeepsFailingIsNoShortFile(t *testing.T) {
	l := newLake(t, "in.csv", manyLines(300_000))
	l.onGet(func(_ context.Context, _ string, offset, _ int64) error {
		if offset > 2<<20 {
			return execute.Permanent(io.EOF)
		}
		return nil
	})
	_, err := l.Read("@/in.csv", "n int64", nil)
	harness.Refused(t, err, "read in.csv")
}

func TestCancellingEndsAReadThatHangs(t *testing.T) {
	l := newLake(t, "in.csv", manyLines(300_000))
	ctx, cancel := context.WithCancel(t.Context())
	l.onGet(func(request context.Context, _ string, offset, _ int64) error {
		if offset > 3<<20 {
			cancel()
			<-request.Done()
		}
		return request.Err()
	})
	_, err := laketest.Build(ctx, l.URI(copying(`"uri": "@/in.csv"`, `"uri": "@/out.csv"`, "")), l.Config, execute.Options{})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want it cancelled", err)
	}
	harness.Equal(t, l.names(), []string{"in.csv"})
}

func TestOnlyTheNeededColumnsOfParquetAreFetched(t *testing.T) {
	l := newLake(t, "in.csv", manyLines(300_000))
	l.Run(fmt.Sprintf(`{"version": 1, "nodes": [{"id": "in", "op": "input", "uri": "@/in.csv", "schema": %s},
		{"id": "wide", "op": "select", "from": ["in"], "columns": ["n", "n * 7919 AS a", "n * 104729 AS b", "n * 1299709 AS c"]},
		{"id": "out", "op": "output", "from": ["wide"], "uri": "@/wide.parquet"}]}`, laketest.Columns("n int64")))
	var fetched atomic.Int64
	l.onGet(func(_ context.Context, _ string, _, length int64) error {
		fetched.Add(length)
		return nil
	})
	rows, err := l.Read("@/wide.parquet", "n int64", nil)
	harness.OK(t, err)
	harness.Equal(t, len(slices.Compact(rows)), 300_000)
	if size := l.store.objects["wide.parquet"].Size; fetched.Load() > size/3 {
		t.Errorf("one of four columns took %d of %d bytes", fetched.Load(), size)
	}
}

func TestNightsTakeEachObjectOnce(t *testing.T) {
	l := newLake(t, "in/1.csv", "n\n1\n", "in/late.csv", "")
	night := fmt.Sprintf(`{"version": 1, "nodes": [{"id": "in", "op": "input", "uri": "@/in/", "incremental": true, "schema": %s},
		{"id": "log", "op": "output", "from": ["in"], "uri": "@/log/", "options": {"format": "delta"}, "write": "append"},
		{"id": "parts", "op": "output", "from": ["in"], "uri": "@/parts/", "options": {"format": "delta"}},
		{"id": "one", "op": "output", "from": ["in"], "uri": "@/one.csv"}]}`, laketest.Columns("n int64"))
	read := func(report *execute.Report) (rows []int64) {
		for _, job := range report.Jobs {
			rows = append(rows, job.Rows["in"])
		}
		return slices.Sorted(slices.Values(rows))
	}
	l.Run(night)
	l.put("in/late.csv", "n\n2\n")
	harness.Equal(t, read(l.Run(night)), []int64{1, 1, 2}) // One object cannot gain parts.
	l.Holds("@/parts/", "n int64", laketest.Delta(), "1", "2")

	harness.OK(t, l.store.Delete(t.Context(), "in/1.csv"))
	l.put("in/3.csv", "n\n3\n")
	l.Run(night)
	l.Holds("@/log/", "n int64", laketest.Delta(), "1", "2", "3")
	l.Holds("@/parts/", "n int64", laketest.Delta(), "2", "3")
	l.Holds("@/one.csv", "n int64", nil, "2", "3")

	l.put("in/3.csv", "n\n4\n")
	_, err := l.Try(night)
	harness.Refused(t, err, `"in/3.csv" of "in" changed`, "replay")
}

func TestAFollowedFolderGainsObjects(t *testing.T) {
	l := newLake(t)
	in, err := harness.Open(l.Source, connect.ReadRequest{URI: l.URI("@/in/"), Options: map[string]string{"follow": "true"}, Stream: true})
	harness.OK(t, err)
	defer in.Close()
	harness.Lists(t, in, true)
	l.put("in/1.csv", "n\n1\n")
	laketest.Await(t, "the new object", func() bool {
		list, err := in.Partitions(t.Context())
		return err != nil || len(list.Names) > 0
	})
	var position []byte
	harness.Gives(t, in, "in/1.csv", &position, true, 1)

	l.put("in/1.csv", "n\n2\n")
	again, err := harness.Open(l.Source, connect.ReadRequest{URI: l.URI("@/in/"), Stream: true})
	harness.OK(t, err)
	_, _, err = harness.Resume(again, "in/1.csv", &position)
	harness.Refused(t, errors.Join(err, again.Close()), "has changed since the stream read from it")
}
