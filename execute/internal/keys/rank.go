package keys

import (
	"encoding/binary"
	"math"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

const signBit = 1 << 63

// IntRank maps integers to words in the same order, and RankedInt maps them back.
func IntRank(x int64) uint64 { return uint64(x) ^ signBit }

// RankedInt undoes [IntRank].
func RankedInt(rank uint64) int64 { return int64(rank ^ signBit) }

// FloatRank maps floats to words in the order of keys, where NaN is greatest and -0 is 0.
func FloatRank(f float64) uint64 {
	word := floatWord(f)
	return word ^ (uint64(int64(word)>>63) | signBit)
}

// RankedFloat undoes [FloatRank].
func RankedFloat(rank uint64) float64 {
	return math.Float64frombits(rank ^ (uint64(int64(^rank)>>63) | signBit))
}

// Rank returns a word that never goes against the order of values that are not NULL.
// Only strings and wide decimals can differ and yet have one rank, which holds their first eight bytes.
func Rank(v *vec.Vector, i int) (rank uint64) {
	switch v.Type.Layout() {
	case value.Texts:
		var prefix [8]byte
		copy(prefix[:], v.Text(i))
		rank = binary.BigEndian.Uint64(prefix[:])
	case value.Floats:
		rank = FloatRank(v.Floats[i])
	case value.Ints:
		rank = IntRank(v.Ints[i])
	}
	return rank
}

// Ranks returns the Rank of each row of v, in the memory of dst.
func Ranks(dst []uint64, v *vec.Vector) []uint64 {
	dst = vec.Resize(dst, v.Len())
	switch v.Type.Layout() {
	case value.Texts:
		for i := range dst {
			dst[i] = Rank(v, i)
		}
	case value.Floats:
		for i, f := range v.Floats[:len(dst)] {
			dst[i] = FloatRank(f)
		}
	case value.Ints:
		for i, x := range v.Ints[:len(dst)] {
			dst[i] = IntRank(x)
		}
	}
	return dst
}
