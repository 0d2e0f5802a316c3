package eval

import (
	"math"
	"math/big"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// This file computes with exact numbers of any width, a row at a time. The narrow ones have faster kernels of their own.

// touchesWide reports whether e takes or gives a wide decimal.
func touchesWide(e *expr.Expr) bool {
	return e.Type.Wide() || slices.ContainsFunc(e.Args, func(a *expr.Expr) bool { return a.Type.Wide() })
}

// rounding says where a quotient goes that is not whole.
type rounding uint8

const (
	halfAwayFromZero rounding = iota
	towardZero
	down
	up
)

// adjustment returns what to add to a quotient that was cut toward zero, given the true one's sign
// and how its fraction compares with a half.
func (r rounding) adjustment(sign, againstHalf int) int64 {
	if r == halfAwayFromZero && againstHalf >= 0 || r == down && sign < 0 || r == up && sign > 0 {
		return int64(sign)
	}
	return 0
}

// scaled is two operands, each multiplied by a power of ten. Where that passes 128 bits, it goes by math/big.
type scaled struct {
	factors    [2]value.Int128
	bigFactors [2]*big.Int
	fits       bool // the factors do
	x, y, z    big.Int
}

func newScaled(placesX, placesY int) *scaled {
	s := &scaled{fits: max(placesX, placesY) <= value.MaxWidePrecision}
	for i, places := range []int{placesX, placesY} {
		s.factors[i] = value.WidePow10(min(places, value.MaxWidePrecision))
		s.bigFactors[i] = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	}
	return s
}

// aligned brings two types to one scale.
func aligned(a, b value.Type) *scaled {
	scale := max(a.Scale(), b.Scale())
	return newScaled(scale-a.Scale(), scale-b.Scale())
}

func (s *scaled) raise(x, y value.Int128) (_, _ value.Int128, ok bool) {
	x, okX := x.Mul(s.factors[0])
	y, okY := y.Mul(s.factors[1])
	return x, y, okX && okY && s.fits
}

func (s *scaled) raiseBig(x, y value.Int128) (_, _ *big.Int) {
	return s.x.Mul(x.Big(&s.z), s.bigFactors[0]), s.y.Mul(y.Big(&s.z), s.bigFactors[1])
}

func (s *scaled) compare(x, y value.Int128) int {
	if x, y, ok := s.raise(x, y); ok {
		return x.Compare(y)
	}
	a, b := s.raiseBig(x, y)
	return a.Cmp(b)
}

func (s *scaled) sum(x, y value.Int128) (value.Int128, bool) {
	if x, y, ok := s.raise(x, y); ok {
		return x.Add(y)
	}
	return value.FromBig(s.z.Add(s.raiseBig(x, y)))
}

// remainder takes a y that is not zero, as does quotient.
func (s *scaled) remainder(x, y value.Int128) (value.Int128, bool) {
	return value.FromBig(s.z.Rem(s.raiseBig(x, y)))
}

func (s *scaled) quotient(x, y value.Int128, r rounding) (value.Int128, bool) {
	wideA, wideB, ok := s.raise(x, y)
	a, okA := wideA.Int64()
	b, okB := wideB.Int64()
	if ok && okA && okB && a != math.MinInt64 && b != math.MinInt64 {
		rest := max(a%b, -(a % b))
		sign := int(min(rest, 1) * ((a^b)>>63 | 1))
		return value.Widen(a/b + r.adjustment(sign, int(bit(rest >= max(b, -b)-rest))-1)), true
	}
	bigA, bigB := s.raiseBig(x, y)
	whole, rest := bigA.QuoRem(bigA, bigB, &s.z)
	sign := rest.Sign() * bigB.Sign()
	adjustment := r.adjustment(sign, rest.Lsh(rest, 1).CmpAbs(bigB))
	return value.FromBig(whole.Add(whole, s.z.SetInt64(adjustment)))
}

// exactFunction gives the digits of a result from those of the first and the last operand, or false if it overflows.
type exactFunction func(x, y value.Int128) (value.Int128, bool)

// exactKernel applies one. If it divides, the last operand must not be zero.
func exactKernel(what string, t value.Type, divides bool, f exactFunction) kernel {
	least, most := value.Limits(t)
	return perRow(func(out *register, in []*vec.Vector, i int) error {
		in = in[:min(len(in), 2)]
		x, y := in[0].Units(i), in[len(in)-1].Units(i)
		if divides && y == (value.Int128{}) {
			return failure("division by zero", guardFix, in, i)
		}
		z, ok := f(x, y)
		if !ok || !z.Within(least, most) {
			return overflow(what, t, in, i)
		}
		out.AppendUnits(z)
		return nil
	})
}

func wideArithmetic(e *expr.Expr) kernel {
	s := aligned(e.Args[0].Type, e.Args[len(e.Args)-1].Type)
	f := map[expr.Op]exactFunction{
		expr.Neg: func(x, _ value.Int128) (value.Int128, bool) { return x.Neg(), true },
		expr.Add: s.sum,
		expr.Sub: func(x, y value.Int128) (value.Int128, bool) { return s.sum(x, y.Neg()) },
		expr.Mul: value.Int128.Mul,
		expr.Mod: s.remainder,
	}[e.Op]
	return exactKernel(string(e.Op), e.Type, e.Op == expr.Mod, f)
}

func divide(_ *scratch, e *expr.Expr) (kernel, error) {
	places := e.Type.Scale() + e.Args[1].Type.Scale() - e.Args[0].Type.Scale()
	s := newScaled(max(places, 0), max(-places, 0))
	quotient := func(x, y value.Int128) (value.Int128, bool) { return s.quotient(x, y, halfAwayFromZero) }
	return exactKernel(e.Name, e.Type, true, quotient), nil
}

// rescaling converts the first operand from one exact type to another.
func rescaling(from, to value.Type, r rounding) exactFunction {
	if places := to.Scale() - from.Scale(); places >= 0 {
		factor := value.WidePow10(places)
		return func(x, _ value.Int128) (value.Int128, bool) { return x.Mul(factor) }
	}
	s := newScaled(0, from.Scale()-to.Scale())
	return func(x, _ value.Int128) (value.Int128, bool) { return s.quotient(x, value.Widen(1), r) }
}

// wideCast converts between exact types. It calls misfit for a value that does not fit, which may go on with a NULL.
func wideCast(from, to value.Type, misfit func(out *register, in []*vec.Vector, i int, err error) error) kernel {
	r := halfAwayFromZero
	if to.Kind() == value.Int64 {
		r = towardZero
	}
	convert := rescaling(from, to, r)
	least, most := value.Limits(to)
	return perRow(func(out *register, in []*vec.Vector, i int) error {
		z, ok := convert(in[0].Units(i), value.Int128{})
		if !ok || !z.Within(least, most) {
			return misfit(out, in, i, value.ErrRange)
		}
		out.AppendUnits(z)
		return nil
	})
}
