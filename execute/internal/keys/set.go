package keys

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// A Set has bitsPerKey bits for each value that it hashes. It is exact where that takes at most exactBits, or fewer for each value.
const (
	bitsPerKey = 32
	exactBits  = 1 << 24
)

// Set holds the values of a column, NULL aside. It may claim a few that it lacks. It is safe for concurrent use.
type Set struct {
	words []uint64
	// least and most are those of integers.
	least, most int64
	// exact means that it has a bit for each integer between them. Otherwise its bits are by hash.
	exact  bool
	hasher Hasher
	shift  uint
}

// NewSet returns the set of the values in some flat vectors of one type.
func NewSet(cols []*vec.Vector) *Set {
	s := &Set{least: math.MaxInt64, most: math.MinInt64, hasher: NewHasher()}
	n := 0
	for _, col := range cols {
		n += col.Len()
		for i, x := range col.Ints {
			if !col.IsNull(i) {
				s.least, s.most = min(s.least, x), max(s.most, x)
			}
		}
	}
	span := uint64(s.most - s.least)
	s.exact = s.least <= s.most && span < uint64(max(exactBits, bitsPerKey*n))
	if !s.exact {
		size := bits.Len(uint(bitsPerKey/2*n + 64))
		span, s.shift = 1<<size-1, uint(64-size)
	}
	s.words = make([]uint64, span/64+1)
	for _, col := range cols {
		s.add(col)
	}
	return s
}

// Size returns the bytes that it holds.
func (s *Set) Size() int { return 8 * len(s.words) }

func (s *Set) add(col *vec.Vector) {
	const atOnce = 4096
	var places []uint64
	for first, n := 0, col.Len(); first < n; first += atOnce {
		part := window([]*vec.Vector{col}, first, min(first+atOnce, n))[0]
		places = s.places(places, part)
		for i, at := range places {
			if !part.IsNull(i) {
				s.words[at/64] |= 1 << (at % 64)
			}
		}
	}
}

// places returns the bit of each row, in the memory of dst. It may lie beyond the set.
func (s *Set) places(dst []uint64, col *vec.Vector) []uint64 {
	if s.exact {
		dst = vec.Resize(dst, len(col.Ints))
		for i, x := range col.Ints {
			dst[i] = uint64(x - s.least)
		}
		return dst
	}
	dst = s.hasher.Hash(dst, []*vec.Vector{col}, col.Len())
	for i := range dst {
		dst[i] >>= s.shift & 63
	}
	return dst
}

// Sieve tests columns against a Set, for one goroutine.
type Sieve struct{ places []uint64 }

// Keep lists, in the memory of dst, the rows whose values the set may hold. It keeps
// all the rows of a value or none, and none that Excludes rules out.
func (v *Sieve) Keep(dst []uint32, s *Set, col *vec.Vector) []uint32 {
	dst = vec.Resize(dst, col.Len()+1)
	if s.exact {
		dst = dst[:sift(dst, s.words, col.Ints, s.least)]
	} else {
		v.places = s.places(v.places, col)
		dst = dst[:sift(dst, s.words, v.places, 0)]
	}
	hashedInts := !s.exact && col.Type.Layout() == value.Ints
	if !hashedInts && len(col.Nulls) == 0 {
		return dst
	}
	return slices.DeleteFunc(dst, func(row uint32) bool {
		return col.IsNull(int(row)) || hashedInts && (col.Ints[row] < s.least || col.Ints[row] > s.most)
	})
}

// sift lists the places whose bits are set, counting from a first one, and returns how many those are.
func sift[T int64 | uint64](dst []uint32, words []uint64, places []T, first T) (n int) {
	for i, place := range places {
		at := uint64(place - first)
		if at/64 < uint64(len(words)) {
			dst[n] = uint32(i)
			n += int(words[at/64] >> (at % 64) & 1)
		}
	}
	return n
}

// Excludes reports whether the set has no value between the two rows of bounds, of which a NULL is no bound.
func (s *Set) Excludes(bounds *vec.Vector) bool {
	if bounds.Type.Layout() != value.Ints {
		return false
	}
	low, high := s.least, s.most
	if !bounds.IsNull(0) {
		low = max(low, bounds.Ints[0])
	}
	if !bounds.IsNull(1) {
		high = min(high, bounds.Ints[1])
	}
	if low > high || !s.exact {
		return low > high
	}
	for _, word := range s.words[uint64(low-s.least)/64 : uint64(high-s.least)/64+1] {
		if word != 0 {
			return false
		}
	}
	return true
}
