package datafile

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

// Request is the input's request for some columns, in the terms of one file. Its own columns are
// those that the file has, with the types that they were written with.
type Request struct {
	connect.ReadRequest
	// Constants is one row, of the wanted columns that the file lacks.
	Constants *vec.Batch
}

// RequestFor returns the one for some columns of a file.
func (in *Input) RequestFor(f *File, wanted graph.Schema) (Request, error) {
	req := in.Req
	req.Options = f.Kind.Options
	req, err := f.AsWritten(req)
	if err == nil && !req.Stored {
		req.Schema, err = in.ownColumns(f, req)
	}
	if err != nil {
		return Request{}, err
	}
	req.Columns = logic.Only(req.Schema, func(name string) bool { return wanted.Index(name) >= 0 })
	constants, err := in.constants(f, logic.Only(wanted, func(name string) bool { return req.Columns.Index(name) < 0 }))
	return Request{ReadRequest: req, Constants: constants}, err
}

// constants returns one row, of some columns that a file lacks.
func (in *Input) constants(f *File, columns graph.Schema) (*vec.Batch, error) {
	row := vec.NewBatch(columns)
	row.N = 1
	for i, c := range columns {
		v, err := in.constant(f, c)
		if err != nil {
			return nil, err
		}
		row.Cols[i].AppendScalar(v)
	}
	return row, nil
}

func (in *Input) constant(f *File, c graph.Column) (value.Scalar, error) {
	if c.Name != in.Paths.FileColumn {
		if v, recorded, err := f.Value(c); recorded || err != nil {
			return v, err
		}
	}
	if in.Req.Stored {
		return value.Scalar{Null: true}, nil
	}
	return in.Paths.value(f.Data.Name, c)
}

// ownColumns returns those of a request that are to be read from the file itself.
func (in *Input) ownColumns(f *File, req connect.ReadRequest) (graph.Schema, error) {
	req.Schema = slices.DeleteFunc(slices.Clone(req.Schema), func(c graph.Column) bool { return c.Name == in.Paths.FileColumn })
	supplied := in.Paths.Supplied(f.Data.Name, req.Schema)
	if len(supplied) == 0 && req.Options["sparse"] != "true" {
		return req.Schema, nil
	}
	lacked, err := f.Kind.Format.Lacks(f.Data, req, supplied)
	f.Data.Supplied = slices.DeleteFunc(supplied, func(name string) bool { return !slices.Contains(lacked, name) })
	return slices.DeleteFunc(req.Schema, func(c graph.Column) bool { return slices.Contains(lacked, c.Name) }), err
}

// IsEmptyPart reports whether the fault in reading a file is only that it has nothing in it, as one of several may.
func (in *Input) IsEmptyPart(f *File, err error) bool {
	if err == nil || f.Ours || f.Alone && !in.Follow || f.Data.Size > 0 && !errors.Is(err, format.ErrEmpty) {
		return false
	}
	format.Note(in.Req, f.Data.Name, "there is nothing in it, so it was taken to have no rows")
	return true
}

// read starts decoding a file.
func (in *Input) read(f *File, wanted Scan, position []byte) (connect.Reader, error) {
	r, err := in.decode(f, wanted, position)
	if in.IsEmptyPart(f, err) {
		return noRows{}, nil
	}
	return r, err
}

func (in *Input) decode(f *File, wanted Scan, position []byte) (r connect.Reader, err error) {
	req, err := in.RequestFor(f, wanted.Columns)
	switch {
	case err != nil && in.isUnneeded(f, wanted, err), err == nil && Excludes(wanted.Filters, req.Constants):
		return noRows{}, nil
	case err != nil:
		return nil, err
	}
	filters := slices.DeleteFunc(slices.Clone(wanted.Filters), func(f connect.Filter) bool { return !within(f.Columns(), req.Columns) })
	if scanner, ok := f.Kind.Format.(format.Scanner); ok && len(filters) > 0 {
		r, err = scanner.Scan(f.Data, req.ReadRequest, filters)
	} else {
		r, err = f.Kind.Format.Read(f.Data, req.ReadRequest, position)
	}
	if err != nil || slices.Equal(req.Columns, wanted.Columns) {
		return r, err
	}
	whole := &completingReader{Reader: r, name: f.Data.Name, req: req}
	for _, v := range req.Constants.Cols {
		whole.dictionaries = append(whole.dictionaries, v.AsDictionary())
	}
	return whole, nil
}

func within(columns, all graph.Schema) bool {
	return !slices.ContainsFunc(columns, func(c graph.Column) bool { return !slices.Contains(all, c) })
}

// Excludes reports whether the constants of a file alone show that some filter drops all its rows.
func Excludes(filters []connect.Filter, constants *vec.Batch) bool {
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
func (in *Input) isUnneeded(f *File, wanted Scan, fault error) bool {
	if _, unread := errors.AsType[*fs.PathError](fault); unread || errors.Is(fault, dataset.ErrChanged) || in.Req.Stored {
		return false
	}
	supplied := in.Paths.Supplied(f.Data.Name, wanted.Columns)
	constants, err := in.constants(f, logic.Pick(wanted.Columns, supplied))
	return err == nil && Excludes(wanted.Filters, constants)
}

type noRows struct{}

func (noRows) Next(context.Context) (connect.Split, error) { return nil, io.EOF }
func (noRows) Position() []byte                            { return nil }
func (noRows) Close() error                                { return nil }

// completingReader gives the wanted columns, of a file that is read with others.
type completingReader struct {
	connect.Reader
	name         string
	req          Request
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
	if err != nil && !IsEnd(err) {
		return err
	}
	return cmp.Or(s.complete((*vec.Sealed)(b).Open(), (*vec.Sealed)(s.own).Open()), err)
}

// complete makes b the rows of own, which it spoils.
func (s *completingSplit) complete(b, own *vec.Batch) error {
	if own.N == 0 {
		return nil
	}
	constants := s.reader.req.Constants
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
