package disk

import (
	"errors"
	"io"
	"os"
	"path"
	"runtime"
	"time"
)

// File is a file that is being written.
type File struct {
	dir  *Dir
	name string
	file *os.File
}

// Create starts a file, which must not exist.
func (d *Dir) Create(name string) (*File, error) {
	if err := d.allow("create", name); err != nil {
		return nil, err
	}
	f, err := d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &File{d, name, f}, nil
}

func (f *File) Write(p []byte) (int, error) {
	if err := f.dir.allow("write", f.name); err != nil {
		n, _ := f.file.Write(p[:len(p)/2]) // a real fault tears a write, too
		return n, err
	}
	return f.file.Write(p)
}

// SetTime gives the file, which is all written, a time of modification.
func (f *File) SetTime(modified time.Time) error {
	if err := f.dir.allow("touch", f.name); err != nil {
		return err
	}
	return f.dir.root.Chtimes(f.name, time.Time{}, modified)
}

// Finish makes the contents durable, and closes the file even if that fails.
func (f *File) Finish() error {
	err := f.dir.allow("sync", f.name)
	if err == nil {
		err = f.file.Sync()
	}
	return errors.Join(err, f.file.Close())
}

// Close closes the file without making it durable.
func (f *File) Close() error { return f.file.Close() }

// SyncFile makes durable the contents of a file that another process wrote.
func (d *Dir) SyncFile(name string) error {
	flag := os.O_RDONLY // The file may be another user's.
	if runtime.GOOS == "windows" {
		flag = os.O_WRONLY
	}
	f, err := d.root.OpenFile(name, flag, 0)
	if err != nil {
		return err
	}
	return (&File{dir: d, name: name, file: f}).Finish()
}

// Replace durably gives a file new contents, by way of the file temp, of which
// the caller has sole use. After an error or a crash, the file is old or new.
func (d *Dir) Replace(name, temp string, data []byte) error {
	return d.ReplaceWith(name, temp, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteNew durably makes a whole file appear at once, or fails with [fs.ErrExist]. It goes by way of the file temp, which must not exist.
func (d *Dir) WriteNew(name, temp string, data []byte) error {
	f, err := d.Create(temp)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Finish()); err == nil {
		err = d.allow("link", name)
	}
	if err == nil {
		err = d.root.Link(temp, name)
	}
	_ = d.Remove(temp) // It does no harm.
	return errors.Join(err, d.Sync(path.Dir(name)))
}

// ReplaceWith is [Dir.Replace] for contents that a function writes.
func (d *Dir) ReplaceWith(name, temp string, write func(io.Writer) error) error {
	if err := d.Remove(temp); err != nil {
		return err
	}
	f, err := d.Create(temp)
	if err != nil {
		return err
	}
	if err = errors.Join(write(f), f.Finish()); err == nil {
		err = d.Rename(temp, name)
	}
	if err != nil {
		_ = d.Remove(temp) // or else the next Replace does
		return err
	}
	return d.Sync(path.Dir(name))
}
