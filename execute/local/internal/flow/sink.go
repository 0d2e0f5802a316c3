package flow

import (
	"context"
	"errors"
	"sync"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// Writers returns how many writers the output of a step has: one for each of its
// declared partitions, or else for each shard.
func Writers(job plan.Job, step int) int {
	if n := job.Steps[step].Dataset.Source.Partitions; n > 0 {
		return n
	}
	for _, stage := range job.Stages {
		for _, t := range stage.Tasks {
			if t.Step == step && t.Part == "" {
				return stage.Shards
			}
		}
	}
	return 1
}

// sink is an output, over all its shards.
type sink struct {
	*task
	flow       *Flow
	partitions []sync.Mutex // any shard may have rows for any of them
	expect     *op.Expectations
	toldIdle   bool // in the last commit, if it is a contribution

	mu         sync.Mutex
	watermarks []op.Watermarks // by shard
}

func newSink(f *Flow, t *task, declared graph.Output) *sink {
	s := &sink{task: t, flow: f, partitions: make([]sync.Mutex, t.step.Dataset.Source.Partitions)}
	s.watermarks = make([]op.Watermarks, len(t.shards))
	if declared.Expect != nil {
		s.expect = op.NewExpectations(*declared.Expect)
	}
	return s
}

// least returns the watermarks that all its shards have reached.
func (s *sink) least() op.Watermarks {
	s.mu.Lock()
	defer s.mu.Unlock()
	return op.Least(s.watermarks, len(s.schema))
}

func (s *sink) verify(final bool) error {
	if final && !s.least().End {
		return errors.New("the job stopped before all its rows had come, which is a fault in pipeplan")
	}
	if s.expect == nil {
		return nil
	}
	return s.expect.Verify(final)
}

// writer is an output on one shard.
type writer struct {
	*sink
	ctx     context.Context // by which the connector counts its buffers
	next    op.Receiver
	shard   int
	turn    int // the writer for the next batch, unless it has a key
	columns *vec.Projection
	observe func(*vec.Batch) error

	placer *keys.Placer
	sels   [][]uint32
}

func (s *sink) writer(e op.Env, shard int) (_ op.Operator, err error) {
	w := &writer{sink: s, ctx: budget.With(s.flow.ctx, e.Memory), next: e.Next, shard: shard, turn: shard}
	if w.columns, err = vec.Project(e.In[0], e.Out); err == nil && s.expect != nil {
		w.observe, err = s.expect.Observer(e)
	}
	if source := s.step.Dataset.Source; err == nil && len(source.Key) > 0 {
		w.placer, err = keys.NewPlacer(e.In[0], source)
	}
	return w, err
}

func (w *writer) Port(int) op.Receiver { return w }

func (w *writer) Push(b *vec.Batch) (err error) {
	if w.observe != nil {
		err = w.observe(b)
	}
	if err == nil {
		err = w.route(b)
	}
	if err != nil {
		return err
	}
	return w.next.Push(w.columns.View(b))
}

func (w *writer) route(b *vec.Batch) error {
	if len(w.partitions) == 0 {
		return w.write(w.turn, b)
	}
	if w.placer == nil {
		w.turn++
		return w.write(w.turn%len(w.partitions), b)
	}
	places := w.placer.Place(b)
	w.sels = b.Split(w.sels, len(w.partitions), places)
	for to, sel := range w.sels {
		if len(sel) > 0 {
			if err := w.write(to, b.Only(sel)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) write(to int, b *vec.Batch) error {
	rows := (*column.Batch)(vec.Seal(w.columns.Dense(b)))
	if len(w.partitions) > 0 {
		w.partitions[to].Lock()
		defer w.partitions[to].Unlock()
	}
	return w.flow.Outputs[w.Step].Write(w.ctx, to, rows)
}

func (w *writer) Advance(t op.Watermarks) error {
	t = t.Pick(w.columns.Columns)
	w.mu.Lock()
	w.watermarks[w.shard] = t
	w.mu.Unlock()
	if sender := w.sender(); sender != nil && len(w.partitions) == 0 { // Otherwise no writer is this shard's alone.
		if err := sender.Advance(w.ctx, w.shard, w.progress()); err != nil {
			return err
		}
	}
	return w.next.Advance(t)
}
