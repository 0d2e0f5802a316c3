package flow_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

const partitions = 2

// tables are what a job may read, each through a filter that drops the form's poison rows.
var tables = map[string]struct{ columns, rows string }{
	"sales": {"k string, v int64, t timestamp",
		"a,1,00:01; b,2,00:12; a,3,00:04; c,4,00:31; ,5,00:09; a,6,00:22; b,2,00:13; d,8,00:02; a,9,00:11; e,7,00:40; c,1,00:33"},
	"names": {"k string, name string", "a,Ada; b,Bob; a,Alan; ,nobody; z,Zoe"},
}

type job struct {
	name     string
	op       graph.Op // or nil, if the output reads the filter
	from     string   // tables, separated by spaces
	strategy partition.Strategy
	written  partition.Source // how the output is partitioned
	expect   *graph.Expect
}

func sums(by string, window *graph.Window) graph.Op {
	columns := []string{"count(*) AS n", "sum(60 % v) AS total", "count(DISTINCT v) AS different", "max(t) AS latest"}
	return graph.Aggregate{By: strings.Fields(by), Columns: columns, Window: window}
}

func join(kind graph.JoinType) graph.Op { return graph.Join{Type: kind, On: [][2]string{{"k", "k"}}} }

var (
	sliding  = &graph.Window{Column: "t", Size: 10 * time.Second, Slide: 5 * time.Second}
	sessions = &graph.Window{Column: "t", Gap: 8 * time.Second}
)

var jobs = []job{
	{name: "filter", from: "sales"},
	{name: "partitioned output", from: "sales", written: partition.Source{Partitions: 3}},
	{name: "keyed output", from: "sales", written: partition.Source{Partitions: 3, Key: []string{"k"}, Partitioner: "murmur2"}},
	{name: "expectations", from: "names", expect: &graph.Expect{Unique: []string{"k", "name"}, Checks: []string{"length(k) < 2"}}},
	{name: "select", op: graph.Select{Columns: []string{"upper(k) AS u", "60 % v AS r"}}, from: "sales"},
	{name: "union", op: graph.Union{}, from: "sales sales"},
	{name: "total", op: sums("", nil), from: "sales"},
	{name: "shuffled aggregate", op: sums("k", nil), from: "sales", strategy: partition.Shuffle},
	{name: "rolled-up aggregate", op: sums("k", nil), from: "sales", strategy: partition.Rollup},
	{name: "rolled-up windows", op: sums("k", sliding), from: "sales", strategy: partition.Rollup},
	{name: "rolled-up sessions", op: sums("k", sessions), from: "sales", strategy: partition.Rollup},
	{name: "sort", op: graph.Sort{Order: []string{"v DESC"}}, from: "sales"},
	{name: "top k per group", op: graph.Sort{Order: []string{"v"}, Limit: 2, Per: []string{"k"}},
		from: "sales", strategy: partition.Rollup},
	{name: "shuffled join", op: join(graph.FullJoin), from: "sales names", strategy: partition.Shuffle},
	{name: "broadcast join", op: join(graph.LeftJoin), from: "sales names", strategy: partition.Broadcast},
}

