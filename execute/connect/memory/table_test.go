package memory_test

import (
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/connecttest"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
)

const uri = "memory://t"

type row struct {
	N int64 `pipeplan:"n"`
}

var _ interface {
	connect.Source
	connect.Sink
	connect.Versioner
	connect.ReadChecker
	connect.WriteChecker
} = (*memory.Store)(nil)

func holds(t *testing.T, store *memory.Store, want ...int64) {
	t.Helper()
	rows, err := memory.Get[row](store, "t")
	connecttest.OK(t, err)
	var got []int64
	for _, r := range rows {
		got = append(got, r.N)
	}
	connecttest.Equal(t, got, want)
}

func TestLargeTableIsSplitAndProjected(t *testing.T) {
	type wide struct {
		Other string
		row
	}
	rows, want := make([]wide, 20_000), make([]int64, 20_000)
	for i := range rows {
		rows[i].N, want[i] = int64(i), int64(i)
	}
	var store memory.Store
	connecttest.OK(t, memory.Put(&store, "t", rows))
	in, err := connecttest.Open(&store, connect.ReadRequest{URI: uri})
	connecttest.OK(t, err)
	connecttest.OK(t, store.PutBatches("t", connecttest.Batch(-1))) // the open input does not see this
	r, err := in.Read(t.Context(), "0", nil)
	connecttest.OK(t, err)
	var got [][]int64
	for s, _ := r.Next(t.Context()); s != nil; s, _ = r.Next(t.Context()) {
		some, err := connecttest.Rows(s)
		connecttest.OK(t, err)
		got = append(got, some)
	}
	if len(got) < 2 || !slices.Equal(slices.Concat(got...), want) {
		t.Errorf("%d splits gave %d rows, or the wrong ones", len(got), len(slices.Concat(got...)))
	}

	in, err = store.Open(t.Context(), connect.ReadRequest{URI: uri, Schema: connecttest.Schema(), BatchRows: 5})
	connecttest.OK(t, err)
	r, err = in.Read(t.Context(), "0", nil)
	connecttest.OK(t, err)
	s, err := r.Next(t.Context())
	connecttest.OK(t, err)
	none := column.NewBatch(nil)
	connecttest.OK(t, s.Read(t.Context(), none))
	connecttest.Equal(t, none.Len(), 1)
}

func TestReadsAreChecked(t *testing.T) {
	var store memory.Store
	fault := func(req connect.ReadRequest) error {
		_, err := connecttest.Read(&store, req)
		return err
	}
	connecttest.Refused(t, fault(connect.ReadRequest{URI: uri}), `no table or stream "t"`)
	connecttest.Refused(t, fault(connect.ReadRequest{URI: "memory://"}), "names no table")
	connecttest.OK(t, store.PutBatches("t", connecttest.Batch(1), connecttest.Batch()))
	connecttest.Holds(t, &store, connect.ReadRequest{URI: uri, Partitions: 2}, []int64{1}, nil)
	connecttest.Refused(t, fault(connect.ReadRequest{URI: uri, Partitions: 3}), "has 2 partitions, but 3")
	connecttest.Refused(t, fault(connect.ReadRequest{URI: uri, Options: map[string]string{"format": "csv"}}), `"format" is not an option`)
	connecttest.OK(t, memory.Put(&store, "t", []Audit{}))
	connecttest.Refused(t, fault(connect.ReadRequest{URI: uri}), `no column "n"`)
	connecttest.OK(t, memory.Put(&store, "t", []struct {
		N float64 `pipeplan:"n"`
	}{}))
	connecttest.Refused(t, fault(connect.ReadRequest{URI: uri}), "is float64, but is declared as int64")
}

func TestReplaceAppendAndLabels(t *testing.T) {
	var store memory.Store
	versions := map[string]bool{}
	write := func(req connect.WriteRequest, rows ...[]int64) {
		t.Helper()
		before, _ := store.Version(t.Context(), connect.ReadRequest{URI: uri})
		if versions[before] {
			t.Errorf("the version %q has come before", before)
		}
		versions[before], req.URI = true, uri
		connecttest.OK(t, connecttest.Write(&store, req, rows...))
	}
	write(connect.WriteRequest{Label: connecttest.Label("pii")}, []int64{1}, []int64{2})
	write(connect.WriteRequest{Append: true, Label: connecttest.Label("hr")}, []int64{3})
	holds(t, &store, 1, 2, 3)
	_, err := connecttest.Read(&store, connect.ReadRequest{URI: uri, Label: connecttest.Label("hr")})
	connecttest.Refused(t, err, `label "hr, pii"`)
	connecttest.Holds(t, &store, connect.ReadRequest{URI: uri, Label: connecttest.Label("hr", "pii")}, []int64{1, 3}, []int64{2})

	write(connect.WriteRequest{Partitioned: true}, nil, []int64{4})
	write(connect.WriteRequest{Partitioned: true, Append: true}, []int64{5}, []int64{6})
	connecttest.Holds(t, &store, connect.ReadRequest{URI: uri, Partitions: 2}, []int64{5}, []int64{4, 6})
	partitioned := connect.WriteRequest{URI: uri, Append: true, Partitioned: true}
	connecttest.Refused(t, connecttest.Write(&store, partitioned, nil), "partitioned otherwise")
	connecttest.Refused(t, connecttest.Write(&store, connect.WriteRequest{URI: uri, Append: true}, nil, nil), "partitioned otherwise")
	connecttest.OK(t, store.Delete("t"))
	_, err = store.GetBatch("t")
	connecttest.Refused(t, err, "no table")
}

func TestTwoSteps(t *testing.T) {
	var store memory.Store
	connecttest.OK(t, store.PutBatches("t", connecttest.Batch(1)))
	req := connect.WriteRequest{URI: uri, Append: true}
	out, err := connecttest.Create(&store, req)
	connecttest.OK(t, err)
	_, err = connecttest.Create(&store, req)
	connecttest.Refused(t, err, "another job is writing")
	connecttest.Refused(t, store.PutBatches("t", connecttest.Batch()), "a job is writing")
	connecttest.Refused(t, store.Delete("t"), "a job is writing")
	token, err := connecttest.Prepare(out, connect.PrepareRequest{}, []int64{2})
	connecttest.OK(t, err)
	connecttest.OK(t, out.Close())
	holds(t, &store, 1)

	out, err = connecttest.Create(&store, req)
	connecttest.OK(t, err)
	connecttest.OK(t, store.Commit(t.Context(), token))
	connecttest.OK(t, store.Commit(t.Context(), token))
	connecttest.OK(t, new(memory.Store).Commit(t.Context(), token))
	holds(t, &store, 1, 2)

	token, err = connecttest.Prepare(out, connect.PrepareRequest{}, []int64{3})
	connecttest.OK(t, err)
	connecttest.OK(t, out.Abort(t.Context()))
	connecttest.Refused(t, store.Commit(t.Context(), token), "discarded")
	connecttest.Refused(t, store.Commit(t.Context(), connect.Token("x")), "not one of")
	connecttest.OK(t, connecttest.Commit(&store, out, connect.PrepareRequest{Clear: true}, []int64{4}))
	holds(t, &store, 4)
}
