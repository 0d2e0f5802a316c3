package file

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/markings"
)

// tableFolder is the folder of a Delta table under the root. Its path has no link in it.
type tableFolder struct {
	dir      *disk.Dir
	name     string
	borrowed bool // dir is someone else's to close
	guard    atomic.Pointer[dataset.Guard]
}

// tables returns the Delta tables under the root.
func (c *Connector) tables() *delta.Tables {
	if c.cached != nil {
		return c.cached
	}
	return delta.New(func(folder string) (delta.Folder, error) {
		dir, err := c.open()
		if err != nil {
			return nil, err
		}
		f := &tableFolder{dir: dir}
		if f.name, _, err = dataset.Resolve(dir, ".", folder); err != nil {
			dir.Close()
			return nil, err
		}
		f.guard.Store(newGuard(dir, f.name))
		return f, nil
	})
}

// newGuard returns one that knows the labels of Delta tables too, but for that in the folder own.
func newGuard(dir *disk.Dir, own string) *dataset.Guard {
	tables := delta.New(func(folder string) (delta.Folder, error) {
		return &tableFolder{dir: dir, name: folder, borrowed: true}, nil
	})
	around := tables.Guard(func(_ context.Context, name string) (bool, error) { return has(dir, name) }, own)
	return dataset.NewGuard(dir, func(name string) (markings.Label, error) { return around.Label(context.Background(), name) })
}

func has(dir *disk.Dir, name string) (bool, error) {
	_, err := dir.Lstat(name)
	if disk.Missing(err) {
		return false, nil
	}
	return err == nil, err
}

// isTable reports whether a URI names the folder of a Delta table.
func isTable(dir *disk.Dir, uri string) bool {
	found, _ := has(dir, path.Join(uri, dataset.DeltaLog)) // If it cannot be seen, using the folder says why.
	return found
}

func (f *tableFolder) List(ctx context.Context, sub, after string) ([]delta.Entry, error) {
	folder := path.Join(f.name, sub)
	names, err := f.dir.List(folder)
	if disk.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var entries []delta.Entry
	for _, name := range names {
		if name <= after {
			continue
		}
		info, err := f.dir.Lstat(path.Join(folder, name))
		switch {
		case disk.Missing(err):
		case err != nil:
			return nil, err
		case !info.IsDir():
			entries = append(entries, delta.Entry{Name: name, Version: versionOf(info)})
		default:
			inside, err := f.List(ctx, path.Join(sub, name), "")
			if err != nil {
				return nil, err
			}
			for _, e := range inside {
				entries = append(entries, delta.Entry{Name: path.Join(name, e.Name), Version: e.Version})
			}
		}
	}
	return entries, context.Cause(ctx)
}

func (f *tableFolder) ReadFile(_ context.Context, name string) ([]byte, error) {
	data, err := f.dir.ReadFile(path.Join(f.name, name))
	if disk.Missing(err) {
		return nil, fs.ErrNotExist
	}
	if !f.borrowed { // The log may name files that have come since the guard was made.
		f.guard.Store(newGuard(f.dir, f.name))
	}
	return data, err
}

func (f *tableFolder) WriteFile(_ context.Context, name string, data []byte, replace bool) error {
	name = path.Join(f.name, name)
	temp := path.Join(path.Dir(name), dataset.SidePrefix+disk.NewID())
	if err := f.dir.MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	if replace {
		return f.dir.Replace(name, temp, data)
	}
	return f.dir.WriteNew(name, temp, data)
}

func (f *tableFolder) Open(_ context.Context, name string) (delta.Data, error) {
	real, _, err := dataset.Resolve(f.dir, f.name, name)
	if err != nil {
		return delta.Data{}, err
	}
	file, err := f.guard.Load().Open(real)
	if err != nil {
		return delta.Data{}, err
	}
	return delta.Data{ReaderAt: steady{file, dataset.Changed(real)}, Closer: file, Size: file.Info.Size(), Label: file.Label}, nil
}

func (f *tableFolder) Create(_ context.Context, name string) (datafile.Upload, error) {
	name = path.Join(f.name, name)
	if err := f.dir.MkdirAll(path.Dir(name)); err != nil {
		return nil, err
	}
	file, err := f.dir.Create(name)
	if err != nil {
		return nil, err
	}
	return tableUpload{File: file, dir: f.dir, folder: path.Dir(name)}, nil
}

// tableUpload is a file whose name must be durable too.
type tableUpload struct {
	*disk.File
	dir    *disk.Dir
	folder string
}

func (u tableUpload) Finish(context.Context) error {
	return errors.Join(u.File.Finish(), u.dir.Sync(u.folder))
}

func (f *tableFolder) Remove(_ context.Context, name string) error {
	return f.dir.Remove(path.Join(f.name, name))
}

func (f *tableFolder) Close() error {
	if f.borrowed {
		return nil
	}
	return f.dir.Close()
}
