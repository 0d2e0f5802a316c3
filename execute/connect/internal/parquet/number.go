package parquet

import (
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// An exact number is an integer or a decimal. Its digits are held in an INT32, an
// INT64, or big-endian bytes in two's complement.

// digits returns those of row i, if they fit an int64.
func (f *field) digits(raw *vec.Vector, i int) (n int64, ok bool) {
	var b []byte
	switch raw.Type.Layout() {
	case value.Ints:
		return raw.Ints[i], !f.unsigned || raw.Ints[i] >= 0
	case value.Floats: // No exact number is stored as one.
		return 0, false
	case value.Texts:
		b = trimSign(raw.Text(i))
	}
	if len(b) == 0 || len(b) > 8 {
		return 0, len(b) == 0
	}
	n = int64(int8(b[0]))
	for _, c := range b[1:] {
		n = n<<8 | int64(c)
	}
	return n, true
}

// trimSign drops leading bytes that only repeat the sign.
func trimSign(b []byte) []byte {
	for len(b) > 1 && int8(b[0]) == int8(b[1])>>7 {
		b = b[1:]
	}
	return b
}

// appendNumber writes row i in full. It reports false for one that is wider than any decimal.
func (f *field) appendNumber(dst []byte, raw *vec.Vector, i int) ([]byte, bool) {
	start := len(dst)
	if n, ok := f.digits(raw, i); ok {
		dst = strconv.AppendInt(dst, n, 10)
	} else if f.unsigned {
		dst = strconv.AppendUint(dst, uint64(n), 10)
	} else {
		b := trimSign(raw.Text(i))
		if len(b) > 32 {
			return dst, false
		}
		dst = appendWide(dst, b)
	}
	if dst[start] == '-' {
		start++
	}
	for len(dst)-start <= f.scale {
		dst = slices.Insert(dst, start, '0')
	}
	if f.scale > 0 {
		dst = slices.Insert(dst, len(dst)-f.scale, '.')
	}
	return dst, true
}

// appendWide writes in decimal an integer of up to 32 bytes. Unlike math/big, it does not allocate.
func appendWide(dst, b []byte) []byte {
	var words [4]uint64 // the magnitude, lowest first
	flip := byte(int8(b[0]) >> 7)
	for i, c := range b {
		at := len(b) - 1 - i
		words[at/8] |= uint64(c^flip) << (at % 8 * 8)
	}
	if flip != 0 {
		dst = append(dst, '-')
		for i, carry := 0, uint64(1); i < len(words); i++ {
			words[i], carry = bits.Add64(words[i], 0, carry)
		}
	}
	start := len(dst)
	for words != [4]uint64{} {
		var group uint64
		for i := len(words) - 1; i >= 0; i-- {
			words[i], group = bits.Div64(group, words[i], 1e19)
		}
		last := words == [4]uint64{}
		for i := 0; group != 0 || !last && i < 19; i++ {
			dst, group = append(dst, '0'+byte(group%10)), group/10
		}
	}
	slices.Reverse(dst[start:])
	return dst
}

func tooWide() *misfit { return &misfit{cause: "more digits than its column in the file allows"} }

func numberToText(f *field) conversion {
	return conversion{one: func(dst, raw *vec.Vector, i int) *misfit {
		var ok bool
		if dst.Bytes, ok = f.appendNumber(dst.Bytes, raw, i); !ok {
			return tooWide()
		}
		dst.EndText()
		return nil
	}}
}

// numberToExact converts to an int64 or a narrow decimal, and never rounds.
func numberToExact(f *field, t value.Type) conversion {
	lo, hi := int64(math.MinInt64), int64(math.MaxInt64)
	if t.Kind() == value.Decimal {
		hi = value.Pow10(t.Precision()) - 1
		lo = -hi
	}
	if f.unsigned {
		lo = 0
	}
	shift := t.Scale() - f.scale
	factor := value.Pow10(min(max(shift, -shift), value.MaxPrecision))
	least, most := lo/factor, hi/factor
	c := conversion{one: func(dst, raw *vec.Vector, i int) *misfit {
		switch n, ok := f.digits(raw, i); {
		case ok && shift >= 0 && least <= n && n <= most:
			dst.AppendInt(n * factor)
		case ok && shift < 0 && shift >= -value.MaxPrecision && n%factor == 0 && lo <= n/factor && n/factor <= hi:
			dst.AppendInt(n / factor)
		default:
			return f.appendByText(dst, raw, i)
		}
		return nil
	}}
	if shift == 0 && f.rawType().Kind() == value.Int64 {
		c.keeps = within(lo, hi)
	}
	return c
}

// appendByText converts what integer arithmetic cannot, or says why it does not fit.
func (f *field) appendByText(dst, raw *vec.Vector, i int) *misfit {
	var buf [96]byte
	text, ok := f.appendNumber(buf[:0], raw, i)
	if !ok {
		return tooWide()
	}
	n, err := parseExact(text, f.scale, dst.Type)
	if err == nil {
		dst.AppendUnits(n)
		return nil
	}
	fix := "declare a type that holds it"
	if wide, ok := f.wideFor(text, dst.Type); ok {
		fix += ", such as " + wide.String()
	}
	if f.meaning == decimal || f.isUint64() {
		fix += ", or string"
	}
	return &misfit{"does not fit " + dst.Type.String() + ": " + err.Error(), fix, string(text)}
}

// parseExact reads text, which has scale digits after its point, as an int64 or a decimal.
func parseExact(text []byte, scale int, t value.Type) (value.Int128, error) {
	var n int64
	var err error
	switch {
	case t.Wide():
		return value.ParseWide(text, t)
	case t.Kind() == value.Decimal:
		n, err = value.ParseDecimal(text, t)
	case scale == 0:
		n, err = value.ParseInt(text)
	case slices.Max(text[len(text)-scale:]) != '0':
		err = value.ErrDigits
	default:
		n, err = value.ParseInt(text[:len(text)-scale-1])
	}
	return value.Widen(n), err
}

func integerToFloat(f *field) conversion {
	return conversion{one: func(dst, raw *vec.Vector, i int) *misfit {
		n, sign := uint64(raw.Ints[i]), 1.0
		if !f.unsigned && raw.Ints[i] < 0 {
			n, sign = -n, -1
		}
		if bits.Len64(n)-bits.TrailingZeros64(n) > 53 {
			text, _ := f.appendNumber(nil, raw, i)
			exact := value.Of(value.Int64)
			if f.isUint64() {
				exact = value.DecimalOf(uint64Digits, 0)
			}
			fix := "declare it as " + exact.String() + ", and CAST it in a later step"
			return &misfit{cause: "more digits than a float64 keeps", fix: fix, text: string(text)}
		}
		dst.AppendFloat(sign * float64(n))
		return nil
	}}
}

// decimalToFloat gives the nearest float64.
func decimalToFloat(f *field) conversion {
	const exactDigits, exactPower = 1 << 53, 22 // A quotient of two such floats is rounded once.
	divisor := math.Pow10(f.scale)
	return conversion{one: func(dst, raw *vec.Vector, i int) *misfit {
		n, ok := f.digits(raw, i)
		if ok && -exactDigits <= n && n <= exactDigits && f.scale <= exactPower {
			dst.AppendFloat(float64(n) / divisor)
			return nil
		}
		var buf [96]byte
		text, _ := f.appendNumber(buf[:0], raw, i)
		x, err := value.ParseFloat(text)
		if err != nil {
			return tooWide()
		}
		dst.AppendFloat(x)
		return nil
	}}
}
