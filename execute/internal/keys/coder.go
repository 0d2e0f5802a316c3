package keys

import (
	"math/bits"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// mostCoded is the most strings that a coder numbers.
const mostCoded = 1024

// coder numbers the strings of a flat column while they are few and short, so that the
// direct cache can take it for a column of integers.
type coder struct {
	hasher  Hasher
	entries []coded // open-addressed, and so sparse that nearly all are at home
	shift   uint
	n       int
	codes   vec.Vector
}

// coded is a string's words and its number. High is inverted, so that no string is the zero value.
type coded struct {
	low, high uint64
	code      int64
}

func newCoder() *coder {
	c := &coder{hasher: NewHasher(), codes: vec.Vector{Type: value.Of(value.Int64)}}
	c.resize(16)
	return c
}

// code puts the numbers of n rows in c.codes, and reports whether it could.
func (c *coder) code(col *vec.Vector, n int) bool {
	c.codes.Ints = vec.Resize(c.codes.Ints, n)
	for i := 0; ; i++ {
		i += c.atHome(c.codes.Ints[i:], col.Offsets[i:], col.Bytes)
		if i == n {
			return true
		}
		if len(col.Text(i)) > shortest {
			return false
		}
		low, high := shortCopy(col.Text(i))
		e := c.find(low, high)
		if e.high == 0 {
			if c.n == mostCoded {
				return false
			}
			if 16*c.n >= len(c.entries) {
				c.resize(2 * len(c.entries))
				e = c.find(low, high)
			}
			*e, c.n = coded{low, ^high, int64(c.n)}, c.n+1
		}
		c.codes.Ints[i] = e.code
	}
}

// atHome codes rows up to the first that is not in the first entry tried, and returns how many those are.
func (c *coder) atHome(codes []int64, offsets []int, data []byte) int {
	start, ends := offsets[0], offsets[1:][:len(codes)]
	for i, end := range ends {
		if end-start > shortest || start+16 > cap(data) {
			return i
		}
		low, high := short((*[16]byte)(data[start:start+16]), end-start)
		e := &c.entries[c.hasher.two(low, high)>>(c.shift&63)]
		if e.low != low || e.high != ^high {
			return i
		}
		codes[i], start = e.code, end
	}
	return len(codes)
}

// find returns a string's entry, or the empty one where it would go.
func (c *coder) find(low, high uint64) *coded {
	for at := int(c.hasher.two(low, high) >> c.shift); ; at = (at + 1) & (len(c.entries) - 1) {
		if e := &c.entries[at]; e.high == 0 || e.low == low && e.high == ^high {
			return e
		}
	}
}

// resize takes a power of two.
func (c *coder) resize(size int) {
	old := c.entries
	c.entries, c.shift = make([]coded, size), uint(64-bits.TrailingZeros(uint(size)))
	for _, e := range old {
		if e.high != 0 {
			*c.find(e.low, ^e.high) = e
		}
	}
}
