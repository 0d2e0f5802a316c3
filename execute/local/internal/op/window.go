package op

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/partition"
)

// windows is an aggregate over tumbling or sliding windows. Its groups are keys in
// slices of time. In a partial part the slices are panes, so each row is added once
// however many windows hold it; otherwise they are windows.
type windows struct {
	*grouper
	*grid
	merging    bool // its rows are partial states, each of a whole window
	time, ends int  // the columns of its rows' times, or of their windows' starts and ends
	span       int64
	passed     int64 // the last watermark that was acted on

	table  *keys.Table        // of a slice's first pane, and the keys
	open   map[int64][]uint32 // the groups of each slice
	order  sliceHeap          // the same slices
	listed int                // groups that have been put there
	live   int                // and are still there
	closed int                // slices, since the last compaction
	spare  [][]uint32         // the memory of lists that have closed

	firsts, panes *vec.Vector
	cols          []*vec.Vector
	sel, rows     []uint32
}

func newWindows(g *grouper, declared graph.Aggregate) (aggregation, error) {
	grid, err := newGrid(*declared.Window)
	if err != nil {
		return nil, err
	}
	number := value.Of(value.Int64)
	w := &windows{
		grouper: g, grid: grid, merging: declared.Phase == graph.Merge, span: grid.size, passed: NoWatermark, open: map[int64][]uint32{},
		table:  keys.NewTable(sliceKeyTypes(g)),
		firsts: vec.New(number), panes: vec.New(number),
	}
	w.time, w.ends = timeColumns(g, declared)
	if g.part == partition.PartialPart && !w.merging {
		w.span = 1
	}
	return w, nil
}

func sliceKeyTypes(g *grouper) []value.Type {
	return append([]value.Type{value.Of(value.Int64)}, keys.Types(g.by.Schema)...)
}

// timeColumns finds the time of an aggregate's rows, or their windows' starts and ends.
func timeColumns(g *grouper, declared graph.Aggregate) (time, ends int) {
	if declared.Phase == graph.Merge || g.part == partition.MergePart {
		return g.In[0].Index(graph.WindowStart), g.In[0].Index(graph.WindowEnd)
	}
	return g.In[0].Index(declared.Window.Column), -1
}

func noTime(b *vec.Batch, columns ...int) error {
	for _, c := range columns {
		for i := 0; c >= 0 && len(b.Cols[c].Nulls) > 0 && i < b.Rows(); i++ {
			if b.Cols[c].Nulls[b.Row(i)] {
				return &connect.RowError{Column: b.Schema[c].Name, Cause: "a NULL time is in no window", Fix: "filter such rows out first"}
			}
		}
	}
	return nil
}

func (w *windows) Port(int) Receiver { return w.port(w) }

// find returns the groups of n rows, whose slices are in w.firsts.
func (w *windows) find(keyCols []*vec.Vector, n int) []uint32 {
	w.cols = append(append(w.cols[:0], w.firsts), keyCols...)
	groups := w.table.Find(w.cols, n)
	for i := 0; w.listed < w.table.Len(); i++ {
		if first := w.firsts.Ints[i]; int(groups[i]) == w.listed {
			list, known := w.open[first]
			if !known {
				list = w.begin(first)
			}
			w.open[first] = append(list, groups[i])
			w.listed++
			w.live++
		}
	}
	return groups
}

// begin notes a new slice, and returns an empty list for its groups.
func (w *windows) begin(first int64) (list []uint32) {
	w.order.add(first)
	last := len(w.spare) - 1
	if last >= 0 {
		list, w.spare = w.spare[last], w.spare[:last]
	}
	return list
}

// spread calls add for the rows of b that count, once for each slice that holds them.
// Each time, their slices are in w.firsts.
func (w *windows) spread(b *vec.Batch, time int, whole bool, add func(sel []uint32) error) error {
	times := b.Cols[time].Ints
	w.panes.Ints = vec.Resize(w.panes.Ints, b.Rows())
	for i := range w.panes.Ints {
		w.panes.Ints[i] = w.at(times[b.Row(i)])
	}
	if whole || w.span == 1 {
		w.firsts, w.panes = w.panes, w.firsts
		return add(b.Sel)
	}
	for back := int64(0); back < w.size && !w.Halt.Raised(); back += w.slide {
		w.firsts.Ints, w.sel = w.firsts.Ints[:0], w.sel[:0]
		for i, pane := range w.panes.Ints {
			if first := w.latest(pane) - back; pane < first+w.size {
				w.firsts.Ints, w.sel = append(w.firsts.Ints, first), append(w.sel, uint32(b.Row(i)))
			}
		}
		sel := w.sel
		if len(sel) == b.N {
			sel = nil
		}
		if len(w.sel) > 0 {
			if err := add(sel); err != nil {
				return err
			}
		}
	}
	return w.Halt.Err()
}

func (w *windows) Push(b *vec.Batch) error {
	if w.part == partition.MergePart {
		return w.absorb(b, w.merging)
	}
	if err := noTime(b, w.time, w.ends); err != nil {
		return err
	}
	for i := 0; w.merging && i < b.Rows(); i++ {
		start, end := b.Cols[w.time].Ints[b.Row(i)], b.Cols[w.ends].Ints[b.Row(i)]
		if first := w.at(start); w.latest(first) != first || w.start(first) != start || w.start(first+w.size) != end {
			return &connect.RowError{Cause: "a partial state is of another kind of window", Fix: "give the merge the window of the partial phase"}
		}
	}
	return w.spread(b, w.time, w.merging, func(sel []uint32) error {
		rows := vec.Batch{Cols: b.Cols, N: b.N, Sel: sel}
		groups := w.find(w.by.Dense(&rows).Cols, rows.Rows())
		if err := w.calls.update(w.table.Len(), groups, b, sel); err != nil {
			return err
		}
		return w.account()
	})
}

