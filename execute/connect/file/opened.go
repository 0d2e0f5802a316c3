package file

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
)

// opened is a file that the job may read.
type opened struct {
	dataset.Labelled
	entry entry
	kind  kind
	data  format.File
}

// openFile checks a file's label and options, and that it is the one that was
// listed, if e has its info.
func (in *input) openFile(guard *dataset.Guard, e entry) (*opened, error) {
	k, err := kindOf(e.name, in.req.Options)
	if err != nil {
		return nil, err
	}
	if err := k.checkRead(in.req.Stored); err != nil {
		return nil, fmt.Errorf("%s: %w", e.name, err)
	}
	f, err := guard.Open(e.real)
	if err != nil {
		return nil, err
	}
	if err = dataset.Admit(e.name, f.Label, in.req.Label); err == nil && e.info != nil && !unchanged(e.info, f.Info) {
		err = dataset.Changed(e.name)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	if in.req.Witness != nil {
		place := e.name
		if _, isPart := f.Folder.Part(path.Base(e.real)); isPart {
			place = path.Dir(e.name) + "/"
		}
		in.req.Witness(place, f.History)
	}
	changed := errChanged
	if in.req.Stream { // A restart could tell only by the file's size and ends, and might go on in other rows.
		changed = execute.Permanent(fmt.Errorf("the file %w", errChangedInStream))
	}
	return &opened{Labelled: f, entry: e, kind: k, data: k.file(e.name, f, changed)}, nil
}

// isPart reports whether the file is one that a folder output wrote.
func (f *opened) isPart() bool {
	_, isPart := f.Folder.Part(path.Base(f.entry.real))
	return isPart
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// mark is a file's size and a checksum of its two ends. Unlike its times and
// identity, they are the same in a copy on another machine.
func (f *opened) mark() (string, error) {
	const end = 4096
	size, sum := f.Info.Size(), crc32.NewIEEE()
	for _, from := range []int64{0, max(0, size-end)} {
		if _, err := io.CopyBuffer(sum, io.NewSectionReader(f.data.Data, from, end), make([]byte, end)); err != nil {
			return "", fmt.Errorf("%s: %w", f.entry.name, err)
		}
	}
	return fmt.Sprintf("%d-%08x", size, sum.Sum32()), nil
}

var errChanged = fmt.Errorf("the file %w", dataset.ErrChanged)

var errChangedInStream = errors.New(`has changed since the stream read from it: ` +
	`give new rows a new file, written under a name that starts with "_" and then renamed; or replay the job`)

func changedInStream(name string) error { return fmt.Errorf("%q %w", name, errChangedInStream) }

// steady reads a file, and fails once it is not what it was when it was opened. It looks after
// each read, so no byte of a file that is cut or written over gets as far as a row.
type steady struct {
	file    dataset.Labelled
	changed error
}

func (s steady) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.file.ReadAt(p, offset)
	now, errStat := s.file.Stat()
	switch {
	case errStat != nil:
		return 0, errStat
	case !unchanged(s.file.Info, now):
		return 0, s.changed
	}
	return n, err
}
