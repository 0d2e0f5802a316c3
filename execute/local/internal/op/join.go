package op

import (
	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
	"iter"
	"slices"
)

// HashJoin looks the rows of one side up in a table of the other. Rows that come
// before the table is whole wait in a spool, so a diamond into a join cannot deadlock.
type HashJoin struct {
	*joinShape
	Table *JoinTable
	// OnReady, unless nil, is called when the join starts to use its table.
	OnReady func()

	probe      int // the side that is looked up
	ready      bool
	waiting    *spool
	spilled    *joinPartitioner // the rows to look up, if the table is on disk
	watermarks Watermarks
	matched    []bool   // by row of the table, if the join gives some of those alone
	reach      []uint32 // by place in the table's time index: where the longest marked range that starts there ends

	prober      keys.Prober
	rows, found []uint32 // pairs of a probing row and a row of the table
	unmatched   []uint32 // right rows with no partner in a table of the left
	offered     candidates
	paired      []bool // by probing row that counts, in a join that is choosy
	view        vec.Batch
}

// NewHashJoin returns a join whose table is of the given side. Storage says where the other's rows wait for it.
func NewHashJoin(e Env, declared graph.Join, tableSide int, storage checkpoint.Storage) (*HashJoin, error) {
	shape, err := newJoinShape(e, declared)
	if err != nil {
		return nil, err
	}
	j := newHashJoin(shape, e, tableSide)
	j.waiting = newSpool(e, shape.sides[j.probe].Schema, storage)
	return j, nil
}

func newHashJoin(shape *joinShape, ofTable Env, tableSide int) *HashJoin {
	j := &HashJoin{joinShape: shape, probe: 1 - tableSide, view: vec.Batch{Schema: shape.Out, Cols: make([]*vec.Vector, len(shape.Out))}}
	j.Table = &JoinTable{env: ofTable, side: shape.sides[tableSide], nulls: j.pairsUnmatched() && !shape.filters()}
	return j
}

// givesTableRows reports whether the join gives some rows of its table alone, and givesProbeRows the same of the other side.
func (j *HashJoin) givesTableRows() bool { return j.keepsUnmatched(1-j.probe) || j.marks() }
func (j *HashJoin) givesProbeRows() bool {
	return j.keepsUnmatched(j.probe) || j.probe == 0 && j.filters()
}

// pairsUnmatched reports whether a left row that is looked up in vain is given with the table's row of NULLs.
func (j *HashJoin) pairsUnmatched() bool { return j.probe == 0 && j.keepsUnmatched(0) }

// marks reports whether the join gives only rows of its table, so that looking a row up only marks those.
func (j *HashJoin) marks() bool { return j.probe == 1 && j.filters() }

// Share makes the join use another shard's table in place of its own, before any row comes.
func (j *HashJoin) Share(table *JoinTable) {
	j.Table = table
	table.sharers++
}

// Port returns the receiver of one side. That of the table fills and seals the join's own.
func (j *HashJoin) Port(k int) Receiver {
	if k == j.probe {
		return Funcs{j.push, j.advance}
	}
	return Funcs{j.Table.Add, func(t Watermarks) error {
		if !t.End {
			return nil
		}
		if err := j.Table.Seal(1, serially); err != nil {
			return err
		}
		return j.Ready()
	}}
}

func serially(n int, f func(int)) {
	for i := range n {
		f(i)
	}
}

// Ready tells the join that its table is sealed.
func (j *HashJoin) Ready() error {
	j.ready = true
	j.prepare()
	if j.OnReady != nil {
		j.OnReady()
	}
	if err := j.waiting.drain(j.lookUp); err != nil {
		return err
	}
	return j.advance(j.watermarks)
}

func (j *HashJoin) prepare() {
	table := j.Table
	if table.spilled != nil {
		j.spilled = newJoinPartitioner(j.Env, &j.sides[j.probe], table.spilled.hasher)
		return
	}
	if j.givesTableRows() {
		j.matched = make([]bool, table.n+1)
	}
	if j.marks() && table.byTime != nil {
		j.reach = make([]uint32, len(table.byTime.rows)+1)
	}
}

