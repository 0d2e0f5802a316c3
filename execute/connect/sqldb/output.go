package sqldb

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/history"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// output sends nothing to the database before Prepare. By then its job has read
// its inputs, which may have held the pool's only connection, or a lock of SQLite.
type output struct {
	database *Database
	req      connect.WriteRequest
	name     string
	id       string

	mu     sync.Mutex
	spool  spool
	unlock func() // nil once it is closed
}

var _ connect.Upserter = (*output)(nil)

func (o *output) Write(_ context.Context, writer int, b *column.Batch) error {
	switch {
	case writer < 0 || writer >= max(o.req.Writers, 1):
		return fmt.Errorf("%q has no writer %d", o.name, writer)
	case !slices.Equal(b.Schema(), o.req.Schema):
		return fmt.Errorf("rows of (%s) do not fit %q, which is written with (%s)", b.Schema(), o.name, o.req.Schema)
	}
	return o.add((*vec.Sealed)(b).Open(), false)
}

// Delete stages each key as a row whose other columns are NULL.
func (o *output) Delete(_ context.Context, keys *column.Batch) error {
	var key graph.Schema
	for _, name := range o.req.UpsertKey {
		key = append(key, o.req.Schema[o.req.Schema.Index(name)])
	}
	if len(key) == 0 || !slices.Equal(keys.Schema(), key) {
		return fmt.Errorf("keys of (%s) do not fit %q, which is upserted by (%s)", keys.Schema(), o.name, key)
	}
	given := (*vec.Sealed)(keys).Open()
	rows := vec.NewBatch(o.req.Schema)
	if err := history.Conform(rows, given, given.Sel, o.name); err != nil {
		return err
	}
	return o.add(rows, true)
}

func (o *output) add(b *vec.Batch, deleted bool) error {
	if b.Rows() == 0 {
		return nil
	}
	encoded := b.Encode(nil)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.unlock == nil {
		return o.closed()
	}
	if err := o.spool.add(encoded, deleted); err != nil {
		return fmt.Errorf("%s: %w", writing(o.name), err)
	}
	return nil
}

func (o *output) closed() error { return writing(o.name).refuse("the output is closed") }

// inCharge calls f in a transaction, unless a newer writer has taken the table.
func (o *output) inCharge(ctx context.Context, f func(*session, table, record) error) error {
	return o.database.write(ctx, writing(o.name), func(s *session) error {
		t, r, err := lookUpToWrite(ctx, s, o.name)
		if err != nil {
			return err
		}
		if r.Writer != o.id {
			return s.refuse("this job has been fenced, since another has begun to write the table: run only one at a time")
		}
		return f(s, t, r)
	})
}

// Prepare fills a staging table, and then publishes it and takes that back, so that the database itself tries every constraint.
func (o *output) Prepare(ctx context.Context, req connect.PrepareRequest) (encoded connect.Token, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.unlock == nil {
		return nil, o.closed()
	}
	keeps := o.req.Append || req.Keep || len(o.req.UpsertKey) > 0
	tok := token{
		Table: o.name, ID: disk.NewID(), Schema: o.req.Schema, Key: o.req.UpsertKey,
		Clear: req.Clear || !keeps, KeepsRows: keeps,
	}
	err = o.inCharge(ctx, func(s *session, t table, r record) (err error) {
		st := &staging{target: t, token: tok}
		if st.columns, err = bind(ctx, s, t, r, o.req.Schema); err != nil {
			return err
		}
		if err := st.fill(ctx, s, &o.spool); err != nil {
			return err
		}
		if err := st.rehearse(ctx, s); err != nil {
			return err
		}
		st.Types = st.targetTypes()
		st.History = history.Of(o.req, req, st.Rows > 0)
		encoded, err = tokenFormat().Encode(st.token)
		return err
	})
	if err != nil {
		return nil, err
	}
	o.spool.reset()
	return encoded, nil
}

func (o *output) Abort(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.unlock == nil {
		return nil
	}
	o.spool.reset()
	return o.inCharge(ctx, func(s *session, t table, _ record) error {
		names, err := s.dialect.tablesIn(ctx, s, t.schema, t.stagingPrefix())
		for i := 0; err == nil && i < len(names); i++ {
			err = s.exec(ctx, "DROP TABLE "+t.sibling(names[i]))
		}
		return err
	})
}

func (o *output) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.unlock != nil {
		o.spool.reset()
		o.unlock()
		o.unlock = nil
	}
	return nil
}
