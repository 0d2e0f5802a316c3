package delta_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/internal/laketest"
)

// peerPrelude has what the scripts for delta-rs share. They run in the root.
const peerPrelude = `
from deltalake import DeltaTable, QueryBuilder, write_deltalake

def query(sql, table=None):
    builder = QueryBuilder()
    if table:
        builder.register("t", table)
    return builder.execute(sql).read_all()

def show(columns, where="TRUE"):
    texts = ", ".join(f"coalesce(CAST({c} AS VARCHAR), 'NULL')" for c in columns.split(", "))
    for batch in query(f"SELECT concat_ws(',', {texts}) FROM t WHERE {where}", DeltaTable("t")).to_batches():
        for line in batch.column(0).to_pylist():
            print(line)

def row(id, day, name):
    return query(f"SELECT * FROM (VALUES ({id}, DATE '{day}', '{name}')) AS v(id, day, name)")
`

// peer runs a script with delta-rs, and returns its sorted lines.
func (l lake) peer(script string) []string {
	l.T.Helper()
	cmd := exec.CommandContext(l.T.Context(), laketest.Needs(l.T, "PIPEPLAN_DELTA_PYTHON"), "-c", peerPrelude+script)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = l.Config.Root, &stderr
	out, err := cmd.Output()
	if err != nil {
		l.T.Fatalf("%v: %s", err, &stderr)
	}
	return slices.Sorted(strings.FieldsFuncSeq(string(out), func(r rune) bool { return r == '\n' }))
}

func (l lake) bothRead(rows ...string) {
	l.T.Helper()
	l.holds(rows...)
	harness.Equal(l.T, l.peer(`show("id, day, name")`), slices.Sorted(slices.Values(rows)))
}

func newPeerLake(t *testing.T) lake {
	laketest.Needs(t, "PIPEPLAN_DELTA_PYTHON")
	t.Parallel()
	return newLake(t)
}

func TestDeltaRSReadsEachWayThatWeWrite(t *testing.T) {
	l := newPeerLake(t)
	l.write("")
	l.bothRead()
	l.write("", "1,2026-01-01,a")
	l.write(appending, "2,,")
	l.bothRead("1,2026-01-01,a", "2,NULL,NULL")
	l.write(upserting, "1,2026-01-01,gone", "2,2026-01-02,b", "3,,c")
	l.bothRead("2,2026-01-02,b", "3,NULL,c")
	l.write(byDay, "1,2026-01-01,a", "2,2026-01-02,b", "3,,c")
	l.write(replacingDay, "4,2026-01-02,d")
	l.bothRead("1,2026-01-01,a", "3,NULL,c", "4,2026-01-02,d")
	l.write(byDay+upserting, "1,2026-01-02,moved")
	rows := []string{"1,2026-01-02,moved", "3,NULL,c", "4,2026-01-02,d"}
	l.bothRead(rows...)

	for id := 10; id < 14; id++ {
		rows = append(rows, fmt.Sprintf("%d,2026-02-01,s", id))
		l.Put(fmt.Sprintf("stream/%d.csv", id), "id,day,name\n"+rows[len(rows)-1])
		stream := strings.NewReplacer(`"version": 1,`, `"version": 1, "mode": "stream",`, "in.csv", "stream/")
		l.Run(stream.Replace(writing(columns, byDay)))
	}
	harness.Equal(t, len(l.glob("t/_delta_log/*10.checkpoint.parquet")), 1)
	l.remove("t/_delta_log/0000000000000000000?.json")
	l.bothRead(rows...)
}

