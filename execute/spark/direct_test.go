package spark_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/execute/spark"
	"github.com/pipeplan/pipeplan/internal/ground/sparkconnect"
	"github.com/pipeplan/pipeplan/plan"
)

// The names are those that SQL, CSV, JSON or Spark could take for something else.
const (
	exactColumns   = "s string; a`.\"b, c int64; S decimal(18,9); writer bool; _corrupt_record date; t timestamp"
	awkwardColumns = exactColumns + "; f float64"
)

// awkwardRows has values that a reader or a writer could lose.
func awkwardRows() (lines []string) {
	texts := []any{
		nil, "", " ", "plain", " padded ", `"`, `""`, `\`, `a\"b`, "a,b", "a;b", "\t", "\n", "\r", "a\r\nb", "a\n\nb\n", "#note", "\x00",
		"\ufeffmarked", "NULL", `\N`, "é😀\u2028", "\x1f\x7f\b", strings.Repeat("long ", 3000),
	}
	others := [][]any{
		{nil, 0, -1, math.MaxInt64, math.MinInt64},
		{nil, "0", "0.000000001", "-999999999.999999999", "12.5"},
		{nil, true, false},
		{nil, "0001-01-01", "1582-10-10", "9999-12-31", "2026-03-14"},
		{nil, "0001-01-01T00:00:00Z", "1582-10-10T01:02:03.000004Z", "9999-12-31T23:59:59.999999Z", "1969-12-31T23:59:59.5Z"},
		{nil, "NaN", "-0.0", "Infinity", "-Infinity", "5e-324", "1.7976931348623157e308", "0.1"},
	}
	for i, text := range texts {
		row := map[string]any{"s": text}
		for c, name := range []string{"a`.\"b, c", "S", "writer", "_corrupt_record", "t", "f"} {
			row[name] = others[c][i%len(others[c])]
		}
		line, _ := json.Marshal(row)
		lines = append(lines, string(line))
	}
	return lines
}

// sameAsLocal builds a plan locally and then on Spark, and returns Spark's report.
func (s site) sameAsLocal(p *plan.Plan) *execute.Report {
	s.Helper()
	s.build(s.locally(), p)
	want := s.outputs(p)
	report := s.build(s.onSpark(), p)
	if diff := cmp.Diff(want, s.outputs(p)); diff != "" {
		s.Errorf("the rows differ (-local +Spark):\n%s", diff)
	}
	return report
}

func (s site) wantDirect(report *execute.Report) {
	s.Helper()
	if notes := throughHost(report); notes != nil {
		s.Errorf("Spark should have read and written all itself: %q", notes)
	}
}

// Each format is written by Spark, and read by it in a later job. Text with floats is written by the host.
func TestEachFormatComesBackExactly(t *testing.T) {
	s, rows := newSite(t), awkwardRows()
	endpoint(t)
	s.store("in.parquet", awkwardColumns, rows)
	all := []string{input("all", "in.parquet", awkwardColumns), input("exact", "in.parquet", exactColumns)}
	var written, copies, floats []string
	for i, options := range []string{
		`"format": "parquet"`, `"format": "parquet", "compression": "lz4"`, `"format": "parquet", "compression": "none"`,
		`"format": "csv"`, `"format": "tsv.gz"`, `"format": "jsonl"`, `"format": "csv", "separator": ";"`, `"format": "jsonl.gz"`,
	} {
		id, from := fmt.Sprint("out", i), "exact"
		if i < 3 || i > 5 {
			from = "all"
		}
		if i > 5 {
			floats = append(floats, fmt.Sprintf(`the rows of %q passed through the host, since it is text with a float64`, id))
		}
		all = append(all, output(id, from, id+"/", options), output("copy-"+id, id, "copy-"+id+".parquet/", ""))
		written, copies = append(written, id), append(copies, "copy-"+id)
	}
	groups := fmt.Sprintf(`"groups": {"write": ["%s"], "read": ["%s"]}`, strings.Join(written, `", "`), strings.Join(copies, `", "`))
	report := s.sameAsLocal(s.compile(s.spec(nodes(all...), groups)))
	if notes := throughHost(report); !slices.EqualFunc(notes, floats, strings.HasPrefix) {
		t.Errorf("got the notes %q", notes)
	}
	for _, job := range report.Jobs {
		for _, id := range append(job.Outputs, written...) {
			if job.Rows[id] != int64(len(rows)) {
				t.Errorf("job %q counts %d rows in %q, want %d", job.Name, job.Rows[id], id, len(rows))
			}
		}
	}
}

