package sqlgen

import (
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// An entry may refuse, but none may be forgotten.
func TestEachDialectHasEveryFunctionAndOperator(t *testing.T) {
	for _, b := range expr.Catalogue() {
		switch {
		case b.Shorthand:
		case b.IsAggregate():
			has(t, "sparkAggregates", sparkAggregates, b.Name)
			has(t, "sparkStates", sparkStates, b.Name)
			has(t, "flinkAggregates", flinkAggregates, b.Name)
		default:
			has(t, "sparkFunctions", sparkFunctions, b.Name)
			has(t, "flinkFunctions", flinkFunctions, b.Name)
		}
	}
	for _, op := range graph.Operators().All() {
		if _, isInput := op.(graph.Input); !isInput {
			has(t, "sparkSteps", sparkSteps, op.Name())
			has(t, "flinkSteps", flinkSteps, op.Name())
		}
	}
}

func has[Entry any](t *testing.T, tableName string, table map[string]Entry, name string) {
	t.Helper()
	if _, ok := table[name]; !ok {
		t.Errorf("%s lacks %q: write its SQL there, or an entry that refuses it", tableName, name)
	}
}
