package connecttest

import (
	"context"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
)

// bench is one case's use of a place.
type bench struct {
	Place
	ctx    context.Context
	schema graph.Schema
	label  markings.Label // that its readers assume

	source  connect.Source
	sink    connect.Sink
	outputs []connect.Output
	builds  int
	added   []row // by add
}

// restart stands for a process that ends, having aborted nothing, and the start of another.
func (b *bench) restart() {
	b.closeOutputs()
	b.source, b.sink = b.Connect()
}

func (b *bench) closeOutputs() {
	for _, out := range b.outputs {
		_ = out.Close() // The cases that end well check that themselves.
	}
	b.outputs = nil
}

// all runs some steps until one fails.
func all(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// failed names the call that an error is of, unless that is nil.
func failed(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", call, err)
}

func claims(connector any, feature string) bool {
	return logic.Claimed(connector, "connector", []string{feature}) == nil
}

// writeRequest returns one that replaces, for a build of its own.
func (b *bench) writeRequest() connect.WriteRequest {
	b.builds++
	return connect.WriteRequest{
		URI: b.URI, Options: b.Options, Schema: b.schema, Writers: 1, ReadBack: b.source != nil, Build: fmt.Sprintf("build-%d", b.builds),
	}
}

func (b *bench) appendRequest() connect.WriteRequest {
	req := b.writeRequest()
	req.Append = true
	return req
}

// anyRequest returns one that appends if the sink can, and otherwise replaces.
func (b *bench) anyRequest() connect.WriteRequest {
	req := b.appendRequest()
	req.Append = b.checkWrite(req) == nil
	return req
}

func (b *bench) checkWrite(req connect.WriteRequest) error {
	if b.sink == nil {
		return skip("there is no sink")
	}
	if checker, ok := b.sink.(connect.WriteChecker); ok {
		if err := checker.CheckWrite(req); err != nil {
			return skip("the sink refuses it: " + err.Error())
		}
	}
	return nil
}

func (b *bench) create(req connect.WriteRequest) (connect.Output, error) {
	if err := b.checkWrite(req); err != nil {
		return nil, err
	}
	out, err := b.sink.Create(b.ctx, req)
	if err != nil {
		return nil, failed("Create", err)
	}
	b.outputs = append(b.outputs, out)
	return out, nil
}

// begin does what a runner does before its first Write.
func (b *bench) begin(req connect.WriteRequest) (connect.Output, error) {
	out, err := b.create(req)
	if err != nil {
		return nil, err
	}
	return out, failed("Abort", out.Abort(b.ctx))
}

// write spoils the batch afterwards, as a runner does.
func (b *bench) write(out connect.Output, writer int, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	batch := batchOf(b.schema, rows)
	err := out.Write(b.ctx, writer, batch)
	batch.Reset()
	for range rows {
		spoiled := make(row, len(b.schema))
		spoiled[0] = -1
		_ = batch.AppendRow(spoiled...) // Every schema takes that.
	}
	return failed("Write", err)
}

func (b *bench) prepare(out connect.Output, req connect.PrepareRequest, rows []row) (connect.Token, error) {
	if err := b.write(out, 0, rows); err != nil {
		return nil, err
	}
	token, err := out.Prepare(b.ctx, req)
	return token, failed("Prepare", err)
}

func (b *bench) commit(token connect.Token) error {
	return failed("Commit", b.sink.Commit(b.ctx, slices.Clone(token)))
}

func (b *bench) publish(out connect.Output, req connect.PrepareRequest, rows []row) error {
	token, err := b.prepare(out, req, rows)
	if err != nil {
		return err
	}
	return b.commit(token)
}

// close closes the latest output that is open.
func (b *bench) close() error {
	out := b.outputs[len(b.outputs)-1]
	b.outputs = b.outputs[:len(b.outputs)-1]
	return failed("Close", out.Close())
}

// job does all that a batch job does to an output.
func (b *bench) job(write connect.WriteRequest, prepare connect.PrepareRequest, rows []row) error {
	out, err := b.begin(write)
	if err != nil {
		return err
	}
	prepare.Final = true
	if err := b.publish(out, prepare, rows); err != nil {
		return err
	}
	return b.close()
}

// add adds rows to the place, by whatever means it has.
func (b *bench) add(rows []row) error {
	b.added = append(b.added, rows...)
	if b.Add != nil {
		return failed("Add", b.Add(batchOf(b.schema, rows)))
	}
	req := b.anyRequest()
	if !req.Append {
		rows = b.added
	}
	return b.job(req, connect.PrepareRequest{}, rows)
}

func (b *bench) lines(rows ...[]row) []string {
	return linesOf(batchOf(b.schema, slices.Concat(rows...)))
}

// holds fails unless just some rows are visible.
func (b *bench) holds(when string, rows ...[]row) error {
	want := b.lines(rows...)
	if b.Rows != nil {
		got, err := b.Rows()
		if err != nil {
			return failed("Rows", err)
		}
		return sameRows(when, linesOf(got), want)
	}
	req := b.readRequest()
	req.Stored = true
	got, err := b.read(b.source, req, len(want))
	if err != nil {
		return fmt.Errorf("%s: %w", when, err)
	}
	return sameRows(when, slices.Concat(got...), want)
}
