package keys

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Hasher hashes keys. Equal keys hash alike, also as narrow exact numbers of different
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

// rows hashes keys of at least two words each, which lie one after another.
func (h *Hasher) rows(dst, words []uint64, width int) []uint64 {
	for i := range dst {
		dst[i] = h.two(words[i*width], words[i*width+1])
	}
	for k := 2; k < width; k += 2 {
		first, second := words[k:], words[min(k+1, width-1):]
		for i, hash := range dst {
			dst[i] = h.two(first[i*width]^hash, second[i*width])
		}
	}
	return dst
}

// Hash returns the hash of each of n rows, in the memory of dst.
func (h *Hasher) Hash(dst []uint64, cols []*vec.Vector, n int) []uint64 {
	dst = vec.Extend(dst[:0], n)
	for _, col := range cols {
		switch col.Type.Layout() {
		case value.Texts:
			h.mixTexts(dst, col)
		case value.Floats:
			h.mixFloats(dst, col)
		case value.Ints:
			h.mixInts(dst, col)
		}
	}
	return dst
}

func (h *Hasher) mixFloats(dst []uint64, col *vec.Vector) {
	for i, f := range col.Floats[:len(dst)] {
		word := floatWord(f)
		if col.IsNull(i) {
			word = h.b
		}
		dst[i] = h.two(word, dst[i])
	}
}

func (h *Hasher) mixInts(dst []uint64, col *vec.Vector) {
	ints := col.Ints[:len(dst)]
	if len(col.Nulls) == 0 && col.Type.Scale() == 0 {
		for i, x := range ints {
			dst[i] = h.two(uint64(x), dst[i])
		}
		return
	}
	for i, x := range ints {
		for scale := col.Type.Scale(); scale > 0 && x%10 == 0; scale-- {
			x /= 10
		}
		word := uint64(x)
		if col.IsNull(i) {
			word = h.b
		}
		dst[i] = h.two(word, dst[i])
	}
}

func (h *Hasher) mixTexts(dst []uint64, col *vec.Vector) {
	offsets, data, codes := texts(col)
	for i := range dst {
		row := i
		if i < len(codes) {
			row = int(codes[i])
		}
		var word uint64
		switch start, end := offsets[row], offsets[row+1]; {
		case col.IsNull(i):
			word = h.b
		case end-start > shortest:
			word = maphash.Bytes(h.text, data[start:end])
		case start+16 <= cap(data):
			word = h.two(short((*[16]byte)(data[start:start+16]), end-start))
		default:
			word = h.two(shortCopy(data[start:end]))
		}
		dst[i] = h.two(word, dst[i])
	}
}

// Share returns which of n equal shares of all hashes holds this one. It uses bits
// that a table of the same hashes does not.
func Share(hash uint64, n int) int { return int(uint64(uint32(hash>>8)&0xffffff) * uint64(n) >> 24) }

// Shares returns the Share of each hash, in the memory of dst.
func Shares(dst []uint32, hashes []uint64, n int) []uint32 {
	dst = vec.Resize(dst, len(hashes))
	for i, hash := range hashes {
		dst[i] = uint32(Share(hash, n))
	}
	return dst
}
