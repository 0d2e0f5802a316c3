package value

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
)

// Int128 is the digits of a wide decimal, without its point, in two's complement.
type Int128 struct {
	High int64
	Low  uint64
}

// WideBytes is the length of the text that holds a wide decimal.
const WideBytes = 16

// Widen returns n in 128 bits.
func Widen(n int64) Int128 { return Int128{High: n >> 63, Low: uint64(n)} }

// AppendHeld appends the bytes by which a vector and a [Scalar] hold n: big-endian, with the sign bit
// inverted. They compare as the numbers do, so keys, sorts and extremes treat them as any other text.
func (n Int128) AppendHeld(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(n.High)^1<<63)
	return binary.BigEndian.AppendUint64(dst, n.Low)
}

// Held undoes AppendHeld. Bytes of another length, such as stand in for a NULL, are zero.
func Held(held []byte) Int128 {
	if len(held) != WideBytes {
		return Int128{}
	}
	return Int128{High: int64(binary.BigEndian.Uint64(held) ^ 1<<63), Low: binary.BigEndian.Uint64(held[8:])}
}

// Units returns the digits of an exact number of any width.
func (s Scalar) Units(t Type) Int128 {
	if t.Wide() {
		return Held([]byte(s.Text))
	}
	return Widen(s.Int)
}

// Approximate returns about the number that s is, of any type but a string.
func (s Scalar) Approximate(t Type) float64 {
	n := s.Units(t)
	size := n.Abs()
	units := math.Copysign(float64(uint64(size.High))*0x1p64+float64(size.Low), float64(n.High))
	return s.Float + units/math.Pow10(t.Scale())
}

// Scalar returns the value of an exact type that has the digits n, which must fit it.
func (n Int128) Scalar(t Type) Scalar {
	if t.Wide() {
		return Scalar{Text: string(n.AppendHeld(nil))}
	}
	return Scalar{Int: int64(n.Low)}
}

// Int64 returns n, if it fits 64 bits.
func (n Int128) Int64() (int64, bool) { return int64(n.Low), n.High == int64(n.Low)>>63 }

// Compare orders two numbers.
func (n Int128) Compare(m Int128) int {
	return cmp.Or(cmp.Compare(n.High, m.High), cmp.Compare(n.Low, m.Low))
}

// Neg returns -n.
func (n Int128) Neg() Int128 {
	low, borrow := bits.Sub64(0, n.Low, 0)
	return Int128{High: -n.High - int64(borrow), Low: low}
}

// Abs returns n without its sign.
func (n Int128) Abs() Int128 {
	if n.High < 0 {
		return n.Neg()
	}
	return n
}

// Add returns a sum, which has wrapped around unless ok.
func (n Int128) Add(m Int128) (sum Int128, ok bool) {
	low, carry := bits.Add64(n.Low, m.Low, 0)
	high := n.High + m.High + int64(carry)
	return Int128{High: high, Low: low}, (n.High^high)&(m.High^high) >= 0
}

// Mul returns a product, if it fits 127 bits and a sign.
func (n Int128) Mul(m Int128) (product Int128, ok bool) {
	a, b := n.Abs(), m.Abs()
	if a.High == 0 {
		a, b = b, a
	}
	carry, low := bits.Mul64(a.Low, b.Low)
	over, middle := bits.Mul64(uint64(a.High), b.Low)
	high, wrapped := bits.Add64(carry, middle, 0)
	product = Int128{High: int64(high), Low: low}
	ok = b.High == 0 && over == 0 && wrapped == 0 && product.High >= 0
	if n.High < 0 != (m.High < 0) {
		product = product.Neg()
	}
	return product, ok
}

// WidePow10 returns 10 to the power n, for n from 0 to MaxWidePrecision.
func WidePow10(n int) Int128 {
	const most = 19 // The greatest power that fits a uint64.
	factor := uint64(1)
	if n >= most {
		factor, n = 1e19, n-most
	}
	rest := uint64(1)
	for range n {
		rest *= 10
	}
	high, low := bits.Mul64(factor, rest)
	return Int128{High: int64(high), Low: low}
}

// Limits returns the least and the greatest digits of an exact type.
func Limits(t Type) (least, most Int128) {
	if t.kind == Int64 {
		return Widen(-1 << 63), Widen(1<<63 - 1)
	}
	most, _ = WidePow10(t.Precision()).Add(Widen(-1))
	return most.Neg(), most
}