func TestDeltaRSReadsEachTypeAndSkipsNoRowWrongly(t *testing.T) {
	const typed = "id int64; b bool; f float64; d decimal(9,2); w decimal(38,10); s string; day date; ts timestamp"
	const rows = "id,b,f,d,w,s,day,ts\n" +
		"1,true,0.1,-0.05,1234567890123456789012345678.0123456789,a/b=c %41+é:?#,0001-01-01,2026-01-01T00:00:00.000999Z\n2,,,,,,,\n"
	want := []string{
		"1,true,0.1,-0.05,1234567890123456789012345678.0123456789,a/b=c %41+é:?#,0001-01-01,2026-01-01T00:00:00.000999Z",
		"2,NULL,NULL,NULL,NULL,NULL,NULL,NULL",
	}
	for name, fields := range map[string]string{"in files": "", "as partitions": `, "partition_by": ["b", "f", "w", "s", "day", "ts"]`} {
		t.Run(name, func(t *testing.T) {
			l := newPeerLake(t)
			l.Put("in.csv", rows)
			l.Run(writing(typed, fields))
			l.Holds("t/", typed, laketest.Delta(), want...)
			harness.Equal(t, l.peer(`show("id, b, f, d, w, s, day, ts")`), want)
			harness.Equal(t, l.peer(`show("id", "b AND f = 0.1 AND d < 0 AND w > 1 AND s > 'a' AND ts > TIMESTAMP '2026-01-01 00:00:00.0009Z'")
show("id", "s IS NULL")`), []string{"1", "2"})
		})
	}
}

func TestWeReadWhatDeltaRSWritesPastACheckpointAndADelete(t *testing.T) {
	l := newPeerLake(t)
	l.peer(`
for id in range(1, 5):
    write_deltalake("t", row(id, f"2026-01-0{1 + id % 2}", "a/b c%" + str(id)), mode="append", partition_by=["name"])
write_deltalake("t", query("SELECT 5 AS id, DATE '2026-01-05' AS day, CAST(NULL AS VARCHAR) AS name UNION ALL SELECT 6, NULL AS day, NULL AS name"), mode="append")
DeltaTable("t").delete("id = 1")
DeltaTable("t").create_checkpoint()
DeltaTable("t").delete("id = 6")
DeltaTable("t").update({"id": "20"}, predicate="id = 2")
`)
	l.remove("t/_delta_log/0000000000000000000[0-4].json")
	l.bothRead("20,2026-01-01,a/b c%2", "3,2026-01-02,a/b c%3", "4,2026-01-01,a/b c%4", "5,2026-01-05,NULL")
	l.write(`, "partition_by": ["name"], "write": "replace_partitions"`, "7,2026-01-07,a/b c%3", "8,2026-01-08,")
	l.bothRead("20,2026-01-01,a/b c%2", "4,2026-01-01,a/b c%4", "7,2026-01-07,a/b c%3", "8,2026-01-08,NULL")
}

func TestWeReadDeltaRSsTypes(t *testing.T) {
	l := newPeerLake(t)
	l.peer(`write_deltalake("t", query("""SELECT CAST(1 AS INT) AS i, CAST(0.5 AS FLOAT) AS f, CAST(1.25 AS DECIMAL(5, 2)) AS d,
    arrow_cast('2026-01-01 10:00:00', 'Timestamp(Microsecond, None)') AS local, named_struct('city', 'Oslo') AS address, [1, 2] AS list"""))`)
	const typed = "i int64; f float64; d decimal(5,2); local timestamp; address.city string"
	l.Holds("t/", typed, laketest.Delta(), "1,0.5,1.25,2026-01-01T10:00:00Z,Oslo")
	schema, err := file.InferSchema(filepath.Join(l.Config.Root, "t"), laketest.Delta())
	harness.OK(t, err)
	harness.Equal(t, schema.String(), laketest.Schema(typed).String())
}