func (j *HashJoin) push(b *vec.Batch) error {
	b = j.sides[j.probe].View(b)
	if j.ready {
		return j.lookUp(b)
	}
	return j.waiting.add(b)
}

func (j *HashJoin) advance(t Watermarks) error {
	j.watermarks = t
	if !j.ready {
		return nil
	}
	if !t.End {
		return j.Next.Advance(t.Pick(j.sides[j.probe].Columns).Pick(j.sides[j.probe].gives))
	}
	if err := j.finish(); err != nil {
		return err
	}
	j.Table, j.matched, j.reach, j.spilled = nil, nil, nil, nil
	return j.Next.Advance(t)
}

// finish gives what is due once every row has been looked up.
func (j *HashJoin) finish() error {
	if j.spilled != nil {
		return j.finishSpilled()
	}
	var end uint32
	for at, reach := range j.reach {
		end = max(end, reach)
		if uint32(at) < end {
			j.matched[j.Table.byTime.rows[at]] = true
		}
	}
	if !j.Table.leave(j.matched, nil) {
		return nil
	}
	if err := j.giveTable(j.matched); err != nil {
		return err
	}
	return j.Table.release()
}

// giveTable gives the rows of the table that are due alone: the matched ones of a semi join, and the unmatched of any other.
func (j *HashJoin) giveTable(matched []bool) error {
	var due []uint32
	for row := 0; matched != nil && row < j.Table.n; row++ {
		if matched[row] == (j.kind == graph.SemiJoin) {
			due = append(due, uint32(row))
		}
	}
	return j.alone(1-j.probe, j.Table.rows, due)
}

// heads returns, for each row of b that counts, the first row of the table that has its key.
func (j *HashJoin) heads(b *vec.Batch) []uint32 {
	return j.prober.First(j.Table.index, j.sides[j.probe].keys(b), b.Rows())
}

func (j *HashJoin) lookUp(b *vec.Batch) (err error) {
	if j.spilled != nil {
		return j.spilled.add(b)
	}
	firsts := j.heads(b)
	switch {
	case j.choosy():
		err = j.pairChosen(b, firsts)
		j.unmatched = j.dueAlone(b)
	case j.marks():
		j.mark(b, firsts)
		return nil
	case j.timed || j.probe == 1 && j.keepsUnmatched(1):
		err = j.pairAll(b, firsts)
	case j.Table.index.Next == nil || j.filters():
		j.pairFirsts(b, firsts)
	default:
		err = j.pairAll(b, firsts)
	}
	if err == nil {
		err = j.give(b)
	}
	if err == nil {
		err = j.alone(j.probe, b, j.unmatched)
	}
	j.unmatched = j.unmatched[:0]
	return err
}

// inSpan returns where in the table's time index the partners of a row are, given the first with its key.
func (j *HashJoin) inSpan(b *vec.Batch, row int, first uint32) (at, end int) {
	times := b.Cols[j.sides[j.probe].time]
	if first == 0 || times.IsNull(row) {
		return 0, 0
	}
	return j.Table.byTime.between(first, j.near(j.probe, times.Ints[row]))
}

// mark notes the rows of the table that some row of b matches.
func (j *HashJoin) mark(b *vec.Batch, firsts []uint32) {
	for i, candidate := range firsts {
		if j.timed {
			at, end := j.inSpan(b, b.Row(i), candidate)
			j.reach[at] = max(j.reach[at], uint32(end))
			continue
		}
		// The rows of a key are marked together, and so only once.
		for ; candidate != 0 && !j.matched[candidate-1]; candidate = j.Table.index.After(candidate) {
			j.matched[candidate-1] = true
		}
	}
}

