package spark_test

import (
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

// The server is a stand-in, which fails each statement as Spark would.
func TestFailureOverTLS(t *testing.T) {
	var mu sync.Mutex
	var calls []string
	var sent string
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		calls, sent = append(calls, path.Base(r.URL.Path)+" "+r.Header.Get("Authorization")), sent+string(body)
		w.Header().Set("Content-Type", "application/grpc")
		if w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0"); strings.HasSuffix(r.URL.Path, "ExecutePlan") {
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "13")
			w.Header().Set(http.TrailerPrefix+"Grpc-Message", url.PathEscape("[ODD_VALUE] Swordfish is odd. SQLSTATE: 22000\n\tat org.apache.spark.Stack"))
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	root, trusted := t.TempDir(), x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	if err := os.WriteFile(filepath.Join(root, "orders.csv"), []byte("amount\n1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	executor := spark.New(spark.Config{
		Endpoint: "https://127.0.0.1:1", Endpoints: map[string]string{"small": server.URL}, TLS: &tls.Config{RootCAs: trusted}, Token: "t", Root: root,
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
