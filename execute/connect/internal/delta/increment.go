package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/rewrite"
)

// taken is the cursor of a [connect.Increment]: how far each table has been read, by its ID.
type taken map[string]takenTable

type takenTable struct {
	Folder     string `json:"folder"`
	Version    int64  `json:"version"`
	Generation string `json:"generation,omitempty"`
}

func takenFormat() disk.Format { return disk.Format{Kind: "taken-delta", Version: 1} }

// IsCursor reports whether a cursor is that of Delta tables.
func IsCursor(cursor []byte) bool { return disk.KindOf(cursor) == takenFormat().Kind }

// Since implements [connect.Incrementer], by the commits that have come. Those that only compact the table give nothing.
func (ts *Tables) Since(ctx context.Context, req connect.ReadRequest, cursor []byte) (inc connect.Increment, err error) {
	tables := taken{}
	if cursor != nil {
		if !IsCursor(cursor) {
			return connect.Increment{Changed: []string{req.URI}}, nil // It was not a table, and may have had the same rows.
		}
		if err := takenFormat().Decode(cursor, &tables); err != nil || tables == nil {
			return inc, fmt.Errorf("the record of the commits that were taken %w", cmp.Or(err, disk.ErrDamaged))
		}
	}
	v, err := ts.open(ctx, req)
	if err != nil {
		return inc, err
	}
	defer v.Close()
	if !v.exists() {
		return inc, errNoTable(req.URI)
	}
	for _, id := range slices.Sorted(maps.Keys(tables)) {
		switch folder := tables[id].Folder; {
		case id == v.id():
		case folder == v.name:
			inc.Changed = append(inc.Changed, folder+"/")
		default:
			inc.Removed = append(inc.Removed, folder+"/")
		}
	}
	fresh := v.ordered()
	if last, known := tables[v.id()]; known {
		if fresh, err = v.since(ctx, last, &inc); err != nil {
			return inc, v.blame(err)
		}
	}
	if len(fresh) > 0 {
		inc.Source = newFiles{tables: ts, snapshot: v.snapshot, files: fresh}
	}
	tables[v.id()] = takenTable{Folder: v.name, Version: v.version, Generation: v.record.Generation}
	inc.Cursor, err = takenFormat().Encode(tables)
	return inc, err
}

// since returns the files of the rows that have been added after a version, and notes in inc what has become of the older ones.
func (v *view) since(ctx context.Context, last takenTable, inc *connect.Increment) ([]*added, error) {
	if last.Version > v.version || last.Generation != "" && last.Generation != v.record.Generation {
		inc.Changed = append(inc.Changed, v.name+"/")
		return nil, nil
	}
	var gained gains
	for version := last.Version + 1; version <= v.version; version++ {
		actions, err := v.readCommit(ctx, version)
		cleanedUp := errors.Is(err, errNoCommit) // It may have done anything.
		if err != nil && !cleanedUp {
			return nil, err
		}
		name := fmt.Sprintf("%s/ at version %d", v.name, version)
		removes, changes := gained.apply(actions)
		if changes || cleanedUp {
			inc.Changed = append(inc.Changed, name)
			return nil, nil
		}
		if removes {
			inc.Removed = append(inc.Removed, "rows of "+name)
		}
	}
	for _, file := range gained.files {
		readable, err := v.canRead(ctx, file)
		if err != nil || !readable {
			inc.Changed = append(inc.Changed, v.name+"/")
			return nil, err
		}
	}
	return gained.files, nil
}

// canRead reports whether a file still gives the rows that it was added with. One that has been compacted is there until a VACUUM.
func (v *view) canRead(ctx context.Context, file *added) (bool, error) {
	if file.DeletionVector != nil || v.files[nameOf(file.Path)] != nil {
		return file.DeletionVector == nil, nil
	}
	f, err := v.openFile(ctx, file)
	if errors.Is(err, dataset.ErrChanged) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, f.Close()
}

// newFiles is the source of an increment.
type newFiles struct {
	tables   *Tables
	snapshot *snapshot
	files    []*added
}

func (n newFiles) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	v, err := newView(req)
	if err != nil {
		return nil, err
	}
	if v.table, err = n.tables.table(req.URI); err != nil {
		return nil, err
	}
	list := func(context.Context) ([]datafile.Partition, error) {
		then, err := v.at(n.snapshot)
		if err != nil {
			return nil, err
		}
		return then.partitionsOf(n.files)
	}
	in, err := v.in.Listed(ctx, datafile.Lister{List: list, Closer: v})
	if err != nil {
		v.Close()
	}
	return in, err
}

func (n newFiles) Statistics(ctx context.Context, req connect.ReadRequest) (rewrite.Statistics, error) {
	return datafile.StatisticsOf(ctx, n, req)
}
