package op

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/agg"
	"github.com/pipeplan/pipeplan/graph"
)

// The state of an over node is one table, and each batch of it has one kind of row. All have their keys, and NULL in the columns
// of other kinds. A row that the watermark has not passed has NULL for its kind too.
const (
	groupRow = iota + 1 // a group's counts, and the states of aggregates that see all its rows
	keptRow             // the arguments of one of its latest rows. They follow the group's own, in order
)

// The columns that frames saves after the key. The states and the arguments follow them.
const (
	savedKind = iota
	savedRows // less those that are kept
	savedRank
	savedDenseRank
	savedFirst
	savedTime
	savedCounts
)

// savedName returns that of a column of the state, which no declared column has.
func savedName(field, call string) string { return "\x00" + field + " " + call }

// running returns the calls that have one state for each group.
func (f *frames) running() []*windowCall {
	return slices.DeleteFunc(slices.Clone(f.calls), func(c *windowCall) bool { return c.method != byAbsorbing || f.slides() })
}

func (f *frames) stateSchema() graph.Schema {
	schema := slices.Clone(f.per)
	for _, field := range [savedCounts]string{"kind", "rows", "rank", "dense_rank", "first", "time"} {
		schema = append(schema, graph.Column{Name: savedName(field, ""), Type: graph.Int64()})
	}
	for _, call := range f.running() {
		for _, field := range call.Aggregate.State {
			schema = append(schema, graph.Column{Name: savedName(field.Name, call.Name), Type: graph.Type(field.Type)})
		}
	}
	return append(schema, f.args.schema...)
}

// savedColumns is a batch of the state's schema, taken apart.
type savedColumns struct{ key, counts, states, args []*vec.Vector }

func (f *frames) columnsOf(b *vec.Batch) savedColumns {
	counts, args := len(f.per), len(b.Cols)-len(f.args.schema)
	states := counts + savedCounts
	return savedColumns{key: b.Cols[:counts], counts: b.Cols[counts:states], states: b.Cols[states:args], args: b.Cols[args:]}
}

// padColumns gives each of a batch's columns NULLs, up to its count of rows.
func padColumns(b *vec.Batch) {
	for _, col := range b.Cols {
		for col.Len() < b.N {
			col.AppendNull()
		}
	}
}

// live returns the groups that a later row may belong to.
func (f *frames) live() (numbers []uint32) {
	for n := range f.groups {
		g := &f.groups[n]
		switch quiet := f.watermark != NoWatermark && g.last+f.reach() < f.watermark; {
		case g.rows == 0, f.Stream && quiet, !f.Stream && uint32(n) != f.current:
		default:
			numbers = append(numbers, uint32(n))
		}
	}
	return numbers
}

// reach returns how long after a row another may need it.
func (f *frames) reach() int64 {
	if f.gap > 0 {
		return f.gap
	}
	return f.span
}

// export gives the live groups, and then the rows that they keep.
func (f *frames) export(emit func(*vec.Batch) error) error {
	live, b := f.live(), vec.NewBatch(f.stateSchema())
	send := func(owners []uint32) error {
		f.table.Keys(f.columnsOf(b).key, owners)
		b.N = len(owners)
		padColumns(b)
		defer b.Reset()
		return emit(b)
	}
	err := f.inBatches(live, func(some []uint32) error {
		if err := f.exportGroups(f.columnsOf(b), some); err != nil {
			return err
		}
		return send(some)
	})
	if err != nil {
		return err
	}
	var owners, rows []uint32
	for _, n := range live {
		rows = append(rows, f.groups[n].kept...)
		owners = append(owners, slices.Repeat([]uint32{n}, len(f.groups[n].kept))...)
	}
	return f.inBatchesOf(f.past, rows, func(some []uint32) error {
		f.exportKept(f.columnsOf(b), some)
		defer func() { owners = owners[len(some):] }()
		return send(owners[:len(some)])
	})
}

func (f *frames) exportGroups(to savedColumns, numbers []uint32) error {
	var slots []uint32
	for _, n := range numbers {
		g := &f.groups[n]
		slots = append(slots, g.back)
		for c, count := range [savedCounts]int64{groupRow, g.rows - int64(len(g.kept)), g.rank, g.denseRank, g.first, g.last} {
			to.counts[c].AppendInt(count)
		}
	}
	for _, call := range f.running() {
		width := len(call.Aggregate.State)
		if err := call.Export(slots, to.states[:width]); err != nil {
			return err
		}
		to.states = to.states[width:]
	}
	return nil
}

