package file

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/history"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

type output struct {
	*datafile.Writer
	req    connect.WriteRequest
	kind   datafile.Kind
	commit dataset.Commit
	dir    *disk.Dir
	claim  *dataset.Claim

	mu      sync.Mutex
	stage   *dataset.Stage   // nil until something is written after the last Prepare
	adopted []dataset.Staged // from an engine
	closed  bool
}

// begin makes sure that there is a stage. The lock is held.
func (o *output) begin() (err error) {
	switch {
	case o.closed:
		return fs.ErrClosed
	case o.stage == nil:
		o.stage, err = o.claim.Stage(o.req.Label)
	}
	return err
}

func (o *output) create(_ context.Context, p datafile.Part) (datafile.Upload, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.begin(); err != nil {
		return nil, err
	}
	f, err := o.dir.Create(path.Join(o.stage.Folder(), strconv.Itoa(p.Number)))
	if err != nil {
		return nil, err
	}
	return upload{f}, nil
}

type upload struct{ *disk.File }

func (u upload) Finish(context.Context) error { return u.File.Finish() }

func (o *output) Prepare(ctx context.Context, req connect.PrepareRequest) (connect.Token, error) {
	commit := o.commit
	commit.Extends, commit.Final = commit.Clear && req.Keep && !req.Clear, req.Final
	commit.Clear = commit.Clear && !req.Keep || req.Clear
	if !commit.Clear && commit.Extension == "" {
		return nil, o.Fail(errors.New("it is one file, which cannot be added to"))
	}
	// A table with no rows still gets a file, which shows its columns to other programs.
	needsFile := commit.Clear && !o.req.Append && !o.req.Stream && !commit.IsTree() && len(o.adopted) == 0
	parts, err := o.Finish(ctx, needsFile)
	if err != nil {
		return nil, err
	}
	token, err := o.seal(commit, req, parts)
	return token, o.Fail(err)
}

func (o *output) seal(commit dataset.Commit, req connect.PrepareRequest, parts []datafile.Part) (connect.Token, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.begin(); err != nil {
		return nil, err
	}
	staged := o.adopted
	for _, p := range parts {
		staged = append(staged, dataset.Staged{Name: strconv.Itoa(p.Number), Writer: p.Writer, Leaf: p.Leaf})
	}
	record := dataset.Record{History: history.Of(o.req, req, len(staged) > 0), Options: o.kind.Options}
	token, err := o.stage.Seal(commit, record, staged, o.Leaves(req.Emptied)...)
	if err == nil {
		o.stage, o.adopted = nil, nil
	}
	return token, err
}

// discard drops what has not been prepared.
func (o *output) discard() error {
	o.Abandon()
	stage := o.stage
	o.stage, o.adopted = nil, nil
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
