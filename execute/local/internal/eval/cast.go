package eval

import (
	"bytes"
	"fmt"
	"math"

	"golang.org/x/exp/constraints"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func cast(from, to value.Type, try bool) kernel {
	if from.Kind() == value.Int64 && to.Kind() == value.Float64 {
		return func(out *register, in []*vec.Vector, _ []bool) error {
			out.Floats = convertAll(out.Floats, in[0].Ints)
			return nil
		}
	}
	if to.Kind() == value.String {
		return perRow(func(out *register, in []*vec.Vector, i int) error {
			out.Bytes = in[0].Format(out.Bytes, i)
			out.EndText()
			return nil
		})
	}
	misfit := func(out *register, in []*vec.Vector, i int, err error) error {
		if !try {
			cause := fmt.Sprintf("cannot cast %s to %s (%v)", from, to, err)
			return failure(cause, "use TRY_CAST to get NULL instead, or filter such rows out first", in, i)
		}
		out.AppendNull()
		return nil
	}
	if from.Exact() && to.Exact() && (from.Wide() || to.Wide()) {
		return wideCast(from, to, misfit)
	}
	convert := conversion(from, to)
	slowly := perRow(func(out *register, in []*vec.Vector, i int) error {
		s, err := convert(in[0], i)
		if err != nil {
			return misfit(out, in, i, err)
		}
		out.AppendScalar(s)
		return nil
	})
	all := conversionOfAll(from, to)
	return func(out *register, in []*vec.Vector, nulls []bool) error {
		if all != nil && all(out.Vector, in[0].Ints) {
			return nil
		}
		out.Reset()
		return slowly(out, in, nulls)
	}
}

// conversionOfAll returns, for the commonest casts of what is held in an int64, a loop that reports whether it was right for every row.
func conversionOfAll(from, to value.Type) func(out *vec.Vector, xs []int64) bool {
	switch {
	case from.Kind() == value.Date && to.Kind() == value.Timestamp:
		return scaling(value.MicrosPerDay, value.MaxTimestamp)
	case from.Exact() && to.Kind() == value.Decimal && from.Scale() <= to.Scale():
		_, most := limits(to)
		return scaling(value.Pow10(to.Scale()-from.Scale()), most)
	case from.Exact() && !from.Wide() && to.Kind() == value.Float64:
		unit := float64(value.Pow10(from.Scale()))
		return func(out *vec.Vector, xs []int64) bool {
			out.Floats = vec.Resize(out.Floats, len(xs))
			var size int64
			for i, x := range xs {
				out.Floats[i] = float64(x) / unit
				size |= x ^ x>>63
			}
			return size < 1<<53
		}
	}
	return nil
}

// scaling multiplies by a factor, which is right while no result's size is above most.
func scaling(factor, most int64) func(out *vec.Vector, xs []int64) bool {
	return func(out *vec.Vector, xs []int64) bool {
		out.Ints = vec.Resize(out.Ints, len(xs))
		var size int64
		for i, x := range xs {
			out.Ints[i] = x * factor
			size |= x ^ x>>63
		}
		return size < most/factor
	}
}

func convertAll[To, From constraints.Integer | constraints.Float](dst []To, src []From) []To {
	dst = vec.Resize(dst, len(src))
	for i, x := range src {
		dst[i] = To(x)
	}
	return dst
}

func conversion(from, to value.Type) func(v *vec.Vector, i int) (value.Scalar, error) {
	var text []byte
	switch {
	case from.Kind() == value.String:
		return func(v *vec.Vector, i int) (value.Scalar, error) {
			if to.Kind() == value.Decimal {
				return value.Round(bytes.Trim(v.Text(i), " "), to)
			}
			return value.Parse(bytes.Trim(v.Text(i), " "), to)
		}
	case from.Kind() == value.Float64 && to.Kind() == value.Decimal:
		return func(v *vec.Vector, i int) (value.Scalar, error) {
			text = value.AppendFloat(text[:0], v.Floats[i])
			return value.Round(text, to)
		}
	case from.Kind() == value.Float64:
		return func(v *vec.Vector, i int) (value.Scalar, error) {
			if f := v.Floats[i]; f >= math.MinInt64 && f < math.MaxInt64 {
				return value.Scalar{Int: int64(f)}, nil
			}
			return value.Scalar{}, value.ErrRange
		}
	case to.Kind() == value.Float64:
		unit := math.Pow10(from.Scale())
		return func(v *vec.Vector, i int) (value.Scalar, error) {
			x, narrow := v.Units(i).Int64()
			if narrow && -1<<53 <= x && x <= 1<<53 && unit <= 1e22 { // Both are exact, so the quotient is rounded once.
				return value.Scalar{Float: float64(x) / unit}, nil
			}
			text = v.Format(text[:0], i)
			return value.Parse(text, to)
		}
	}
	convert := intConversion(from, to)
	least, most := limits(to)
	return func(v *vec.Vector, i int) (value.Scalar, error) {
		if x := convert(v.Ints[i]); least <= x && x <= most {
			return value.Scalar{Int: x}, nil
		}
		return value.Scalar{}, value.ErrRange
	}
}

// intConversion converts between types that are held in an int64.
func intConversion(from, to value.Type) func(int64) int64 {
	up, down := raises(from, to)
	switch {
	case to.Kind() == value.Bool:
		return func(x int64) int64 { return bit(x != 0) }
	case to.Kind() == value.Date:
		return func(x int64) int64 { return value.FloorDiv(x, value.MicrosPerDay) }
	case to.Kind() == value.Timestamp:
		return func(x int64) int64 { return x * value.MicrosPerDay }
	case to.Kind() == value.Int64:
		return func(x int64) int64 { return x / down }
	case down > 1: // Halves go away from zero.
		return func(x int64) int64 { return (x + (x>>63|1)*(down/2)) / down }
	}
	return func(x int64) int64 { return saturate(x, up) }
}
