package eval

import (
	"math"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func absolute(_ *scratch, e *expr.Expr) (kernel, error) {
	switch {
	case e.Type.Wide():
		return exactKernel(e.Name, e.Type, false, func(x, _ value.Int128) (value.Int128, bool) { return x.Abs(), true }), nil
	case e.Type.Exact():
		return exactUnary(e.Name, func(x int64) (int64, bool) { return max(x, -x), x != math.MinInt64 }), nil
	}
	return floatUnary(math.Abs), nil
}

// whole is a function that drops a number's fraction. For a narrow decimal it is given what 1 is held as.
func whole(ofFloat func(float64) float64, ofNarrow func(x, unit int64) int64, ofWide rounding) function {
	return func(_ *scratch, e *expr.Expr) (kernel, error) {
		switch from := e.Args[0].Type; {
		case from.Wide():
			return exactKernel(e.Name, e.Type, false, rescaling(from, e.Type, ofWide)), nil
		case from.Exact():
			unit := value.Pow10(from.Scale())
			return exactUnary(e.Name, func(x int64) (int64, bool) { return ofNarrow(x, unit), true }), nil
		}
		return floatUnary(ofFloat), nil
	}
}

func floatUnary(f func(float64) float64) kernel {
	return func(out *register, in []*vec.Vector, _ []bool) error {
		out.Floats = vec.Resize(out.Floats, len(in[0].Floats))
		for i, x := range in[0].Floats {
			out.Floats[i] = f(x)
		}
		return nil
	}
}

// round is given only floats, since checking makes a cast of any other.
func round(_ *scratch, e *expr.Expr) (kernel, error) {
	if len(e.Args) == 1 {
		return floatUnary(math.Round), nil
	}
	unit := float64(value.Pow10(int(e.Args[1].Value.Int)))
	return floatUnary(func(x float64) float64 {
		if math.IsInf(x*unit, 0) {
			return x
		}
		return math.Round(x*unit) / unit
	}), nil
}

// from is a function of the floats that are not below some least one. The cause describes the others.
func from(least float64, cause string, f func(float64) float64) function {
	all := floatUnary(f)
	return plain(func(out *register, in []*vec.Vector, nulls []bool) error {
		for i, x := range in[0].Floats {
			if x < least && !marked(nulls, i) {
				return failure(cause, guardFix, in, i)
			}
		}
		return all(out, in, nulls)
	})
}

func logarithm(f func(float64) float64) function {
	return from(math.SmallestNonzeroFloat64, "the logarithm of zero or of a negative number", f)
}

// On amd64, Go's own logarithm is wrong for subnormal numbers, and so are its powers of them. Times this they are normal.
const normalizing = 0x1p54

func isSubnormal(x float64) bool { return 0 < x && x < 0x1p-1022 }

func ln(x float64) float64 {
	if isSubnormal(x) {
		return math.Log(x*normalizing) - math.Log(normalizing)
	}
	return math.Log(x)
}

// exp squares a root where Go's own, on amd64, would overflow too soon.
func exp(x float64) float64 {
	if x > 709 {
		root := math.Exp(x / 2)
		return root * root
	}
	return math.Exp(x)
}

// log10 is exact for powers of ten, where Go's own gives 2.9999999999999996 for 1000.
func log10(x float64) float64 {
	y := ln(x) / math.Ln10
	if n := math.Round(y); math.Abs(y-n) < 1e-9 && strings.HasPrefix(strconv.FormatFloat(x, 'e', -1, 64), "1e") {
		return n
	}
	return y
}

func power(out *register, in []*vec.Vector, i int) error {
	x, y := in[0].Floats[i], in[1].Floats[i]
	if isSubnormal(x) {
		out.AppendFloat(math.Pow(x*normalizing, y) * math.Pow(1/normalizing, y))
	} else {
		out.AppendFloat(math.Pow(x, y))
	}
	return nil
}

// sign gives 0 for NaN.
func sign(out *register, in []*vec.Vector, i int) error {
	if in[0].Type.Exact() {
		out.AppendInt(int64(in[0].Units(i).Compare(value.Int128{})))
	} else {
		out.AppendInt(bit(in[0].Floats[i] > 0) - bit(in[0].Floats[i] < 0))
	}
	return nil
}

// extreme gives the first of the arguments that are greatest, or with a direction of -1 least. It skips NULLs.
func extreme(direction int) function {
	return plain(perRow(func(out *register, in []*vec.Vector, i int) error {
		best := in[0]
		for _, v := range in[1:] {
			if best.IsNull(i) || !v.IsNull(i) && vec.Compare(v, i, best, i) == direction {
				best = v
			}
		}
		out.AppendRow(best, i)
		return nil
	}))
}
