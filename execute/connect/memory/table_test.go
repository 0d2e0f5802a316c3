package memory_test

import (
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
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
	harness.OK(t, err)
	var got []int64
	for _, r := range rows {
		got = append(got, r.N)
	}
	harness.Equal(t, got, want)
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
	harness.OK(t, memory.Put(&store, "t", rows))
	in, err := harness.Open(&store, connect.ReadRequest{URI: uri})
	harness.OK(t, err)
	harness.OK(t, store.PutBatches("t", harness.Batch(-1))) // the open input does not see this
	r, err := in.Read(t.Context(), "0", nil)
	harness.OK(t, err)
	var got [][]int64
	for s, _ := r.Next(t.Context()); s != nil; s, _ = r.Next(t.Context()) {
		some, err := harness.Rows(s)
		harness.OK(t, err)
		got = append(got, some)
	}
	if len(got) < 2 || !slices.Equal(slices.Concat(got...), want) {
		t.Errorf("%d splits gave %d rows, or the wrong ones", len(got), len(slices.Concat(got...)))
	}

	in, err = store.Open(t.Context(), connect.ReadRequest{URI: uri, Schema: harness.Schema(), BatchRows: 5})
	harness.OK(t, err)
	r, err = in.Read(t.Context(), "0", nil)
	harness.OK(t, err)
	s, err := r.Next(t.Context())
	harness.OK(t, err)
	none := column.NewBatch(nil)
	harness.OK(t, s.Read(t.Context(), none))
	harness.Equal(t, none.Len(), 1)
}

func TestReadsAreChecked(t *testing.T) {
	var store memory.Store
	fault := func(req connect.ReadRequest) error {
		_, err := harness.Read(&store, req)
		return err
	}
	harness.Refused(t, fault(connect.ReadRequest{URI: uri}), `no table or stream "t"`)
	harness.Refused(t, fault(connect.ReadRequest{URI: "memory://"}), "names no table")
	harness.OK(t, store.PutBatches("t", harness.Batch(1), harness.Batch()))
	harness.Holds(t, &store, connect.ReadRequest{URI: uri, Partitions: 2}, []int64{1}, nil)
	harness.Refused(t, fault(connect.ReadRequest{URI: uri, Partitions: 3}), "has 2 partitions, but 3")
	harness.Refused(t, fault(connect.ReadRequest{URI: uri, Options: map[string]string{"format": "csv"}}), `"format" is not an option`)
	harness.OK(t, memory.Put(&store, "t", []Audit{}))
	harness.Refused(t, fault(connect.ReadRequest{URI: uri}), `no column "n"`)
	harness.OK(t, memory.Put(&store, "t", []struct {
		N float64 `pipeplan:"n"`
	}{}))
	harness.Refused(t, fault(connect.ReadRequest{URI: uri}), "is float64, but is declared as int64")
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
		harness.OK(t, harness.Write(&store, req, rows...))
	}
	write(connect.WriteRequest{Label: harness.Label("pii")}, []int64{1}, []int64{2})
	write(connect.WriteRequest{Append: true, Label: harness.Label("hr")}, []int64{3})
	holds(t, &store, 1, 2, 3)
	_, err := harness.Read(&store, connect.ReadRequest{URI: uri, Label: harness.Label("hr")})
	harness.Refused(t, err, `label "hr, pii"`)
	harness.Holds(t, &store, connect.ReadRequest{URI: uri, Label: harness.Label("hr", "pii")}, []int64{1, 3}, []int64{2})

	write(connect.WriteRequest{Partitioned: true}, nil, []int64{4})
	write(connect.WriteRequest{Partitioned: true, Append: true}, []int64{5}, []int64{6})
	harness.Holds(t, &store, connect.ReadRequest{URI: uri, Partitions: 2}, []int64{5}, []int64{4, 6})
	partitioned := connect.WriteRequest{URI: uri, Append: true, Partitioned: true}
	harness.Refused(t, harness.Write(&store, partitioned, nil), "partitioned otherwise")
	harness.Refused(t, harness.Write(&store, connect.WriteRequest{URI: uri, Append: true}, nil, nil), "partitioned otherwise")
	harness.OK(t, store.Delete("t"))
	_, err = store.GetBatch("t")
	harness.Refused(t, err, "no table")
}

func TestTwoSteps(t *testing.T) {
	var store memory.Store
	harness.OK(t, store.PutBatches("t", harness.Batch(1)))
	req := connect.WriteRequest{URI: uri, Append: true}
	out, err := harness.Create(&store, req)
	harness.OK(t, err)
	_, err = harness.Create(&store, req)
	harness.Refused(t, err, "another job is writing")
	harness.Refused(t, store.PutBatches("t", harness.Batch()), "a job is writing")
	harness.Refused(t, store.Delete("t"), "a job is writing")
	token, err := harness.Prepare(out, connect.PrepareRequest{}, []int64{2})
	harness.OK(t, err)
	harness.OK(t, out.Close())
	holds(t, &store, 1)

	out, err = harness.Create(&store, req)
	harness.OK(t, err)
	harness.OK(t, store.Commit(t.Context(), token))
	harness.OK(t, store.Commit(t.Context(), token))
	harness.OK(t, new(memory.Store).Commit(t.Context(), token))
	holds(t, &store, 1, 2)

	token, err = harness.Prepare(out, connect.PrepareRequest{}, []int64{3})
	harness.OK(t, err)
	harness.OK(t, out.Abort(t.Context()))
	harness.Refused(t, store.Commit(t.Context(), token), "discarded")
	harness.Refused(t, store.Commit(t.Context(), connect.Token("x")), "not one of")
	harness.OK(t, harness.Commit(&store, out, connect.PrepareRequest{Clear: true}, []int64{4}))
	holds(t, &store, 4)
}
