package memory

import (
	"slices"
	"sort"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

const (
	// chunkRows is the most rows in a chunk, and so in a split.
	chunkRows = 8192
	// enoughRows is the size at which a chunk takes no more, since growing it would copy it.
	enoughRows = 1024
)

// pile is rows that have been copied, and cut to the size of chunks.
type pile []*vec.Batch

// add copies b, whose columns are in the same order as those of earlier batches.
func (p *pile) add(b *vec.Batch) {
	var sel []uint32
	for from := 0; from < b.N; {
		if len(*p) == 0 || (*p)[len(*p)-1].N >= enoughRows {
			*p = append(*p, vec.NewBatch(slices.Clone(b.Schema)))
		}
		last := (*p)[len(*p)-1]
		n := min(b.N-from, chunkRows-last.N)
		if n == b.N {
			last.Append(b)
		} else {
			sel = vec.Span(sel, from, from+n)
			last.Append(b.Only(sel))
		}
		from += n
	}
}

// chunk is committed rows, which never change.
type chunk struct {
	rows   *vec.Batch
	start  int64 // the number of its first row in the partition
	commit int64 // the store's clock when it was added
}

func (c chunk) end() int64 { return c.start + int64(c.rows.N) }

// partition holds the rows numbered from first up to end.
type partition struct {
	name       string
	chunks     []chunk
	first, end int64

	cursors map[*int64]struct{} // where its open readers are
	read    int64               // where the slowest is, or was when the last one left
}

func (p *partition) add(rows pile, commit int64) {
	for _, b := range rows {
		p.chunks = append(p.chunks, chunk{b, p.end, commit})
		p.end += int64(b.N)
	}
}

// at returns the chunk that has a row, which p must hold.
func (p *partition) at(row int64) chunk {
	return p.chunks[sort.Search(len(p.chunks), func(i int) bool { return p.chunks[i].end() > row })]
}

func (p *partition) unread() int64 { return max(0, p.end-p.read) }

// track notes that a reader has come or moved, and drops what is no longer retained.
func (p *partition) track(cursor *int64, config *StreamConfig) {
	if p.cursors == nil {
		p.cursors = map[*int64]struct{}{}
	}
	p.cursors[cursor] = struct{}{}
	p.settle(config)
}

func (p *partition) forget(cursor *int64, config *StreamConfig) {
	delete(p.cursors, cursor)
	p.settle(config)
}

func (p *partition) settle(config *StreamConfig) {
	first := true
	for cursor := range p.cursors {
		if first || *cursor < p.read {
			p.read, first = *cursor, false
		}
	}
	if config == nil || config.Retain == 0 {
		return
	}
	for len(p.chunks) > 0 && p.chunks[0].end() <= p.read-int64(config.Retain) {
		p.first = p.chunks[0].end()
		p.chunks[0] = chunk{}
		p.chunks = p.chunks[1:]
	}
}
