package file

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/history"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// fileRequest is the input's request for some columns, in the terms of one file. Its own columns are
// those that the file has, with the types that they were written with.
type fileRequest struct {
	connect.ReadRequest
	// constants is one row, of the wanted columns that the file lacks.
	constants *vec.Batch
}

func (in *input) requestFor(f *opened, wanted graph.Schema) (fileRequest, error) {
	req, err := in.asWritten(f)
	if err == nil && !req.Stored {
		req.Schema, err = in.ownColumns(f, req)
	}
	if err != nil {
		return fileRequest{}, err
	}
	req.Columns = logic.Only(req.Schema, func(name string) bool { return wanted.Index(name) >= 0 })
	constants, err := in.constants(f, logic.Only(wanted, func(name string) bool { return req.Columns.Index(name) < 0 }))
	return fileRequest{ReadRequest: req, constants: constants}, err
}

// constants returns one row, of some columns that a file lacks.
func (in *input) constants(f *opened, columns graph.Schema) (*vec.Batch, error) {
	row := vec.NewBatch(columns)
	row.N = 1
	for i, c := range columns {
		v := value.Scalar{Null: true}
		var err error
		switch {
		case f.Folder.Last.PartitionBy.Index(c.Name) >= 0 && c.Name != in.paths.fileColumn:
			v, err = leafValue(f.entry, c)
		case !in.req.Stored:
			v, err = in.paths.value(f.entry.name, c)
		}
		if err != nil {
			return nil, err
		}
		row.Cols[i].AppendScalar(v)
	}
	return row, nil
}

// ownColumns returns those of a request that are to be read from the file itself.
func (in *input) ownColumns(f *opened, req connect.ReadRequest) (graph.Schema, error) {
	req.Schema = slices.DeleteFunc(slices.Clone(req.Schema), func(c graph.Column) bool { return c.Name == in.paths.fileColumn })
	supplied := in.paths.supplied(f.entry.name, req.Schema)
	if len(supplied) == 0 && req.Options["sparse"] != "true" {
		return req.Schema, nil
	}
	lacked, err := f.kind.format.Lacks(f.data, req, supplied)
	f.data.Supplied = slices.DeleteFunc(supplied, func(name string) bool { return !slices.Contains(lacked, name) })
	return slices.DeleteFunc(req.Schema, func(c graph.Column) bool { return slices.Contains(lacked, c.Name) }), err
}

// isEmptyPart reports whether the fault in reading a file is only that it has nothing in it, as one of several may.
func (in *input) isEmptyPart(f *opened, err error) bool {
	if err == nil || f.isPart() || f.entry.alone && !in.follow || f.Info.Size() > 0 && !errors.Is(err, format.ErrEmpty) {
		return false
	}
	format.Note(in.req, f.entry.name, "there is nothing in it, so it was taken to have no rows")
	return true
}

// read starts decoding a file.
func (in *input) read(f *opened, wanted scan, position []byte) (connect.Reader, error) {
	r, err := in.decode(f, wanted, position)
	if in.isEmptyPart(f, err) {
		return noRows{}, nil
	}
	return r, err
}

func (in *input) decode(f *opened, wanted scan, position []byte) (r connect.Reader, err error) {
	req, err := in.requestFor(f, wanted.columns)
	switch {
	case err != nil && in.isUnneeded(f, wanted, err), err == nil && excludes(wanted.filters, req.constants):
		return noRows{}, nil
	case err != nil:
		return nil, err
	}
	filters := slices.DeleteFunc(slices.Clone(wanted.filters), func(f connect.Filter) bool { return !within(f.Columns(), req.Columns) })
	if scanner, ok := f.kind.format.(format.Scanner); ok && len(filters) > 0 {
		r, err = scanner.Scan(f.data, req.ReadRequest, filters)
	} else {
		r, err = f.kind.format.Read(f.data, req.ReadRequest, position)
	}
	if err != nil || slices.Equal(req.Columns, wanted.columns) {
		return r, err
	}
	whole := &completingReader{Reader: r, name: f.entry.name, req: req}
	for _, v := range req.constants.Cols {
		whole.dictionaries = append(whole.dictionaries, v.AsDictionary())
	}
	return whole, nil
}

func within(columns, all graph.Schema) bool {
	return !slices.ContainsFunc(columns, func(c graph.Column) bool { return !slices.Contains(all, c) })
}

// excludes reports whether the constants of a file alone show that some filter drops all its rows.
func excludes(filters []connect.Filter, constants *vec.Batch) bool {
	return slices.ContainsFunc(filters, func(f connect.Filter) bool {
		projection, err := vec.Project(constants.Schema, f.Columns())
		if err != nil { // It reads other columns too.
			return false
		}
		row := (*column.Batch)(vec.Seal(projection.View(constants)))
		return len(f.Keep(nil, row)) == 0
	})
}

// isUnneeded reports whether a file that does not show its columns, such as one that is half written, lies in a folder that is ruled out.
func (in *input) isUnneeded(f *opened, wanted scan, fault error) bool {
	if _, unread := errors.AsType[*fs.PathError](fault); unread || errors.Is(fault, dataset.ErrChanged) || in.req.Stored {
		return false
	}
	supplied := in.paths.supplied(f.entry.name, wanted.columns)
	constants, err := in.constants(f, logic.Pick(wanted.columns, supplied))
	return err == nil && excludes(wanted.filters, constants)
}

type noRows struct{}

func (noRows) Next(context.Context) (connect.Split, error) { return nil, io.EOF }
func (noRows) Position() []byte                            { return nil }
func (noRows) Close() error                                { return nil }

// completingReader gives the wanted columns, of a file that is read with others.
type completingReader struct {
	connect.Reader
	name         string
	req          fileRequest
	dictionaries []*vec.Vector // of the constants
}

func (r *completingReader) Next(ctx context.Context) (connect.Split, error) {
	s, err := r.Reader.Next(ctx)
	if s == nil || err != nil {
		return nil, err
	}
	return &completingSplit{Split: s, reader: r, own: column.NewBatch(r.req.Columns)}, nil
}

type completingSplit struct {
	connect.Split
	reader *completingReader
	own    *column.Batch
	zeros  []uint32
}

func (s *completingSplit) Read(ctx context.Context, b *column.Batch) error {
	s.own.Reset()
	err := s.Split.Read(ctx, s.own)
	if err != nil && !isEnd(err) {
		return err
	}
	return cmp.Or(s.complete((*vec.Sealed)(b).Open(), (*vec.Sealed)(s.own).Open()), err)
}

// complete makes b the rows of own, which it spoils.
func (s *completingSplit) complete(b, own *vec.Batch) error {
	if own.N == 0 {
		return nil
	}
	constants := s.reader.req.constants
	s.zeros = vec.Extend(s.zeros, own.N)
	for i, c := range b.Schema {
		switch at := own.Schema.Index(c.Name); {
		case at < 0:
			at = constants.Schema.Index(c.Name)
			b.Cols[i].GatherCoded(constants.Cols[at], s.reader.dictionaries[at], s.zeros[:own.N])
		case own.Schema[at] == c:
			*b.Cols[i], *own.Cols[at] = *own.Cols[at], *b.Cols[i]
		default:
			retyped := &vec.Batch{Schema: b.Schema[i : i+1], Cols: b.Cols[i : i+1]}
			if err := history.Conform(retyped, own, nil, s.reader.name); err != nil {
				return err
			}
		}
	}
	b.N = own.N
	return nil
}
