package vec

import (
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Batch is some rows, by column. Whoever is handed a batch may read it until the
// call returns, and must copy what it keeps.
type Batch struct {
	Schema graph.Schema
	Cols   []*Vector

	// N is the length of each column. It counts the rows of a batch with no columns, too.
	N int
	// Sel, unless nil, lists in order the rows that count. Batches that pass
	// between the runner and a connector or the host have none.
	Sel []uint32
}

// NewBatch returns an empty batch.
func NewBatch(schema graph.Schema) *Batch {
	b := &Batch{Schema: schema, Cols: make([]*Vector, len(schema))}
	for i, c := range schema {
		b.Cols[i] = New(value.Type(c.Type))
	}
	return b
}

// Rows returns the number of rows that count.
func (b *Batch) Rows() int {
	if b.Sel != nil {
		return len(b.Sel)
	}
	return b.N
}

// Reset makes b empty, and keeps its memory.
func (b *Batch) Reset() {
	for _, c := range b.Cols {
		c.Reset()
	}
	b.N, b.Sel = 0, nil
}

// Size returns the bytes that b has allocated.
func (b *Batch) Size() int {
	size := 0
	for _, c := range b.Cols {
		size += c.Size()
	}
	return size
}

// Append adds the rows of src that count. The batches have columns of the same types.
func (b *Batch) Append(src *Batch) {
	for i, c := range b.Cols {
		c.Append(src.Cols[i], src.Sel)
	}
	b.N += src.Rows()
}

// Gather makes b a copy of the rows of src that count, keeping codes as codes.
func (b *Batch) Gather(src *Batch) {
	for i, c := range b.Cols {
		c.Gather(src.Cols[i], src.Sel)
	}
	b.N, b.Sel = src.Rows(), nil
}

// Only returns a view of b in which the rows that sel lists count.
func (b *Batch) Only(sel []uint32) *Batch {
	if sel == nil {
		sel = []uint32{}
	}
	return &Batch{Schema: b.Schema, Cols: b.Cols, N: b.N, Sel: sel}
}

// Sealed is a Batch whose fields cannot be reached from outside this module.
// column.Batch is defined as one, so that converting between them is free.
type Sealed struct{ batch Batch }

// Seal returns a Sealed that shares b's columns. Its N is its own.
func Seal(b *Batch) *Sealed { return &Sealed{*b} }

// Open returns the batch inside s.
func (s *Sealed) Open() *Batch { return &s.batch }

// Flatten turns coded columns into flat ones, so that rows can be appended.
func (b *Batch) Flatten() {
	for _, c := range b.Cols {
		if c.Dict != nil {
			flat := New(c.Type)
			flat.Append(c, nil)
			*c = *flat
		}
	}
}

// Row returns the position of the i'th row that counts.
func (b *Batch) Row(i int) int {
	if b.Sel != nil {
		return int(b.Sel[i])
	}
	return i
}

// Listed returns the positions of the rows that count: the selection, or else a new list of all.
func (b *Batch) Listed() []uint32 {
	if b.Sel != nil {
		return b.Sel
	}
	return Span(nil, 0, b.N)
}

// Span returns the numbers from first up to end, in the memory of dst if it can.
func Span(dst []uint32, first, end int) []uint32 {
	dst = Resize(dst, end-first)
	for i := range dst {
		dst[i] = uint32(first + i)
	}
	return dst
}

// Split lists the rows of b for each of n destinations, in the memory of sels.
func (b *Batch) Split(sels [][]uint32, n int, destinations []uint32) [][]uint32 {
	sels = Extend(sels, n)
	for to := range sels {
		sels[to] = sels[to][:0]
	}
	for i, to := range destinations {
		sels[to] = append(sels[to], uint32(b.Row(i)))
	}
	return sels
}
