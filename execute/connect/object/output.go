package object

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/history"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/markings"
)

// keepSides is how long a side object that may be another writer's is left alone.
const keepSides = 7 * 24 * time.Hour

func checkWrite(req connect.WriteRequest) (name string, k datafile.Kind, err error) {
	const fix = `: make it a Delta table, with the option format "delta" and a URI that ends in /`
	name, err = datafile.CheckWrite(req)
	switch {
	case err != nil:
		return "", k, err
	case strings.HasSuffix(req.URI, "/"):
		return "", k, fmt.Errorf("%q is a folder, and an object store cannot publish several files at once: name one object, or make "+
			`it a Delta table, with the option format "delta"`, req.URI)
	case req.Append || req.Stream || len(req.UpsertKey) > 0:
		return "", k, fmt.Errorf("%q is one object, which can only be replaced"+fix, req.URI)
	case req.Partitioned && req.Writers > 1 || len(req.PartitionBy) > 0:
		return "", k, fmt.Errorf("%q is one object, which has no partitions"+fix, req.URI)
	}
	k, err = datafile.KindToWrite(name, req)
	return name, k, err
}

// output is one object that is being written. Its rows are staged in a side object, which its commit copies into place.
type output struct {
	*datafile.Writer
	client *client
	req    connect.WriteRequest
	name   string
	header header   // of the next commit
	staged []string // the IDs of those that it has prepared
}

// token is a prepared commit.
type token struct {
	Name    string          `json:"name"`
	ID      string          `json:"id"`
	History connect.History `json:"history"`
}

func tokenFormat() disk.Format { return disk.Format{Kind: "object", Version: 1} }

func newOutput(c *client, req connect.WriteRequest) (connect.Output, error) {
	name, k, err := checkWrite(req)
	if err != nil {
		return nil, err
	}
	o := &output{client: c, req: req, name: name, header: header{ID: disk.NewID(), Label: markings.Combine(req.Label)}}
	o.Writer = datafile.NewWriter(req, datafile.Staging{Kind: k, Create: o.create, Shared: true})
	return o, nil
}

func (o *output) create(context.Context, datafile.Part) (datafile.Upload, error) {
	metadata, err := o.header.encode()
	if err != nil {
		return nil, err
	}
	return o.client.upload(sideName(o.name, stagedSide, o.header.ID), PutOptions{Metadata: metadata})
}

func (o *output) Prepare(ctx context.Context, req connect.PrepareRequest) (connect.Token, error) {
	h := history.Of(o.req, req, true)
	if req.Keep || !o.header.Label.Covers(h.Label) {
		return nil, o.Fail(errors.New("it is one object, which cannot keep old rows"))
	}
	id := o.header.ID
	o.staged = append(o.staged, id)
	if _, err := o.Finish(ctx, true); err != nil {
		return nil, err
	}
	o.header.ID = disk.NewID()
	return tokenFormat().Encode(token{Name: o.name, ID: id, History: h})
}

// Abort removes the side objects of its own commits, and others' once they are old. It keeps the history of the object that is there.
func (o *output) Abort(ctx context.Context) error {
	o.Abandon()
	o.header.ID = disk.NewID()
	present, err := o.client.committed(ctx, o.name)
	if err != nil {
		return err
	}
	var names []string
	for info, err := range o.client.list(ctx, Query{Prefix: sidePrefix(o.name)}) {
		if err != nil {
			return err
		}
		kind, id, _ := strings.Cut(strings.TrimPrefix(info.Name, sidePrefix(o.name)), "-")
		switch {
		case !disk.IsID(id) || !slices.Contains(o.staged, id) && time.Since(info.Modified) < keepSides:
		case kind+"-" == stagedSide, kind+"-" == historySide && id != present:
			names = append(names, info.Name)
		}
	}
	return datafile.Each(ctx, names, o.client.remove)
}

func (o *output) Close() error {
	o.Abandon()
	_ = o.Fail(fs.ErrClosed) // for whatever is called next
	return nil
}