// Within reports whether n lies from least to most.
func (n Int128) Within(least, most Int128) bool { return n.Compare(least) >= 0 && n.Compare(most) <= 0 }

// Fits reports whether n is the digits of a value of an exact type.
func (n Int128) Fits(t Type) bool { return n.Within(Limits(t)) }

// Big sets z to n, and returns it.
func (n Int128) Big(z *big.Int) *big.Int {
	var buffer [WideBytes]byte
	size := n.Abs()
	binary.BigEndian.PutUint64(buffer[:], uint64(size.High))
	binary.BigEndian.PutUint64(buffer[8:], size.Low)
	z.SetBytes(buffer[:])
	if n.High < 0 {
		z.Neg(z)
	}
	return z
}

// FromBig returns z, if it fits 127 bits and a sign.
func FromBig(z *big.Int) (n Int128, ok bool) {
	if z.BitLen() > 127 {
		return n, false
	}
	var buffer [WideBytes]byte
	z.FillBytes(buffer[:])
	n = Int128{High: int64(binary.BigEndian.Uint64(buffer[:])), Low: binary.BigEndian.Uint64(buffer[8:])}
	if z.Sign() < 0 {
		n = n.Neg()
	}
	return n, true
}

// AppendWide writes n with exactly scale digits after the point.
func AppendWide(dst []byte, n Int128, scale int) []byte {
	const group = 1e19
	if n.High < 0 {
		dst, n = append(dst, '-'), n.Neg()
	}
	start := len(dst)
	upper, lower := bits.Div64(uint64(n.High), n.Low, group) // 2^63 is less than a group.
	if upper > 0 {
		dst = strconv.AppendUint(dst, upper, 10)
		dst = appendPadded(dst, lower, 19)
	} else {
		dst = strconv.AppendUint(dst, lower, 10)
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	if scale > 0 {
		dst = slices.Insert(dst, len(dst)-scale, '.')
	}
	return dst
}

func appendPadded(dst []byte, n uint64, width int) []byte {
	start := len(dst)
	dst = strconv.AppendUint(dst, n, 10)
	for len(dst)-start < width {
		dst = slices.Insert(dst, start, '0')
	}
	return dst
}

// ParseWide is [ParseDecimal] for a decimal type of any width.
func ParseWide(text []byte, t Type) (Int128, error) { return parseWide(text, t, false) }

// RoundWide is [RoundDecimal] for a decimal type of any width.
func RoundWide(text []byte, t Type) (Int128, error) { return parseWide(text, t, true) }

// WideFor returns the widest decimal of a scale, if that holds the number in text and no narrow one of that scale does.
func WideFor(text []byte, scale int) (Type, bool) {
	wide := DecimalOf(MaxWidePrecision, scale)
	if !wide.Valid() {
		return Type{}, false
	}
	n, err := ParseWide(text, wide)
	fitsNarrow := scale <= MaxPrecision && n.Fits(DecimalOf(MaxPrecision, 0))
	return wide, err == nil && !fitsNarrow
}

// parseWide is parseDecimal, which is kept apart for its speed.
func parseWide(text []byte, t Type, round bool) (n Int128, err error) {
	number, err := splitNumber(text, t)
	if err != nil {
		return n, err
	}
	fits, up, dropped := true, false, false
	shift := func(digit byte) {
		var multiplied, added bool
		n, multiplied = n.Mul(Widen(10))
		n, added = n.Add(Widen(int64(digit)))
		fits = fits && multiplied && added
	}
	for _, part := range [2][]byte{number.whole, number.fraction} {
		if len(bytes.TrimLeft(part, "0123456789")) > 0 {
			return n, ErrSyntax
		}
		for _, c := range part {
			if number.keep > 0 {
				shift(c - '0')
			} else {
				up = up || number.keep == 0 && c >= '5'
				dropped = dropped || c != '0'
			}
			number.keep--
		}
	}
	for ; number.keep > 0 && fits && n != (Int128{}); number.keep-- {
		shift(0)
	}
	if up && round && fits {
		n, fits = n.Add(Widen(1))
	}
	switch {
	case !fits || !n.Fits(t):
		return Int128{}, ErrRange
	case dropped && !round:
		return Int128{}, ErrDigits
	case number.negative:
		return n.Neg(), nil
	}
	return n, nil
}
