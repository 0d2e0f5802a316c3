package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/s3"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

var s3Scale = flag.Float64("s3.scale", 0.1, "the scale factor of the lineitem that is read from S3")

// counting is an HTTP client that adds up its requests, and the bytes of the answers that have some.
type counting struct{ requests, bytes atomic.Int64 }

func (c *counting) Do(r *http.Request) (*http.Response, error) {
	answer, err := http.DefaultClient.Do(r)
	c.requests.Add(1)
	if err == nil && r.Method == http.MethodGet {
		c.bytes.Add(max(answer.ContentLength, 0))
	}
	return answer, err
}

func TestQ06FetchesUnderAThirdOfLineitemFromS3(t *testing.T) {
	endpoint := os.Getenv("PIPEPLAN_S3")
	if endpoint == "" && os.Getenv("CI") == "true" {
		t.Fatal("PIPEPLAN_S3 is not set, as it must be in CI")
	} else if endpoint == "" {
		t.Skip("needs PIPEPLAN_S3: see .ci/lake")
	}
	l := newLake(t)
	l.exec(fmt.Sprintf("CALL dbgen(sf = %g); COPY lineitem TO %s", *s3Scale, quote(l.path("lineitem.parquet"))))
	lineitem, err := os.Open(l.path("lineitem.parquet"))
	l.must(err)
	defer lineitem.Close()
	info, err := lineitem.Stat()
	l.must(err)

	var counts counting
	keys := func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "test", SecretAccessKey: "test-secret"}, nil
	}
	client := awss3.New(awss3.Options{
		Region: "us-east-1", BaseEndpoint: &endpoint, UsePathStyle: true, Credentials: aws.CredentialsProviderFunc(keys), HTTPClient: &counts,
	})
	_, err = client.PutObject(t.Context(), &awss3.PutObjectInput{Bucket: new("pipeplan"), Key: new("tpch/lineitem.parquet"), Body: lineitem})
	l.must(err)
	store, err := s3.New(client, s3.Config{Bucket: "pipeplan", Prefix: "tpch"})
	l.must(err)

	text, err := tpchDocuments.ReadFile("tpch/q06.json")
	l.must(err)
	spec, err := plan.ParseDocument([]byte(strings.Replace(string(text), "lineitem.parquet", "s3://lake/lineitem.parquet", 1)))
	l.must(err)
	p, err := plan.Compile(spec)
	l.must(err)
	runner := local.New(local.Config{Root: l.root, Sources: map[string]connect.Source{"s3://lake": store}})
	_, err = execute.Build(t.Context(), p, runner, execute.Options{})
	l.must(err)

	query, err := tpchText(t.Context(), l.db, 6)
	l.must(err)
	var revenue string
	l.must(l.db.QueryRowContext(t.Context(), "SELECT revenue::VARCHAR FROM ("+strings.TrimRight(query, "; \n")+")").Scan(&revenue))
	got, err := os.ReadFile(l.path("out.csv"))
	l.must(err)
	if want := "revenue\n" + revenue + "\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
	t.Logf("%d of %d bytes, in %d requests", counts.bytes.Load(), info.Size(), counts.requests.Load()-1)
	if counts.bytes.Load() >= info.Size()/3 {
		t.Error("that is a third or more")
	}
}
