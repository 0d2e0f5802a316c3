// Package keys finds equal keys: it numbers groups, indexes a join's rows, and
// sends keys to shards and partitions.
//
// As keys, NULLs are one value, all NaNs are one value, and -0 is 0. Hashes are
// seeded at random, so that keys cannot be crafted to collide.
package keys

import (
	"encoding/binary"
	"math"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// A string is packed in two words. The top byte of the second is its length if it is
// short enough to lie in the other fifteen, or else one of these.
const (
	shortest = 15
	longTag  = 0xff << 56 // the first word is its number among the long strings
	nullTag  = 0xfe << 56
)

// packer writes each row's key as a fixed number of words, which are equal only if
// the keys are. A number takes one, and has a bit in a word of NULL flags.
type packer struct {
	types []value.Type
	at    []int // by column: its first word
	flag  []int // by column: the position of its NULL flag, in bits
	width int
	long  interner
}

func newPacker(types []value.Type) packer {
	p := packer{types: types, at: make([]int, len(types)), flag: make([]int, len(types))}
	numbers := 0
	for c, t := range types {
		p.at[c] = p.width
		switch t.Layout() {
		case value.Texts:
			p.width += 2
		case value.Ints, value.Floats:
			p.flag[c] = numbers
			p.width++
			numbers++
		}
	}
	for c := range p.flag {
		p.flag[c] += 64 * p.width
	}
	p.width += (numbers + 63) / 64
	return p
}

// short returns the words of the first n bytes, which are at most fifteen.
func short(text *[16]byte, n int) (low, high uint64) {
	mask := &shortMasks[n&15]
	return binary.LittleEndian.Uint64(text[:]) & mask[0], binary.LittleEndian.Uint64(text[8:])&mask[1] | uint64(n)<<56
}

// shortMasks keep the first so many bytes of two words. They never change.
var shortMasks = func() (masks [16][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// shortCopy is short for a string beyond which nothing may be read.
func shortCopy(text []byte) (low, high uint64) {
	var room [16]byte
	return short(&room, copy(room[:], text))
}

// texts returns where the strings of a column lie, and its codes if it has any.
func texts(col *vec.Vector) (offsets []int, data []byte, codes []uint32) {
	if col.Dict != nil {
		return col.Dict.Offsets, col.Dict.Bytes, col.Codes
	}
	return col.Offsets, col.Bytes, nil
}

func floatWord(f float64) uint64 { return math.Float64bits(value.KeyFloat(f)) }

// pack returns the words of n rows, one row after another, in the memory of dst.
func (p *packer) pack(dst []uint64, cols []*vec.Vector, n int) []uint64 {
	w := p.width
	dst = vec.Resize(dst, n*w)
	if w != 2 || p.types[0].Layout() != value.Texts {
		clear(dst)
	}
	for c, col := range cols {
		words := dst[p.at[c]:]
		switch p.types[c].Layout() {
		case value.Texts:
			p.packTexts(words, col, n)
			continue
		case value.Floats:
			for i, f := range col.Floats {
				words[i*w] = floatWord(f)
			}
		case value.Ints:
			for i, x := range col.Ints {
				words[i*w] = uint64(x)
			}
		}
		for i, null := range col.Nulls {
			if null {
				words[i*w] = 0
				dst[i*w+p.flag[c]/64] |= 1 << (p.flag[c] % 64)
			}
		}
	}
	return dst
}

func (p *packer) packTexts(words []uint64, col *vec.Vector, n int) {
	w := p.width
	offsets, data, codes := texts(col)
	for i := range n {
		row := i
		if i < len(codes) {
			row = int(codes[i])
		}
		pair := (*[2]uint64)(words[i*w : i*w+2])
		switch start, end := offsets[row], offsets[row+1]; {
		case col.IsNull(i):
			pair[0], pair[1] = 0, nullTag
		case end-start > shortest:
			pair[0], pair[1] = uint64(p.long.number(data[start:end])), longTag
		case start+16 <= cap(data):
			pair[0], pair[1] = short((*[16]byte)(data[start:start+16]), end-start)
		default:
			pair[0], pair[1] = shortCopy(data[start:end])
		}
	}
}

// unpack appends column c of some keys, which lie one after another, to out.
func (p *packer) unpack(out *vec.Vector, c int, keys []uint64) {
	w, first := p.width, out.Len()
	n, words := len(keys)/w, keys[p.at[c]:]
	switch p.types[c].Layout() {
	case value.Texts:
		p.unpackTexts(out, words, n)
		return
	case value.Floats:
		floats := vec.Room(&out.Floats, n)
		for i := range floats {
			floats[i] = math.Float64frombits(words[i*w])
		}
	case value.Ints:
		ints := vec.Room(&out.Ints, n)
		for i := range ints {
			ints[i] = int64(words[i*w])
		}
	}
	out.PadNulls()
	flags, bit := keys[p.flag[c]/64:], uint64(1)<<(p.flag[c]%64)
	for i := range n {
		if flags[i*w]&bit != 0 {
			out.SetNull(first + i)
		}
	}
}

func (p *packer) unpackTexts(out *vec.Vector, words []uint64, n int) {
	w, first := p.width, out.Len()
	ends, data := vec.Room(&out.Offsets, n), out.Bytes
	out.PadNulls()
	for i := range ends {
		switch low, high := words[i*w], words[i*w+1]; high {
		case nullTag:
			out.SetNull(first + i)
		case longTag:
			data = append(data, p.long.texts.Text(int(low))...)
		default:
			end := len(data) + int(high>>56)
			data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, low), high)[:end]
		}
		ends[i] = len(data)
	}
	out.Bytes = data
}
