package spill

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// A block is a count of rows, then each column, and last a checksum. A column says whether it has NULLs,
// and if so which; then come its values, as the vector holds them but for integers, which are narrowed.

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// encode appends the rows of a flat batch from first up to end.
func encode(dst []byte, b *vec.Batch, first, end int) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(end-first))
	for _, v := range b.Cols {
		dst = append(dst, byte(min(len(v.Nulls), 1)))
		for i := first; len(v.Nulls) > 0 && i < end; i++ {
			dst = append(dst, flag(v.Nulls[i]))
		}
		switch v.Type.Layout() {
		case value.Ints:
			dst = appendNarrowed(dst, v.Ints[first:end])
		case value.Floats:
			for _, x := range v.Floats[first:end] {
				dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(x))
			}
		case value.Texts:
			dst = appendNarrowed(dst, v.Offsets[first:end+1])
			dst = append(dst, v.Bytes[v.Offsets[first]:v.Offsets[end]]...)
		}
	}
	return binary.LittleEndian.AppendUint32(dst, crc32.Checksum(dst, castagnoli))
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// decode makes b the rows of a block.
func decode(b *vec.Batch, block []byte) error {
	src, sum := block[:len(block)-4], block[len(block)-4:]
	if crc32.Checksum(src, castagnoli) != binary.LittleEndian.Uint32(sum) {
		return vec.ErrDamaged
	}
	b.Reset()
	n := int(binary.LittleEndian.Uint32(src))
	b.N, src = n, src[4:]
	for _, v := range b.Cols {
		nulls := src[1:][:int(src[0])*n]
		for _, null := range nulls {
			v.Nulls = append(v.Nulls, null != 0)
		}
		src = src[1+len(nulls):]
		switch v.Type.Layout() {
		case value.Ints:
			v.Ints = vec.Resize(v.Ints, n)
			src = widen(v.Ints, src[8:], int64(binary.LittleEndian.Uint64(src)))
		case value.Floats:
			v.Floats = vec.Resize(v.Floats, n)
			for i := range v.Floats {
				v.Floats[i] = math.Float64frombits(binary.LittleEndian.Uint64(src[8*i:]))
			}
			src = src[8*n:]
		case value.Texts:
			v.Offsets = vec.Resize(v.Offsets, n+1)
			src = widen(v.Offsets, src[8:], 0) // The least offset is the first.
			v.Bytes, src = append(v.Bytes, src[:v.Offsets[n]]...), src[v.Offsets[n]:]
		}
	}
	return nil
}

// appendNarrowed appends the least of some numbers, a width in bytes, and each less the least in that width.
// Seven spare bytes follow, so that each can be moved as a whole word.
func appendNarrowed[T int | int64](dst []byte, xs []T) []byte {
	least, most := xs[0], xs[0]
	for _, x := range xs {
		least, most = min(least, x), max(most, x)
	}
	width := max((bits.Len64(uint64(most-least))+7)/8, 1)
	dst = append(binary.LittleEndian.AppendUint64(dst, uint64(least)), byte(width))
	out := vec.Room(&dst, width*len(xs)+7)
	for i, x := range xs {
		binary.LittleEndian.PutUint64(out[i*width:], uint64(x-least))
	}
	return dst
}

// widen fills xs from what follows the least, and returns the rest of src.
func widen[T int | int64](xs []T, src []byte, least T) []byte {
	width, src := int(src[0]), src[1:]
	mask := uint64(math.MaxUint64) >> (64 - 8*width)
	for i := range xs {
		xs[i] = least + T(binary.LittleEndian.Uint64(src[i*width:])&mask)
	}
	return src[width*len(xs)+7:]
}
