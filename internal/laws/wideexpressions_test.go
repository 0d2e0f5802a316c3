package laws

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/plan"
)

// formula is an expression of the columns a and b, and its value: a *big.Rat, a float64, a bool, a string, or nil if b must not be zero.
type formula struct {
	text string
	of   func(a, b *big.Rat) any
}

func dividing(f func(a, b *big.Rat) any) func(a, b *big.Rat) any {
	return func(a, b *big.Rat) any {
		if b.Sign() == 0 {
			return nil
		}
		return f(a, b)
	}
}

func binaryFormulas(t *rapid.T, a, b graph.Type) []formula {
	scale := draw.From(t, draw.Below(t, 4), draw.Below(t, 39))
	formulas := []formula{
		{"a + b", func(a, b *big.Rat) any { return new(big.Rat).Add(a, b) }},
		{"a - b", func(a, b *big.Rat) any { return new(big.Rat).Sub(a, b) }},
		{"a / b", dividing(func(a, b *big.Rat) any { return nearestFloat(a) / nearestFloat(b) })},
		{"a % b", dividing(func(a, b *big.Rat) any {
			times := truncated(new(big.Rat).Quo(a, b))
			return new(big.Rat).Sub(a, times.Mul(times, b))
		})},
		{fmt.Sprintf("divide(a, b, %d)", scale), dividing(func(a, b *big.Rat) any { return rounded(new(big.Rat).Quo(a, b), scale) })},
		{"a < b", func(a, b *big.Rat) any { return a.Cmp(b) < 0 }},
		{"a = b", func(a, b *big.Rat) any { return a.Cmp(b) == 0 }},
		{"a <= b", func(a, b *big.Rat) any { return a.Cmp(b) <= 0 }},
		{"CAST(a AS " + b.String() + ")", func(x, _ *big.Rat) any { return castTo(b, x) }},
		{"TRY_CAST(a AS " + b.String() + ")", func(x, _ *big.Rat) any { return castTo(b, x) }},
	}
	if a.Scale()+b.Scale() <= value.MaxWidePrecision {
		formulas = append(formulas, formula{"a * b", func(a, b *big.Rat) any { return new(big.Rat).Mul(a, b) }})
	}
	if b != graph.Int64() {
		formulas = append(formulas,
			formula{"CAST(CAST(a AS string) AS " + b.String() + ")", func(x, _ *big.Rat) any { return castTo(b, x) }},
			formula{"CAST(CAST(a AS float64) AS " + b.String() + ")", func(x, _ *big.Rat) any {
				return castTo(b, parseRat(strconv.FormatFloat(nearestFloat(x), 'f', -1, 64)))
			}})
	}
	return formulas
}

func unaryFormulas(t *rapid.T, typ graph.Type) []formula {
	places := draw.Below(t, min(typ.Scale(), value.MaxPrecision)+1)
	return []formula{
		{"-a", func(a, _ *big.Rat) any { return negated(a) }},
		{"abs(a)", func(a, _ *big.Rat) any { return new(big.Rat).Abs(a) }},
		{"sign(a)", func(a, _ *big.Rat) any { return big.NewRat(int64(a.Sign()), 1) }},
		{"trunc(a)", func(a, _ *big.Rat) any { return truncated(a) }},
		{"floor(a)", func(a, _ *big.Rat) any { return floored(a) }},
		{"ceil(a)", func(a, _ *big.Rat) any { return negated(floored(negated(a))) }},
		{"round(a)", func(a, _ *big.Rat) any { return rounded(a, 0) }},
		{fmt.Sprintf("round(a, %d)", places), func(a, _ *big.Rat) any { return rounded(a, places) }},
		{"CAST(a AS int64)", func(a, _ *big.Rat) any { return truncated(a) }},
		{"CAST(a AS float64)", func(a, _ *big.Rat) any { return nearestFloat(a) }},
		{"CAST(a AS string)", func(a, _ *big.Rat) any { return a.FloatString(typ.Scale()) }},
	}
}

// outcome returns the text of a formula's value in its type, or else a word of the error that it must give.
func (f formula) outcome(t *rapid.T, result graph.Type, a, b *big.Rat) (text, cause string) {
	switch x := f.of(a, b).(type) {
	case nil:
		return "", "division by zero"
	case float64:
		return floatText(x), ""
	case *big.Rat:
		switch {
		case holds(result, x):
			return x.FloatString(result.Scale()), ""
		case strings.HasPrefix(f.text, "TRY_CAST"):
			return "", ""
		case strings.HasPrefix(f.text, "CAST"):
			return "", "cannot cast"
		case result.Precision() < value.MaxWidePrecision || rounded(x, result.Scale()).Cmp(x) != 0:
			t.Fatalf("%s has the type %s, which does not hold %s", f.text, result, x.FloatString(value.MaxWidePrecision))
		}
		return "", "overflow"
	default:
		return fmt.Sprint(x), ""
	}
}

// evaluate has one job compute f for all the pairs that have a value, and another fail on one that has none.
func (b *bench) evaluate(f formula, left, right graph.Type, pairs [][2]*big.Rat) {
	schema := graph.Schema{{Name: "a", Type: left}, {Name: "b", Type: right}}
	op := graph.Select{Columns: []string{"a", "b", f.text + " AS x"}}
	var draft graph.Builder
	draft.Add("step", op, draft.Add("in", graph.Input{URI: "memory://in", Schema: schema}))
	draft.Add("out", graph.Output{URI: "memory://out"}, "step")
	result := compile(b.t, plan.Spec{Graph: built(b.t, &draft)}).Outputs["out"].Schema[2].Type

	about := fmt.Sprintf("%s of (%s)", f.text, schema)
	rows, want := [][]any{{nil, nil}}, []string{"  "}
	failing := map[string][]any{}
	for _, pair := range pairs {
		row := []any{cell(left, pair[0]), cell(right, pair[1])}
		text, cause := f.outcome(b.t, result, pair[0], pair[1])
		if cause == "" {
			rows, want = append(rows, row), append(want, fmt.Sprintf("%v %v %s", row[0], row[1], text))
		} else {
			failing[cause] = row
		}
	}
	b.expect(about, op, []string{b.input(schema, 1, rows)}, want, "")
	for _, cause := range slices.Sorted(maps.Keys(failing)) {
		row := failing[cause]
		b.expect(fmt.Sprint(about, row), op, []string{b.input(schema, 1, [][]any{row})}, nil, cause)
	}
}

func TestWideExpressionsAgreeWithMathBig(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		quietly(t, rapid.Custom(func(t *rapid.T) *bench {
			b, wide, other := newBench(t), wideType(t), anyExactType(t)
			var pairs, swapped [][2]*big.Rat
			for range 16 {
				x, y := edgyNumber(t, wide), edgyNumber(t, other)
				near := castTo(other, x)
				if holds(other, near) && draw.OneIn(t, 3) {
					y = draw.From(t, near, near, negated(near))
				}
				if holds(other, y) {
					pairs, swapped = append(pairs, [2]*big.Rat{x, y}), append(swapped, [2]*big.Rat{y, x})
				}
			}
			for _, f := range slices.Concat(unaryFormulas(t, wide), binaryFormulas(t, wide, other)) {
				b.evaluate(f, wide, other, pairs)
			}
			for _, f := range binaryFormulas(t, other, wide) {
				b.evaluate(f, other, wide, swapped)
			}
			return b
		})).run(t)
	})
}
