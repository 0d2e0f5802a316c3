// Package keys finds equal keys: it numbers groups, indexes a join's rows, and
// sends keys to shards and partitions.
//
// As keys, NULLs are one value, all NaNs are one value, and -0 is 0. Hashes are
// seeded at random, so that keys cannot be crafted to collide.
package keys

import (
	"encoding/binary"
	"math"

	"github.com/pipeplan/pipeplan/execute/internal/vec"
	"github.com/pipeplan/pipeplan/internal/value"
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
		if p.at[c] = p.width; t.Kind() == value.String {
			p.width += 2
		} else {
			p.width, p.flag[c], numbers = p.width+1, numbers, numbers+1
		}
	}
	for c := range p.flag {
		p.flag[c] += 64 * p.width
	}
	p.width += (numbers + 63) / 64
	return p
}

// short returns the words of a string of at most fifteen bytes.
func short(text []byte) (low, high uint64) {
	n := uint(len(text))
	if cap(text) < 16 {
		var room [16]byte
		copy(room[:], text)
		return binary.LittleEndian.Uint64(room[:]), binary.LittleEndian.Uint64(room[8:]) | uint64(n)<<56
	}
	text = text[:16]
	low = binary.LittleEndian.Uint64(text) &^ (math.MaxUint64 << (8 * n))
	high = binary.LittleEndian.Uint64(text[8:]) &^ (math.MaxUint64 << (8 * (max(n, 8) - 8)))
	return low, high | uint64(n)<<56
}

func floatWord(f float64) uint64 { return math.Float64bits(value.KeyFloat(f)) }

// pack returns the words of n rows, one row after another, in the memory of dst.
func (p *packer) pack(dst []uint64, cols []*vec.Vector, n int) []uint64 {
	w := p.width
	dst = vec.Resize(dst, n*w)
	if w != 2 || p.types[0].Kind() != value.String {
		clear(dst)
	}
	for c, col := range cols {
		words := dst[p.at[c]:]
		switch p.types[c].Kind() {
		case value.String:
			p.packTexts(words, col, n)
			continue
		case value.Float64:
			for i, f := range col.Floats {
				words[i*w] = floatWord(f)
			}
		default:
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
	w, flat := p.width, col
	if col.Dict != nil {
		flat = col.Dict
	}
	offsets, data := flat.Offsets, flat.Bytes
	for i := range n {
		row := i
		if col.Dict != nil {
			row = int(col.Codes[i])
		}
		pair := words[i*w:][:2]
		switch text := data[offsets[row]:offsets[row+1]]; {
		case col.IsNull(i):
			pair[0], pair[1] = 0, nullTag
		case len(text) <= shortest:
			pair[0], pair[1] = short(text)
		default:
			pair[0], pair[1] = uint64(p.long.number(text)), longTag
		}
	}
}

// unpack appends column c of a key to out.
func (p *packer) unpack(out *vec.Vector, c int, key []uint64) {
	word := key[p.at[c]]
	switch kind := p.types[c].Kind(); {
	case kind == value.String:
		switch high := key[p.at[c]+1]; high {
		case nullTag:
			out.AppendNull()
		case longTag:
			out.AppendText(p.long.texts.Text(int(word)))
		default:
			end := len(out.Bytes) + int(high>>56)
			out.Bytes = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(out.Bytes, word), high)[:end]
			out.EndText()
		}
	case key[p.flag[c]/64]>>(p.flag[c]%64)&1 != 0:
		out.AppendNull()
	case kind == value.Float64:
		out.AppendFloat(math.Float64frombits(word))
	default:
		out.AppendInt(int64(word))
	}
}
