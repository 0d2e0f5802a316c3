// Package file reads and writes CSV, JSON Lines and Parquet files under one root
// folder. No path or link leads out of it.
//
// A URI is a slash path. An input is a file, a glob or a folder. An output is one
// file or, if its URI ends in a slash, a folder of part files. The format comes from
// the extension, or from the option "format". An output's label and history are stored
// beside it, and a job that did not assume that label cannot read it.
//
// docs/files.md is the manual, and docs/commits.md says how outputs are published.
package file

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Connector is a source and a sink of files. It is safe for concurrent use, also
// beside others on the same root, and holds nothing open between uses.
type Connector struct{ root disk.Root }

// New returns a connector for the files under root, which must exist when it is used.
func New(root string) *Connector { return &Connector{disk.Root{Path: root}} }

// Claims implements execute.Claimer: a dataset may have wide decimals.
func (*Connector) Claims(feature string) bool { return feature == logic.WideFeature }

func (c *Connector) open() (*disk.Dir, error) {
	if c.root.Path == "" {
		return nil, errors.New("files cannot be used without a root folder: configure one")
	}
	dir, err := c.root.Open()
	if err != nil {
		return nil, fmt.Errorf("opening the root folder: %w", err)
	}
	return dir, nil
}

// Commit implements [connect.Sink].
func (c *Connector) Commit(ctx context.Context, token connect.Token) error {
	dir, err := c.open()
	if err != nil {
		return err
	}
	defer dir.Close()
	return dataset.Publish(ctx, dir, token)
}

// History implements [connect.Historian]. The URI may be any that an input can have, and the
// label covers all the files that it matches.
func (c *Connector) History(ctx context.Context, uri string) (h connect.History, found bool, err error) {
	dir, err := c.open()
	if err != nil {
		return h, false, err
	}
	defer dir.Close()
	const mostTries = 20
	for range mostTries {
		if h, found, err = historyOf(ctx, dir, uri); !errors.Is(err, dataset.ErrChanged) {
			break
		}
	}
	return h, found, err
}

func historyOf(ctx context.Context, dir *disk.Dir, uri string) (h connect.History, found bool, err error) {
	l, err := list(ctx, dir, uri)
	if err != nil {
		return h, false, err
	}
	for _, folder := range slices.Sorted(maps.Keys(l.outputs)) {
		h = h.Append(l.outputs[folder].History())
	}
	for _, e := range l.files {
		if _, isPart := l.outputs[path.Dir(e.real)].Part(path.Base(e.real)); isPart {
			continue
		}
		f, err := l.guard.Open(e.real)
		if err != nil {
			return connect.History{}, false, err
		}
		f.Close()
		h = h.Append(f.History)
	}
	return h, len(l.outputs)+len(l.files) > 0, nil
}

// Version implements [connect.Versioner], from the names, sizes, times, identities
// and stored labels of the files. It gives "" for files that are missing or cannot
// be read, and leaves it to the job to say why.
func (c *Connector) Version(ctx context.Context, req connect.ReadRequest) (string, error) {
	version, _ := c.version(ctx, req.URI)
	return version, context.Cause(ctx)
}

func (c *Connector) version(ctx context.Context, uri string) (string, error) {
	dir, err := c.open()
	if err != nil {
		return "", err
	}
	defer dir.Close()
	l, err := list(ctx, dir, uri)
	if err != nil || l.missing() {
		return "", err
	}
	sum := sha256.New()
	for _, folder := range slices.Sorted(maps.Keys(l.outputs)) {
		s := l.outputs[folder]
		fmt.Fprintf(sum, "%q %s %q\n", folder, s.Generation, [2]any{s.Label.Markings, s.Label.Organizations})
	}
	for _, e := range l.files {
		f, err := l.guard.Open(e.real)
		if err != nil {
			return "", err
		}
		f.Close()
		fmt.Fprintf(sum, "%q %d %d %d %q\n", e.name, f.Info.Size(), f.Info.ModTime().UnixNano(), disk.Identity(f.Info),
			[2]any{f.Label.Markings, f.Label.Organizations})
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}
