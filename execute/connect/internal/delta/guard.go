package delta

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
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

	mu      sync.Mutex
	folders map[string]guarded
}

// guarded is what a folder's table, if it has one, says of the files there.
type guarded struct {
	label markings.Label
	files map[string]*added
}

// Guard returns one that is told whether a name exists.
// It passes over the table in the folder own, which is being read as a table, unless that is "".
func (ts *Tables) Guard(has func(ctx context.Context, name string) (bool, error), own string) *Guard {
	return &Guard{tables: ts, has: has, own: own, folders: map[string]guarded{}}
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
		around, err := g.look(ctx, folder)
		if err != nil {
			return label, fmt.Errorf("looking for the label of %q: %w", uri.Redact(name), err)
		}
		label = markings.Combine(label, around.label)
		unlisted = unlisted && around.files[strings.TrimPrefix(name, folder+"/")] == nil
	}
	if unlisted {
		const cause = `%q was written for a Delta table, and is not among its files now: read the table, with the option format "delta"`
		return label, fmt.Errorf(cause, uri.Redact(name))
	}
	return label, nil
}

func (g *Guard) look(ctx context.Context, folder string) (found guarded, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if found, known := g.folders[folder]; known {
		return found, nil
	}
	isTable, err := g.has(ctx, path.Join(folder, dataset.DeltaLog))
	if isTable {
		found, err = g.tables.guarded(ctx, folder)
	}
	if err == nil {
		g.folders[folder] = found
	}
	return found, err
}

// guardFolder has a file for each label that a table has had. Its record has them too, but a RESTORE takes that back, and leaves the files.
const guardFolder = dataset.SidePrefix + "labels"

func guardFormat() disk.Format { return disk.Format{Kind: "label", Version: 1} }

// addGuard is called before rows with a new label are committed.
func (t *table) addGuard(ctx context.Context, label markings.Label) error {
	record, err := guardFormat().Encode(label)
	if err != nil {
		return err
	}
	return t.WriteFile(ctx, fmt.Sprintf("%s/%.8x", guardFolder, sha256.Sum256(record)), record, true)
}

func (ts *Tables) guarded(ctx context.Context, folder string) (guarded, error) {
	t, err := ts.table(folder)
	if err != nil {
		return guarded{}, err
	}
	defer t.Close()
	s, err := t.latest(ctx)
	if err != nil {
		return guarded{}, err
	}
	entries, err := t.List(ctx, guardFolder, "")
	if err != nil {
		return guarded{}, t.blame(err)
	}
	found := guarded{label: s.record.Guard, files: s.files}
	for _, e := range entries {
		if dataset.Reserved(e.Name) { // It is still being written.
			continue
		}
		var label markings.Label
		name := path.Join(guardFolder, e.Name)
		record, err := t.ReadFile(ctx, name)
		if err != nil {
			return guarded{}, t.blame(err)
		}
		if err := guardFormat().Decode(record, &label); err != nil {
			return guarded{}, t.blame(fmt.Errorf("its stored label, in %s, %w: restore that", name, err))
		}
		found.label = markings.Combine(found.label, label)
	}
	return found, nil
}
