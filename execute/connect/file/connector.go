// Package file reads and writes CSV, JSON Lines and Parquet files, and Delta tables, under
// one root folder. No path or link leads out of it.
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
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Connector is a source and a sink of files. It is safe for concurrent use, also
// beside others on the same root, and holds nothing open between uses.
type Connector struct {
	root   disk.Root
	cached *delta.Tables // which remember the logs that they have read
}

// New returns a connector for the files under root, which must exist when it is used.
func New(root string) *Connector { return on(disk.Root{Path: root}) }

func on(root disk.Root) *Connector {
	c := &Connector{root: root}
	c.cached = c.tables()
	return c
}

// Claims implements execute.Claimer: a dataset may have wide decimals, and be written in every way.
func (*Connector) Claims(feature string) bool {
	return feature == logic.WideFeature || logic.Written(feature)
}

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
	if delta.IsToken(token) {
		return c.tables().Commit(ctx, token)
	}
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
	if isTable(dir, uri) {
		return c.tables().History(ctx, uri)
	}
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
		if whole := l.outputs[folder].OutputFolder(folder); whole == folder || !l.outputs[whole].Exists() {
			h = h.Append(l.outputs[folder].History())
		}
	}
	for _, e := range l.Files {
		if _, isPart := l.part(e); isPart {
			continue
		}
		f, err := l.guard.Open(e.Real)
		if err != nil {
			return connect.History{}, false, err
		}
		f.Close()
		h = h.Append(f.History)
	}
	return h, len(l.outputs)+len(l.Files) > 0, nil
}
