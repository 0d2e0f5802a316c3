package memory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/history"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
)

const tokenLayout = "memory 1 %s %d" // the store's ID, and the key of what is prepared

// CheckWrite implements [connect.WriteChecker].
func (s *Store) CheckWrite(req connect.WriteRequest) error {
	_, err := nameOf(req.URI)
	in := option.NewParser(req.Options)
	in.Text("writer") // Create checks it against the stream.
	return errors.Join(err, in.Err("writing to memory"))
}

// Create implements [connect.Sink].
func (s *Store) Create(_ context.Context, req connect.WriteRequest) (connect.Output, error) {
	if err := s.CheckWrite(req); err != nil {
		return nil, err
	}
	name, _ := nameOf(req.URI)
	s.lock()
	t := s.table(name)
	defer s.announce(t)
	f, err := t.feedOf(req.Options["writer"])
	if err != nil {
		return nil, err
	}
	if f.busy {
		return nil, fmt.Errorf("another job is writing %q: wait for it to end", req.URI)
	}
	f.busy = true
	req.Writers, req.Schema = max(req.Writers, 1), slices.Clone(req.Schema)
	return &output{store: s, table: t, feed: f, req: req, rows: make([]pile, req.Writers)}, nil
}

func (t *table) feedOf(writer string) (*feed, error) {
	switch {
	case t.stream == nil && writer == "":
		return t.feeds[0], nil
	case t.stream == nil:
		return nil, fmt.Errorf("%q is not a stream with the writer %q: declare it with NewStream first", t.name, writer)
	case t.closed:
		return nil, fmt.Errorf("stream %q is closed", t.name)
	case t.stream.Partitions > 0:
		return nil, fmt.Errorf("stream %q is fed by the host, so no output can write to it", t.name)
	}
	for _, f := range t.feeds {
		if f.writer == writer {
			return f, nil
		}
	}
	return nil, fmt.Errorf("stream %q has the writers %q, and the output's option \"writer\" is %q", t.name, t.stream.Writers, writer)
}

type output struct {
	store  *Store
	table  *table
	feed   *feed
	req    connect.WriteRequest
	rows   []pile // by writer
	closed bool
}

type prepared struct {
	table *table
	feed  *feed
	req   connect.WriteRequest
	rows  []pile
	connect.PrepareRequest
}

func (o *output) Write(ctx context.Context, writer int, b *column.Batch) error {
	switch {
	case writer < 0 || writer >= len(o.rows):
		return fmt.Errorf("%q has no writer %d", o.req.URI, writer)
	case !slices.Equal(b.Schema(), o.req.Schema):
		return fmt.Errorf("rows of (%s) do not fit %q, which has (%s)", b.Schema(), o.req.URI, o.req.Schema)
	}
	o.store.lock()
	var err error
	for err == nil && o.full() {
		err = o.store.await(ctx, o.table)
	}
	o.store.mu.Unlock()
	if err == nil {
		o.rows[writer].add(inner(b))
	}
	return err
}

// full reports whether the output must wait for its readers. It need not while one
// of its partitions is drained: they may want that one before they take any more
// of the others, and only this output's next commit can fill it.
func (o *output) full() bool {
	if o.table.stream == nil || o.table.stream.Backlog == 0 || o.table.closed {
		return false
	}
	over := false
	for _, p := range o.feed.parts[:o.feed.active] {
		if p.unread() == 0 {
			return false
		}
		over = over || p.unread() >= int64(o.table.stream.Backlog)
	}
	return over
}

func (o *output) Prepare(_ context.Context, req connect.PrepareRequest) (connect.Token, error) {
	s := o.store
	s.lock()
	defer s.mu.Unlock()
	req.Clear = req.Clear || !o.req.Append && !req.Keep
	p := &prepared{o.table, o.feed, o.req, o.rows, req}
	if o.closed || o.table.closed {
		return nil, fmt.Errorf("%q is closed", o.req.URI)
	}
	if err := p.fits(); err != nil {
		return nil, err
	}
	if len(o.table.feeds) > 1 && o.table.schema == nil {
		o.table.schema = o.req.Schema // so that no other writer can prepare other columns
	}
	key := s.tick()
	s.prepared[key], o.rows = p, make([]pile, len(o.rows))
	return fmt.Appendf(nil, tokenLayout, s.id, key), nil
}

// fits fails if the rows cannot be put beside those that will stay.
func (p *prepared) fits() error {
	t, f := p.table, p.feed
	switch {
	case len(t.feeds) > 1 && t.schema != nil && !sameColumns(t.schema, p.req.Schema):
		return fmt.Errorf("rows of (%s) cannot be added to %q, which has (%s)", p.req.Schema, t.name, t.schema)
	case p.Clear || f.empty():
		return nil
	case p.req.Partitioned && (f.spread == byChance || len(f.parts) != len(p.rows)), !p.req.Partitioned && f.spread == byKey:
		return fmt.Errorf("%q is partitioned otherwise than the rows to append: partition them as it is, or replace it", t.name)
	}
	return nil
}

// Commit implements [connect.Sink]. It does nothing for another store's token,
// whose rows went with that store whether or not they were committed.
func (s *Store) Commit(_ context.Context, token connect.Token) error {
	var id string
	var key int64
	if _, err := fmt.Sscanf(string(token), tokenLayout, &id, &key); err != nil {
		return errors.New("the token is not one of a store in memory")
	}
	s.lock()
	p := s.prepared[key]
	if id != s.id || p == nil {
		defer s.mu.Unlock()
		if _, lost := s.aborted[key]; lost && id == s.id {
			return errors.New("the token's rows were discarded before they were committed")
		}
		return nil
	}
	defer s.announce(p.table)
	if err := p.fits(); err != nil {
		return err
	}
	delete(s.prepared, key)
	f := p.feed
	if p.Clear {
		f.clear()
	}
	hasRows := slices.ContainsFunc(p.rows, func(rows pile) bool { return len(rows) > 0 })
	f.history = f.history.Append(history.Of(p.req, p.PrepareRequest, hasRows))
	p.table.appended = p.req.Append || len(p.req.UpsertKey) > 0
	p.table.add(f, p.req.Schema, p.rows, s.tick())
	f.spread, f.ended, f.build = byChance, p.Final, p.req.Build
	if p.req.Partitioned {
		f.spread = byKey
	}
	return nil
}

func (o *output) Abort(context.Context) error {
	s := o.store
	s.lock()
	defer s.mu.Unlock()
	if !o.closed {
		clear(o.rows)
		s.discard(func(p *prepared) bool { return p.feed == o.feed })
	}
	return nil
}

func (s *Store) discard(which func(*prepared) bool) {
	maps.DeleteFunc(s.prepared, func(key int64, p *prepared) bool {
		if which(p) {
			s.aborted[key] = struct{}{}
		}
		return which(p)
	})
}

func (o *output) Close() error {
	o.store.lock()
	defer o.store.mu.Unlock()
	if !o.closed {
		o.closed, o.feed.busy = true, false
		clear(o.rows)
	}
	return nil
}
