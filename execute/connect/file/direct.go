package file

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/graph"
)

var (
	_ direct.Input  = (*input)(nil)
	_ direct.Output = (*output)(nil)
)

// Files implements [direct.Input], for a batch whose partitions have been listed.
func (in *input) Files(ctx context.Context, partition string, columns graph.Schema) (files []direct.File, err error) {
	for _, e := range in.groups[partition] {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		f, err := in.openFile(in.listing.guard, e)
		if err != nil {
			return nil, err
		}
		described, err := in.describeForEngine(f, columns)
		f.Close()
		if f.Kind.Columnar() && in.IsEmptyPart(f.File, err) {
			continue
		} else if err != nil {
			return nil, err
		}
		described.Path = e.Real
		files = append(files, described)
	}
	return files, nil
}

func (in *input) describeForEngine(f *opened, columns graph.Schema) (direct.File, error) {
	req, err := in.RequestFor(f.File, columns)
	if err != nil {
		return direct.File{}, err
	}
	retyped := func(c graph.Column) bool { return !slices.Contains(columns, c) }
	if i := slices.IndexFunc(req.Columns, retyped); i >= 0 {
		return direct.File{}, direct.Refusal(fmt.Sprintf("%q was written with another type in %q", f.entry.Name, req.Columns[i].Name))
	}
	var described direct.File
	if scanner, ok := f.Kind.Format.(format.Scanner); ok {
		described, err = scanner.Describe(f.Data, req.ReadRequest)
	} else {
		described, err = describeText(f, req.ReadRequest)
	}
	for i, c := range req.Constants.Schema {
		if v := req.Constants.Cols[i].Scalar(0); !v.Null {
			described.Constants = append(described.Constants, direct.Constant{Column: c.Name, Value: v})
		}
	}
	return described, err
}

// describeText takes only the outputs of the pipeline's own jobs. Any other text is read by rules and guesses that no engine shares.
func describeText(f *opened, req connect.ReadRequest) (described direct.File, err error) {
	var written graph.Schema // None is known of a file that was put among a folder's parts.
	if part, isPart := f.stored.Folder.Part(path.Base(f.entry.Real)); isPart {
		layout, _ := f.stored.Folder.Layout(part)
		written = layout.Schema
	} else if !strings.HasSuffix(req.URI, "/") {
		written = f.stored.Schema
	}
	switch {
	case !req.Stored:
		return described, direct.Refusal(fmt.Sprintf("%q is text, and not the output of another of the pipeline's jobs", f.entry.Name))
	case !slices.Equal(written, req.Schema):
		return described, direct.Refusal(fmt.Sprintf("%q is text, and has no record of being written with these columns", f.entry.Name))
	case !strings.HasSuffix(f.entry.Real, f.Kind.Extension):
		return described, direct.Refusal(fmt.Sprintf("the name of %q does not end in %s", f.entry.Name, f.Kind.Extension))
	}
	described.Rows = direct.UnknownRows
	for _, c := range req.Schema {
		field := direct.TextField(c)
		if req.Columns.Index(c.Name) < 0 {
			field.Column = ""
		}
		described.Fields = append(described.Fields, field)
	}
	described.Encoding, err = encodingOf(f.Kind, req.Options)
	return described, err
}

// encodingOf returns that of the files which are written with some options.
func encodingOf(k datafile.Kind, options map[string]string) (direct.Encoding, error) {
	e, err := k.Format.Encoding(options)
	e.Compression = cmp.Or(e.Compression, string(k.Compression), "none")
	return e, err
}

// Verify implements [direct.Input].
func (in *input) Verify(ctx context.Context) error { return in.checkFiles(ctx) }

// Stage implements [direct.Output].
func (o *output) Stage() (folder string, e direct.Encoding, err error) {
	if !strings.HasSuffix(o.req.URI, "/") {
		return "", e, direct.Refusal("it is one file, and not a folder of parts")
	}
	if o.commit.IsTree() {
		return "", e, direct.Refusal("it has partition_by")
	}
	if e, err = encodingOf(o.kind, o.kind.Options); err != nil {
		return "", e, err
	}
	if err := o.checkColumns(); err != nil {
		return "", e, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.begin(); err != nil {
		return "", e, err
	}
	return path.Join(o.stage.Folder(), "engine"), e, nil
}

// checkColumns fails if our own writer would refuse them, and so our reader might.
func (o *output) checkColumns() error {
	w, err := o.kind.Format.Write(io.Discard, o.kind.Compression, o.req.Schema, o.kind.Options, 1)
	if err != nil {
		return err
	}
	return w.Close()
}

// Describe implements [direct.Output]. A Parquet file must have the output's columns, with values that fit them.
func (o *output) Describe(name string) (direct.File, error) {
	scanner, hasFooter := o.kind.Format.(format.Scanner)
	if !hasFooter {
		return direct.File{Path: name, Rows: direct.UnknownRows}, nil
	}
	f, err := o.dir.Open(name)
	if err != nil {
		return direct.File{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return direct.File{}, err
	}
	req := connect.ReadRequest{Schema: o.req.Schema, Columns: o.req.Schema, Options: o.kind.Options, Stored: true}
	described, err := scanner.Describe(format.File{Name: name, Data: f, Size: info.Size()}, req)
	if err != nil {
		return direct.File{}, err
	}
	if i := slices.IndexFunc(described.Fields, func(f direct.Field) bool { return f.Unproved }); i >= 0 {
		return direct.File{}, fmt.Errorf("the engine wrote a value that does not fit column %q", described.Fields[i].Column)
	}
	described.Path = name
	return described, nil
}

// Adopt implements [direct.Output].
func (o *output) Adopt(writer int, f direct.File) error {
	return o.Fail(o.adopt(writer, f))
}

func (o *output) adopt(writer int, f direct.File) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	staged := dataset.Staged{Name: "adopted-" + strconv.Itoa(len(o.adopted)), Writer: writer}
	err := o.begin()
	if err == nil {
		err = o.dir.SyncFile(f.Path)
	}
	if err == nil {
		err = o.dir.Rename(f.Path, path.Join(o.stage.Folder(), staged.Name))
	}
	if err != nil {
		return err
	}
	o.adopted = append(o.adopted, staged)
	return nil
}
