// Package harness uses a connector as a runner would, for the connectors' own tests.
// Its tables have one int64 column, n.
package harness

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
)

// Schema returns the schema of the tables.
func Schema() graph.Schema { return graph.Schema{{Name: "n", Type: graph.Int64()}} }

// Label returns a label with some markings.
func Label(names ...string) markings.Label { return markings.Label{Markings: names} }

// Batch returns some rows.
func Batch(rows ...int64) *column.Batch {
	b := column.NewBatch(Schema())
	for _, n := range rows {
		_ = b.AppendRow(n) // cannot fail
	}
	return b
}

// Create opens an output, with one writer unless the request says otherwise.
func Create(sink connect.Sink, req connect.WriteRequest) (connect.Output, error) {
	req.Schema, req.Writers = Schema(), max(req.Writers, 1)
	return sink.Create(context.Background(), req)
}

// Prepare writes rows[i] with writer i, and prepares.
func Prepare(out connect.Output, req connect.PrepareRequest, rows ...[]int64) (connect.Token, error) {
	for writer, some := range rows {
		if err := out.Write(context.Background(), writer, Batch(some...)); err != nil {
			return nil, err
		}
	}
	return out.Prepare(context.Background(), req)
}

// Commit is [Prepare], and then commits.
func Commit(sink connect.Sink, out connect.Output, req connect.PrepareRequest, rows ...[]int64) error {
	token, err := Prepare(out, req, rows...)
	if err != nil {
		return err
	}
	return sink.Commit(context.Background(), token)
}

// Write does all that a job does to an output, with a writer for each of rows.
func Write(sink connect.Sink, req connect.WriteRequest, rows ...[]int64) error {
	req.Writers = len(rows)
	out, err := Create(sink, req)
	if err != nil {
		return err
	}
	if err = out.Abort(context.Background()); err == nil {
		err = Commit(sink, out, connect.PrepareRequest{Final: true}, rows...)
	}
	return errors.Join(err, out.Close())
}

// Open opens an input.
func Open(source connect.Source, req connect.ReadRequest) (connect.Input, error) {
	req.Schema, req.Columns, req.BatchRows = Schema(), Schema(), 1000
	return source.Open(context.Background(), req)
}

// Rows reads a split.
func Rows(s connect.Split) (rows []int64, err error) {
	for b := Batch(); ; b.Reset() {
		if err := s.Read(context.Background(), b); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		for i := range b.Len() {
			rows = append(rows, b.Column(0).Int64(i))
		}
	}
}

// Drain reads what a reader has now, and reports whether its partition has ended.
func Drain(r connect.Reader) (rows []int64, ended bool, err error) {
	for {
		s, err := r.Next(context.Background())
		if errors.Is(err, io.EOF) {
			return rows, true, nil
		} else if s == nil {
			return rows, false, err
		}
		more, err := Rows(s)
		rows = append(rows, more...)
		if err != nil {
			return rows, false, err
		}
	}
}

// Resume is [Drain] on a new reader, which it starts at *position and leaves there.
func Resume(in connect.Input, partition string, position *[]byte) (rows []int64, ended bool, err error) {
	r, err := in.Read(context.Background(), partition, *position)
	if err != nil {
		return nil, false, err
	}
	defer r.Close()
	if rows, ended, err = Drain(r); err == nil {
		*position = r.Position()
	}
	return rows, ended, err
}

// Partitions returns what each partition of an input has now.
func Partitions(in connect.Input) (all [][]int64, err error) {
	list, err := in.Partitions(context.Background())
	for i := 0; err == nil && i < len(list.Names); i++ {
		var rows []int64
		rows, _, err = Resume(in, list.Names[i], new([]byte))
		all = append(all, rows)
	}
	return all, err
}

// Read opens an input and returns its [Partitions].
func Read(source connect.Source, req connect.ReadRequest) ([][]int64, error) {
	in, err := Open(source, req)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return Partitions(in)
}

// OK stops the test if there is an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Refused fails the test unless there is an error that says each of some things.
func Refused(t testing.TB, err error, says ...string) {
	t.Helper()
	for _, s := range says {
		if err == nil || !strings.Contains(err.Error(), s) {
			t.Errorf("got the error %v, want one that says %q", err, s)
		}
	}
}

// Equal fails the test unless two values are equal, taking nil for empty.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// Holds fails the test unless an input has these partitions.
func Holds(t testing.TB, source connect.Source, req connect.ReadRequest, want ...[]int64) {
	t.Helper()
	got, err := Read(source, req)
	OK(t, err)
	Equal(t, got, want)
}

// Gives fails the test unless [Resume] gives these rows and this end.
func Gives(t testing.TB, in connect.Input, partition string, position *[]byte, ends bool, want ...int64) {
	t.Helper()
	got, ended, err := Resume(in, partition, position)
	OK(t, err)
	Equal(t, got, want)
	if ended != ends {
		t.Errorf("partition %s: ended is %v, want %v", partition, ended, ends)
	}
}

// Lists fails the test unless an input has this listing.
func Lists(t testing.TB, in connect.Input, growing bool, names ...string) {
	t.Helper()
	got, err := in.Partitions(context.Background())
	OK(t, err)
	Equal(t, got, connect.Listing{Names: names, Growing: growing})
}
