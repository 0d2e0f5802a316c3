package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/partition"
)

// totals is an aggregate with no window. It gives its groups at the end.
type totals struct {
	*grouper
	read  *vec.Projection // all of a batch of rows
	table *keys.Table

	// A partial part may change its way, once it has seen enough rows.
	rows     int
	passing  bool      // grouping is not worth its while
	clusters *clusters // unless nil, rows wait there first
	numbers  []uint32
}

func (a *totals) Port(int) Receiver { return a.port(a) }

func (a *totals) describe(b *vec.Batch, groups []uint32) error {
	a.table.Keys(b.Cols[:len(a.by.Schema)], groups)
	return nil
}

func (a *totals) Push(b *vec.Batch) (err error) {
	switch {
	case a.passing:
		return a.pass(b)
	case a.part == partition.MergePart:
		return a.Import(0, b)
	case a.clusters != nil:
		b = a.read.Dense(b)
		err = a.clusters.add(b, a.by.View(b).Cols)
	default:
		err = a.update(a.read.Dense(b)) // A column is gathered once, however many functions read it.
	}
	if err == nil && a.part == partition.PartialPart {
		a.rows += b.Rows()
		err = a.adapt()
	}
	if err != nil {
		return err
	}
	return a.account()
}

func (a *totals) account() error {
	return a.Memory.Hold(a.table.Size() + a.calls.size() + a.clusters.size())
}

func (a *totals) Import(_ int, b *vec.Batch) error {
	keyCols, states := a.keysAndStates(a.dense.Dense(b))
	groups := a.table.Find(keyCols, b.Rows())
	if err := a.calls.merge(a.table.Len(), groups, states); err != nil {
		return err
	}
	return a.account()
}

// Export is not for a partial part, whose rows may be waiting in clusters.
func (a *totals) Export(_ int, emit func(*vec.Batch) error) error {
	return a.inSpans(a.table.Len(), func(groups []uint32) error { return a.exportTo(emit, groups, a.describe) })
}

// update adds a batch that has no selection.
func (a *totals) update(b *vec.Batch) error {
	groups := a.table.Find(a.by.View(b).Cols, b.N)
	return a.calls.update(a.table.Len(), groups, b, nil)
}

// adapt chooses how a partial part goes on. It may send its groups at any time, since they are merged later.
func (a *totals) adapt() error {
	const enoughToTell, enoughToSend = 100_000, 16_000
	groups := a.table.Len()
	roomy := a.Memory.Budget.State()+mostClusteredBytes < a.Memory.Budget.Limit/4
	worthClustering := roomy && leastClustered <= groups && groups <= mostClustered && a.table.Hashes()
	switch {
	case a.table.InRuns() && groups >= enoughToSend: // Those groups are most likely whole.
		return a.Flush()
	case !a.calls.plain || a.rows < enoughToTell:
	case groups > a.rows/10*8:
		a.passing = true
		return a.Flush()
	case a.clusters == nil && worthClustering:
		err := a.Flush() // The groups are numbered anew, by region.
		a.clusters = newClusters(a.table, a.calls, a.read.Schema)
		return err
	case a.clusters != nil && (!roomy || groups > mostClustered):
		return a.stopClustering()
	}
	return nil
}

func (a *totals) stopClustering() error {
	waiting := a.clusters
	a.clusters = nil
	return waiting.drain()
}

// pass sends each row on as a group of its own.
func (a *totals) pass(b *vec.Batch) error {
	a.numbers = vec.Span(a.numbers, 0, b.Rows())
	a.calls.reset()
	if err := a.calls.update(b.Rows(), a.numbers, b, b.Sel); err != nil {
		return err
	}
	a.states.Reset()
	_, states := a.keysAndStates(a.states)
	if err := a.calls.export(a.numbers, states); err != nil {
		return err
	}
	keyCols := a.by.Dense(b).Cols
	return a.Next.Push(&vec.Batch{Schema: a.states.Schema, Cols: append(keyCols[:len(keyCols):len(keyCols)], states...), N: b.Rows()})
}

func (a *totals) Flush() error {
	if err := a.stopClustering(); err != nil {
		return err
	}
	n := a.table.Len()
	if len(a.by.Schema) == 0 && a.part != partition.PartialPart { // With no keys there is one group, even of no rows.
		n = 1
	}
	if err := a.inSpans(n, func(groups []uint32) error { return a.give(n, groups, a.describe) }); err != nil {
		return err
	}
	a.table, a.rows = keys.NewTable(keys.Types(a.by.Schema)), 0
	a.calls.reset()
	a.Memory.Release()
	return nil
}

func (a *totals) Advance(t Watermarks) error {
	if !t.End {
		return nil
	}
	if err := a.Flush(); err != nil {
		return err
	}
	return a.Next.Advance(t)
}
