package eval

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

const guardFix = "guard it with CASE or nullif, or filter such rows out first"

func overflow(what string, t value.Type, in []*vec.Vector, i int) error {
	return failure("overflow: the result of "+what+" does not fit "+t.String(), "use a wider type, or filter such rows out first", in, i)
}

func multiply(x, y int64) (product int64, fits bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	return int64(low), int64(high)-(x>>63)&y-(y>>63)&x == int64(low)>>63
}

// limits returns the least and the greatest value of a type that is held in an int64.
func limits(t value.Type) (least, most int64) {
	switch t.Kind() {
	case value.Decimal:
		most = value.Pow10(t.Precision()) - 1
		return -most, most
	case value.Bool:
		return 0, 1
	case value.Date:
		return value.MinDate, value.MaxDate
	case value.Timestamp:
		return value.MinTimestamp, value.MaxTimestamp
	}
	return math.MinInt64, math.MaxInt64
}

func arithmetic(e *expr.Expr) kernel {
	switch {
	case e.Type.Kind() == value.Float64:
		return floatArithmetic(e.Op)
	case touchesWide(e):
		return wideArithmetic(e)
	case e.Op == expr.Neg:
		return exactUnary("-", func(x int64) (int64, bool) { return -x, x != math.MinInt64 })
	case e.Op == expr.Mod:
		return remainder(raises(e.Args[0].Type, e.Args[1].Type))
	}
	least, most := limits(e.Type)
	upA, upB := raises(e.Args[0].Type, e.Args[1].Type)
	return func(out *register, in []*vec.Vector, nulls []bool) error {
		xs := in[0].Ints
		out.Ints = vec.Resize(out.Ints, len(xs))
		ys, result := in[1].Ints[:len(xs)], out.Ints[:len(xs)]
		if quickly(e.Op, result, xs, ys, upA, upB) <= float64(most)/2 {
			return nil
		}
		multiplies, adds, rescales := e.Op == expr.Mul, e.Op == expr.Add, upA != upB
		for i, x := range xs {
			y := ys[i]
			if rescales && !multiplies { // One operand is a decimal, so if the other overflows here the result would too.
				x, y = saturate(x, upA), saturate(y, upB)
			}
			var z int64
			var fits bool
			switch {
			case multiplies:
				z, fits = multiply(x, y)
			case adds:
				z = x + y
				fits = (x^z)&(y^z) >= 0
			default:
				z = x - y
				fits = (x^y)&(x^z) >= 0
			}
			result[i] = z
			if (!fits || z < least || z > most) && !marked(nulls, i) {
				return overflow(string(e.Op), e.Type, in, i)
			}
		}
		return nil
	}
}

// quickly computes with no check for overflow, and returns a size that no true result exceeds. Most often that shows there was none.
func quickly(op expr.Op, result, xs, ys []int64, upA, upB int64) float64 {
	var a, b int64 // each at least the size of every operand on its side, less one
	xs, ys = xs[:len(result)], ys[:len(result)]
	if op == expr.Mul {
		for i, x := range xs {
			y := ys[i]
			result[i] = x * y
			a, b = a|(x^x>>63), b|(y^y>>63)
		}
		return (float64(a) + 1) * (float64(b) + 1)
	}
	signedUpB := upB
	if op == expr.Sub {
		signedUpB = -upB
	}
	for i, x := range xs {
		y := ys[i]
		result[i] = x*upA + y*signedUpB
		a, b = a|(x^x>>63), b|(y^y>>63)
	}
	return (float64(a)+1)*float64(upA) + (float64(b)+1)*float64(upB)
}

func exactUnary(what string, f func(int64) (int64, bool)) kernel {
	return func(out *register, in []*vec.Vector, nulls []bool) error {
		out.Ints = vec.Resize(out.Ints, len(in[0].Ints))
		for i, x := range in[0].Ints {
			var fits bool
			out.Ints[i], fits = f(x)
			if !fits && !marked(nulls, i) {
				return overflow(what, out.Type, in, i)
			}
		}
		return nil
	}
}

func remainder(upA, upB int64) kernel {
	return func(out *register, in []*vec.Vector, nulls []bool) error {
		out.Ints = vec.Resize(out.Ints, len(in[0].Ints))
		for i, x := range in[0].Ints {
			switch y := in[1].Ints[i]; {
			case y == 0 && !marked(nulls, i):
				return failure("division by zero", guardFix, in, i)
			case y == 0:
			case upA == upB:
				out.Ints[i] = x % y
			default: // It is less than both operands, of which one was not raised, so it fits.
				a, b := big.NewInt(x), big.NewInt(y)
				out.Ints[i] = a.Rem(a.Mul(a, big.NewInt(upA)), b.Mul(b, big.NewInt(upB))).Int64()
			}
		}
		return nil
	}
}

func floatArithmetic(op expr.Op) kernel {
	return func(out *register, in []*vec.Vector, nulls []bool) error {
		xs := in[0].Floats
		out.Floats = vec.Resize(out.Floats, len(xs))
		ys, result := in[len(in)-1].Floats[:len(xs)], out.Floats[:len(xs)]
		switch op {
		case expr.Neg:
			for i, x := range xs {
				result[i] = -x
			}
		case expr.Add:
			for i, x := range xs {
				result[i] = x + ys[i]
			}
		case expr.Sub:
			for i, x := range xs {
				result[i] = x - ys[i]
			}
		case expr.Mul:
			for i, x := range xs {
				result[i] = x * ys[i]
			}
		case expr.Div:
			for i, x := range xs {
				result[i] = x / ys[i]
			}
		default:
			for i, x := range xs {
				result[i] = math.Mod(x, ys[i])
			}
		}
		for i, z := range result {
			switch {
			case math.Abs(z) <= math.MaxFloat64 || marked(nulls, i):
			case (op == expr.Div || op == expr.Mod) && ys[i] == 0:
				return failure("division by zero", guardFix, in, i)
			case math.IsInf(z, 0) && !math.IsInf(xs[i], 0) && !math.IsInf(ys[i], 0):
				return overflow(string(op), out.Type, in, i)
			}
		}
		return nil
	}
}
