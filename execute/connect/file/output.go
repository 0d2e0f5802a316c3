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
	"github.com/pipeplan/pipeplan/graph"
)

type output struct {
	req     connect.WriteRequest
	columns graph.Schema // that the files have
	kind    kind
	commit  dataset.Commit
	dir     *disk.Dir
	claim   *dataset.Claim

	mu          sync.Mutex
	stage       *dataset.Stage     // nil until something is written after the last Prepare
	files       []*stagedFile      // one for each writer of a folder, or one for all of them
	partitioned []*partitionWriter // in their place, if it has subfolders
	finished    []dataset.Staged   // by those, or by an engine
	created     int                // files, in all
	fault       error              // why the staged rows are incomplete
	closed      bool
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
	if err := o.write(ctx, writer, (*vec.Sealed)(b).Open()); err != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		return o.fail(err)
	}
	return nil
}

func (o *output) write(ctx context.Context, writer int, b *vec.Batch) (err error) {
	if o.commit.IsTree() {
		if o.partitioned[writer] == nil {
			o.partitioned[writer] = newPartitionWriter(ctx, o, writer)
		}
		return o.partitioned[writer].write(ctx, b)
	}
	o.mu.Lock()
	f, err := o.file(writer % len(o.files))
	o.mu.Unlock()
	if err != nil {
		return err
	}
	return f.encoder.Write(ctx, writer/len(o.files), b)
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
func (o *output) file(i int) (_ *stagedFile, err error) {
	if err = o.begin(); err == nil && o.files[i] == nil {
		o.files[i], err = o.create(dataset.Staged{Writer: i}, o.req.Writers/len(o.files))
	}
	return o.files[i], err
}

// create names and starts a file, which some writers will fill. The lock is held.
func (o *output) create(staged dataset.Staged, writers int) (*stagedFile, error) {
	if err := o.begin(); err != nil {
		return nil, err
	}
	staged.Name = strconv.Itoa(o.created)
	o.created++
	f := &stagedFile{Staged: staged}
	var err error
	if f.file, err = o.dir.Create(path.Join(o.stage.Folder(), f.Name)); err != nil {
		return nil, err
	}
	if f.encoder, err = o.kind.format.Write(f.file, o.kind.compression, o.columns, o.kind.options, writers); err != nil {
		f.file.Close()
		return nil, err
	}
	return f, nil
}

func (f *stagedFile) finish() error { return errors.Join(f.encoder.Close(), f.file.Finish()) }

func (f *stagedFile) abandon() {
	f.file.Close()
	_ = f.encoder.Close() // only to free it
}

func (o *output) Prepare(ctx context.Context, req connect.PrepareRequest) (token connect.Token, err error) {
	err = o.finishPartitions(ctx)
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil {
		token, err = o.prepare(req)
	}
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
	commit := o.commit
	commit.Extends, commit.Final = commit.Clear && req.Keep && !req.Clear, req.Final
	commit.Clear = commit.Clear && !req.Keep || req.Clear
	if !commit.Clear && commit.Extension == "" {
		return nil, errors.New("it is one file, which cannot be added to")
	}
	// A table with no rows still gets a file, which shows its columns to other programs.
	written := len(o.finished) > 0 || slices.ContainsFunc(o.files, func(f *stagedFile) bool { return f != nil })
	if commit.Clear && !o.req.Append && !o.req.Stream && !commit.IsTree() && !written {
		if _, err := o.file(0); err != nil {
			return nil, err
		}
	}
	staged := o.finished
	o.finished = nil
	for i, f := range o.files {
		if f == nil {
			continue
		}
		o.files[i] = nil
		if err := f.finish(); err != nil {
			return nil, err
		}
		staged = append(staged, f.Staged)
	}
	record := dataset.Record{History: history.Of(o.req, req, len(staged) > 0), Options: o.kind.options}
	return o.stage.Seal(commit, record, staged, o.leavesOf(req.Emptied)...)
}

// discard drops what has not been prepared.
func (o *output) discard() error {
	for _, f := range o.files {
		if f != nil {
			f.abandon()
		}
	}
	for _, d := range o.partitioned {
		if d != nil {
			d.abandon()
		}
	}
	clear(o.files)
	clear(o.partitioned)
	stage := o.stage
	o.stage, o.finished, o.fault = nil, nil, nil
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
