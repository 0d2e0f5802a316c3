package value

import (
	"bytes"
	"strconv"
)

// AppendInt writes a value of any type that is held in an int64.
func AppendInt(dst []byte, n int64, t Type) []byte {
	switch t.kind {
	case Bool:
		return strconv.AppendBool(dst, n != 0)
	case Date:
		return AppendDate(dst, n)
	case Timestamp:
		return AppendTimestamp(dst, n)
	default:
		return AppendDecimal(dst, n, t.Scale())
	}
}

// ParseBool reads true or false, in any case, as 1 or 0.
func ParseBool(text []byte) (int64, error) {
	switch {
	case bytes.EqualFold(text, []byte("true")):
		return 1, nil
	case bytes.EqualFold(text, []byte("false")):
		return 0, nil
	}
	return 0, ErrSyntax
}

// Parse reads the text of a value that is not NULL.
func Parse(text []byte, t Type) (s Scalar, err error) {
	switch t.kind {
	case Bool:
		s.Int, err = ParseBool(text)
	case Int64:
		s.Int, err = ParseInt(text)
	case Float64:
		s.Float, err = ParseFloat(text)
	case Decimal:
		if t.Wide() {
			n, err := ParseWide(text, t)
			return n.Scalar(t), err
		}
		s.Int, err = ParseDecimal(text, t)
	case Date:
		s.Int, err = ParseDate(text)
	case Timestamp:
		s.Int, err = ParseTimestamp(text)
	default:
		s.Text = string(text)
	}
	return s, err
}

// Round reads the text of a number as a decimal of any width, rounding what that cannot keep, halves away from zero.
func Round(text []byte, t Type) (Scalar, error) {
	if t.Wide() {
		n, err := RoundWide(text, t)
		return n.Scalar(t), err
	}
	n, err := RoundDecimal(text, t)
	return Scalar{Int: n}, err
}

// Format returns the text of s, which Parse reads back. NULL has no text.
func Format(s Scalar, t Type) string {
	switch {
	case s.Null:
		return ""
	case t.kind == String:
		return s.Text
	case t.Wide():
		return string(AppendWide(nil, s.Units(t), t.Scale()))
	case t.kind == Float64:
		return string(AppendFloat(nil, s.Float))
	}
	return string(AppendInt(nil, s.Int, t))
}

// InRange reports whether n is a value of t, a type that is held in an int64.
func InRange(n int64, t Type) bool {
	switch t.kind {
	case Bool:
		return n == 0 || n == 1
	case Decimal:
		limit := Pow10(t.Precision())
		return -limit < n && n < limit
	case Date:
		return MinDate <= n && n <= MaxDate
	case Timestamp:
		return MinTimestamp <= n && n <= MaxTimestamp
	default:
		return true
	}
}
