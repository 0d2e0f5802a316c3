package laws

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
)

// aggregate checks a call over all of some numbers, whole and in two phases.
func (b *bench) aggregate(call string, typ graph.Type, numbers []*big.Rat, text, cause string) {
	var want []string
	if cause == "" {
		want = []string{text}
	}
	about := fmt.Sprintf("%s of %s %v", call, typ, rowsOf(typ, numbers))
	whole := graph.Aggregate{Columns: []string{call + " AS x"}}
	b.expect(about, whole, []string{b.numbers("a", typ, numbers)}, want, cause)

	first, second := whole, whole
	first.Phase, second.Phase = graph.Partial, graph.Merge
	in := b.numbers("a", typ, numbers)
	b.expect("in phases, "+about, second, []string{b.builder.Add("partial of "+in, first, in)}, want, cause)
}

func rowsOf(typ graph.Type, numbers []*big.Rat) (rows [][]any) {
	for _, x := range numbers {
		rows = append(rows, []any{cell(typ, x)})
	}
	return rows
}

// numbers returns an input of one column, which also has a NULL.
func (b *bench) numbers(name string, typ graph.Type, numbers []*big.Rat) string {
	return b.input(graph.Schema{{Name: name, Type: typ}}, 3, append(rowsOf(typ, numbers), []any{nil}))
}

// wideColumn repeats its numbers, and their opposites, so that keys meet and a sum can pass 128 bits and come back.
func wideColumn(t *rapid.T, typ graph.Type) (numbers []*big.Rat) {
	for range 1 + draw.Below(t, 6) {
		x, times := edgyNumber(t, typ), draw.From(t, 1, 1, 2, 7)
		numbers = append(numbers, slices.Repeat([]*big.Rat{x}, times)...)
		numbers = append(numbers, slices.Repeat([]*big.Rat{negated(x)}, draw.From(t, 0, times-1, times))...)
	}
	return numbers
}

func (b *bench) totals(typ graph.Type, numbers []*big.Rat) {
	total := new(big.Rat)
	for _, x := range numbers {
		total.Add(total, x)
	}
	overflow := ""
	if !holds(graph.Decimal(value.MaxWidePrecision, typ.Scale()), total) {
		overflow = "overflow"
	}
	mean := new(big.Rat).Quo(total, big.NewRat(int64(len(numbers)), 1))
	b.aggregate("sum(a)", typ, numbers, total.FloatString(typ.Scale()), overflow)
	b.aggregate("avg(a)", typ, numbers, floatText(nearestFloat(mean)), "")
	b.aggregate("min(a)", typ, numbers, slices.MinFunc(numbers, (*big.Rat).Cmp).FloatString(typ.Scale()), "")
	b.aggregate("max(a)", typ, numbers, slices.MaxFunc(numbers, (*big.Rat).Cmp).FloatString(typ.Scale()), "")
}

// keys checks the numbers as the keys of a sort, a group and a join.
func (b *bench) keys(typ graph.Type, numbers []*big.Rat) {
	about := fmt.Sprintf("%s %v", typ, rowsOf(typ, numbers))
	var sorted []string
	counts := map[string]int{}
	for _, x := range slices.SortedFunc(slices.Values(numbers), (*big.Rat).Cmp) {
		text := x.FloatString(typ.Scale())
		sorted = append(sorted, text)
		counts[text]++
	}
	in := func() string { return b.numbers("a", typ, numbers) }
	b.expect("a sort of "+about, graph.Sort{Order: []string{"a"}}, []string{in()}, append(slices.Clone(sorted), ""), "")
	slices.Reverse(sorted)
	b.expect("a sort down of "+about, graph.Sort{Order: []string{"a DESC"}}, []string{in()}, append(sorted, ""), "")

	groups := []string{" 1"}
	for text, count := range counts {
		groups = append(groups, fmt.Sprint(text, " ", count))
	}
	b.expect("groups of "+about, graph.Aggregate{By: []string{"a"}, Columns: []string{"count(*) AS n"}}, []string{in()}, groups, "")

	widest := graph.Decimal(value.MaxWidePrecision, typ.Scale())
	others := append(wideColumn(b.t, widest), draw.Some(b.t, 3, numbers)...)
	var matches []string
	for _, y := range others {
		text := y.FloatString(typ.Scale())
		matches = append(matches, slices.Repeat([]string{text}, counts[text])...)
	}
	b.expect("a join of "+about, graph.Join{On: [][2]string{{"a", "b"}}}, []string{in(), b.numbers("b", widest, others)}, matches, "")
}

func TestWideAggregatesAndKeysAgreeWithMathBig(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		quietly(t, rapid.Custom(func(t *rapid.T) *bench {
			b, typ := newBench(t), wideType(t)
			numbers := wideColumn(t, typ)
			b.totals(typ, numbers)
			b.keys(typ, numbers)

			// Three or four of these wrap around 128 bits to a number of 38 digits.
			huge := parseRat(draw.From(t, "", "-") + strings.Repeat("9", 38))
			b.totals(graph.Decimal(38, 0), slices.Repeat([]*big.Rat{huge}, 1+draw.Below(t, 8)))
			return b
		})).run(t)
	})
}
