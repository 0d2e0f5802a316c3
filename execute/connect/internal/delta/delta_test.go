package delta_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/internal/laketest"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

const columns = "id int64; day date; name string"

type lake struct{ *laketest.Lake }

func newLake(t *testing.T) lake { return lake{laketest.InFolder(t)} }

// writing returns a pipeline from the file in.csv to the table t/, whose output has some further fields.
func writing(columns, fields string, markings ...string) string {
	labels, _ := json.Marshal(append([]string{}, markings...))
	return fmt.Sprintf(`{"version": 1, "nodes": [{"id": "in", "op": "input", "uri": "in.csv", "schema": %s},
		{"id": "out", "op": "output", "from": ["in"], "uri": "t/", "options": {"format": "delta"}%s}],
		"markings": {"labels": {"in": {"markings": %s}}}}`, laketest.Columns(columns), fields, labels)
}

const (
	appending    = `, "write": "append"`
	byDay        = `, "partition_by": ["day"]`
	replacingDay = byDay + `, "write": "replace_partitions"`
	upserting    = `, "write": "upsert", "key": ["id"], "delete_where": "name = 'gone'"`
)

func (l lake) write(fields string, rows ...string) {
	l.T.Helper()
	l.Put("in.csv", "id,day,name\n"+strings.Join(rows, "\n"))
	l.Run(writing(columns, fields))
}

func (l lake) holds(rows ...string) {
	l.T.Helper()
	l.Holds("t/", columns, laketest.Delta(), rows...)
}

func (l lake) glob(pattern string) []string {
	names, err := fs.Glob(os.DirFS(l.Config.Root), pattern)
	harness.OK(l.T, err)
	return names
}

func (l lake) remove(pattern string) {
	for _, name := range l.glob(pattern) {
		harness.OK(l.T, os.Remove(filepath.Join(l.Config.Root, name)))
	}
}

// commit adds one to the log of t/, as another program would.
func (l lake) commit(actions ...string) {
	l.Put(fmt.Sprintf("t/_delta_log/%020d.json", len(l.glob("t/_delta_log/*[0-9].json"))), strings.Join(actions, "\n"))
}

// metadata returns the table's latest, after a change.
func (l lake) metadata(change func(m map[string]any)) string {
	var latest map[string]any
	for _, name := range l.glob("t/_delta_log/*.json") {
		text, err := os.ReadFile(filepath.Join(l.Config.Root, name))
		harness.OK(l.T, err)
		for line := range bytes.Lines(text) {
			var action map[string]map[string]any
			if json.Unmarshal(line, &action) == nil && action["metaData"] != nil {
				latest = action["metaData"]
			}
		}
	}
	change(latest)
	text, err := json.Marshal(map[string]any{"metaData": latest})
	harness.OK(l.T, err)
	return string(text)
}

func property(name, text string) func(map[string]any) {
	return func(m map[string]any) { m["configuration"].(map[string]any)[name] = text }
}

func inSchema(old, next string) func(map[string]any) {
	return func(m map[string]any) { m["schemaString"] = strings.Replace(m["schemaString"].(string), old, next, 1) }
}

func TestEveryWayToWrite(t *testing.T) {
	l := newLake(t)
	l.write("", "1,2026-01-01,a")
	l.write(appending, "2,2026-01-02,b")
	l.holds("1,2026-01-01,a", "2,2026-01-02,b")
	l.write(upserting, "1,2026-01-01,gone", "2,2026-01-02,B", "3,,c")
	l.holds("2,2026-01-02,B", "3,NULL,c")

	l.write(byDay, "1,2026-01-01,a", "2,2026-01-02,b", "3,,c")
	l.write(replacingDay, "4,2026-01-02,d", "5,2026-01-03,e")
	l.holds("1,2026-01-01,a", "3,NULL,c", "4,2026-01-02,d", "5,2026-01-03,e")
	l.write("")
	l.holds()
}

func TestAnUpsertRewritesOnlyThePartitionsThatItTouches(t *testing.T) {
	l := newLake(t)
	l.write(byDay+upserting, "1,2026-01-01,a", "2,2026-01-02,b", "3,2026-01-03,c")
	l.write(byDay+upserting, "1,2026-01-04,moved", "2,2026-01-02,gone")
	l.holds("1,2026-01-04,moved", "3,2026-01-03,c")
	harness.Equal(t, len(l.glob("t/day=2026-01-03/*")), 1)
}

