package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
)

// cursor is the next row of a sorted run.
type cursor struct {
	reader *spill.Reader
	block  *vec.Batch // nil at the end
	ranks  []uint64   // by row of the block
	row    int
}

func (c *cursor) load(by term) (err error) {
	c.row = 0
	if c.block, err = c.reader.Next(); c.block != nil {
		c.ranks = by.ranks(c.ranks, c.block.Cols[by.column])
	}
	return err
}

// cursors is a heap, with the least row first.
type cursors struct {
	order order
	heap  []*cursor
}

func (h *cursors) before(a, b *cursor) bool {
	if x, y := a.ranks[a.row], b.ranks[b.row]; x != y {
		return x < y
	}
	return h.order.compare(a.block, a.row, b.block, b.row) < 0
}

// advance moves past the least row.
func (h *cursors) advance() error {
	c := h.heap[0]
	c.row++
	if c.row == c.block.N {
		if err := c.load(h.order[0]); err != nil {
			return err
		}
	}
	if c.block == nil {
		last := len(h.heap) - 1
		h.heap[0], h.heap = h.heap[last], h.heap[:last]
	}
	if len(h.heap) > 0 {
		siftDown(h.heap, 0, h.heap[0], h.before)
	}
	return nil
}

// merge passes on the rows of some sorted runs, in order.
func (e Env) merge(runs []*spill.Run, by order, to func(*vec.Batch) error) error {
	if err := e.Memory.Hold(readerBytes(runs)); err != nil {
		return err
	}
	h := cursors{order: by}
	for _, run := range runs {
		c := &cursor{reader: run.Read()}
		if err := c.load(by[0]); err != nil {
			return err
		}
		if c.block != nil {
			h.heap = append(h.heap, c)
		}
	}
	for at := len(h.heap)/2 - 1; at >= 0; at-- {
		siftDown(h.heap, at, h.heap[at], h.before)
	}
	for out := vec.NewBatch(e.Out); len(h.heap) > 0; out.Reset() {
		for text := 0; len(h.heap) > 0 && out.N < e.BatchRows && text <= e.BatchBytes; out.N++ {
			least := h.heap[0]
			text = 0
			for c, col := range out.Cols {
				col.AppendRow(least.block.Cols[c], least.row)
				text += len(col.Bytes)
			}
			if err := h.advance(); err != nil {
				return err
			}
		}
		if err := e.Halt.Err(); err != nil {
			return err
		}
		if err := to(out); err != nil {
			return err
		}
	}
	return nil
}
