package vec

import "github.com/pipeplan/pipeplan/internal/ground/value"

// The Append methods need a vector that is not coded.

func (v *Vector) appendPresent() {
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, false)
	}
}

// AppendInt adds a row to a vector of any type that is held in Ints.
func (v *Vector) AppendInt(n int64) {
	v.Ints = append(v.Ints, n)
	v.appendPresent()
}

// AppendUnits adds a row to a vector of exact numbers, of any width. The digits must fit its type.
func (v *Vector) AppendUnits(n value.Int128) {
	if v.Type.Wide() {
		v.Bytes = n.AppendHeld(v.Bytes)
		v.EndText()
	} else {
		v.AppendInt(int64(n.Low))
	}
}

// AppendFloat adds a row to a float64 vector.
func (v *Vector) AppendFloat(f float64) {
	v.Floats = append(v.Floats, f)
	v.appendPresent()
}

// AppendText adds a copy of text to a string vector.
func (v *Vector) AppendText(text []byte) {
	v.Bytes = append(v.Bytes, text...)
	v.EndText()
}

// EndText adds, as a row, what the caller has appended to Bytes since the last one.
func (v *Vector) EndText() {
	v.Offsets = append(v.Offsets, len(v.Bytes))
	v.appendPresent()
}

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	v.AppendScalar(value.Scalar{})
	v.SetNull(v.Len() - 1)
}

// SetNull makes row i NULL.
func (v *Vector) SetNull(i int) {
	v.Nulls = Extend(v.Nulls, v.Len())
	v.Nulls[i] = true
}

// AppendScalar adds a value of v's type.
func (v *Vector) AppendScalar(s value.Scalar) {
	if s.Null {
		v.AppendNull()
		return
	}
	switch v.Type.Layout() {
	case value.Texts:
		v.Bytes = append(v.Bytes, s.Text...)
		v.EndText()
	case value.Floats:
		v.AppendFloat(s.Float)
	case value.Ints:
		v.AppendInt(s.Int)
	}
}

// AppendRow adds row i of src.
func (v *Vector) AppendRow(src *Vector, i int) {
	if src.IsNull(i) {
		v.AppendNull()
		return
	}
	switch v.Type.Layout() {
	case value.Texts:
		v.AppendText(src.Text(i))
	case value.Floats:
		v.AppendFloat(src.Floats[i])
	case value.Ints:
		v.AppendInt(src.Ints[i])
	}
}

// Append adds the rows of src that sel lists, or all of them if sel is nil.
func (v *Vector) Append(src *Vector, sel []uint32) {
	before := v.Len()
	switch v.Type.Layout() {
	case value.Texts:
		v.appendTexts(src, sel)
	case value.Floats:
		v.Floats = appendSelected(v.Floats, src.Floats, sel)
	case value.Ints:
		v.Ints = appendSelected(v.Ints, src.Ints, sel)
	}
	if len(src.Nulls) > 0 {
		v.Nulls = appendSelected(Extend(v.Nulls, before), src.Nulls, sel)
	}
	v.PadNulls()
}

// PadNulls notes that the rows which the caller has appended to v's own slices are not NULL.
func (v *Vector) PadNulls() {
	if len(v.Nulls) > 0 {
		v.Nulls = Extend(v.Nulls, v.Len())
	}
}

func (v *Vector) appendTexts(src *Vector, sel []uint32) {
	switch {
	case src.Dict == nil && sel == nil:
		n, shift := src.Len(), len(v.Bytes)-src.Offsets[0]
		v.Bytes = appendSelected(v.Bytes, src.Bytes[src.Offsets[0]:src.Offsets[n]], nil)
		ends := Room(&v.Offsets, n)
		for i, end := range src.Offsets[1:][:len(ends)] {
			ends[i] = end + shift
		}
	case src.Dict == nil:
		v.appendListed(src, sel)
	case sel == nil:
		v.appendListed(src.Dict, src.Codes)
	default: // A flat vector has no other use for its Codes.
		v.Codes = appendSelected(v.Codes[:0], src.Codes, sel)
		v.appendListed(src.Dict, v.Codes)
		v.Codes = v.Codes[:0]
	}
}

