package object

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// taken is the cursor of a [connect.Increment]: the set of objects that have been read.
type taken struct {
	URI string `json:"uri"` // the latest
	// Versions are by name. An object that was empty gave no rows, and is left out.
	Versions map[string]string `json:"versions"`
}

func takenFormat() disk.Format { return disk.Format{Kind: "taken-objects", Version: 1} }

// Since knows an object by its name, and takes it to have changed if its version has.
func (o objects) Since(ctx context.Context, req connect.ReadRequest, cursor []byte) (inc connect.Increment, err error) {
	var before taken
	if delta.IsCursor(cursor) { // The table may have had the same rows.
		return connect.Increment{Changed: []string{req.URI}}, nil
	} else if cursor != nil {
		if err := takenFormat().Decode(cursor, &before); err != nil {
			return inc, fmt.Errorf("the record of the objects that were taken %w", err)
		}
	}
	if err := o.CheckRead(req); err != nil {
		return inc, err
	}
	l, err := o.list(ctx, req.URI)
	if err != nil {
		return inc, err
	}
	if len(l.files) == 0 && before.URI != req.URI { // Otherwise they have all been archived.
		return inc, datafile.NoMatch(req.URI)
	}
	after, removed, fresh := taken{URI: req.URI, Versions: map[string]string{}}, maps.Clone(before.Versions), map[string]bool{}
	maps.Copy(after.Versions, before.Versions)
	for _, e := range l.files {
		was, known := before.Versions[e.Name]
		delete(removed, e.Name)
		switch {
		case known && was != infoOf(e).Version:
			inc.Changed = append(inc.Changed, e.Name)
		case !known && e.Info.Size() > 0:
			after.Versions[e.Name], fresh[e.Name] = infoOf(e).Version, true
		}
	}
	inc.Removed = slices.SortedFunc(maps.Keys(removed), datafile.CompareNaturally)
	if len(fresh) > 0 {
		inc.Source = newObjects{listing: l, fresh: fresh}
	}
	inc.Cursor, err = takenFormat().Encode(after)
	return inc, err
}

// newObjects is the source of an increment. Each object's label is checked as it is opened.
type newObjects struct {
	listing *listing
	fresh   map[string]bool
}

func (n newObjects) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	in, err := newInput(req)
	if err != nil {
		return nil, err
	}
	list := func(context.Context) ([]datafile.Partition, error) {
		return n.listing.partitions(in, func(name string) bool { return n.fresh[name] })
	}
	return in.Listed(ctx, datafile.Lister{List: list})
}
