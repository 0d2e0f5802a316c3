package op

import (
	"errors"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/partition"
)

// hashAggregate is an aggregate in a batch job. When memory runs out, a partial part sends its groups on. Any other
// writes their states to partitions by key, and then all further rows. At the end it runs again for each partition.
// No state is merged with another, so that serves for the host's aggregates that cannot merge, too.
type hashAggregate struct {
	*grouper
	declared graph.Aggregate
	next     Receiver
	rowKey   *spillKey
	stateKey *spillKey
	first    *pass
	maxRows  int // in a batch
	atOnce   int // the most rows to add between two reservations
}

// newHashAggregate has the grouper give only rows, since it will end once for each partition.
func newHashAggregate(g *grouper, declared graph.Aggregate) (_ Operator, err error) {
	a := &hashAggregate{grouper: g, declared: declared, next: g.Next, maxRows: g.BatchRows}
	g.Next = rowsOnly(a.next.Push)
	time := -1
	if declared.Window != nil {
		time, _ = timeColumns(g, declared)
	}
	a.atOnce = g.BatchRows
	if w := declared.Window; w != nil && w.Slide > 0 && g.part != partition.PartialPart { // Each row may start many groups.
		const usualOverlap = 8
		a.atOnce = min(max(usualOverlap*g.BatchRows/int(w.Size/w.Slide), 1), g.BatchRows)
	}
	if a.rowKey, err = newSpillKey(declared, g.In[0], time); err != nil {
		return nil, err
	}
	if a.stateKey, err = newSpillKey(declared, g.states.Schema, 0); err != nil {
		return nil, err
	}
	a.first, err = a.newPass(len(declared.By) == 0 && a.rowKey.grid == nil)
	return a, err
}

func (a *hashAggregate) Port(int) Receiver       { return a.port(a) }
func (a *hashAggregate) Push(b *vec.Batch) error { return a.first.push(b) }

func (a *hashAggregate) Advance(t Watermarks) error {
	if !t.End {
		return nil
	}
	if err := a.first.finish(); err != nil {
		return err
	}
	return a.next.Advance(t)
}

// spillKey is what an aggregate's rows or states are divided by: its keys, and the window too if a row is in only one.
type spillKey struct {
	by    *vec.Projection
	grid  *grid // or nil
	time  int
	panes *vec.Vector
	cols  []*vec.Vector
}

func newSpillKey(declared graph.Aggregate, schema graph.Schema, time int) (_ *spillKey, err error) {
	k := &spillKey{time: time, panes: vec.New(value.Of(value.Int64))}
	if w := declared.Window; w != nil && w.Gap == 0 && (w.Slide == 0 || w.Slide == w.Size) {
		if k.grid, err = newGrid(*w); err != nil {
			return nil, err
		}
	}
	k.by, err = vec.Pick(schema, declared.By)
	return k, err
}

func (k *spillKey) of(b *vec.Batch) []*vec.Vector {
	k.cols = append(k.cols[:0], k.by.Dense(b).Cols...)
	if k.grid == nil {
		return k.cols
	}
	k.panes.Reset()
	for i, times := 0, b.Cols[k.time]; i < b.Rows(); i++ {
		if row := b.Row(i); times.IsNull(row) { // It fails the job when it is read back.
			k.panes.AppendNull()
		} else {
			k.panes.AppendInt(k.grid.at(times.Ints[row]))
		}
	}
	return append(k.cols, k.panes)
}

// pass is one run of an aggregate in memory: over all its rows, or over a partition of them.
type pass struct {
	*hashAggregate
	inner  aggregation // nil once it has spilled
	oneKey bool        // its rows cannot be divided by key
	taken  int         // rows, since it was empty

	states, rows *partitioner  // of several keys
	evicted      *evicted      // of one group
	byTime       *externalSort // of one key, in sliding windows or sessions
}

func (a *hashAggregate) newPass(oneKey bool) (_ *pass, err error) {
	p := &pass{hashAggregate: a, oneKey: oneKey}
	p.inner, err = a.newAggregation(a.declared)
	return p, err
}

// need allows for the groups' arrays to double.
func (p *pass) need(b *vec.Batch) int { return 2*p.Memory.Held() + b.FlatBound() }

func (p *pass) push(b *vec.Batch) error {
	p.limitBatches(b)
	return p.inSlices(b, p.take)
}

// inSlices passes on the rows of b, no more than atOnce at a time.
func (p *pass) inSlices(b *vec.Batch, to func(*vec.Batch) error) error {
	if b.Rows() <= p.atOnce {
		return to(b)
	}
	for some := range slices.Chunk(b.Listed(), p.atOnce) {
		if p.Halt.Raised() {
			break
		}
		if err := to(b.Only(some)); err != nil {
			return err
		}
	}
	return p.Halt.Err()
}

