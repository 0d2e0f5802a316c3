package nightly

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// This file is the rows that passes keep for themselves: in the tables of an output's store, or in memory.

// tableStep returns one that reads or writes a record's table.
func tableStep(r record, name string, schema graph.Schema) plan.Step {
	op := graph.Output{URI: r.ID + "/" + name + "/", Options: map[string]string{"format": "parquet"}}
	return plan.Step{Op: op, Dataset: &plan.Dataset{Stored: true, Schema: schema, Label: r.Label}}
}

func (t *target) hasTable(ctx context.Context, r record, name string) bool {
	return opens(ctx, t.store.tables, tableStep(r, name, nil))
}

// opens reports whether some stored rows are there, and whole as far as their connector can tell.
func opens(ctx context.Context, source connect.Source, step plan.Step) bool {
	in, err := source.Open(ctx, connections.ReadRequest(step, connect.ReadRequest{BatchRows: 1}))
	return err == nil && in.Close() == nil
}

func (d *draft) readTable(t *target, r record, name string, schema graph.Schema) string {
	return d.read(t.step, "saved "+name, t.store.tables, tableStep(r, name, schema))
}

// writeTable saves some rows with the output's next record.
func (d *draft) writeTable(t *target, name string, schema graph.Schema, from string) {
	if d.shared[t.step.ID+"/"+name] != "" { // A step that is never a checkpoint has copies.
		return
	}
	table := &tableWriter{target: t, step: tableStep(t.next, name, schema)}
	d.tables = append(d.tables, table)
	to := writing{output: table, op: table.step.Op.(graph.Output), dataset: &plan.Dataset{Schema: schema}}
	d.shared[t.step.ID+"/"+name] = d.write(t.step, "saving "+name, to, from)
}

// tableWriter is an output of the store's. It is committed at once, and counts only when its record is.
type tableWriter struct {
	connect.Output
	target *target
	step   plan.Step
}

func (w *tableWriter) open(ctx context.Context, writers int) (err error) {
	op, d := w.step.Op.(graph.Output), w.step.Dataset
	req := connect.WriteRequest{URI: op.URI, Options: op.Options, Schema: d.Schema, Label: d.Label, Writers: writers, ReadBack: true}
	w.Output, err = w.target.store.tables.Create(ctx, req)
	return w.blame(err)
}

func (w *tableWriter) finish(ctx context.Context) error {
	token, err := w.Prepare(ctx, connect.PrepareRequest{Final: true})
	if err == nil {
		err = w.target.store.tables.Commit(ctx, token)
	}
	return w.blame(err)
}

func (w *tableWriter) blame(err error) error {
	if err == nil {
		return nil
	}
	return fault.Blame(w.target.step, fmt.Errorf("saving its state under %s: %w", w.target.store.folder, err))
}

func (w *tableWriter) close() {
	if w.Output != nil {
		_ = w.Close() // The next build sweeps what is left.
	}
}

// discard is an output that keeps nothing. A pass only ever writes.
type discard struct{ connect.Output }

func (discard) Write(context.Context, int, *column.Batch) error { return nil }

// deletions is an output of the keys that another is to delete.
type deletions struct {
	connect.Output
	to connect.Upserter
}

func (d deletions) Write(ctx context.Context, _ int, keys *column.Batch) error {
	return d.to.Delete(ctx, keys)
}

// collector is an output that keeps its rows in memory.
type collector struct {
	connect.Output
	mu   sync.Mutex
	rows *vec.Batch
}

func (c *collector) Write(_ context.Context, _ int, b *column.Batch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rows.Append((*vec.Sealed)(b).Open())
	return nil
}

// heldRows is a source of some rows in memory, which are all in its first partition. The zero value has none.
type heldRows struct {
	rows *vec.Batch
	req  connect.ReadRequest
	next int
}

func heldStep(schema graph.Schema) plan.Step {
	return plan.Step{Op: graph.Input{Schema: schema}, Dataset: &plan.Dataset{Schema: schema}}
}

func (h heldRows) Open(_ context.Context, req connect.ReadRequest) (connect.Input, error) {
	h.req = req
	return &h, nil
}

func (h *heldRows) Partitions(context.Context) (list connect.Listing, _ error) {
	for i := range max(h.req.Partitions, 1) {
		list.Names = append(list.Names, strconv.Itoa(i))
	}
	return list, nil
}

func (h *heldRows) Read(_ context.Context, partition string, _ []byte) (connect.Reader, error) {
	if partition != "0" {
		return &heldRows{}, nil
	}
	return h, nil
}

func (h *heldRows) Next(context.Context) (connect.Split, error) {
	if h.rows == nil || h.next == h.rows.N {
		return nil, io.EOF
	}
	columns, err := vec.Project(h.rows.Schema, h.req.Columns)
	if err != nil {
		return nil, err
	}
	sel := vec.Span(nil, h.next, min(h.next+h.req.BatchRows, h.rows.N))
	h.next += len(sel)
	return heldSplit{columns.View(h.rows.Only(sel))}, nil
}

func (*heldRows) Position() []byte { return nil }
func (*heldRows) Close() error     { return nil }

type heldSplit struct{ rows *vec.Batch }

func (s heldSplit) Read(_ context.Context, b *column.Batch) error {
	(*vec.Sealed)(b).Open().Append(s.rows)
	return io.EOF
}
