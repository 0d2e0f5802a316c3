package spark_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/spark"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

func job() plan.Job {
	var b graph.Builder
	orders := b.Add("orders", graph.Input{URI: "orders.csv", Schema: graph.Schema{{Name: "amount", Type: graph.Int64()}}})
	b.Add("report", graph.Output{URI: "report.csv"}, b.Add("paid", graph.Filter{Where: "amount > 0"}, orders))
	g, _ := b.Build()
	p, _ := plan.Compile(plan.Spec{Graph: g})
	return p.Jobs[0]
}

func ExampleSQL() {
	statements, _ := spark.SQL(job())
	fmt.Println(strings.Join(statements, "\n"))
	// Output:
	// CREATE OR REPLACE TEMPORARY VIEW s0 (c0 BIGINT) USING parquet OPTIONS (path 'file:/job/in-0')
	// CREATE TEMPORARY VIEW s1 AS SELECT c0 AS c0 FROM (SELECT * FROM s0 WHERE (c0 > (0L)))
	// CREATE TEMPORARY VIEW s2 AS SELECT c0 AS c0 FROM s1
	// INSERT OVERWRITE DIRECTORY 'file:/job/out-2' USING parquet SELECT c0 AS c0 FROM s2
}

func TestEndpoints(t *testing.T) {
	for endpoint, ok := range map[string]bool{
		"https://spark.example": true, "sc://127.0.0.1": true,
		"sc://spark.example": false, "sc://127.0.0.1/;token=hunter2": false, "ftp://127.0.0.1": false, "": false,
	} {
		err := spark.New(spark.Config{Endpoint: endpoint, Token: "hunter2", Root: t.TempDir()}).Check(job())
		if (err == nil) != ok || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", endpoint, err)
		}
	}
}

// standIn starts a server in Spark's place. It fails each command with what fail returns, as Spark would, unless that is "".
func standIn(t *testing.T, fail func(r *http.Request, body string) string) (*httptest.Server, *tls.Config) {
	var mu sync.Mutex
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		message := fail(r, string(body))
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		if message != "" && strings.HasSuffix(r.URL.Path, "ExecutePlan") {
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "13")
			w.Header().Set(http.TrailerPrefix+"Grpc-Message", url.PathEscape(message))
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	return server, &tls.Config{RootCAs: trusted}
}

func TestFailureOverTLS(t *testing.T) {
	var calls []string
	var sent string
	server, trust := standIn(t, func(r *http.Request, body string) string {
		calls, sent = append(calls, path.Base(r.URL.Path)+" "+r.Header.Get("Authorization")), sent+body
		return "[ODD_VALUE] Swordfish is odd. SQLSTATE: 22000\n\tat org.apache.spark.Stack"
	})
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "orders.csv"), []byte("amount\n1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	executor := spark.New(spark.Config{
		Endpoint: "https://127.0.0.1:1", Endpoints: map[string]string{"small": server.URL}, TLS: trust, Token: "t", Root: root,
	})
	req := execute.Request{Job: job()}
	req.Job.Profile.Settings = map[string]string{"spark.sql.broadcastTimeout": "77s", "spark.sql.catalog.x": "their.Class"}
	if _, err := executor.Run(t.Context(), req); !execute.IsPermanent(err) || err.Error() != "Spark: ODD_VALUE: Swordfish is odd. SQLSTATE: 22000" {
		t.Errorf("got %v, want the cause alone, as permanent", err)
	}
	if diff := cmp.Diff([]string{"Config Bearer t", "ExecutePlan Bearer t", "Interrupt Bearer t", "ReleaseSession Bearer t"}, calls); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(sent, "77s") || strings.Contains(sent, "their.Class") {
		t.Errorf("the session got the wrong settings: %q", sent)
	}
	req.Job.Label = markings.Label{Markings: []string{"secret"}}
	if _, err := executor.Run(t.Context(), req); err == nil || strings.Contains(err.Error(), "Swordfish") || !strings.Contains(err.Error(), "ODD_VALUE") {
		t.Errorf("a marked job gave %v", err)
	}
	if left, _ := filepath.Glob(filepath.Join(root, ".pipeplan/engines/*/*")); len(left) > 0 {
		t.Errorf("copies of the rows are left: %q", left)
	}
}

// Spark opens a file by its name, long after the host has checked its label.
func TestAFileThatIsReplacedUnderSparkIsNeitherPublishedNorQuoted(t *testing.T) {
	for _, message := range []string{"", "[ODD_VALUE] Swordfish is odd. SQLSTATE: 22000"} {
		s := newSite(t)
		s.store("in.parquet", "s string", []string{`{"s": "public"}`})
		server, trust := standIn(t, func(*http.Request, string) string {
			s.store("in.parquet", "s string", []string{`{"s": "Swordfish"}`}, `"markings": {"labels": {"in": {"markings": ["secret"]}}}`)
			return message
		})
		p := s.compile(s.spec(nodes(input("in", "in.parquet", "s string"), output("out", "in", "out.parquet/", ""))))
		_, err := s.try(spark.New(spark.Config{Endpoint: server.URL, TLS: trust, Root: s.root}), p)
		if err == nil || !strings.Contains(err.Error(), "is stored with the label") || strings.Contains(err.Error(), "Swordfish") {
			t.Errorf("got %v", err)
		}
		if left, _ := os.ReadDir(s.path("out.parquet")); len(left) > 0 {
			t.Errorf("the output has %v", left)
		}
	}
}

// otherRoot is a host's connector that hands its work to ours.
type otherRoot struct{ files *file.Connector }

func (o otherRoot) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	req.URI = strings.TrimPrefix(req.URI, "other://")
	return o.files.Open(ctx, req)
}

