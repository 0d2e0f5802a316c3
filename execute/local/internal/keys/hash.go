package keys

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/pipeplan/pipeplan/execute/internal/vec"
	"github.com/pipeplan/pipeplan/internal/value"
)

// Hasher hashes keys. Equal keys hash alike, also as exact numbers of different
// scales. It is safe for concurrent use.
type Hasher struct {
	a, b uint64
	text maphash.Seed
}

// NewHasher returns a Hasher with a random seed.
func NewHasher() Hasher { return Hasher{rand.Uint64(), rand.Uint64(), maphash.MakeSeed()} }

func fold(x, y uint64) uint64 {
	high, low := bits.Mul64(x, y)
	return high ^ low
}

// two mixes two words. The last multiplication spreads the result into the top bits, which are those used.
func (h *Hasher) two(x, y uint64) uint64 { return fold(x^h.a, y^h.b) * 0x9e3779b97f4a7c15 }

// Hash returns the hash of each of n rows, in the memory of dst.
func (h *Hasher) Hash(dst []uint64, cols []*vec.Vector, n int) []uint64 {
	dst = vec.Extend(dst[:0], n)
	for _, col := range cols {
		if col.Type.Kind() == value.Int64 && len(col.Nulls) == 0 {
			for i, x := range col.Ints[:n] {
				dst[i] = h.two(uint64(x), dst[i])
			}
			continue
		}
		for i := range dst {
			dst[i] = h.two(h.word(col, i), dst[i])
		}
	}
	return dst
}

func (h *Hasher) word(col *vec.Vector, i int) uint64 {
	switch {
	case col.IsNull(i):
		return h.b
	case col.Type.Kind() == value.String:
		if text := col.Text(i); len(text) > shortest {
			return maphash.Bytes(h.text, text)
		}
		return h.two(short(col.Text(i)))
	case col.Type.Kind() == value.Float64:
		return floatWord(col.Floats[i])
	}
	x := col.Ints[i]
	for scale := col.Type.Scale(); scale > 0 && x%10 == 0; scale-- {
		x /= 10
	}
	return uint64(x)
}

// Share returns which of n equal shares of all hashes holds this one. It uses bits
// that a table of the same hashes does not.
func Share(hash uint64, n int) int { return int(uint64(uint32(hash>>8)&0xffffff) * uint64(n) >> 24) }
