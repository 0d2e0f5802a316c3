package s3_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/smithy-go"
	"golang.org/x/sync/errgroup"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/connecttest"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/internal/laketest"
	"github.com/pipeplan/pipeplan/execute/connect/object"
	"github.com/pipeplan/pipeplan/execute/connect/s3"
	"github.com/pipeplan/pipeplan/graph"
)

func TestCIHasARealServer(t *testing.T) { laketest.Needs(t, "PIPEPLAN_S3") }

func TestKit(t *testing.T) {
	for _, c := range []struct {
		uri, format string
		passes      int
	}{{"s3://lake/a b+c%41/é.x", "csv.gz", 22}, {"s3://lake/t.x", "parquet", 22}, {"s3://lake/a b/t/", "delta", 28}} {
		t.Run(c.format, func(t *testing.T) {
			t.Parallel()
			passed := connecttest.Kit{New: func(t *testing.T, _ graph.Schema) connecttest.Place {
				s := newServer(t)
				return connecttest.Place{URI: c.uri, Options: map[string]string{"format": c.format}, Connect: func() (connect.Source, connect.Sink) {
					lake := s.connector()
					return lake, lake
				}}
			}}.Test(t)
			harness.Equal(t, len(passed), c.passes)
		})
	}
}

func TestNothingLeadsOutOfThePrefix(t *testing.T) {
	s := newServer(t)
	s.prefix += "/team"
	harness.OK(t, errors.Join(s.put("own.csv", "n\n1\n"), s.put("../other.csv", "n\n2\n"), s.put("../team2/other.csv", "n\n3\n")))
	l := s.lake()
	l.Holds("s3://lake", "n int64", nil, "1")
	l.Holds("@/*", "n int64", nil, "1")
	for uri, says := range map[string]string{
		"@/../other.csv": "leads out", "@/x/../../other.csv": "leads out", "@//other.csv": "leads out", "@/%2E%2E/other.csv": "no file matches",
	} {
		_, err := l.Read(uri, "n int64", nil)
		harness.Refused(t, err, says)
	}
	for _, prefix := range []string{"/a", "a//b", "a/../b", ".."} {
		_, err := connectTo(s.endpoint, prefix)
		harness.Refused(t, err, "plain path")
	}
}

func TestAListingOfSeveralPages(t *testing.T) {
	s := newServer(t)
	const objects = 1100
	var puts errgroup.Group
	puts.SetLimit(8)
	for n := range objects {
		puts.Go(func() error { return s.put(fmt.Sprintf("in/k=%d/%d.csv", n%11, n), "") })
	}
	harness.OK(t, puts.Wait())
	in, err := harness.Open(s.connector(), connect.ReadRequest{URI: "s3://lake/in/"})
	harness.OK(t, err)
	list, err := in.Partitions(t.Context())
	harness.OK(t, errors.Join(err, in.Close()))
	harness.Equal(t, len(list.Names), objects)
}

func TestAnObjectThatIsReplacedUnderAReadFailsIt(t *testing.T) {
	for _, next := range []string{"n\n3\n4\n", ""} {
		s := newServer(t)
		harness.OK(t, s.put("in.csv", "n\n1\n2\n"))
		in, err := harness.Open(s.connector(), connect.ReadRequest{URI: "s3://lake/in.csv"})
		harness.OK(t, errors.Join(err, s.put("in.csv", next)))
		_, err = harness.Partitions(in)
		harness.Refused(t, errors.Join(err, in.Close()), "changed, replaced or removed")
	}
}

func TestLargeObjectsGoInParts(t *testing.T) {
	s := newServer(t)
	store := s3.InSmallParts(newClient(s.endpoint), s3.Config{Bucket: bucket, Prefix: s.prefix})
	data := make([]byte, 11<<20)
	for i := range data {
		data[i] = byte(i % 251)
	}
	name := "large"
	harness.OK(t, store.Put(t.Context(), name, io.NewSectionReader(bytes.NewReader(data), 0, 11<<20), object.PutOptions{Metadata: "m"}))
	if s.real { // gofakes3 cannot copy a part.
		name = "a+b c"
		harness.OK(t, store.Copy(t.Context(), "large", name))
	}
	info, err := store.Stat(t.Context(), name)
	harness.OK(t, err)
	body, version, err := store.Get(t.Context(), name, 0, -1)
	harness.OK(t, err)
	got, err := io.ReadAll(body)
	harness.OK(t, errors.Join(err, body.Close()))
	harness.Equal(t, []any{bytes.Equal(got, data), info.Metadata, info.Version}, []any{true, "m", version})
}

func TestWritersThatRaceForATableAllCommit(t *testing.T) {
	s := newServer(t)
	var writers errgroup.Group
	var want []string
	for n := range int64(6) {
		want = append(want, fmt.Sprint(n))
		lake := s.connector()
		writers.Go(func() error {
			return harness.Write(lake, connect.WriteRequest{URI: "s3://lake/t/", Options: laketest.Delta(), Append: true}, []int64{n})
		})
	}
	harness.OK(t, writers.Wait())
	s.lake().Holds("@/t/", "n int64", laketest.Delta(), want...)
}

func TestErrorsHoldNoAddressAndNoSecret(t *testing.T) {
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<Error><Code>AccessDenied</Code><Message>%s at %s</Message></Error>", secret, r.Host)
	}))
	t.Cleanup(refusing.Close)
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(silent.Close)
	for says, endpoint := range map[string]string{"403 (AccessDenied): have the host check its keys": refusing.URL, "was lost": silent.URL} {
		t.Run(says[:3], func(t *testing.T) {
			t.Parallel()
			lake, err := connectTo(endpoint, "hidden")
			harness.OK(t, err)
			_, err = laketest.InStore(t, lake).Read("@/in/", "n int64", nil)
			harness.Refused(t, err, "list in/", says)
			for _, hidden := range []string{"127.0.0.1", bucket, "hidden", secret} {
				harness.Equal(t, strings.Contains(err.Error(), hidden), false)
			}
			_, reached := errors.AsType[smithy.APIError](err)
			harness.Equal(t, reached, endpoint == refusing.URL)
		})
	}
}

func TestAMissingBucketIsNoEmptyFolder(t *testing.T) {
	s := newServer(t)
	lake, err := s3.New(newClient(s.endpoint), s3.Config{Bucket: "missing"})
	harness.OK(t, err)
	_, err = harness.Open(lake, connect.ReadRequest{URI: "s3://lake/in/", Stream: true, Options: map[string]string{"follow": "true"}})
	harness.Refused(t, err, "NoSuchBucket")
}
