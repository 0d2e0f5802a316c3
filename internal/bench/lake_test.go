package main

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/execute/spark"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/sparkconnect"
	"github.com/pipeplan/pipeplan/plan"
)

// lake is a root in which engines write partitioned folders, and read each other's.
type lake struct {
	*testing.T
	root string
	db   *sql.DB
}

func newLake(t *testing.T) lake {
	l := lake{T: t, root: t.TempDir()}
	var err error
	l.db, err = openDuckDB("")
	l.must(err)
	t.Cleanup(func() { l.db.Close() })
	l.exec(`CREATE TABLE awkward AS
		SELECT i AS id, CASE WHEN i % 2 = 0 THEN 'a "5\" nail", \ bent' ELSE 'c:\d' END AS note, s AS shop,
			CASE WHEN i % 5 > 0 THEN DATE '2026-01-01' + (i % 2)::INT END AS day, nullif(i % 3 - 1, 0) AS n, i % 2 = 0 AS paid,
			(i % 2 * 1.25)::DECIMAL(9,2) AS price, (TIMESTAMP '2026-01-01 10:30:00.5' + INTERVAL (i % 2) HOUR) AS seen
		FROM (SELECT row_number() OVER () AS i, s FROM unnest(
			['a', 'a b', 'a/b', 'a=b', '50%', '%41', 'a+b', 'x:y', '*?[#]', 'it''s "so"', '..', '007', NULL]) AS t(s))`)
	l.exec("COPY awkward TO " + quote(l.path("awkward.parquet")))
	return l
}

func (l lake) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l lake) exec(statement string) {
	l.Helper()
	_, err := l.db.ExecContext(l.Context(), statement)
	l.must(err)
}

func (l lake) path(name string) string { return filepath.Join(l.root, name) }

func lakeSchema() graph.Schema {
	return graph.Schema{
		{Name: "id", Type: graph.Int64()}, {Name: "note", Type: graph.String()},
		{Name: "shop", Type: graph.String()}, {Name: "day", Type: graph.Date()}, {Name: "n", Type: graph.Int64()},
		{Name: "paid", Type: graph.Bool()}, {Name: "price", Type: graph.Decimal(9, 2)}, {Name: "seen", Type: graph.Timestamp()},
	}
}

// lakeKeys are the columns that are folders.
func lakeKeys() []string { return lakeSchema()[2:].Names() }

// copy runs a pipeline of an input and an output.
func (l lake) copy(on execute.Executor, in graph.Input, out graph.Output) execute.JobReport {
	l.Helper()
	var b graph.Builder
	in.Schema = lakeSchema()
	b.AddNode(graph.Node{ID: "in", Op: in})
	b.AddNode(graph.Node{ID: "out", Op: out, From: []string{"in"}})
	g, err := b.Build()
	l.must(err)
	p, err := plan.Compile(plan.Spec{Graph: g})
	l.must(err)
	report, err := execute.Build(l.Context(), p, on, execute.Options{})
	l.must(err)
	return report.Jobs[0]
}

func (l lake) locally() execute.Executor { return local.New(local.Config{Root: l.root}) }

// same requires some relations to have the rows of the table awkward.
func (l lake) same(relations ...string) {
	l.Helper()
	const columns = "SELECT id, note, shop, day, n, paid, price::DECIMAL(9,2), epoch_us(seen) FROM "
	for _, relation := range relations {
		var differences sql.NullString
		query := `SELECT string_agg(t::VARCHAR, chr(10))
			FROM ((%[1]sawkward EXCEPT ALL %[1]s%[2]s) UNION ALL (%[1]s%[2]s EXCEPT ALL %[1]sawkward)) t`
		l.must(l.db.QueryRowContext(l.Context(), fmt.Sprintf(query, columns, relation)).Scan(&differences))
		if differences.Valid {
			l.Errorf("%s differs in:\n%s", relation, differences.String)
		}
	}
}

// byDuckDB returns its reading of a partitioned folder.
func (l lake) byDuckDB(folder, format string) string {
	const types = "{shop: VARCHAR, day: DATE, n: BIGINT, paid: BOOLEAN, price: 'DECIMAL(9,2)', seen: TIMESTAMP}"
	reader := strings.TrimSuffix(format, "l")
	return fmt.Sprintf("read_%s(%s, hive_partitioning = true, hive_types = %s)", reader, quote(l.path(folder+"/**/*."+format)), types)
}

func TestDuckDBsPartitionedFoldersAreRead(t *testing.T) {
	l := newLake(t)
	for _, format := range []string{"parquet", "csv", "json"} {
		l.exec(fmt.Sprintf("COPY awkward TO %s (FORMAT %s, PARTITION_BY (%s))", quote(l.path(format)), format,
			strings.Join(lakeKeys(), ", ")))
		l.copy(l.locally(), graph.Input{URI: format + "/"}, graph.Output{URI: "ours.parquet"})
		l.same(quote(l.path("ours.parquet")), l.byDuckDB(format, format))
	}
}