func TestSparkWritesOurVeryCSV(t *testing.T) {
	s := newSite(t)
	on := s.onSpark()
	s.store("in.parquet", exactColumns, awkwardRows())
	sorted := `{"id": "sorted", "op": "sort", "from": ["in"], "order": ["s"]}`
	p := s.compile(s.spec(nodes(input("in", "in.parquet", exactColumns), sorted, output("out", "sorted", "out.csv/", ""))))
	var texts []string
	for _, on := range []execute.Executor{s.locally(), on} {
		s.wantDirect(s.build(on, p))
		parts, _ := filepath.Glob(s.path("out.csv/part-*"))
		text, err := os.ReadFile(parts[0])
		s.must(err)
		texts = append(texts, string(text))
	}
	if diff := cmp.Diff(texts[0], texts[1]); diff != "" {
		t.Error(diff)
	}
}

// Spark's partitions must be the local runner's, and it must hold an input to them.
func TestDeclaredKeys(t *testing.T) {
	s := newSite(t)
	on := s.onSpark()
	s.store("in.parquet", exactColumns, awkwardRows())
	all := []string{input("in", "in.parquet", exactColumns), `{"id": "sorted", "op": "sort", "from": ["in"], "order": ["t DESC"]}`}
	keys := map[string]string{"murmur2": `["s"]`, "fnv1a": `["s", "S", "writer"]`, "crc32": `["t", "_corrupt_record"]`}
	var sources, readers, again []string
	for name, key := range keys {
		uri := name + map[bool]string{true: ".csv/", false: ".parquet/"}[name == "fnv1a"]
		all = append(all, output(name, "sorted", uri, ""))
		sources = append(sources, fmt.Sprintf(`%q: {"partitions": 3, "key": %s, "partitioner": %[1]q}`, name, key))
		readers, again = append(readers, "from-"+name), append(again, output("from-"+name, name, "from-"+name+".parquet/", ""))
	}
	groups := fmt.Sprintf(`"groups": {"write": ["murmur2", "fnv1a", "crc32"], "read": ["%s"]}`, strings.Join(readers, `", "`))
	p := s.compile(s.spec(nodes(append(all, again...)...), groups, `"sources": {`+nodes(sources...)+`}`))
	placed := func(on execute.Executor) map[string][][]string {
		s.wantDirect(s.build(on, p))
		rows := map[string][][]string{}
		for name := range keys {
			rows[name] = s.partitions(p.Outputs[name], nil, 3)
		}
		return rows
	}
	if diff := cmp.Diff(placed(s.locally()), placed(on)); diff != "" {
		t.Errorf("the partitions differ (-local +Spark):\n%s", diff)
	}

	lie := s.compile(s.spec(nodes(input("in", "murmur2.parquet/", "s string"), output("out", "in", "lie.parquet/", "")),
		`"sources": {"in": {"partitions": 3, "key": ["s"], "partitioner": "crc32"}}`))
	if _, err := s.try(on, lie); !execute.IsPermanent(err) || !strings.Contains(err.Error(), `the declared key of "in" is false`) {
		t.Errorf("a false key gave %v", err)
	}
	if parts, _ := filepath.Glob(s.path("lie.parquet/part-*")); parts != nil {
		t.Errorf("a false key published %q", parts)
	}
}

// foreign has the types of other writers.
type foreign struct {
	Small    int32            `parquet:"Small"`
	Unsigned uint32           `parquet:"unsigned"`
	Byte     uint8            `parquet:"byte"`
	Single   float32          `parquet:"single"`
	Double   float64          `parquet:"double"`
	Bytes    []byte           `parquet:"bytes"`
	Cents    int64            `parquet:"cents,decimal(3:15)"`
	Day      int32            `parquet:"day,date"`
	Millis   int64            `parquet:"millis,timestamp(millisecond)"`
	Local    int64            `parquet:"local,timestamp(microsecond:local)"`
	Nanos    int64            `parquet:"nanos,timestamp(nanosecond)"`
	Old      deprecated.Int96 `parquet:"old"`
	Ignored  []int64          `parquet:"ignored,list"`
}

const foreignColumns = "small decimal(4,1); unsigned int64; byte float64; single float64; double float64; bytes string; " +
	"cents decimal(9,2); day timestamp; millis timestamp; local timestamp; nanos timestamp; old timestamp"

