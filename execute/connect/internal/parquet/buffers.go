package parquet

import (
	"github.com/parquet-go/bitpack"

	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
)

// buffers counts a cursor's memory before that is allocated, since a few bytes of a file can ask for a page of any size.
type buffers struct {
	memory *budget.Account
	bytes  int
}

// resize counts one buffer, which had a size, at another.
func (m *buffers) resize(from, to int) error {
	m.bytes += to - from
	return m.memory.Hold(m.bytes)
}

// atLeast counts something that only grows, and notes its size in counted.
func (m *buffers) atLeast(counted *int, bytes int) error {
	from := *counted
	*counted = max(from, bytes)
	return m.resize(from, *counted)
}

// pad gives a buffer length n and arbitrary contents, followed by the spare capacity that package bitpack needs.
func (m *buffers) pad(b *[]byte, n int) error {
	if cap(*b) < n+bitpack.PaddingInt64 {
		size := n + n/8 + bitpack.PaddingInt64
		if err := m.resize(cap(*b), size); err != nil {
			return err
		}
		*b = make([]byte, size)
	}
	*b = (*b)[:n]
	return nil
}
