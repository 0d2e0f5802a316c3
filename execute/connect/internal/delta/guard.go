package delta

import (
	"context"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/markings"
)

// ownSuffix ends the name of each data file that we write. Until it is committed, no label in the log need cover it.
const ownSuffix = ".pipeplan-delta.parquet"

// Guard gives the labels of files that lie in tables, and are read as plain files. It reads
// each table's log once, so use a new one for files that were listed after that. It is safe for concurrent use.
type Guard struct {
	tables *Tables
	has    func(ctx context.Context, name string) (bool, error)
	own    string

	mu        sync.Mutex
	snapshots map[string]*snapshot // by folder
}

// Guard returns one that is told whether a name exists.
// It passes over the table in the folder own, which is being read as a table, unless that is "".
func (ts *Tables) Guard(has func(ctx context.Context, name string) (bool, error), own string) *Guard {
	return &Guard{tables: ts, has: has, own: own, snapshots: map[string]*snapshot{}}
}

// Label covers all that has been in the tables around a file. It refuses one of our data files that is not in its table now.
func (g *Guard) Label(ctx context.Context, name string) (label markings.Label, _ error) {
	unlisted := strings.HasSuffix(strings.ToLower(name), ownSuffix)
	for folder := name; folder != "."; {
		folder = path.Dir(folder)
		if folder == g.own {
			unlisted = false
			continue
		}
		s, err := g.snapshot(ctx, folder)
		if err != nil {
			return label, fmt.Errorf("looking for the label of %q: %w", uri.Redact(name), err)
		}
		label = markings.Combine(label, s.record.Guard)
		unlisted = unlisted && s.files[strings.TrimPrefix(name, folder+"/")] == nil
	}
	if unlisted {
		const cause = `%q was written for a Delta table, and is not among its files now: read the table, with the option format "delta"`
		return label, fmt.Errorf(cause, uri.Redact(name))
	}
	return label, nil
}

func (g *Guard) snapshot(ctx context.Context, folder string) (*snapshot, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s, known := g.snapshots[folder]; known {
		return s, nil
	}
	s := &snapshot{}
	isTable, err := g.has(ctx, path.Join(folder, dataset.DeltaLog))
	if isTable {
		s, err = g.tables.snapshot(ctx, folder)
	}
	if err == nil {
		g.snapshots[folder] = s
	}
	return s, err
}
