package keys

import (
	"math/bits"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// extent is a range of integers.
type extent struct {
	least int64
	span  uint64 // the greatest, less the least
}

// extentOf returns that of the first n rows of a column, NULLs aside.
func extentOf(col *vec.Vector, n int) extent {
	var least, most int64
	seen := false
	for i, x := range col.Ints[:n] {
		if col.IsNull(i) {
			continue
		}
		if !seen {
			least, most, seen = x, x, true
		}
		least, most = min(least, x), max(most, x)
	}
	return extent{least: least, span: uint64(most - least)}
}

// radix makes one integer of a key of several, as digits make a number. It has the extent of each.
type radix []extent

// radixOf returns nil unless the columns are several integers whose combinations an int64 can count.
func radixOf(cols []*vec.Vector, n int) (r radix) {
	width := 0
	for _, col := range cols {
		if len(cols) == 1 || col.Type.Layout() != value.Ints {
			return nil
		}
		r = append(r, extentOf(col, n))
		width += bits.Len64(r[len(r)-1].span)
	}
	if width > 62 {
		return nil
	}
	return r
}

// combine makes out the first n keys. One with a digit out of its extent is -1, and one with a NULL is NULL.
func (r radix) combine(out *vec.Vector, cols []*vec.Vector, n int) {
	out.Type, out.Ints, out.Nulls = value.Of(value.Int64), vec.Extend(out.Ints[:0], n), out.Nulls[:0]
	for c, col := range cols {
		digit := r[c]
		for i, x := range col.Ints[:n] {
			offset := uint64(x - digit.least)
			key := out.Ints[i]*int64(digit.span+1) + int64(offset)
			if offset > digit.span || out.Ints[i] < 0 {
				key = -1
			}
			out.Ints[i] = key
		}
		for i := range min(n, len(col.Nulls)) {
			if col.Nulls[i] {
				out.SetNull(i)
			}
		}
	}
}

// ranks numbers, in order and from 0, the offsets that are in use in an extent. It takes two bits for each offset.
type ranks []rankWord

type rankWord struct {
	used   uint32 // a bit for each of 32 offsets
	before uint32 // how many are in use before those
}

func newRanks(col *vec.Vector, n int, within extent) (r ranks, count int) {
	r = make(ranks, within.span/32+1)
	for i, x := range col.Ints[:n] {
		if offset := uint64(x - within.least); !col.IsNull(i) {
			r[offset/32].used |= 1 << (offset % 32)
		}
	}
	for i := range r {
		r[i].before = uint32(count)
		count += bits.OnesCount32(r[i].used)
	}
	return r, count
}

// of returns the number of an offset plus one, or 0 if it is not in use.
func (r ranks) of(offset uint64) uint32 {
	if offset/32 >= uint64(len(r)) {
		return 0
	}
	word := r[offset/32]
	through := word.used << (31 - offset%32)
	return (word.before + uint32(bits.OnesCount32(through))) * (through >> 31)
}
