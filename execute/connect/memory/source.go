package memory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/history"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/rewrite"
)

// CheckRead implements [connect.ReadChecker].
func (s *Store) CheckRead(req connect.ReadRequest) error {
	_, err := nameOf(req.URI)
	if req.Stored {
		return err
	}
	return errors.Join(err, option.NewParser(req.Options).Err("reading from memory"))
}

// Version implements [connect.Versioner].
func (s *Store) Version(_ context.Context, req connect.ReadRequest) (string, error) {
	name, err := nameOf(req.URI)
	s.lock()
	defer s.mu.Unlock()
	if t := s.tables[name]; t != nil && t.version > 0 {
		return fmt.Sprintf("%s-%d", s.id, t.version), nil
	}
	return "", err
}

// Statistics implements [connect.Estimator]. It gives only the count of rows.
func (s *Store) Statistics(_ context.Context, req connect.ReadRequest) (known rewrite.Statistics, err error) {
	name, err := nameOf(req.URI)
	if err != nil {
		return known, err
	}
	s.lock()
	defer s.mu.Unlock()
	t, err := s.existing(name)
	if err != nil {
		return known, err
	}
	if err := t.admit(req); err != nil {
		return known, err
	}
	for _, p := range t.partitions() {
		known.Rows += p.end - p.first
	}
	known.Rows = max(known.Rows, 1) // Zero would mean that it is not known.
	return known, nil
}

// History implements [connect.Historian].
func (s *Store) History(_ context.Context, uri string) (h connect.History, found bool, err error) {
	name, err := nameOf(uri)
	s.lock()
	defer s.mu.Unlock()
	if t := s.tables[name]; t != nil && t.exists() {
		return t.history(), true, nil
	}
	return h, false, err
}

// Open implements [connect.Source]. A batch read sees the rows of this moment.
func (s *Store) Open(_ context.Context, req connect.ReadRequest) (connect.Input, error) {
	if err := s.CheckRead(req); err != nil {
		return nil, err
	}
	name, _ := nameOf(req.URI)
	s.lock()
	defer s.mu.Unlock()
	t, err := s.existing(name)
	if req.Stream && req.Stored {
		t = s.table(name)
	} else if err != nil {
		return nil, err
	}
	if err := t.admit(req); err != nil {
		return nil, err
	}
	// A table that no stream is writing is read to its present end, even as a stream.
	if !req.Stream || !req.Stored && t.stream == nil && t.feeds[0].ended {
		t = t.snapshot()
	}
	in := &input{store: s, table: t, req: req}
	if req.Wake != nil {
		in.watcher = &watcher{t, req.Wake}
		s.watchers[in.watcher] = struct{}{}
	}
	return in, nil
}

func (t *table) snapshot() *table {
	frozen := &table{name: t.name, schema: t.schema, version: t.version, closed: true, appended: t.appended}
	for _, f := range t.feeds {
		f := *f
		f.parts = slices.Clone(f.parts)
		for i, p := range f.parts {
			f.parts[i] = &partition{name: p.name, chunks: slices.Clone(p.chunks), first: p.first, end: p.end}
		}
		frozen.feeds = append(frozen.feeds, &f)
	}
	return frozen
}

type input struct {
	store   *Store
	table   *table
	req     connect.ReadRequest
	watcher *watcher
}

// current reports whether f's latest writer is the one that the input waits for.
func (in *input) current(f *feed) bool { return !in.req.Stored || f.build == in.req.Build }

func (in *input) ended(f *feed) bool { return in.table.closed || f.ended && in.current(f) }

func (in *input) Partitions(context.Context) (connect.Listing, error) {
	in.store.lock()
	defer in.store.mu.Unlock()
	t := in.table
	var list connect.Listing
	// Until every writer has committed, none is listed: a reader that went ahead
	// with some would find the rows of the others late.
	if !t.closed && slices.ContainsFunc(t.feeds, func(f *feed) bool { return f.active == 0 }) {
		if len(t.feeds) > 1 || in.req.Partitions == 0 {
			return connect.Listing{Growing: true}, nil
		}
		for i := range in.req.Partitions {
			list.Names = append(list.Names, t.feeds[0].partitionName(i))
		}
		return list, nil
	}
	for _, p := range t.partitions() {
		list.Names = append(list.Names, p.name)
	}
	if in.req.Partitions > 0 {
		return list, in.checkCount()
	}
	hostFed := t.stream != nil && t.stream.Partitions > 0
	list.Growing = !hostFed && slices.ContainsFunc(t.feeds, func(f *feed) bool { return !in.ended(f) })
	return list, nil
}

func (in *input) checkCount() error {
	if n := len(in.table.partitions()); in.req.Partitions > 0 && n != in.req.Partitions {
		return fmt.Errorf("%q has %d partitions, but %d are declared", in.table.name, n, in.req.Partitions)
	}
	return nil
}

func (in *input) Close() error {
	in.store.lock()
	defer in.store.mu.Unlock()
	delete(in.store.watchers, in.watcher)
	return nil
}

// split is some of a chunk's rows.
type split struct {
	table     string
	rows      *vec.Batch
	from      int
	batchRows int
	sel       []uint32
}

func (s *split) Read(_ context.Context, b *column.Batch) error {
	n := min(s.rows.N-s.from, max(s.batchRows, 1))
	if n == 0 {
		return io.EOF
	}
	s.sel = vec.Span(s.sel, s.from, s.from+n)
	s.from += n
	return history.Conform(inner(b), s.rows, s.sel, s.table)
}
