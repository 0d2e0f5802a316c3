// Package disk is durable file operations confined to one folder: atomic writes,
// locks that die with their process, and checksummed records. Every operation
// passes a hook, so that a test can fail each in turn.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"
)

// Root names a folder, and holds nothing open.
type Root struct {
	Path string
	// Before, unless nil, is called before each operation, which fails with what it returns.
	Before func(op, name string) error
}

// Open opens the folder, which must exist.
func (r Root) Open() (*Dir, error) {
	root, err := os.OpenRoot(r.Path)
	if err != nil {
		return nil, err
	}
	d := &Dir{root: root, before: r.Before}
	for under, before := range intercepted.Range {
		if strings.HasPrefix(r.Path, under.(string)) {
			d.before = before.(func(op, name string) error)
		}
	}
	return d, nil
}

var intercepted sync.Map

// Intercept gives every root under a path a hook, until stop is called. It is for the tests of a whole executor, which makes its own roots.
func Intercept(under string, before func(op, name string) error) (stop func()) {
	intercepted.Store(under, before)
	return func() { intercepted.Delete(under) }
}

// Dir is an open [Root], safe for concurrent use. Names are slash paths inside
// it. Files and locks stay usable after it is closed, but a [Lock] then leaves
// its file behind.
type Dir struct {
	root   *os.Root
	before func(op, name string) error
}

// Close releases the folder.
func (d *Dir) Close() error { return d.root.Close() }

// Missing reports whether err says that there is nothing of some name.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (d *Dir) allow(op, name string) error {
	if d.before != nil {
		if err := d.before(op, name); err != nil {
			return &fs.PathError{Op: op, Path: name, Err: err}
		}
	}
	return nil
}

// Lstat describes a file without following a last link.
func (d *Dir) Lstat(name string) (fs.FileInfo, error) {
	if err := d.allow("stat", name); err != nil {
		return nil, err
	}
	return d.root.Lstat(name)
}

// Readlink returns a link's target.
func (d *Dir) Readlink(name string) (string, error) {
	if err := d.allow("readlink", name); err != nil {
		return "", err
	}
	return d.root.Readlink(name)
}

// Open opens a file for reading.
func (d *Dir) Open(name string) (*os.File, error) {
	if err := d.allow("open", name); err != nil {
		return nil, err
	}
	return d.root.Open(name)
}

// ReadFile returns all of a file.
func (d *Dir) ReadFile(name string) ([]byte, error) {
	if err := d.allow("read", name); err != nil {
		return nil, err
	}
	return d.root.ReadFile(name)
}

// List returns the names in a folder, in no order.
func (d *Dir) List(name string) ([]string, error) {
	if err := d.allow("list", name); err != nil {
		return nil, err
	}
	f, err := d.root.Open(name + "/.") // so that a pipe of that name is not opened
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(-1)
}

// MkdirAll durably makes a folder and its parents.
func (d *Dir) MkdirAll(name string) error {
	if info, err := d.Lstat(name); err == nil && info.IsDir() || name == "." {
		return nil
	}
	if err := d.MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	if err := d.allow("mkdir", name); err != nil {
		return err
	}
	if err := d.root.MkdirAll(name, 0o777); err != nil {
		return err
	}
	return d.Sync(path.Dir(name))
}

// Rename moves a file, over another if need be. It is durable after [Dir.Sync].
func (d *Dir) Rename(from, to string) error {
	if err := d.allow("rename", to); err != nil {
		return err
	}
	return d.root.Rename(from, to)
}

// Remove removes a file, if it is there. It is durable after [Dir.Sync].
func (d *Dir) Remove(name string) error {
	if err := d.allow("remove", name); err != nil {
		return err
	}
	if err := d.root.Remove(name); !Missing(err) {
		return err
	}
	return nil
}

// RemoveAll removes a folder and all in it, if it is there.
func (d *Dir) RemoveAll(name string) error {
	if err := d.allow("remove", name); err != nil {
		return err
	}
	return d.root.RemoveAll(name)
}

// Sync makes the names in a folder durable.
func (d *Dir) Sync(name string) error {
	if err := d.allow("sync", name); err != nil {
		return err
	}
	return syncFolder(d.root, name)
}