// appendListed adds some rows of a flat vector. It measures them first, so that Bytes grows only once.
func (v *Vector) appendListed(src *Vector, rows []uint32) {
	const short = 16 // Most strings are copied in one move of this size.
	ends, offsets, at := Room(&v.Offsets, len(rows))[:len(rows)], src.Offsets, len(v.Bytes)
	size := at
	for i, row := range rows {
		size += offsets[row+1] - offsets[row]
		ends[i] = size
	}
	Room(&v.Bytes, size-at)
	out, data := v.Bytes, src.Bytes
	for i, row := range rows {
		from, end := offsets[row], ends[i]
		if end-at <= short && at+short <= len(out) && from+short <= cap(data) {
			*(*[short]byte)(out[at : at+short]) = [short]byte(data[from : from+short])
		} else {
			copy(out[at:end], data[from:])
		}
		at = end
	}
}

// Gather makes v the rows of src that sel lists, or a copy of src if sel is nil.
// It keeps codes as codes.
func (v *Vector) Gather(src *Vector, sel []uint32) {
	v.Reset()
	if src.Dict == nil {
		v.Append(src, sel)
		return
	}
	v.Dict, v.Codes = src.Dict, appendSelected(v.Codes, src.Codes, sel)
	if len(src.Nulls) > 0 {
		v.Nulls = appendSelected(v.Nulls, src.Nulls, sel)
	}
}

func reserve[T any](s []T, more int) []T {
	if len(s)+more <= cap(s) {
		return s
	}
	return Extend(s, len(s)+more)[:len(s)]
}

// Room lengthens a slice by n, and returns the new part, whose contents are arbitrary.
func Room[T any](s *[]T, n int) []T {
	old := len(*s)
	*s = reserve(*s, n)[:old+n]
	return (*s)[old:]
}

func appendSelected[T any](dst, src []T, sel []uint32) []T {
	if sel == nil {
		return append(reserve(dst, len(src)), src...)
	}
	out := Room(&dst, len(sel))[:len(sel)]
	for i, row := range sel {
		out[i] = src[row]
	}
	return dst
}

// Keep moves the elements that sel lists, in rising order, to the front of s, and returns them.
func Keep[T any](s []T, sel []uint32) []T {
	kept := s[:len(sel)]
	for i, at := range sel {
		kept[i] = s[at]
	}
	return kept
}

// Keep drops, in place, all rows but those that sel lists in rising order.
func (v *Vector) Keep(sel []uint32) {
	if len(v.Nulls) > 0 {
		v.Nulls = Keep(v.Nulls, sel)
	}
	if v.Dict != nil {
		v.Codes = Keep(v.Codes, sel)
		return
	}
	switch v.Type.Layout() {
	case value.Texts:
		end := v.Offsets[0]
		for i, row := range sel {
			text := v.Bytes[v.Offsets[row]:v.Offsets[row+1]]
			v.Offsets[i] = end
			end += copy(v.Bytes[end:], text)
		}
		v.Offsets, v.Bytes = append(v.Offsets[:len(sel)], end), v.Bytes[:end]
	case value.Floats:
		v.Floats = Keep(v.Floats, sel)
	case value.Ints:
		v.Ints = Keep(v.Ints, sel)
	}
}

// AsDictionary returns a flat vector of strings, which must not change again, as a dictionary. For another type it returns nil.
func (v *Vector) AsDictionary() *Vector {
	if v.Type.Layout() != value.Texts {
		return nil
	}
	dict := &Vector{Type: v.Type, Offsets: v.Offsets, Bytes: v.Bytes}
	for i, end := range v.Offsets[1:] {
		dict.longest = max(dict.longest, end-v.Offsets[i])
	}
	return dict
}

// GatherCoded is Gather from a flat vector, given its AsDictionary. Strings are not copied, but become codes.
func (v *Vector) GatherCoded(src, dict *Vector, rows []uint32) {
	if dict == nil {
		v.Gather(src, rows)
		return
	}
	v.Reset()
	v.Dict, v.Codes = dict, append(v.Codes, rows...)
	if len(src.Nulls) > 0 {
		v.Nulls = appendSelected(v.Nulls, src.Nulls, rows)
	}
}

// Reserve makes room in a flat vector for n more rows, though not for their text.
func (v *Vector) Reserve(n int) {
	switch v.Type.Layout() {
	case value.Texts:
		v.Offsets = reserve(v.Offsets, n)
	case value.Floats:
		v.Floats = reserve(v.Floats, n)
	case value.Ints:
		v.Ints = reserve(v.Ints, n)
	}
}
