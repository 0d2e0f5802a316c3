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
func (v *Vector) EncodeRow(dst []byte, i int) []byte {
	switch {
	case v.IsNull(i):
		return append(dst, 0)
	case v.Type.Kind() == value.String:
		text := v.Text(i)
		return append(binary.AppendUvarint(append(dst, 1), uint64(len(text))), text...)
	case v.Type.Kind() == value.Float64:
		return binary.LittleEndian.AppendUint64(append(dst, 1), math.Float64bits(v.Floats[i]))
	}
	return binary.AppendVarint(append(dst, 1), v.Ints[i])
}

// DecodeRow adds the row that src starts with, and returns the rest of src.
func (v *Vector) DecodeRow(src []byte) ([]byte, error) {
	if len(src) == 0 || src[0] > 1 {
		return nil, ErrDamaged
	}
	present, src := src[0] == 1, src[1:]
	switch {
	case !present:
		v.AppendNull()
		return src, nil
	case v.Type.Kind() == value.String:
		if size, n := binary.Uvarint(src); n > 0 && size <= uint64(len(src)-n) {
			v.AppendText(src[n:][:size])
			return src[n:][size:], nil
		}
	case v.Type.Kind() == value.Float64:
		if len(src) >= 8 {
			v.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(src)))
			return src[8:], nil
		}
	default:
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
