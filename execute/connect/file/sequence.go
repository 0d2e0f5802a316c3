package file

import (
	"io"

	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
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
		return changedInStream(f.entry.name)
	}
	return err
}
