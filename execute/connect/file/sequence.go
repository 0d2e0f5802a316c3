package file

import (
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/pipeplan/pipeplan/execute/internal/dataset"
)

// sequence is the files of one partition.
type sequence interface {
	// open opens the file at a position, which it may move past files that were
	// never there to be read. It returns nil if that file has not come yet, and
	// io.EOF if it never will.
	open(at *position) (*opened, error)
	// check fails if a saved position is not one in these files.
	check(at position) error
}

// opened is a file that the job may read.
type opened struct {
	dataset.Labelled
	name string
	kind kind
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
	return &opened{f, e.name, k}, nil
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
		if _, err := io.CopyBuffer(sum, io.NewSectionReader(f, from, end), make([]byte, end)); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%d-%08x", size, sum.Sum32()), nil
}

func changedInStream(name string) error {
	return fmt.Errorf("%q has changed since the stream read from it: give new rows a new file, written as %q and then renamed; or replay the job",
		name, "_"+path.Base(name))
}

// listed is a sequence whose files are all known.
type listed struct {
	in    *input
	guard *dataset.Guard
	files []entry
}

func (l listed) open(at *position) (*opened, error) {
	if at.File >= len(l.files) {
		return nil, io.EOF
	}
	return l.in.openFile(l.guard, l.files[at.File])
}

func (l listed) check(at position) error {
	if at.Mark == "" {
		return nil
	}
	last := at.File
	if at.Within == nil {
		last--
	}
	if last < 0 || last >= len(l.files) {
		return changedInStream(l.in.req.URI)
	}
	f, err := l.in.openFile(l.guard, l.files[last])
	if err != nil {
		return err
	}
	defer f.Close()
	mark, err := f.mark()
	if err == nil && mark != at.Mark {
		return changedInStream(f.name)
	}
	return err
}
