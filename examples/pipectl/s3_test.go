package main

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

func TestS3Flag(t *testing.T) {
	t.Chdir(t.TempDir())
	backend := s3mem.New()
	check(t, backend.CreateBucket("data"))
	server := httptest.NewServer(gofakes3.New(backend).Server())
	defer server.Close()
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	t.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
	write(t, "in.csv", "n\n1\n2\n")
	asTable := strings.NewReplacer(`"uri": "TABLE"`, `"uri": "s3://lake/t/", "options": {"format": "delta"}`)
	write(t, "there.json", asTable.Replace(copying("in.csv", "TABLE")))
	write(t, "back.json", asTable.Replace(copying("TABLE", "out.csv/")))
	pipectl(t, 0, "run there.json -s3 lake="+server.URL+"/data/team")
	pipectl(t, 0, "run back.json -s3 lake=s3://data/team/")
	equal(t, []string{"1", "2"}, published(t))
	_, err := backend.HeadObject("data", "team/t/_delta_log/00000000000000000000.json")
	check(t, err)

	pipectl(t, 2, "run back.json -s3 lake="+strings.Replace(server.URL, "//", "//key:secret@", 1)+"/data")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	pipectl(t, 2, "run back.json -s3 lake="+server.URL+"/data")
}
