package parquet

import (
	"cmp"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// filter is one of a scan's, with the positions of its columns among the reader's.
type filter struct {
	connect.Filter
	at []int
}

// A filter that keeps more than mostKept of its rows costs more than it saves, and so rests. The
// filters are ranked anew after so many batches, when those that have rested long enough are tried again.
const (
	mostKept     = 0.75
	rankEvery    = 16
	restRankings = 8
)

// trial is how well a filter has done lately.
type trial struct {
	filter
	view       *column.Batch
	seen, kept float64
	rests      int
}

func (t *trial) share() float64 { return t.kept / max(t.seen, math.SmallestNonzeroFloat64) }

// cursor reads the columns of a row group in step. It first reads those of the filter that drops
// most, and each other only for the rows that are left. It keeps its memory for the next group.
type cursor struct {
	reader *reader
	chunks []*chunk
	spans  []format.Span // that they read
	trials []trial
	reads  int

	// Of the last read.
	rows   []uint32 // those that were left, or nil if all were
	faulty bool     // some chunk has faults

	loaded        []bool // by column
	kept, storage []uint32
	compressed    []byte
	buffers       buffers
}

func newCursor(r *reader, memory *budget.Account) *cursor {
	c := &cursor{reader: r, buffers: buffers{memory: memory}, loaded: make([]bool, len(r.columns))}
	for _, b := range r.columns {
		c.chunks = append(c.chunks, newChunk(b, &c.compressed, &c.buffers))
	}
	for _, f := range r.filters {
		c.trials = append(c.trials, trial{filter: f, view: column.NewBatch(f.Columns())})
	}
	return c
}

// offset returns where a row of the last batch lay among those that were read.
func (c *cursor) offset(row int) int {
	if c.rows != nil {
		return int(c.rows[row])
	}
	return row
}

// read passes over up to n rows, and returns how many. It makes b, which is empty, those that the filters keep.
func (c *cursor) read(b *vec.Batch, n int) (_ int, err error) {
	for _, chunk := range c.chunks {
		if n, err = chunk.limit(n); err != nil {
			return 0, c.reader.inColumn(chunk.Name, err)
		}
	}
	b.N, c.rows, c.faulty = n, nil, false
	clear(c.loaded)
	c.rank()
	for i := 0; i < len(c.trials) && b.N > 0; i++ {
		t := &c.trials[i]
		if t.rests > 0 {
			continue
		}
		for _, at := range t.at {
			if err := c.load(b, at, n); err != nil {
				return 0, err
			}
		}
		if c.faulty { // Whether such a row is needed cannot be known.
			break
		}
		c.apply(t, b)
	}
	for at := range c.chunks {
		if err := c.load(b, at, n); err != nil {
			return 0, err
		}
	}
	return n, nil
}

// load reads a column for the rows that are left of n, unless that is done.
func (c *cursor) load(b *vec.Batch, at, n int) error {
	if c.loaded[at] {
		return nil
	}
	chunk := c.chunks[at]
	if err := chunk.read(b.Cols[at], n, c.rows); err != nil {
		return c.reader.inColumn(chunk.Name, err)
	}
	c.loaded[at], c.faulty = true, c.faulty || len(chunk.faults) > 0
	return nil
}

// apply takes out of b, as far as that is loaded, the rows that a filter drops.
func (c *cursor) apply(t *trial, b *vec.Batch) {
	view := (*vec.Sealed)(t.view).Open()
	for i, at := range t.at {
		view.Cols[i] = b.Cols[at]
	}
	view.N = b.N
	c.kept = t.Keep(c.kept, t.view)
	t.seen += float64(b.N)
	t.kept += float64(len(c.kept))
	if len(c.kept) == b.N {
		return
	}
	for at, loaded := range c.loaded {
		if loaded {
			b.Cols[at].Keep(c.kept)
		}
	}
	b.N = len(c.kept)
	if c.rows == nil {
		c.storage = append(vec.Resize(c.storage, 1)[:0], c.kept...)
		c.rows = c.storage
		return
	}
	c.rows = vec.Keep(c.rows, c.kept)
}

func (c *cursor) rank() {
	c.reads++
	if len(c.trials) == 0 || c.reads%rankEvery != 2 {
		return
	}
	slices.SortStableFunc(c.trials, func(a, b trial) int { return cmp.Compare(a.share(), b.share()) })
	for i := range c.trials {
		t := &c.trials[i]
		if t.rests > 0 {
			t.rests--
		} else if t.share() > mostKept {
			t.rests = restRankings
		}
		t.seen, t.kept = t.seen/2, t.kept/2
	}
}
