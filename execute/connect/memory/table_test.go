package memory_test

import (
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/drive"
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
	drive.OK(t, err)
	var got []int64
	for _, r := range rows {
		got = append(got, r.N)
	}
	drive.Equal(t, got, want)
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
	drive.OK(t, memory.Put(&store, "t", rows))
	in, err := drive.Open(&store, connect.ReadRequest{URI: uri})
	drive.OK(t, err)
	drive.OK(t, store.PutBatches("t", drive.Batch(-1))) // the open input does not see this
	r, err := in.Read(t.Context(), "0", nil)
	drive.OK(t, err)
	var got [][]int64
	for s, _ := r.Next(t.Context()); s != nil; s, _ = r.Next(t.Context()) {
		some, err := drive.Rows(s)
		drive.OK(t, err)
		got = append(got, some)
	}
	if len(got) < 2 || !slices.Equal(slices.Concat(got...), want) {
		t.Errorf("%d splits gave %d rows, or the wrong ones", len(got), len(slices.Concat(got...)))
	}

	in, err = store.Open(t.Context(), connect.ReadRequest{URI: uri, Schema: drive.Schema(), BatchRows: 5})
	drive.OK(t, err)
	r, err = in.Read(t.Context(), "0", nil)
	drive.OK(t, err)
	s, err := r.Next(t.Context())
	drive.OK(t, err)
	none := column.NewBatch(nil)
	drive.OK(t, s.Read(t.Context(), none))
	drive.Equal(t, none.Len(), 1)
}

func TestReadsAreChecked(t *testing.T) {
	var store memory.Store
	fault := func(req connect.ReadRequest) error {
		_, err := drive.Read(&store, req)
		return err
	}
	drive.Refused(t, fault(connect.ReadRequest{URI: uri}), `no table or stream "t"`)
	drive.Refused(t, fault(connect.ReadRequest{URI: "memory://"}), "names no table")
	drive.OK(t, store.PutBatches("t", drive.Batch(1), drive.Batch()))
	drive.Holds(t, &store, connect.ReadRequest{URI: uri, Partitions: 2}, []int64{1}, nil)
	drive.Refused(t, fault(connect.ReadRequest{URI: uri, Partitions: 3}), "has 2 partitions, but 3")
	drive.Refused(t, fault(connect.ReadRequest{URI: uri, Options: map[string]string{"format": "csv"}}), `unknown option "format"`)
	drive.OK(t, memory.Put(&store, "t", []Audit{}))
	drive.Refused(t, fault(connect.ReadRequest{URI: uri}), `no column "n"`)
	drive.OK(t, memory.Put(&store, "t", []struct {
		N float64 `pipeplan:"n"`
	}{}))
	drive.Refused(t, fault(connect.ReadRequest{URI: uri}), "is float64, but is declared as int64")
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
		drive.OK(t, drive.Write(&store, req, rows...))
	}
	write(connect.WriteRequest{Label: drive.Label("pii")}, []int64{1}, []int64{2})
	write(connect.WriteRequest{Append: true, Label: drive.Label("hr")}, []int64{3})
	holds(t, &store, 1, 2, 3)
	_, err := drive.Read(&store, connect.ReadRequest{URI: uri, Label: drive.Label("hr")})
	drive.Refused(t, err, `label "hr, pii"`)
	drive.Holds(t, &store, connect.ReadRequest{URI: uri, Label: drive.Label("hr", "pii")}, []int64{1, 3}, []int64{2})

	write(connect.WriteRequest{Partitioned: true}, nil, []int64{4})
	write(connect.WriteRequest{Partitioned: true, Append: true}, []int64{5}, []int64{6})
	drive.Holds(t, &store, connect.ReadRequest{URI: uri, Partitions: 2}, []int64{5}, []int64{4, 6})
	drive.Refused(t, drive.Write(&store, connect.WriteRequest{URI: uri, Append: true, Partitioned: true}, nil), "partitioned otherwise")
	drive.Refused(t, drive.Write(&store, connect.WriteRequest{URI: uri, Append: true}, nil, nil), "partitioned otherwise")
	drive.OK(t, store.Delete("t"))
	_, err = store.GetBatch("t")
	drive.Refused(t, err, "no table")
}

func TestTwoSteps(t *testing.T) {
	var store memory.Store
	drive.OK(t, store.PutBatches("t", drive.Batch(1)))
	req := connect.WriteRequest{URI: uri, Append: true}
	out, err := drive.Create(&store, req)
	drive.OK(t, err)
	_, err = drive.Create(&store, req)
	drive.Refused(t, err, "another job is writing")
	drive.Refused(t, store.PutBatches("t", drive.Batch()), "a job is writing")
	drive.Refused(t, store.Delete("t"), "a job is writing")
	token, err := drive.Prepare(out, connect.PrepareRequest{}, []int64{2})
	drive.OK(t, err)
	drive.OK(t, out.Close())
	holds(t, &store, 1)

	out, err = drive.Create(&store, req)
	drive.OK(t, err)
	drive.OK(t, store.Commit(t.Context(), token))
	drive.OK(t, store.Commit(t.Context(), token))
	drive.OK(t, new(memory.Store).Commit(t.Context(), token))
	holds(t, &store, 1, 2)

	token, err = drive.Prepare(out, connect.PrepareRequest{}, []int64{3})
	drive.OK(t, err)
	drive.OK(t, out.Abort(t.Context()))
	drive.Refused(t, store.Commit(t.Context(), token), "discarded")
	drive.Refused(t, store.Commit(t.Context(), connect.Token("x")), "not one of")
	drive.OK(t, drive.Commit(&store, out, connect.PrepareRequest{Clear: true}, []int64{4}))
	holds(t, &store, 4)
}