func TestAppendsAddAndDropColumns(t *testing.T) {
	l := newLake(t)
	l.Put("in.csv", "id,paidAt\n1,x")
	l.Run(writing("id int64; paidAt string", ""))
	l.Put("in.csv", "paid_at,id\ny,2")
	l.Run(writing("paid_at string; id int64", appending))
	l.Holds("t/", "id int64; paid_at string", laketest.Delta(), "1,NULL", "2,y")
	l.Holds("t/", "id int64; other int64", map[string]string{"format": "delta", "sparse": "true"}, "1,NULL", "2,NULL")
	_, err := l.Read("t/", "id int64; paid_a string", laketest.Delta())
	harness.Refused(t, err, `no column "paid_a"`, `"paid_at"`)

	schema, err := file.InferSchema(filepath.Join(l.Config.Root, "t"), laketest.Delta())
	harness.OK(t, err)
	harness.Equal(t, schema.String(), laketest.Schema("id int64; paidAt string; paid_at string").String())
}

func TestWhatATableCannotTakeIsRefusedAndChangesNothing(t *testing.T) {
	for _, c := range []struct {
		text, columns, fields, says string
		table                       func(map[string]any)
	}{
		{text: "id\nx", columns: "id string", fields: appending, says: `"id" is long, and the output's would be string`},
		{text: "ID\n1", columns: "ID int64", fields: appending, says: "differ only in case"},
		{text: "id,day\n1,2026-01-01", columns: "id int64; day date", fields: byDay + appending, says: "same partition_by"},
		{text: "id,name\n1,\"\"", columns: "id int64; name string", fields: `, "partition_by": ["name"]`, says: "empty string"},
		{text: "id\n1", columns: "id int64", says: "delta.appendOnly", table: property("delta.appendOnly", "true")},
		{text: "id,name\n,a", columns: "id int64; name string", fields: appending, says: "it is NULL", table: inSchema("true", "false")},
		{text: "name\na", columns: "name string", fields: appending, says: `"id" cannot be NULL`, table: inSchema("true", "false")},
		{text: "id\n1", columns: "id int64", says: "one twice", table: property("delta.setTransactionRetentionDuration", "interval 1 day")},
		{text: "id\n1", columns: "id int64", says: `"checkConstraints"`, table: property("delta.constraints.positive", "id > 0")},
		{text: "id\n1", columns: "id int64", says: `"invariants"`, table: inSchema("{}", `{"delta.invariants": "x"}`)},
		{text: "id\n1", columns: "id int64", says: `"generatedColumns"`, table: inSchema("{}", `{"delta.generationExpression": "1"}`)},
		{text: "id\n1", columns: "id int64", says: `"identityColumns"`, table: inSchema("{}", `{"delta.identity.start": 1}`)},
	} {
		t.Run(c.says, func(t *testing.T) {
			l := newLake(t)
			l.write("", "1,2026-01-01,a")
			if c.table != nil {
				l.commit(l.metadata(c.table))
			}
			l.Put("in.csv", c.text)
			_, err := l.Try(writing(c.columns, c.fields))
			harness.Refused(t, err, c.says)
			l.holds("1,2026-01-01,a")
			harness.Equal(t, len(l.glob("t/*.parquet"))+len(l.glob("t/*=*/*")), 1)
		})
	}
}

func TestAFolderIsEitherATableOrNot(t *testing.T) {
	l := newLake(t)
	l.Put("in.csv", "id,day,name\n")
	l.Put("t/old.csv", "id\n1")
	_, err := l.Try(writing(columns, ""))
	harness.Refused(t, err, `holds "old.csv"`)
	_, err = l.Read("t/", columns, laketest.Delta())
	harness.Refused(t, err, "no Delta table")

	l.remove("t/old.csv")
	l.write("")
	_, err = l.Try(strings.Replace(writing(columns, appending), "delta", "csv", 1))
	harness.Refused(t, err, "is a Delta table")
}

