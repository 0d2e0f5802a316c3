package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"sync"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/history"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

type output struct {
	req    connect.WriteRequest
	kind   kind
	commit dataset.Commit
	dir    *disk.Dir
	claim  *dataset.Claim

	mu      sync.Mutex
	stage   *dataset.Stage   // nil until something is written after the last Prepare
	files   []*stagedFile    // one for each writer of a folder, or one for all of them
	adopted []dataset.Staged // what an engine wrote
	fault   error            // why the staged rows are incomplete
	closed  bool
}

type stagedFile struct {
	dataset.Staged
	file    *disk.File
	encoder format.Writer
}

func (o *output) Write(ctx context.Context, writer int, b *column.Batch) error {
	switch {
	case writer < 0 || writer >= o.req.Writers:
		return fmt.Errorf("%q has no writer %d", o.req.URI, writer)
	case !slices.Equal(b.Schema(), o.req.Schema):
		return fmt.Errorf("rows of (%s) do not fit %q, which has (%s)", b.Schema(), o.req.URI, o.req.Schema)
	case b.Len() == 0:
		return nil
	}
	file, within := writer%len(o.files), writer/len(o.files)
	o.mu.Lock()
	f, err := o.file(file)
	o.mu.Unlock()
	if err == nil {
		err = f.encoder.Write(ctx, within, (*vec.Sealed)(b).Open())
	}
	if err != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		return o.fail(err)
	}
	return nil
}

// fail keeps a file that lacks rows from being prepared.
func (o *output) fail(err error) error {
	o.fault = cmp.Or(o.fault, err)
	return fmt.Errorf("writing %q: %w", o.req.URI, err)
}

func (o *output) begin() (err error) {
	switch {
	case o.closed:
		return fs.ErrClosed
	case o.fault == nil && o.stage == nil:
		o.stage, err = o.claim.Stage(o.req.Label)
	}
	return cmp.Or(o.fault, err)
}

// file returns the i'th staged file, and starts it if need be.
func (o *output) file(i int) (*stagedFile, error) {
	if err := o.begin(); err != nil || o.files[i] != nil {
		return o.files[i], err
	}
	f := &stagedFile{Staged: dataset.Staged{Name: strconv.Itoa(i), Writer: i}}
	var err error
	if f.file, err = o.dir.Create(path.Join(o.stage.Folder(), f.Name)); err != nil {
		return nil, err
	}
	if f.encoder, err = o.kind.format.Write(f.file, o.kind.compression, o.req.Schema, o.kind.options, o.req.Writers/len(o.files)); err != nil {
		f.file.Close()
		return nil, err
	}
	o.files[i] = f
	return f, nil
}

func (o *output) Prepare(_ context.Context, req connect.PrepareRequest) (connect.Token, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	token, err := o.prepare(req)
	if err != nil {
		return nil, o.fail(err)
	}
	o.stage = nil
	return token, nil
}

func (o *output) prepare(req connect.PrepareRequest) (connect.Token, error) {
	if err := o.begin(); err != nil {
		return nil, err
	}
	// A table with no rows still gets a file, which shows its columns to other programs.
	written := len(o.adopted) > 0 || slices.ContainsFunc(o.files, func(f *stagedFile) bool { return f != nil })
	if !o.req.Append && !o.req.Stream && !written {
		if _, err := o.file(0); err != nil {
			return nil, err
		}
	}
	staged := o.adopted
	o.adopted = nil
	for i, f := range o.files {
		if f == nil {
			continue
		}
		o.files[i] = nil
		if err := errors.Join(f.encoder.Close(), f.file.Finish()); err != nil {
			return nil, err
		}
		staged = append(staged, f.Staged)
	}
	commit := o.commit
	commit.Clear, commit.Final = commit.Clear || req.Clear, req.Final
	record := dataset.Record{History: history.Of(o.req, req, len(staged) > 0), Options: o.kind.options}
	return o.stage.Seal(commit, record, staged)
}

// discard drops what has not been prepared.
func (o *output) discard() error {
	for _, f := range o.files {
		if f != nil {
			f.file.Close()
			_ = f.encoder.Close() // only to free it
		}
	}
	clear(o.files)
	stage := o.stage
	o.stage, o.adopted, o.fault = nil, nil, nil
	if stage != nil {
		return stage.Discard()
	}
	return nil
}

func (o *output) Abort(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return fs.ErrClosed
	}
	return errors.Join(o.discard(), o.claim.Abort(ctx))
}

func (o *output) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nil
	}
	o.closed = true
	err := o.discard()
	o.claim.Release()
	return errors.Join(err, o.dir.Close())
}