// bySpark has Spark copy a folder or a file of the table's columns to another folder.
func (l lake) bySpark(endpoint string, from sparkconnect.Read, to sparkconnect.Write) {
	l.Helper()
	from.View, to.Names = "t", lakeSchema().Names()
	for _, c := range lakeSchema() {
		from.Fields = append(from.Fields, sparkconnect.Field{Name: c.Name, Type: sparkType(c.Type), As: c.Name})
	}
	to.Query = "SELECT * FROM t"
	script := sparkconnect.Script{Settings: map[string]string{"spark.sql.session.timeZone": "UTC"},
		Commands: []sparkconnect.Command{from, to}}
	l.must(sparkconnect.Server{URL: strings.Replace(endpoint, "sc://", "http://", 1)}.Run(l.Context(), script))
}

func (l lake) onSpark(name string) []string { return []string{"file:" + l.path(name)} }

func sparkEndpoint(t *testing.T) string {
	endpoint := os.Getenv("PIPEPLAN_SPARK")
	if endpoint == "" {
		t.Skip("PIPEPLAN_SPARK is not set")
	}
	return endpoint
}

func TestPartitionedFoldersWrittenOnSparkAreRead(t *testing.T) {
	endpoint, l := sparkEndpoint(t), newLake(t)
	for format, options := range map[string]map[string]string{"parquet": nil, "json": nil, "csv": {"header": "false", "escape": `\`}} {
		l.bySpark(endpoint, sparkconnect.Read{Format: "parquet", Paths: l.onSpark("awkward.parquet")},
			sparkconnect.Write{Format: format, Folder: l.onSpark(format)[0], PartitionBy: lakeKeys()})
		l.bySpark(endpoint, sparkconnect.Read{Format: format, Paths: l.onSpark(format)},
			sparkconnect.Write{Format: "parquet", Folder: l.onSpark("back-" + format)[0]})
		l.copy(l.locally(), graph.Input{URI: format + "/", Options: options}, graph.Output{URI: "ours.parquet"})
		l.same(quote(l.path("ours.parquet")), quote(l.path("back-"+format+"/*.parquet")))
	}
	on := spark.New(spark.Config{Endpoint: endpoint, Root: l.root})
	report := l.copy(on, graph.Input{URI: "parquet/"}, graph.Output{URI: "direct.parquet/"})
	l.same(quote(l.path("direct.parquet/*.parquet")))
	if len(report.Notes) > 0 {
		t.Errorf("Spark did not read the files itself: %q", report.Notes)
	}
}

// partitioned has an executor write the table as a partitioned folder.
func (l lake) partitioned(on execute.Executor, format string) (folder string) {
	folder = "ours-" + format
	out := graph.Output{URI: folder + "/", Options: map[string]string{"format": format}, PartitionBy: lakeKeys()}
	l.copy(on, graph.Input{URI: "awkward.parquet"}, out)
	return folder
}

func TestDuckDBReadsOurPartitionedFolders(t *testing.T) {
	l := newLake(t)
	l.exec(`INSERT INTO awkward (id, shop) VALUES (100, ''), (101, 'NULL'), (102, 'é ☃')`)
	l.exec("COPY awkward TO " + quote(l.path("awkward.parquet")))
	for _, format := range []string{"parquet", "csv", "jsonl"} {
		l.same(l.byDuckDB(l.partitioned(l.locally(), format), format))
	}
}

func TestDuckDBReadsEachRowOfACompactedFolderOnce(t *testing.T) {
	l := newLake(t)
	l.exec(fmt.Sprintf("COPY (FROM awkward LIMIT 1) TO %s", quote(l.path("one.parquet"))))
	for range 5 {
		l.copy(l.locally(), graph.Input{URI: "one.parquet"}, graph.Output{URI: "log.parquet/", Write: graph.Append, PartitionBy: lakeKeys()})
	}
	done, err := file.New(l.root).Compact(l.Context(), "log.parquet/", file.CompactOptions{})
	l.must(err)
	var rows int
	l.must(l.db.QueryRowContext(l.Context(), "SELECT count(*) FROM "+l.byDuckDB("log.parquet", "parquet")).Scan(&rows))
	if rows != 5 || done.After >= done.Before {
		t.Errorf("got %d rows after %+v, want 5 in fewer parts", rows, done)
	}
}

func TestOurPartitionedFoldersAreReadOnSpark(t *testing.T) {
	endpoint, l := sparkEndpoint(t), newLake(t)
	for format, options := range map[string]map[string]string{"parquet": nil, "jsonl": nil, "csv": {"header": "true", "escape": `"`}} {
		folder := l.partitioned(l.locally(), format)
		from := sparkconnect.Read{Format: strings.TrimSuffix(format, "l"), Options: options, Paths: l.onSpark(folder)}
		l.bySpark(endpoint, from, sparkconnect.Write{Format: "parquet", Folder: l.onSpark("back-" + format)[0]})
		l.same(quote(l.path("back-" + format + "/*.parquet")))
	}
	on := spark.New(spark.Config{Endpoint: endpoint, Root: l.root})
	report := l.copy(on, graph.Input{URI: "ours-parquet/", Incremental: true}, graph.Output{URI: "again.parquet/", PartitionBy: lakeKeys()})
	l.same(l.byDuckDB("again.parquet", "parquet"))
	if notes := strings.Join(report.Notes, "\n"); !strings.Contains(notes, "was built in full") {
		t.Errorf("the notes do not say how it was built: %s", notes)
	}
}
