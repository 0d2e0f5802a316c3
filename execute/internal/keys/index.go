package keys

import (
	"bytes"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Parallel calls f for each number below n, perhaps several at once, and waits for all.
type Parallel func(n int, f func(i int))

// Index finds the rows of a join's table that have a key. A key with a NULL matches
// nothing. Rows are numbered from 1, and 0 is none. It is safe for concurrent use.
type Index struct {
	cols []*vec.Vector
	// Next leads from a row to another with the same key. It is nil if no key repeats.
	Next []uint32

	radix radix // unless nil, cols is the one integer that it makes of the key
	least int64
	heads []uint32 // for one integer key that is not too sparse: by the key less least, or else by its rank
	ranks ranks

	hasher Hasher
	parts  []slots // otherwise, by the hash's share

	stopped func() bool
}

// checkEvery is how many rows are indexed between two calls of stopped.
const checkEvery = 1 << 16

// NewIndex indexes n rows of flat columns, which it keeps, in as many parts at once.
// Each part has its own keys, so they need no lock. If stopped becomes true, it soon returns an index that is of no use.
func NewIndex(cols []*vec.Vector, n, parts int, parallel Parallel, stopped func() bool) *Index {
	x := &Index{stopped: stopped, Next: make([]uint32, n+1), hasher: NewHasher(), radix: radixOf(cols, n)}
	if x.radix != nil {
		combined := new(vec.Vector)
		x.radix.combine(combined, cols, n)
		cols = []*vec.Vector{combined}
	}
	x.cols = cols
	parts = max(min(parts, n>>14), 1)
	repeats := make([]bool, parts)
	if size := x.directSize(n); size > 0 {
		x.heads = make([]uint32, size)
		parallel(parts, func(p int) { repeats[p] = x.fillDense(n, size*p/parts, size*(p+1)/parts) })
	} else {
		hashes := make([]uint64, n)
		parallel(parts, func(p int) {
			first, end := n*p/parts, n*(p+1)/parts
			x.hasher.Hash(hashes[first:first:end], window(cols, first, end), end-first)
		})
		x.parts = make([]slots, parts)
		parallel(parts, func(p int) { repeats[p] = x.fillPart(p, hashes) })
	}
	for _, repeated := range repeats {
		if repeated {
			return x
		}
	}
	x.Next = nil
	return x
}

// window returns views of some rows of flat columns.
func window(cols []*vec.Vector, first, end int) []*vec.Vector {
	views := make([]*vec.Vector, len(cols))
	for c, col := range cols {
		v := *col
		if len(v.Nulls) > 0 {
			v.Nulls = v.Nulls[first:end]
		}
		switch v.Type.Layout() {
		case value.Texts:
			v.Offsets = v.Offsets[first : end+1]
		case value.Floats:
			v.Floats = v.Floats[first:end]
		case value.Ints:
			v.Ints = v.Ints[first:end]
		}
		views[c] = &v
	}
	return views
}

// After returns another row with the key of a row, or 0 after the last.
func (x *Index) After(row uint32) uint32 {
	if x.Next == nil {
		return 0
	}
	return x.Next[row]
}

// Size returns the bytes that the index holds, besides its columns.
func (x *Index) Size() int {
	size := 4*(len(x.Next)+len(x.heads)) + 8*len(x.ranks)
	if x.radix != nil {
		size += x.cols[0].Size()
	}
	for _, p := range x.parts {
		size += 8 * len(p.cells)
	}
	return size
}

// directSize returns how many heads it takes to find rows with no hashing, or 0 if the key does not allow that.
func (x *Index) directSize(n int) int {
	const denseSpan, rankedSpan = 4, 128 // for each row
	col := x.cols[0]
	if len(x.cols) > 1 || col.Type.Layout() != value.Ints {
		return 0
	}
	within := extentOf(col, n)
	x.least = within.least
	switch {
	case within.span < uint64(denseSpan*n+1024):
		return int(within.span) + 1
	case within.span < uint64(rankedSpan*n):
		var count int
		x.ranks, count = newRanks(col, n, within)
		return count + 1
	}
	return 0
}

func (x *Index) fillDense(n, first, end int) (repeats bool) {
	col := x.cols[0]
	for i, key := range col.Ints[:n] {
		if i%checkEvery == 0 && x.stopped() {
			break
		}
		at := int(key - x.least)
		if x.ranks != nil {
			at = int(x.ranks.of(uint64(at)))
		}
		if uint(at-first) < uint(end-first) && !col.IsNull(i) {
			if earlier := x.heads[at]; earlier != 0 {
				x.Next[i+1], repeats = earlier, true
			}
			x.heads[at] = uint32(i + 1)
		}
	}
	return repeats
}

func (x *Index) fillPart(p int, hashes []uint64) (repeats bool) {
	count := 0
	for _, h := range hashes {
		if Share(h, len(x.parts)) == p {
			count++
		}
	}
	part := &x.parts[p]
	part.reserve(count)
	for i, h := range hashes {
		if i%checkEvery == 0 && x.stopped() {
			break
		}
		if Share(h, len(x.parts)) != p || hasNull(x.cols, i) {
			continue
		}
		at := x.probe(part, h, x.cols, i)
		if earlier := uint32(part.cells[at]); earlier != 0 {
			x.Next[i+1], repeats = earlier, true
		}
		part.cells[at] = cell(h, i)
	}
	return repeats
}

// probe returns the slot of row i's key, or the empty one where it would go.
func (x *Index) probe(part *slots, hash uint64, cols []*vec.Vector, i int) int {
	for at := part.home(hash); ; at = part.after(at) {
		if c := part.cells[at]; c == 0 || (c^hash)&tagMask == 0 && x.equal(int(uint32(c)-1), cols, i) {
			return at
		}
	}
}

func (x *Index) equal(row int, cols []*vec.Vector, i int) bool {
	for c, held := range x.cols {
		switch held.Type.Layout() {
		case value.Texts:
			if !bytes.Equal(held.Text(row), cols[c].Text(i)) {
				return false
			}
		case value.Floats:
			if floatWord(held.Floats[row]) != floatWord(cols[c].Floats[i]) {
				return false
			}
		case value.Ints:
			if held.Ints[row] != cols[c].Ints[i] {
				return false
			}
		}
	}
	return true
}

func hasNull(cols []*vec.Vector, i int) bool {
	for _, col := range cols {
		if col.IsNull(i) {
			return true
		}
	}
	return false
}

// Prober looks keys up in an Index, for one goroutine.
type Prober struct {
	rows     []uint32
	hashes   []uint64
	combined vec.Vector
	dict     *vec.Vector // whose rows' matches are in matches
	matches  []uint32
	credit   int
}

// First returns, for each of n keys, a row that has it. The result lasts until the next call.
func (p *Prober) First(x *Index, cols []*vec.Vector, n int) []uint32 {
	p.rows, p.credit = vec.Resize(p.rows, n), p.credit+n
	if x.radix != nil {
		x.radix.combine(&p.combined, cols, n)
		cols = []*vec.Vector{&p.combined}
	}
	rows, col := p.rows, cols[0]
	switch {
	case x.ranks != nil:
		for i, key := range col.Ints[:n] {
			rows[i] = x.heads[x.ranks.of(uint64(key-x.least))]
		}
	case x.heads != nil:
		for i, key := range col.Ints[:n] {
			row := uint32(0)
			if at := uint64(key - x.least); at < uint64(len(x.heads)) {
				row = x.heads[at]
			}
			rows[i] = row
		}
	case len(cols) == 1 && col.Dict != nil && (col.Dict == p.dict || col.Dict.Len() <= p.credit):
		if col.Dict != p.dict { // Look each of its strings up once.
			p.dict, p.matches, p.credit = col.Dict, vec.Resize(p.matches, col.Dict.Len()), 0
			p.search(p.matches, x, []*vec.Vector{col.Dict})
		}
		for i, code := range col.Codes[:n] {
			rows[i] = p.matches[code]
		}
	default:
		p.search(rows, x, cols)
	}
	for _, col := range cols {
		for i, null := range col.Nulls {
			if null {
				rows[i] = 0
			}
		}
	}
	return rows
}

func (p *Prober) search(rows []uint32, x *Index, cols []*vec.Vector) {
	p.hashes = x.hasher.Hash(p.hashes, cols, len(rows))
	for i, h := range p.hashes { // These loads overlap their cache misses.
		part := &x.parts[Share(h, len(x.parts))]
		rows[i] = uint32(part.cells[part.home(h)])
	}
	var held, sought []int64 // if the key is one integer
	if len(cols) == 1 {
		held, sought = x.cols[0].Ints, cols[0].Ints
	}
	for i, h := range p.hashes {
		if row := rows[i]; row != 0 && (i >= len(sought) || held[row-1] != sought[i]) {
			part := &x.parts[Share(h, len(x.parts))]
			rows[i] = uint32(part.cells[x.probe(part, h, cols, i)])
		}
	}
}
