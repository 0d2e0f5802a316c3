package keys

import (
	"bytes"
	"hash/maphash"
	"math/bits"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// slots is an open-addressed table of numbers. A slot holds the top half of a hash
// above its number plus one, or is 0. Its place follows from that half, so the table
// grows without looking at a key.
type slots struct {
	cells []uint64
	shift uint
}

const tagMask = 0xffffffff << 32

func cell(hash uint64, number int) uint64 { return hash&tagMask | uint64(number+1) }

// home returns where the search for a hash starts.
func (s *slots) home(hash uint64) int { return int(hash >> (s.shift & 63)) }

func (s *slots) after(at int) int { return (at + 1) & (len(s.cells) - 1) }

// guess gives each hash the number in the first of two slots whose tag is its own, or else 0.
func (s *slots) guess(numbers []uint32, hashes []uint64) {
	cells, shift, last := s.cells, s.shift&63, uint64(len(s.cells)-1)
	for i, h := range hashes[:len(numbers)] {
		at := h >> shift
		first, second := cells[at], cells[(at+1)&last]
		if (second^h)>>32 != 0 { // The compiler makes conditional moves of these.
			second = 0
		}
		if (first^h)>>32 != 0 {
			first = second
		}
		numbers[i] = max(uint32(first), 1) - 1
	}
}

// reserve makes room for n entries in all. A table that fits the cache is kept
// sparse, so that most searches end at their first slot.
func (s *slots) reserve(n int) {
	want := n + n/2 + 1
	if n < 1<<15 {
		want = 4*n + 1
	}
	if want <= len(s.cells) {
		return
	}
	old, size := s.cells, bits.Len(uint(want))
	s.cells, s.shift = make([]uint64, 1<<size), uint(64-size)
	for _, c := range old {
		if c != 0 {
			s.place(c)
		}
	}
}

// place adds a cell whose key is not in the table, for which there is room.
func (s *slots) place(c uint64) {
	at := s.home(c)
	for s.cells[at] != 0 {
		at = s.after(at)
	}
	s.cells[at] = c
}

// interner numbers strings.
type interner struct {
	slots
	seed  maphash.Seed
	texts *vec.Vector
	last  int // the number that it last gave
}

func (in *interner) number(text []byte) int {
	if in.texts == nil {
		in.texts, in.seed = vec.New(value.Of(value.String)), maphash.MakeSeed()
	}
	n := in.texts.Len()
	if n > 0 && bytes.Equal(in.texts.Text(in.last), text) { // Rows of one key often come together, as after a join.
		return in.last
	}
	in.last = in.find(text, n)
	return in.last
}

// find returns the number of a string, which is n if it is new.
func (in *interner) find(text []byte, n int) int {
	hash := maphash.Bytes(in.seed, text)
	in.reserve(n + 1)
	at := in.home(hash)
	for ; in.cells[at] != 0; at = in.after(at) {
		if c := in.cells[at]; (c^hash)&tagMask == 0 && bytes.Equal(in.texts.Text(int(uint32(c)-1)), text) {
			return int(uint32(c) - 1)
		}
	}
	in.cells[at] = cell(hash, n)
	copy(vec.Room(&in.texts.Bytes, len(text)), text)
	in.texts.EndText()
	return n
}

func (in *interner) size() int {
	if in.texts == nil {
		return 0
	}
	return in.texts.Size() + 8*len(in.cells)
}