func TestNoTableIsMadeInOrAroundAnother(t *testing.T) {
	l := newLake(t)
	at := func(uri string) error {
		return harness.Write(l.Sink, connect.WriteRequest{URI: uri, Options: laketest.Delta()}, []int64{1})
	}
	harness.OK(t, at("lake/t/"))
	harness.Refused(t, at("lake/"), `holds "t/_delta_log/`)
	harness.Refused(t, at("lake/t/inner/"), `inside the table "lake/t/"`)
}

func TestAnUpsertMergesWhatOthersHaveAppended(t *testing.T) {
	const latest = upserting + `, "latest_by": ["name"]` + byDay
	l := newLake(t)
	l.write(latest, "1,2026-01-01,a", "2,2026-01-02,b")
	data, err := os.ReadFile(filepath.Join(l.Config.Root, l.glob("t/day=2026-01-01/*")[0]))
	harness.OK(t, err)
	l.Put("t/theirs.parquet", string(data))
	l.commit(`{"add": {"path": "theirs.parquet", "partitionValues": {"day": "2026-01-01"}, "dataChange": true}}`)
	l.holds("1,2026-01-01,a", "1,2026-01-01,a", "2,2026-01-02,b")
	l.write(latest, "3,2026-01-03,c")
	l.holds("1,2026-01-01,a", "2,2026-01-02,b", "3,2026-01-03,c")

	before := len(l.glob("t/day=2026-01-01/*"))
	l.write(latest, "4,2026-01-04,d")
	harness.Equal(t, len(l.glob("t/day=2026-01-01/*")), before)
}

func TestFeaturesThatWeLackAreRefusedByName(t *testing.T) {
	protocol := func(reader, writer string) string {
		return fmt.Sprintf(`{"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": [%s], "writerFeatures": [%s]}}`, reader, writer)
	}
	for says, action := range map[string]func(lake) string{
		`"typeWidening"`:  func(lake) string { return protocol(`"typeWidening", "timestampNtz"`, "") },
		"version 4":       func(lake) string { return `{"protocol": {"minReaderVersion": 4, "minWriterVersion": 7}}` },
		`"columnMapping"`: func(l lake) string { return l.metadata(property("delta.columnMapping.mode", "name")) },
		`"deletionVectors"`: func(l lake) string {
			name := path.Base(l.glob("t/*.parquet")[0])
			return fmt.Sprintf(`{"add": {"path": %q, "deletionVector": {"storageType": "i"}}}`+"\n"+`{"remove": {"path": %[1]q}}`, name)
		},
		"outside its folder": func(lake) string { return `{"add": {"path": "s3://secret-bucket/x.parquet"}}` },
		"lie outside":        func(lake) string { return `{"add": {"path": "%2E%2E/x.parquet"}}` },
		"is damaged":         func(lake) string { return `{"add": {"path": "x", "stats": "secret` },
		"stored label":       func(l lake) string { return l.metadata(property("pipeplan.record", "pipeplan delta-table 1 {}")) },
	} {
		t.Run(says, func(t *testing.T) {
			l := newLake(t)
			l.write("", "1,2026-01-01,a")
			l.commit(action(l))
			_, err := l.Read("t/", columns, laketest.Delta())
			harness.Refused(t, err, says)
			harness.Equal(t, strings.Contains(fmt.Sprint(err), "secret"), false)
		})
	}
	l := newLake(t)
	l.write("", "1,2026-01-01,a")
	l.commit(protocol(`"deletionVectors"`, `"deletionVectors", "rowTracking", "appendOnly"`))
	l.holds("1,2026-01-01,a")
	_, err := l.Try(writing(columns, appending))
	harness.Refused(t, err, `"deletionVectors" and "rowTracking" of the Delta protocol`)
}

