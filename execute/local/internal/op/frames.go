package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// frames holds what window functions need to know of each group's earlier rows, and computes them for the next ones.
//
// An aggregate whose states have a fixed size gets one for each row, in a numbered slot. One pass over the rows
// lists which slots are to absorb which, and each such aggregate then runs through that list. A frame that slides is
// kept in two parts: in the front each row's slot covers all the later ones there, and one slot covers the back. When
// the front is used up, the back becomes it. So a row costs a few steps, however long its frame is.
type frames struct {
	Env
	rows      int64 // that a frame has before its own, or 0
	span, gap int64
	calls     []*windowCall
	args      *arguments

	aggregates, absorbs bool
	lag                 int64 // the longest
	keepsAll            bool  // a call goes through all of a group's rows each time
	keeps               bool  // some call needs earlier rows

	per       graph.Schema
	table     *keys.Table
	groups    []group
	current   uint32 // the group of the last row
	watermark int64

	past      *vec.Batch // the arguments of rows that groups keep, and of those that they have since dropped
	pastTimes []int64
	pastSlots []uint32
	slots     uint32
	compacted int // what load was after the last compaction

	sweep sweep
}

// group is the state of one key since its last gap. Its rows are numbered from 0.
type group struct {
	rows, rank, denseRank int64
	first, last           int64    // times
	kept                  []uint32 // its latest rows, in past
	start, front          int64    // the first row of the frame, and of the back of that
	back                  uint32   // a slot, if backed
	backed                bool
}

// keptFrom returns the kept rows from one on.
func (g *group) keptFrom(row int64) []uint32 { return g.kept[int64(len(g.kept))-(g.rows-row):] }

// sweep is what going through some rows has found.
type sweep struct {
	into, from                []uint32   // slots
	numbers, ranks, denseRank []int64    // by row
	withheld                  []uint32   // rows that a reset has left without all that they need
	earlier                   [][]uint32 // by row: its group's kept rows through it, if there is a lag

	frameOf []uint32   // by row: a position in the two lists below, or their length if its frame is not whole yet
	results []uint32   // by frame: its slot
	members [][]uint32 // by frame: its rows in past, if any call needs those
}

func newFrames(e Env, declared graph.Over, per graph.Schema) (_ *frames, err error) {
	f := &frames{Env: e, gap: declared.Gap.Microseconds(), per: per, table: keys.NewTable(keys.Types(per)), watermark: NoWatermark}
	if declared.Frame != nil {
		f.rows, f.span = int64(declared.Frame.Rows), declared.Frame.Span.Microseconds()
	}
	if f.calls, f.args, err = newWindowCalls(e, !f.slides(), len(declared.Order) > 0); err != nil {
		return nil, err
	}
	for _, call := range f.calls {
		f.aggregates = f.aggregates || call.Aggregate != nil
		f.absorbs = f.absorbs || call.method == byAbsorbing
		f.keepsAll = f.keepsAll || call.method == byRereading && !f.slides()
		if call.Func == expr.Lag {
			f.lag, f.keeps = max(f.lag, int64(call.Offset)), true
		}
	}
	f.keeps = f.keeps || f.keepsAll || f.aggregates && f.slides()
	f.past = vec.NewBatch(f.args.schema)
	return f, nil
}

func (f *frames) slides() bool { return f.rows > 0 || f.span > 0 }

// groupsOf returns the number of each key. The result lasts until the next call.
func (f *frames) groupsOf(keyCols []*vec.Vector, n int) []uint32 {
	found := f.table.Find(keyCols, n)
	f.groups = vec.Extend(f.groups, f.table.Len())
	return found
}

// compute sets each call's result for the first n of some rows.
func (f *frames) compute(rows *vec.Batch, n int, marks *rowMarks) error {
	args, err := f.args.of(rows)
	if err != nil {
		return err
	}
	own := args.Only(vec.Span(nil, 0, n))
	firstRow, firstSlot, err := f.store(own, marks.times)
	if err != nil {
		return err
	}
	f.sweep.reset(n)
	for i := range n {
		g := &f.groups[marks.groups[i]]
		ties := i == 0 && marks.firstTies || i > 0 && !marks.endsRank[i-1]
		f.enter(g, i, ties, marks.times)
		f.push(g, firstRow+uint32(i), firstSlot+uint32(i))
		f.note(g, i, marks.endsFrame[i])
	}
	f.current = marks.groups[n-1]
	for _, call := range f.calls {
		if err := call.compute(f, args, n, marks); err != nil {
			return err
		}
	}
	return nil
}

func (p *sweep) reset(n int) {
	p.into, p.from, p.results, p.members, p.withheld = p.into[:0], p.from[:0], p.results[:0], p.members[:0], p.withheld[:0]
	p.numbers, p.ranks, p.denseRank = vec.Resize(p.numbers, n), vec.Resize(p.ranks, n), vec.Resize(p.denseRank, n)
	p.frameOf, p.earlier = vec.Resize(p.frameOf, n), p.earlier[:0]
}

