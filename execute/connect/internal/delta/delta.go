// Package delta reads and writes Delta Lake tables, in a folder or in an object store.
//
// A commit is one new file in the table's log, which only one writer can make. It holds the
// rows' files, the table's label and history, and a mark by which it is made only once.
//
// docs/delta.md is the manual, and PROTOCOL.md in the Delta Lake project specifies the log.
package delta

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/markings"
)

// Folder is where one table is kept. Names are slash paths inside it. It is safe for concurrent use.
type Folder interface {
	// List returns the files under a subfolder, at any depth, whose names in it are greater than after.
	List(ctx context.Context, sub, after string) ([]Entry, error)
	// ReadFile returns all of a file, or [fs.ErrNotExist].
	ReadFile(ctx context.Context, name string) ([]byte, error)
	// WriteFile makes a whole file appear at once. Unless told to replace, it fails with [fs.ErrExist] if there is one.
	WriteFile(ctx context.Context, name string, data []byte, replace bool) error

	// Open opens a data file, or fails with [dataset.ErrChanged] if it is not there.
	Open(ctx context.Context, name string) (Data, error)
	Create(ctx context.Context, name string) (datafile.Upload, error)
	// Remove does nothing if the file is not there.
	Remove(ctx context.Context, name string) error
	io.Closer
}

// Entry is a listed file.
type Entry struct {
	Name string
	// Version tells it from other files that have had its name.
	Version string
}

// Data is an open data file.
type Data struct {
	io.ReaderAt
	io.Closer
	Size int64
	// Label is what guards it apart from the table, as when it is also some other output.
	Label markings.Label
}

// Tables is a source and a sink of those under one root. Its URIs are paths. It is safe for concurrent use.
type Tables struct {
	folder func(name string) (Folder, error)

	mu     sync.Mutex
	recent []cached // the latest first
}

// cached spares the next reading of a table's log all but its new commits.
type cached struct {
	folder   string
	snapshot *snapshot
}

// New returns the tables in some folders, which need not exist.
func New(open func(folder string) (Folder, error)) *Tables { return &Tables{folder: open} }

// Chosen reports whether the options of an input or an output ask for a Delta table.
func Chosen(options map[string]string) bool { return strings.EqualFold(options["format"], "delta") }

// table is an open one.
type table struct {
	Folder
	name   string // of its folder
	tables *Tables
}

func (ts *Tables) table(uri string) (*table, error) {
	name, err := dataset.Clean(uri)
	if err != nil {
		return nil, err
	}
	folder, err := ts.folder(name)
	if err != nil {
		return nil, err
	}
	return &table{Folder: folder, name: name, tables: ts}, nil
}

// snapshot returns a table as it is now.
func (ts *Tables) snapshot(ctx context.Context, uri string) (*snapshot, error) {
	t, err := ts.table(uri)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	return t.latest(ctx)
}

func (ts *Tables) recall(folder string) *snapshot {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, c := range ts.recent {
		if c.folder == folder {
			return c.snapshot
		}
	}
	return nil
}

func (ts *Tables) remember(folder string, s *snapshot) {
	const most = 16
	ts.mu.Lock()
	defer ts.mu.Unlock()
	others := slices.DeleteFunc(ts.recent, func(c cached) bool { return c.folder == folder })
	ts.recent = append([]cached{{folder: folder, snapshot: s}}, others[:min(len(others), most-1)]...)
}

// blame names the table in an error, unless that is nil.
func (t *table) blame(err error) error { return blame(t.name, err) }

func blame(folder string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the Delta table %q: %w", folder+"/", err)
}

// refusal is an error that another attempt would meet again.
func refusal(format string, args ...any) error { return execute.Permanent(fmt.Errorf(format, args...)) }
