package file

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/history"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// read starts decoding a file. A part of a folder may have been written with other columns than are
// declared now. It is then read as it was written, and its rows are made to fit.
func (in *input) read(f *opened, wanted scan, position []byte) (connect.Reader, error) {
	req, err := in.requestFor(f, wanted.columns)
	if err != nil {
		return nil, err
	}
	fits := slices.Equal(req.Columns, wanted.columns)
	if scanner, ok := f.kind.format.(format.Scanner); ok && fits && len(wanted.filters) > 0 {
		return scanner.Scan(f.data, req, wanted.filters)
	}
	r, err := f.kind.format.Read(f.data, req, position)
	if err != nil || fits {
		return r, err
	}
	return conformingReader{Reader: r, name: f.entry.name, columns: req.Columns}, nil
}

// requestFor returns the input's request for some columns, in the terms of one file.
func (in *input) requestFor(f *opened, columns graph.Schema) (req connect.ReadRequest, err error) {
	req = in.req
	req.Options, req.Columns = f.kind.options, columns
	part, isPart := f.Folder.Part(path.Base(f.entry.real))
	if !isPart || f.Folder.Last.Clear {
		return req, nil
	}
	layout, recorded := f.Folder.Layout(part)
	switch {
	case recorded && req.Stored:
		req.Schema, req.Options = layout.Schema, layout.Options
	case recorded:
		req.Schema, err = in.declaredIn(f, layout.Schema.Names())
		byName := !slices.ContainsFunc(req.Schema, func(c graph.Column) bool { return layout.Schema.Index(c.Name) < 0 })
		if byName && layout.Options["header"] == "false" { // Only the record says where its columns are.
			req.Schema = slices.Clone(layout.Schema)
		}
		for i, c := range req.Schema {
			if at := layout.Schema.Index(c.Name); at >= 0 && slices.Contains(f.Schema, c) {
				req.Schema[i] = layout.Schema[at] // It is declared with its latest type, which may not be this part's.
			}
		}
	default:
		// With no name in common it may have another separator or no header, and its rows would all be NULL.
		known := func(name string) bool { return in.req.Schema.Index(name) >= 0 || f.Schema.Index(name) >= 0 }
		if names := writtenNames(f, in.req.Stored); slices.ContainsFunc(names, known) {
			req.Schema, err = in.declaredIn(f, names)
		}
	}
	unwanted := func(c graph.Column) bool { return columns.Index(c.Name) < 0 }
	req.Columns = slices.DeleteFunc(slices.Clone(req.Schema), unwanted)
	return req, err
}

// declaredIn returns the declared columns less those that a part was written without. An input's column
// that the folder has never had stays, for the format to refuse or to match by its own rules.
func (in *input) declaredIn(f *opened, has []string) (graph.Schema, error) {
	var schema graph.Schema
	for _, c := range in.req.Schema {
		keep := slices.Contains(has, c.Name)
		if !keep && !in.req.Stored && f.Schema.Index(c.Name) < 0 {
			earlier, err := in.unrecordedNames(f)
			if err != nil {
				return nil, err
			}
			keep = !slices.Contains(earlier, c.Name)
		}
		if keep {
			schema = append(schema, c)
		}
	}
	return schema, nil
}

// writtenNames returns the columns of a part that has no recorded layout, or nil if it does not show them.
func writtenNames(f *opened, stored bool) []string {
	var options map[string]string
	if layouts := f.Folder.Layouts; len(layouts) > 0 {
		options = layouts[0].Options
	} else if stored {
		options = f.kind.options
	}
	names, _ := f.kind.format.Names(f.data, options) // If it is damaged, reading it says how.
	return names
}

// unrecordedNames returns the columns of all the parts beside f that have no recorded layout.
func (in *input) unrecordedNames(f *opened) ([]string, error) {
	folder := path.Dir(f.entry.real)
	if known, ok := in.unrecorded.Load(folder); ok {
		return known.([]string), nil
	}
	files, err := in.dir.List(folder)
	if err != nil {
		return nil, err
	}
	var names []string
	guard := dataset.NewGuard(in.dir)
	for _, name := range files {
		part, isPart := f.Folder.Part(name)
		if _, recorded := f.Folder.Layout(part); !isPart || recorded {
			continue
		}
		other, err := in.openFile(guard, entry{name: path.Join(path.Dir(f.entry.name), name), real: path.Join(folder, name)})
		if err != nil {
			return nil, err
		}
		names = append(names, writtenNames(other, false)...)
		other.Close()
	}
	slices.Sort(names)
	names = slices.Compact(names)
	in.unrecorded.Store(folder, names)
	return names, nil
}

// conformingReader gives the declared columns, of a file that is read with others.
type conformingReader struct {
	connect.Reader
	name    string
	columns graph.Schema
}

func (r conformingReader) Next(ctx context.Context) (connect.Split, error) {
	s, err := r.Reader.Next(ctx)
	if s == nil || err != nil {
		return nil, err
	}
	return conformingSplit{Split: s, name: r.name, written: column.NewBatch(r.columns)}, nil
}

type conformingSplit struct {
	connect.Split
	name    string
	written *column.Batch
}

func (s conformingSplit) Read(ctx context.Context, b *column.Batch) error {
	s.written.Reset()
	err := s.Split.Read(ctx, s.written)
	if err != nil && err != io.EOF { //nolint:errorlint // an error that wraps io.EOF is a file cut short
		return err
	}
	return cmp.Or(history.Conform((*vec.Sealed)(b).Open(), (*vec.Sealed)(s.written).Open(), nil, s.name), err)
}
