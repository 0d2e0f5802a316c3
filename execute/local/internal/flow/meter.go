package flow

import (
	"sync/atomic"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// tally is what a step has done, over all its shards.
type tally struct {
	step                 plan.Step
	op                   logic.Operator
	retention            operator.Retention
	rows, crossed, nanos atomic.Int64
}

// timed runs some of the step's work. What it spends downstream, its outlet takes off again.
func (t *tally) timed(work func() error) error {
	start := time.Now()
	err := fault.Guard(work)
	t.nanos.Add(int64(time.Since(start)))
	if err != nil {
		return fault.Blame(t.step, err)
	}
	return nil
}

// port is a receiver of a step's, whose time and failures are the step's.
type port struct {
	*tally
	op.Receiver
}

func (p port) Push(b *vec.Batch) error {
	return p.timed(func() error { return p.Receiver.Push(b) })
}

func (p port) Advance(t op.Watermarks) error {
	return p.timed(func() error { return p.Receiver.Advance(t) })
}

// outlet gives a task's rows to each of its readers in turn, which is all that a
// checkpoint needs unless a reader must hold them.
type outlet struct {
	*tally
	pool    *pool
	counts  bool // its rows are the step's own, and not a part's
	timing  bool // it is called from inside timed
	readers []op.Receiver

	batchBytes int
}

func (o *outlet) each(give func(op.Receiver) error) error {
	start := time.Now()
	o.pool.cores.Yield()
	err := o.pool.failure()
	for i := 0; err == nil && i < len(o.readers); i++ {
		err = give(o.readers[i])
	}
	if o.timing {
		o.nanos.Add(-int64(time.Since(start)))
	}
	return err
}

// Push cuts up a batch that would be too large once a reader had copied it.
func (o *outlet) Push(b *vec.Batch) error {
	if o.counts {
		o.rows.Add(int64(b.Rows()))
	}
	return b.Cut(o.batchBytes, o.push)
}

func (o *outlet) push(b *vec.Batch) error {
	return o.each(func(r op.Receiver) error { return r.Push(b) })
}

func (o *outlet) Advance(t op.Watermarks) error {
	return o.each(func(r op.Receiver) error { return r.Advance(t) })
}

// Result returns the job's counts so far.
func (f *Flow) Result() execute.Result {
	r := execute.Result{Rows: map[string]int64{}, Crossed: map[string]int64{}, Seconds: map[string]float64{}}
	r.PeakBytes, r.SpilledBytes = f.budget.Peak(), f.disk.Written()
	r.Late, r.SetAside = f.driver.LeftOut()
	r.Notes = f.driver.Troubles()
	for _, t := range f.tallies {
		if t.step.IsSource() && t.step.Dataset.Stored { // Another job produced those rows.
			continue
		}
		seconds := time.Duration(max(t.nanos.Load(), 0)).Seconds()
		for _, id := range t.step.For {
			r.Seconds[id] += seconds / float64(len(t.step.For))
		}
		for _, id := range append([]string{t.step.ID}, t.step.Merged...) {
			r.Rows[id] += t.rows.Load()
			if t.step.For == nil {
				r.Seconds[id] += seconds
			}
			if n := t.crossed.Load(); n > 0 {
				r.Crossed[id] += n
			}
		}
	}
	return r
}

// Status returns the job's progress so far.
func (f *Flow) Status() execute.Progress {
	return execute.Progress{Rows: f.Result().Rows, StateBytes: f.budget.State()}
}
