package keys

import (
	"math/bits"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Table numbers distinct keys from 0, in the order in which they come.
type Table struct {
	packer
	slots
	store
	hasher Hasher
	direct direct
	runs   runs

	words, hashes  []uint64
	groups, found  []uint32
	missed, unsure []uint32
	missedCols     []*vec.Vector
}

// NewTable returns an empty table for keys of these types. With none, every row has one key.
func NewTable(types []value.Type) *Table {
	t := &Table{packer: newPacker(types), hasher: NewHasher()}
	t.keyWords = t.width
	t.Reset()
	for _, typ := range types {
		t.missedCols = append(t.missedCols, vec.New(typ))
	}
	return t
}

// Len returns the number of distinct keys.
func (t *Table) Len() int { return t.n }

// Size returns about how many bytes the table holds.
func (t *Table) Size() int {
	return t.keyBytes() + 8*len(t.cells) + t.direct.size() + t.long.size() + 24*len(t.runs.list)
}

// Reset forgets all keys, and keeps some memory.
func (t *Table) Reset() {
	clear(t.cells)
	t.dropKeys()
	t.long = interner{}
	t.direct.forget()
	t.runs = runs{list: t.runs.list[:0], broken: len(t.types) != 1 || t.types[0].Layout() != value.Ints}
}

// InRuns reports whether the keys so far have come in rising runs, so that those before the last are unlikely to come again.
func (t *Table) InRuns() bool { return !t.runs.broken }

// Keys appends the keys of some groups to out, which has a vector for each column.
func (t *Table) Keys(out []*vec.Vector, groups []uint32) {
	if len(out) == 0 || len(groups) == 0 {
		return
	}
	t.words = t.words[:0]
	for len(groups) > 0 { // Groups that lie side by side are copied at once.
		first, n := groups[0], 1
		for n < len(groups) && groups[n] == first+uint32(n) && groups[n]%blockKeys != 0 {
			n++
		}
		t.words, groups = t.appendKeys(t.words, first, n), groups[n:]
	}
	for c, col := range out {
		t.unpack(col, c, t.words)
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
	if t.InRuns() {
		if len(cols[0].Nulls) == 0 && t.findInRuns(t.groups, cols[0].Ints[:n]) == n {
			return t.groups
		}
		t.breakRuns()
	}
	if !t.direct.locate(cols, n) {
		t.search(t.groups, cols)
		return t.groups
	}
	t.missed = t.direct.lookUp(t.groups, t.missed)
	if len(t.missed) > 0 {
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

// search hashes. It guesses each row's group and then checks the guesses, in passes that
// do not branch on what they load, so that their cache misses overlap.
func (t *Table) search(groups []uint32, cols []*vec.Vector) {
	t.words = t.pack(t.words, cols, len(groups))
	t.searchWords(groups)
}

func (t *Table) searchWords(groups []uint32) {
	t.reserve(t.n + len(groups))
	t.hashes = t.hasher.rows(vec.Resize(t.hashes, len(groups)), t.words, t.width)
	t.guess(groups, t.hashes)
	for _, i := range t.wrong(groups) {
		groups[i] = t.insert(t.words[int(i)*t.width:][:t.width], t.hashes[i])
	}
}

// wrong lists the rows whose keys are not those of their groups.
func (t *Table) wrong(groups []uint32) []uint32 {
	if t.n == 0 {
		t.unsure = vec.Span(t.unsure, 0, len(groups))
		return t.unsure
	}
	t.unsure = vec.Resize(t.unsure, len(groups))
	unsure, n, w, words, blocks := t.unsure, 0, t.width, t.words, t.blocks
	for i := 0; t.spared > 0 && i < len(groups); i++ {
		if blocks[groups[i]>>blockBits] == nil { // It is squeezed, and any other guess will do.
			groups[i] = 0
		}
	}
	if w == 2 { // The usual width is worth a loop in which it is a constant.
		for i, g := range groups {
			held, key := (*[2]uint64)(blocks[g>>blockBits][g%blockKeys*2:]), (*[2]uint64)(words[2*i:])
			differ := held[0] ^ key[0] | (held[1] ^ key[1])
			unsure[n] = uint32(i)
			n += int((differ | -differ) >> 63)
		}
		return unsure[:n]
	}
	for i, g := range groups {
		held, key := blocks[g>>blockBits][int(g%blockKeys)*w:][:w], words[i*w:][:w]
		var differ uint64
		for k, word := range key {
			differ |= held[k] ^ word
		}
		unsure[n] = uint32(i)
		n += int((differ | -differ) >> 63)
	}
	return unsure[:n]
}

func (t *Table) insert(key []uint64, hash uint64) uint32 {
	at := t.home(hash)
	for ; t.cells[at] != 0; at = t.after(at) {
		if c := t.cells[at]; (c^hash)&tagMask == 0 && t.has(uint32(c)-1, key) {
			return uint32(c) - 1
		}
	}
	t.cells[at] = cell(hash, t.n)
	t.add(key)
	return uint32(t.n - 1)
}

// Types returns those of some key columns.
func Types(schema graph.Schema) []value.Type {
	types := make([]value.Type, len(schema))
	for i, c := range schema {
		types[i] = value.Type(c.Type)
	}
	return types
}

// Packed is keys in a Table's own form.
type Packed []uint64

// KeyWords returns how many words one of them takes.
func (t *Table) KeyWords() int { return t.width }

// Deal appends the key of each of n rows to that one of regions, whose count is a power of two, in whose part of the table it
// is looked for. It returns which each is, in the memory of dst.
func (t *Table) Deal(dst []uint32, regions []Packed, cols []*vec.Vector, n int) []uint32 {
	t.words = t.pack(t.words, cols, n)
	t.hashes = t.hasher.rows(vec.Resize(t.hashes, n), t.words, t.width)
	dst = vec.Resize(dst, n)
	shift, w := uint(64-bits.TrailingZeros(uint(len(regions))))&63, t.width
	for i, hash := range t.hashes {
		region := &regions[hash>>shift]
		dst[i] = uint32(hash >> shift)
		if w == 2 {
			*region = append(*region, t.words[2*i], t.words[2*i+1])
		} else {
			*region = append(*region, t.words[i*w:][:w]...)
		}
	}
	return dst
}

// FindPacked is Find for keys that Deal has given.
func (t *Table) FindPacked(keys Packed) []uint32 {
	if t.InRuns() {
		t.breakRuns()
	}
	t.groups, t.words = vec.Resize(t.groups, len(keys)/t.width), append(t.words[:0], keys...)
	t.searchWords(t.groups)
	return t.groups
}

// Hashes reports whether the table finds its keys by their hashes alone, so that they keep to the regions that Deal gives.
func (t *Table) Hashes() bool { return !t.InRuns() && len(t.direct.axes) == 0 && t.long.texts == nil }
