package keys

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// runs numbers the keys of one integer column for as long as they come in rising runs, as from a sorted
// file, or from several pieces of one at once. It hashes nothing: a key that is past the last one, and short of the next run, is new.
type runs struct {
	list []run // in order, and apart
	// credit is earned by rows and spent by searches. Without it, the keys are not in runs.
	credit int
	broken bool
}

// run is rising keys that have consecutive numbers.
type run struct {
	least, most int64
	first, n    uint32
}

// A search costs as much credit as so many rows earn, and a few are allowed at the start.
// Making room in the list costs too, or keys that keep going before many runs would take quadratic time.
const (
	searchCost   = 64
	freeSearches = 8
	movesPerRow  = 32
)

// findInRuns numbers rows from the first on, and returns how many it did before it gave up.
func (t *Table) findInRuns(groups []uint32, keys []int64) (done int) {
	r := &t.runs
	for done < len(keys) {
		r.credit -= searchCost
		if r.credit < -freeSearches*searchCost {
			return done
		}
		before := done
		if at, group, found := t.seek(keys[done]); found {
			for key := keys[done]; done < len(keys) && keys[done] == key; done++ {
				groups[done] = group
			}
		} else {
			done += t.startRun(at, groups[done:], keys[done:])
		}
		r.credit += done - before
	}
	return done
}

// seek returns the number of a key if it has one, and otherwise where in the list a run of it would go. It splits any run that spans it.
func (t *Table) seek(key int64) (at int, group uint32, found bool) {
	r := &t.runs
	at, _ = slices.BinarySearchFunc(r.list, key, func(in run, key int64) int { return cmp.Compare(in.most, key) })
	if at == len(r.list) || key < r.list[at].least {
		return at, 0, false
	}
	in := r.list[at]
	keyAt := func(i uint32) int64 {
		t.words = t.appendKeys(t.words[:0], in.first+i, 1)
		return int64(t.words[0])
	}
	i := uint32(sort.Search(int(in.n), func(i int) bool { return keyAt(uint32(i)) >= key }))
	if keyAt(i) == key {
		return at, in.first + i, true
	}
	r.list[at] = run{least: in.least, most: keyAt(i - 1), first: in.first, n: i}
	r.list = slices.Insert(r.list, at+1, run{least: keyAt(i), most: in.most, first: in.first + i, n: in.n - i})
	return at + 1, 0, false
}

// startRun numbers rows while their keys do not fall or reach the next run, and returns how many those are.
func (t *Table) startRun(at int, groups []uint32, keys []int64) int {
	r := &t.runs
	limit := int64(math.MaxInt64)
	if at < len(r.list) {
		limit = r.list[at].least - 1
	}
	fresh := vec.Resize(t.words, 2*len(keys)+2) // Each key has a word of its own, and one that says it is not NULL.
	last, n, done := keys[0], 0, 0
	for _, key := range keys {
		if key < last || key > limit {
			break
		}
		differs := uint64(key ^ last)
		n += int((differs | -differs) >> 63)
		fresh[2*n], fresh[2*n+1] = uint64(key), 0
		groups[done], last = uint32(t.n+n), key
		done++
	}
	n++
	r.credit -= (len(r.list) - at) / movesPerRow
	r.list = slices.Insert(r.list, at, run{least: keys[0], most: last, first: uint32(t.n), n: uint32(n)})
	t.words = fresh
	t.addAll(fresh[:2*n])
	return done
}

// breakRuns puts the keys so far in the hash table, which numbers all from now on.
func (t *Table) breakRuns() {
	t.runs = runs{broken: true}
	if t.n > 0 {
		t.reserve(t.n)
	}
	for first := 0; first < t.n; first += blockKeys {
		n := min(blockKeys, t.n-first)
		t.words = t.appendKeys(t.words[:0], uint32(first), n)
		t.hashes = t.hasher.rows(vec.Resize(t.hashes, n), t.words, t.width)
		for i, hash := range t.hashes {
			t.place(cell(hash, first+i))
		}
	}
}
