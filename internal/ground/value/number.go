package value

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

// Why text is not a value. None of these quotes the text, which may be marked data.
var (
	ErrSyntax = errors.New("not written as a value of this type")
	ErrRange  = errors.New("too large for this type")
	ErrDigits = errors.New("more digits after the point than this type keeps")
)

// Pow10 returns 10 to the power n, for n from 0 to MaxPrecision.
func Pow10(n int) int64 {
	p := int64(1)
	for range n {
		p *= 10
	}
	return p
}

// ParseInt reads an optional sign and decimal digits.
func ParseInt(text []byte) (int64, error) {
	digits, negative := cutSign(text)
	if len(digits) == 0 {
		return 0, ErrSyntax
	}
	var n uint64
	over := false
	for _, c := range digits {
		c -= '0'
		if c > 9 {
			return 0, ErrSyntax
		}
		over = over || n > math.MaxInt64/10
		n = n*10 + uint64(c)
	}
	switch {
	case over || n > 1<<63 || n == 1<<63 && !negative:
		return 0, ErrRange
	case negative:
		return -int64(n), nil
	}
	return int64(n), nil
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// ParseFloat reads a number with an optional point and exponent, or NaN, Inf or
// Infinity in any case. A finite number beyond float64's range is ErrRange.
func ParseFloat(text []byte) (float64, error) {
	if bytes.ContainsAny(text, "xX_") { // Go's own spellings are not data's.
		return 0, ErrSyntax
	}
	f, err := strconv.ParseFloat(string(text), 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, ErrRange
	case err != nil:
		return 0, ErrSyntax
	}
	return f, nil
}

// AppendFloat writes the shortest text that reads back as f. It always holds a
// point or an exponent, unless it is NaN, Infinity or -Infinity.
func AppendFloat(dst []byte, f float64) []byte {
	switch abs := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case abs != 0 && (abs < 1e-6 || abs >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst
}

// ParseDecimal reads a number with an optional point and exponent as a value of
// the narrow decimal type t. Digits that t cannot keep are ErrDigits, unless they are zeros.
func ParseDecimal(text []byte, t Type) (int64, error) { return parseDecimal(text, t, false) }

// RoundDecimal is ParseDecimal, but rounds what t cannot keep, halves away from zero.
func RoundDecimal(text []byte, t Type) (int64, error) { return parseDecimal(text, t, true) }

// digitRun is the text of a number, taken apart. Its whole and its fraction may hold more than digits.
type digitRun struct {
	negative        bool
	whole, fraction []byte
	keep            int64 // how many digits there are before the scale ends
}

func splitNumber(text []byte, t Type) (n digitRun, err error) {
	text, n.negative = cutSign(text)
	exponent := int64(0)
	if i := bytes.IndexAny(text, "eE"); i >= 0 {
		if exponent, err = ParseInt(text[i+1:]); err != nil {
			return n, err
		}
		text, exponent = text[:i], min(max(exponent, -1<<40), 1<<40)
	}
	n.whole, n.fraction, _ = bytes.Cut(text, []byte{'.'})
	if len(n.whole)+len(n.fraction) == 0 {
		return n, ErrSyntax
	}
	n.keep = int64(len(n.whole)+t.Scale()) + exponent
	return n, nil
}

func parseDecimal(text []byte, t Type, round bool) (int64, error) {
	number, err := splitNumber(text, t)
	if err != nil {
		return 0, err
	}
	keep := number.keep
	limit := uint64(Pow10(t.Precision()))
	var n uint64
	var up, dropped bool
	for _, part := range [2][]byte{number.whole, number.fraction} {
		for _, c := range part {
			c -= '0'
			if c > 9 {
				return 0, ErrSyntax
			}
			if keep > 0 {
				n = min(n*10+uint64(c), limit)
			} else {
				up = up || keep == 0 && c >= 5
				dropped = dropped || c != 0
			}
			keep--
		}
	}
	for ; keep > 0 && n != 0 && n < limit; keep-- {
		n *= 10
	}
	if up && round {
		n++
	}
	switch {
	case n >= limit:
		return 0, ErrRange
	case dropped && !round:
		return 0, ErrDigits
	case number.negative:
		return -int64(n), nil
	}
	return int64(n), nil
}

// AppendDecimal writes n with exactly scale digits after the point.
func AppendDecimal(dst []byte, n int64, scale int) []byte {
	if scale == 0 {
		return strconv.AppendInt(dst, n, 10)
	}
	abs, unit := uint64(n), uint64(Pow10(scale))
	if n < 0 {
		dst, abs = append(dst, '-'), -abs
	}
	dst = strconv.AppendUint(dst, abs/unit, 10)
	point := len(dst)
	dst = strconv.AppendUint(dst, unit+abs%unit, 10) // The leading 1 holds the point's place.
	dst[point] = '.'
	return dst
}

// CompareFloats orders floats as keys and sorts do: -0 equals 0, and all NaNs
// are one value above every number.
func CompareFloats(a, b float64) int {
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	case a == b, math.IsNaN(a) && math.IsNaN(b):
		return 0
	case math.IsNaN(a):
		return 1
	}
	return -1
}

// KeyFloat returns the one float that stands for all that equal f as a key.
func KeyFloat(f float64) float64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.NaN()
	}
	return f
}