func (f *frames) exportKept(to savedColumns, rows []uint32) {
	for _, row := range rows {
		to.counts[savedKind].AppendInt(keptRow)
		if f.reach() > 0 {
			to.counts[savedTime].AppendInt(f.pastTimes[row])
		}
	}
	for c, col := range f.past.Cols {
		to.args[c].Append(col, rows)
	}
}

// restore takes rows of one kind, in a batch with no selection.
func (f *frames) restore(b *vec.Batch) error {
	from := f.columnsOf(b)
	numbers := f.groupsOf(from.key, b.N)
	f.current = numbers[0]
	if from.counts[savedKind].Ints[0] == keptRow {
		return f.restoreKept(from, numbers)
	}
	slots := make([]uint32, b.N)
	for i, n := range numbers {
		count := func(c int) int64 { return from.counts[c].Ints[i] }
		slots[i] = f.newSlot()
		f.groups[n] = group{
			rows: count(savedRows), rank: count(savedRank), denseRank: count(savedDenseRank), first: count(savedFirst), last: count(savedTime),
			start: count(savedRows), front: count(savedRows), back: slots[i], backed: true,
		}
	}
	for _, call := range f.running() {
		width := len(call.Aggregate.State)
		call.Grow(int(f.slots))
		if err := call.Merge(slots, from.states[:width]); err != nil {
			return err
		}
		from.states = from.states[width:]
	}
	return nil
}

func (f *frames) restoreKept(from savedColumns, numbers []uint32) error {
	firstRow, firstSlot, err := f.store(&vec.Batch{Cols: from.args, N: len(numbers)}, from.counts[savedTime].Ints)
	if err != nil {
		return err
	}
	f.sweep.reset(0)
	for i, n := range numbers {
		g := &f.groups[n]
		if f.slides() {
			f.push(g, firstRow+uint32(i), firstSlot+uint32(i))
			continue
		}
		g.rows++ // Its running states have the row already.
		if f.keeps {
			g.kept = append(g.kept, firstRow+uint32(i))
		}
	}
	for _, call := range f.calls {
		if call.method == byAbsorbing {
			call.Grow(int(f.slots))
			call.Accumulator.(agg.Absorber).Absorb(f.sweep.into, f.sweep.from)
		}
	}
	return nil
}

// compact drops all that no later row needs, once that may be most of it, by saving its state and starting again from that.
func (f *frames) compact() error {
	if f.load() < 2*f.compacted+4*f.BatchRows {
		return nil
	}
	var saved heldBatches
	err := f.export(func(b *vec.Batch) error {
		saved.add(copyOf(b, b.Schema))
		return nil
	})
	if err != nil {
		return err
	}
	f.table.Reset()
	f.past.Reset()
	f.groups, f.pastTimes, f.pastSlots, f.slots = f.groups[:0], f.pastTimes[:0], f.pastSlots[:0], 0
	for _, call := range f.calls {
		if call.method == byAbsorbing {
			call.Reset()
		}
	}
	err = saved.drain(f.restore)
	f.compacted = f.load()
	return err
}

// streamOver saves the rows that wait to be sorted together with the groups. No row is between the two when it does.
type streamOver struct {
	*streamSort
	over *over
}

func (s *streamOver) StateSchema(int) graph.Schema {
	own := s.over.frames.stateSchema()
	return slices.Concat(s.Out, own[len(s.over.frames.per):])
}

// views returns where the columns of the sorter's rows and those of the groups are among the saved ones.
func (s *streamOver) views() (unsorted, groups *vec.Projection) {
	unsorted, _ = vec.Project(s.StateSchema(0), s.Out) // It has them all.
	groups, _ = vec.Project(s.StateSchema(0), s.over.frames.stateSchema())
	return unsorted, groups
}

func (s *streamOver) Export(_ int, emit func(*vec.Batch) error) error {
	saved := vec.NewBatch(s.StateSchema(0))
	unsorted, groups := s.views()
	widen := func(to *vec.Projection) func(*vec.Batch) error {
		return func(b *vec.Batch) error {
			saved.Reset()
			for c, at := range to.Columns {
				saved.Cols[at].Append(b.Cols[c], nil)
			}
			saved.N = b.N
			padColumns(saved)
			return emit(saved)
		}
	}
	if err := s.streamSort.Export(0, widen(unsorted)); err != nil {
		return err
	}
	return s.over.frames.export(widen(groups))
}

func (s *streamOver) Import(_ int, b *vec.Batch) error {
	unsorted, groups := s.views()
	if b.Cols[len(s.Out)+savedKind].IsNull(b.Row(0)) {
		return s.streamSort.Import(0, unsorted.View(b))
	}
	if err := s.over.frames.restore(groups.Dense(b)); err != nil {
		return err
	}
	return s.over.account()
}
