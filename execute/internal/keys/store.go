package keys

import (
	"math/bits"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// Keys are kept in blocks of this many, so that a large table never copies them.
const (
	blockBits = 14
	blockKeys = 1 << blockBits
	// plainBlocks is how many of the first blocks are never squeezed.
	plainBlocks = 16
)

// store holds a Table's keys by their numbers. Once it is large it squeezes each block
// that fills, until one of the block's keys comes again. Most often none does.
type store struct {
	keyWords int
	n        int
	blocks   [][]uint64  // nil where squeezed
	squeezed []*squeezed // by block, and as short as it can be
	spared   int         // the words that squeezing has saved
}

func (s *store) keyBytes() int { return 8 * (s.n*s.keyWords - s.spared) }

// dropKeys keeps the first blocks, since a stream fills them again for each window.
func (s *store) dropKeys() {
	s.blocks = s.blocks[:min(len(s.blocks), plainBlocks)]
	for i := range s.blocks {
		s.blocks[i] = s.blocks[i][:0]
	}
	s.n, s.squeezed, s.spared = 0, nil, 0
}

// addAll adds keys that lie one after another.
func (s *store) addAll(keys []uint64) {
	for len(keys) > 0 {
		block := s.n >> blockBits
		if block == len(s.blocks) {
			s.blocks = append(s.blocks, s.fresh())
		}
		n := min(len(keys)/s.keyWords, blockKeys-s.n%blockKeys)
		copy(vec.Room(&s.blocks[block], n*s.keyWords), keys)
		s.n, keys = s.n+n, keys[n*s.keyWords:]
	}
}

func (s *store) add(key []uint64) {
	block := s.n >> blockBits
	if block == len(s.blocks) {
		s.blocks = append(s.blocks, s.fresh())
	}
	copy(vec.Room(&s.blocks[block], len(key)), key)
	s.n++
}

// fresh returns the memory for another block: that of the last one, if it can be squeezed to a half.
func (s *store) fresh() []uint64 {
	last := len(s.blocks) - 1
	if last >= plainBlocks {
		full := s.blocks[last]
		if q := squeeze(full, s.keyWords); q != nil {
			s.squeezed, s.spared = append(vec.Extend(s.squeezed, last), q), s.spared+len(full)-len(q.words)
			s.blocks[last] = nil
			return full[:0]
		}
	}
	return make([]uint64, 0, min(last+1, 1)*blockKeys*s.keyWords)
}

// appendKeys appends n keys of one block to dst.
func (s *store) appendKeys(dst []uint64, first uint32, n int) []uint64 {
	block, at := first>>blockBits, int(first%blockKeys)
	if plain := s.blocks[block]; plain != nil {
		return append(dst, plain[at*s.keyWords:][:n*s.keyWords]...)
	}
	return s.squeezed[block].expand(dst, at, n)
}

// has reports whether a number is that of a key.
func (s *store) has(number uint32, key []uint64) bool {
	block, at := number>>blockBits, int(number%blockKeys)
	if plain := s.blocks[block]; plain != nil {
		return slices.Equal(plain[at*len(key):][:len(key)], key)
	}
	q := s.squeezed[block]
	for k, f := range q.fields {
		if f.read(q.words[at*q.stride+f.word]) != key[k] {
			return false
		}
	}
	s.blocks[block], s.squeezed[block] = q.expand(nil, 0, blockKeys), nil
	s.spared -= len(s.blocks[block]) - len(q.words)
	return true
}

// squeezed is a full block, less the bits that all its keys have in common.
type squeezed struct {
	fields []field // by word of a key
	stride int
	words  []uint64
}

// field is where the bits that vary in one word of the keys are kept.
type field struct {
	common, mask uint64 // the bits outside the span that varies, and that span
	word, turn   int    // which of a key's squeezed words holds the span, and rotated how far
}

func (f field) read(word uint64) uint64 { return f.common | bits.RotateLeft64(word, -f.turn)&f.mask }

// squeeze returns nil if it would save less than half.
func squeeze(block []uint64, width int) *squeezed {
	q, used := &squeezed{stride: 1}, 0
	for k, first := range block[:width] {
		var varies uint64
		for i := k; i < len(block); i += width {
			varies |= block[i] ^ first
		}
		low := bits.TrailingZeros64(varies) % 64
		size := bits.Len64(varies >> low)
		if used+size > 64 {
			q.stride, used = q.stride+1, 0
		}
		mask := (uint64(1)<<size - 1) << low
		q.fields, used = append(q.fields, field{first &^ mask, mask, q.stride - 1, used - low}), used+size
	}
	if 2*q.stride > width {
		return nil
	}
	q.words = make([]uint64, blockKeys*q.stride)
	for k, f := range q.fields {
		for i := 0; i < blockKeys && f.mask != 0; i++ {
			q.words[i*q.stride+f.word] |= bits.RotateLeft64(block[i*width+k]&f.mask, f.turn)
		}
	}
	return q
}

func (q *squeezed) expand(dst []uint64, first, n int) []uint64 {
	width := len(q.fields)
	out, words := vec.Room(&dst, n*width), q.words[first*q.stride:]
	for k, f := range q.fields {
		for i := range n {
			out[i*width+k] = f.read(words[i*q.stride+f.word])
		}
	}
	return dst
}