func foreignRow(change func(*foreign)) foreign {
	const julian1970 = 2_440_588
	row := foreign{
		Small: -7, Unsigned: math.MaxUint32, Byte: 200, Single: 0.1, Double: 1, Bytes: []byte("é"), Cents: 1250, Day: -200_000,
		Millis: 10_000, Local: -1, Nanos: -1500, Old: deprecated.Int96{1999, 0, julian1970 - 200_000},
	}
	change(&row)
	return row
}

func TestParquetOfOtherWriters(t *testing.T) {
	s := newSite(t)
	endpoint(t)
	s.write("in/day=1/.keep", "")
	plain, nan := foreignRow(func(*foreign) {}), foreignRow(func(r *foreign) { r.Double = math.NaN() })
	s.must(parquet.WriteFile(s.path("in/day=1/a b,c%20#+.parquet"), []foreign{plain, nan}))
	s.must(parquet.WriteFile(s.path("in/day=1/zero.parquet"), []foreign{foreignRow(func(r *foreign) { r.Double = math.Copysign(0, -1) })}))
	s.store("in/day=1/ours.parquet", foreignColumns, []string{`{"small": 1.5, "bytes": "x"}`})
	all := []string{input("in", "in/day=1/", foreignColumns), output("all", "in", "all.parquet/", "")}
	outputs := []string{"all"}
	// Spark would skip wrongly by the bounds of floats, and of milliseconds.
	for i, where := range []string{"double > 5", "double = 0", "millis < TIMESTAMP '1970-01-01T00:00:10.0005Z'"} {
		id := fmt.Sprint("kept", i)
		all = append(all, fmt.Sprintf(`{"id": "if-%s", "op": "filter", "from": ["in"], "where": %q}`, id, where))
		all, outputs = append(all, output(id, "if-"+id, id+".parquet/", "")), append(outputs, id)
	}
	p := s.compile(s.spec(nodes(all...), oneJob("job", outputs...), `"rewrite": false`))
	s.wantDirect(s.sameAsLocal(p))
	for id, rows := range s.outputs(p) {
		if len(rows) == 0 {
			t.Errorf("%q has no rows, so comparing it shows nothing", id)
		}
	}
}

