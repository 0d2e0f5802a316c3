package vec

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// ErrDamaged means that bytes are not what EncodeRow wrote.
var ErrDamaged = errors.New("the stored rows are damaged")

// EncodeRow appends row i in the form that snapshots and partial states store: a 0
// for NULL, or else a 1 and a varint, eight bytes of a float, or a length and text.
// A wide decimal is the text that holds it.
func (v *Vector) EncodeRow(dst []byte, i int) []byte {
	if v.IsNull(i) {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	switch v.Type.Layout() {
	case value.Texts:
		text := v.Text(i)
		dst = binary.AppendUvarint(dst, uint64(len(text)))
		dst = append(dst, text...)
	case value.Floats:
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[i]))
	case value.Ints:
		dst = binary.AppendVarint(dst, v.Ints[i])
	}
	return dst
}

// DecodeRow adds the row that src starts with, and returns the rest of src.
func (v *Vector) DecodeRow(src []byte) ([]byte, error) {
	if len(src) == 0 || src[0] > 1 {
		return nil, ErrDamaged
	}
	present, src := src[0] == 1, src[1:]
	if !present {
		v.AppendNull()
		return src, nil
	}
	switch v.Type.Layout() {
	case value.Texts:
		size, n := binary.Uvarint(src)
		whole := !v.Type.Wide() || size == value.WideBytes // Any other length would read as zero.
		if n > 0 && size <= uint64(len(src)-n) && whole {
			v.AppendText(src[n:][:size])
			return src[n:][size:], nil
		}
	case value.Floats:
		if len(src) >= 8 {
			v.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(src)))
			return src[8:], nil
		}
	case value.Ints:
		if x, n := binary.Varint(src); n > 0 {
			v.AppendInt(x)
			return src[n:], nil
		}
	}
	return nil, ErrDamaged
}

// Encode appends the count of the rows that count, and then their values, column by column.
func (b *Batch) Encode(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(b.Rows()))
	for _, c := range b.Cols {
		for i := range b.Rows() {
			dst = c.EncodeRow(dst, b.Row(i))
		}
	}
	return dst
}

// Decode makes b the batch that src starts with, and returns the rest of src.
func (b *Batch) Decode(src []byte) (_ []byte, err error) {
	b.Reset()
	rows, n := binary.Uvarint(src)
	if n <= 0 || rows > math.MaxInt32 {
		return nil, ErrDamaged
	}
	b.N, src = int(rows), src[n:]
	for _, c := range b.Cols {
		for range b.N {
			if src, err = c.DecodeRow(src); err != nil {
				return nil, err
			}
		}
	}
	return src, nil
}