func (o otherRoot) Create(ctx context.Context, req connect.WriteRequest) (connect.Output, error) {
	req.URI = strings.TrimPrefix(req.URI, "other://")
	return o.files.Create(ctx, req)
}

func (o otherRoot) Commit(ctx context.Context, token connect.Token) error {
	return o.files.Commit(ctx, token)
}

func TestTheReportSaysWhyRowsPassThroughTheHost(t *testing.T) {
	const columns = "s string; f float64"
	s := newSite(t)
	server, trust := standIn(t, func(*http.Request, string) string { return "[NO] no" })
	for _, name := range []string{"in.parquet", "_in.parquet", "é.parquet", "{in}.parquet", "in.csv", "twice/a.parquet"} {
		s.store(name, columns, []string{`{"s": "x"}`})
	}
	s.must(os.Symlink("a.parquet", s.path("twice/b.parquet")))
	in, out := input("in", "in.parquet", columns), output("out", "in", "out.parquet/", "")
	s.build(s.locally(), s.compile(s.spec(nodes(in, output("out", "in", "brotli.parquet", `"compression": "brotli"`)))))
	s.store("retyped.parquet/", "s int64; f float64", []string{`{"s": 1}`})
	s.build(s.locally(), s.compile(s.spec(nodes(in,
		`{"id": "out", "op": "output", "from": ["in"], "uri": "retyped.parquet/", "write": "append"}`))))
	s.store("texts.parquet", "a string; b string", []string{`{"a": "x"}`})
	onlyText, twoTexts := input("in", "in.parquet", "s string"), input("in", "texts.parquet", "a string; b string")
	other := newSite(t)
	other.store("in.parquet", columns, []string{`{"s": "y"}`})
	config := spark.Config{
		Endpoint: server.URL, TLS: trust, Root: s.root,
		Sources: map[string]connect.Source{"other": otherRoot{file.New(other.root)}},
		Sinks:   map[string]connect.Sink{"other": otherRoot{file.New(other.root)}},
	}
	floatKey := `"sources": {%q: {"partitions": 1, "key": ["f"], "partitioner": "crc32"}}`
	for _, c := range []struct {
		node, why string
		spec      plan.Spec
	}{
		{"in", `"in.csv" is text`, s.spec(nodes(input("in", "in.csv", columns), out))},
		{"in", "because of its name", s.spec(nodes(input("in", "_in.parquet", columns), out))},
		{"in", "more than ASCII", s.spec(nodes(input("in", "é.parquet", columns), out))},
		{"in", "may misread", s.spec(nodes(input("in", "{in}.parquet", columns), out))},
		{"in", "under two names", s.spec(nodes(input("in", "twice/", columns), out))},
		{"in", "compressed with BROTLI", s.spec(nodes(input("in", "brotli.parquet", columns), out))},
		{"in", `another type in "s"`, s.spec(nodes(input("in", "retyped.parquet/", columns), out))},
		{"in", "max_bad_rows", s.spec(nodes(strings.Replace(in, "{", `{"max_bad_rows": 1, `, 1), out))},
		{"in", "its key has a float64", s.spec(nodes(in, out), fmt.Sprintf(floatKey, "in"))},
		{"out", "its key has a float64", s.spec(nodes(in, out), fmt.Sprintf(floatKey, "out"))},
		{"out", "it is one file", s.spec(nodes(in, output("out", "in", "one.parquet", "")))},
		{"out", "CSV with one column", s.spec(nodes(onlyText, output("out", "in", "a.csv/", "")))},
		{"out", "one of the options", s.spec(nodes(in, output("out", "in", "a.csv/", `"bom": "true"`)))},
		{"out", "is a backslash", s.spec(nodes(twoTexts, output("out", "in", "a.csv/", `"separator": "\\"`)))},
		{"in", "not files under the root", s.spec(nodes(input("in", "other://in.parquet", columns), out))},
		{"out", "not files under the root", s.spec(nodes(in, output("out", "in", "other://out.parquet/", "")))},
		{"out", "its compression, zstd", s.spec(nodes(onlyText, output("out", "in", "a.jsonl.zst/", "")))},
	} {
		report, _ := s.try(spark.New(config), s.compile(c.spec))
		notes := throughHost(report)
		if len(notes) != 1 || !strings.HasPrefix(notes[0], fmt.Sprintf("the rows of %q", c.node)) || !strings.Contains(notes[0], c.why) {
			t.Errorf("got %q, want one note on %q that says %q", notes, c.node, c.why)
		}
	}
	config.ThroughHost = true
	report, _ := s.try(spark.New(config), s.compile(s.spec(nodes(in, out))))
	if notes := throughHost(report); len(notes) != 2 {
		t.Errorf("with ThroughHost, got %q", notes)
	}
}

func TestWhatMustTakeOnlyNewRowsIsRefused(t *testing.T) {
	for _, out := range []graph.Output{{Write: graph.Append}, {Write: graph.Upsert, Key: []string{"n"}}} {
		var b graph.Builder
		out.URI = "out.parquet/"
		b.Add("out", out, b.Add("in", graph.Input{URI: "in/", Schema: graph.Schema{{Name: "n", Type: graph.Int64()}}, Incremental: true}))
		g, _ := b.Build()
		p, err := plan.Compile(plan.Spec{Graph: g})
		if err == nil {
			_, err = execute.Build(t.Context(), p, spark.New(spark.Config{Endpoint: "sc://127.0.0.1", Root: t.TempDir()}), execute.Options{})
		}
		if err == nil || !strings.Contains(err.Error(), "run this job on the local runner") {
			t.Errorf("%s: got %v", out.Write, err)
		}
	}
}
