package reference

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

var (
	errOverflow = errors.New("overflow")
	errByZero   = errors.New("division by zero")
)

func tenTo(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// rational returns a finite number of any type.
func rational(v value.Scalar, t value.Type) *big.Rat {
	if t.Kind() == value.Float64 {
		return new(big.Rat).SetFloat64(v.Float)
	}
	return new(big.Rat).SetFrac(v.Units(t).Big(new(big.Int)), tenTo(t.Scale()))
}

func whole(n int) *big.Rat { return big.NewRat(int64(n), 1) }

func nearest(r *big.Rat) float64 {
	f, _ := r.Float64()
	return f
}

// cut drops a fraction, toward zero.
func cut(r *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(r.Num(), r.Denom())) }

func floor(r *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(r.Num(), r.Denom())) }

// fit returns r in an exact type, rounding halves away from zero.
func fit(r *big.Rat, t value.Type) (value.Scalar, error) {
	scaled := new(big.Rat).Mul(r, new(big.Rat).SetInt(tenTo(t.Scale())))
	n := cut(scaled.Add(scaled, big.NewRat(int64(r.Sign()), 2))).Num()
	if t.Kind() == value.Decimal && n.CmpAbs(tenTo(t.Precision())) >= 0 || t.Kind() != value.Decimal && !n.IsInt64() {
		return null(), errOverflow
	}
	units, _ := value.FromBig(n)
	return units.Scalar(t), nil
}

func finite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

func arithmetic(x *expr.Expr, args Row) (value.Scalar, error) {
	last := len(args) - 1
	if x.Type.Kind() == value.Float64 {
		return floatArithmetic(x.Op, args[0].Float, args[last].Float)
	}
	a, b := rational(args[0], x.Args[0].Type), rational(args[last], x.Args[last].Type)
	switch x.Op {
	case expr.Neg:
		a.Neg(a)
	case expr.Add:
		a.Add(a, b)
	case expr.Sub:
		a.Sub(a, b)
	case expr.Mul:
		a.Mul(a, b)
	default:
		if b.Sign() == 0 {
			return null(), errByZero
		}
		a.Sub(a, b.Mul(b, cut(new(big.Rat).Quo(a, b))))
	}
	return fit(a, x.Type)
}

func floatArithmetic(op expr.Op, a, b float64) (value.Scalar, error) {
	var f float64
	switch {
	case op == expr.Neg:
		f = -a
	case op == expr.Add:
		f = a + b
	case op == expr.Sub:
		f = a - b
	case op == expr.Mul:
		f = a * b
	case b == 0:
		return null(), errByZero
	case op == expr.Div:
		f = a / b
	default:
		f = math.Mod(a, b)
	}
	if finite(a) && finite(b) && !finite(f) {
		return null(), errOverflow
	}
	return float(f), nil
}

func numberFunction(x *expr.Expr, args Row) (value.Scalar, error) {
	if x.Type.Exact() {
		r := rational(args[0], x.Args[0].Type)
		switch x.Name {
		case "abs":
			r.Abs(r)
		case "floor":
			r = floor(r)
		case "ceil":
			r.Neg(floor(r.Neg(r)))
		case "trunc":
			r = cut(r)
		}
		return fit(r, x.Type)
	}
	f := args[0].Float
	switch x.Name {
	case "abs":
		return float(math.Abs(f)), nil
	case "floor":
		return float(math.Floor(f)), nil
	case "ceil":
		return float(math.Ceil(f)), nil
	case "trunc":
		return float(math.Trunc(f)), nil
	case "sqrt":
		if f < 0 {
			return null(), errors.New("the square root of a negative number")
		}
		return float(math.Sqrt(f)), nil
	}
	unit := 1.0
	if len(args) > 1 {
		unit = math.Pow10(int(args[1].Int))
	}
	if !finite(f * unit) {
		return float(f), nil
	}
	return float(math.Round(f*unit) / unit), nil
}

func sign(x *expr.Expr, args Row) (value.Scalar, error) {
	if math.IsNaN(args[0].Float) {
		return integer(0), nil
	}
	t := x.Args[0].Type
	return integer(order(args[0], t, value.Scalar{}, t)), nil
}

func divide(x *expr.Expr, args Row) (value.Scalar, error) {
	a, b := rational(args[0], x.Args[0].Type), rational(args[1], x.Args[1].Type)
	if b.Sign() == 0 {
		return null(), errByZero
	}
	return fit(a.Quo(a, b), x.Type)
}

// transcendental gives what Go's library does. Others may differ in the last bits.
func transcendental(x *expr.Expr, args Row) (value.Scalar, error) {
	a := args[0].Float
	switch {
	case x.Name == "exp" && a > 709 && a < 710, x.Name != "exp" && 0 < a && a < 0x1p-1022: // There it is wrong on amd64.
		return null(), ErrUndecided
	case x.Name == "power":
		return float(math.Pow(a, args[1].Float)), nil
	case x.Name == "exp":
		return float(math.Exp(a)), nil
	case a <= 0:
		return null(), errors.New("the logarithm of zero or of a negative number")
	case x.Name == "ln":
		return float(math.Log(a)), nil
	}
	for n := -323; n <= 308; n++ {
		if power, _ := strconv.ParseFloat("1e"+strconv.Itoa(n), 64); power == a {
			return float(float64(n)), nil
		}
	}
	return float(math.Log(a) / math.Ln10), nil
}

// choose is greatest and least.
func choose(x *expr.Expr, args Row) (value.Scalar, error) {
	present := slices.DeleteFunc(args, isNull)
	if len(present) == 0 {
		return null(), nil
	}
	compare := func(a, b value.Scalar) int { return order(a, x.Type, b, x.Type) }
	if x.Name == "least" {
		return slices.MinFunc(present, compare), nil
	}
	return slices.MaxFunc(present, compare), nil
}

func cast(v value.Scalar, from, to value.Type) (value.Scalar, error) {
	switch source, target := from.Kind(), to.Kind(); {
	case from == to:
		return v, nil
	case target == value.String:
		return text(value.Format(v, from)), nil
	case target == value.Decimal && (source == value.String || source == value.Float64):
		return value.Round([]byte(strings.Trim(value.Format(v, from), " ")), to)
	case source == value.String:
		return value.Parse([]byte(strings.Trim(v.Text, " ")), to)
	case target == value.Bool:
		return boolean(v.Int != 0), nil
	case target == value.Date:
		return value.Scalar{Int: below(v.Int, day) / day}, nil
	case target == value.Timestamp:
		return value.Scalar{Int: v.Int * day}, nil
	case source == value.Float64 && !finite(v.Float):
		return null(), errOverflow
	case target == value.Float64:
		return float(nearest(rational(v, from))), nil
	case target == value.Int64:
		return fit(cut(rational(v, from)), to)
	}
	return fit(rational(v, from), to)
}
