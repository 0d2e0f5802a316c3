// Package vec is the inside of a batch of columns: what the runner's kernels and
// the built-in connectors work on. Package column is its public face.
package vec

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Vector holds one column's values for some rows, and no pointer per row.
//
// Floats holds float64s. A string column is either flat, with row i at
// Bytes[Offsets[i]:Offsets[i+1]], or coded, with row i at Dict's row Codes[i].
// A wide decimal is held as a string is. Ints holds every other type, as package value describes.
type Vector struct {
	Type value.Type

	// Nulls is empty if no row is NULL, and otherwise has an entry for each row.
	// A NULL row holds an arbitrary value (in a coded vector, a valid code).
	Nulls []bool

	Ints   []int64
	Floats []float64

	Offsets []int // one more than there are rows, in a flat string vector
	Bytes   []byte

	// Dict is flat, has no NULL, may repeat a value and never changes once a
	// vector refers to it. So its address may key a cache, and it may be kept.
	Dict  *Vector
	Codes []uint32

	longest int // in what AsDictionary returns: the length of its longest string
}

// New returns an empty vector.
func New(t value.Type) *Vector {
	v := &Vector{Type: t}
	v.Reset()
	return v
}

// Reset makes v empty and flat, and keeps its memory.
func (v *Vector) Reset() {
	v.Nulls, v.Ints, v.Floats = v.Nulls[:0], v.Ints[:0], v.Floats[:0]
	v.Bytes, v.Codes, v.Dict = v.Bytes[:0], v.Codes[:0], nil
	if v.Type.Layout() == value.Texts {
		v.Offsets = append(v.Offsets[:0], 0)
	}
}

// Len returns the number of rows.
func (v *Vector) Len() (n int) {
	if v.Dict != nil {
		return len(v.Codes)
	}
	switch v.Type.Layout() {
	case value.Texts:
		n = len(v.Offsets) - 1
	case value.Floats:
		n = len(v.Floats)
	case value.Ints:
		n = len(v.Ints)
	}
	return n
}

// Size returns the bytes that v has allocated, its dictionary aside.
func (v *Vector) Size() int {
	return cap(v.Nulls) + 8*(cap(v.Ints)+cap(v.Floats)+cap(v.Offsets)) + cap(v.Bytes) + 4*cap(v.Codes)
}

// TextSize returns the bytes that a string vector's rows have in all.
func (v *Vector) TextSize() (size int) {
	for _, code := range v.Codes {
		size += v.Dict.Offsets[code+1] - v.Dict.Offsets[code]
	}
	return size + len(v.Bytes)
}

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return i < len(v.Nulls) && v.Nulls[i] }

// Text returns row i of a string vector, in v's own memory.
func (v *Vector) Text(i int) []byte {
	if v.Dict != nil {
		v, i = v.Dict, int(v.Codes[i])
	}
	return v.Bytes[v.Offsets[i]:v.Offsets[i+1]]
}

// Units returns the digits of row i of a vector of exact numbers, of any width.
func (v *Vector) Units(i int) value.Int128 {
	if v.Type.Wide() {
		return value.Held(v.Text(i))
	}
	return value.Widen(v.Ints[i])
}

// Scalar returns a copy of row i.
func (v *Vector) Scalar(i int) (s value.Scalar) {
	if v.IsNull(i) {
		return value.Scalar{Null: true}
	}
	switch v.Type.Layout() {
	case value.Texts:
		s.Text = string(v.Text(i))
	case value.Floats:
		s.Float = v.Floats[i]
	case value.Ints:
		s.Int = v.Ints[i]
	}
	return s
}

// Format appends the text of row i to dst. NULL has no text.
func (v *Vector) Format(dst []byte, i int) []byte {
	if v.IsNull(i) {
		return dst
	}
	switch v.Type.Layout() {
	case value.Texts:
		if v.Type.Wide() {
			return value.AppendWide(dst, v.Units(i), v.Type.Scale())
		}
		dst = append(dst, v.Text(i)...)
	case value.Floats:
		dst = value.AppendFloat(dst, v.Floats[i])
	case value.Ints:
		dst = value.AppendInt(dst, v.Ints[i], v.Type)
	}
	return dst
}

// Compare orders row i of a and row j of b, which have one type. NULL is last.
func Compare(a *Vector, i int, b *Vector, j int) (order int) {
	switch an, bn := a.IsNull(i), b.IsNull(j); {
	case an && bn:
		return 0
	case an:
		return 1
	case bn:
		return -1
	}
	switch a.Type.Layout() {
	case value.Texts:
		order = bytes.Compare(a.Text(i), b.Text(j))
	case value.Floats:
		order = value.CompareFloats(a.Floats[i], b.Floats[j])
	case value.Ints:
		order = cmp.Compare(a.Ints[i], b.Ints[j])
	}
	return order
}

// Truncate drops the rows from n on.
func (v *Vector) Truncate(n int) {
	v.Nulls = v.Nulls[:min(n, len(v.Nulls))]
	if v.Dict != nil {
		v.Codes = v.Codes[:n]
		return
	}
	switch v.Type.Layout() {
	case value.Texts:
		v.Offsets, v.Bytes = v.Offsets[:n+1], v.Bytes[:v.Offsets[n]]
	case value.Floats:
		v.Floats = v.Floats[:n]
	case value.Ints:
		v.Ints = v.Ints[:n]
	}
}

// Resize returns s with length n, reusing its memory if it can. The contents are arbitrary.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Extend returns s lengthened to n with zero values. Its capacity doubles, where
// append's would grow by a quarter and copy a large slice many more times.
func Extend[T any](s []T, n int) []T {
	old := len(s)
	if n <= old {
		return s
	}
	if n > cap(s) {
		grown := make([]T, n, max(n, 2*cap(s)))
		copy(grown, s)
		return grown
	}
	s = s[:n]
	clear(s[old:])
	return s
}
