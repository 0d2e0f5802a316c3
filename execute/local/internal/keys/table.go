package keys

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/vec"
	"github.com/pipeplan/pipeplan/internal/value"
)

// Keys are kept in blocks of this many, so that a large table never copies them.
const (
	blockBits = 14
	blockKeys = 1 << blockBits
)

// Table numbers distinct keys from 0, in the order in which they come.
type Table struct {
	packer
	slots
	hasher Hasher
	blocks [][]uint64
	n      int
	direct direct

	words, hashes []uint64
	groups, found []uint32
	missed        []uint32
	missedCols    []*vec.Vector
}

// NewTable returns an empty table for keys of these types. With none, every row has one key.
func NewTable(types []value.Type) *Table {
	t := &Table{packer: newPacker(types), hasher: NewHasher()}
	for _, typ := range types {
		t.missedCols = append(t.missedCols, vec.New(typ))
	}
	return t
}

// Len returns the number of distinct keys.
func (t *Table) Len() int { return t.n }

// Size returns about how many bytes the table holds.
func (t *Table) Size() int {
	return 8*(t.n*t.width+len(t.cells)) + 4*len(t.direct.groups) + t.long.size()
}

// Reset forgets all keys, and keeps some memory.
func (t *Table) Reset() {
	clear(t.cells)
	t.blocks = t.blocks[:min(len(t.blocks), 1)]
	for i := range t.blocks {
		t.blocks[i] = t.blocks[i][:0]
	}
	t.n, t.long = 0, interner{}
	t.direct.forget()
}

func (t *Table) key(group uint32) []uint64 {
	return t.blocks[group>>blockBits][int(group%blockKeys)*t.width:][:t.width]
}

// Keys appends the keys of some groups to out, which has a vector for each column.
func (t *Table) Keys(out []*vec.Vector, groups []uint32) {
	for c, col := range out {
		for _, g := range groups {
			t.unpack(col, c, t.key(g))
		}
	}
}

// Find returns the number of each of n rows' keys, adding those that are new. The
// result lasts until the next call.
func (t *Table) Find(cols []*vec.Vector, n int) []uint32 {
	if len(cols) == 0 || n == 0 {
		t.groups, t.n = vec.Extend(t.groups[:0], n), max(t.n, min(n, 1))
		return t.groups
	}
	t.groups = vec.Resize(t.groups, n)
	if !t.direct.locate(cols, n) {
		t.search(t.groups, cols)
		return t.groups
	}
	if t.missed = t.direct.lookUp(t.groups, t.missed); len(t.missed) > 0 {
		for c, col := range cols {
			t.missedCols[c].Gather(col, t.missed)
		}
		t.found = vec.Resize(t.found, len(t.missed))
		t.search(t.found, t.missedCols)
		for k, i := range t.missed {
			t.groups[i] = t.found[k]
			t.direct.remember(i, t.found[k])
		}
	}
	return t.groups
}

// search hashes. Its first pass only loads each row's first slot: those loads do not
// depend on each other, so their cache misses overlap.
func (t *Table) search(groups []uint32, cols []*vec.Vector) {
	w := t.width
	t.words = t.pack(t.words, cols, len(groups))
	t.reserve(t.n + len(groups))
	t.hashes = vec.Resize(t.hashes, len(groups))
	hashes, cells, words := t.hashes[:len(groups)], t.cells, t.words
	for i := range hashes {
		key := words[i*w:][:w]
		h := t.hasher.two(key[0], key[1])
		for k := 2; k < len(key); k += 2 {
			h = t.hasher.two(key[k]^h, key[min(k+1, len(key)-1)])
		}
		hashes[i] = h
	}
	for i, h := range hashes {
		c := cells[t.home(h)]
		guess := uint32(c)
		if (c^h)&tagMask != 0 {
			guess = 0
		}
		groups[i] = guess - 1
	}
	for i, g := range groups {
		key := words[i*w:][:w]
		if g != none {
			if held := t.key(g); held[0] == key[0] && held[1] == key[1] && (w == 2 || slices.Equal(held[2:], key[2:])) {
				continue
			}
		}
		groups[i] = t.insert(key, hashes[i])
	}
}

const none = ^uint32(0)

func (t *Table) insert(key []uint64, hash uint64) uint32 {
	at := t.home(hash)
	for ; t.cells[at] != 0; at = t.after(at) {
		if c := t.cells[at]; (c^hash)&tagMask == 0 && slices.Equal(t.key(uint32(c)-1), key) {
			return uint32(c) - 1
		}
	}
	block := t.n >> blockBits
	if block == len(t.blocks) {
		t.blocks = append(t.blocks, make([]uint64, 0, min(block, 1)*blockKeys*t.width))
	}
	t.blocks[block], t.cells[at] = append(t.blocks[block], key...), cell(hash, t.n)
	t.n++
	return uint32(t.n - 1)
}
