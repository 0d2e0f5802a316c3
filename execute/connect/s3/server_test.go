package s3_test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/internal/laketest"
	"github.com/pipeplan/pipeplan/execute/connect/object"
	"github.com/pipeplan/pipeplan/execute/connect/s3"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

const bucket, keyID, secret = "pipeplan", "test", "test-secret"

// server is a prefix of the test's own, on the server in PIPEPLAN_S3 if that is set, and otherwise on gofakes3.
type server struct {
	t        *testing.T
	endpoint string
	prefix   string
	real     bool
}

func newServer(t *testing.T) *server {
	s := &server{t: t, endpoint: os.Getenv("PIPEPLAN_S3"), prefix: "tests/" + disk.NewID()}
	s.real = s.endpoint != ""
	if !s.real {
		backend := s3mem.New()
		harness.OK(t, backend.CreateBucket(bucket))
		fake := httptest.NewServer(gofakes3.New(backend, gofakes3.WithLogger(gofakes3.DiscardLog())).Server())
		t.Cleanup(fake.Close)
		s.endpoint = fake.URL
	}
	return s
}

// newClient returns one that makes no retries of its own.
func newClient(endpoint string) *awss3.Client {
	keys := func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: keyID, SecretAccessKey: secret}, nil
	}
	return awss3.New(awss3.Options{
		Region: "us-east-1", BaseEndpoint: &endpoint, UsePathStyle: true, Credentials: aws.CredentialsProviderFunc(keys),
		Retryer: aws.NopRetryer{},
	})
}

func connectTo(endpoint, prefix string) (*object.Connector, error) {
	return s3.New(newClient(endpoint), s3.Config{Bucket: bucket, Prefix: prefix})
}

func (s *server) connector() *object.Connector {
	c, err := connectTo(s.endpoint, s.prefix)
	harness.OK(s.t, err)
	return c
}

func (s *server) lake() *laketest.Lake { return laketest.InStore(s.t, s.connector()) }

// put writes an object, whose name may lead out of the prefix.
func (s *server) put(name, text string) error {
	_, err := newClient(s.endpoint).PutObject(s.t.Context(), &awss3.PutObjectInput{
		Bucket: new(bucket), Key: new(path.Join(s.prefix, name)), Body: strings.NewReader(text),
	})
	return err
}

// flaky is a proxy that fails one request in twelve: before the server has it, after it has acted, or in the middle of its answer.
type flaky struct {
	*httptest.Server
	failures atomic.Int64

	mu     sync.Mutex
	random *rand.Rand
	// countdown is how many requests that write are passed on before onZero is called, while the last of them has no answer yet.
	countdown int
	onZero    func()
}

func (s *server) flaky() *flaky {
	f := &flaky{random: rand.New(rand.NewPCG(1, 2))}
	target, err := url.Parse(s.endpoint)
	harness.OK(s.t, err)
	transport := &http.Transport{DisableCompression: true}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		fault, then := f.draw(r)
		if fault == 0 || err != nil {
			then()
			http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
			return
		}
		passed := r.Clone(context.WithoutCancel(r.Context())) // Its Host stays, since that is signed.
		passed.RequestURI, passed.URL.Scheme, passed.URL.Host = "", target.Scheme, target.Host
		passed.Body = http.NoBody
		if len(body) > 0 {
			passed.Body = io.NopCloser(bytes.NewReader(body))
		}
		answer, err := transport.RoundTrip(passed)
		then()
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer answer.Body.Close()
		if fault == 1 {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), answer.Header)
		w.WriteHeader(answer.StatusCode)
		if fault == 2 {
			_, _ = io.CopyN(w, answer.Body, answer.ContentLength/2)
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
		_, _ = io.Copy(w, answer.Body)
	}))
	s.t.Cleanup(f.Close)
	s.t.Cleanup(transport.CloseIdleConnections)
	return f
}

// draw returns a request's kind of fault, if that is under three, and what to do once the server has answered it.
func (f *flaky) draw(r *http.Request) (fault int, then func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fault, then = f.random.IntN(36), func() {}
	if fault < 3 {
		f.failures.Add(1)
	}
	if r.Method == http.MethodPut || r.Method == http.MethodDelete {
		f.countdown--
		if f.countdown == 0 {
			then = f.onZero
		}
	}
	return fault, then
}

// after calls do at a random one of the next so many requests that write.
func (f *flaky) after(most int, do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.countdown, f.onZero = 1+f.random.IntN(most), do
}
