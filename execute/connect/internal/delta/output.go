package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
)

// fileBytes is the size at which a writer starts its next file.
const fileBytes = 256 << 20

// closeTime is how long Close tries to remove the files of a job that has failed.
const closeTime = 5 * time.Second

// CheckWrite implements [connect.WriteChecker].
func (*Tables) CheckWrite(req connect.WriteRequest) error {
	_, err := checkWrite(req)
	return err
}

func checkWrite(req connect.WriteRequest) (k datafile.Kind, err error) {
	name, err := datafile.CheckWrite(req)
	if err != nil {
		return k, err
	}
	if !strings.HasSuffix(req.URI, "/") {
		return k, fmt.Errorf("%q is to be a Delta table, which is a folder: end the URI with /", req.URI)
	}
	if _, err := encodeSchema(replacing(nil, req.Schema)); err != nil {
		return k, blame(name, err)
	}
	req.Options = parquetOptions(req.Options)
	return datafile.KindToWrite("", req)
}

// output is a table that is being written. It takes no lock: its files have names of their own, and the log orders the commits.
type output struct {
	*table
	rows *datafile.Writer
	req  connect.WriteRequest
	id   string

	base     *snapshot // the table when writing began
	required []string  // columns that cannot be NULL
	sequence int64     // of the last token
	said     []byte    // what that token said of the table, apart from its files

	mu       sync.Mutex
	unsealed []string           // files that no token has
	sealed   map[int64][]string // those of the tokens that may not have been committed, by their sequence
	closed   bool
}

// Create implements [connect.Sink].
func (ts *Tables) Create(ctx context.Context, req connect.WriteRequest) (connect.Output, error) {
	k, err := checkWrite(req)
	if err != nil {
		return nil, err
	}
	req.Writers = max(req.Writers, 1)
	o := &output{req: req, id: disk.NewID(), sealed: map[int64][]string{}}
	o.rows = datafile.NewWriter(req, datafile.Staging{Kind: k, Create: o.create, MostBytes: fileBytes})
	if o.table, err = ts.table(req.URI); err != nil {
		return nil, err
	}
	if err := o.begin(ctx); err != nil {
		o.table.Close()
		return nil, err
	}
	return o, nil
}

// begin takes note of the table as it is now. Prepare checks it too, but a long job should not learn only then that it cannot commit.
func (o *output) begin(ctx context.Context) (err error) {
	if o.base, err = o.latest(ctx); err != nil {
		return err
	}
	if !o.base.exists() {
		return o.blame(cmp.Or(o.checkEmpty(ctx), o.checkOutermost(ctx)))
	}
	first := o.token(connect.PrepareRequest{Clear: o.req.Replay || o.req.Stream}) // A stream may yet clear it, and soon prepares.
	fields, err := first.fields(o.base, first.Clear)
	o.required = nil
	for _, f := range fields {
		if !f.Nullable {
			o.required = append(o.required, f.Name)
		}
	}
	return o.blame(err)
}

// checkEmpty fails if a folder with no table has other data, which a table there would hide and a VACUUM delete.
func (o *output) checkEmpty(ctx context.Context) error {
	entries, err := o.List(ctx, ".", "")
	for _, e := range entries {
		segments := strings.Split(e.Name, "/")
		isData := !slices.ContainsFunc(segments, dataset.Hidden) && !strings.HasSuffix(e.Name, ownSuffix)
		if isData || slices.Index(segments, dataset.DeltaLog) > 0 {
			if now, err := o.latest(ctx); err != nil || now.exists() { // Another writer has just made it.
				return err
			}
			return fmt.Errorf("its folder has no log, and holds %q: move that away, or write elsewhere", uri.Redact(e.Name))
		}
	}
	return err
}

// checkOutermost fails if a new table would lie in another, whose VACUUM would delete it.
func (o *output) checkOutermost(ctx context.Context) error {
	for folder := o.name; folder != "."; {
		folder = path.Dir(folder)
		around, err := o.tables.snapshot(ctx, folder)
		if err != nil {
			return err
		}
		if around.exists() {
			return fmt.Errorf("it would lie inside the table %q: write elsewhere", folder+"/")
		}
	}
	return nil
}

func (o *output) nameOf(p datafile.Part) string {
	return path.Join(p.Leaf, fmt.Sprintf("part-%05d-%06d-%s%s", p.Writer, p.Number, o.id, ownSuffix))
}

func (o *output) create(ctx context.Context, p datafile.Part) (datafile.Upload, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nil, fs.ErrClosed
	}
	o.unsealed = append(o.unsealed, o.nameOf(p))
	return o.Create(ctx, o.nameOf(p))
}

func (o *output) Write(ctx context.Context, writer int, b *column.Batch) error {
	if err := o.rows.Fail(o.checkValues((*vec.Sealed)(b).Open())); err != nil {
		return err
	}
	return o.rows.Write(ctx, writer, b)
}

// checkValues refuses the first that the table cannot hold.
func (o *output) checkValues(b *vec.Batch) error {
	for i, c := range b.Schema {
		v, isText := b.Cols[i], c.Type == graph.String()
		required, partitions := slices.Contains(o.required, c.Name), slices.Contains(o.req.PartitionBy, c.Name)
		for row := 0; row < b.N && (isText || required); row++ {
			switch {
			case v.IsNull(row) && required:
				return &connect.RowError{Column: c.Name, Cause: "it is NULL, which the table does not allow", Fix: "filter such rows out"}
			case v.IsNull(row) || !isText:
			case !utf8.Valid(v.Text(row)):
				const cause = "a Delta table's strings must be UTF-8"
				return &connect.RowError{Column: c.Name, Value: string(v.Text(row)), Cause: cause, Fix: "read it with its encoding"}
			case partitions && len(v.Text(row)) == 0:
				const cause = "a Delta table would take the empty string for NULL, in a column of partition_by"
				return &connect.RowError{Column: c.Name, Cause: cause, Fix: "give it another value, or make it NULL with nullif"}
			}
		}
	}
	return nil
}

// Abort leaves the files of a writer that died, since nothing tells them from those of one that is running. VACUUM removes them.
func (o *output) Abort(ctx context.Context) error {
	if o.closed {
		return fs.ErrClosed
	}
	if err := o.begin(ctx); err != nil {
		return err
	}
	o.forgetCommitted(o.base)
	for _, names := range o.sealed {
		o.unsealed = append(o.unsealed, names...)
	}
	clear(o.sealed)
	o.said = nil
	return o.discard(ctx)
}

func (o *output) forgetCommitted(s *snapshot) {
	maps.DeleteFunc(o.sealed, func(sequence int64, _ []string) bool { return sequence <= s.progress(writerApp(o.id)) })
}

// discard removes the files that no token has.
func (o *output) discard(ctx context.Context) error {
	o.rows.Abandon()
	names := o.unsealed
	o.unsealed = nil
	return datafile.Each(ctx, names, o.Remove)
}

func (o *output) Close() error {
	if o.closed {
		return nil
	}
	o.closed = true
	ctx, done := context.WithTimeout(context.Background(), closeTime)
	defer done()
	return errors.Join(o.discard(ctx), o.table.Close())
}
