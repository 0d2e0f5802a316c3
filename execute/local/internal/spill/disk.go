// Package spill keeps rows on disk for the operators of one job: in runs, which come back in their
// order, and in partitions by the hash of a key. Its files last no longer than the job, so their form is no stored format.
package spill

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// Scratch is a temporary file, of which nothing is left once it is closed.
type Scratch interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// Disk is where a job spills. It is safe for concurrent use.
type Disk struct {
	// Create returns an empty file.
	Create func() (Scratch, error)
	// Limit, unless zero, is the most that the open files may hold together.
	Limit   int64
	Profile string

	used, written atomic.Int64
	mu            sync.Mutex
	open          map[*File]bool
}

// Written returns the bytes that have been spilled in all.
func (d *Disk) Written() int64 { return d.written.Load() }

// Close closes the files that are still open. None is in use.
func (d *Disk) Close() error {
	var faults []error
	for f := range d.open {
		faults = append(faults, f.Close())
	}
	return errors.Join(faults...)
}

// File holds the blocks of some runs. One goroutine at a time writes to it, and after that any may read.
type File struct {
	disk    *Disk
	scratch Scratch // nil until the first block
	size    int64
	encoded []byte
}

// extent is where a block is.
type extent struct {
	at   int64
	size int
}

// NewFile returns one that takes no room, and no descriptor, until it is written to.
func (d *Disk) NewFile() *File { return &File{disk: d} }

// Close frees the file's space. Its runs can no longer be read.
func (f *File) Close() error {
	if f.scratch == nil {
		return nil
	}
	d, scratch := f.disk, f.scratch
	d.mu.Lock()
	delete(d.open, f)
	d.mu.Unlock()
	d.used.Add(-f.size)
	f.scratch, f.size, f.encoded = nil, 0, nil
	return scratch.Close()
}

func (f *File) create() error {
	d := f.disk
	scratch, err := d.Create()
	if err != nil {
		return err
	}
	f.scratch = scratch
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open == nil {
		d.open = map[*File]bool{}
	}
	d.open[f] = true
	return nil
}

func (f *File) write(block []byte) (extent, error) {
	if f.scratch == nil {
		if err := f.create(); err != nil {
			return extent{}, notWritten(err)
		}
	}
	d, where := f.disk, extent{at: f.size, size: len(block)}
	f.size += int64(len(block))
	if used := d.used.Add(int64(len(block))); d.Limit > 0 && used > d.Limit {
		return where, execute.Permanent(fmt.Errorf(
			"it spills more than the %s of disk of profile %q; give the job a profile with more disk or more memory, or filter first",
			phrase.Bytes(d.Limit), d.Profile))
	}
	if _, err := f.scratch.WriteAt(block, where.at); err != nil {
		return where, notWritten(err)
	}
	d.written.Add(int64(len(block)))
	return where, nil
}

func notWritten(err error) error {
	return fmt.Errorf("spilling to disk: %w; make room there, or give the job a profile with more memory", err)
}