func (p *sweep) absorb(into, from uint32) {
	p.into = append(p.into, into)
	p.from = append(p.from, from)
}

// store gives each of some rows' arguments a place in past, if rows are kept, and a slot. It returns those of the first.
func (f *frames) store(args *vec.Batch, times []int64) (firstRow, firstSlot uint32, err error) {
	n := args.Rows()
	firstRow, firstSlot = uint32(f.past.N), f.slots
	f.slots += uint32(n)
	slots := vec.Span(nil, int(firstSlot), int(f.slots))
	if f.keeps {
		f.past.Append(args)
		f.pastSlots = append(f.pastSlots, slots...)
		f.pastTimes = append(f.pastTimes, times[:min(n, len(times))]...)
	}
	for _, call := range f.calls {
		if call.method == byAbsorbing && err == nil {
			call.Grow(int(f.slots))
			err = call.update(slots, args)
		}
	}
	return firstRow, firstSlot, err
}

func (f *frames) newSlot() uint32 {
	f.slots++
	return f.slots - 1
}

// enter counts row i into its group, which it starts afresh after a gap.
func (f *frames) enter(g *group, i int, ties bool, times []int64) {
	if times != nil {
		if g.rows == 0 || f.gap > 0 && times[i]-g.last > f.gap {
			*g = group{first: times[i]}
		}
		g.last = times[i]
	}
	if !ties {
		g.rank, g.denseRank = g.rows+1, g.denseRank+1
	}
}

// push adds a row to a group, and to the back of its frame.
func (f *frames) push(g *group, row, slot uint32) {
	g.rows++
	if f.keeps {
		g.kept = append(g.kept, row)
	}
	switch {
	case !f.absorbs:
	case f.slides():
		if !g.backed {
			g.back, g.backed = f.newSlot(), true
		}
		f.sweep.absorb(g.back, slot)
	default: // Each row's slot comes to cover all those before it.
		if g.backed {
			f.sweep.absorb(slot, g.back)
		}
		g.back, g.backed = slot, true
	}
}

// note records what row i, the last of its group, is to be given.
func (f *frames) note(g *group, i int, endsFrame bool) {
	p := &f.sweep
	p.numbers[i], p.ranks[i], p.denseRank[i], p.frameOf[i] = g.rows, g.rank, g.denseRank, uint32(len(p.results))
	if f.missed(g) {
		p.withheld = append(p.withheld, uint32(i))
		f.Missed.withhold(g.last)
	}
	if f.keeps {
		f.slide(g)
		p.earlier = append(p.earlier, g.kept)
	}
	if !endsFrame || !f.aggregates {
		return
	}
	p.results = append(p.results, f.result(g))
	if f.slides() || f.keepsAll {
		p.members = append(p.members, g.keptFrom(g.start))
	}
}

// missed reports whether a group's last row could have needed one that came before a reset.
func (f *frames) missed(g *group) bool {
	horizon := f.Missed.Time()
	switch {
	case horizon == NoWatermark:
		return false
	case f.gap > 0:
		return g.first-f.gap <= horizon
	}
	return g.last-f.span <= horizon
}

// slide moves the start of a group's frame up to its last row, and drops the rows that are no longer needed.
func (f *frames) slide(g *group) {
	needed := f.lag + 1
	switch {
	case f.keepsAll:
		return
	case !f.aggregates:
	case f.rows > 0:
		g.start = max(g.rows-1-f.rows, 0, g.start)
		needed = max(needed, g.rows-g.start)
	case f.span > 0:
		for f.pastTimes[g.keptFrom(g.start)[0]] < g.last-f.span {
			g.start++
		}
		needed = max(needed, g.rows-g.start)
	}
	g.kept = g.kept[max(int64(len(g.kept))-needed, 0):]
}

// result returns a slot that is to cover a group's frame.
func (f *frames) result(g *group) uint32 {
	if !f.absorbs || !f.slides() {
		return g.back
	}
	frame, result := g.keptFrom(g.start), f.newSlot()
	if g.start > g.front { // The back covers rows that have left.
		for i := len(frame) - 1; i > 0; i-- {
			f.sweep.absorb(f.pastSlots[frame[i-1]], f.pastSlots[frame[i]])
		}
		g.front, g.backed = g.rows, false
	}
	if g.start < g.front {
		f.sweep.absorb(result, f.pastSlots[frame[0]])
	}
	if g.backed {
		f.sweep.absorb(result, g.back)
	}
	return result
}

// load is what grows with each row, until the next compaction.
func (f *frames) load() int { return int(f.slots) + len(f.groups) }

func (f *frames) size() int {
	const groupBytes, keptBytes = 88, 24
	bytes := f.table.Size() + groupBytes*cap(f.groups) + f.past.Size() + keptBytes*f.past.N
	for _, call := range f.calls {
		if call.Aggregate != nil {
			bytes += call.Size()
		}
	}
	return bytes
}
