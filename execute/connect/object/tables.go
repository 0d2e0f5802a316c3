package object

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
)

// tableFolder is the objects of a Delta table.
type tableFolder struct {
	client *client
	name   string
}

func (f tableFolder) List(ctx context.Context, sub, after string) (entries []delta.Entry, _ error) {
	q := Query{Prefix: within(path.Join(f.name, sub))}
	if after != "" {
		q.After = q.Prefix + after
	}
	for info, err := range f.client.list(ctx, q) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, delta.Entry{Name: strings.TrimPrefix(info.Name, q.Prefix), Version: info.Version})
	}
	return entries, nil
}

func (f tableFolder) ReadFile(ctx context.Context, name string) ([]byte, error) {
	return f.client.readAll(ctx, path.Join(f.name, name))
}

func (f tableFolder) WriteFile(ctx context.Context, name string, data []byte, replace bool) error {
	return f.client.putBytes(ctx, path.Join(f.name, name), data, PutOptions{IfAbsent: !replace})
}

func (f tableFolder) Open(ctx context.Context, name string) (delta.Data, error) {
	c, name := f.client, path.Join(f.name, name)
	info, err := c.stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return delta.Data{}, dataset.Changed(name)
	} else if err != nil {
		return delta.Data{}, err
	}
	h, err := headerOf(info)
	if err != nil {
		return delta.Data{}, err
	}
	r := c.open(ctx, info, dataset.Changed(name))
	return delta.Data{ReaderAt: r, Closer: r, Size: info.Size, Label: h.Label}, nil
}

func (f tableFolder) Create(_ context.Context, name string) (datafile.Upload, error) {
	return f.client.upload(path.Join(f.name, name), PutOptions{})
}

func (f tableFolder) Remove(ctx context.Context, name string) error {
	return f.client.remove(ctx, path.Join(f.name, name))
}

func (tableFolder) Close() error { return nil }
