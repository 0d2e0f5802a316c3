package spill

import (
	"fmt"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// Blocks is how large a run's blocks are: at most so many rows, and about so many bytes in memory.
type Blocks struct{ Rows, Bytes int }

// Run is some rows in a file. They are appended, flushed, and can then be read any number of times.
type Run struct {
	file    *File
	schema  graph.Schema
	size    Blocks
	extents []extent
	rows    int
	largest int

	buffer *vec.Batch // nil while it would be empty
}

// NewRun returns an empty run.
func (f *File) NewRun(schema graph.Schema, size Blocks) *Run {
	return &Run{file: f, schema: schema, size: size}
}

// Rows counts those that have been appended.
func (r *Run) Rows() int { return r.rows }

// ReaderSize returns about how much memory a Reader of it takes.
func (r *Run) ReaderSize() int { return 2 * r.largest }

// Append adds the rows of b that count.
func (r *Run) Append(b *vec.Batch) error {
	if r.buffer == nil {
		r.buffer = vec.NewBatch(r.schema)
	}
	r.buffer.Append(b)
	r.rows += b.Rows()
	buffered := r.buffer.FlatBound()
	if buffered < r.size.Bytes && r.buffer.N < r.size.Rows {
		return nil
	}
	if buffered > 2*r.size.Bytes { // Each of many partitions would keep that much.
		return r.Flush()
	}
	return r.write()
}

// Flush writes the rows that are still in memory, and frees that.
func (r *Run) Flush() error {
	if r.buffer == nil {
		return nil
	}
	err := r.write()
	r.buffer = nil
	return err
}

// write empties the buffer into blocks of equal counts of rows.
func (r *Run) write() error {
	f, n := r.file, r.buffer.N
	buffered := r.buffer.FlatBound()
	blocks := min(max((n+r.size.Rows-1)/r.size.Rows, buffered/r.size.Bytes), n)
	for i := range blocks {
		first, end := n*i/blocks, n*(i+1)/blocks
		f.encoded = encode(f.encoded[:0], r.buffer, first, end)
		where, err := f.write(f.encoded)
		if err != nil {
			return err
		}
		r.extents = append(r.extents, where)
		r.largest = max(r.largest, where.size, buffered/blocks)
	}
	r.buffer.Reset()
	return nil
}

// Reader reads a run, a block at a time.
type Reader struct {
	file    *File
	extents []extent
	block   []byte
	rows    *vec.Batch
}

// Read returns a Reader at the start of a run that has been flushed.
func (r *Run) Read() *Reader {
	return &Reader{file: r.file, extents: r.extents, rows: vec.NewBatch(r.schema)}
}

// Next returns a flat batch with no selection, which lasts until the next call, or nil at the end.
func (r *Reader) Next() (*vec.Batch, error) {
	if len(r.extents) == 0 {
		return nil, nil
	}
	where := r.extents[0]
	r.extents, r.block = r.extents[1:], vec.Resize(r.block, where.size)
	_, err := r.file.scratch.ReadAt(r.block, where.at)
	if err == nil {
		err = decode(r.rows, r.block)
	}
	if err != nil {
		return nil, fmt.Errorf("reading what was spilled to disk: %w", err)
	}
	return r.rows, nil
}
