// Package datafile reads and writes files of rows in any of the formats, wherever they are kept: in a
// folder, in an object store, or in a Delta table on either. It has the rules of globs, of columns from
// paths and of partitioned folders. Finding, guarding and publishing the files is left to its callers.
package datafile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Input decodes the files of one input.
type Input struct {
	// Req has only the options of the files' formats.
	Req    connect.ReadRequest
	Follow bool // more files may come
	Paths  PathRules

	open openFiles
}

// NewInput takes the options that all formats share, and checks the others and the URI, which is a path.
func NewInput(req connect.ReadRequest) (*Input, error) {
	if _, err := segmentsOf(req.URI); err != nil {
		return nil, err
	}
	options := option.NewParser(req.Options)
	follow := options.Bool("follow", false)
	awaited := req.Stored && strings.HasSuffix(req.URI, "/")
	in := &Input{Req: req, Follow: req.Stream && (follow || awaited), Paths: takePathRules(options, req)}
	var err error
	if in.Req.Options, err = options.Rest(); err != nil {
		return nil, err
	}
	return in, in.checkOptions()
}

func (in *Input) checkOptions() error {
	k, err := KindOf(path.Base(in.Req.URI), in.Req.Options)
	if err == nil {
		return k.CheckRead(in.Req.Stored)
	} else if !errors.Is(err, errNoFormat) {
		return err
	}
	// The files' own names will tell, so the options need only suit some format.
	for _, name := range []string{".parquet", ".jsonl", ".csv"} {
		k, _ = KindOf(name, in.Req.Options)
		if err = k.CheckRead(in.Req.Stored); err == nil {
			break
		}
	}
	return err
}

// KindOf returns that of one of the input's files, if the options suit it.
func (in *Input) KindOf(name string) (Kind, error) {
	k, err := KindOf(name, in.Req.Options)
	if err != nil {
		return k, err
	}
	if err := k.CheckRead(in.Req.Stored); err != nil {
		return k, fmt.Errorf("%s: %w", name, err)
	}
	return k, nil
}

// CheckKinds fails if some of the listed files are most likely not data.
func (in *Input) CheckKinds(files []Entry) error {
	if _, chosen := in.Req.Options["format"]; chosen {
		return nil
	}
	return checkJSON(files)
}

// ErrChanged returns the error of reading from a file that has changed since it was opened.
func (in *Input) ErrChanged() error {
	if in.Req.Stream { // A restart might not tell, and go on in other rows.
		return execute.Permanent(fmt.Errorf("the file %w", errChangedInStream))
	}
	return fmt.Errorf("the file %w", dataset.ErrChanged)
}

// Scan is what is to be read of each file.
type Scan struct {
	Columns graph.Schema
	Filters []connect.Filter
}

// File is an open one, whose rows the job may read.
type File struct {
	Origin
	Data format.File
	Kind Kind
	// Version tells it from the other files that have had its name.
	Version string
	// Ours means that an output wrote it, and Alone that the input has no other. Either way it cannot be passed over for being empty.
	Ours, Alone bool
}

// Origin is what the keeper of a file knows of it.
type Origin interface {
	// AsWritten returns a request with the columns and the options that the file is recorded to have.
	AsWritten(req connect.ReadRequest) (connect.ReadRequest, error)
	// Value returns that of a column which the file lacks, if one is recorded.
	Value(c graph.Column) (v value.Scalar, recorded bool, err error)
	// Mark returns text by which a stream that resumes, perhaps on another machine, knows the file again.
	Mark() (string, error)
	io.Closer
}

// within has the reads of a remote file end with a context, until stop is called.
func (f *File) within(ctx context.Context) (stop func() bool) {
	if remote, ok := f.Data.Data.(format.Remote); ok {
		return context.AfterFunc(ctx, remote.Interrupt)
	}
	return func() bool { return false }
}
