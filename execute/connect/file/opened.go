package file

import (
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// opened is a file that the job may read. It is its own [datafile.Origin].
type opened struct {
	*datafile.File
	stored dataset.Labelled
	entry  datafile.Entry
	in     *input
}

// openRows is openFile, for a reader of its rows.
func (in *input) openRows(guard *dataset.Guard, e datafile.Entry) (*datafile.File, error) {
	f, err := in.openFile(guard, e)
	if err != nil {
		return nil, err
	}
	return f.File, nil
}

// openFile checks a file's label and options, and that it is the one that was
// listed, if e has its info.
func (in *input) openFile(guard *dataset.Guard, e datafile.Entry) (*opened, error) {
	k, err := in.KindOf(e.Name)
	if err != nil {
		return nil, err
	}
	f, err := guard.Open(e.Real)
	if err != nil {
		return nil, err
	}
	if err = dataset.Admit(e.Name, f.Label, in.Req.Label); err == nil && e.Info != nil && !unchanged(e.Info, f.Info) {
		err = dataset.Changed(e.Name)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	_, isPart := f.Folder.Part(path.Base(e.Real))
	if in.Req.Witness != nil {
		place := e.Name
		if isPart {
			place = path.Dir(e.Name) + "/"
		}
		in.Req.Witness(place, f.History)
	}
	o := &opened{stored: f, entry: e, in: in}
	o.File = &datafile.File{
		Origin: o, Data: dataOf(e.Name, f, k, in.ErrChanged()), Kind: k, Version: versionOf(f.Info), Ours: isPart, Alone: e.Alone,
	}
	return o, nil
}

func (f *opened) Close() error { return f.stored.Close() }

// Value gives those of the columns by which an output is partitioned.
func (f *opened) Value(c graph.Column) (v value.Scalar, recorded bool, err error) {
	if f.stored.Folder.Last.PartitionBy.Index(c.Name) < 0 {
		return v, false, nil
	}
	v, err = datafile.LeafValue(f.entry, c)
	return v, true, err
}

func versionOf(info fs.FileInfo) string {
	return fmt.Sprint(disk.Identity(info), info.Size(), info.ModTime().UnixNano())
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// Mark is a file's size and a checksum of its two ends. Unlike its times and
// identity, they are the same in a copy on another machine.
func (f *opened) Mark() (string, error) {
	const end = 4096
	size, sum := f.Data.Size, crc32.NewIEEE()
	for _, from := range []int64{0, max(0, size-end)} {
		if _, err := io.CopyBuffer(sum, io.NewSectionReader(f.Data.Data, from, end), make([]byte, end)); err != nil {
			return "", fmt.Errorf("%s: %w", f.entry.Name, err)
		}
	}
	return fmt.Sprintf("%d-%08x", size, sum.Sum32()), nil
}

// dataOf returns an open file for its format to read. Reading fails with the given error if it changes.
func dataOf(name string, f dataset.Labelled, k datafile.Kind, changed error) format.File {
	return format.File{Name: name, Data: steady{f, changed}, Size: f.Info.Size(), Compression: k.Compression}
}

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
