package datafile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// Sequence is the files of one partition.
type Sequence interface {
	// Open opens the file at a position, which it may move past files that were
	// never there to be read. It returns nil if that file has not come yet, and
	// io.EOF if it never will.
	Open(ctx context.Context, at *Position) (*File, error)
	// Check fails if a saved position is not one in these files.
	Check(ctx context.Context, at Position) error
}

// Position is a place in a sequence of files.
type Position struct {
	Version    int    `json:"version"`
	Generation string `json:"generation,omitempty"` // of the folder, if the files are a writer's parts
	File       int    `json:"file"`
	Last       int    `json:"last,omitempty"`   // if that is a merged part, the last that it stands for
	Within     []byte `json:"within,omitempty"` // the format's position; nil before the file's first split
	Mark       string `json:"mark,omitempty"`   // of the last file that was read from
}

// DecodePosition reads a saved one. Nil stands for the start.
func DecodePosition(saved []byte) (Position, error) {
	at := Position{Version: 1}
	switch {
	case saved == nil:
	case json.Unmarshal(saved, &at) != nil || at.File < 0:
		return at, disk.ErrDamaged
	case at.Version != 1:
		return at, disk.ErrNewer
	}
	return at, nil
}

// Item is a file as it was listed.
type Item struct {
	Name    string
	Size    int64
	Version string // as in a [File]
	// Open fails unless the file is still that one, and the job may read it.
	Open func(context.Context) (*File, error)
	// Excluded, unless nil, reports whether some filter is known to drop all its rows, without opening it.
	Excluded func([]connect.Filter) bool
}

// Items is a sequence whose files are all known.
type Items []Item

// Open implements [Sequence].
func (l Items) Open(ctx context.Context, at *Position) (*File, error) {
	if at.File >= len(l) {
		return nil, io.EOF
	}
	return l[at.File].Open(ctx)
}

// Check implements [Sequence].
func (l Items) Check(ctx context.Context, at Position) error {
	if at.Mark == "" {
		return nil
	}
	last := at.File
	if at.Within == nil {
		last--
	}
	if last < 0 || last >= len(l) {
		return fmt.Errorf("a file %w", errChangedInStream)
	}
	f, err := l[last].Open(ctx)
	if err != nil {
		return err
	}
	defer f.Close()
	mark, err := f.Mark()
	if err == nil && mark != at.Mark {
		return ChangedInStream(f.Data.Name)
	}
	return err
}

var errChangedInStream = errors.New(`has changed since the stream read from it: ` +
	`give new rows a new file, written under a name that starts with "_" and then renamed; or replay the job`)

// ChangedInStream is the error of a file that is not the one that a stream has begun.
func ChangedInStream(name string) error { return fmt.Errorf("%q %w", name, errChangedInStream) }
