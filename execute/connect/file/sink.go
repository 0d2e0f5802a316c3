package file

import (
	"context"
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// CheckWrite implements [connect.WriteChecker].
func (c *Connector) CheckWrite(req connect.WriteRequest) error {
	if delta.Chosen(req.Options) {
		return c.tables().CheckWrite(req)
	}
	_, err := checkWrite(req)
	return err
}

func checkWrite(req connect.WriteRequest) (k datafile.Kind, err error) {
	name, err := datafile.CheckWrite(req)
	folder := strings.HasSuffix(req.URI, "/")
	switch {
	case err != nil:
		return k, err
	case !folder && (req.Append || req.Stream):
		return k, fmt.Errorf("%q is one file, and appending needs a folder of parts: end the URI with /", req.URI)
	case !folder && (req.Partitioned && req.Writers > 1 || len(req.PartitionBy) > 0):
		return k, fmt.Errorf("%q is one file, and partitions need a folder of parts: end the URI with /", req.URI)
	}
	return datafile.KindToWrite(name, req)
}

// Create implements [connect.Sink].
func (c *Connector) Create(ctx context.Context, req connect.WriteRequest) (connect.Output, error) {
	if delta.Chosen(req.Options) {
		return c.tables().Create(ctx, req)
	}
	k, err := checkWrite(req)
	if err != nil {
		return nil, err
	}
	req.Writers = max(req.Writers, 1)
	o := &output{req: req, kind: k}
	o.commit = dataset.Commit{
		Clear: !req.Append && !req.ReplacePartitions, Writers: 1, Stream: req.Stream, Build: req.Build,
		Upsert: len(req.UpsertKey) > 0, PartitionBy: logic.Pick(req.Schema, req.PartitionBy), ReplacePartitions: req.ReplacePartitions,
	}
	o.commit.Expirable = o.commit.IsTree() && !o.commit.Clear
	if strings.HasSuffix(req.URI, "/") {
		o.commit.Extension, o.commit.Writers, o.commit.Partitioned = k.Extension, req.Writers, req.Partitioned
	}
	o.Writer = datafile.NewWriter(req, datafile.Staging{Kind: k, Create: o.create, Shared: !strings.HasSuffix(req.URI, "/")})
	if o.dir, err = c.open(); err != nil {
		return nil, err
	}
	if isTable(o.dir, req.URI) {
		o.dir.Close()
		return nil, fmt.Errorf(`%q is a Delta table: set the option format to "delta", or write elsewhere`, req.URI)
	}
	if o.claim, err = dataset.Take(o.dir, req.URI); err != nil {
		o.dir.Close()
		return nil, err
	}
	// Prepare checks too, but a long job should not learn it only then. A stream
	// may yet clear the place, and soon prepares.
	if !req.Stream {
		first := o.commit
		first.Clear = first.Clear || req.Replay
		if err := o.claim.Check(first); err != nil {
			o.Close()
			return nil, err
		}
	}
	return o, nil
}
