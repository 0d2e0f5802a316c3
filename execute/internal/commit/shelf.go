package commit

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// shelf keeps records by key. A key has one writer at a time.
type shelf interface {
	// list gives the keys that have a record, or the litter of one.
	list() ([]string, error)
	// hold takes a key. Unless it may wait, it can fail with disk.ErrHeld.
	hold(ctx context.Context, key string, wait bool) (release func(), err error)
	read(key string) ([]byte, error)
	// write and remove are atomic and durable.
	write(key string, record []byte) error
	remove(key string) error
	// sync makes durable whatever can be read.
	sync() error
	where(key string) string
}

// diskShelf keeps each record in a file of one folder.
type diskShelf struct {
	root   disk.Root
	folder string
}

func (s diskShelf) where(key string) string { return path.Join(s.folder, key) }

func (s diskShelf) with(use func(*disk.Dir) error) error {
	dir, err := s.root.Open()
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(dir)
}

func (s diskShelf) list() (keys []string, err error) {
	err = s.with(func(dir *disk.Dir) (err error) {
		keys, err = dir.List(s.folder)
		return err
	})
	if disk.Missing(err) {
		return nil, nil
	}
	for i, name := range keys {
		keys[i], _, _ = strings.Cut(name, ".")
	}
	slices.Sort(keys)
	return slices.Compact(keys), err
}

func (s diskShelf) hold(ctx context.Context, key string, wait bool) (func(), error) {
	if err := os.MkdirAll(s.root.Path, 0o777); err != nil {
		return nil, err
	}
	dir, err := s.root.Open()
	if err != nil {
		return nil, err
	}
	var lock *disk.Lock
	if err = dir.MkdirAll(s.folder); err == nil && wait {
		lock, err = dir.Lock(ctx, s.where(key)+".lock")
	} else if err == nil {
		lock, err = dir.TryLock(s.where(key) + ".lock")
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return func() {
		lock.Release()
		dir.Close()
	}, nil
}

func (s diskShelf) read(key string) (record []byte, err error) {
	err = s.with(func(dir *disk.Dir) (err error) {
		record, err = dir.ReadFile(s.where(key))
		return err
	})
	return record, err
}

func (s diskShelf) write(key string, record []byte) error {
	return s.with(func(dir *disk.Dir) error {
		if err := dir.MkdirAll(s.folder); err != nil {
			return err
		}
		return dir.Replace(s.where(key), s.where(key)+".new", record)
	})
}

func (s diskShelf) remove(key string) error {
	return s.with(func(dir *disk.Dir) error {
		for _, name := range []string{s.where(key) + ".new", s.where(key)} {
			if err := dir.Remove(name); err != nil {
				return err
			}
		}
		return dir.Sync(s.folder)
	})
}

func (s diskShelf) sync() error {
	return s.with(func(dir *disk.Dir) error { return dir.Sync(s.folder) })
}