func (p *pass) take(b *vec.Batch) error {
	if p.rows == nil && p.byTime == nil && !p.admits(&p.taken, b, p.need(b)) {
		if err := p.spill(); err != nil {
			return err
		}
	}
	switch {
	case p.rows != nil:
		return p.rows.add(b, p.rowKey.of(b))
	case p.byTime != nil:
		return p.byTime.Push(b)
	}
	return p.inner.Push(b)
}

// limitBatches has groups leave in batches that are not too large, were each as wide as the rows of b.
func (p *pass) limitBatches(b *vec.Batch) {
	if b.FlatBound()/b.Rows()*p.BatchRows > p.BatchBytes {
		p.BatchRows = min(max(p.BatchBytes/(b.FlatSize()/b.Rows()+1), 1), p.BatchRows)
	}
}

func (p *pass) spill() (err error) {
	switch {
	case p.part == partition.PartialPart:
		if err := p.inner.Flush(); err != nil {
			return err
		}
		p.taken = 0
		if err := p.free(); err != nil {
			return err
		}
		p.inner, err = p.newAggregation(p.declared)
		return err
	case !p.oneKey:
		return p.partition()
	case p.declared.Window == nil || p.rowKey.grid != nil:
		return p.evict()
	}
	return p.sortByTime()
}

// free drops all the groups.
func (p *pass) free() error {
	p.inner = nil
	p.Memory.Release()
	p.grouper.states, p.lifted = vec.NewBatch(p.grouper.states.Schema), nil
	return p.calls.renew()
}

func (p *pass) partition() error {
	hasher, e := keys.NewHasher(), p.Env
	e.BatchRows = p.maxRows
	p.states, p.rows = e.newPartitioner(p.grouper.states.Schema, hasher), e.newPartitioner(p.In[0], hasher)
	if err := p.inner.Export(0, func(b *vec.Batch) error { return p.states.add(b, p.stateKey.of(b)) }); err != nil {
		return err
	}
	return errors.Join(p.states.Flush(), p.free())
}

// sortByTime has the rest of the rows come in order and with watermarks, as in a stream, so that windows close as they go.
func (p *pass) sortByTime() (err error) {
	time := p.rowKey.time
	at := slices.Repeat([]int64{NoWatermark}, len(p.In[0]))
	add := func(b *vec.Batch) error {
		if err := p.inner.Push(b); err != nil {
			return err
		}
		at[time] = b.Cols[time].Ints[b.Row(b.Rows()-1)]
		return p.inner.Advance(Watermarks{At: at})
	}
	sorted := rowsOnly(func(b *vec.Batch) error { return p.inSlices(b, add) })
	p.byTime, err = newExternalSort(p.Env, p.In[0], []term{{column: time}}, sorted)
	return err
}

func (p *pass) evict() error {
	if p.evicted == nil {
		p.evicted = &evicted{Env: p.Env, sorts: make([]*externalSort, len(p.calls.list))}
	}
	p.taken = 0
	if err := p.evicted.take(p.calls); err != nil {
		return err
	}
	if held := p.Memory.Held(); int64(held) > p.Memory.Budget.Limit { // What is left cannot go, and may be about to double.
		return p.Memory.Hold(2 * held)
	}
	return nil
}

// finish gives all the results.
func (p *pass) finish() (err error) {
	end := Watermarks{End: true}
	switch {
	case p.rows != nil:
		return p.finishPartitions()
	case p.byTime != nil:
		err = p.byTime.Advance(end)
	case p.evicted != nil && (p.declared.Phase == graph.Partial || p.declared.Phase == graph.Combine):
		const copies = 4 // on its way to the text of a state
		err = p.Memory.Hold(copies * p.Memory.Held())
	case p.evicted != nil:
		err = p.evicted.reduce(p.calls)
	}
	if err != nil {
		return err
	}
	if err := p.inner.Advance(end); err != nil {
		return err
	}
	return p.free()
}

func (p *pass) finishPartitions() error {
	if err := p.rows.Flush(); err != nil {
		return err
	}
	for i := range spill.Fanout {
		states, rows := p.states.Runs[i], p.rows.Runs[i]
		if states.Rows()+rows.Rows() == 0 {
			continue
		}
		part, err := p.newPass(spill.OneKey(i, p.states.Partitions, p.rows.Partitions))
		if err != nil {
			return err
		}
		part.taken = states.Rows()
		if err := p.replay(states, func(b *vec.Batch) error { return part.inner.Import(0, b) }); err != nil {
			return err
		}
		if err := p.replay(rows, part.push); err != nil {
			return err
		}
		if err := part.finish(); err != nil {
			return err
		}
	}
	return errors.Join(p.states.Close(), p.rows.Close())
}
