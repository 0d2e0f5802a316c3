package vec

import "github.com/pipeplan/pipeplan/internal/value"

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
	switch {
	case s.Null:
		v.AppendNull()
	case v.Type.Kind() == value.String:
		v.Bytes = append(v.Bytes, s.Text...)
		v.EndText()
	case v.Type.Kind() == value.Float64:
		v.AppendFloat(s.Float)
	default:
		v.AppendInt(s.Int)
	}
}

// AppendRow adds row i of src.
func (v *Vector) AppendRow(src *Vector, i int) {
	switch {
	case src.IsNull(i):
		v.AppendNull()
	case v.Type.Kind() == value.String:
		v.AppendText(src.Text(i))
	case v.Type.Kind() == value.Float64:
		v.AppendFloat(src.Floats[i])
	default:
		v.AppendInt(src.Ints[i])
	}
}

// Append adds the rows of src that sel lists, or all of them if sel is nil.
func (v *Vector) Append(src *Vector, sel []uint32) {
	before := v.Len()
	switch {
	case v.Type.Kind() == value.String:
		v.appendTexts(src, sel)
	case v.Type.Kind() == value.Float64:
		v.Floats = appendSelected(v.Floats, src.Floats, sel)
	default:
		v.Ints = appendSelected(v.Ints, src.Ints, sel)
	}
	switch {
	case len(src.Nulls) > 0:
		v.Nulls = appendSelected(Extend(v.Nulls, before), src.Nulls, sel)
	case len(v.Nulls) > 0:
		v.Nulls = Extend(v.Nulls, v.Len())
	}
}

func (v *Vector) appendTexts(src *Vector, sel []uint32) {
	n := len(sel)
	if sel == nil {
		n = src.Len()
	}
	v.Offsets = reserve(v.Offsets, n)
	if sel == nil && src.Dict == nil {
		shift := len(v.Bytes) - src.Offsets[0]
		v.Bytes = appendSelected(v.Bytes, src.Bytes[src.Offsets[0]:src.Offsets[n]], nil)
		for _, end := range src.Offsets[1:] {
			v.Offsets = append(v.Offsets, end+shift)
		}
		return
	}
	for i := range n {
		if sel != nil {
			i = int(sel[i])
		}
		text := src.Text(i)
		v.Bytes = append(reserve(v.Bytes, len(text)), text...)
		v.Offsets = append(v.Offsets, len(v.Bytes))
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

func appendSelected[T any](dst, src []T, sel []uint32) []T {
	if sel == nil {
		return append(reserve(dst, len(src)), src...)
	}
	start := len(dst)
	dst = reserve(dst, len(sel))[:start+len(sel)]
	out := dst[start:][:len(sel)]
	for i, row := range sel {
		out[i] = src[row]
	}
	return dst
}
