package op

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/halt"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// term is a column to sort by. NULL is last either way, unless it is to be first.
type term struct {
	column                 int
	descending, nullsFirst bool
}

func termsOf(by []expr.Order, schema graph.Schema) (terms order) {
	for _, one := range by {
		terms = append(terms, term{column: schema.Index(one.Column), descending: one.Descending, nullsFirst: one.NullsFirst})
	}
	return terms
}

// nullRank is shared with the last value, or the first.
func (t term) nullRank() uint64 {
	if t.nullsFirst {
		return 0
	}
	return math.MaxUint64
}

// ranks returns a word for each row of the term's column, which never goes against their order, in the memory of dst.
func (t term) ranks(dst []uint64, col *vec.Vector) []uint64 {
	ranks := keys.Ranks(dst, col)
	if t.descending {
		for i := range ranks {
			ranks[i] = ^ranks[i]
		}
	}
	for i, null := range col.Nulls {
		if null {
			ranks[i] = t.nullRank()
		}
	}
	return ranks
}

// order is some terms, of which each breaks the ties of those before it.
type order []term

// compare orders row i of a and row j of b.
func (o order) compare(a *vec.Batch, i int, b *vec.Batch, j int) int {
	for _, t := range o {
		x, y := a.Cols[t.column], b.Cols[t.column]
		sign := vec.Compare(x, i, y, j)
		switch null := x.IsNull(i) || y.IsNull(j); {
		case sign == 0:
		case null && t.nullsFirst, !null && t.descending:
			return -sign
		default:
			return sign
		}
	}
	return 0
}

// Fewer tied entries than fewTies are compared whole, as are texts that still tie after deepestByte.
const (
	fewTies     = 12
	deepestByte = 64
)

// order sorts entries that are equal in the terms before one, and whose ranks are those of that term, from a byte on if it is text.
// It sorts by the ranks alone, and then gives each run of ties the ranks of what comes next.
func (s *sorter) order(list []entry, term, offset int) {
	sortByRank(list, s.Halt)
	for len(list) > 0 && !s.Halt.Raised() {
		n := runLength(list)
		s.breakTies(list[:n], term, offset)
		list = list[n:]
	}
}

// runLength returns how many entries have the first one's rank.
func runLength(list []entry) int {
	n := 1
	for n < len(list) && list[n].rank == list[0].rank {
		n++
	}
	return n
}

// sortByRank divides a long list in place by the highest byte in which its ranks differ, and so looks often whether the job has stopped.
func sortByRank(list []entry, stop *halt.Signal) {
	const short = 48
	if len(list) <= short {
		insertionSort(list)
		return
	}
	var differ uint64
	for _, e := range list {
		differ |= e.rank ^ list[0].rank
	}
	if differ == 0 {
		return
	}
	shift := max(bits.Len64(differ)-8, 0)
	var next, end [256]int
	for _, e := range list {
		end[byte(e.rank>>shift)]++
	}
	for digit := 1; digit < len(end); digit++ {
		next[digit] = end[digit-1]
		end[digit] += end[digit-1]
	}
	for digit := range end {
		for next[digit] < end[digit] && !stop.Raised() {
			at := next[digit]
			to := byte(list[at].rank >> shift)
			list[at], list[next[to]] = list[next[to]], list[at]
			next[to]++
		}
	}
	for digit, first := 0, 0; digit < len(end) && !stop.Raised(); digit, first = digit+1, end[digit] {
		sortByRank(list[first:end[digit]], stop)
	}
}

// insertionSort orders a few entries by rank, with no call for each comparison.
func insertionSort(list []entry) {
	for i, e := range list {
		for ; i > 0 && list[i-1].rank > e.rank; i-- {
			list[i] = list[i-1]
		}
		list[i] = e
	}
}

// sortWhole compares entries by all the terms. If the job stops it calls them equal, which soon ends the sort.
func (s *sorter) sortWhole(list []entry) {
	slices.SortFunc(list, func(a, b entry) int {
		if s.Halt.Raised() {
			return 0
		}
		return s.compare(a, b)
	})
}

func (s *sorter) breakTies(ties []entry, term, offset int) {
	col := s.rows.Cols[s.terms[term].column]
	differs := func(e entry) bool { return vec.Compare(col, int(e.row), col, int(ties[0].row)) != 0 }
	switch {
	case len(ties) == 1:
	case len(ties) < fewTies:
		s.sortWhole(ties)
	case !slices.ContainsFunc(ties, differs):
		if term+1 < len(s.terms) {
			s.reorder(ties, term+1, 0)
		}
	case col.Type.Layout() == value.Texts && offset < deepestByte:
		s.reorder(ties, term, offset+8)
	default: // NULL shares its rank with a value.
		s.sortWhole(ties)
	}
}

func (s *sorter) reorder(ties []entry, term, offset int) {
	by := s.terms[term]
	col := s.rows.Cols[by.column]
	for i := range ties {
		row := int(ties[i].row)
		rank := keys.Rank(col, row)
		if offset > 0 {
			var word [8]byte
			text := col.Text(row)
			copy(word[:], text[min(offset, len(text)):])
			rank = binary.BigEndian.Uint64(word[:])
		}
		if by.descending {
			rank = ^rank
		}
		if col.IsNull(row) {
			rank = by.nullRank()
		}
		ties[i].rank = rank
	}
	s.order(ties, term, offset)
}
