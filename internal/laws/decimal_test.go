package laws

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/plan"
)

func decimalType(t *rapid.T) graph.Type {
	precision := draw.From(t, 18, 1+draw.Below(t, 18))
	return graph.Decimal(precision, draw.Below(t, precision+1))
}

// exactNumber has any count of digits, and is often at an edge: all nines, or a half.
func exactNumber(t *rapid.T, typ graph.Type) value.Scalar {
	if typ == graph.Int64() {
		return value.Scalar{Int: rapid.Int64().Draw(t, "int")}
	}
	limit := value.Pow10(draw.From(t, typ.Precision(), 1+draw.Below(t, typ.Precision())))
	n := draw.From(t, rapid.Int64Range(0, limit-1).Draw(t, "units"), limit-1-rapid.Int64Range(0, limit-1).Draw(t, "less"), limit/2, limit/10)
	return value.Scalar{Int: n * draw.From[int64](t, 1, -1)}
}

// The reference does all of this in math/big. Each expression is a job of its own,
// so that one overflow hides no other result.
func TestDecimalArithmeticAgreesWithMathBig(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		tr := quietly(t, rapid.Custom(func(t *rapid.T) trial {
			a, b, c := decimalType(t), draw.From(t, decimalType(t), decimalType(t), graph.Int64()), decimalType(t)
			var builder graph.Builder
			in := builder.Add("in", graph.Input{URI: "memory://in", Schema: graph.Schema{{Name: "a", Type: a}, {Name: "b", Type: b}}})
			store := func(id string, op graph.Op, from ...string) {
				builder.Add("out "+id, graph.Output{URI: fmt.Sprintf("memory://%x", id)}, builder.Add(id, op, from...))
			}
			texts := []string{
				"a + b", "a - b", "b - a", "a % b", "b % a", "a / b", "-a", "abs(a)", "floor(a)", "ceil(a)", "round(a)", fmt.Sprintf("round(a, %d)", draw.Below(t, 19)),
				"a < b", "a = b", "b <= a", "coalesce(b, a)", "a + 0.5", "CAST(a AS int64)", "CAST(a AS float64)", "CAST(a AS string)",
				"CAST(a AS " + c.String() + ")", "TRY_CAST(b AS " + c.String() + ")", "TRY_CAST(CAST(a AS string) AS " + c.String() + ")",
			}
			if a.Scale()+b.Scale() <= value.MaxPrecision {
				texts = append(texts, "a * b")
			}
			for _, text := range texts {
				store(text, graph.Select{Columns: []string{text + " AS x"}}, in)
			}
			for _, call := range []string{"sum(a)", "sum(b)", "sum(DISTINCT a)", "avg(a)"} {
				store(call, graph.Aggregate{Columns: []string{call + " AS x"}}, in)
			}
			store("join", graph.Join{Type: graph.SemiJoin, On: [][2]string{{"a", "b"}}}, in, in)
			g, err := builder.Build()
			must(t, err)
			rows := make([]reference.Row, 1+draw.Below(t, 4))
			for i := range rows {
				rows[i] = reference.Row{exactNumber(t, a), exactNumber(t, b)}
				if same, err := value.Parse([]byte(value.Format(rows[0][0], value.Type(a))), value.Type(b)); err == nil && draw.OneIn(t, 4) {
					rows[i][1] = same
				}
			}
			return newTrial(t, plan.Spec{Graph: g}, map[string][]reference.Row{"memory://in": rows})
		}))
		tr.run(t)
	})
}
