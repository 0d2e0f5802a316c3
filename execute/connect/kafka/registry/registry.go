// Package registry reads Kafka records that name their schemas in a Confluent schema registry: Avro, and JSON.
//
// Give a [Registry] to kafka.Config, and set an input's option format to "registry". Each declared column is found by its
// name in the schema that the record was written with. docs/kafka.md lists the types and what makes a row bad.
//
// It is a package of its own so that only the programs that use it link the Avro library and the registry's client.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/graph"
)

// Config says how to reach a registry.
type Config struct {
	// URLs are tried in order. There must be one. Each may hold a user and a password.
	URLs []string
	// Client holds further options: TLS, a token, a context of schemas.
	Client []sr.ClientOpt
	// Timeout bounds the fetching of a schema, with those that it refers to. Zero means 30 seconds.
	Timeout time.Duration
}

// Registry is a [kafka.Registry]. It is safe for concurrent use, and keeps each schema that it has fetched.
type Registry struct {
	client  *sr.Client
	timeout time.Duration

	mu      sync.Mutex
	schemas map[int]*avroSchema // nil for one of JSON
}

var _ kafka.Registry = (*Registry)(nil)

// New checks the configuration. It does not connect.
func New(config Config) (*Registry, error) {
	switch {
	case len(config.URLs) == 0 || slices.ContainsFunc(config.URLs, isNotHTTP):
		return nil, errors.New(`registry: give URLs that start with "http://" or "https://"`)
	case config.Timeout < 0:
		return nil, errors.New("registry: Timeout cannot be negative")
	}
	timeout := cmp.Or(config.Timeout, 30*time.Second)
	ours := []sr.ClientOpt{
		sr.URLs(slices.Clone(config.URLs)...),
		sr.HTTPClient(&http.Client{Timeout: timeout / time.Duration(len(config.URLs))}), // One that hangs leaves time for the next.
	}
	client, err := sr.NewClient(append(ours, config.Client...)...)
	if err != nil {
		return nil, fmt.Errorf("registry: %w", err)
	}
	return &Registry{client: client, timeout: timeout, schemas: map[int]*avroSchema{}}, nil
}

func isNotHTTP(address string) bool {
	u, err := url.Parse(address)
	return err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"
}

// Schema implements [kafka.Registry].
func (r *Registry) Schema(ctx context.Context, id int, columns graph.Schema) (kafka.WriterSchema, error) {
	schema, err := r.schema(ctx, id)
	if schema == nil {
		return kafka.WriterSchema{}, err
	}
	return schema.bind(columns)
}

func (r *Registry) schema(ctx context.Context, id int) (*avroSchema, error) {
	r.mu.Lock()
	schema, known := r.schemas[id]
	r.mu.Unlock()
	if known {
		return schema, nil
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	schema, err := r.fetch(ctx, id)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.schemas[id] = schema
	return schema, nil
}
