package object

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Connector is a source and a sink of the objects in one store. It is safe for concurrent use, and holds nothing open between uses.
type Connector struct {
	client *client
	tables *delta.Tables
}

// New returns a connector for all of a store. It does not call that yet.
func New(store Store) *Connector {
	c := &Connector{client: &client{store: store, running: make(chan struct{}, mostRequests)}}
	c.tables = delta.New(func(name string) (delta.Folder, error) { return tableFolder{client: c.client, name: name}, nil })
	return c
}

// pathOf returns what follows the connection's name in a URI.
func pathOf(uri string) string {
	_, rest, _ := strings.Cut(uri, "://")
	_, name, _ := strings.Cut(rest, "/")
	return cmp.Or(name, "./")
}

// Claims implements execute.Claimer: a dataset may have wide decimals, and a Delta table be written in every way.
func (*Connector) Claims(feature string) bool {
	return feature == logic.WideFeature || logic.Written(feature)
}

// source is all that the connector is as one, with paths for URIs.
type source interface {
	connect.Source
	connect.ReadChecker
	connect.Estimator
	connect.Versioner
	connect.Incrementer
}

// sourceOf returns the reader of a request's format, and the request as that takes it.
func (c *Connector) sourceOf(req connect.ReadRequest) (source, connect.ReadRequest) {
	req.URI = pathOf(req.URI)
	if delta.Chosen(req.Options) {
		return c.tables, req
	}
	return objects{c}, req
}

// CheckRead implements [connect.ReadChecker].
func (c *Connector) CheckRead(req connect.ReadRequest) error {
	s, req := c.sourceOf(req)
	return s.CheckRead(req)
}

// Open implements [connect.Source].
func (c *Connector) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	s, req := c.sourceOf(req)
	return s.Open(ctx, req)
}

// Statistics implements [connect.Estimator].
func (c *Connector) Statistics(ctx context.Context, req connect.ReadRequest) (rewrite.Statistics, error) {
	s, req := c.sourceOf(req)
	return s.Statistics(ctx, req)
}

// Version implements [connect.Versioner].
func (c *Connector) Version(ctx context.Context, req connect.ReadRequest) (string, error) {
	s, req := c.sourceOf(req)
	return s.Version(ctx, req)
}

// Since implements [connect.Incrementer].
func (c *Connector) Since(ctx context.Context, req connect.ReadRequest, cursor []byte) (connect.Increment, error) {
	s, req := c.sourceOf(req)
	inc, err := s.Since(ctx, req, cursor)
	if inc.Source != nil {
		inc.Source = byPath{inc.Source}
	}
	return inc, err
}

// byPath is the source of an increment, which takes paths for URIs.
type byPath struct{ source connect.Source }

func (s byPath) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	req.URI = pathOf(req.URI)
	return s.source.Open(ctx, req)
}

func (s byPath) Statistics(ctx context.Context, req connect.ReadRequest) (rewrite.Statistics, error) {
	return datafile.StatisticsOf(ctx, s, req)
}

// History implements [connect.Historian]. The URI may be any that an input can have, and the label covers all that it matches.
func (c *Connector) History(ctx context.Context, uri string) (h connect.History, found bool, err error) {
	name, err := dataset.Clean(pathOf(uri))
	if err != nil {
		return h, false, err
	}
	if !datafile.IsPattern(name) {
		isTable, err := c.client.has(ctx, path.Join(name, dataset.DeltaLog))
		if err != nil {
			return h, false, err
		} else if isTable {
			return c.tables.History(ctx, name)
		}
	}
	return objects{c}.history(ctx, pathOf(uri))
}

// CheckWrite implements [connect.WriteChecker].
func (c *Connector) CheckWrite(req connect.WriteRequest) error {
	req.URI = pathOf(req.URI)
	if delta.Chosen(req.Options) {
		return c.tables.CheckWrite(req)
	}
	_, _, err := checkWrite(req)
	return err
}

// Create implements [connect.Sink]. It takes no lock, so others may write the place meanwhile.
func (c *Connector) Create(ctx context.Context, req connect.WriteRequest) (connect.Output, error) {
	req.URI = pathOf(req.URI)
	if delta.Chosen(req.Options) {
		return c.tables.Create(ctx, req)
	}
	return newOutput(c.client, req)
}

// Commit implements [connect.Sink].
func (c *Connector) Commit(ctx context.Context, token connect.Token) error {
	if delta.IsToken(token) {
		return c.tables.Commit(ctx, token)
	}
	return c.client.publish(ctx, token)
}
