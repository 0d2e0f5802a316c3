package column

import (
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Column reads one column of a [Batch].
//
// What an accessor gives for a NULL is arbitrary, so ask IsNull first. Using the
// accessor of another type, or a row that the batch lacks, is a mistake in the
// calling code and panics, as with reflect.Value; the runner fails the job.
type Column struct{ v *vec.Vector }

// Decimal is an exact number: Units divided by 10 to the power Scale.
type Decimal struct {
	Units int64
	Scale int
}

// String writes d with Scale digits after the point.
func (d Decimal) String() string {
	if d.Scale < 0 || d.Scale > value.MaxPrecision {
		return fmt.Sprintf("%de%d", d.Units, -d.Scale)
	}
	return string(value.AppendDecimal(nil, d.Units, d.Scale))
}

// WideDecimal is an exact number of up to 38 digits: its units, divided by 10 to the power Scale.
type WideDecimal struct {
	// High and Low are the units' upper and lower 64 bits, in two's complement.
	High  int64
	Low   uint64
	Scale int
}

// NewWideDecimal returns units divided by 10 to the power scale. It fails if they have more than 38 digits.
func NewWideDecimal(units *big.Int, scale int) (WideDecimal, error) {
	if units == nil {
		return WideDecimal{}, errors.New("a decimal's units cannot be nil")
	}
	n, ok := value.FromBig(units)
	if !ok || !n.Fits(value.DecimalOf(value.MaxWidePrecision, 0)) {
		return WideDecimal{}, fmt.Errorf("a decimal has at most %d digits", value.MaxWidePrecision)
	}
	return WideDecimal{High: n.High, Low: n.Low, Scale: scale}, nil
}

func (d WideDecimal) units() value.Int128 { return value.Int128{High: d.High, Low: d.Low} }

// Units returns its digits, without the point.
func (d WideDecimal) Units() *big.Int { return d.units().Big(new(big.Int)) }

// String writes d with Scale digits after the point.
func (d WideDecimal) String() string {
	if d.Scale < 0 || d.Scale > value.MaxWidePrecision {
		return fmt.Sprintf("%de%d", d.Units(), -d.Scale)
	}
	return string(value.AppendWide(nil, d.units(), d.Scale))
}

// Type returns the column's type.
func (c Column) Type() graph.Type { return graph.Type(c.v.Type) }

// IsNull reports whether the row is NULL.
func (c Column) IsNull(row int) bool { return c.v.IsNull(row) }

func (c Column) as(k value.Kind) *vec.Vector {
	if c.v.Type.Kind() != k {
		panic(fmt.Sprintf("column: a column of %s was read as %s", c.v.Type, k))
	}
	return c.v
}

// Bool reads a bool column.
func (c Column) Bool(row int) bool { return c.as(value.Bool).Ints[row] != 0 }

// Int64 reads an int64 column.
func (c Column) Int64(row int) int64 { return c.as(value.Int64).Ints[row] }

// Float64 reads a float64 column.
func (c Column) Float64(row int) float64 { return c.as(value.Float64).Floats[row] }

// Decimal reads a decimal column of up to 18 digits.
func (c Column) Decimal(row int) Decimal {
	if c.v.Type.Wide() {
		panic(fmt.Sprintf("column: a column of %s was read with Decimal, and needs WideDecimal", c.v.Type))
	}
	return Decimal{Units: c.as(value.Decimal).Ints[row], Scale: c.v.Type.Scale()}
}

// WideDecimal reads a decimal column of any precision.
func (c Column) WideDecimal(row int) WideDecimal {
	n := c.as(value.Decimal).Units(row)
	return WideDecimal{High: n.High, Low: n.Low, Scale: c.v.Type.Scale()}
}

// Bytes reads a string column without copying. The bytes are the batch's.
func (c Column) Bytes(row int) []byte {
	text := c.as(value.String).Text(row)
	return text[:len(text):len(text)]
}

// Time reads a timestamp column, or a date column as midnight. Both are in UTC.
func (c Column) Time(row int) time.Time {
	if c.v.Type.Kind() == value.Date {
		return time.UnixMicro(c.v.Ints[row] * value.MicrosPerDay).UTC()
	}
	return time.UnixMicro(c.as(value.Timestamp).Ints[row]).UTC()
}

// Value reads any column, as nil (for NULL), bool, int64, float64, [Decimal],
// [WideDecimal] (for a type of over 18 digits), string or time.Time.
func (c Column) Value(row int) any {
	if c.IsNull(row) {
		return nil
	}
	switch c.v.Type.Kind() {
	case value.Bool:
		return c.Bool(row)
	case value.Int64:
		return c.Int64(row)
	case value.Float64:
		return c.Float64(row)
	case value.Decimal:
		if c.v.Type.Wide() {
			return c.WideDecimal(row)
		}
		return c.Decimal(row)
	case value.String:
		return string(c.Bytes(row))
	default:
		return c.Time(row)
	}
}

// Text returns a value of any type as CSV would write it unquoted, and "" for NULL.
func (c Column) Text(row int) string { return string(c.v.Format(nil, row)) }

func appendValue(v *vec.Vector, x any) error {
	s, fits, err := scalarOf(x, v.Type)
	switch {
	case !fits:
		return fmt.Errorf("a Go %T is not a value of %s", x, v.Type)
	case err != nil:
		return fmt.Errorf("%s: %w", v.Type, err)
	}
	v.AppendScalar(s)
	return nil
}

// scalarOf converts x, if its Go type fits t.
func scalarOf(x any, t value.Type) (s value.Scalar, fits bool, err error) {
	kind := t.Kind()
	switch x := x.(type) {
	case nil:
		return value.Scalar{Null: true}, true, nil
	case bool:
		if x {
			s.Int = 1
		}
		return s, kind == value.Bool, nil
	case int:
		return value.Scalar{Int: int64(x)}, kind == value.Int64, nil
	case int64:
		return value.Scalar{Int: x}, kind == value.Int64, nil
	case float64:
		return value.Scalar{Float: x}, kind == value.Float64, nil
	case []byte:
		return value.Scalar{Text: string(x)}, kind == value.String, nil
	case string:
		if kind == value.Decimal {
			s, err = value.Parse([]byte(x), t)
			return s, true, err
		}
		return value.Scalar{Text: x}, kind == value.String, nil
	case Decimal:
		if !t.Wide() && x.Scale == t.Scale() && value.InRange(x.Units, t) {
			return value.Scalar{Int: x.Units}, kind == value.Decimal, nil
		}
		s, err = value.Parse([]byte(x.String()), t)
		return s, kind == value.Decimal, err
	case WideDecimal:
		if kind == value.Decimal && x.Scale == t.Scale() && x.units().Fits(t) {
			return x.units().Scalar(t), true, nil
		}
		s, err = value.Parse([]byte(x.String()), t)
		return s, kind == value.Decimal, err
	case time.Time:
		if kind == value.Timestamp {
			x = x.UTC()
		}
		days, ok := value.Days(x.Year(), int(x.Month()), x.Day())
		if !ok {
			err = errors.New("outside the years 1 to 9999")
		}
		if kind == value.Date {
			return value.Scalar{Int: days}, true, err
		}
		return value.Scalar{Int: x.UnixMicro()}, kind == value.Timestamp, err
	}
	return s, false, nil
}
