package flow

import (
	"context"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/partition"
)

// feeder takes the rows of a source into the shards of its task.
type feeder struct {
	*source.Source
	ctx    context.Context // by which its connector counts its buffers
	task   *task
	inlets []*inlet // by shard
	told   []int64  // by shard, and guarded by it: the watermark that it has

	gates      []*task // joins that look its rows up, and would have to hold them until their tables are whole
	feedsTable bool

	conditions []connect.Filter
	keys       []*keyFilter
	chosen     sync.Once // which of those can be used
}

func (f *Flow) newDriver() *source.Driver {
	var saved map[int]source.Saved
	if f.resumed != nil {
		saved = f.resumed.Sources
	}
	return source.New(f.job, source.Config{
		BatchRows: f.BatchRows, Open: f.Open, Late: f.Late, SetAside: f.SetAside,
		CheckKey: func(task partition.Task) bool { return task.CheckKey && !f.TrustKeys },
		Call:     func(step int, call func() error) error { return f.tallies[step].timed(call) },
		Filters:  f.filters,
		Redirect: f.redirect,
		Update:   f.pool.update,
		OnWake:   func(*source.Source) { f.callCoordinator() },
		OnEnd: func(s *source.Source) {
			for _, in := range f.feeders[s.Task.Step].inlets {
				f.pool.posted = append(f.pool.posted, in.ending)
			}
			f.callCoordinator()
		},
	}, saved)
}

// addFeeder wires a task with no parent. A custom step has no input, and gives all its rows when it is ended.
func (f *Flow) addFeeder(t *task) {
	at := slices.IndexFunc(f.driver.Sources, func(s *source.Source) bool { return s.Task.Step == t.Step })
	s := f.driver.Sources[at]
	fed := &feeder{Source: s, task: t, told: slices.Repeat([]int64{op.NoWatermark}, len(t.shards))}
	const remedy = "read fewer of its columns, or write its files with smaller pages and shorter rows"
	fed.ctx = budget.With(f.ctx, f.budget.Open(t.step.ID, remedy, budget.Buffer))
	for i, sh := range t.shards {
		var receiver op.Receiver = t.outlets[i]
		if !t.step.IsSource() && !f.hadEnded(t.Step) {
			receiver = port{t.tally, t.operators[i].Port(0)}
		}
		fed.inlets = append(fed.inlets, &inlet{shard: sh, receiver: receiver})
	}
	f.feeders[t.Step] = fed
}

// inlet returns the way in for the rows that a worker reads from a partition.
func (s *feeder) inlet(worker int, p *source.Partition) *inlet {
	if p.Shard >= 0 {
		return s.inlets[p.Shard]
	}
	return s.inlets[worker%len(s.inlets)]
}

// redirect takes some of a source's rows into a shard that does not read their partition.
func (f *Flow) redirect(from *source.Source, shard int, rows *vec.Batch) error {
	s := f.feeders[from.Task.Step]
	return f.sifted(s, s.inlets[shard].send)(rows)
}

// announce gives each shard a source's watermark. Every row that came before it is in the shard or its queue by then.
func (f *Flow) announce(s *feeder) error {
	f.pool.mu.Lock()
	watermark := s.Watermark
	f.pool.mu.Unlock()
	at := slices.Repeat([]int64{op.NoWatermark}, len(s.task.schema))
	if i := s.task.schema.Index(s.Time.Column); i >= 0 {
		at[i] = watermark
	}
	for i, in := range s.inlets {
		err := in.do(func() error {
			if watermark <= s.told[i] || in.over { // Another worker has been quicker, or the source has ended.
				return nil
			}
			s.told[i] = watermark
			return in.receiver.Advance(op.Watermarks{At: at})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
