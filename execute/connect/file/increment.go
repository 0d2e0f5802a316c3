package file

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/rewrite"
)

// taken is the cursor of an [connect.Increment]: the set of files that have been read.
type taken struct {
	URI   string           `json:"uri"` // the latest
	Files map[string]stamp `json:"files"`
	// Generations has that of each of our own outputs that some of them are parts of, by its folder.
	Generations map[string]string `json:"generations,omitempty"`
}

func takenFormat() disk.Format { return disk.Format{Kind: "taken-files", Version: 1} }

// stamp tells whether a file has changed. Its bytes are read for that only if its time or its identity has, as a copy's do.
type stamp struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"` // nanoseconds since 1970
	Identity uint64 `json:"identity,omitempty"`
	Checksum uint32 `json:"crc"`
}

// Since implements [connect.Incrementer]. A file is known by its name, or if it is renamed by its
// identity, and has changed if its bytes have.
func (c *Connector) Since(ctx context.Context, req connect.ReadRequest, cursor []byte) (inc connect.Increment, err error) {
	if delta.Chosen(req.Options) {
		return c.tables().Since(ctx, req, cursor)
	}
	if delta.IsCursor(cursor) { // The table may have had the same rows.
		return connect.Increment{Changed: []string{req.URI}}, nil
	}
	var before taken
	if cursor != nil {
		if err := takenFormat().Decode(cursor, &before); err != nil {
			return inc, fmt.Errorf("the record of the files that were taken %w", err)
		}
	}
	in, err := c.input(req)
	if err != nil {
		return inc, err
	}
	defer in.Close()
	if in.listing, err = list(ctx, in.dir, req.URI); err != nil {
		return inc, err
	}
	if in.listing.missing() && (before.URI != req.URI || !hasFolder(in.dir, req.URI)) { // Otherwise they have all been archived.
		return inc, datafile.NoMatch(req.URI)
	}
	if err := in.admitOutputs(); err != nil {
		return inc, err
	}
	if err := in.checkListing(); err != nil {
		return inc, err
	}
	d := difference{in: in, before: before, after: taken{URI: req.URI}, buffer: make([]byte, 256<<10)}
	if err := d.compare(ctx); err != nil || len(d.Changed) > 0 {
		return d.Increment, err
	}
	if len(d.fresh) > 0 {
		d.Source = newFiles{connector: c, listing: in.listing, fresh: d.fresh}
	}
	d.Cursor, err = takenFormat().Encode(d.after)
	return d.Increment, err
}

// hasFolder reports whether the innermost folder that a URI names without a pattern is there.
func hasFolder(dir *disk.Dir, uri string) bool {
	folder := path.Dir(uri)
	for datafile.IsPattern(folder) {
		folder = path.Dir(folder)
	}
	_, info, err := dataset.Resolve(dir, ".", folder)
	return err == nil && info != nil
}

// admitOutputs checks the labels of the folders, which may have become stricter since their files were taken.
func (in *input) admitOutputs() error {
	for _, folder := range slices.Sorted(maps.Keys(in.listing.outputs)) {
		if err := dataset.Admit(folder+"/", in.listing.outputs[folder].Label, in.Req.Label); err != nil {
			return err
		}
	}
	return nil
}

// difference is the work of comparing a listing with a cursor.
type difference struct {
	connect.Increment
	in            *input
	before, after taken
	fresh         map[string]bool // by name
	buffer        []byte
}

// compare leaves the input's listing with the files that the new rows are among.
func (d *difference) compare(ctx context.Context) error {
	l := &d.in.listing
	d.compareGenerations()
	u, err := l.unmerge(d.in.dir, slices.Collect(maps.Keys(d.before.Files)))
	d.Changed = append(d.Changed, u.inseparable...)
	if err != nil || len(d.Changed) > 0 {
		return err
	}
	d.fresh, d.after.Files = map[string]bool{}, make(map[string]stamp, len(l.Files))
	for _, e := range l.Files {
		if d.after.Files[e.Name], err = d.stampOf(ctx, e); err != nil {
			return err
		}
	}
	removed := maps.Clone(d.before.Files)
	for _, name := range u.removedTaken {
		delete(removed, name)
	}
	for _, e := range u.files {
		delete(removed, e.Name)
		if err := d.classify(ctx, e); err != nil {
			return err
		}
	}
	d.passOverMoved(removed)
	maps.Copy(d.after.Files, removed)
	d.Removed = slices.SortedFunc(maps.Keys(removed), datafile.CompareNaturally)
	l.Files = u.files
	return nil
}

