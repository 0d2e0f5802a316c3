package delta

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// view is a table at one version, as an input may read it.
type view struct {
	*table
	*snapshot
	fields []field // flattened
	in     *datafile.Input
	req    connect.ReadRequest
	sparse bool
}

// newView checks a request, and has no table yet.
func newView(req connect.ReadRequest) (v *view, err error) {
	if datafile.IsPattern(req.URI) {
		return nil, fmt.Errorf("%q is a glob, and a Delta table is one folder: name that", req.URI)
	}
	v = &view{req: req}
	if !req.Stored {
		options := option.NewParser(req.Options)
		v.sparse = options.Bool("sparse", false)
		for _, name := range []string{"format", "follow", "file_column"} {
			options.Text(name)
		}
		if err := options.Err("reading a Delta table"); err != nil {
			return nil, err
		}
	}
	req.Options = parquetOptions(req.Options)
	if !req.Stored { // Names must match exactly, or a column that a file lacks could be taken for another that it has.
		delete(req.Options, "sparse")
		req.Options["strict"] = "true"
	}
	v.in, err = datafile.NewInput(req)
	return v, err
}

// parquetOptions returns those of a table's files, given the table's.
func parquetOptions(options map[string]string) map[string]string {
	own := map[string]string{}
	maps.Copy(own, options)
	own["format"] = "parquet"
	return own
}

// open returns a table as it is now, which may be none. Close it.
func (ts *Tables) open(ctx context.Context, req connect.ReadRequest) (*view, error) {
	v, err := newView(req)
	if err != nil {
		return nil, err
	}
	if v.table, err = ts.table(req.URI); err != nil {
		return nil, err
	}
	now, err := v.refreshed(ctx)
	if err != nil {
		v.Close()
	}
	return now, err
}

func errNoTable(uri string) error {
	return fmt.Errorf("there is no Delta table at %q: it has no commit in %s", uri, dataset.DeltaLog)
}

// refreshed returns the same input's view of the table as it is now.
func (v *view) refreshed(ctx context.Context) (*view, error) {
	s, err := v.latest(ctx)
	if err != nil {
		return nil, err
	}
	return v.at(s)
}

// at returns the same input's view of a snapshot, if it may read that.
func (v *view) at(s *snapshot) (*view, error) {
	if s == v.snapshot {
		return v, nil
	}
	next := *v
	next.snapshot = s
	if !s.exists() {
		return &next, nil
	}
	if err := dataset.Admit(v.req.URI, s.record.History.Label, v.req.Label); err != nil {
		return nil, err
	}
	if err := next.bind(); err != nil {
		return nil, v.blame(err)
	}
	if v.req.Witness != nil {
		v.req.Witness(v.name+"/", s.history())
	}
	return &next, nil
}

// bind finds the declared columns among the table's.
func (v *view) bind() error {
	if err := v.checkReadable(); err != nil {
		return err
	}
	fields, err := v.metadata.fields()
	if err != nil {
		return err
	}
	v.fields = flatten(fields)
	for _, c := range v.req.Schema {
		_, known := find(v.fields, c.Name)
		switch {
		case known || v.req.Stored || c.Name == v.in.Paths.FileColumn:
		case v.sparse:
			format.Note(v.req, v.name+"/", format.Absent(c.Name))
		default:
			var names []string
			for _, f := range v.fields {
				names = append(names, f.Name)
			}
			return refusal("it has no column %q; %s", c.Name, suggest.Fix(c.Name, "columns", names))
		}
	}
	return nil
}

// item returns one of the table's files, for reading.
func (v *view) item(file *added) datafile.Item {
	return datafile.Item{
		Name: path.Join(v.name, nameOf(file.Path)), Size: file.Size,
		Open:     func(ctx context.Context) (*datafile.File, error) { return v.openFile(ctx, file) },
		Excluded: func(filters []connect.Filter) bool { return v.excluded(file, filters) },
	}
}

func (v *view) openFile(ctx context.Context, file *added) (*datafile.File, error) {
	name := nameOf(file.Path)
	first, _, _ := strings.Cut(file.Path, "/")
	if _, err := dataset.Clean(name); err != nil || strings.HasSuffix(first, ":") { // The path is not quoted, since it may be an address.
		return nil, v.blame(refusal("some of its files lie outside its folder, as a shallow clone's do: read a deep copy"))
	}
	whole := path.Join(v.name, name)
	k, err := v.in.KindOf(whole)
	if err != nil {
		return nil, err
	}
	data, err := v.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := dataset.Admit(whole, data.Label, v.req.Label); err != nil {
		data.Close()
		return nil, err
	}
	f := &dataFile{Closer: data, view: v, added: file}
	f.file = &datafile.File{Origin: f, Data: format.File{Name: whole, Data: data.ReaderAt, Size: data.Size}, Kind: k, Ours: true}
	return f.file, nil
}

// dataFile is the [datafile.Origin] of one of a table's.
type dataFile struct {
	io.Closer
	view  *view
	added *added
	file  *datafile.File
}

// AsWritten leaves out the partitions' columns, and those that the table has gained since the file was written.
func (f *dataFile) AsWritten(req connect.ReadRequest) (connect.ReadRequest, error) {
	has, err := f.file.Kind.Format.Names(f.file.Data, nil)
	if err != nil {
		return req, err
	}
	declared := req.Schema
	req.Schema = nil
	for _, c := range declared {
		inTable, known := find(f.view.fields, c.Name)
		switch {
		case !known || f.view.partitions(c.Name):
		case slices.Contains(has, c.Name):
			if written, ok := inTable.natural(); ok && req.Stored { // It is converted, if the output now has another type.
				c.Type = written
			}
			req.Schema = append(req.Schema, c)
		case slices.ContainsFunc(has, func(name string) bool { return strings.EqualFold(name, c.Name) }):
			const cause = "%s spells the column %q in another case than its table does: have that file written again"
			return req, refusal(cause, f.file.Data.Name, c.Name)
		}
	}
	return req, nil
}

// Value goes by the log, whatever the file's folders are called.
func (f *dataFile) Value(c graph.Column) (v value.Scalar, recorded bool, err error) {
	if !f.view.partitions(c.Name) {
		return value.Scalar{Null: true}, true, nil
	}
	v, err = partitionValue(f.added, c)
	return v, true, err
}

// Mark needs no more than the size, since a table's files never change.
func (f *dataFile) Mark() (string, error) { return strconv.FormatInt(f.file.Data.Size, 10), nil }