func TestACheckpointStandsForTheCommitsBeforeIt(t *testing.T) {
	l := newLake(t)
	var rows []string
	for id := range 12 {
		rows = append(rows, fmt.Sprintf("%d,2026-01-%02d,", id, 1+id%3))
		l.Put("in.csv", "id,day,name\n"+rows[id])
		l.Run(writing(columns, byDay+appending, "pii"))
		rows[id] += "NULL"
	}
	l.remove("t/_delta_log/0000000000000000000?.json")
	for range 2 {
		l.Source = file.New(l.Config.Root)
		got, err := l.Read("t/", columns, laketest.Delta(), "pii")
		harness.OK(t, err)
		harness.Equal(t, got, slices.Sorted(slices.Values(rows)))
		_, err = l.Read("t/", columns, laketest.Delta())
		harness.Refused(t, err, `stored with the label "pii"`)
		l.remove("t/_delta_log/_last_checkpoint")
	}

	checkpoint := l.glob("t/_delta_log/*.checkpoint.parquet")[0]
	refuses := func(says string) {
		t.Helper()
		l.Source = file.New(l.Config.Root)
		_, err := l.Read("t/", columns, laketest.Delta(), "pii")
		harness.Refused(t, err, says)
	}
	l.Put(checkpoint, "PAR1")
	refuses("is damaged")
	l.remove(checkpoint)
	refuses("missing from its log")
}

func TestFilesAreSkippedByTheLogAlone(t *testing.T) {
	l := newLake(t)
	const wider = columns + "; at timestamp; ratio float64"
	for _, rows := range []string{
		"1,2026-01-01,a,2026-01-01T00:00:00Z,1\n2,2026-01-01,b,2026-01-01T01:00:00Z,2",
		"5,2026-01-02,x,2026-01-02T00:00:00.000999Z,NaN\n6,2026-01-02,y,2026-01-02T00:00:00.000001Z,0.5",
	} {
		l.Put("in.csv", "id,day,name,at,ratio\n"+rows)
		l.Run(writing(wider, byDay+appending))
	}
	var opened atomic.Int64
	defer disk.Intercept(l.Config.Root, func(op, name string) error {
		if op == "open" && strings.Contains(name, "day=2026-01-01") {
			opened.Add(1)
		}
		return nil
	})()
	const forTheEstimate = 1
	for where, reads := range map[string]int64{
		"id = 5": 0, "name = 'x'": 0, "at > TIMESTAMP '2026-01-02 00:00:00.0005'": 0, "day = DATE '2026-01-02' AND id % 2 = 1": 0,
		"ratio > 100": 1, // Another writer might have left a NaN out of the bounds.
	} {
		opened.Store(0)
		l.Run(fmt.Sprintf(`{"version": 1, "nodes": [{"id": "in", "op": "input", "uri": "t", "options": {"format": "delta"}, "schema": %s},
			{"id": "some", "op": "filter", "from": ["in"], "where": %q}, {"id": "out", "op": "output", "from": ["some"], "uri": "out.csv"}]}`,
			laketest.Columns(wider), where))
		l.Holds("out.csv", "id int64", nil, "5")
		if got := opened.Load() - forTheEstimate; got != reads {
			t.Errorf("%s: the other file was opened %d times, want %d", where, got, reads)
		}
	}
}

func TestACheckpointInPartsFromAnOldWriter(t *testing.T) {
	type oldAction struct {
		Add *struct {
			Path      string            `parquet:"path"`
			Partition map[string]string `parquet:"partitionValues"`
		} `parquet:"add,optional"`
		Metadata *struct {
			Format struct {
				Provider string `parquet:"provider"`
			} `parquet:"format"`
			Schema      string   `parquet:"schemaString" json:"schemaString"`
			PartitionBy []string `parquet:"partitionColumns" json:"partitionColumns"` // a bare repeated column
		} `parquet:"metaData,optional"`
		Protocol *struct {
			Reader int32 `parquet:"minReaderVersion"`
		} `parquet:"protocol,optional"`
	}
	l := newLake(t)
	l.write(byDay, "1,2026-01-01,a")
	add := fmt.Sprintf(`{"add": {"path": %q, "partition": {"day": "2026-05-05"}}}`, strings.TrimPrefix(l.glob("t/*/*.parquet")[0], "t/"))
	for part, line := range []string{`{"protocol": {"reader": 1}}`, l.metadata(func(map[string]any) {}), add} {
		l.holds("1,2026-01-01,a") // until it is whole
		actions := make([]oldAction, 1)
		var data bytes.Buffer
		harness.OK(t, errors.Join(json.Unmarshal([]byte(line), &actions[0]), parquet.Write(&data, actions)))
		l.Put(fmt.Sprintf("t/_delta_log/%020d.checkpoint.%010d.%010d.parquet", 0, part+1, 3), data.String())
		l.Source = file.New(l.Config.Root)
	}
	l.holds("1,2026-05-05,a")
}
