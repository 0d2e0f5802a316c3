package s3_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/s3"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

func Example() {
	// A server in this process stands in for S3.
	backend := s3mem.New()
	server := httptest.NewServer(gofakes3.New(backend).Server())
	defer server.Close()
	dir, err := os.MkdirTemp("", "s3")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(backend.CreateBucket("data"), os.WriteFile(filepath.Join(dir, "in.csv"), []byte("n\n1\n2\n"), 0o666)); err != nil {
		log.Fatal(err)
	}
	client := awss3.New(awss3.Options{
		Region: "us-east-1", BaseEndpoint: &server.URL, UsePathStyle: true,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "key", SecretAccessKey: "secret"}, nil
		}),
	})

	lake, err := s3.New(client, s3.Config{Bucket: "data", Prefix: "teams/sales"})
	if err != nil {
		log.Fatal(err)
	}
	runner := local.New(local.Config{
		Root:    dir,
		Sources: map[string]connect.Source{"s3://lake": lake},
		Sinks:   map[string]connect.Sink{"s3://lake": lake},
	})

	spec, err := plan.ParseDocument([]byte(`{"version": 1, "nodes": [
		{"id": "in", "op": "input", "uri": "in.csv", "schema": [{"name": "n", "type": "int64"}]},
		{"id": "table", "op": "output", "from": ["in"], "uri": "s3://lake/numbers/", "options": {"format": "delta"}}]}`))
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(spec)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := execute.Build(context.Background(), p, runner, execute.Options{}); err != nil {
		log.Fatal(err)
	}
	h, _, err := lake.History(context.Background(), "s3://lake/numbers/")
	fmt.Println(h.Schema, err)
	// Output: n int64 <nil>
}
