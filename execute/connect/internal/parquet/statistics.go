package parquet

import (
	"bytes"
	"math"
	"slices"
	"unicode/utf8"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// maxBoundBytes keeps long strings out of the footer.
const maxBoundBytes = 128

// statistics gives the bounds of v, which has no NULL, for other programs to skip
// row groups by. It gives none if there is a NaN, which they would skip wrongly.
func statistics(physical spec.Type, v *vec.Vector) spec.Statistics {
	if v.Len() == 0 {
		return spec.Statistics{}
	}
	var bounds vec.Vector
	switch physical {
	case spec.ByteArray:
		lo, hi := textBounds(v)
		if max(len(lo), len(hi)) > maxBoundBytes {
			return spec.Statistics{}
		}
		return spec.Statistics{MinValue: append([]byte{}, lo...), MaxValue: append([]byte{}, hi...)}
	case spec.FixedLenByteArray:
		lo, hi := textBounds(v)
		return spec.Statistics{MinValue: appendFixed(nil, value.Held(lo)), MaxValue: appendFixed(nil, value.Held(hi))}
	case spec.Double:
		lo, hi := slices.Min(v.Floats), slices.Max(v.Floats)
		if math.IsNaN(lo) {
			return spec.Statistics{}
		}
		if lo == 0 { // The format asks that a bound of zero admit both signs.
			lo = math.Copysign(0, -1)
		}
		if hi == 0 {
			hi = 0
		}
		bounds.Floats = []float64{lo, hi}
	default:
		bounds.Ints = []int64{slices.Min(v.Ints), slices.Max(v.Ints)}
	}
	return spec.Statistics{MinValue: appendPlain(nil, physical, &bounds, 0, 1), MaxValue: appendPlain(nil, physical, &bounds, 1, 2)}
}

// textBounds returns the least and the greatest of some strings or wide decimals, as v holds them.
func textBounds(v *vec.Vector) (lo, hi []byte) {
	lo, hi = v.Text(0), v.Text(0)
	for i := range v.Len() {
		text := v.Text(i)
		if bytes.Compare(text, lo) < 0 {
			lo = text
		} else if bytes.Compare(text, hi) > 0 {
			hi = text
		}
	}
	return lo, hi
}

// allUTF8 reports whether each row of a flat vector is valid UTF-8.
func allUTF8(v *vec.Vector) bool {
	for _, start := range v.Offsets {
		if start < len(v.Bytes) && !utf8.RuneStart(v.Bytes[start]) {
			return false
		}
	}
	return utf8.Valid(v.Bytes)
}
