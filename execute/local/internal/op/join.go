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
	matched    []bool // by row of the table, in a full join

	prober      keys.Prober
	rows, found []uint32 // pairs of a probing row and a row of the table
	view        vec.Batch
}

// NewHashJoin returns a join whose table is of the given side. Only an inner join can have it on the left.
func NewHashJoin(e Env, declared graph.Join, tableSide int, spill Spill) (*HashJoin, error) {
	shape, err := newJoinShape(e, declared)
	if err != nil {
		return nil, err
	}
	j := &HashJoin{joinShape: shape, probe: 1 - tableSide, view: vec.Batch{Schema: e.Out, Cols: make([]*vec.Vector, len(e.Out))}}
	j.Table = &JoinTable{side: shape.sides[tableSide], memory: e.Memory, nulls: shape.keepsUnmatched(0) && !shape.filters()}
	j.waiting = newSpool(shape.sides[j.probe].Schema, e.Memory.Another(), spill)
	return j, nil
}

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
	if j.kind == graph.FullJoin {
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
	var unmatched []uint32
	for row := 0; j.matched != nil && row < j.Table.n; row++ {
		if !j.matched[row] {
			unmatched = append(unmatched, uint32(row))
		}
	}
	if err := j.alone(1, j.Table.rows, unmatched); err != nil {
		return err
	}
	j.Table.release()
	j.Table = nil
	return j.Next.Advance(t)
}

func (j *HashJoin) lookUp(b *vec.Batch) error {
	table := j.Table
	firsts := j.prober.First(table.index, j.sides[j.probe].keys(b), b.Rows())
	if table.index.Next == nil && j.span < 0 && !j.filters() {
		j.pairUnique(b, firsts)
		return j.give(b)
	}
	next := table.index.Next
	for i, candidate := range firsts {
		row, paired := b.Row(i), false
		for candidate != 0 && (!paired || !j.filters()) {
			if j.near(j.probe, b, row, table.rows, int(candidate-1)) {
				paired = true
				if j.kind != graph.AntiJoin {
					if err := j.pair(b, row, candidate-1); err != nil {
						return err
					}
				}
			}
			if next == nil {
				break
			}
			candidate = next[candidate]
		}
		if !paired && j.keepsUnmatched(0) {
			if err := j.pair(b, row, uint32(table.n)); err != nil {
				return err
			}
		}
	}
	return j.give(b)
}

// pair notes a pair, and gives those so far once they fill a batch.
func (j *HashJoin) pair(b *vec.Batch, row int, found uint32) error {
	j.rows, j.found = append(j.rows, uint32(row)), append(j.found, found)
	if len(j.rows) < j.BatchRows {
		return nil
	}
	return j.give(b)
}

// pairUnique pairs rows that each have at most one partner, without branching on them.
func (j *HashJoin) pairUnique(b *vec.Batch, firsts []uint32) {
	rows, found := vec.Resize(j.rows, len(firsts)), vec.Resize(j.found, len(firsts))
	n, missing, unmatched := 0, uint32(j.Table.n), 0
	if j.keepsUnmatched(0) {
		unmatched = 1
	}
	for i, first := range firsts {
		rows[n], found[n] = uint32(i), min(first-1, missing)
		n += int(min(first, 1)) | unmatched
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
