package parquet

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// spread moves v's values, and the faults at them, to the rows at which present is
// 1, and makes the others NULL.
func spread(v *vec.Vector, present []uint32, faults []fault) {
	switch v.Type.Layout() {
	case value.Ints:
		v.Ints = spreadValues(v.Ints, present)
	case value.Floats:
		v.Floats = spreadValues(v.Floats, present)
	case value.Texts:
		if v.Dict != nil {
			v.Codes = spreadValues(v.Codes, present)
			break
		}
		from := v.Len()
		v.Offsets = vec.Extend(v.Offsets, len(present)+1)
		for row := len(present); row > 0; row-- {
			v.Offsets[row] = v.Offsets[from]
			from -= int(present[row-1])
		}
	}
	v.Nulls = vec.Resize(v.Nulls, len(present))
	nulls := v.Nulls[:len(present)]
	for row, p := range present {
		nulls[row] = p == 0
	}
	for row, from := 0, 0; len(faults) > 0; row++ {
		if present[row] == 1 && faults[0].row == from {
			faults[0].row, faults = row, faults[1:]
		}
		from += int(present[row])
	}
}

// spreadValues takes fewer values than there are rows. So as not to branch, it
// gives a NULL row the next value, or zero if there is none.
func spreadValues[T any](s []T, present []uint32) []T {
	from := len(s)
	s = vec.Extend(s, len(present))
	for row := len(present) - 1; row >= 0; row-- {
		from -= int(present[row])
		s[row] = s[from]
	}
	return s
}

// valuesAt returns, in the memory of dst, the positions among the values of those rows of sel that are present. It is never nil.
func valuesAt(dst, present, sel []uint32) []uint32 {
	dst = vec.Resize(dst, 1)[:0]
	var row, at uint32
	for _, wanted := range sel {
		for ; row < wanted; row++ {
			at += present[row]
		}
		if present[row] == 1 {
			dst = append(dst, at)
		}
	}
	return dst
}
