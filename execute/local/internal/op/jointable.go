package op

import (
	"sync"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
)

// JoinTable is all of the side of a join that ends first. Several goroutines may add
// to it. Once sealed it does not change, so the shards of a broadcast share one.
type JoinTable struct {
	mu      sync.Mutex
	side    joinSide
	memory  *Account
	chunks  []*vec.Batch
	bytes   int
	sharers int    // the joins that use it, less one
	matched []bool // by row, for those of them that have ended

	rows  *vec.Batch
	dicts []*vec.Vector // the string columns of rows, as dictionaries
	n     int           // rows, not counting a last one of NULLs
	index *keys.Index
	nulls bool // add that row, to stand for a missing partner
}

// Add copies in a batch of the parent's schema.
func (t *JoinTable) Add(b *vec.Batch) error {
	chunk := vec.NewBatch(t.side.Schema)
	for i, c := range t.side.Columns {
		chunk.Cols[i].Gather(b.Cols[c], b.Sel)
	}
	chunk.N = b.Rows()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.chunks, t.n, t.bytes = append(t.chunks, chunk), t.n+chunk.N, t.bytes+chunk.Size()
	return t.memory.Hold(t.bytes)
}

// Seal joins up the rows and indexes them, in as many parts at once. No Add is running.
func (t *JoinTable) Seal(parts int, parallel keys.Parallel) error {
	t.rows, t.dicts = vec.NewBatch(t.side.Schema), make([]*vec.Vector, len(t.side.Schema))
	parallel(len(t.dicts), t.concatenate)
	t.rows.N, t.chunks = t.n, nil
	if t.nulls {
		t.rows.N++
	}
	t.index = keys.NewIndex(t.side.keys(t.rows), t.n, parts, parallel)
	return t.memory.Hold(t.rows.Size() + t.index.Size())
}

// concatenate makes column c of the table, at just its size, and frees it in the chunks.
func (t *JoinTable) concatenate(c int) {
	col, bytes := t.rows.Cols[c], 0
	for _, chunk := range t.chunks {
		bytes += chunk.Cols[c].TextSize()
	}
	col.Reserve(t.n + 1)
	col.Bytes = make([]byte, 0, bytes)
	for _, chunk := range t.chunks {
		col.Append(chunk.Cols[c], nil)
		chunk.Cols[c] = nil
	}
	if t.nulls {
		col.AppendNull()
	}
	t.dicts[c] = col.AsDictionary()
}

// release frees the table, which no join uses any more.
func (t *JoinTable) release() {
	t.rows, t.dicts, t.index, t.matched = nil, nil, nil, nil
	_ = t.memory.Hold(0) // Only growing can fail.
}

// gather makes out some rows of column c.
func (t *JoinTable) gather(out *vec.Vector, c int, rows []uint32) {
	out.GatherCoded(t.rows.Cols[c], t.dicts[c], rows)
}

// Key returns the column of one of the join's keys, once the table is sealed and until the join ends.
func (t *JoinTable) Key(pair int) *vec.Vector { return t.rows.Cols[t.side.keyAt[pair]] }

// finish takes the rows that one join has matched, if it notes those. To the last join that uses the table it returns those that any has.
func (t *JoinTable) finish(matched []bool) (all []bool, last bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for row, m := range t.matched {
		matched[row] = matched[row] || m
	}
	t.matched = matched
	t.sharers--
	return matched, t.sharers < 0
}