// passOverMoved takes a file that has only been renamed for the one that was taken.
func (d *difference) passOverMoved(removed map[string]stamp) {
	stamps := make(map[stamp]bool, len(removed))
	for _, s := range removed {
		stamps[s] = true
	}
	maps.DeleteFunc(d.fresh, func(name string, _ bool) bool {
		s, listed := d.after.Files[name]
		return listed && stamps[s]
	})
}

// compareGenerations finds our own outputs that have been replaced. Their parts all have new names, and yet may have the old rows.
func (d *difference) compareGenerations() {
	l := d.in.listing
	d.after.Generations = map[string]string{}
	maps.Copy(d.after.Generations, d.before.Generations)
	for _, folder := range slices.Sorted(maps.Keys(l.outputs)) {
		s := l.outputs[folder]
		was, taken := d.before.Generations[folder]
		whole := s.OutputFolder(folder)
		switch {
		case s.Last.Leaf && !s.Last.ReplacePartitions: // It is new only if its output is, or if it had been removed.
		case taken && was != s.Generation && !slices.Contains(d.Changed, whole+"/"):
			d.Changed = append(d.Changed, folder+"/")
		case slices.Max(s.Parts) > 0:
			d.after.Generations[folder] = s.Generation
		}
	}
}

func (d *difference) classify(ctx context.Context, e datafile.Entry) (err error) {
	was, known := d.before.Files[e.Name]
	if !known || was.Size == 0 && e.Info.Size() > 0 { // One that was empty gave no rows.
		d.fresh[e.Name] = true
		return nil
	}
	now, listed := d.after.Files[e.Name]
	if !listed { // It is retired.
		now, err = d.stampOf(ctx, e)
	}
	if err == nil && (now.Size != was.Size || now.Checksum != was.Checksum) {
		d.Changed = append(d.Changed, e.Name)
	}
	return err
}

func (d *difference) stampOf(ctx context.Context, e datafile.Entry) (stamp, error) {
	was := d.before.Files[e.Name]
	now := stamp{Size: e.Info.Size(), Modified: e.Info.ModTime().UnixNano(), Identity: disk.Identity(e.Info), Checksum: was.Checksum}
	if now == was || ctx.Err() != nil {
		return now, context.Cause(ctx)
	}
	f, err := d.in.openFile(d.in.listing.guard, e)
	if err != nil {
		return now, err
	}
	defer f.Close()
	sum := crc32.NewIEEE()
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(f.Data.Data, 0, now.Size), d.buffer); err != nil {
		return now, fmt.Errorf("%s: %w", e.Name, err)
	}
	now.Checksum = sum.Sum32()
	return now, nil
}

// newFiles is the source of an increment. Its files' labels and options have been checked, and are again as each is read.
type newFiles struct {
	connector *Connector
	listing   listing
	fresh     map[string]bool
}

func (n newFiles) input(req connect.ReadRequest) (*input, error) {
	in, err := n.connector.input(req)
	if err == nil {
		in.listing, in.fresh = n.listing, n.fresh
		in.listing.guard = newGuard(in.dir, "")
	}
	return in, err
}

func (n newFiles) Open(_ context.Context, req connect.ReadRequest) (connect.Input, error) {
	in, err := n.input(req)
	if err != nil {
		return nil, err
	}
	return in, nil
}

func (n newFiles) Statistics(ctx context.Context, req connect.ReadRequest) (rewrite.Statistics, error) {
	in, err := n.input(req)
	if err != nil {
		return rewrite.Statistics{}, err
	}
	defer in.Close()
	return in.statistics(ctx)
}
