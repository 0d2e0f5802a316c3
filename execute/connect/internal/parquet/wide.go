package parquet

import (
	"encoding/binary"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// uint64Digits is the precision that holds every unsigned integer of 64 bits.
const uint64Digits = 20

// wideDigits returns those of row i, if they fit 128 bits.
func (f *field) wideDigits(raw *vec.Vector, i int) (_ value.Int128, ok bool) {
	if raw.Type.Layout() == value.Ints {
		if f.unsigned {
			return value.Int128{Low: uint64(raw.Ints[i])}, true
		}
		return value.Widen(raw.Ints[i]), true
	}
	b := raw.Text(i)
	if len(b) > value.WideBytes {
		b = trimSign(b)
	}
	if len(b) == 0 || len(b) > value.WideBytes {
		return value.Int128{}, len(b) == 0
	}
	if len(b) < value.WideBytes {
		var extended [value.WideBytes]byte
		sign := uint64(int8(b[0]) >> 7)
		binary.BigEndian.PutUint64(extended[:], sign)
		binary.BigEndian.PutUint64(extended[8:], sign)
		copy(extended[value.WideBytes-len(b):], b)
		b = extended[:]
	}
	return value.Int128{High: int64(binary.BigEndian.Uint64(b)), Low: binary.BigEndian.Uint64(b[8:])}, true
}

// numberToWide converts to a wide decimal, and never rounds.
func numberToWide(f *field, t value.Type) conversion {
	shift := t.Scale() - f.scale
	if shift < 0 {
		return conversion{one: f.appendByText}
	}
	factor := value.WidePow10(shift)
	least, most := value.Limits(t)
	return conversion{one: func(dst, raw *vec.Vector, i int) *misfit {
		n, ok := f.wideDigits(raw, i)
		if ok && shift > 0 {
			n, ok = n.Mul(factor)
		}
		if !ok || !n.Within(least, most) {
			return f.appendByText(dst, raw, i)
		}
		dst.AppendUnits(n)
		return nil
	}}
}

// wideFor returns a wide decimal to suggest for a number of f that does not fit its declared type, if it needs one.
// The file's own type comes first, since that holds the other rows too.
func (f *field) wideFor(text []byte, declared value.Type) (value.Type, bool) {
	wide, ok := value.WideFor(text, declared.Scale())
	if !ok {
		wide, ok = value.WideFor(text, f.scale)
	}
	own := value.DecimalOf(f.precision, f.scale)
	if ok && own.Valid() && own.Wide() {
		if _, err := value.ParseWide(text, own); err == nil {
			return own, true
		}
	}
	return wide, ok
}

// appendFixed writes a wide decimal's digits as a FIXED_LEN_BYTE_ARRAY of [value.WideBytes] holds them.
func appendFixed(dst []byte, n value.Int128) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(n.High))
	return binary.BigEndian.AppendUint64(dst, n.Low)
}