func TestTheLabelAndTheNightsOutliveDeltaRSsUpkeep(t *testing.T) {
	l := newPeerLake(t)
	marked := strings.Replace(nightly, `"append"}]}`, `"append"}], "markings": {"labels": {"in": {"markings": ["pii"]}}}}`, 1)
	for id := range 2 {
		l.Put("in.csv", fmt.Sprintf("id,day,name\n%d,2026-01-01,a", id))
		l.Run(writing(columns, appending, "pii"))
	}
	l.Run(marked)
	l.peer(`
DeltaTable("t").optimize.compact()
DeltaTable("t").vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
write_deltalake("t", row(2, "2026-01-02", "b"), mode="append")
DeltaTable("t").create_checkpoint()
`)
	l.remove("t/_delta_log/0000000000000000000[01].json")
	l.Source = file.New(l.Config.Root)
	for _, uri := range l.glob("t/*.parquet") {
		_, err := l.Read(uri, "id int64", nil)
		harness.Refused(t, err, `stored with the label "pii"`)
	}
	harness.Equal(t, l.Run(marked).Jobs[0].Rows["in"], 1)
	rows, err := l.Read("log.csv/", "id int64", nil, "pii")
	harness.OK(t, err)
	harness.Equal(t, rows, []string{"0", "1", "2"})
}

func TestNightsAfterDeltaRSHasUndoneOrClearedCommits(t *testing.T) {
	const compact = `DeltaTable("t").optimize.compact()` + "\n"
	for name, script := range map[string]string{
		"rows that were taken come back": `DeltaTable("t").delete("id = 0"); DeltaTable("t").restore(2)`,
		"new rows are compacted and go":  compact + `DeltaTable("t").delete()`,
		"new files are vacuumed":         compact + `DeltaTable("t").vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)`,
	} {
		t.Run(name, func(t *testing.T) {
			l := newPeerLake(t)
			l.write(appending, "0,2026-01-01,a")
			l.Run(nightly)
			l.write(appending, "1,2026-01-01,a")
			l.write(appending, "2,2026-01-01,a")
			l.peer(script)
			_, err := l.Try(nightly)
			harness.Refused(t, err, "changed", "replay")
			l.Holds("log.csv/", "id int64", nil, "0")
		})
	}
}

func TestARestoreUnmarksNoFile(t *testing.T) {
	l := newPeerLake(t)
	l.write(appending, "0,2026-01-01,public")
	l.Put("in.csv", "id,day,name\n1,2026-01-01,secret")
	l.Run(writing(columns, appending, "pii"))
	l.peer(`DeltaTable("t").optimize.compact(); DeltaTable("t").restore(0)`)
	l.holds("0,2026-01-01,public")
	for _, uri := range append(l.glob("t/*zstd.parquet")[:1], "t/_delta_log/*1.json") {
		_, err := l.Read(uri, "name string", nil)
		harness.Refused(t, err, `stored with the label "pii"`)
	}
}

func TestDeltaRSAndAStreamAppendAtOnce(t *testing.T) {
	l := newPeerLake(t)
	out, err := harness.Create(l.Sink, request(func(req *connect.WriteRequest) { req.Append, req.Stream = true, true }))
	harness.OK(t, err)
	defer out.Close()
	want := []string{"0"}
	harness.OK(t, harness.Commit(l.Sink, out, connect.PrepareRequest{}, []int64{0}))
	var ours errgroup.Group
	ours.Go(func() (err error) {
		for len(l.glob("t/_delta_log/*.json")) < 2 && t.Context().Err() == nil { // until they have begun
			time.Sleep(time.Millisecond)
		}
		for n := int64(1); err == nil && n <= 40; n++ {
			err = harness.Commit(l.Sink, out, connect.PrepareRequest{}, []int64{n})
			want = append(want, fmt.Sprint(n))
			time.Sleep(10 * time.Millisecond)
		}
		return err
	})
	theirs := l.peer(`
from deltalake import CommitProperties
for n in range(-20, 0):
    write_deltalake("t", query(f"SELECT {n} AS n"), mode="append", commit_properties=CommitProperties(max_commit_retries=1000))
    print(n)
`)
	harness.OK(t, ours.Wait())
	want = slices.Sorted(slices.Values(append(want, theirs...)))
	l.has(want...)
	harness.Equal(t, l.peer(`show("n")`), want)
}
