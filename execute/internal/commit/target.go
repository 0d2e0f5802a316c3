package commit

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// ownFolder is under the log's root, and no output can be in it.
const ownFolder = ".pipeplan/"

// committer is the part of a [connect.Sink] that a log needs.
type committer interface {
	Commit(ctx context.Context, token connect.Token) error
}

// targets finds that of every entry, so that none is published if one cannot be.
func (l *Log) targets(d decision, find Sinks) ([]committer, error) {
	targets := make([]committer, len(d.Entries))
	for i, e := range d.Entries {
		if strings.HasPrefix(e.URI, ownFolder) {
			targets[i] = ownFile{root: l.Root, name: e.URI}
			continue
		}
		sink, err := find(e.URI)
		if err != nil {
			return nil, fmt.Errorf("publishing %q: %w", e.URI, err)
		}
		targets[i] = sink
	}
	return targets, nil
}

// Promotion returns the entry that puts a durable draft in a file's place, as one more part of a
// commit. Both are in the folder .pipeplan under the log's root, and the draft's name is never used again.
func Promotion(draft, name string) Entry { return Entry{URI: name, Token: connect.Token(draft)} }

type ownFile struct {
	root disk.Root
	name string
}

func (f ownFile) Commit(_ context.Context, token connect.Token) error {
	draft := string(token)
	if !strings.HasPrefix(path.Clean(draft), ownFolder) || !strings.HasPrefix(path.Clean(f.name), ownFolder) {
		return fmt.Errorf("its token %w", disk.ErrDamaged)
	}
	dir, err := f.root.Open()
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Rename(draft, f.name); err != nil && !disk.Missing(err) { // An earlier attempt may have.
		return err
	}
	return dir.Sync(path.Dir(f.name))
}
