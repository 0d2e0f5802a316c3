package enginehost

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/plan"
)

// Input is an open source of a job. Its errors name the node.
type Input struct {
	run     *Run
	step    plan.Step
	at      int // its position
	source  connect.Input
	columns graph.Schema // the step's, and its key
}

// Partition is one that the job reads.
type Partition struct {
	Name  string
	index int
}

// Open opens the source that step s reads, which checks its stored label. Resumed is as in [connect.ReadRequest].
func (r *Run) Open(ctx context.Context, s int, resumed bool) (*Input, error) {
	step := r.job.Steps[s]
	req := readRequest(r.job, step)
	req.Resumed = resumed
	if op, _ := step.Op.(graph.Input); op.MaxBadRows > 0 {
		var rejected atomic.Int64
		req.Reject = func(bad *connect.RowError) error {
			if rejected.Add(1) > int64(op.MaxBadRows) {
				return bad
			}
			r.count(&r.result.SetAside, step, 1)
			return nil
		}
	}
	in := &Input{run: r, step: step, at: s, columns: req.Columns}
	var err error
	in.source, err = r.claimed.Open(ctx, step, req)
	if err != nil && uri.Scheme(req.URI) == "" {
		err = refusal(err)
	}
	r.count(&r.result.Rows, step, 0)
	return in, in.Fail(err)
}

// Fail makes an error of the source's the job's. It returns nil for nil.
func (in *Input) Fail(err error) error { return fault.Blame(in.step, err) }

// Close closes the source.
func (in *Input) Close() { in.source.Close() }

// Partitions lists those that the job reads, and says whether more may come.
func (in *Input) Partitions(ctx context.Context) (list []Partition, growing bool, err error) {
	listing, err := in.source.Partitions(ctx)
	for i, name := range listing.Names {
		if taken(in.run.job, in.at, i) {
			list = append(list, Partition{name, i})
		}
	}
	return list, listing.Growing, in.Fail(err)
}

// Read opens a partition at a position, or at its start.
func (in *Input) Read(ctx context.Context, p Partition, position []byte) (connect.Reader, error) {
	reader, err := in.source.Read(ctx, p.Name, position)
	return reader, in.Fail(err)
}

// LeftOut counts rows that are late, and those dated past their input's max_ahead.
type LeftOut struct{ Late, Ahead int }

// Drain passes on the rows of a split of p, with the step's columns. Emit says how many of them it left out.
func (in *Input) Drain(ctx context.Context, p Partition, split connect.Split, emit func(*vec.Batch) (LeftOut, error)) error {
	for batch, last := column.NewBatch(in.columns), false; !last; {
		err := fault.Guard(func() (err error) {
			last, err = connections.ReadSplit(ctx, split, batch)
			return err
		})
		if err != nil {
			return in.Fail(err)
		} else if batch.Len() == 0 {
			continue
		}
		read := (*vec.Sealed)(batch).Open()
		b := &vec.Batch{Schema: in.step.Schema, N: read.N}
		for _, c := range b.Schema {
			b.Cols = append(b.Cols, read.Cols[read.Schema.Index(c.Name)])
		}
		if slices.ContainsFunc(partitions(read, in.step.Dataset.Source), func(i int) bool { return i != p.index }) {
			return in.Fail(execute.Permanent(fmt.Errorf("partition %q has a row that its declared key puts elsewhere: mend the declaration", p.Name)))
		}
		if err := checkText(b); err != nil {
			return in.Fail(err)
		}
		left, err := emit(b)
		if err != nil {
			return in.Fail(err)
		}
		in.run.count(&in.run.result.Rows, in.step, b.N-left.Late-left.Ahead)
		if left.Late > 0 {
			in.run.count(&in.run.result.Late, in.step, left.Late)
		}
		if left.Ahead > 0 {
			in.run.count(&in.run.result.SetAside, in.step, left.Ahead)
		}
	}
	return nil
}

// checkText refuses bytes that Java would silently replace.
func checkText(b *vec.Batch) error {
	for i, c := range b.Cols {
		for row := 0; b.Schema[i].Type == graph.String() && row < b.N; row++ {
			if !c.IsNull(row) && !utf8.Valid(c.Text(row)) {
				return execute.Permanent(fmt.Errorf("column %q holds bytes that are not UTF-8, which an engine cannot keep: use the local runner", b.Schema[i].Name))
			}
		}
	}
	return nil
}