func TestAValueThatDoesNotFitFailsTheJob(t *testing.T) {
	s := newSite(t)
	on := s.onSpark()
	p := s.compile(s.spec(nodes(input("in", "in.parquet", foreignColumns), output("out", "in", "out.parquet/", ""))))
	for name, spoil := range map[string]func(*foreign){
		"small":  func(r *foreign) { r.Small = 1000 },
		"bytes":  func(r *foreign) { r.Bytes = []byte{0xff} },
		"cents":  func(r *foreign) { r.Cents = 1251 },
		"day":    func(r *foreign) { r.Day = 3_000_000 },
		"millis": func(r *foreign) { r.Millis = math.MaxInt64 },
		"old":    func(r *foreign) { r.Old[2] = 1 },
	} {
		s.must(parquet.WriteFile(s.path("in.parquet"), []foreign{foreignRow(func(*foreign) {}), foreignRow(spoil)}))
		report, err := s.try(on, p)
		s.wantDirect(report)
		if !execute.IsPermanent(err) || !strings.Contains(err.Error(), fmt.Sprintf(`input "in": Spark: column %q holds`, name)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Spark sees the root through a link, and each part of an appended folder has other columns.
func TestClusterRootAndColumnsThatComeAndGo(t *testing.T) {
	s := newSite(t)
	mount := filepath.Join(t.TempDir(), "mount point")
	on := spark.New(spark.Config{Endpoint: endpoint(t), Root: s.root, ClusterRoot: mount})
	s.store("in.parquet", "a int64; b string", []string{`{"a": 1, "b": "x"}`})
	appending := func(columns string) *plan.Plan {
		log := `{"id": "log", "op": "output", "from": ["in"], "uri": "log.jsonl/", "write": "append"}`
		return s.compile(s.spec(nodes(input("in", "in.parquet", columns), log, output("copy", "log", "copy.parquet/", ""))))
	}
	if _, err := s.try(on, appending("a int64")); err == nil || !strings.Contains(err.Error(), "mount point") {
		t.Errorf("with nothing at that path, got %v", err)
	}
	s.must(os.Symlink(s.root, mount))
	s.wantDirect(s.build(on, appending("a int64")))
	p := appending("b string; a int64")
	s.wantDirect(s.build(on, p))
	if diff := cmp.Diff([]string{`"x" "1"`, `NULL "1"`}, s.outputs(p)["copy"]); diff != "" {
		t.Error(diff)
	}
	s.write("log.jsonl/by-hand.jsonl", `{"a": 2, "b": "y"}`)
	if notes := throughHost(s.build(on, p)); len(notes) != 1 || !strings.Contains(notes[0], "has no record") {
		t.Errorf("with a file among the parts, got %q", notes)
	}
}

func TestSparkWritesNoRowThatWeCouldNotRead(t *testing.T) {
	s := newSite(t)
	on := s.onSpark()
	s.store("in.parquet", "s string", []string{`{"s": "` + strings.Repeat("x", 11<<20) + `"}`})
	thrice := `{"id": "thrice", "op": "select", "from": ["in"], "columns": ["s", "s AS b", "s AS c"]}`
	_, err := s.try(on, s.compile(s.spec(nodes(input("in", "in.parquet", "s string"), thrice, output("out", "thrice", "out.jsonl/", "")))))
	if !execute.IsPermanent(err) || !strings.Contains(err.Error(), "a row is over 32 MiB") {
		t.Errorf("got %.200v", err)
	}
}

func TestASortKeepsItsOrderAcrossParts(t *testing.T) {
	s := newSite(t)
	on := s.onSpark()
	var lines []string
	for i := range 5000 {
		lines = append(lines, fmt.Sprintf(`{"n": %d, "s": "x"}`, i*7919%5000))
	}
	s.store("in.parquet", "n int64; s string", lines)
	spec := s.spec(nodes(input("in", "in.parquet", "n int64; s string"), `{"id": "sorted", "op": "sort", "from": ["in"], "order": ["n"]}`,
		output("a", "sorted", "a.csv/", ""), output("b", "sorted", "b.parquet/", "")), oneJob("job", "a", "b"),
		`"profiles": {"default": "wide", "define": {"wide": {"parallelism": 12, "settings": {"spark.sql.adaptive.enabled": "false"}}}}`)
	p := s.compile(spec)
	s.wantDirect(s.build(on, p))
	for id, o := range p.Outputs {
		parts := s.partitions(o, nil, 0)
		rows := slices.Concat(parts...)
		if len(parts) < 11 || len(rows) != len(lines) {
			t.Fatalf("%q has %d rows in %d parts", id, len(rows), len(parts))
		}
		for i, row := range rows {
			if row != fmt.Sprintf(`"%d" "x"`, i) {
				t.Fatalf("row %d of %q is %s", i, id, row)
			}
		}
	}
}

// A host that is killed leaves its checkpoints in Spark's cache, which all sessions share.
func TestAnEarlierSessionsCacheIsNotRead(t *testing.T) {
	s := newSite(t)
	server := sparkconnect.Server{URL: plainURL(t)}
	job := s.compile(s.spec(nodes(input("in", "in.parquet", "n int64"), `{"id": "kept", "op": "filter", "from": ["in"], "where": "n > 0"}`,
		output("a", "kept", "a.parquet", ""), output("b", "kept", "b.parquet", "")), oneJob("job", "a", "b"))).Jobs[0]
	fields := []direct.Field{{Name: "n", Column: "n", Kind: direct.Int64}}
	files := []direct.File{{Path: "in.parquet", Encoding: direct.Encoding{Format: direct.Parquet}, Fields: fields}}
	for _, n := range []string{"1", "2"} {
		s.store("in.parquet", "n int64", []string{`{"n": ` + n + `}`})
		script, err := sqlgen.Spark(job, sqlgen.SparkFiles{
			Root: s.root, Work: "work" + n, Inputs: map[int]sqlgen.SparkInput{0: {Files: files, Columns: job.Steps[0].Schema}},
		})
		s.must(err)
		if len(script.Release) == 0 {
			t.Fatal("nothing is cached")
		}
		script.Release = nil
		s.must(server.Run(t.Context(), script.Script))
		written := plan.Output{URI: "work" + n + "/" + sqlgen.Out(2) + "/*.parquet", Schema: sqlgen.Columns(job.Steps[0].Schema)}
		if got := slices.Concat(s.partitions(written, nil, 0)...); !slices.Equal(got, []string{`"` + n + `"`}) {
			t.Errorf("the file holds %s, and Spark gave %q", n, got)
		}
	}
}
