package graph_test

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
)

func ExampleBuiltins() {
	for _, f := range graph.Builtins() {
		if slices.Contains([]string{"round", "concat", "count", "string_agg", "rank"}, f.Name) {
			fmt.Printf("%q %t %t\n", f.Signatures, f.Aggregate, f.OverOnly)
		}
	}
	// Output:
	// ["round(x)" "round(x, digits)"] false false
	// ["concat(a, ...)"] false false
	// ["count(*)" "count(x)" "count(DISTINCT x)"] true false
	// ["string_agg(s, separator)" "string_agg(DISTINCT s, separator)"] true false
	// ["rank()"] false true
}
