// Package value defines the column types and the one text form of their values.
//
// Most types are held in an int64: a bool as 0 or 1, a decimal as its digits without
// the point, a date as days since 1970 and a timestamp as microseconds since 1970
// in UTC. A wide decimal's digits are held as text is: see [Int128.AppendHeld].
package value

import (
	"fmt"
	"strconv"
	"strings"
)

// Kind is a type without its precision and scale.
type Kind uint8

// The kinds. Unknown is the kind of the zero Type and of a bare NULL.
const (
	Unknown Kind = iota
	Bool
	Int64
	Float64
	Decimal
	String
	Date
	Timestamp
)

// MaxPrecision is the most digits that a narrow decimal holds, and MaxWidePrecision a wide one.
const (
	MaxPrecision     = 18
	MaxWidePrecision = 38
)

// Type is the type of a column. Types are comparable.
type Type struct {
	kind             Kind
	precision, scale int16
}

// Of returns the type of a kind other than Decimal.
func Of(k Kind) Type { return Type{kind: k} }

// DecimalOf returns decimal(precision, scale), which may not be Valid.
func DecimalOf(precision, scale int) Type {
	clamp := func(n int) int16 { return int16(min(max(n, -9999), 9999)) }
	return Type{Decimal, clamp(precision), clamp(scale)}
}

// Kind returns the kind of t.
func (t Type) Kind() Kind { return t.kind }

// Precision returns a decimal's count of digits, and 0 for other types.
func (t Type) Precision() int { return int(t.precision) }

// Scale returns a decimal's count of digits after the point, and 0 for other types.
func (t Type) Scale() int { return int(t.scale) }

// Valid reports whether a column may have type t.
func (t Type) Valid() bool {
	if t.kind == Decimal {
		return t.precision >= 1 && t.precision <= MaxWidePrecision && t.scale >= 0 && t.scale <= t.precision
	}
	return t.kind != Unknown
}

// Layout says which of a vector's slices, and which field of a [Scalar], holds a type's values.
// Switch on it with a case for each: the linter refuses a switch that lacks one.
type Layout uint8

// The layouts.
const (
	Ints Layout = iota + 1
	Floats
	Texts
)

// Layout returns that of t. A bare NULL has an int64's.
func (t Type) Layout() (l Layout) {
	switch t.kind {
	case Unknown, Bool, Int64, Date, Timestamp:
		l = Ints
	case Decimal:
		l = Ints
		if t.Wide() {
			l = Texts
		}
	case Float64:
		l = Floats
	case String:
		l = Texts
	}
	return l
}

// Wide reports whether t is a decimal whose digits do not fit an int64.
func (t Type) Wide() bool { return t.precision > MaxPrecision }

// Exact reports whether t is an int64 or a decimal.
func (t Type) Exact() bool { return t.kind == Int64 || t.kind == Decimal }

// Numeric reports whether t is a number of any kind.
func (t Type) Numeric() bool { return t.Exact() || t.kind == Float64 }

// Temporal reports whether t is a date or a timestamp.
func (t Type) Temporal() bool { return t.kind == Date || t.kind == Timestamp }

func (t Type) String() string {
	if t.kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
	}
	return t.kind.String()
}

func (k Kind) String() string {
	names := [...]string{"unknown", "bool", "int64", "float64", "decimal", "string", "date", "timestamp"}
	if int(k) >= len(names) {
		return names[Unknown]
	}
	return names[k]
}

// ParseType reads a type's name, in any case.
func ParseType(text string) (Type, error) {
	name := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	for k := Bool; k <= Timestamp; k++ {
		if k != Decimal && name == k.String() {
			return Of(k), nil
		}
	}
	if rest, ok := strings.CutPrefix(name, "decimal"); ok {
		rest, opened := strings.CutPrefix(rest, "(")
		rest, closed := strings.CutSuffix(rest, ")")
		left, right, _ := strings.Cut(rest, ",")
		p, errP := strconv.Atoi(left)
		s, errS := strconv.Atoi(right)
		if t := DecimalOf(p, s); opened && closed && errP == nil && errS == nil && t.Valid() {
			return t, nil
		}
		return Type{}, fmt.Errorf("%q is not a type: write decimal(p,s), with p from 1 to %d and s from 0 to p", text, MaxWidePrecision)
	}
	return Type{}, fmt.Errorf("%q is not a type: use bool, int64, float64, decimal(p,s), string, date or timestamp", text)
}

// Field is a named, typed column.
type Field struct {
	Name string
	Type Type
}

// Scalar is one value. Its type, known from elsewhere, says which field holds it.
type Scalar struct {
	Null  bool
	Int   int64
	Float float64
	Text  string
}