// partnersOf gives the rows of the table that have a row's key and a time near its own, given the first with that key.
func (j *HashJoin) partnersOf(b *vec.Batch, row int, first uint32) iter.Seq[uint32] {
	if j.timed {
		at, end := j.inSpan(b, row, first)
		return slices.Values(j.Table.byTime.rows[at:end])
	}
	return func(yield func(uint32) bool) {
		for partner := first; partner != 0 && yield(partner-1); {
			partner = j.Table.index.After(partner)
		}
	}
}

// match reports whether a row has a partner. Unless the join only filters, it pairs the row with each.
func (j *HashJoin) match(b *vec.Batch, row int, first uint32) (found bool, err error) {
	if !j.timed {
		for partner := first; partner != 0 && err == nil && !j.filters(); partner = j.Table.index.After(partner) {
			err = j.pair(b, row, partner-1)
		}
		return first != 0, err
	}
	at, end := j.inSpan(b, row, first)
	for i := at; i < end && err == nil && !j.filters(); i++ {
		err = j.pair(b, row, j.Table.byTime.rows[i])
	}
	return at < end, err
}

// pairAll pairs each row with all its partners, and deals with one that has none.
func (j *HashJoin) pairAll(b *vec.Batch, firsts []uint32) error {
	for i, first := range firsts {
		row := b.Row(i)
		found, err := j.match(b, row, first)
		switch {
		case err != nil:
		case found && j.kind == graph.SemiJoin, !found && j.pairsUnmatched():
			err = j.pair(b, row, uint32(j.Table.n))
		case !found && j.keepsUnmatched(j.probe):
			j.unmatched = append(j.unmatched, uint32(row))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pair notes a pair, and gives those so far once they fill a batch.
func (j *HashJoin) pair(b *vec.Batch, row int, found uint32) error {
	j.rows, j.found = append(j.rows, uint32(row)), append(j.found, found)
	if len(j.rows) < j.BatchRows {
		return nil
	}
	return j.give(b)
}

// pairFirsts pairs rows for which only the first partner counts, without branching on them.
func (j *HashJoin) pairFirsts(b *vec.Batch, firsts []uint32) {
	rows, found := vec.Resize(j.rows, len(firsts)), vec.Resize(j.found, len(firsts))
	n, missing := 0, uint32(j.Table.n)
	var kept [2]int // whether a row with no partner counts, and one with
	if j.pairsUnmatched() {
		kept[0] = 1
	}
	if j.kind != graph.AntiJoin {
		kept[1] = 1
	}
	for i, first := range firsts {
		rows[n], found[n] = uint32(i), min(first-1, missing)
		n += kept[min(first, 1)]
	}
	j.rows, j.found = rows[:n], found[:n]
	if b.Sel != nil {
		for k, i := range j.rows {
			j.rows[k] = b.Sel[i]
		}
	}
}

// give sends on the pairs so far. A probing row is copied for each of its partners, so a long one takes several batches.
func (j *HashJoin) give(b *vec.Batch) error {
	rows, found := j.rows, j.found
	j.rows, j.found = rows[:0], found[:0]
	for i := 0; j.matched != nil && i < len(found); i++ {
		j.matched[found[i]] = true
	}
	for len(rows) > 0 {
		n := len(rows)
		if j.Table.index.Next != nil {
			n = b.Fitting(rows, j.BatchBytes)
		}
		if err := j.Next.Push(j.pairs(b, rows[:n], found[:n])); err != nil {
			return err
		}
		rows, found = rows[n:], found[n:]
	}
	return nil
}

// pairs returns the batch of some. It lasts until the next call.
func (j *HashJoin) pairs(b *vec.Batch, rows, found []uint32) *vec.Batch {
	same := len(rows) == b.N
	for i := 0; same && i < len(rows); i++ {
		same = rows[i] == uint32(i)
	}
	for c, out := range j.out.Cols {
		switch from := j.sides[j.probe].gives[c]; {
		case from < 0:
			j.Table.gather(out, j.sides[1-j.probe].gives[c], found)
		case same:
			out = b.Cols[from]
		default:
			out.Gather(b.Cols[from], rows)
		}
		j.view.Cols[c] = out
	}
	j.view.N = len(rows)
	return &j.view
}
