package connecttest

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/graph"
)

// faulty is the file connector, with a fault in each hook that is set.
type faulty struct {
	*file.Connector
	onOpen    func(*connect.ReadRequest)
	onRead    func(position *[]byte)
	onCreate  func(*connect.WriteRequest)
	onPrepare func(req *connect.PrepareRequest)
	// hasty commits in Prepare, and careless aborts in Create.
	hasty, careless bool
}

func (f faulty) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	if f.onOpen != nil {
		f.onOpen(&req)
	}
	in, err := f.Connector.Open(ctx, req)
	if err != nil || f.onRead == nil {
		return in, err
	}
	return faultyInput{Input: in, onRead: f.onRead}, nil
}

type faultyInput struct {
	connect.Input
	onRead func(*[]byte)
}

func (in faultyInput) Read(ctx context.Context, partition string, position []byte) (connect.Reader, error) {
	in.onRead(&position)
	return in.Input.Read(ctx, partition, position)
}

func (f faulty) Create(ctx context.Context, req connect.WriteRequest) (connect.Output, error) {
	if f.onCreate != nil {
		f.onCreate(&req)
	}
	out, err := f.Connector.Create(ctx, req)
	if err == nil && f.careless {
		err = out.Abort(ctx)
	}
	return faultyOutput{Output: out, sink: f}, err
}

type faultyOutput struct {
	connect.Output
	sink faulty
}

func (o faultyOutput) Prepare(ctx context.Context, req connect.PrepareRequest) (connect.Token, error) {
	if o.sink.onPrepare != nil {
		o.sink.onPrepare(&req)
	}
	token, err := o.Output.Prepare(ctx, req)
	if err == nil && o.sink.hasty {
		err = o.sink.Commit(ctx, token)
	}
	return token, err
}

// forgetful is a sink that keeps its rows in the token, and does not know one that it has seen.
type forgetful struct {
	connect.Output
	rows   *column.Batch
	staged []int64
}

func (f *forgetful) Create(context.Context, connect.WriteRequest) (connect.Output, error) {
	return f, nil
}
func (*forgetful) Abort(context.Context) error { return nil }
func (*forgetful) Close() error                { return nil }

func (f *forgetful) Write(_ context.Context, _ int, b *column.Batch) error {
	for i := range b.Len() {
		f.staged = append(f.staged, b.Column(0).Int64(i))
	}
	return nil
}

func (f *forgetful) Prepare(context.Context, connect.PrepareRequest) (connect.Token, error) {
	defer func() { f.staged = nil }()
	return json.Marshal(f.staged)
}

func (f *forgetful) Commit(_ context.Context, token connect.Token) error {
	var ids []int
	err := json.Unmarshal(token, &ids)
	for _, id := range ids {
		err = cmp.Or(err, f.rows.AppendRow(numbered(id, id)[0]...))
	}
	return err
}

func outcome(t *testing.T, name string, place func(root string) Place) error {
	t.Helper()
	kit := Kit{New: func(t *testing.T, _ graph.Schema) Place { return place(t.TempDir()) }}
	return kit.run(t, cases()[slices.IndexFunc(cases(), func(c testCase) bool { return c.name == name })])
}

func TestEachFaultIsFound(t *testing.T) {
	for _, c := range []struct {
		name, says string
		fault      faulty
	}{
		{"source/batch_rows", "BatchRows is 2", faulty{onOpen: func(req *connect.ReadRequest) { req.BatchRows = 100 }}},
		{"source/partitions", "are declared", faulty{onOpen: func(req *connect.ReadRequest) { req.Partitions = 0 }}},
		{"source/resume", "too often", faulty{onRead: func(position *[]byte) { *position = nil }}},
		{"optional/labels", "was not refused", faulty{onOpen: func(req *connect.ReadRequest) { req.Label = marked("finance", "pii") }}},
		{"optional/history", "Witness was given", faulty{onOpen: func(req *connect.ReadRequest) { req.Witness = nil }}},
		{"sink/replace", "too often", faulty{onCreate: func(req *connect.WriteRequest) { req.Append = true }}},
		{"sink/append", "is missing", faulty{onCreate: func(req *connect.WriteRequest) { req.Append = false }}},
		{"sink/abort", "before Commit", faulty{hasty: true}},
		{"sink/commit_after_a_crash", "were lost", faulty{careless: true}},
		{"claims/incremental", "after Keep", faulty{onPrepare: func(req *connect.PrepareRequest) { req.Keep = false }}},
		{"claims/replace_partitions", "is missing", faulty{onCreate: func(req *connect.WriteRequest) { req.ReplacePartitions = false }}},
	} {
		t.Run(c.name, func(t *testing.T) {
			err := outcome(t, c.name, func(root string) Place {
				c.fault.Connector = file.New(root)
				return Place{URI: "t.csv/", Connect: func() (connect.Source, connect.Sink) { return c.fault, c.fault }}
			})
			harness.Refused(t, err, c.says)
		})
	}
}

func TestASinkWithNoSourceIsCheckedByItsRows(t *testing.T) {
	place := func(string) Place {
		sink := &forgetful{rows: column.NewBatch(plainSchema())}
		return Place{
			Connect: func() (connect.Source, connect.Sink) { return nil, sink },
			Rows:    func() (*column.Batch, error) { return sink.rows, nil },
		}
	}
	harness.OK(t, outcome(t, "sink/append", place))
	harness.Refused(t, outcome(t, "sink/commit_twice", place), "too often")
	harness.Refused(t, outcome(t, "source/types", place), "skipped: there is no source")
}
