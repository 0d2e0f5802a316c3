package op

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Fewer tied entries than fewTies are compared whole, as are texts that still tie after deepestByte.
const (
	fewTies     = 12
	deepestByte = 64
)

// order sorts entries that are equal in the terms before one, and whose ranks are those of that term, from a byte on if it is text.
// It sorts by the ranks alone, and then gives each run of ties the ranks of what comes next.
func (s *sorter) order(list []entry, term, offset int) {
	slices.SortFunc(list, func(a, b entry) int { return cmp.Compare(a.rank, b.rank) })
	for len(list) > 0 {
		n := 1
		for n < len(list) && list[n].rank == list[0].rank {
			n++
		}
		s.breakTies(list[:n], term, offset)
		list = list[n:]
	}
}

func (s *sorter) breakTies(ties []entry, term, offset int) {
	col := s.rows.Cols[s.terms[term].column]
	differs := func(e entry) bool { return vec.Compare(col, int(e.row), col, int(ties[0].row)) != 0 }
	switch {
	case len(ties) < fewTies:
		slices.SortFunc(ties, s.compare)
	case !slices.ContainsFunc(ties, differs):
		if term+1 < len(s.terms) {
			s.reorder(ties, term+1, 0)
		}
	case col.Type.Layout() == value.Texts && offset < deepestByte:
		s.reorder(ties, term, offset+8)
	default: // NULL shares its rank with the last value.
		slices.SortFunc(ties, s.compare)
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
			rank = math.MaxUint64
		}
		ties[i].rank = rank
	}
	s.order(ties, term, offset)
}
