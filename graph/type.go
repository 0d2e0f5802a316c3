package graph

import (
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Type is the type of a column. Any value of any type may be NULL. Types are
// comparable with ==, and the zero Type is not a valid one.
type Type value.Type

// Kind is a [Type] without its precision and scale.
type Kind uint8

// The kinds of type.
const (
	KindBool      = Kind(value.Bool)
	KindInt64     = Kind(value.Int64)
	KindFloat64   = Kind(value.Float64)
	KindDecimal   = Kind(value.Decimal)
	KindString    = Kind(value.String)
	KindDate      = Kind(value.Date)
	KindTimestamp = Kind(value.Timestamp)
)

// Bool returns the type of true and false.
func Bool() Type { return Type(value.Of(value.Bool)) }

// Int64 returns the type of 64-bit integers.
func Int64() Type { return Type(value.Of(value.Int64)) }

// Float64 returns the type of IEEE 754 doubles.
func Float64() Type { return Type(value.Of(value.Float64)) }

// Decimal returns the type of exact numbers with precision digits (1 to 38), of
// which scale follow the point. One of over 18 digits is called wide.
func Decimal(precision, scale int) Type { return Type(value.DecimalOf(precision, scale)) }

// String returns the type of text, which compares by its bytes.
func String() Type { return Type(value.Of(value.String)) }

// Date returns the type of days in the years 1 to 9999.
func Date() Type { return Type(value.Of(value.Date)) }

// Timestamp returns the type of instants, to the microsecond, in the years 1 to 9999.
func Timestamp() Type { return Type(value.Of(value.Timestamp)) }

// Kind returns the kind of t.
func (t Type) Kind() Kind { return Kind(value.Type(t).Kind()) }

// Precision returns a decimal's count of digits, and 0 for other types.
func (t Type) Precision() int { return value.Type(t).Precision() }

// Scale returns a decimal's count of digits after the point, and 0 for other types.
func (t Type) Scale() int { return value.Type(t).Scale() }

// Equal reports whether t == u. It lets go-cmp compare schemas.
func (t Type) Equal(u Type) bool { return t == u }

// String returns the name that documents and CAST use, such as "decimal(18,2)".
func (t Type) String() string { return value.Type(t).String() }

// MarshalText writes the type's name.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads a type's name.
func (t *Type) UnmarshalText(text []byte) error {
	parsed, err := value.ParseType(string(text))
	if err == nil {
		*t = Type(parsed)
	}
	return err
}

// Column is a column's name and type. Names are case-sensitive.
type Column struct {
	Name string `json:"name" doc:"required"`
	Type Type   `json:"type" doc:"required"`
}

// Schema lists columns in order. A node whose columns are not known has a nil Schema.
type Schema []Column

// Index returns the position of the named column, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(c Column) bool { return c.Name == name })
}

// Names returns the columns' names.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, c := range s {
		names[i] = c.Name
	}
	return names
}

// String returns the columns as "name type, name type".
func (s Schema) String() string {
	parts := make([]string, len(s))
	for i, c := range s {
		parts[i] = c.Name + " " + c.Type.String()
	}
	return strings.Join(parts, ", ")
}

// pick returns the named columns that s has, in the order of the names.
func (s Schema) pick(names []string) (picked Schema) {
	for _, name := range names {
		if i := s.Index(name); i >= 0 {
			picked = append(picked, s[i])
		}
	}
	return picked
}

// only returns the named columns that s has, in its own order.
func (s Schema) only(names []string) Schema {
	named := operator.Among(names)
	return slices.DeleteFunc(slices.Clone(s), func(c Column) bool { return !named(c.Name) })
}