// absorb takes the states of panes, or of whole slices.
func (w *windows) absorb(b *vec.Batch, whole bool) error {
	return w.spread(b, 0, whole, func(sel []uint32) error {
		rows := w.dense.Dense(&vec.Batch{Cols: b.Cols, N: b.N, Sel: sel})
		keyCols, states := w.keysAndStates(rows)
		groups := w.find(keyCols, rows.N)
		if err := w.calls.merge(w.table.Len(), groups, states); err != nil {
			return err
		}
		return w.account()
	})
}

func (w *windows) account() error {
	return w.Memory.Hold(w.table.Size() + w.calls.size() + 4*w.live + 64*len(w.open) + 8*cap(w.order))
}

func (w *windows) describe(b *vec.Batch, groups []uint32) error {
	w.table.Keys(b.Cols[1:2+len(w.by.Schema)], groups) // The first panes stand in for the ends.
	starts, ends := room(b.Cols[0], len(groups)), b.Cols[1].Ints
	for i, first := range ends {
		if i > 0 && first == w.at(starts[i-1]) {
			starts[i], ends[i] = starts[i-1], ends[i-1]
		} else {
			starts[i], ends[i] = w.start(first), w.start(first+w.span)
		}
	}
	return w.inRange(b)
}

func room(v *vec.Vector, n int) []int64 {
	v.Ints = vec.Resize(v.Ints, n)
	return v.Ints
}

// inRange checks the starts and ends of windows that are about to be given as results.
func (g *grouper) inRange(b *vec.Batch) error {
	if b == g.results && (slices.Min(b.Cols[0].Ints) < value.MinTimestamp || slices.Max(b.Cols[1].Ints) > value.MaxTimestamp) {
		return &connect.RowError{Cause: "overflow: a window reaches outside the years 1 to 9999", Fix: "filter such rows out first"}
	}
	return nil
}

// liveGroups lists the groups of all the open slices, in order of time.
func (w *windows) liveGroups() []uint32 {
	slices.Sort(w.order) // It is still a heap.
	w.rows = w.rows[:0]
	for _, first := range w.order {
		w.rows = append(w.rows, w.open[first]...)
	}
	return w.rows
}

// drop forgets a slice that has left w.order.
func (w *windows) drop(first int64) {
	groups := w.open[first]
	delete(w.open, first)
	w.spare = append(w.spare, groups[:0])
	w.live -= len(groups)
	w.closed++
}

// worthCompacting reports whether enough has closed to pay for copying the live groups: half as
// many groups, or half as many slices unless those were far smaller than the open ones.
func (w *windows) worthCompacting() bool {
	dead := w.listed - w.live
	return 2*dead > w.live || 2*w.closed > len(w.open) && 16*dead > w.live
}

// close gives and drops the slices that end by an instant.
func (w *windows) close(by int64) error {
	w.rows = w.rows[:0]
	for len(w.order) > 0 && w.start(w.order[0]+w.span) <= by {
		first := w.order.takeFirst()
		if w.part == partition.PartialPart || w.start(first) > w.Missed.Time() {
			w.rows = append(w.rows, w.open[first]...)
		}
		w.drop(first)
	}
	if err := w.give(w.table.Len(), w.rows, w.describe); err != nil {
		return err
	}
	if !w.worthCompacting() {
		return nil
	}
	reset := func() {
		w.table = emptied(w.table, sliceKeyTypes(w.grouper))
		w.calls.reset()
		for _, first := range w.order {
			w.drop(first)
		}
		w.order = w.order[:0]
		w.listed, w.closed = 0, 0
	}
	live := w.liveGroups()
	var err error
	if w.part == partition.PartialPart { // The merge can hold them, for no more than a copy would cost.
		err = w.give(w.table.Len(), live, w.describe)
		reset()
	} else {
		err = w.compact(live, w.describe, reset, func(b *vec.Batch) error { return w.absorb(b, true) })
	}
	if err != nil {
		return err
	}
	return w.account()
}

func (w *windows) Advance(t Watermarks) error {
	now := t.Of(w.time)
	if ends := t.Of(w.ends); w.merging && w.part != partition.MergePart && ends != NoWatermark && !t.End {
		now = ends - 1 // A window that ends just then may still come.
	}
	if !t.End && now != NoWatermark {
		now = w.start(w.at(now)) // Within a pane nothing closes, and later steps have nothing to learn.
	}
	if now <= w.passed {
		return nil
	}
	w.passed = now
	if err := w.close(now); err != nil {
		return err
	}
	switch {
	case t.End:
		return w.Next.Advance(t)
	case w.part == partition.PartialPart:
		return w.Next.Advance(Watermarks{At: []int64{now}})
	}
	next := w.earliest(w.at(now))
	return w.Next.Advance(Watermarks{At: []int64{w.start(next), w.start(next + w.size)}}.Pick(w.given.Columns))
}

func (w *windows) Flush() error { return w.close(Watermarks{End: true}.Of(0)) }

func (w *windows) Export(_ int, emit func(*vec.Batch) error) error {
	return w.exportTo(emit, w.liveGroups(), w.describe)
}

func (w *windows) Import(_ int, b *vec.Batch) error { return w.absorb(b, true) }