func TestJobs(t *testing.T) {
	for _, j := range jobs {
		for _, shards := range []int{1, 3} {
			t.Run(fmt.Sprintf("%s/shards=%d", j.name, shards), func(t *testing.T) {
				g, planned := j.compile(t, shards)
				t.Run("no NULL", func(t *testing.T) { check(t, g, planned, "") })
				for _, name := range []string{"k", "v", "t"} {
					t.Run("NULL in "+name, func(t *testing.T) { check(t, g, planned, name) })
				}
			})
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// schemaOf is a table's columns, and then the one that its filter reads.
func schemaOf(t *testing.T, table string) graph.Schema {
	return vectest.Schema(t, tables[table].columns+", keep bool")
}

func (j job) compile(t *testing.T, shards int) (*graph.Graph, plan.Job) {
	profile := profiles.Profile{Parallelism: shards, Memory: 1 << 30}
	spec := plan.Spec{
		Profiles: profiles.Settings{Default: "test", Define: map[string]profiles.Profile{"test": profile}},
		Sources:  map[string]partition.Source{},
	}
	var b graph.Builder
	var from []string
	for k, table := range strings.Fields(j.from) {
		id := table + strconv.Itoa(k)
		schema := schemaOf(t, table)
		b.Add(id, graph.Input{URI: "memory://" + table, Schema: schema})
		b.Add(id+"_kept", graph.Filter{Where: "keep"}, id)
		b.Add(id+"_rows", graph.Select{Columns: schema[:len(schema)-1].Names()}, id+"_kept")
		spec.Sources[id] = partition.Source{Partitions: partitions}
		from = append(from, id+"_rows")
	}
	if j.op != nil {
		from = []string{b.Add("subject", j.op, from...)}
	}
	b.Add("out", graph.Output{URI: "memory://out", Expect: j.expect}, from...)
	if j.strategy != "" {
		spec.Strategies = map[string]partition.Strategy{"subject": j.strategy}
	}
	if j.written.Partitions > 0 {
		spec.Sources["out"] = j.written
	}
	var err error
	spec.Graph, err = b.Build()
	must(t, err)
	p, err := plan.Compile(spec)
	must(t, err)
	if len(p.Jobs) != 1 {
		t.Fatalf("the plan has %d jobs, want 1", len(p.Jobs))
	}
	return spec.Graph, p.Jobs[0]
}

// check holds a job to the reference, with NULLs added to the columns of one name.
func check(t *testing.T, g *graph.Graph, planned plan.Job, nullColumn string) {
	inputs := map[string][]vectest.Row{}
	for name, table := range tables {
		schema := vectest.Schema(t, table.columns)
		rows := vectest.Rows(t, schema, table.rows)
		if c := schema.Index(nullColumn); c >= 0 {
			rows = vectest.WithNulls(rows, c)
		}
		for i := range rows {
			rows[i] = append(rows[i], value.Scalar{Int: 1})
		}
		inputs["memory://"+name] = rows
	}
	want := reference.Evaluate(g, inputs, reference.Host{})["out"]
	if nullColumn == "" {
		must(t, want.Err)
	}

	vectest.Run(t, func(t *testing.T, form vectest.Form) {
		out := &output{t: t}
		config := flow.Config{
			BatchRows: form.BatchRows,
			QueueSize: 1,
			Outputs:   map[int]connect.Output{slices.IndexFunc(planned.Steps, isOutput): out},
			Open: func(_ context.Context, step plan.Step, req connect.ReadRequest) (connect.Input, error) {
				uri := step.Op.(graph.Input).URI
				req.Schema = schemaOf(t, strings.TrimPrefix(uri, "memory://"))
				return input{form: form, req: req, rows: inputs[uri]}, nil
			},
		}
		f, err := flow.New(t.Context(), planned, config, nil)
		must(t, err)
		err = errors.Join(f.RunBatch(t.Context()), f.Close())
		if want.Err != nil {
			if !isDataError(err) {
				t.Fatalf("got %v, want an error like: %v", err, want.Err)
			}
			return
		}
		must(t, err)
		must(t, want.Match(out.rows))
	})
}

func isOutput(step plan.Step) bool {
	_, ok := step.Op.(graph.Output)
	return ok
}

func isDataError(err error) bool {
	_, badRow := errors.AsType[*connect.RowError](err)
	_, broken := errors.AsType[op.Broken](err)
	return badRow || broken
}

// input gives rows in a form. The memory connector would not: it copies them into plain batches.
type input struct {
	form vectest.Form
	req  connect.ReadRequest
	rows []vectest.Row
}

func (input) Close() error { return nil }

func (input) Partitions(context.Context) (listing connect.Listing, _ error) {
	for p := range partitions {
		listing.Names = append(listing.Names, strconv.Itoa(p))
	}
	return listing, nil
}

func (in input) Read(_ context.Context, name string, _ []byte) (connect.Reader, error) {
	p, err := strconv.Atoi(name)
	if err != nil {
		return nil, err
	}
	needed, err := vec.Project(in.req.Schema, in.req.Columns)
	if err != nil {
		return nil, err
	}
	r := &reader{}
	rows := in.rows[p*len(in.rows)/partitions : (p+1)*len(in.rows)/partitions]
	for some := range slices.Chunk(rows, in.form.BatchRows) {
		// A source gives no selection, so the column "keep" stands for it until the filter.
		b := in.form.Batch(in.req.Schema, some)
		keep := &vec.Vector{Type: value.Of(value.Bool), Ints: make([]int64, b.N)}
		for i := range b.Rows() {
			keep.Ints[b.Row(i)] = 1
		}
		b.Cols[len(b.Cols)-1] = keep
		for sel := range slices.Chunk(vec.Span(nil, 0, b.N), in.req.BatchRows) {
			rows := vec.NewBatch(in.req.Columns)
			rows.Gather(needed.View(b.Only(sel)))
			r.splits = append(r.splits, split{rows: rows})
		}
	}
	return r, nil
}

type reader struct{ splits []split }

func (*reader) Position() []byte { return nil }
func (*reader) Close() error     { return nil }

func (r *reader) Next(context.Context) (connect.Split, error) {
	if len(r.splits) == 0 {
		return nil, io.EOF
	}
	next := r.splits[0]
	r.splits = r.splits[1:]
	return next, nil
}

type split struct{ rows *vec.Batch }

func (s split) Read(_ context.Context, b *column.Batch) error {
	(*vec.Sealed)(b).Open().Gather(s.rows)
	return io.EOF
}

// output collects rows. A flow only writes, so it needs no other method.
type output struct {
	connect.Output
	t    *testing.T
	mu   sync.Mutex
	rows []vectest.Row
}

func (o *output) Write(_ context.Context, _ int, sealed *column.Batch) error {
	b := (*vec.Sealed)(sealed).Open()
	if b.Sel != nil {
		return errors.New("a batch with a selection reached a connector")
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.rows = append(o.rows, vectest.Read(o.t, b)...)
	return nil
}
