package laws

import (
	"math/big"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
)

// The properties of wide decimals do without the reference evaluator, which reads and writes 128 bits with the runner's own code.
// Numbers go in and come out as text, and all else is math/big.

func tenTo(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func wideType(t *rapid.T) graph.Type {
	precision := draw.From(t, 38, 38, 19+draw.Below(t, 20))
	return graph.Decimal(precision, draw.From(t, draw.Below(t, 5), draw.Below(t, precision+1), draw.Below(t, precision+1), precision))
}

func anyExactType(t *rapid.T) graph.Type {
	return draw.From(t, wideType(t), wideType(t), decimalType(t), graph.Int64())
}

// holds reports whether x is a value of an exact type.
func holds(typ graph.Type, x *big.Rat) bool {
	units := new(big.Rat).Mul(x, new(big.Rat).SetInt(tenTo(typ.Scale())))
	if typ == graph.Int64() {
		return units.IsInt() && units.Num().IsInt64()
	}
	return units.IsInt() && units.Num().CmpAbs(tenTo(typ.Precision())) < 0
}

// edgyNumber has any count of digits, and is often beside a power of ten, half of one, or the end of a word.
func edgyNumber(t *rapid.T, typ graph.Type) *big.Rat {
	precision := typ.Precision()
	if typ == graph.Int64() {
		precision = 19
	}
	for {
		length := draw.From(t, precision, 1+draw.Below(t, precision))
		digits := rapid.SliceOfN(rapid.ByteRange('0', '9'), length, length).Draw(t, "digits")
		random, _ := new(big.Int).SetString(string(digits), 10)
		half := new(big.Int).Rsh(tenTo(length), 1)
		word := new(big.Int).Lsh(big.NewInt(1), draw.From[uint](t, 53, 63, 63, 64, 64, 126))
		units := draw.From(t, random, random, random, tenTo(length), tenTo(length), half, word, new(big.Int))
		units.Add(units, big.NewInt(draw.From[int64](t, 0, 0, -1, -1, 1)))
		units.Mul(units, big.NewInt(draw.From[int64](t, 1, -1)))
		x := new(big.Rat).SetFrac(units, tenTo(typ.Scale()))
		if holds(typ, x) {
			return x
		}
	}
}

func parseRat(text string) *big.Rat {
	x, _ := new(big.Rat).SetString(text)
	return x
}

// rounded relies on FloatString, which rounds halves away from zero.
func rounded(x *big.Rat, scale int) *big.Rat { return parseRat(x.FloatString(scale)) }

func truncated(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }

func floored(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }

func negated(x *big.Rat) *big.Rat { return new(big.Rat).Neg(x) }

func nearestFloat(x *big.Rat) float64 {
	f, _ := x.Float64()
	return f
}

// castTo returns x as an exact type would hold it, were that long enough.
func castTo(typ graph.Type, x *big.Rat) *big.Rat {
	if typ == graph.Int64() {
		return truncated(x)
	}
	return rounded(x, typ.Scale())
}

func floatText(f float64) string { return string(value.AppendFloat(nil, f)) }

// cell returns x as AppendRow takes it.
func cell(typ graph.Type, x *big.Rat) any {
	if typ == graph.Int64() {
		return x.Num().Int64()
	}
	return x.FloatString(typ.Scale())
}
