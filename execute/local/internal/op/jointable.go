package op

import (
	"sync"

	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
)

// indexBytes is about the most that a row of a table takes in its index, while that is built.
const indexBytes = 40

// JoinTable is all of the side of a join that ends first. Several goroutines may add
// to it. Once sealed it does not change, so the shards of a broadcast share one.
type JoinTable struct {
	env  Env
	side joinSide
	// nulls adds a last row of NULLs, to stand for a missing partner.
	nulls bool

	mu      sync.Mutex
	chunks  heldBatches
	flat    int              // the bytes that they will take without codes
	taken   int              // rows, since it was empty
	spilled *joinPartitioner // unless nil, has all the rows

	rows   *vec.Batch
	dicts  []*vec.Vector // the string columns of rows, as dictionaries
	n      int           // rows, not counting that of NULLs
	index  *keys.Index
	byTime *tableTimes // if the join compares times

	sharers int                // the joins that use it, less one
	matched []bool             // by row, for those of them that have ended
	probes  []*joinPartitioner // or else, if it has spilled, the rows that those were to look up
}

// Add copies in a batch of the parent's schema.
func (t *JoinTable) Add(b *vec.Batch) error {
	view := vec.Batch{Schema: t.side.Schema, Cols: make([]*vec.Vector, len(t.side.Columns)), N: b.N, Sel: b.Sel}
	for i, c := range t.side.Columns {
		view.Cols[i] = b.Cols[c]
	}
	return t.add(&view)
}

// add takes a batch of the side's own schema, and spills if there is no room for it.
func (t *JoinTable) add(b *vec.Batch) error {
	if t.Spilled() {
		return t.spill(b)
	}
	if kept, err := t.keep(b); kept || err != nil {
		return err
	}
	return t.spill(b)
}

// Spilled reports whether the table is on disk.
func (t *JoinTable) Spilled() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.spilled != nil
}

// keep copies a batch into memory, and reports whether there was room for it and its part of the index.
func (t *JoinTable) keep(b *vec.Batch) (bool, error) {
	chunk := copyOf(b, t.side.Schema)
	flat := chunk.FlatSize()
	t.mu.Lock()
	defer t.mu.Unlock()
	// Sealing copies the columns, a few at a time.
	need := (t.flat+flat)*3/2 + t.chunks.extraBytes + indexBytes*(t.chunks.rows+chunk.N)
	if t.spilled != nil || !t.env.admits(&t.taken, chunk, need) {
		return false, nil
	}
	t.chunks.add(chunk)
	t.flat += flat
	return true, t.env.Memory.Hold(t.flat)
}

// spill writes a batch to disk, after any that are in memory.
func (t *JoinTable) spill(b *vec.Batch) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spilled == nil {
		t.spilled = newJoinPartitioner(t.env, &t.side, keys.NewHasher())
		defer t.env.Memory.Release()
		if err := t.chunks.drain(t.spilled.add); err != nil {
			return err
		}
	}
	return t.spilled.add(b)
}

// Seal joins up the rows and indexes them, in as many parts at once. No Add is running.
func (t *JoinTable) Seal(parts int, parallel keys.Parallel) error {
	if t.spilled != nil {
		return t.spilled.Flush()
	}
	t.n = t.chunks.rows
	building := t.env.Memory.Another(budget.Buffer)
	defer building.Release()
	if err := building.Hold(indexBytes / 2 * t.n); err != nil {
		return err
	}
	t.rows, t.dicts = vec.NewBatch(t.side.Schema), make([]*vec.Vector, len(t.side.Schema))
	parallel(len(t.dicts), t.concatenate)
	t.rows.N, t.chunks = t.n, heldBatches{}
	if t.nulls {
		t.rows.N++
	}
	if err := t.env.Halt.Err(); err != nil {
		return err
	}
	t.index = keys.NewIndex(t.side.keys(t.rows), t.n, parts, parallel, t.env.Halt.Raised)
	if t.side.time >= 0 {
		t.byTime = newTableTimes(t.index, &t.side, t.rows, t.n, t.env.Halt)
		if err := t.byTime.count(t.env.Memory.Another(budget.Buffer)); err != nil {
			return err
		}
	}
	building.Release()
	t.env.Memory.Release()
	if err := t.env.Memory.Hold(t.rows.Size() + t.index.Size()); err != nil {
		return err
	}
	return t.env.Halt.Err()
}

// concatenate makes column c of the table, at just its size, and frees it in the chunks.
func (t *JoinTable) concatenate(c int) {
	col, bytes := t.rows.Cols[c], 0
	for _, chunk := range t.chunks.batches {
		bytes += chunk.Cols[c].TextSize()
	}
	col.Reserve(t.n + 1)
	col.Bytes = make([]byte, 0, bytes)
	for _, chunk := range t.chunks.batches {
		if t.env.Halt.Raised() {
			return
		}
		col.Append(chunk.Cols[c], nil)
		chunk.Cols[c] = nil
	}
	if t.nulls {
		col.AppendNull()
	}
	t.dicts[c] = col.AsDictionary()
}

// release frees the table, which no join uses any more.
func (t *JoinTable) release() error {
	t.byTime.release()
	t.rows, t.dicts, t.index, t.byTime, t.matched = nil, nil, nil, nil, nil
	t.env.Memory.Release()
	if t.spilled == nil {
		return nil
	}
	return t.spilled.Close()
}

// gather makes out some rows of column c.
func (t *JoinTable) gather(out *vec.Vector, c int, rows []uint32) {
	out.GatherCoded(t.rows.Cols[c], t.dicts[c], rows)
}

// Key returns the column of one of the join's keys, once the table is sealed in memory and until the join ends.
func (t *JoinTable) Key(pair int) *vec.Vector { return t.rows.Cols[t.side.keyAt[pair]] }

// leave takes from one join the rows that it has matched, or its spilled ones, if the last to leave must see those.
// It reports whether this is the last.
func (t *JoinTable) leave(matched []bool, probe *joinPartitioner) (last bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for row, m := range t.matched {
		matched[row] = matched[row] || m
	}
	t.matched = matched
	if probe != nil {
		t.probes = append(t.probes, probe)
	}
	t.sharers--
	return t.sharers < 0
}
