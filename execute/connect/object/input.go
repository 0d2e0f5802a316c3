package object

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/rewrite"
)

// followPause is the least time between two listings of a followed input, which a cloud charges for.
const followPause = time.Second

// objects is the source of plain ones, whose URIs are paths.
type objects struct{ *Connector }

// listing is the objects of an input at one moment.
type listing struct {
	client *client
	files  []datafile.Entry
	guard  *delta.Guard
	known  sync.Map // by name: the header of each that has been looked at
}

func (o objects) list(ctx context.Context, uri string) (*listing, error) {
	t := newTree(ctx, o.client, uri)
	found, err := datafile.Expand(t, uri)
	if err == nil {
		err = found.Check(t, uri, func(string) bool { return false })
	}
	if err != nil {
		return nil, err
	}
	return &listing{client: o.client, files: found.Files, guard: o.tables.Guard(t.has, "")}, nil
}

func infoOf(e datafile.Entry) Info { return e.Info.(fileInfo).info }

// header returns that of a listed object, with the label of any table that it lies in. It fails if the object is now another.
func (l *listing) header(ctx context.Context, e datafile.Entry) (header, error) {
	if h, known := l.known.Load(e.Name); known {
		return h.(header), nil
	}
	info, err := l.client.stat(ctx, e.Name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Version != infoOf(e).Version {
		return header{}, dataset.Changed(e.Name)
	} else if err != nil {
		return header{}, err
	}
	h, err := headerOf(info)
	if err != nil {
		return header{}, err
	}
	around, err := l.guard.Label(ctx, e.Name)
	if err != nil {
		return header{}, err
	}
	h.Label = markings.Combine(h.Label, around)
	l.known.Store(e.Name, h)
	return h, nil
}

// admit fails unless an input may read an object, and returns its kind.
func (l *listing) admit(ctx context.Context, in *datafile.Input, e datafile.Entry) (datafile.Kind, error) {
	k, err := in.KindOf(e.Name)
	if err != nil {
		return k, err
	}
	h, err := l.header(ctx, e)
	if err != nil {
		return k, err
	}
	if err := dataset.Admit(e.Name, h.Label, in.Req.Label); err != nil || in.Req.Witness == nil {
		return k, err
	}
	recorded, err := l.client.history(ctx, e.Name, h)
	if err == nil {
		in.Req.Witness(e.Name, recorded)
	}
	return k, err
}

// partitions gives each object one. Those that are not given have no files, and count only if partitions are declared.
func (l *listing) partitions(in *datafile.Input, given func(name string) bool) ([]datafile.Partition, error) {
	var partitions []datafile.Partition
	for _, e := range l.files {
		p := datafile.Partition{Name: e.Name}
		if given(e.Name) {
			open := func(ctx context.Context) (*datafile.File, error) { return l.open(ctx, in, e) }
			p.Files = datafile.Items{{Name: e.Name, Size: e.Info.Size(), Version: infoOf(e).Version, Open: open}}
		}
		if p.Files != nil || in.Req.Partitions > 0 {
			partitions = append(partitions, p)
		}
	}
	return partitions, cmp.Or(in.CheckKinds(l.files), datafile.CheckCount(in.Req.URI, len(l.files), in.Req.Partitions))
}

func (l *listing) open(ctx context.Context, in *datafile.Input, e datafile.Entry) (*datafile.File, error) {
	k, err := l.admit(ctx, in, e)
	if err != nil {
		return nil, err
	}
	info := infoOf(e)
	r := l.client.open(ctx, info, in.ErrChanged())
	data := format.File{Name: e.Name, Data: r, Size: info.Size, Compression: k.Compression}
	return &datafile.File{Origin: plain{r}, Data: data, Kind: k, Version: info.Version, Alone: e.Alone}, nil
}

// plain is the [datafile.Origin] of an object, which has just what it shows.
type plain struct{ *remote }

func (plain) AsWritten(req connect.ReadRequest) (connect.ReadRequest, error) { return req, nil }
func (plain) Value(graph.Column) (v value.Scalar, recorded bool, err error)  { return v, false, nil }
func (p plain) Mark() (string, error)                                        { return p.info.Version, nil }

func newInput(req connect.ReadRequest) (*datafile.Input, error) {
	in, err := datafile.NewInput(req)
	if err == nil && in.Follow && req.Partitions > 0 {
		return nil, datafile.ErrFollowedPartitions(req.URI)
	}
	return in, err
}

func (objects) CheckRead(req connect.ReadRequest) error {
	_, err := newInput(req)
	return err
}

// Open checks all of the first listing before any row is read.
func (o objects) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	in, err := newInput(req)
	if err != nil {
		return nil, err
	}
	checked := false
	list := func(ctx context.Context) ([]datafile.Partition, error) {
		l, err := o.list(ctx, req.URI)
		switch {
		case err != nil:
			return nil, err
		case len(l.files) == 0 && !in.Follow:
			return nil, datafile.NoMatch(req.URI)
		}
		partitions, err := l.partitions(in, func(string) bool { return true })
		if err != nil || checked {
			return partitions, err
		}
		checked = true
		return partitions, datafile.Each(ctx, l.files, func(ctx context.Context, e datafile.Entry) error {
			_, err := l.admit(ctx, in, e)
			return err
		})
	}
	return in.Listed(ctx, datafile.Lister{List: list, Pause: followPause})
}

func (o objects) Statistics(ctx context.Context, req connect.ReadRequest) (rewrite.Statistics, error) {
	return datafile.StatisticsOf(ctx, o, req)
}
