package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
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
	waiting    *Spool
	watermarks Watermarks
	matched    []bool // by row of the table, if the join gives some of those alone

	prober      keys.Prober
	rows, found []uint32 // pairs of a probing row and a row of the table
	unmatched   []uint32 // right rows with no partner in a table of the left
	view        vec.Batch
}

// NewHashJoin returns a join whose table is of the given side.
func NewHashJoin(e Env, declared graph.Join, tableSide int, spill Spill) (*HashJoin, error) {
	shape, err := newJoinShape(e, declared)
	if err != nil {
		return nil, err
	}
	j := &HashJoin{joinShape: shape, probe: 1 - tableSide, view: vec.Batch{Schema: e.Out, Cols: make([]*vec.Vector, len(e.Out))}}
	j.Table = &JoinTable{side: shape.sides[tableSide], memory: e.Memory, nulls: j.pairsUnmatched() && !shape.filters()}
	j.waiting = newSpool(shape.sides[j.probe].Schema, e.Memory.Another(), spill)
	return j, nil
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
	if j.keepsUnmatched(1-j.probe) || j.marks() {
		j.matched = make([]bool, j.Table.n+1)
	}
	if j.OnReady != nil {
		j.OnReady()
	}
	if err := j.waiting.drain(j.lookUp); err != nil {
		return err
	}
	return j.advance(j.watermarks)
}

// Close frees what the join may have on disk.
func (j *HashJoin) Close() error { return j.waiting.close() }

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
	if matched, last := j.Table.finish(j.matched); last {
		if err := j.giveTable(matched); err != nil {
			return err
		}
		j.Table.release()
	}
	j.Table, j.matched = nil, nil
	return j.Next.Advance(t)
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

func (j *HashJoin) lookUp(b *vec.Batch) (err error) {
	index := j.Table.index
	firsts := j.prober.First(index, j.sides[j.probe].keys(b), b.Rows())
	switch {
	case j.marks():
		j.mark(b, firsts)
		return nil
	case j.span >= 0 || j.probe == 1 && j.kind == graph.FullJoin:
		err = j.pairAll(b, firsts)
	case index.Next == nil || j.filters():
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

// mark notes the rows of the table that some row of b matches.
func (j *HashJoin) mark(b *vec.Batch, firsts []uint32) {
	table := j.Table
	for i, candidate := range firsts {
		// With no times to compare, the rows of a key are marked together, and so only once.
		for ; candidate != 0 && (j.span >= 0 || !j.matched[candidate-1]); candidate = table.index.After(candidate) {
			if j.near(j.probe, b, b.Row(i), table.rows, int(candidate-1)) {
				j.matched[candidate-1] = true
			}
		}
	}
}

// pairAll pairs each row with all its partners, or in a join that filters with the first.
func (j *HashJoin) pairAll(b *vec.Batch, firsts []uint32) (err error) {
	table := j.Table
	for i, candidate := range firsts {
		row, paired := b.Row(i), false
		for ; err == nil && candidate != 0 && (!paired || !j.filters()); candidate = table.index.After(candidate) {
			if j.span >= 0 && !j.near(j.probe, b, row, table.rows, int(candidate-1)) {
				continue
			}
			paired = true
			if j.kind != graph.AntiJoin {
				err = j.pair(b, row, candidate-1)
			}
		}
		switch {
		case paired:
		case j.pairsUnmatched():
			err = j.pair(b, row, uint32(table.n))
		case j.keepsUnmatched(j.probe):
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

// give sends on the pairs so far.
func (j *HashJoin) give(b *vec.Batch) error {
	if len(j.rows) == 0 {
		return nil
	}
	same := len(j.rows) == b.N
	for i := 0; same && i < len(j.rows); i++ {
		same = j.rows[i] == uint32(i)
	}
	for c, out := range j.out.Cols {
		switch from := j.sides[j.probe].gives[c]; {
		case from < 0:
			j.Table.gather(out, j.sides[1-j.probe].gives[c], j.found)
		case same:
			out = b.Cols[from]
		default:
			out.Gather(b.Cols[from], j.rows)
		}
		j.view.Cols[c] = out
	}
	for i := 0; j.matched != nil && i < len(j.found); i++ {
		j.matched[j.found[i]] = true
	}
	j.view.N, j.rows, j.found = len(j.rows), j.rows[:0], j.found[:0]
	return j.Next.Push(&j.view)
}
