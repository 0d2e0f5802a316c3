package vectest_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/graph"
)

func Example() {
	schema := graph.Schema{{Name: "k", Type: graph.String()}, {Name: "v", Type: graph.Int64()}}
	rows := vectest.WithNulls([]vectest.Row{{{Text: "a"}, {Int: 1}}}, 1)
	fmt.Println(vectest.Lines(schema, rows))
	// Output: [a,1 a,NULL]
}

func TestFormsHoldTheSameRowsInDifferentWays(t *testing.T) {
	schema := vectest.Schema(t, "k string, v int64")
	rows := vectest.Rows(t, schema, "a,1; b,NULL; a,3; ,4")
	seen := map[string]bool{}
	note := func(trait string, has bool) { seen[trait] = seen[trait] || has }
	vectest.Run(t, func(t *testing.T, form vectest.Form) {
		var got []string
		for b := range form.Batches(schema, rows) {
			got = append(got, vectest.Lines(schema, vectest.Read(t, b))...)
			k, v := b.Cols[0], b.Cols[1]
			note("one batch", b.N == len(rows))
			note("a batch of one row", b.N == 1)
			note("rows that are not selected", b.Rows() < b.N)
			note("a mask with no NULL", len(k.Nulls) > 0 && !slices.Contains(k.Nulls, true))
			note("garbage in a NULL", b.Sel == nil && v.IsNull(1) && v.Ints[1] != 0)
			note("codes", k.Dict != nil)
		}
		if want := []string{"a,1", "b,NULL", "a,3", ",4"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
	for trait, has := range seen {
		if !has {
			t.Errorf("no form has %s", trait)
		}
	}
}
