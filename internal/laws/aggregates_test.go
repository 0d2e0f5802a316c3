package laws

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

// A random pipeline seldom has a given function on a given type, so here each case
// has every function, whole or in two phases.
func TestLaw3HoldsForEveryAggregateFunction(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spec := quietly(t, plantest.Variants(everyAggregate(t)))
		chosen := map[string]string{} // Each output is a job, so that one failure hides no other result.
		for group, profile := range spec.Profiles.Groups {
			for _, id := range spec.Groups[group] {
				chosen[id] = profile
			}
		}
		spec.Groups, spec.Profiles.Groups, spec.Markings = nil, chosen, markings.Policy{}
		newTrial(t, spec, quietly(t, sample.Inputs(spec.Graph))).squeezed(t).run(t)
	})
}

// everyAggregate has an output for each function.
func everyAggregate(t *rapid.T) plan.Spec {
	types := rapid.SampledFrom([]graph.Type{
		graph.Float64(), graph.Int64(), graph.Decimal(18, 2), graph.Decimal(38, 2),
		graph.String(), graph.Timestamp(), graph.Bool(), graph.Date(),
	})
	x, y := types.Draw(t, "x"), types.Draw(t, "y")
	calls := []string{"count(x)", "count(DISTINCT x)", "min(x)", "max(x)", "min_by(x, y)", "max_by(x, y)", "approx_count_distinct(x)"}
	if value.Type(x).Numeric() {
		calls = append(calls, "sum(x)", "sum(DISTINCT x)", "avg(x)", "var_samp(x)", "stddev_samp(x)", "corr(x, k)", "median(x)",
			fmt.Sprintf("approx_quantile(-x, %.2f)", rapid.Float64Range(0, 1).Draw(t, "quantile")))
	}
	op := graph.Aggregate{
		By: rapid.SampledFrom([][]string{nil, {"k"}, {"y"}}).Draw(t, "by"),
		Window: rapid.SampledFrom([]*graph.Window{
			nil, {Column: "t", Gap: 2 * time.Minute}, {Column: "t", Size: time.Hour, Slide: 40 * time.Minute}, {Column: "t", Size: time.Hour},
		}).Draw(t, "window"),
	}
	var b graph.Builder
	in := b.Add("in", graph.Input{URI: "memory://in", Time: &graph.EventTime{Column: "t", Delay: 5 * time.Minute},
		Schema: graph.Schema{{Name: "k", Type: graph.Int64()}, {Name: "t", Type: graph.Timestamp()}, {Name: "x", Type: x}, {Name: "y", Type: y}}})
	for i, call := range calls {
		from := in
		if op.Columns, op.Phase = []string{call + " AS result"}, ""; !strings.HasPrefix(call, "median") && rapid.Bool().Draw(t, "in phases") {
			op.Phase = graph.Partial
			from, op.Phase = b.Add("partial "+call, op, in), graph.Merge
		}
		b.Add(fmt.Sprint("out", i), graph.Output{URI: fmt.Sprint("memory://out", i)}, b.Add(call, op, from))
	}
	g, err := b.Build()
	must(t, err)
	return plan.Spec{Graph: g}
}
