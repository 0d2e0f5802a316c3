package eval

import (
	"bytes"
	"cmp"
	"math"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func comparison(op expr.Op) kernel {
	less, equal, greater := bit(op == expr.Lt || op == expr.Le || op == expr.Ne),
		bit(op == expr.Eq || op == expr.Le || op == expr.Ge), bit(op == expr.Gt || op == expr.Ge || op == expr.Ne)
	bySign := [3]int64{less, equal, greater}
	return func(out *register, in []*vec.Vector, _ []bool) error {
		a, b := in[0], in[1]
		out.Ints = vec.Resize(out.Ints, a.Len())
		result := out.Ints
		if a.Type != b.Type && (a.Type.Wide() || b.Type.Wide()) {
			numbers := aligned(a.Type, b.Type)
			for i := range result {
				result[i] = bySign[1+numbers.compare(a.Units(i), b.Units(i))]
			}
			return nil
		}
		switch a.Type.Layout() {
		case value.Texts:
			for i := range result {
				result[i] = bySign[1+bytes.Compare(a.Text(i), b.Text(i))]
			}
		case value.Floats:
			xs, ys := a.Floats[:len(result)], b.Floats[:len(result)]
			for i, x := range xs {
				y := ys[i]
				result[i] = bit(x < y)&less | bit(x == y)&equal | bit(x > y)&greater
				if math.IsNaN(x) || math.IsNaN(y) {
					result[i] = bySign[1+value.CompareFloats(x, y)]
				}
			}
		case value.Ints:
			xs, ys := a.Ints[:len(result)], b.Ints[:len(result)]
			if a.Type.Scale() == b.Type.Scale() {
				for i, x := range xs {
					result[i] = bit(x < ys[i])&less | bit(x == ys[i])&equal | bit(x > ys[i])&greater
				}
				break
			}
			upA, upB := raises(a.Type, b.Type)
			for i, x := range xs {
				result[i] = bySign[1+cmp.Compare(saturate(x, upA), saturate(ys[i], upB))]
			}
		}
		return nil
	}
}

// raises returns the factors that bring two exact types to one scale.
func raises(a, b value.Type) (upA, upB int64) {
	scale := max(a.Scale(), b.Scale())
	return value.Pow10(scale - a.Scale()), value.Pow10(scale - b.Scale())
}

// saturate multiplies by a positive factor. What overflows is beyond any decimal, and stays so.
func saturate(x, factor int64) int64 {
	if product, ok := multiply(x, factor); ok {
		return product
	}
	return math.MaxInt64 ^ x>>63
}

func membership(list []*expr.Expr) kernel {
	numbers, texts := map[int64]bool{}, map[string]bool{}
	floatKey := func(f float64) int64 { return int64(math.Float64bits(value.KeyFloat(f))) }
	for _, e := range list {
		switch e.Type.Layout() {
		case value.Texts:
			texts[e.Value.Text] = true
		case value.Floats:
			numbers[floatKey(e.Value.Float)] = true
		case value.Ints:
			numbers[e.Value.Int] = true
		}
	}
	return func(out *register, in []*vec.Vector, _ []bool) error {
		v := in[0]
		out.Ints = vec.Resize(out.Ints, v.Len())
		for i := range out.Ints {
			switch v.Type.Layout() {
			case value.Texts:
				out.Ints[i] = bit(texts[string(v.Text(i))])
			case value.Floats:
				out.Ints[i] = bit(numbers[floatKey(v.Floats[i])])
			case value.Ints:
				out.Ints[i] = bit(numbers[v.Ints[i]])
			}
		}
		return nil
	}
}
